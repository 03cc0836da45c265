"""Rules for abbreviations and letters. Most of their work is to tell which stops end sentences."""

import re

from jaxtts.text.languages.rule import (
    STOP,
    STOP_AMONG_NAMES,
    Match,
    after,
    any_of,
    before,
    letters,
    rule,
    table,
)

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
    """etc Etc &c: et cetera; Jr: junior; Sr: senior; Esq: esquire; Ltd: limited; Inc: incorporated;
    Corp: corporation; Bros: brothers; Dept dept: department; Univ: university; Assn: association;
    Govt govt: government; misc Misc: miscellaneous; appt: appointment; avg: average;
    Asst asst: assistant; Bldg: building; ibid Ibid: ibid; lbs: pounds; hrs: hours; mins: minutes;
    tsp: teaspoon; tbsp: tablespoon; mph: miles per hour; km: kilometers; kg: kilograms"""
)
_SHORT_FORMS |= {"PhD": letters("phd"), "Ph.D": letters("phd"), "n/a": letters("na")}
_SHORT_FORMS |= {"et al": "et|al"}
# Capitals that could be said as a word, and are not. Those that could not be need no list.
_SPELT = re.compile(
    "API|CEO|CIA|COO|DIY|DOJ|EPA|ETA|FAA|FAQ|FYI|HIV|ICU|IOU|IRA"
    "|IT|NYC|NYU|NYPD|ROI|SUV|UAE|UCLA|UFO|US|USA|VIP|ISBN|USSR"
)
_SAYABLE = re.compile(
    r"(?!..$|[AEIOU][^AEIOUY]{2}$)(?:[^AEIOUY]?|[BCFGKPS]L|[BCDFGKPTW]R|[CGPSTWR]H|[DST]W|S[CKMNPQT]|S[CPT]R|SPL|[CST]HR|SCH"
    r"|[GK]N|PS)[AEIOUY].*|HMM+|SHH+"
    r"|A(CT|DD|FT|LL|MP|N[DNT]|P[PT]|R[CKMT]|S[HKS])|E(BB|GG|L[FKM]|ND|RR)|I(LL|MP|N[KN]|TS)"
    r"|O(DD|F[FT]|HM|LD|PT|W[LN])|U(GH|MM|RN)"
    r"|A[HMNSTW]|[BHMWY]E|[BM]Y|[DGLNSTY]O|EH|H[AI]|I[FNST]|[MP]A|O[FHKNRWX]|U[HMPS]"
)
_LETTERED = "plan|vitamin|type|grade|class|group|option|point|part|appendix|exhibit|section|row"


@rule(rf"\b({any_of(_TITLES | _TITLES_WITH_STOP)})\b(\.(?=\s))?(?!['-])")
def title(found: Match) -> str | None:
    """Dr. Li, Mr Hale, Gen. Grant, but not Gen Z."""
    short, name = found[1], after(found)
    if short in _TITLES_WITH_STOP:
        return _TITLES_WITH_STOP[short] if found[2] and name[:1].isupper() else None
    return None if short.isupper() and not name.isupper() and not found[2] else _TITLES[short]


@rule(
    rf"(?:\b([NSEW])\.?\s)?(?<![\w'])([A-Z][a-z']{{1,20}}|\d{{1,3}}(?:st|nd|rd|th))\s"
    rf"({any_of(_STREETS)})\b{STOP_AMONG_NAMES}"
)
def street(found: Match) -> str | None:
    """Baker St. and 5th Ave. Before a name, St. and Dr. are titles, but for in an address."""
    way, name, short = found.groups("")
    numbered = way or name[0].isdecimal() or re.fullmatch(r"\d{1,3}[A-Z]?", before(found))
    if short in _TITLES and after(found)[:1].isupper() and not numbered:
        return None
    return f"{_COMPASS.get(way, '')}|{name}|{_STREETS[short]}"


@rule(
    rf"(?<![\w.'])((?i:{any_of(_LABELS)}))(\.\s?|\s)(?=\d|[IVX]{{1,6}}\b(?!\s[a-z]|')|[ivx]{{2}})"
)
def label(found: Match) -> str | None:
    """No. 5 and pp. 3-4, but not "I said no. 5 were left."."""
    short, key = found[1], found[1].lower()
    digit_follows = found.string[found.end()].isdecimal()
    if before(found)[-1:].isdecimal() and key in ("sec", "p", "c", "est", "ed"):  # "30 sec. 2".
        return None
    if (
        key in _LABELS_THAT_ARE_WORDS
        and not short.istitle()
        and before(found) in ("said", "is", "of", "a")
    ):
        return None
    if (
        "." not in found[2]
        and key not in ("pp", "vol", "ext", "ch")
        and short not in ("Apt", "Fig")
    ):
        return None
    if not digit_follows and key not in ("vol", "ch", "chap", "p", "pp", "art", "sec", "fig"):
        return None
    return None if short in ("P", "C") else f"{_LABELS[key]}|"


@rule(
    rf"(?<![\w/])(?:((?i:{any_of(_LEADING)}))(?![\w/])\.?|(v)\.(?=\s[A-Z])"
    rf"|({any_of(_SHORT_FORMS.keys() - {'etc'})}|Co(?=\.))\b{STOP_AMONG_NAMES}|(etc)\b{STOP})"
)
def short_form(found: Match) -> str | None:
    """e.g., Roe v. Wade, Acme Inc., etc."""
    if found[1]:
        return _LEADING.get(found[1].lower()) if found[1] not in ("EG", "CF") else None
    short = " ".join((found[3] or found[4] or "").split())
    return "versus" if found[2] else _SHORT_FORMS.get(short, "company")


@rule(rf"(?<![\w.])([A-Za-z](?:\.[A-Za-z]){{1,9}})(?!\w)(?:\.('s)\b|{STOP_AMONG_NAMES})")
def dotted(found: Match) -> str:
    """U.S.A., J.R.R."""
    return letters(found[1]) + (found[2] or "")


@rule(rf"(?<![\w'&.°-])([A-Z])(?=\.\s){STOP_AMONG_NAMES}(?<=\.)")
def initial(found: Match) -> str | None:
    """J. Doe, but not "So do I. Jo" or "plan B. Jo"."""
    among_initials = len(after(found)) == 1 != len(before(found)) or before(found).istitle()
    if found[1] == "I" and not among_initials or re.fullmatch(_LETTERED, before(found).lower()):
        return None
    return letters(found[1])


@rule(r"(?<![^\W\d_])(?<![A-Z]')([A-Z]{2,5})('?s)?(?![^\W\d_]|'[A-Z])")
def initialism(found: Match) -> str | None:
    """FBI and CDs, but not NASA, or IT IS US."""
    capitals = found[1]
    shouted = any(word.isupper() and len(word) > 1 for word in (before(found), after(found)))
    if capitals in ("IT", "US") and shouted:
        return None
    if _SAYABLE.fullmatch(capitals) and not _SPELT.fullmatch(capitals):
        return None
    return letters(capitals) + ("'s" if found[2] else "")


@rule(r"(?<=\b[A-D])-(?=[.,;]|\s(?!(?:and|or)\s[A-Z]-\w)[a-z]|\Z)")
def grade(found: Match) -> str:
    """An A-."""
    return "minus"


@rule(r"(?<![\w&'-])A(?=\s|-[a-z]+ing\b)")
def article(found: Match) -> str | None:
    """Lowers "A" where it is the article, so that a capital is always the letter's name."""
    last, following = before(found), after(found)
    inside = last.isalpha() and last.islower() and not following[:1].isupper()
    named = (
        inside or re.fullmatch(_LETTERED, last.lower()) or following in ("and", "or", "is", "to")
    )
    return None if named else "a"
