"""A run of digits as words, in any language that num2words has."""

import functools
import itertools
import re
from typing import Any

ROMAN = r"(?=[IVXLCDM])M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})"

_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_LONGEST_AMOUNT = 15  # Digits. Anything longer is read one digit at a time.
_LONGEST_IN = {"am": 6}  # num2words never returns from more in Amharic.
# What num2words raises, depending on the language, for a number that it has no words for.
_NO_WORDS_ERRORS = (ArithmeticError, LookupError, NotImplementedError, TypeError, ValueError)
_ALIASES = {"nb": "no", "kk": "kz"}  # From espeak's codes to those of num2words.
_REGIONS = {"fr-be": "fr_BE", "fr-ch": "fr_CH", "pt-br": "pt_BR"}


def converter(language: str) -> Any:
    """That of num2words, if it has one. Training from prepared data must not import it."""
    from num2words import CONVERTER_CLASSES

    return CONVERTER_CLASSES.get(base_code(language))


def has_rules(language: str) -> bool:
    return converter(language) is not None


def is_english(language: str) -> bool:
    return base_code(language) == "en"


def base_code(language: str) -> str:
    """The language without its region, as num2words calls it."""
    code = re.split("[-_]", language.lower())[0]
    return _ALIASES.get(code, code)


def digits(run: str, language: str) -> str:
    return " ".join(_words(int(digit), language) or digit for digit in run)


def cardinal(run: str, language: str) -> str:
    if len(run) > _LONGEST_IN.get(base_code(language), _LONGEST_AMOUNT) or run.startswith("0"):
        return digits(run, language)
    return _words(int(run), language) or digits(run, language)


def ordinal(run: str, language: str) -> str:
    return _words(int(run), language, "ordinal") or cardinal(run, language)


def year(run: str, language: str) -> str:
    return _words(int(run), language, "year") or cardinal(run, language)


def from_roman(numeral: str) -> str:
    """Its value, in digits. A letter before a greater one is subtracted."""
    values = [_ROMAN_VALUES[letter] for letter in numeral.upper()]
    pairs = itertools.pairwise([*values, 0])
    return str(sum(-value if value < following else value for value, following in pairs))


@functools.lru_cache(maxsize=4096)
def _words(number: int, language: str, kind: str = "cardinal") -> str | None:
    from num2words import num2words

    code = _REGIONS.get(language.lower().replace("_", "-")) or base_code(language)
    try:
        return num2words(number, lang=code, to=kind)
    except _NO_WORDS_ERRORS:
        return None
