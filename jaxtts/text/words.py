"""The words of a text as they are written, and the paragraphs that hold them."""

import dataclasses
import itertools
import re
from collections.abc import Iterator

from jaxtts.text.cleanup import FILLER

Span = tuple[int, int]

HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f]")

_LINE = re.compile(r"([^\n\r\f\v\x85\u2028\u2029]*+)(\r\n|.|\Z)", re.DOTALL)
_ITEM = re.compile(r"(?:#{1,6}|[-*•]|\d{1,3}[.)])\s")
_CHUNK = re.compile(r"[^\s\u200b]+")
_ADDRESS = re.compile(r"://|www\.|\w@\w")
# A space is often left out after a dash, a comma or a sentence's end.
_BOUNDARY = re.compile(
    r"(?:(?<=[—―;?!…。।॥۔։።、，،؟？！；؛])|(?<=--)|(?<=\.\.)|(?<=[a-z]{2}–)(?=[a-z]))"
    r"(?=[“‘«]?\w)|(?<=，)(?=[$£€(+-])|(?<=,)(?=[^\W\d])|(?<=[a-z]{2}\.)(?=[A-Z])"
)
_LIST_COMMA = r"(?<=\d,)(?=\d)(?!(?:\d\d,){0,6}\d{3}(?!\d))"
_BOUNDARY_OR_LIST_COMMA = re.compile(f"{_BOUNDARY.pattern}|{_LIST_COMMA}")
_LONGEST_HEADING = 60  # Characters.


@dataclasses.dataclass(frozen=True, slots=True)
class WrittenWord:
    """A word as it was typed, without the punctuation around it."""

    text: str
    plain: tuple[str, ...]  # What to say: letters only, unless the language has no number rules.
    pause: str | None  # A punctuation token.
    span: Span  # Its start and end in the text, with its quotes and punctuation.
    core: Span  # Without them.
    ends_paragraph: bool = False
    sounds: tuple[tuple[str, ...], ...] = ()  # For each plain word, any that the user gave.


def paragraphs(text: str) -> Iterator[Span]:
    """A blank line, a heading or an item of a list ends one. A wrapped line does not."""
    start, end = 0, 0
    last, gap, starts_sentence = "", "", True  # Of the last line that is not blank.
    for match in _LINE.finditer(text):
        if line := match[1].replace(FILLER, "").strip():
            if last and _ends_paragraph(last, line, starts_sentence, gap):
                yield start, end
                start, last = match.start(), ""
            starts_sentence = not last or last.rstrip('"”’)').endswith((".", "?", "!"))
            last, end, gap = line, match.end(1), ""
        gap = gap[:2] + match[2][-1:]
    yield start, len(text)


def _ends_paragraph(line: str, following: str, starts_sentence: bool, gap: str) -> bool:
    """`gap` has the line ends between the two."""
    if "\u2029" in gap:
        return True
    if following[0].islower():
        return False
    if len(gap) > 1 or line.startswith("#"):
        return True
    if _ITEM.match(following):  # Or else a wrapped line happens to begin with a dash or a number.
        return starts_sentence or not line[-1].isalnum()
    if not (starts_sentence and line[-1].isalnum() and len(line) <= _LONGEST_HEADING):
        return False
    words = line.split()
    is_title = not words[-1].islower() and not any(w.islower() and len(w) > 3 for w in words)
    return 2 * len(line) < len(following) or is_title and len(words) <= 6


def word_spans(text: str, paragraph: Span, comma_splits_numbers: bool) -> Iterator[Span]:
    """Each word with its punctuation. "1,2,3" is three words where the comma is not a decimal."""
    boundary = _BOUNDARY_OR_LIST_COMMA if comma_splits_numbers else _BOUNDARY
    for chunk in _CHUNK.finditer(text, *paragraph):
        splits = [] if _ADDRESS.search(chunk[0]) else boundary.finditer(chunk[0])
        cuts = [chunk.start(), *(chunk.start() + split.start() for split in splits), chunk.end()]
        yield from itertools.pairwise(cuts)
