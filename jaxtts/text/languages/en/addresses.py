"""Rules for ways to reach someone: by web, mail, telephone or post."""

import re

from jaxtts.text.languages.en import numbers
from jaxtts.text.languages.en.abbreviations import STOP
from jaxtts.text.languages.en.capitals import letters
from jaxtts.text.languages.rule import END, START, Match, any_of, rule, table

_DOMAINS = "com org net edu gov io ai co uk ca de fr eu info dev app"
_EXTENSIONS = "txt pdf doc docx csv json html py js wav mp3 jpg png zip exe md"
_ENDING = any_of(f"{_DOMAINS} {_EXTENSIONS}".split())
_SPELT = {"www", "edu", "io", "ai", "uk", "ca", "de", "eu", "us"}
_SIGNS = table(
    """.: dot; /: slash; @: at; -: dash; _: underscore; ?: question mark; =: equals; &: and;
    #: hash; %: percent; +: plus; ~: tilde"""
) | {":": "colon"}
_STREETS = "street|avenue|road|boulevard|drive|lane|way|court|place|parkway"
_STATES = table(
    """AL: Alabama; AK: Alaska; AZ: Arizona; AR: Arkansas; CA: California; CO: Colorado;
    CT: Connecticut; DE: Delaware; FL: Florida; GA: Georgia; HI: Hawaii; ID: Idaho; IL: Illinois;
    IN: Indiana; IA: Iowa; KS: Kansas; KY: Kentucky; LA: Louisiana; ME: Maine; MD: Maryland;
    MA: Massachusetts; MI: Michigan; MN: Minnesota; MS: Mississippi; MO: Missouri; MT: Montana;
    NE: Nebraska; NV: Nevada; NH: New Hampshire; NJ: New Jersey; NM: New Mexico; NY: New York;
    NC: North Carolina; ND: North Dakota; OH: Ohio; OK: Oklahoma; OR: Oregon; PA: Pennsylvania;
    RI: Rhode Island; SC: South Carolina; SD: South Dakota; TN: Tennessee; TX: Texas; UT: Utah;
    VT: Vermont; VA: Virginia; WA: Washington; WV: West Virginia; WI: Wisconsin; WY: Wyoming"""
)
_SHORT_STATES = table(
    """Ala: Alabama; Ariz: Arizona; Calif: California; Colo: Colorado; Conn: Connecticut;
    Fla: Florida; Ga: Georgia; Ill: Illinois; Ind: Indiana; Ky: Kentucky; Md: Maryland;
    Mass: Massachusetts; Mich: Michigan; Minn: Minnesota; Okla: Oklahoma; Tenn: Tennessee;
    Va: Virginia; Vt: Vermont; Wis: Wisconsin"""
)
_NUMBERED = "room|suite|apartment|flight|route|highway|interstate|extension|Boeing"


@rule(
    r"<?(?<![\w.+-])(?:[\w.+-]++@[\w-]++(?:\.[\w-]++)+"
    r"|(?i:https?://|ftp://|www\.)[^\s\"<>|]*[\w/]"
    rf"|(?:[\w-]++\.)+{_ENDING}\b(?:/[^\s\"<>|]*\w)?)>?"
)
def web_or_mail(match: Match) -> str:
    """www.example.com/help, jo@example.org, notes.txt."""

    def read(part: str) -> str:
        if part.isdecimal():
            return numbers.digits(part)
        spelt = part in _SPELT or re.fullmatch("[b-df-hj-np-tv-xz]+|a", part)
        return letters(part) if spelt else _SIGNS.get(part, part)

    return " ".join(map(read, re.findall(r"[^\W\d_]+|\d+|.", match[0].lower().strip("</>"))))


@rule(
    r"(?<![\w$£€.,+-])(?:\+\d{1,3}(?:[-.\s]\(?\d{1,6}\)?){2,5}|\+\d{10,14}"
    rf"|(?:1[-.\s])?(?:\(\d{{3}}\)\s?|\d{{3}}[-.\s])\d{{3}}[-.\s]\d{{4}}|\d{{3}}-\d{{4}}"
    rf"|1-8\d\d(?=-[A-Z])|0\d{{2,4}}\s\d{{3,4}}\s?\d{{3,4}}){END}(?!-\d)"
)
def telephone(match: Match) -> str | None:
    """(555) 123-4567 and +44 20 7946 0958, but not 500-1000."""
    if re.fullmatch(r"\d\d0-\d\d[05]0", match[0]):
        return None

    def read(word: str) -> str:
        groups = re.findall(r"\d+", word)
        return " ".join("eight hundred" if g == "800" else numbers.digits(g) for g in groups)

    words = ",|".join(map(read, match[0].split()))
    return f"plus {words}" if match[0].startswith("+") else words


@rule(rf"\b((?i:call|called|calling|dial|dialed))\s([2-9]11|999|112){END}")
def emergency(match: Match) -> str:
    """Call 911."""
    return f"{match[1]}|{numbers.digits(match[2])}"


@rule(rf"(?:(?<=\b(?i:zip|pin)\s)|(?<=\bcode\s))\d{{4,6}}(?:-\d{{4}})?{END}")
def code(match: Match) -> str:
    """ZIP code 90210 and PIN 1234."""
    return numbers.digits(match[0].replace("-", ""))


@rule(rf"{START}(?<!\d-)\d++(?:-\d++){{2,}}")
def serial(match: Match) -> str | None:
    """123-45-6789, but not 4-4-2."""
    return numbers.digits(match[0].replace("-", "")) if re.search(r"\d{3}", match[0]) else None


@rule(rf"{START}(?<![$£€])\d{{3,4}}(?=[A-Z]?(?:\s[A-Z\d][\w.]{{0,20}}){{1,3}}\s(?i:{_STREETS})\b)")
def house_number(match: Match) -> str:
    """221 Baker Street."""
    return numbers.in_pairs(match[0])


@rule(rf"\b((?i:{_NUMBERED}))\s(\d{{3,4}})(?!\d|[.,]\d)|{START}(40[13])\(?([kKb])\b")
def room_number(match: Match) -> str:
    """Room 101 and 401(k)."""
    noun, number, plan, letter = match.groups("")
    return f"{noun}|{numbers.in_pairs(number or plan)} {letters(letter)}"


@rule(rf"(?<=[a-z],\s)({any_of(_STATES)})\s(\d{{5}})(?:-(\d{{4}}))?\b")
def state_and_zip(match: Match) -> str:
    """Boston, MA 02134. Without a ZIP code, MA may be a degree."""
    return f"{_STATES[match[1]]}|{numbers.digits(match[2] + (match[3] or ''))}"


@rule(rf"(?<=[a-z],\s)({any_of(_SHORT_STATES)})(?=\.){STOP}")
def short_state(match: Match) -> str:
    """Atlanta, Ga."""
    return _SHORT_STATES[match[1]]
