"""The front end of the original GPT-TTS: cleaned English letters, with `{ARPAbet}` in braces.

It has that project's 148 symbols and its readings, except those that were wrong. Checkpoints
depend on these readings, so it does not share the rules in `languages/en/`.
"""

import re
import string
from collections.abc import Sequence
from typing import Any

from jaxtts.text import numbers
from jaxtts.text.languages.rule import table

_VOWELS = "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"
_CONSONANTS = "B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH"
_STRESSED = [vowel + stress for vowel in _VOWELS.split() for stress in ("", "0", "1", "2")]
_ARPABET = sorted(_CONSONANTS.split() + _STRESSED)

SYMBOLS = (
    *"_-!'(),.:;? ",
    *string.ascii_uppercase,
    *string.ascii_lowercase,
    *(f"@{phone}" for phone in _ARPABET),
)

_TITLES = table("mrs: misess; mr: mister; dr: doctor; jr: junior")  # These need no full stop.
_ABBREVIATIONS = _TITLES | table(
    """st: saint; co: company; maj: major; gen: general; drs: doctors; rev: reverend; ft: fort;
    lt: lieutenant; hon: honorable; sgt: sergeant; capt: captain; esq: esquire; ltd: limited;
    col: colonel"""
)
_UNITS = table(
    """km: kilometre; cm: centimetre; mm: millimetre; kg: kilogram; °c: degree celsius;
    °f: degree fahrenheit; °: degree; ft. ft: foot"""
)
_FRACTIONS = table("1/2: half; 1/3: a third; 2/3: two thirds; 1/4: a quarter; 3/4: three quarters")
_SIGNS = {"&": "and", "+": "plus", "=": "equals", "@": "at", "%": "percent", "/": ""}
_CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
}
_SCALE = "(?:thousand|[mb]illion|trillion)"
_AMOUNT = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"


def _measure(match: re.Match[str]) -> str:
    unit = _UNITS[match[2].lower()]
    plural = re.sub(r"^(\w+)", r"\1s", unit).replace("foots", "feet")
    return f"{match[1]} {unit if match[1].lstrip('.,') == '1' else plural}"


def _cardinal(run: str) -> str:
    return numbers.cardinal(run, "en").replace(" and ", " ")


def _amount(text: str) -> str:
    whole, _, decimals = text.replace(",", "").partition(".")
    words = _cardinal(whole) if whole else ""
    return f"{words} point {numbers.digits(decimals, 'en')}" if decimals else words


def _money(match: re.Match[str]) -> str:
    unit, units, cent, cents = _CURRENCIES[match[1]]
    whole, _, decimals = match[2].replace(",", "").partition(".")
    if len(decimals) > 2:
        return f" {_amount(match[2])}  {units} "
    whole, change = whole.lstrip("0"), decimals.ljust(2, "0").lstrip("0")
    words = f" {_cardinal(whole or '0')} {unit if whole == '1' else units} "
    if not change:
        return words
    return f"{words if whole else ''} {_cardinal(change)} {cent if change == '1' else cents} "


def _year(match: re.Match[str]) -> str:
    words = _in_words(int(match[1]), to="year").replace(" and ", " ")
    return f" {re.sub('y$', 'ie', words)}s " if match[2] else f" {words} "


def _time(match: re.Match[str]) -> str:
    hour, minutes = _in_words(int(match[1])), int(match[2])
    if minutes == 0:
        return f" {hour} o'clock "
    return f" {hour} {'oh ' if minutes < 10 else ''}{_in_words(minutes)} "


# These look at the text as it was written: capitals and signs tell how to read it.
_READINGS: list[tuple[str, Any]] = [
    (r"(\b[A-Z0-9]\w*) St\.(?! +[A-Z])(?= )|(\b[A-Z0-9]\w*) St(?=\.$)", r"\1\2 street"),
    (rf"(?i)(?<![\d.,])([.,]*+\d[\d.,]*+) ?({'|'.join(map(re.escape, _UNITS))})(?!\w)", _measure),
    (rf"([$£€])([\d.,]+ {_SCALE})", lambda m: f"{m[2]} {_CURRENCIES[m[1]][1]}"),
    (r"(?<![\d/])(1/2|[12]/3|[13]/4)(?![\d/])", lambda m: _FRACTIONS[m[0]]),
    (r"(?<=\d),(?=\d)(?!\d{3}(?!\d))", ", "),
]
# These look at one word. The first that fits wins, since each leaves no digits for the next.
_NUMBER_READINGS: list[tuple[str, Any]] = [
    (r"^[-−](?=[$£€]?\.?\d)", " minus "),
    (r"(?<=\d)%", " percent "),
    (rf"([$£€])({_AMOUNT})", _money),
    (r"(?<![\d:])([01]?\d|2[0-4]):([0-5]\d)(?![\d:])", _time),
    (r"(?<![\d,.])(\d{1,9})(?:st|nd|rd|th)\b", lambda m: f" {_in_words(int(m[1]), to='ordinal')} "),
    (r"(?<![\d,.])(1[1-9]\d\d|20\d\d)('?s\b)?(?!\d|[,.]\d)", _year),
    (_AMOUNT, lambda m: f" {_amount(m[0])} "),
]


def _clean(text: str, left_out: set[str]) -> str:
    """Lower-case ASCII, with numbers and abbreviations in words."""
    for pattern, reading in _READINGS:
        text = re.sub(pattern, reading, text)
    text = re.sub(r"(?<!\S)[^\s\d]*+\d\S*", _numbers, text.replace("—", "--"))
    text = "".join(_ascii(character, left_out) for character in text).lower()
    text = re.sub(r"\b([a-z]+)\.", lambda m: _ABBREVIATIONS.get(m[1], m[0]), text)
    text = re.sub(r"\b[a-z]+\b", lambda m: _TITLES.get(m[0], m[0]), text)
    text = re.sub(f"[{re.escape(''.join(_SIGNS))}]", lambda m: f" {_SIGNS[m[0]]} ", text)
    return re.sub(r"\s+", " ", text.replace('"', ""))


def _numbers(match: re.Match[str]) -> str:
    """Spells out the digits in a word, with spaces next to letters and none at punctuation."""
    opening, word = re.findall(r"^([(\[\"'“‘]*)(.*)", match[0])[0]
    for pattern, reading in _NUMBER_READINGS:
        word = re.sub(pattern, reading, word)
    word = re.sub(r"\b(dollars?|pounds?|euros?)  +(?=\w+)", r"\1, ", word)
    word = re.sub(r"(?<=\w) +(?=[^\w\s])", "", word.strip().replace("oh-", "oh "))
    return opening + re.sub(r"(?<=[-(]) +", "", word)


def _in_words(number: int, to: str = "cardinal") -> str:
    from num2words import num2words

    return num2words(number, to=to)


def _ascii(character: str, left_out: set[str]) -> str:
    from anyascii import anyascii

    plain = anyascii(character)
    if not plain or re.fullmatch(r":.+:", plain):  # An emoji would be spelt out as its name.
        left_out.add(character)
        return ""
    return plain


def text_to_symbols(text: str, left_out: set[str]) -> list[str]:
    """What has no symbol is added to `left_out`."""
    symbols: list[str] = []
    for index, part in enumerate(re.split(r"\{([^{}]*)\}", text.strip())):
        symbols += [f"@{phone}" for phone in part.split()] if index % 2 else _clean(part, left_out)
    known = set(SYMBOLS[1:])
    left_out.update(symbol.removeprefix("@") for symbol in symbols if symbol not in known)
    return [symbol for symbol in symbols if symbol in known]


def is_spoken(symbol: str) -> bool:
    return symbol[-1].isalnum()


def sentences(symbols: Sequence[str]) -> list[list[str]]:
    text = "".join(symbol[0] for symbol in symbols)
    matches = re.finditer(r"\S.*?(?:[.?!]['\)]*(?= )|$)", text.rstrip(" "))
    return [list(symbols[slice(*sentence.span())]) for sentence in matches]
