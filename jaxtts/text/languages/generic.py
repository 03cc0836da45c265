"""The contract of a language. Its defaults read numbers, money, units and dates in any language."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Mapping, Sequence

from jaxtts.kinds import LANGUAGES, imported
from jaxtts.text import numbers
from jaxtts.text.languages.quantities import Quantities
from jaxtts.text.languages.rule import Rule, table
from jaxtts.text.words import Span, WrittenWord, word_spans

_LATEX = table("times cdot: ×; div: ÷; pm: ±; leq le: ≤; geq ge: ≥; neq ne: ≠; approx: ≈; sqrt: √")
_LATEX_SIGN = re.compile(rf"\\({'|'.join(_LATEX)})(?![A-Za-z])")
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
    grammar = Quantities  # It makes the `rules`.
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
        return self.grammar(self.code).rules()

    def word_spans(self, text: str, paragraph: Span) -> Iterator[Span]:
        return word_spans(text, paragraph, comma_splits_numbers=False)

    def respell(self, word: WrittenWord) -> WrittenWord:
        """The word in a script that espeak-ng reads."""
        return word

    def disambiguate(self, words: Sequence[WrittenWord]) -> Sequence[WrittenWord]:
        """Changes words by their sentence, before espeak-ng reads them."""
        parts = [part for word in words for part in word.plain]
        if len(parts) < 2 or not all(map(str.isupper, parts)):
            return words
        # espeak-ng would spell the short words of a text in capitals.
        return [dataclasses.replace(w, plain=tuple(map(str.lower, w.plain))) for w in words]

    def maths(self, formula: str) -> str:
        """LaTeX as text for the rules."""
        return re.sub(r"[\\{}]", " ", _LATEX_SIGN.sub(lambda sign: _LATEX[sign[1]], formula))

    def spell(self, character: str) -> str | None:
        """A letter or a sign by its name, for SSML's `<say-as>`. None if it has no name."""
        return character.upper() if character.isalpha() else None

    def number(self, digits: str, is_ordinal: bool) -> str:
        """A whole number, for SSML's `<say-as>`."""
        read = numbers.ordinal if is_ordinal else numbers.cardinal
        return read(digits, self.code)

    def date(self, text: str, order: str) -> str:
        """Digits whose `order` is such as "dmy", for SSML's `<say-as>`."""
        return text


def language_for(code: str) -> Language:
    return _language(code, LANGUAGES.get(numbers.base_code(code)))


@functools.cache
def _language(code: str, entry: str | None) -> Language:
    return (imported(entry) if entry else Language)(code)
