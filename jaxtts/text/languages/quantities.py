"""Numbers, money, units and dates in any language, from num2words and CLDR.

The rules for money, units and dates only put in the names. The last rule reads the digits, and can
then make each number agree with the word after it.
"""

import contextlib
import datetime
import re

from jaxtts.text import cldr, numbers
from jaxtts.text.languages.rule import Match, Rule, after, any_of, rule, table

# num2words lacks these words, and reads decimals and negatives wrongly in several languages.
_POINTS = table(
    """ar: فاصلة; bn: দশমিক; ca es: coma; cy: pwynt; fa: ممیز; id: koma; it: virgola; ja: 点;
    ru: запятая; vi: phẩy"""
)
_MINUSES = table("ar: سالب; cy: meinws; fa: منفی; id: min; it: meno; vi: âm")
_ALSO_WORDS = {"ha", "s", "t"}  # Symbols of units.
_OF = {"", "de", "di", "d", "von", "van"}
# Scripts without spaces go on straight after a sign.
_ENDS = r"(?![\dA-Za-zÀ-ԯ'^])"
_STARTS = r"(?<![\dA-Za-zÀ-ԯ])"
_INNER_STOP = r"(?:(?<=[^\W\d])\.(?=\s[a-zß-ÿа-я]))?"


class Quantities:
    """A language with rules of its own overrides the methods that read."""

    scales = "(?!)"  # A pattern for words such as "million".

    def __init__(self, code: str) -> None:
        self.code, self._has_comma = code, cldr.has_decimal_comma(code)
        point, group = (",", r"\.") if self._has_comma else (r"\.", ",")
        self._grouped = re.compile(
            rf"([1-9]\d{{0,2}}(?:(?:{group}|['\s])\d{{3}}){{1,4}})(?:{point}(\d++))?(?!\d|[.,]\d)"
        )
        grouped = re.sub(r"\((?!\?)", "(?:", self._grouped.pattern)
        self.number = rf"(?<!\d)(?<!\d[.,])(?:{grouped}|\d++(?:[.,]\d++)?(?![.,]\d))"

    def rules(self) -> list[Rule]:
        """Where num2words lacks the language, digits stay."""
        named = [self.date_rule(), *self.amount_rules()] if cldr.locale(self.code) else []
        if not numbers.has_rules(self.code):
            return [inner_stop, *named]
        return [inner_stop, self.negative_rule(), *named, self.number_rule()]

    def date_rule(self) -> Rule:
        pattern = rf"{_STARTS}(?<!\d[.,])(?<![/-])(\d\d?|\d{{4}})([-/.])(\d\d?)\2(\d{{4}}|\d\d?)"
        return rule(rf"{pattern}(?![-/.,]?\d)")(self._numeric_date)

    def amount_rules(self) -> list[Rule]:
        sign, unit = any_of(cldr.currencies(self.code)), any_of(cldr.units(self.code) or ["%"])
        unit = unit.replace("°C", r"°\s?C")
        amount = rf"(?P<amount>{self.number})(?:[.,][-–]+)?(?:\s?(?P<scale>{self.scales}))?"
        opens_another = rf"\s?\d[\d.,]*+(?!\s?{sign})"
        return [
            rule(rf"{_STARTS}(?:[-−](?=({sign})\s?\d)\1|({sign})\s?[-−](?=\d))")(
                lambda match: f"{self.minus} {match[1] or match[2]}"
            ),
            rule(rf"{amount}\s?(?P<sign>{sign})(?:(?P<cents>\d\d)\b|{_ENDS}(?!{opens_another}))")(
                self._money
            ),
            rule(rf"{_STARTS}(?P<sign>{sign})\s{{0,2}}{amount}(?P<cents>)")(self._money),
            rule(rf"({self.number})(\s?)({unit}){_ENDS}{_INNER_STOP}")(self._unit),
            rule(rf"(?<!\d)(?<!\d\s)%\s?({self.number})")(
                lambda match: self._with_unit(match[1], "%")
            ),
            rule(f"(?=[^\\w]){sign}")(lambda match: self.currency(match[0], 5)),
            rule("&")(lambda _: cldr.word_for_and(self.code) or None),
        ]

    def number_rule(self) -> Rule:
        return rule(rf"{self.number}|\d+")(self._number)

    def negative_rule(self) -> Rule:
        return rule(r"(?<![^\s(])[-−](?=\d)")(lambda _: self.minus)

    @property
    def minus(self) -> str:
        own = getattr(numbers.converter(self.code), "negword", "").strip("(-) ")
        return _MINUSES.get(numbers.base_code(self.code)) or own or "minus"

    @property
    def point(self) -> str:
        base = numbers.base_code(self.code)
        is_a_point = base == "es" and not self._has_comma
        return not is_a_point and _POINTS.get(base) or numbers.converter(base).pointword

    def cardinal(self, digits: str, match: Match) -> str:
        """A whole number. `match` shows the words around it."""
        return numbers.cardinal(digits, self.code)

    def date(self, date: datetime.date) -> str:
        """CLDR's stops and short forms, as in "3. máj 2024 г.", would end the sentence."""
        return re.sub(r"\s[^\W\d]\.|[.,]", " ", cldr.long_date(date, self.code))

    def currency(self, sign: str, count: float) -> str:
        return cldr.currency_name(cldr.currencies(self.code)[sign], count, self.code)

    def money(self, amount: str, scale: str, sign: str) -> str:
        return f"{amount}|{self.currency(sign, self.value(amount))}"

    def parts(self, number: str) -> tuple[str, str]:
        """The digits before and after its decimal point."""
        if grouped := self._grouped.fullmatch(number):
            return re.sub(r"\D", "", grouped[1]), grouped[2] or ""
        whole, _, decimals = number.replace(",", ".").partition(".")
        return whole, decimals

    def value(self, number: str) -> float:
        """Enough of it to choose a plural by."""
        whole, decimals = self.parts(number)
        return int(whole[-9:]) + (0.5 if decimals.strip("0") else 0)

    def _numeric_date(self, match: Match) -> str | None:
        first, mark, second, last = match.groups()
        if len(first) == 4:
            year, month, day = first, second, last
        elif len(last) == 4 or len(last) == 2 and (mark != "." or len(second) == 2 == len(first)):
            day, month = (first, second) if cldr.is_day_first(self.code) else (second, first)
            year = last if len(last) == 4 else ("20" if last < "50" else "19") + last
        else:
            return None
        with contextlib.suppress(ValueError):
            return self.date(datetime.date(int(year), int(month), int(day)))
        return None

    def _money(self, match: Match) -> str:
        cents = f"{',' if self._has_comma else '.'}{match['cents']}" if match["cents"] else ""
        return self.money(
            "".join(match["amount"].split()) + cents, match["scale"] or "", match["sign"]
        )

    def _unit(self, match: Match) -> str | None:
        amount, gap, symbol = match[1], match[2], "".join(match[3].split())
        is_a_word = symbol in _ALSO_WORDS and gap and after(match).partition("'")[0] not in _OF
        return None if is_a_word else self._with_unit(amount, symbol)

    def _with_unit(self, amount: str, symbol: str) -> str | None:
        if not (unit := cldr.units(self.code).get(symbol)):
            return None
        pattern = cldr.with_unit(unit, self.value(amount), self.code)
        return pattern.replace("{}", f" {'|'.join(amount.split())}|")

    def _number(self, match: Match) -> str:
        whole, decimals = self.parts(match[0])
        if not decimals:
            return self.cardinal(whole, match)
        whole, decimals = numbers.cardinal(whole, self.code), numbers.digits(decimals, self.code)
        return f"{whole} {self.point} {decimals}"


@rule(r"(?<![\w'.])([^\W\d_]|Dr|Dra|Prof|Sr|Sra|Mme|Nr|St|bzw|ca)\.(?=\s\w)")
def inner_stop(match: Match) -> str | None:
    """J. Doe, Dr. Li, z. B. The stop ends no sentence."""
    is_a_word = len(match[1]) == 1 and not match[1].isupper()
    initial_follows = match.string.startswith(".", match.end() + 2)
    return None if is_a_word and not initial_follows else match[1]
