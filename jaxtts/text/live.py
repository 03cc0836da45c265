"""Finds the sentences of a text that arrives in pieces, each as soon as it is sure to be whole."""

import enum
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxtts.text.normalize import written_words
from jaxtts.text.tokens import SENTENCE_ENDS
from jaxtts.text.words import paragraphs

_CLOSERS = r"[\"'”’»)\]*_」』]*+"
_END = re.compile(rf"[.?!…।؟]++{_CLOSERS}(?=\s)|[。？！]++{_CLOSERS}(?=.)", re.DOTALL)
_NEXT_WORD = re.compile(r"\s*\S+(?=\s)")
_WHAT_MAY_FOLLOW = " The", " Smith", " and", " 5"
_CONTEXT = 80  # Characters before a stop that may tell whether it ends a sentence.
_LONGEST = 2000  # Characters that wait for an end. Then the voice starts on them anyway.
_CODE_FENCE = "```"


class Lull(enum.Enum):
    """Stands among the pieces where the writer has stopped for a moment."""

    LULL = enum.auto()


class Sentence(NamedTuple):
    text: str
    offset: int  # In the whole text.
    opens_paragraph: bool


class LiveText:
    def __init__(self, language: str) -> None:
        self._language, self._waiting, self._offset = language, "", 0
        self._opens_paragraph = False

    def sentences(self, pieces: Iterable[str | Lull]) -> Iterator[Sentence]:
        for piece in pieces:
            yield from self.at_lull() if isinstance(piece, Lull) else self.add(piece or "")
        yield from self.rest()

    def add(self, piece: str) -> Iterator[Sentence]:
        for first in range(0, len(piece), _CONTEXT):  # So that a long piece is not searched anew.
            self._waiting += piece[first : first + _CONTEXT]
            while cut := self._first_cut():
                yield from self._take(*cut)

    def at_lull(self) -> Iterator[Sentence]:
        """The writer has ended a line or a sentence, and may add nothing for a long time."""
        text = self._waiting
        if text.endswith("\n") and not _is_open(text) or self._sentence_end(f"{text} "):
            yield from self._take(len(text.rstrip()), False)

    def rest(self) -> Iterator[Sentence]:
        return self._take(len(self._waiting), False)

    def _first_cut(self) -> tuple[int, bool] | None:
        """Where it is, and whether it ends a paragraph."""
        text = self._waiting
        paragraph_end, sentence_end = next(paragraphs(text))[1], self._sentence_end(text)
        if sentence_end and sentence_end <= paragraph_end:
            return sentence_end, False
        if paragraph_end < len(text) and text.count(_CODE_FENCE, 0, paragraph_end) % 2 == 0:
            return paragraph_end, True
        if sentence_end:
            return sentence_end, False
        if len(text) > _LONGEST:
            return text.rfind(", ") + 1 or max(text.rfind(" "), 0) or len(text), False
        return None

    def _sentence_end(self, text: str) -> int | None:
        """After "Dr." or "etc.", only the next word can tell."""
        for stop in _END.finditer(text):
            before, following = text[: stop.end()], _NEXT_WORD.match(text, stop.end())
            choices = [following[0]] if following else _WHAT_MAY_FOLLOW
            if not _is_open(before) and all(self._ends(before, after) for after in choices):
                return stop.end()
        return None

    def _ends(self, before: str, after: str) -> bool:
        before = before[-_CONTEXT:]
        words = written_words(before + after, self._language, [])
        pauses = [word.pause for word in words if word.core[0] < len(before)]
        return bool(pauses) and pauses[-1] in SENTENCE_ENDS

    def _take(self, count: int, ends_paragraph: bool) -> Iterator[Sentence]:
        text, self._waiting = self._waiting[:count], self._waiting[count:]
        words = text.lstrip()
        gap, self._offset = text[: len(text) - len(words)], self._offset + count
        if words:
            opens = self._opens_paragraph or gap.count("\n") > 1
            stop = "." * (ends_paragraph and words[-1].isalnum())  # As a heading gets.
            self._opens_paragraph = ends_paragraph
            yield Sentence(words + stop, self._offset - len(words), opens)


def _is_open(text: str) -> bool:
    """Inside Markdown's code, emphasis, link, formula or table, which must be read whole."""
    is_unpaired = any(text.count(mark) % 2 for mark in (_CODE_FENCE, "**", "$$"))
    is_in_table = text.rstrip().rpartition("\n")[2].lstrip().startswith("|")
    return is_unpaired or is_in_table or text.count("[") > text.count("]")
