"""The ways that English says a run of digits. The rules choose among them."""

import re

from jaxtts.text import numbers as generic

NUMBER = r"(?:(?:\d{1,3}(?:,\d\d){0,6}(?:,\d{3})+(?!\d)|\d++)(?:\.\d++)?|(?<!\.)\.\d++)"


def digits(run: str) -> str:
    return generic.digits(run, "en")


def cardinal(run: str) -> str:
    return generic.cardinal(run, "en").replace(" and ", " ")


def ordinal(run: str) -> str:
    return generic.ordinal(run, "en").replace(" and ", " ").replace(",", "")


def amount(number: str) -> str:
    """A number that may have commas and a decimal point."""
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
