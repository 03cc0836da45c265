"""SSML's `<say-as>`: rewrites a text so that normalisation can read it in only one way."""

import re
from collections.abc import Mapping

from jaxtts.errors import InputError, suggest
from jaxtts.text import numbers
from jaxtts.text.cleanup import fold_unicode
from jaxtts.text.languages.generic import Language

_SPELLED = "characters", "spell-out", "letters", "verbatim", "digits", "telephone"
_UNCHANGED = "time", "currency", "unit", "fraction", "address"  # The rules recognise these.
_KINDS = *_SPELLED, "cardinal", "number", "ordinal", "date", *_UNCHANGED
_DATES = "mdy", "dmy", "ymd", "md", "dm", "ym", "my", "y", "m", "d"


def say_as(text: str, attributes: Mapping[str, str], language: Language) -> str:
    kind, text = attributes["interpret-as"], fold_unicode(text)
    if kind not in _KINDS:
        raise InputError(f"interpret-as cannot be {kind!r}. {suggest(kind, _KINDS)}")
    if kind in _SPELLED:
        return _spell(text, language, with_signs=kind not in ("digits", "telephone"))
    if kind == "date":
        return _date(text, attributes.get("format"), language)
    return text if kind in _UNCHANGED else _number(text, kind, language)


def _spell(text: str, language: Language, with_signs: bool) -> str:
    names = []
    for character in text:
        if character.isdecimal():
            names.append(language.number(character, is_ordinal=False))
        elif with_signs or character.isalpha() or character == "+":
            names.append(language.spell(character) or character)
    return " ".join(names)


def _number(text: str, kind: str, language: Language) -> str:
    if re.fullmatch(numbers.ROMAN, text):
        text = numbers.from_roman(text)
    if kind == "ordinal":
        if match := re.fullmatch(r"(\d[\d,]{0,20})(?:st|nd|rd|th|\.)?", text):
            return language.number(match[1].replace(",", ""), is_ordinal=True)
    elif text.isdecimal():
        return language.number(text.lstrip("0") or "0", is_ordinal=False)
    elif re.fullmatch(r"[-+−]?[\d., ]*\d", text):  # With a sign or a separator, it is no year.
        return text
    raise InputError(f"{text[:40]!r} is not a number. Write it in digits, or drop the <say-as>.")


def _date(text: str, order: str | None, language: Language) -> str:
    runs = re.findall(r"\d+", text)
    if order is None and re.fullmatch(r"\d{4}|\d\d?/\d\d?", text):
        order = "y" if len(runs) == 1 else "md"
    if order is None or re.search(r"[^\W\d]", text):
        return text
    if order not in _DATES:
        raise InputError(f"a date has no format {order!r}. Choose from: {', '.join(_DATES)}.")
    return language.date(text, order)
