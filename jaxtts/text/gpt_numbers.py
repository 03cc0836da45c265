"""Numbers as GPT's cleaner reads them. Its checkpoints depend on these readings."""

import re

from num2words import num2words

from jaxtts.text.numbers import cardinal, digits

_CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
}
_AMOUNT = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"


def spell_numbers(word: str) -> str:
    """Spells out the numbers in one written word."""
    for pattern, rule in _RULES:
        word = re.sub(pattern, rule, word)
    return word


def _amount(text: str) -> str:
    whole, _, decimals = text.replace(",", "").partition(".")
    words = cardinal(whole) if whole else ""
    return f"{words} point {digits(decimals)}" if decimals else words


def _money(found: re.Match[str]) -> str:
    one, many, one_part, many_parts = _CURRENCIES[found[1]]
    whole, _, decimals = found[2].replace(",", "").partition(".")
    if len(decimals) > 2:
        return f" {_amount(found[2])}  {many} "
    whole, parts = whole.lstrip("0"), decimals.ljust(2, "0").lstrip("0")
    words = f" {cardinal(whole or '0')} {one if whole == '1' else many} "
    if not parts:
        return words
    return f"{words if whole else ''} {cardinal(parts)} {one_part if parts == '1' else many_parts} "


def _year(found: re.Match[str]) -> str:
    words = num2words(int(found[1]), to="year").replace(" and ", " ")
    return f" {re.sub('y$', 'ie', words)}s " if found[2] else f" {words} "


def _time(found: re.Match[str]) -> str:
    minutes = int(found[2])
    rest = "o'clock" if minutes == 0 else f"{'oh ' * (minutes < 10)}{num2words(minutes)}"
    return f" {num2words(int(found[1]))} {rest} "


# The first rule that fits wins, since each leaves no digits for the next.
_RULES = [
    (r"^[-−](?=[$£€]?\.?\d)", lambda _: " minus "),
    (r"(?<=\d)%", lambda _: " percent "),
    (rf"([$£€])({_AMOUNT})", _money),
    (r"(?<![\d:])([01]?\d|2[0-4]):([0-5]\d)(?![\d:])", _time),
    (
        r"(?<![\d,.])(\d{1,9})(?:st|nd|rd|th)\b",
        lambda found: f" {num2words(int(found[1]), to='ordinal')} ",
    ),
    (r"(?<![\d,.])(1[1-9]\d\d|20\d\d)('?s\b)?(?!\d|[,.]\d)", _year),
    (_AMOUNT, lambda found: f" {_amount(found[0])} "),
]
