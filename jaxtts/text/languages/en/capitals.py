"""Rules for letters and capitals: which are said by name, and which only stress a word."""

import re

from jaxtts.text.languages.rule import Match, after, before, rule

LETTERED = "plan|vitamin|type|grade|class|group|option|point|part|appendix|exhibit|section|row"

# Capitals this short are spelled, unless they are one of these words.
_SHORT_WORDS = """ace act add age ago aha aid aim air ale all amp and ant any ape app apt arc are
    ark arm art ash ask ate awe axe aye bad bag bam ban bar bat bay bed bee beg bet bib bid big bin
    bit bob bog boo bow box boy bra bro bud bug bum bun bus but buy bye cab cam can cap car cat cod
    cog con cop cot cow coy cry cub cue cup cut dab dad dam day den dew did die dig dim din dip doe
    dog don dot dry dub dud due dug duh duo dye ear eat ebb eel egg ego elf elk elm end era err eve
    eww eye fad fan far fat fax fed fee few fib fig fin fir fit fix flu fly foe fog for fox fry fun
    fur gag gap gas gay gee gel gem get gif gig gin god got grr gum gun gut guy gym had ham has hat
    hay hem hen her hey hid him hip his hit hmm hog hop hot how hub hue hug huh hum hut ice icy ill
    imp ink inn ion its ivy jab jam jar jaw jet jig job jog jot joy jug keg key kid kin kit lab lad
    lag lan lap law lay leg let lid lie lip lit log lot low mad man map mat max may men met mid mix
    mmm mob mod mom moo mop mow mud mug mum nab nag nah nap net new nil nip nod nor not now nun nut
    oak oar oat odd off ohm oil old one ooh opt orb ore our out owe owl own pad pal pan par pat paw
    pay pea peg pen pep per pet pie pig pin pit pod pop pot pow pro pry pub pun pup put rag ram ran
    rap rat raw ray red rib rid rig rim rip rob rod rom rot row rub rug rum run rut rye sad sag sap
    sat saw say sea see set sew sex she shh shy sim sin sip sir sit six ski sky sly sob son sow soy
    spa spy sub sue sum sun tab tad tag tan tap tar tax tea ten the tie tin tip toe ton too top tow
    toy try tub tug two ugh umm urn use van vet vex via vow wag war was wax way web wed wee wet who
    why wig win wit woe wok won woo wow yak yam yap yay yep yes yet you yum yup zap zen zip zoo ah
    am an as at aw be by do eh go ha he hi if in is it ma me my no of oh ok on or ow ox pa so to uh
    um up us we yo"""
_WORDS = frozenset(_SHORT_WORDS.upper().split())
# Longer ones are words if English could have them, but for these.
_SPELT = {"NYPD", "ISBN", "USSR", "NAACP", "YMCA", "AARP", "ASPCA"}
_SPELT |= {"ADHD", "IAEA", "OECD", "ESPN", "UNHCR", "IEEE", "EEOC", "SEIU", "RSPCA", "ASMR"}
_ONSET = (
    "[^AEIOUY]?|[BCFGKPS]L|[BCDFGKPTW]R|[CGPSTWR]H|[DST]W|S[CKMNPQT]|S[CPT]R|SPL"
    "|[CST]HR|SCH|[GK]N|PS"
)
_CODA = (
    "[^AEIOUY]?|[LMNRSW][^AEIOUYHJQVW]|[CGPST]H|[CFPX]T|CK|FF|TT|ZZ|GG|DD|G[MN]|BT|[LNRT]CH|[GR]HT"
    "|[DFLMNPRWX]TH|R[LS][DT]|RSH|LSH|[MNRL][CP]T|[DL]ST|[W]?[LN]"
)
_SAYABLE = re.compile(
    rf"(?![AEIOU][^AEIOUY]{{2}}[AU]$)(?:{_ONSET})(?:[AEIOUY].*)?[AEIOUY](?:{_CODA})S?|HMM+|SHH+|MMM+"
    "|GRR+|BRR+|PSST|ZZZ+|A+H+|O+H+|A+RGH|AW+"
)
_DETERMINERS = {"the", "a", "an", "our", "your", "their", "its", "his", "my", "non", "former"}
# "US" describes none of these.
_GRAMMAR_WORDS = """a about after again against all alone along already an and any anymore anyway
    are around as at away back because been before both but by can could did do does down for from
    had has have he her here him his how i if in instead into is it just later me more my no not now
    of off on once only or our out over please right she should since so some than that the their
    them then there these they this those through to today together tomorrow tonight too two under
    until up very was we were what when where which while who why will with would yesterday yet you
    your"""
_GRAMMAR = frozenset(_GRAMMAR_WORDS.split())
_AFTER_A_LETTER = {
    "and",
    "or",
    "is",
    "are",
    "was",
    "to",
    "through",
    "as",
    "in",
    "for",
    "with",
    "the",
}
_AFTER_A_LETTER |= {"of", "comes", "stands", "sounds", "equals", "becomes", "at"}
_BEFORE_AN_OBJECT = re.compile(
    r"(let|help|tell|show|give|send|make|bring|get|leave|keep|teach|ask|call|find|want|see|hear|join"
    r"|save|cost|owe|pay|offer|need)(s|ed)?|told|gave|sent|made|brought|got|left|kept|saw|found"
)
_AFTER_IT = re.compile(
    r"(support|department|team|manager|director|service|system|job|compan|firm|professional|security"
    r"|infrastructure|staff|desk|helpdesk|budget|consult|project|sector|industry|skill|specialist|guy"
    r"|admin|polic|equipment|solution|tech|worker|career|spending|office|ticket|help|expert|cost)\w*"
)
_AFTER_WHO = re.compile(r"(guideline|official|report|director|data|expert|chief|member|stud)\w*")


def letters(word: str) -> str:
    """Letters to be said by name. The hyphens keep "A" from being taken for the article."""
    return "".join(f"-{letter}" for letter in word.upper() if letter.isalpha())


@rule(r"(?<![^\W\d_])(?<![A-Z]')([A-Z]{2,5})('?s)?(?![^\W\d_]|'[A-Z])")
def initialism(match: Match) -> str | None:
    """FBI, ACLU and CDs, but not NASA, or "SIT down"."""
    capitals = match[1]
    if capitals in ("US", "IT", "WHO"):
        is_spelt = _is_a_name(match)
    elif len(capitals) <= 3:
        is_spelt = capitals not in _WORDS and not _is_shouted(match)
    else:
        is_spelt = capitals in _SPELT or not _SAYABLE.fullmatch(capitals)
    return letters(capitals) + ("'s" if match[2] else "") if is_spelt else None


def _is_shouted(match: Match) -> bool:
    """Among other capitals, BEN and LED are likelier to be words."""
    neighbours = [word for word in (before(match), after(match)) if len(word) > 1]
    is_like_a_word = re.fullmatch(r"[^AEIOU][AEIOUY][^AEIOU]|[AEIOU](.)\1", match[1])
    return bool(is_like_a_word and neighbours and all(map(str.isupper, neighbours)))


def _is_a_name(match: Match) -> bool:
    """The US, IT support and the WHO, against "find US" and "put IT down"."""
    word, last, following = match[1], before(match).lower(), after(match).lower()
    if last in _DETERMINERS or match.string.startswith(("-", "/"), match.end()):
        return True
    if word == "WHO":
        return bool(match[2] or _AFTER_WHO.fullmatch(following))
    if word == "IT":
        is_field = last == "in" and re.search(
            r"(?i)(work\w*|job|career|degree)\sin\s$",
            match.string[max(match.start() - 20, 0) : match.start()],
        )
        return bool(is_field or _AFTER_IT.fullmatch(following))
    if match[2] or not last[-1:].isalpha() or last == "in":  # "Us" starts no sentence.
        return True
    is_before_a_noun = following and following not in _GRAMMAR and not following.endswith("ly")
    return bool(is_before_a_noun and not _BEFORE_AN_OBJECT.fullmatch(last))


@rule(r"(?<=\b[A-D])-(?=[.,;]|\s(?!(?:and|or)\s[A-Z]-\w)[a-z]|\Z)")
def grade(match: Match) -> str:
    """An A-."""
    return "minus"


@rule(r"(?<![\w&'-])A(?=\s|-[a-z]+ing\b)")
def article(match: Match) -> str | None:
    """Lowers "A" where it is the article, so that a capital is always the letter's name."""
    last, following = before(match), after(match)
    inside = last.isalpha() and last.islower() and not following[:1].isupper()
    is_letter = inside or re.fullmatch(LETTERED, last.lower())
    return None if is_letter or following in ("and", "or", "is", "to") else "a"


@rule(r"(?<![\w&'’-])(?<!\w\.)a(?![\w&]|'\w|\.\w|\.\.|…|—|-(?![a-z]\b))")
def letter_a(match: Match) -> str | None:
    """c a t, from a to z, and "the letter a", but not "a letter a day"."""
    last, following = before(match).lower(), after(match)
    earlier = match.string[max(match.start() - 30, 0) : match.start()].lower().split()[-2:-1]
    ahead = match.string[match.end() : match.end() + 7]
    is_last = re.match(r"""["'”]?(?:[.,;:?!)]|\Z)|-[a-z]""", ahead)
    is_spelled = re.fullmatch(r"[b-hj-z][,-]?", last) and re.fullmatch("[a-z]", following)
    fewest = 1 if last.startswith("spel") or following == "b" else 3  # Not "a t v".
    opens_a_list = re.match(rf"(?:\s[a-z]\b(?!['-])){{{fewest}}}", ahead)
    is_named = last in ("letter", "vowel") and earlier not in (["a"], ["one"], ["her"], ["his"])
    is_named = is_named or last in ("an", "lowercase", "vitamin")
    cannot_follow = following in _AFTER_A_LETTER
    return "A" if is_last or is_spelled or opens_a_list or is_named or cannot_follow else None
