"""English as it is read aloud: one small rule for each kind of thing that is written."""

from collections.abc import Iterator, Sequence

from jaxtts.text.languages.en import abbreviations as short
from jaxtts.text.languages.en import (
    addresses,
    amounts,
    calendar,
    capitals,
    maths,
    measures,
    money,
    numbers,
    roman,
    signs,
    spoken,
)
from jaxtts.text.languages.generic import Language
from jaxtts.text.languages.rule import Rule, table
from jaxtts.text.words import Span, WrittenWord, word_spans


def _rules(code: str) -> Sequence[Rule]:
    """The particular comes before the general: "555-1234" is not a range, nor "$1999" a year."""
    return (
        *(addresses.web_or_mail, addresses.telephone, addresses.emergency, addresses.code),
        *(*calendar.numeric_dates(code), calendar.month_and_day, calendar.day_and_month),
        *(calendar.named_range, calendar.short_month, calendar.weekday, amounts.spaced_digits),
        *(addresses.serial, addresses.state_and_zip, addresses.short_state, short.street),
        *(addresses.house_number, short.label, addresses.room_number, amounts.leading_zero),
        *(roman.ruler, roman.numbered, roman.suffix, roman.alone, signs.by_context),
        *(money.inner_minus, amounts.negative, money.money, money.other_money, measures.duration),
        *(signs.arithmetic, amounts.mixed_number, amounts.number_range, calendar.time),
        *(calendar.era, measures.scale, measures.height, measures.inches, measures.unit),
        *(measures.rate, amounts.fraction, amounts.ratio, amounts.power, amounts.multiple),
        *(amounts.version, amounts.ordinal, calendar.decade, calendar.year, short.title),
        *(short.short_form, short.optional_plural, short.dotted, short.initial),
        *(capitals.initialism, signs.sign, money.sign, amounts.number, capitals.article),
        *(capitals.letter_a, capitals.grade),
    )


_SIGN_NAMES = {".": "dot", "-": "dash", "_": "underscore", "/": "slash", "@": "at", "+": "plus"}
_QUESTION_WORDS = "what when where which who whom whose why how whence wherefore whither"
_LEAD_IN_WORDS = """and but or so then well now oh just exactly about at by for from in of on since
    to until with"""
_AUXILIARIES = """am is isn are aren was wasn were weren do don does doesn did didn have haven has
    hasn had hadn can cannot could couldn will won would wouldn shall should shouldn may might
    must"""


class English(Language):
    possessive = "'s"
    transliterates = True  # Nguyễn.
    ipa_variants = table(
        """r: ɹ; ɑr ɑːr: ɑːɹ; ɔr ɔːr: ɔːɹ; or oːr: oːɹ; ɛr: ɛɹ; ɪr: ɪɹ; ʊr: ʊɹ; ər: ɚ; e: ɛ; ɒ: ɑː;
        ɝ ɝː ɜɹ ɜːɹ ɜr ɜːr: ɜː; əʊ o: oʊ; ɫ: l; l̩: əl; t̬: ɾ"""
    )

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.rules = _rules(code)
        self.question_words = set(_QUESTION_WORDS.split())
        self.lead_in_words = set(_LEAD_IN_WORDS.split())
        self.auxiliaries = set(_AUXILIARIES.split())

    def word_spans(self, text: str, paragraph: Span) -> Iterator[Span]:
        return word_spans(text, paragraph, comma_splits_numbers=True)

    def disambiguate(self, words: Sequence[WrittenWord]) -> Sequence[WrittenWord]:
        return spoken.for_espeak(words, self.code)

    def maths(self, formula: str) -> str:
        return maths.read(formula)

    def spell(self, character: str) -> str | None:
        return capitals.letters(character) or _SIGN_NAMES.get(character)

    def number(self, digits: str, is_ordinal: bool) -> str:
        return numbers.ordinal(digits) if is_ordinal else numbers.cardinal(digits)

    def date(self, text: str, order: str) -> str:
        return calendar.date_in_order(text, order)
