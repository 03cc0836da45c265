"""The front end of the original GPT-TTS: cleaned English letters, with `{ARPAbet}` in braces.

It has that project's 148 symbols and its readings, but for those that were wrong.
"""

import re
import string
from collections.abc import Sequence
from typing import Any

from anyascii import anyascii

from jaxtts.text.gpt_numbers import spell_numbers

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

_TITLES = {"mrs": "misess", "mr": "mister", "dr": "doctor", "jr": "junior"}  # The stop may lack.
_ABBREVIATIONS = _TITLES | {
    **{"st": "saint", "co": "company", "maj": "major", "gen": "general", "drs": "doctors"},
    **{"rev": "reverend", "lt": "lieutenant", "hon": "honorable", "sgt": "sergeant"},
    **{"capt": "captain", "esq": "esquire", "ltd": "limited", "col": "colonel", "ft": "fort"},
}
_UNITS = {
    **{"km": "kilometre", "cm": "centimetre", "mm": "millimetre", "kg": "kilogram"},
    **{
        "°c": "degree celsius",
        "°f": "degree fahrenheit",
        "°": "degree",
        "ft.": "foot",
        "ft": "foot",
    },
}
_FRACTIONS = {"1/2": "half", "1/3": "a third", "2/3": "two thirds", "1/4": "a quarter"}
_FRACTIONS["3/4"] = "three quarters"
_SIGNS = {"&": "and", "+": "plus", "=": "equals", "@": "at", "%": "percent", "/": ""}
_MONEY = {"$": "dollars", "£": "pounds", "€": "euros"}


def _measure(found: re.Match[str]) -> str:
    unit = _UNITS[found[2].lower()]
    plural = re.sub(r"^(\w+)", r"\1s", unit).replace("foots", "feet")
    return f"{found[1]} {unit if found[1].lstrip('.,') == '1' else plural}"


# These look at the text as it was written: capitals and signs tell how to read it.
_READINGS: list[tuple[str, Any]] = [
    (r"(\b[A-Z0-9]\w*) St\.(?! +[A-Z])(?= )|(\b[A-Z0-9]\w*) St(?=\.$)", r"\1\2 street"),
    (rf"(?i)(?<![\d.,])([.,]*+\d[\d.,]*+) ?({'|'.join(map(re.escape, _UNITS))})(?!\w)", _measure),
    (r"([$£€])([\d.,]+) (thousand|[mb]illion|trillion)", lambda m: f"{m[2]} {m[3]} {_MONEY[m[1]]}"),
    (r"(?<![\d/])(1/2|[12]/3|[13]/4)(?![\d/])", lambda m: _FRACTIONS[m[0]]),
    (r"(?<=\d),(?=\d)(?!\d{3}(?!\d))", ", "),
]


def clean(text: str, left_out: set[str] | None = None) -> str:
    """Lower-case ASCII, with numbers and abbreviations in words."""
    for pattern, reading in _READINGS:
        text = re.sub(pattern, reading, text)
    text = re.sub(r"(?<!\S)[^\s\d]*+\d\S*", _numbers, text.replace("—", "--"))
    text = "".join(_ascii(character, left_out) for character in text).lower()
    text = re.sub(r"\b([a-z]+)\.", lambda m: _ABBREVIATIONS.get(m[1], m[0]), text)
    text = re.sub(r"\b[a-z]+\b", lambda m: _TITLES.get(m[0], m[0]), text)
    text = re.sub(f"[{re.escape(''.join(_SIGNS))}]", lambda m: f" {_SIGNS[m[0]]} ", text)
    return re.sub(r"\s+", " ", text.replace('"', ""))


def _numbers(found: re.Match[str]) -> str:
    """A word with digits in it. The words that they become are set apart from letters alone."""
    opening, word = re.findall(r"^([(\[\"'“‘]*)(.*)", found[0])[0]
    word = re.sub(r"\b(dollars?|pounds?|euros?)  +(?=\w+)", r"\1, ", spell_numbers(word))
    word = re.sub(r"(?<=\w) +(?=[^\w\s])", "", word.strip().replace("oh-", "oh "))
    return opening + re.sub(r"(?<=[-(]) +", "", word)


def _ascii(character: str, left_out: set[str] | None) -> str:
    """An emoji would be spelt out as its name."""
    plain = anyascii(character)
    if left_out is not None and (not plain or re.fullmatch(r":.+:", plain)):
        left_out.add(character)
    return "" if re.fullmatch(r":.+:", plain) else plain


def symbols_of(text: str, left_out: set[str]) -> list[str]:
    """What has no symbol is added to `left_out`."""
    found: list[str] = []
    for place, part in enumerate(re.split(r"\{([^{}]*)\}", text.strip())):
        found += [f"@{phone}" for phone in part.split()] if place % 2 else clean(part, left_out)
    known = set(SYMBOLS[1:])
    left_out.update(symbol.removeprefix("@") for symbol in found if symbol not in known)
    return [symbol for symbol in found if symbol in known]


def is_spoken(symbol: str) -> bool:
    return symbol[-1].isalnum()


def sentences(symbols: Sequence[str]) -> list[list[str]]:
    text = "".join(symbol[0] for symbol in symbols)
    found = re.finditer(r"\S.*?(?:[.?!]['\)]*(?= )|$)", text.rstrip(" "))
    return [list(symbols[slice(*sentence.span())]) for sentence in found]
