"""SSML's `<say-as>`: rewrites a text so that normalisation can read it in only one way."""

import re
from collections.abc import Mapping

from jaxtts.errors import InputError, suggest
from jaxtts.text import numbers
from jaxtts.text.languages.generic import language_for
from jaxtts.text.typography import folded

_SPELLED = "characters", "spell-out", "letters", "verbatim", "digits", "telephone"
_AS_USUAL = "time", "currency", "unit", "fraction", "address"  # Their look says what they are.
_KINDS = *_SPELLED, "cardinal", "number", "ordinal", "date", *_AS_USUAL
_DATES = "mdy", "dmy", "ymd", "md", "dm", "ym", "my", "y", "m", "d"
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def said_as(text: str, attributes: Mapping[str, str], language: str) -> str:
    kind, text = attributes["interpret-as"], folded(text)
    if kind not in _KINDS:
        raise InputError(f"interpret-as cannot be {kind!r}. {suggest(kind, _KINDS)}")
    if kind in _SPELLED:
        return _spelled(text, language, with_signs=kind not in ("digits", "telephone"))
    if kind == "date":
        return _date(text, attributes.get("format"), language)
    return text if kind in _AS_USUAL else _number(text, kind, language)


def _spelled(text: str, language: str, with_signs: bool) -> str:
    said = []
    for character in text:
        if character.isdecimal():
            said.append(numbers.digits(character, numbers.base(language)))
        elif with_signs or character.isalpha() or character == "+":
            said.append(language_for(language).spell(character) or character)
    return " ".join(said)


def _number(text: str, kind: str, language: str) -> str:
    code = numbers.base(language)
    if re.fullmatch(r"M{0,3}(C[MD]|D?C{0,3})(X[CL]|L?X{0,3})(I[XV]|V?I{0,3})", text) and text:
        values = [*map(_ROMAN.__getitem__, text), 0]
        text = str(sum(-a if a < b else a for a, b in zip(values, values[1:], strict=False)))
    if kind == "ordinal":
        found = re.fullmatch(r"(\d[\d,]{0,20})(?:st|nd|rd|th|\.)?", text)
        if found:
            return numbers.ordinal(found[1].replace(",", ""), code)
    elif text.isdecimal():
        return numbers.cardinal(text.lstrip("0") or "0", code)
    elif re.fullmatch(r"[-+−]?[\d., ]*\d", text):  # With a sign or a separator, it is no year.
        return text
    raise InputError(f"{text[:40]!r} is not a number. Write it in digits, or drop the <say-as>.")


def _date(text: str, order: str | None, language: str) -> str:
    runs = re.findall(r"\d+", text)
    if order is None and re.fullmatch(r"\d{4}|\d\d?/\d\d?", text):
        order = "y" if len(runs) == 1 else "md"
    if order is None or re.search(r"[^\W\d]", text):
        return text
    if order not in _DATES:
        raise InputError(f"a date has no format {order!r}. Choose from: {', '.join(_DATES)}.")
    return language_for(language).date(text, order)
