"""Rules for money. The names of the rarer currencies come from CLDR."""

from jaxtts.text import cldr
from jaxtts.text.languages.en import numbers
from jaxtts.text.languages.en.measures import CURRENCIES, SCALES, inflect, is_attributive
from jaxtts.text.languages.en.numbers import NUMBER
from jaxtts.text.languages.rule import START, Match, any_of, rule

_SMALL_CHANGE = {"dollar": "cent", "euro": "cent", "pound": "penny"}
_SCALE_WORDS = f"(?i:{any_of({*SCALES.values(), 'lakh', 'crore'})})"
_SCALE = rf"(?:[\s-]?({_SCALE_WORDS}|bn)\b|({any_of(SCALES)})\b)?"
_OTHERS = any_of(cldr.CURRENCIES.keys() - CURRENCIES.keys())
_ANY = any_of(cldr.CURRENCIES | CURRENCIES)


@rule(rf"(?<![A-Za-z\d])({_ANY})\s?[-−](?=\.?\d)")
def inner_minus(match: Match) -> str:
    """$-5."""
    return f"minus {match[1]}"


@rule(
    rf"(?<![A-Za-z])({any_of(CURRENCIES)})(?<!\d.)\s{{0,2}}({NUMBER})"
    rf"(?:[-–]\1?({NUMBER})(?![%/]\d))?{_SCALE}"
)
def money(match: Match) -> str:
    """$1,234.50, £5m, $2.5 million, $5-10."""
    name, low, high = CURRENCIES[match[1]], match[2], match[3]
    scale = match[4] or match[5] or ""
    whole, _, decimals = low.partition(".")
    if scale or high or len(decimals) > 2 or decimals and name not in _SMALL_CHANGE:
        amounts = " to ".join(numbers.amount(amount) for amount in (low, high) if amount)
        return f"{amounts}|{SCALES.get(scale, scale)} {inflect(name, is_attributive(match))}"
    parts = [
        (whole.lstrip("0"), name),
        (decimals.ljust(2, "0").lstrip("0"), _SMALL_CHANGE.get(name, "")),
    ]
    return " ".join(
        f"{numbers.amount(count)} {inflect(unit, count == '1' or is_attributive(match))}"
        for count, unit in [part for part in parts if part[0]] or [("0", name)]
    )


@rule(
    rf"(?<![A-Za-z\d])({_OTHERS})\s{{0,2}}({NUMBER}){_SCALE}"
    rf"|{START}({NUMBER})\s?({_OTHERS})(?![\w$])"
)
def other_money(match: Match) -> str | None:
    """₩9000, R$ 40 and 20 CHF."""
    sign, amount, scale = match[1] or match[6], match[2] or match[5], match[3] or match[4] or ""
    if match[1] in ("PHP", "COP", "SAR") and len(amount.partition(".")[0]) < 3:  # PHP 8.
        return None
    is_singular = amount == "1" and not scale or is_attributive(match)
    words = numbers.amount(amount.removesuffix(".00"))
    return f"{words}|{SCALES.get(scale, scale)} {_name(sign, is_singular)}"


@rule(any_of(sign for sign in cldr.CURRENCIES if not sign[-1].isalpha()))
def sign(match: Match) -> str:
    """Prices in €."""
    return (
        inflect(CURRENCIES[match[0]], False) if match[0] in CURRENCIES else _name(match[0], False)
    )


def _name(sign: str, is_singular: bool) -> str:
    """The country is said only where its letters are written."""
    name = cldr.currency_name(cldr.CURRENCIES[sign], 1 if is_singular else 2, "en")
    is_shared = sign.isupper() and sign.isalpha() or "dollar" in name
    return name if is_shared else name.split()[-1]
