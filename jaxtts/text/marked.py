"""A text to speak, with its markup set apart: styles, breaks, and words to say in another way.

Markup is blanked and never cut out, so each word stays at the place where the user typed it.
"""

import bisect
import dataclasses
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple, TypeVar

from jaxtts.errors import InputError
from jaxtts.text.cleanup import FILLER
from jaxtts.text.corrections import join_phrases
from jaxtts.text.normalize import written_words
from jaxtts.text.tokens import PUNCTUATION, SENTENCE_ENDS
from jaxtts.text.words import Span, WrittenWord

T = TypeVar("T")

LONGEST_PAUSE = 300.0  # Seconds.
POSSESSIVE = re.compile(r"['’]s\b")

_STYLE_LIMITS = (0.25, 4), (-12, 12), (0, 4), (0, 4)
_UNSEEN = str.maketrans("", "", f"{FILLER}\u200b")
_LINE_END = re.compile(r"\r\n?|\n")


class SourceText(NamedTuple):
    """A text, and what to call it in a message."""

    text: str
    name: str = "The text"
    line: int | None = None  # If it is one line of a file.

    def fault(self, at: int, cause: str) -> InputError:
        lines = _LINE_END.split(self.text[:at])
        position = f"line {self.line or len(lines)}, column {len(lines[-1]) + 1}"
        return InputError(f"{self.name}, {position}: {cause}")


class Style(NamedTuple):
    speed: float = 1.0
    pitch: float = 0.0  # Semitones.
    pitch_range: float = 1.0
    volume: float = 1.0  # A factor of the amplitude.

    def fault(self) -> str | None:
        for name, value, (low, high) in zip(self._fields, self, _STYLE_LIMITS, strict=True):
            if not low <= value <= high:
                return f"{name.replace('_', ' ')} is {value:.3g}, but must be from {low} to {high}."
        return None

    def limited(self) -> "Style":
        pairs = zip(self, _STYLE_LIMITS, strict=True)
        return Style(*(min(max(value, low), high) for value, (low, high) in pairs))


class Break(NamedTuple):
    at: int
    seconds: float | None  # None ends a sentence, with the default pause.


class Bookmark(NamedTuple):
    """SSML's `<mark>`. It is heard as the next word starts, or else as the last one ends."""

    at: int
    name: str
    follows_word: bool = False  # A pause comes before the next word. `at` is then in the last.


class Substitution(NamedTuple):
    """Words or phonemes to say in place of what is written. It is timed as one word."""

    written: str
    span: Span
    words: str = ""
    phonemes: str = ""
    at: int = 0  # The offset of the phonemes in the source.
    is_possessive: bool = False  # Then an "'s" follows, which belongs to it.


class MarkedWord(NamedTuple):
    """A word, and all that the markup says about it."""

    word: WrittenWord
    written: str  # The characters of `word.core`.
    style: Style
    substitution: Substitution | None = None
    pause_seconds: float | None = None  # After it.
    speaker: str | None = None
    punctuation: tuple[str, str] = "", ""  # As it was typed before the word, and after it.


@dataclasses.dataclass
class MarkedText:
    text: str  # As long as the source text.
    styles: list[tuple[int, Style]]  # Each applies from its offset on. The first is at 0.
    breaks: list[Break]
    substitutions: dict[int, Substitution]  # By where their placeholder starts.
    # As `styles`. None is the speaker who was asked for.
    speakers: list[tuple[int, str | None]] = dataclasses.field(default_factory=lambda: [(0, None)])
    bookmarks: list[Bookmark] = dataclasses.field(default_factory=list)

    def marked_words(
        self, language: str, left_out: list[str], corrections: Collection[str] = ()
    ) -> Iterator[MarkedWord]:
        """Each word with its style, its substitution and the breaks that follow it."""
        written = join_phrases(written_words(self.text, language, left_out), corrections)
        words = (self._mark(word, language, left_out) for word in written)
        current = next(words, None)
        while current:
            following = next(words, None)
            end = following.word.core[0] if following else len(self.text)
            if following and following.speaker != current.speaker and not current.word.pause:
                word = dataclasses.replace(current.word, pause=PUNCTUATION[","])
                current = current._replace(word=word)
            yield _with_breaks(current, self._breaks(current.word.core[0], end))
            current = following

    def pause_before(self, first: MarkedWord) -> float | None:
        return _seconds(self._breaks(0, first.word.core[0]))

    def _breaks(self, start: int, end: int) -> list[Break]:
        first, last = (bisect.bisect_left(self.breaks, (at,)) for at in (start, end))
        return self.breaks[first:last]

    def _mark(self, word: WrittenWord, language: str, left_out: list[str]) -> MarkedWord:
        start, end = word.core
        style, speaker = _in_force(self.styles, start), _in_force(self.speakers, start)
        first, last = word.span
        around = self.text[first:start].translate(_UNSEEN), self.text[end:last].translate(_UNSEEN)
        if not (sub := self.substitutions.get(start - 1)):
            written = self.text[start:end].replace(FILLER, "")
            return MarkedWord(word, written, style, None, None, speaker, around)
        plain = [part for new in written_words(sub.words, language, left_out) for part in new.plain]
        if plain and sub.is_possessive:
            plain[-1] += "'s"
        word = dataclasses.replace(word, text=sub.words, plain=tuple(plain), core=sub.span)
        return MarkedWord(word, sub.written, style, sub, None, speaker, around)


def _in_force(changes: list[tuple[int, T]], at: int) -> T:
    return changes[bisect.bisect_right(changes, at, key=lambda change: change[0]) - 1][1]


def placeholder(written: str, length: int) -> str:
    """Holds a substitution's place: a word that no rule rewrites, in the case of `written`."""
    word = ("qu" if written[:1].islower() else "Qu")[: max(length - 2, 1)]
    return f"\u200b{word}\u200b".ljust(length, FILLER)


def _seconds(breaks: list[Break]) -> float | None:
    timed = [pause.seconds for pause in breaks if pause.seconds is not None]
    return sum(timed) if timed else None


def _with_breaks(marked: MarkedWord, breaks: list[Break]) -> MarkedWord:
    """A word before a pause is said as before a comma, and not cut off in mid-flow."""
    if not breaks:
        return marked
    token, seconds = marked.word.pause, _seconds(breaks)
    if token not in SENTENCE_ENDS and any(pause.seconds is None for pause in breaks):
        token = PUNCTUATION["."]
    elif token not in SENTENCE_ENDS:
        token = (token or PUNCTUATION[","]) if seconds else None
    return marked._replace(
        word=dataclasses.replace(marked.word, pause=token), pause_seconds=seconds
    )
