"""The contract of a language. Its defaults read numbers and initials in any language."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence

from jaxtts.kinds import LANGUAGES, imported
from jaxtts.text import numbers
from jaxtts.text.languages.rule import START, Match, Rule, before, rule, table
from jaxtts.text.words import Span, WrittenWord, word_spans

_DECIMAL_POINT = {"am", "ar", "bn", "cy", "fa", "he", "ja", "kn", "ko", "te", "th"}  # Else a comma.
# num2words lacks these words, and reads decimals and negatives wrongly in several languages.
_POINTS = table(
    """ar: فاصلة; bn: দশমিক; ca es: coma; cy: pwynt; fa: ممیز; id: koma; it: virgola; ja: 点;
    ru: запятая; vi: phẩy"""
)
_MINUSES = table("ar: سالب; cy: meinws; fa: منفی; id: min; it: meno; vi: âm")
# Of a German ordinal, by the word before it.
_DE_ENDINGS = dict.fromkeys(["der", "die", "das"], "")
_DE_ENDINGS |= dict.fromkeys(["am", "im", "vom", "zum", "zur", "beim", "dem", "den", "des"], "n")
# The words that open a question which yes or no cannot answer, and those that may come before them.
_QUESTION_WORDS = table(
    """de: wer wen wem wessen was wann wo woher wohin warum wieso weshalb wie wozu womit worum wofür
    wovon woran worauf worüber wieviel welche welcher welches welchen welchem;
    es: qué quién quiénes cuál cuáles cuándo dónde adónde cómo cuánto cuánta cuántos cuántas;
    fr: qui que qu quoi quand où comment pourquoi combien quel quelle quels quelles lequel laquelle;
    it: chi che cosa cos quando dove dov come com perché quanto quanta quanti quante quale quali
    qual;
    nl: wie wat waar wanneer waarom hoe hoeveel hoelang hoezo welk welke waarheen waarvoor waarmee
    waarover waarvan wiens;
    pt: quem que quê qual quais quando onde aonde como porque quanto quanta quantos quantas"""
)
_LEAD_IN_WORDS = table(
    """de: und aber oder also an auf aus bei bis für in mit nach seit um von zu;
    es: y pero a con de desde en hasta para por; fr: et mais alors à avec d dans de depuis par pour;
    it: e ma allora a con da di in per; nl: en maar of dus aan bij in met naar om op sinds van voor;
    pt: e mas então o a até com de desde em para por"""
)


class Language:
    """Subclass this, and list it in `kinds.LANGUAGES`. Every member has a default."""

    ipa_variants: Mapping[str, str] = {}  # From a dictionary's spelling of a sound to espeak's.
    possessive = ""  # An ending that a lexicon's word may take.
    transliterates = False  # Whether espeak-ng needs ASCII in place of rare Latin letters.

    def __init__(self, code: str) -> None:
        self.code = code  # With any region, as in `pt-br`.
        # These tell which questions rise: see `text/questions.py`.
        self.question_words = set(_QUESTION_WORDS.get(numbers.base_code(code), "").split())
        self.lead_in_words = set(_LEAD_IN_WORDS.get(numbers.base_code(code), "").split())
        self.auxiliaries: set[str] = set()  # They open a question that asks for yes or no.

    # These two import num2words, which training from prepared data must do without.
    @functools.cached_property
    def reads_numbers(self) -> bool:
        return numbers.has_rules(self.code)

    @functools.cached_property
    def rules(self) -> Sequence[Rule]:
        """They rewrite a paragraph, in order."""
        return _default_rules(self.code)

    def word_spans(self, text: str, paragraph: Span) -> Iterator[Span]:
        return word_spans(text, paragraph, comma_splits_numbers=False)

    def disambiguate(self, clause: Sequence[WrittenWord]) -> Sequence[WrittenWord]:
        """Changes the words of a clause by their context, before espeak-ng reads them."""
        return clause

    def spell(self, character: str) -> str | None:
        """A letter or a sign by its name, for SSML's `<say-as>`. None if it has no name."""
        return character.upper() if character.isalpha() else None

    def number(self, digits: str, is_ordinal: bool) -> str:
        """A whole number, for SSML's `<say-as>`."""
        read = numbers.ordinal if is_ordinal else numbers.cardinal
        return read(digits, numbers.base_code(self.code))

    def date(self, text: str, order: str) -> str:
        """Digits whose `order` is such as "dmy", for SSML's `<say-as>`."""
        return text


def language_for(code: str) -> Language:
    return _language(code, LANGUAGES.get(numbers.base_code(code)))


@functools.cache
def _language(code: str, entry: str | None) -> Language:
    return (imported(entry) if entry else Language)(code)


def _default_rules(language: str) -> list[Rule]:
    """Where num2words lacks the language, digits stay."""
    code = numbers.base_code(language)
    if not numbers.has_rules(code):
        return [_inner_stop]
    point, comma = r"\.", ","
    is_american = language.lower().replace("_", "-") in ("es-419", "es-mx")
    if code not in _DECIMAL_POINT and not is_american:
        point, comma = comma, point
    converter = numbers.converter(code)
    point_word = _POINTS[code] if code in _POINTS and not is_american else converter.pointword
    minus_word = _MINUSES.get(code) or getattr(converter, "negword", "").strip("(-) ") or "minus"

    @rule(r"(?<![^\s(])[-−](?=\d)")
    def negative(match: Match) -> str:
        return minus_word

    def read(whole: str, decimals: str | None) -> str:
        words = numbers.cardinal(re.sub(r"\D", "", whole), code)
        return f"{words} {point_word} {numbers.digits(decimals, code)}" if decimals else words

    @rule(
        rf"(?<!\d)(?<!\d[.,])([1-9]\d{{0,2}}(?:(?:{comma}|['\s])\d{{3}}){{1,4}})"
        rf"(?:{point}(\d++))?(?!\d|[.,]\d)"
    )
    def thousands(match: Match) -> str:
        """1.200,50 and 1 200 000."""
        return read(match[1], match[2])

    @rule(r"(?<!\d)(?<!\d[.,])(\d++)[.,](\d++)(?![.,]\d)|\d+")
    def number(match: Match) -> str:
        """3,5 or 3.5, and else whole numbers, as in a date."""
        return read(match[1] or match[0], match[2])

    ordinals = [_german_ordinal] if code == "de" else []
    return [_inner_stop, *ordinals, negative, thousands, number]


@rule(r"(?<![\w'.])([^\W\d_]|Dr|Dra|Prof|Sr|Sra|Mme|Nr|St|bzw|ca)\.(?=\s\w)")
def _inner_stop(match: Match) -> str | None:
    """J. Doe, Dr. Li, z. B. The stop ends no sentence."""
    is_a_word = len(match[1]) == 1 and not match[1].isupper()
    initial_follows = match.string.startswith(".", match.end() + 2)
    return None if is_a_word and not initial_follows else match[1]


@rule(rf"{START}(\d{{1,3}})\.(?=\s\w)")
def _german_ordinal(match: Match) -> str | None:
    """Am 3. Mai."""
    ending = _DE_ENDINGS.get(before(match).lower())
    return None if ending is None else numbers.ordinal(match[1], "de") + ending
