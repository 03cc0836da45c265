"""Rules for abbreviations. Most of their work is to tell which stops end sentences."""

import re

from jaxtts.text.languages.en.capitals import LETTERED, letters
from jaxtts.text.languages.rule import Match, after, any_of, before, rule, table

_OPENS = r"[\"'“«(\[]{0,3}"
_CLOSES = r"[\"'”»)\]]{0,3}"
_FIRST_WORDS = (
    "A|An|The|This|That|These|Those|There|Here|I|You|He|She|It|We|They|My|Your|His|Her|Its|Our"
    "|Their|And|But|So|Or|Yet|Then|Now|If|When|While|As|After|Before|In|On|At|For|To|By|With|From"
    "|What|Who|Why|How|Where|Which|Is|Are|Was|Were|Do|Does|Did|Don|Can|Could|Would|Please|No|Not"
    "|Yes|Some|Many|Most|All|Each|Every|Everyone|Nobody|However|Although|Because|Let|See|Call|Thank"
)
# These take an abbreviation's full stop, unless it ends the sentence too. Names often follow
# the first kind ("U.S. Army"), so it takes more than a capital to end a sentence there.
STOP_AMONG_NAMES = rf"(?:\.(?!{_CLOSES}(?:\Z|\s{_OPENS}(?:{_FIRST_WORDS})(?![\w.]))))?"
STOP = rf"(?:\.(?!{_CLOSES}(?:\Z|\s{_OPENS}[A-Z])))?"

_TITLES = table(
    """Mr MR: mister; Mrs MRS: missus; Ms: miz; Dr DR: doctor; Drs: doctors; Prof: professor;
    Messrs: messers; Mme: madame; Mlle: mademoiselle; Capt: captain; Lt Lieut: lieutenant;
    Sgt: sergeant; Cpl: corporal; Pvt: private; Cmdr: commander; Supt: superintendent;
    St ST: saint; Mt: mount; Ft: fort; Msgr: monsignor"""
)
_TITLES_WITH_STOP = table(
    """Col: colonel; Gen: general; Maj: major; Adm: admiral; Rev: reverend; Fr: father;
    Hon: honorable; Gov: governor; Sen: senator; Rep: representative; Pres: president;
    Det: detective"""
)
_STREETS = table(
    """St: street; Dr: drive; Ave: avenue; Rd: road; Blvd: boulevard; Ln: lane; Ct: court;
    Pl: place; Sq: square; Hwy: highway; Pkwy: parkway"""
)
_COMPASS = table("N: north; S: south; E: east; W: west")
_LABELS = table(
    """no: number; nos: numbers; p: page; pp: pages; pg: page; ch chap: chapter; vol: volume;
    vols: volumes; fig: figure; figs: figures; sec sect: section; art: article; eq: equation;
    para: paragraph; ed: edition; apt: apartment; ste: suite; rm: room; ext: extension;
    tel: telephone; op: opus; ver: version; c ca: circa; est: established; rte: route"""
)
_LABELS_THAT_ARE_WORDS = {"no", "art", "fig", "figs", "chap", "apt", "sec", "sect", "ed"}
# These lead on to something, so their stop never ends a sentence.
_LEADING = table(
    """e.g eg: for example; i.e: that is; vs: versus; cf: compare; viz: namely;
    approx: approximately; incl: including; excl: excluding; attn: attention; w/o: without;
    w/: with; c/o: care of; and/or: and or"""
)
_SHORT_FORMS = table(
    """etc Etc &c: et cetera; Jr Jnr: junior; Sr Snr: senior;
    Esq: esquire; Ltd: limited; Inc: incorporated;
    Corp: corporation; Bros: brothers; Dept dept: department; Univ: university; Assn: association;
    Govt govt: government; misc Misc: miscellaneous; appt: appointment; avg: average;
    Asst asst: assistant; Bldg: building; ibid Ibid: ibid; lbs: pounds; hrs: hours; mins: minutes;
    tsp: teaspoon; tbsp: tablespoon; mph: miles per hour; km: kilometers; kg: kilograms"""
)
_SHORT_FORMS |= table("jnr jr: junior; snr: senior")
_SHORT_FORMS |= {"PhD": "-P-H-D", "Ph.D": "-P-H-D", "n/a": "-N-A", "et al": "et|al"}


@rule(rf"\b({any_of(_TITLES | _TITLES_WITH_STOP)})\b(\.(?=\s))?(?!['-])")
def title(match: Match) -> str | None:
    """Dr. Li, Mr Hale, Gen. Grant, but not Gen Z."""
    short, name = match[1], after(match)
    if short in _TITLES_WITH_STOP:
        return _TITLES_WITH_STOP[short] if match[2] and name[:1].isupper() else None
    return None if short.isupper() and not name.isupper() and not match[2] else _TITLES[short]


@rule(
    rf"(?:\b([NSEW])\.?\s)?(?<![\w'])([A-Z][a-z']{{1,20}}|\d{{1,3}}(?:st|nd|rd|th))\s"
    rf"({any_of(_STREETS)})\b{STOP_AMONG_NAMES}"
)
def street(match: Match) -> str | None:
    """Baker St. and 5th Ave. Before a name, St. and Dr. are titles, except in an address."""
    way, name, short = match.groups("")
    numbered = way or name[0].isdecimal() or re.fullmatch(r"\d{1,3}[A-Z]?", before(match))
    if short in _TITLES and after(match)[:1].isupper() and not numbered:
        return None
    return f"{_COMPASS.get(way, '')}|{name}|{_STREETS[short]}"


@rule(
    rf"(?<![\w.'])((?i:{any_of(_LABELS)}))(\.\s?|\s)(?=\d|[IVX]{{1,6}}\b(?!\s[a-z]|')|[ivx]{{2}})"
)
def label(match: Match) -> str | None:
    """No. 5 and pp. 3-4, but not "I said no. 5 were left."."""
    short, key, previous = match[1], match[1].lower(), before(match)
    is_unit = previous[-1:].isdecimal() and key in ("sec", "p", "c", "est", "ed")  # "30 sec. 2".
    may_be_word = key in _LABELS_THAT_ARE_WORDS and not short.istitle()
    is_word = may_be_word and previous in ("said", "is", "of", "a")
    needs_stop = key not in ("pp", "vol", "ext", "ch") and short not in ("Apt", "Fig")
    needs_digit = key not in ("vol", "ch", "chap", "p", "pp", "art", "sec", "fig")
    if is_unit or is_word or short in ("P", "C") or (needs_stop and "." not in match[2]):
        return None
    return None if needs_digit and not match.string[match.end()].isdecimal() else f"{_LABELS[key]}|"


@rule(
    rf"(?<![\w/])(?:((?i:{any_of(_LEADING)}))(?![\w/])\.?|(v)\.(?=\s[A-Z])"
    rf"|({any_of(_SHORT_FORMS.keys() - {'etc'})}|Co(?=\.))\b{STOP_AMONG_NAMES}|(etc)\b{STOP})"
)
def short_form(match: Match) -> str | None:
    """e.g., Roe v. Wade, Acme Inc., etc."""
    if match[1]:
        return _LEADING.get(match[1].lower()) if match[1] not in ("EG", "CF") else None
    short = " ".join((match[3] or match[4] or "").split())
    return "versus" if match[2] else _SHORT_FORMS.get(short, "company")


@rule(rf"(?<![\w.])([A-Za-z](?:\.[A-Za-z]){{1,9}})(?!\w)(?:\.('s)\b|{STOP_AMONG_NAMES})")
def dotted(match: Match) -> str:
    """U.S.A., J.R.R."""
    return letters(match[1]) + (match[2] or "")


@rule(rf"(?<![\w'&.°-])([A-Z])(?=\.\s){STOP_AMONG_NAMES}(?<=\.)")
def initial(match: Match) -> str | None:
    """J. Doe, but not "So do I. Jo" or "plan B. Jo"."""
    previous = before(match)
    among_initials = previous.istitle() or len(after(match)) == 1 and len(previous) != 1
    if match[1] == "I" and not among_initials or re.fullmatch(LETTERED, previous.lower()):
        return None
    return letters(match[1])


@rule(r"(?<![\w'])([A-Za-z]{2,30})\((s|es|ies|ren|S|ES)\)(?!\w)")
def optional_plural(match: Match) -> str:
    """File(s) and party(ies)."""
    noun, ending = match[1], match[2]
    if ending == "ren":
        return noun + ending
    if re.search("(?i)[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun + ("es" if ending.lower() == "es" or re.search("([sxz]|sh)$", noun) else "s")
