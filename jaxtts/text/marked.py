"""A text to speak, with its markup set apart: styles, breaks, and words to say in another way.

Markup is blanked and never cut out, so each word stays at the place where the user typed it.
"""

import bisect
import dataclasses
import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxtts.errors import InputError
from jaxtts.text.layout import Span
from jaxtts.text.markup import FILLER, without_markup
from jaxtts.text.normalize import written_words
from jaxtts.text.tokens import PUNCTUATION, SENTENCE_ENDS
from jaxtts.text.words import WrittenWord

LONGEST_PAUSE = 300.0  # Seconds.
POSSESSIVE = re.compile(r"['’]s\b")

_PHONEMES = re.compile(r"\[\[([^\[\]\n]{1,500})\]\]")
_LINE_END = re.compile(r"\r\n?|\n")


class SourceText(NamedTuple):
    """A text, and what to call it in a message."""

    text: str
    name: str = "The text"
    line: int | None = None  # If it is one line of a file.

    def fault(self, at: int, cause: str) -> InputError:
        lines = _LINE_END.split(self.text[:at])
        place = f"line {self.line or len(lines)}, column {len(lines[-1]) + 1}"
        return InputError(f"{self.name}, {place}: {cause}")


class Style(NamedTuple):
    speed: float = 1.0
    pitch: float = 0.0  # Semitones.
    pitch_range: float = 1.0
    volume: float = 1.0  # A factor of the amplitude.

    def fault(self) -> str | None:
        limits = (0.25, 4), (-12, 12), (0, 4), (0, 4)
        for name, value, (low, high) in zip(self._fields, self, limits, strict=True):
            if not low <= value <= high:
                return f"{name.replace('_', ' ')} is {value:.3g}, but must be from {low} to {high}."
        return None


class Break(NamedTuple):
    at: int
    seconds: float | None  # None ends a sentence, with the usual pause.


class Substitution(NamedTuple):
    """Words or phonemes to say in place of what is written. It is timed as one word."""

    written: str
    span: Span
    words: str = ""
    phonemes: str = ""
    at: int = 0  # Where the phonemes are typed.
    is_possessive: bool = False  # Then an "'s" follows, which belongs to it.


class MarkedWord(NamedTuple):
    """A word, and all that the markup says about it."""

    word: WrittenWord
    typed: str  # The characters of `word.core`.
    style: Style
    swap: Substitution | None = None
    pause: float | None = None  # Seconds of silence after it.


@dataclasses.dataclass
class Marked:
    text: str  # As long as the typed text.
    styles: list[tuple[int, Style]]  # Each holds from its place on. The first is at 0.
    breaks: list[Break] = dataclasses.field(default_factory=list)
    swaps: dict[int, Substitution] = dataclasses.field(
        default_factory=dict
    )  # By where their blank starts.

    def cues(self, language: str, left_out: list[str]) -> Iterator[MarkedWord]:
        words = written_words(self.text, language, left_out)
        cues = (self._cue(word, language, left_out) for word in words)
        cue = next(cues, None)
        while cue:
            following = next(cues, None)
            end = following.word.core[0] if following else len(self.text)
            yield _with_breaks(cue, self._breaks(cue.word.core[0], end))
            cue = following

    def pause_before(self, first: MarkedWord) -> float | None:
        return _seconds(self._breaks(0, first.word.core[0]))

    def _breaks(self, start: int, end: int) -> list[Break]:
        first, last = (bisect.bisect_left(self.breaks, (at,)) for at in (start, end))
        return self.breaks[first:last]

    def _cue(self, word: WrittenWord, language: str, left_out: list[str]) -> MarkedWord:
        start, end = word.core
        style = self.styles[bisect.bisect_right(self.styles, start, key=lambda s: s[0]) - 1][1]
        if not (swap := self.swaps.get(start - 1)):
            return MarkedWord(word, self.text[start:end].replace(FILLER, ""), style)
        said = [p for own in written_words(swap.words, language, left_out) for p in own.plain]
        if said and swap.is_possessive:
            said[-1] += "'s"
        word = dataclasses.replace(word, text=swap.words, plain=tuple(said), core=swap.span)
        return MarkedWord(word, swap.written, style, swap)


def blank_for(written: str, length: int) -> str:
    """A swap's place holds a word that no rule rewrites, with a capital if it had one."""
    return ("\u200bqu\u200b" if written[:1].islower() else "\u200bQu\u200b").ljust(length, FILLER)


def plain_marked(source: SourceText, style: Style, left_out: list[str]) -> Marked:
    """Text that is not SSML. Its only markup is `[[phonemes]]`, and HTML, which is left out."""
    swaps: dict[int, Substitution] = {}

    def blank(found: re.Match[str]) -> str:
        span, is_possessive = found.span(), bool(found[2])
        swaps[span[0]] = Substitution(found[0], span, "", found[1], found.start(1), is_possessive)
        return blank_for("", len(found[0]))

    text = re.sub(f"{_PHONEMES.pattern}({POSSESSIVE.pattern})?", blank, source.text)
    return Marked(without_markup(text, left_out, only_html=True), [(0, style)], swaps=swaps)


def _seconds(breaks: list[Break]) -> float | None:
    timed = [own.seconds for own in breaks if own.seconds is not None]
    return sum(timed) if timed else None


def _with_breaks(cue: MarkedWord, breaks: list[Break]) -> MarkedWord:
    """A word before a pause is said as before a comma, and not cut off in mid-flow."""
    if not breaks:
        return cue
    token, seconds = cue.word.pause, _seconds(breaks)
    if token not in SENTENCE_ENDS:
        ends_sentence = any(own.seconds is None for own in breaks)
        token = PUNCTUATION["."] if ends_sentence else (token or PUNCTUATION[","])
        token = token if ends_sentence or seconds else None
    return cue._replace(word=dataclasses.replace(cue.word, pause=token), pause=seconds)
