"""Rules for bare numbers: whole, decimal, ordinal, negative, fractions and ranges."""

import re

from jaxtts.text.languages.en import numbers
from jaxtts.text.languages.en.numbers import NUMBER
from jaxtts.text.languages.rule import END, START, Match, after, before, rule

_DENOMINATORS = {"2": ("half", "halves"), "4": ("quarter", "quarters")}
_POWERS = {"2": "squared", "3": "cubed"}
_COUNTED = (
    "chapters?|parts?|lessons?|episodes?|seasons?|tracks?|steps?|sections?|pages?|volumes?|books?"
    "|units?|modules?|days?|weeks?|levels?|scenes?|acts?|figures?|tables?|slides?|questions?"
    "|exercises?|items?|discs?|disks?|issues?|phases?|stages?|rounds?|tasks?|rules?|verses?|lines?"
    "|sessions?|lectures?|appendix|articles?|takes?|tips?|examples?|problems?|gates?|platforms?"
)
_AM_PM = r"\s?[aApP]\.?[mM]\b\.?"


@rule(rf"(?<!\d)(?:{NUMBER})('?s\b)?")
def number(match: Match) -> str:
    """42, 1,234.5, .5, 007, and "two 7s"."""
    digits = match[0].removesuffix(match[1] or "")
    if digits[0] == "." and match.string[match.start() - 1 : match.start()].isalpha():
        digits = digits[1:]  # "v.2"
    words = numbers.amount(digits)
    return numbers.plural(words) if match[1] else words


@rule(rf"{START}(?<![\d:/-])(?<!\d\s)[1-9]\d{{0,2}}(?:\s\d{{3}}){{1,4}}(?![\d:/]|,\d)")
def spaced_digits(match: Match) -> str | None:
    """40 000, but not "room 12 200 people"."""
    first, *groups = match[0].split()
    is_label = re.fullmatch(f"{_COUNTED}|rooms?|number|row", before(match).lower())
    if is_label and not groups[0].startswith("0"):
        return None
    return ",".join([first, *groups])


@rule(rf"\b((?i:{_COUNTED}))\s#?0{{1,2}}([1-9]\d?){END}(?![:/-]\d)|(?<![^\n])0([1-9])(?=[.)]\s)")
def leading_zero(match: Match) -> str:
    """Chapter 01, and 01. in a list."""
    return match[3] or f"{match[1]}|{match[2]}"


@rule(rf"{START}(\d{{1,3}}(?:,\d{{3}}){{1,4}}|\d{{1,15}})(?i:st|nd|rd|th)(s?)\b")
def ordinal(match: Match) -> str:
    """3rd."""
    return numbers.ordinal(match[1].replace(",", "")) + match[2]


@rule(r"(?<![^\s(\[\"“=:~≈])[-−–](?=(?:[A-Z]{0,2}[$£€¥₠-₿฿]\s?)?\.?\d)")
def negative(match: Match) -> str:
    """-4."""
    return "minus"


@rule(rf"{START}(\d{{1,3}})[\s-](\d\d?)/(\d\d?)(?![\d/])")
def mixed_number(match: Match) -> str | None:
    """3 1/2."""
    if not 0 < int(match[2]) < int(match[3]):
        return None
    part = _fraction(match[2], match[3])
    part = re.sub("^one", "an" if part.startswith("one e") else "a", part)
    return f"{match[1]}|and {part}"


@rule(rf"{START}(?<!/)(\d{{1,3}})/(\d{{1,4}})(?:(?:st|nd|rd|th)s?)?{END}(?!/\d)")
def fraction(match: Match) -> str:
    """3/4, but also 24/7 and a score of 9/10."""
    top, bottom = match.groups()
    if match[0] in ("24/7", "9/11", "50/50", "20/20") or "0" in (top[0], bottom[0]):
        return f"{top} {bottom}"
    if before(match).lower() in ("scored", "score", "rated", "got", "it") or top == bottom:
        return f"{top} out of {bottom}"
    if int(top) > int(bottom) or int(bottom) > 16 and bottom not in ("32", "64", "100", "1000"):
        return f"{top} over {bottom}"
    return "half" if match[0] == "1/2" and after(match) in ("a", "an") else _fraction(top, bottom)


def _fraction(top: str, bottom: str) -> str:
    name = numbers.ordinal(bottom).removeprefix("one ")
    one, many = _DENOMINATORS.get(bottom, (name, f"{name}s"))
    return f"{numbers.cardinal(top)} {one if top == '1' else many}"


@rule(
    rf"{START}(?<!\w-)({NUMBER}(?::\d\d)?(?:%|°[CF]?|s|st|nd|rd|th|{_AM_PM})?)"
    rf"(\s?)[-–]\2(?=[$£€]?({NUMBER}))(?!\d++-\d)"
)
def number_range(match: Match) -> str | None:
    """5-10, 1914–18, 9am - 5pm, and a score of 3-2."""
    low, high = match[1], match[3]
    if low == high:
        return None
    if match[2] and low.isdecimal() and len(low) > len(high):  # "In 1999 - 20 years on".
        return None
    return f"{'|'.join(low.split())}|{'and' if before(match).lower() == 'between' else 'to'}|"


@rule(rf"{START}(\d{{1,4}}):(?=\d)")
def ratio(match: Match) -> str:
    """16:9."""
    return f"{match[1]} to"


@rule(r"(?:(?<=[\d)])|(?<=\b[a-zA-Z]))\^([-−]?)(\d++)|(?<=\d)[eE]([-+])(\d\d?)\b")
def power(match: Match) -> str:
    """10^6, x², 1e-4."""
    sign, exponent = match[1] or match[3], match[2] or match[4]
    words = f"to the power of {'minus' if sign in ('-', '−') else ''} {numbers.cardinal(exponent)}"
    if match[4]:
        return f"times ten {words}"
    return words if sign else _POWERS.get(exponent, words)


@rule(r"(?<=\d)x\b(?!\s[-+=*/])")
def multiple(match: Match) -> str:
    """3x faster."""
    return "times"


@rule(r"(?<!\d)(?<!\d\.)\d++(?:\.\d++){2,}")
def version(match: Match) -> str:
    """3.11.7. Four parts make a network address."""
    parts = match[0].split(".")
    if len(parts) == 4:
        return " dot ".join(map(numbers.digits, parts))
    return " point ".join(map(numbers.cardinal, parts))
