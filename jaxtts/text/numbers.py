"""The ways to say a run of digits. The rules choose among them."""

import functools
import re

from num2words import CONVERTER_CLASSES, num2words

_LONGEST_AMOUNT = 15  # Digits. Anything longer is read one digit at a time.
_LONGEST_IN = {"am": 6}  # num2words never returns from more in Amharic.
# What num2words raises, depending on the language, for a number that it has no words for.
_BEYOND_THE_TABLES = (ArithmeticError, LookupError, NotImplementedError, TypeError, ValueError)
_ALIASES = {"nb": "no", "kk": "kz"}  # From espeak's codes to those of num2words.


def has_rules(language: str) -> bool:
    return base(language) in CONVERTER_CLASSES


def is_english(language: str) -> bool:
    return base(language) == "en"


def base(language: str) -> str:
    """The language without its region, as num2words calls it."""
    code = re.split("[-_]", language.lower())[0]
    return _ALIASES.get(code, code)


def digits(run: str, language: str = "en") -> str:
    return " ".join(_words(int(digit), language) or digit for digit in run)


def cardinal(run: str, language: str = "en") -> str:
    if len(run) > _LONGEST_IN.get(language, _LONGEST_AMOUNT) or run.startswith("0"):
        return digits(run, language)
    words = _words(int(run), language) or digits(run, language)
    return words.replace(" and ", " ") if language == "en" else words


def ordinal(run: str, language: str = "en") -> str:
    words = _words(int(run), language, "ordinal") or cardinal(run, language)
    return words.replace(" and ", " ").replace(",", "") if language == "en" else words


def amount(number: str) -> str:
    """English for a number that may have commas and a decimal point."""
    whole, _, decimals = number.replace(",", "").partition(".")
    words = cardinal(whole).replace(",", "") if whole else ""
    return f"{words} point {digits(decimals)}" if decimals else words


def in_pairs(run: str) -> str:
    """Up to four digits as English says years, minutes and doors: "19 oh 5", "2 21", "oh 5"."""
    high, low = run[:-2], run[-2:]
    if run.endswith("000") or high == "20" and low < "10":
        return amount(run)
    rest = "hundred" if high and low == "00" else re.sub("^zero", "oh", cardinal(low))
    return f"{cardinal(high)} {rest}" if high else rest


def year(run: str) -> str:
    return in_pairs(run) if len(run) == 4 else amount(run)


def plural(words: str) -> str:
    """Eighties, sixes."""
    return re.sub("x$", "xe", re.sub("y$", "ie", words)) + "s"


@functools.lru_cache(maxsize=4096)
def _words(number: int, language: str, kind: str = "cardinal") -> str | None:
    try:
        return num2words(number, lang=language, to=kind)
    except _BEYOND_THE_TABLES:
        return None
