"""The rules that German, Dutch and the Romance languages share. Each has its own words for them."""

import re
from collections.abc import Callable, Mapping

from jaxtts.text import cldr, numbers
from jaxtts.text.languages.quantities import Quantities, inner_stop
from jaxtts.text.languages.rule import END, START, Match, Rule, any_of, before, rule

SMALL_ROMAN = r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})(?<=[IVX])"

_CLOSES = r"[\"'”»«“)\]]{0,3}"
_SENTENCE_STOP = re.compile(rf"{_CLOSES}(?:\Z|\s[\"'„“«¿¡(]{{0,3}}[A-ZÀ-Þ])")
_WITH_CENTS = {"EUR", "USD", "BRL", "CHF", "GBP", "MXN", "CAD", "ARS", "AUD"}


class Grammar(Quantities):
    # By their written form. These lead on to something, so their stop ends no sentence...
    leading: Mapping[str, str] = {}
    closing: Mapping[str, str] = {}  # ...and that of these may...
    labels: Mapping[str, str] = {}  # ...and these are short forms only before a number.
    signs: Mapping[str, str] = {}
    millions: Mapping[str, str] = {}  # A scale's short forms, with its singular and plural.
    fractions: Mapping[str, str] = {}  # Denominators, likewise.
    to = over = per = cents = ""  # As in 5-10, 7/20, €/kg and 0,50 €.
    before_cents = ""
    is_noun_first = True  # As in "dollars américains".

    def own_rules(self) -> list[Rule]:
        """For ordinals, times of day and the like. Dates have their month's name by then."""
        return []

    def agreeing(self, words: str, match: Match) -> str:
        """A number's words, in the form that the words around it ask for."""
        return words

    def of(self, noun: str) -> str:
        """As in "millions d'euros"."""
        return noun

    def rules(self) -> list[Rule]:
        self.months = f"(?i:{any_of(cldr.months(self.code))})"
        self._scales = {
            form: pair for key, pair in self.millions.items() for form in (key, *pair.split())
        }
        self.scales = rf"{any_of(self._scales)}(?![^\W\d])(?:\s(?:de|di)\b)?"
        short_scales = any_of(short for short in self.millions if len(short) > 1)
        short_months = any_of(name.rstrip(".") for name in cldr.months(self.code, "abbreviated"))
        units = any_of(cldr.units(self.code))
        return [
            self.date_rule(),
            rule(rf"(\d[.º]?\s(?:de\s)?)((?i:{short_months}))(?:\.(?=\s[\da-z])|\b(?![\w'-]))")(
                self._month
            ),
            rule(rf"(?<![\w.']){_forms(self.leading)}")(self._short_form(self.leading)),
            rule(rf"(?<![\w.']){_forms(self.closing)}")(self._short_form(self.closing, True)),
            rule(rf"(?<![\w.']){_forms(self.labels)}(?=\s?\d)")(self._short_form(self.labels)),
            *self.own_rules(),
            rule(rf"{START}(?<![-/])(\d{{1,4}}(?:,\d\d?)?)(\s?)[-–]\2(?=\d{{1,4}}(?![\d-]))")(
                self._range
            ),
            rule(rf"{START}(?<!/)(\d{{1,3}})/(\d{{1,3}}){END}(?!/)")(self._fraction),
            self.negative_rule(),
            *self.amount_rules(),
            rule(rf"({self.number})\s?({short_scales})(?!\w)")(self._scale),
            rule(rf"(?<=[^\W\d]\s)/({units}|[^\W\d]{{3,12}})(?![\w^])")(self._rate),
            rule(any_of(self.signs))(lambda match: self.signs[match[0]]),
            inner_stop,
            self.number_rule(),
        ]

    def cardinal(self, digits: str, match: Match) -> str:
        return self.agreeing(numbers.cardinal(digits, self.code).replace(",", ""), match)

    def currency(self, sign: str, count: float) -> str:
        """The country is said only where its letters are written."""
        name, signs = super().currency(sign, count), cldr.currencies(self.code)
        is_own = signs[sign] == cldr.own_currency(self.code)
        if len(sign) > 1 and not is_own and sign != "R$":
            return name
        return re.split(r"[\s-]", name)[0 if self.is_noun_first else -1]

    def money(self, amount: str, scale: str, sign: str) -> str:
        whole, decimals = self.parts(amount)
        if scale:
            word, name = self._scale_word(amount, scale.split()[0]), self.currency(sign, 2)
            return f"{amount}|{word}|{name if word in ('mil', 'mille') else self.of(name)}"
        has_cents = len(decimals) in (1, 2) and cldr.currencies(self.code)[sign] in _WITH_CENTS
        if decimals and not has_cents:
            return super().money(amount, scale, sign)
        name, cents = self.currency(sign, self.value(whole)), int(decimals.ljust(2, "0"))
        if whole.endswith("000000"):
            name = self.of(name)
        if cents and not whole.strip("0"):
            return f"{cents}|{self.cents.split()[cents > 1]}"
        return f"{whole}|{name} {self.small_change(cents) if cents else ''}"

    def small_change(self, cents: int) -> str:
        return f"{self.before_cents} {numbers.cardinal(str(cents), self.code)}"

    def _month(self, match: Match) -> str:
        shorts = [name.rstrip(".").lower() for name in cldr.months(self.code, "abbreviated")]
        is_a_word = match[2] in ("mar", "set", "out", "dez", "sept") and not match[0].endswith(".")
        month = match[2] if is_a_word else cldr.months(self.code)[shorts.index(match[2].lower())]
        return "|".join([*match[1].split(), month])

    def _short_form(
        self, forms: Mapping[str, str], may_close: bool = False
    ) -> Callable[[Match], str]:
        def read(match: Match) -> str:
            written = "".join(match[0].split())
            words = forms.get(written) or forms[written[0].lower() + written[1:]]
            closes = (
                may_close and written[-1] == "." and _SENTENCE_STOP.match(match.string, match.end())
            )
            return f"{words}." if closes else words

        return read

    def _range(self, match: Match) -> str | None:
        return None if match[1].startswith("0") else f"{match[1]}|{self.to}|"

    def _fraction(self, match: Match) -> str:
        top, bottom = match.groups()
        if bottom in self.fractions and int(top) < int(bottom):
            return f"{top} {self.fractions[bottom].split()[top != '1']}"
        return f"{top} {self.over} {bottom}"

    def _scale(self, match: Match) -> str:
        return f"{match[1]}|{self._scale_word(match[1], match[2])}"

    def _scale_word(self, amount: str, scale: str) -> str:
        return self._scales[scale].split()[amount != "1"]

    def _rate(self, match: Match) -> str:
        unit = cldr.units(self.code).get(match[1])
        return f"{self.per} {cldr.with_unit(unit, 1, self.code).format('') if unit else match[1]}"


def _forms(forms: Mapping[str, str]) -> str:
    """Each may start with a capital, and have a space after an inner stop."""
    both = {*forms, *(form[0].upper() + form[1:] for form in forms if len(form) > 2)}
    pattern = re.sub(r"\\\.(?![|)])", r"\\.\\s?", any_of(both))
    return rf"{pattern}(?:(?<=[.°])|(?![\w']))"


def previous(match: Match) -> str:
    """The word before, in small letters, and without an elided article."""
    return before(match).lower().rpartition("'")[2]


def changed(words: str, endings: Mapping[str, str]) -> str:
    """With each of these patterns replaced in turn, wherever it ends a word."""
    for pattern, new in endings.items():
        words = re.sub(rf"{pattern}\b", new, words)
    return words
