"""Numbers as words. espeak-ng misreads money and years, and the other front ends need letters."""

import contextlib
import re

from num2words import CONVERTER_CLASSES, num2words

CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
}
_LONGEST_AMOUNT = 15  # Digits. Anything longer is read one digit at a time.
# What num2words raises, depending on the language, for a number that it has no words for.
_BEYOND_THE_TABLES = (ArithmeticError, LookupError, NotImplementedError, TypeError, ValueError)
_AMOUNT = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"


def has_rules(language: str) -> bool:
    return _base(language) in CONVERTER_CLASSES


def is_english(language: str) -> bool:
    return _base(language) == "en"


def spell_numbers(word: str, language: str) -> str:
    """Spells out the numbers in one written word. Without rules, the digits stay."""
    if is_english(language):
        for pattern, rule in _ENGLISH:
            word = re.sub(pattern, rule, word)
    elif has_rules(language):
        word = re.sub(r"(?<=\d)[.,](?=\d{3}(?!\d))", "", word)
        word = re.sub(r"\d+([.,]\d+)*", lambda found: _foreign(found[0], _base(language)), word)
    return word


def _base(language: str) -> str:
    return re.split("[-_]", language.lower())[0]


def _digits(digits: str, language: str = "en") -> str:
    return " ".join(num2words(int(digit), lang=language) for digit in digits)


def _cardinal(digits: str, language: str = "en") -> str:
    if len(digits) > _LONGEST_AMOUNT or digits.startswith("0"):
        return _digits(digits, language)
    try:
        words = num2words(int(digits), lang=language)
    except _BEYOND_THE_TABLES:
        return _digits(digits, language)
    return words.replace(" and ", " ") if language == "en" else words


def _foreign(number: str, language: str) -> str:
    """A number with a decimal point or comma, or else whole numbers, as in a date."""
    parts = re.split("[.,]", number)
    if len(parts) == 2 and len(number) <= _LONGEST_AMOUNT:
        with contextlib.suppress(*_BEYOND_THE_TABLES):
            return f" {num2words(float('.'.join(parts)), lang=language)} "
    return "".join(f" {_cardinal(part, language)} " for part in parts)


def _amount(text: str) -> str:
    whole, _, decimals = text.replace(",", "").partition(".")
    words = _cardinal(whole) if whole else ""
    return f" {words} point {_digits(decimals)} " if decimals else f" {words} "


def _money(found: re.Match[str]) -> str:
    one, many, one_part, many_parts = CURRENCIES[found[1]]
    whole, _, decimals = found[2].replace(",", "").partition(".")
    if len(decimals) > 2:
        return f"{_amount(found[2])} {many} "
    whole, parts = whole.lstrip("0"), decimals.ljust(2, "0").lstrip("0")
    words = f" {_cardinal(whole or '0')} {one if whole == '1' else many} "
    if not parts:
        return words
    return (
        f"{words if whole else ''} {_cardinal(parts)} {one_part if parts == '1' else many_parts} "
    )


def _year(found: re.Match[str]) -> str:
    words = num2words(int(found[1]), to="year").replace(" and ", " ")
    return f" {re.sub('y$', 'ie', words)}s " if found[2] else f" {words} "


def _time(found: re.Match[str]) -> str:
    minutes = int(found[2])
    rest = "o'clock" if minutes == 0 else f"{'oh ' * (minutes < 10)}{num2words(minutes)}"
    return f" {num2words(int(found[1]))} {rest} "


# The first rule that fits wins, since each leaves no digits for the next.
_ENGLISH = [
    (r"^[-−](?=[$£€]?\.?\d)", lambda _: " minus "),
    (r"(?<=\d)%", lambda _: " percent "),
    (rf"([$£€])({_AMOUNT})", _money),
    (r"(?<![\d:])([01]?\d|2[0-4]):([0-5]\d)(?![\d:])", _time),
    (
        r"(?<![\d,.])(\d{1,9})(?:st|nd|rd|th)\b",
        lambda found: f" {num2words(int(found[1]), to='ordinal')} ",
    ),
    (r"(?<![\d,.])(1[1-9]\d\d|20\d\d)('?s\b)?(?!\d|[,.]\d)", _year),
    (_AMOUNT, lambda found: _amount(found[0])),
]
