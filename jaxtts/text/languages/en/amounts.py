"""Rules for bare numbers: whole, decimal, ordinal, negative, fractions and ranges."""

import re

from jaxtts.text import numbers
from jaxtts.text.languages.rule import END, NUMBER, START, Match, after, before, rule

_PARTS = {"2": ("half", "halves"), "4": ("quarter", "quarters")}
_POWERS = {"2": "squared", "3": "cubed"}
_CLOCK_HALF = r"\s?[aApP]\.?[mM]\b\.?"


@rule(rf"(?<!\d)(?:{NUMBER})('?s\b)?")
def number(found: Match) -> str:
    """42, 1,234.5, .5, 007, and "two 7s"."""
    digits = found[0].removesuffix(found[1] or "")
    if digits[0] == "." and found.string[found.start() - 1 : found.start()].isalpha():
        digits = digits[1:]  # "v.2"
    words = numbers.amount(digits)
    return numbers.plural(words) if found[1] else words


@rule(rf"{START}(\d{{1,3}}(?:,\d{{3}}){{1,4}}|\d{{1,15}})(?i:st|nd|rd|th)(s?)\b")
def ordinal(found: Match) -> str:
    """3rd."""
    return numbers.ordinal(found[1].replace(",", "")) + found[2]


@rule(r"(?<![^\s(\[\"“=:~≈])[-−–](?=[$£€¥₹]?\.?\d)")
def negative(found: Match) -> str:
    """-4."""
    return "minus"


@rule(rf"{START}(\d{{1,3}})[\s-](\d\d?)/(\d\d?)(?![\d/])")
def mixed_number(found: Match) -> str | None:
    """3 1/2."""
    if not 0 < int(found[2]) < int(found[3]):
        return None
    part = _fraction(found[2], found[3])
    part = re.sub("^one", "an" if part.startswith("one e") else "a", part)
    return f"{found[1]}|and {part}"


@rule(rf"{START}(?<!/)(\d{{1,3}})/(\d{{1,4}})(?:(?:st|nd|rd|th)s?)?{END}(?!/\d)")
def fraction(found: Match) -> str:
    """3/4, but also 24/7 and a score of 9/10."""
    top, bottom = found.groups()
    if found[0] in ("24/7", "9/11", "50/50", "20/20") or "0" in (top[0], bottom[0]):
        return f"{top} {bottom}"
    if before(found).lower() in ("scored", "score", "rated", "got", "it") or top == bottom:
        return f"{top} out of {bottom}"
    if int(top) > int(bottom) or int(bottom) > 16 and bottom not in ("32", "64", "100", "1000"):
        return f"{top} over {bottom}"
    return "half" if found[0] == "1/2" and after(found) in ("a", "an") else _fraction(top, bottom)


def _fraction(top: str, bottom: str) -> str:
    name = numbers.ordinal(bottom).removeprefix("one ")
    one, many = _PARTS.get(bottom, (name, f"{name}s"))
    return f"{numbers.cardinal(top)} {one if top == '1' else many}"


@rule(
    rf"{START}(?<!\w-)({NUMBER}(?::\d\d)?(?:%|°[CF]?|s|st|nd|rd|th|{_CLOCK_HALF})?)"
    rf"(\s?)[-–]\2(?=[$£€]?({NUMBER}))(?!\d++-\d)"
)
def span(found: Match) -> str | None:
    """5-10, 1914–18, 9am - 5pm, and a score of 3-2."""
    low, high = found[1], found[3]
    if low == high:
        return None
    if found[2] and low.isdecimal() and len(low) > len(high):  # "In 1999 - 20 years on".
        return None
    return f"{'|'.join(low.split())}|{'and' if before(found).lower() == 'between' else 'to'}|"


@rule(rf"{START}(\d{{1,4}}):(?=\d)")
def ratio(found: Match) -> str:
    """16:9."""
    return f"{found[1]} to"


@rule(r"(?:(?<=[\d)])|(?<=\b[a-zA-Z]))\^([-−]?)(\d++)|(?<=\d)[eE]([-+])(\d\d?)\b")
def power(found: Match) -> str:
    """10^6, x², 1e-4."""
    sign, exponent = found[1] or found[3], found[2] or found[4]
    words = f"to the power of {'minus' * (sign in ('-', '−'))} {numbers.cardinal(exponent)}"
    if found[4]:
        return f"times ten {words}"
    return words if sign else _POWERS.get(exponent, words)


@rule(r"(?<=\d)x\b(?!\s[-+=*/])")
def multiple(found: Match) -> str:
    """3x faster."""
    return "times"


@rule(r"(?<!\d)(?<!\d\.)\d++(?:\.\d++){2,}")
def version(found: Match) -> str:
    """3.11.7. Four parts make a network address."""
    parts = found[0].split(".")
    if len(parts) == 4:
        return " dot ".join(map(numbers.digits, parts))
    return " point ".join(map(numbers.cardinal, parts))
