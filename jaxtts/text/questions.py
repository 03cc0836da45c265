"""Which tune a sentence ends on. A question that asks for yes or no rises, and others do not."""

import dataclasses
import enum
import itertools
import re
from collections.abc import Iterator, Sequence

from jaxtts.text.languages.generic import Language
from jaxtts.text.tokens import NO_WORD, PUNCTUATION, SENTENCE_ENDS, Utterance

QUESTION, EXCLAMATION = PUNCTUATION["?"], PUNCTUATION["!"]

Spoken = tuple[str, str | None]  # A word, and the punctuation token after it.


class Tune(enum.Enum):
    PLAIN = enum.auto()
    RISING = enum.auto()
    LIVELY = enum.auto()


def tune_of(sentence: Sequence[Spoken], language: Language) -> Tune:
    ending = sentence[-1][1]
    if ending == EXCLAMATION:
        return Tune.LIVELY
    return Tune.RISING if ending == QUESTION and _asks_yes_or_no(sentence, language) else Tune.PLAIN


def with_falling_questions_as_statements(utterance: Utterance, language: Language) -> Utterance:
    """A full stop takes the place of each question mark at which the voice does not rise."""
    tokens, sentence = list(utterance.tokens), dict[int, Spoken]()
    for at, (token, owner) in enumerate(zip(utterance.tokens, utterance.owners, strict=True)):
        if owner != NO_WORD:
            sentence[owner] = utterance.words[owner], None
        elif sentence and token in PUNCTUATION.values():
            sentence[max(sentence)] = utterance.words[max(sentence)], token
            if token == QUESTION and not _asks_yes_or_no(list(sentence.values()), language):
                tokens[at] = PUNCTUATION["."]
            if token in SENTENCE_ENDS:
                sentence = {}
    return dataclasses.replace(utterance, tokens=tuple(tokens))


def _asks_yes_or_no(sentence: Sequence[Spoken], language: Language) -> bool:
    """The last clause that opens as a question decides. With none, as in "You did?", it rises."""
    for clause in reversed(list(_clauses(sentence))):
        words = itertools.dropwhile(language.lead_in_words.__contains__, clause)
        if (first := next(words, "")) in language.question_words:
            return False
        if first in language.auxiliaries:
            return True
    return True


def _clauses(sentence: Sequence[Spoken]) -> Iterator[list[str]]:
    """In lower case, and cut at apostrophes: "What's" opens with "what"."""
    clause: list[str] = []
    for word, pause in sentence:
        clause += re.findall(r"\w+", word.lower())
        if pause:
            yield clause
            clause = []
