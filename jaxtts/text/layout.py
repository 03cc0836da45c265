"""Finds the paragraphs of a text, and where each of their words is written."""

import itertools
import re
from collections.abc import Iterator

from jaxtts.text.markup import FILLER

Span = tuple[int, int]

_LINE = re.compile(r"([^\n\r\f\v\x85\u2028\u2029]*+)(\r\n|.|\Z)", re.DOTALL)
_ITEM = re.compile(r"(?:#{1,6}|[-*•]|\d{1,3}[.)])\s")
_CHUNK = re.compile(r"[^\s\u200b]+")
_ADDRESS = re.compile(r"://|www\.|\w@\w")
# A space is often left out after a dash, a comma or a sentence's end.
_JOINT = (
    r"(?:(?<=[—―;?!…。।॥۔։።、，،؟？！；؛])|(?<=--)|(?<=\.\.)|(?<=[a-z]{2}–)(?=[a-z]))"
    r"(?=[“‘«]?\w)|(?<=,)(?=[^\W\d])|(?<=[a-z]{2}\.)(?=[A-Z])"
)
_LIST_COMMA = r"(?<=\d,)(?=\d)(?!(?:\d\d,){0,6}\d{3}(?!\d))"
_JOINTS = {False: re.compile(_JOINT), True: re.compile(f"{_JOINT}|{_LIST_COMMA}")}
_LONGEST_HEADING = 60  # Characters.


def paragraphs(text: str) -> Iterator[Span]:
    """A blank line, a heading or an item of a list ends one. A wrapped line does not."""
    start, end, last, is_first, gap = 0, 0, "", True, ""
    for found in _LINE.finditer(text):
        if line := found[1].replace(FILLER, "").strip():
            if last and (ended := _ends(last, line, is_first, gap)):
                yield start, end
                start = found.start()
            is_first = not last or ended or last.rstrip('"”’)').endswith((".", "?", "!"))
            last, end = line, found.end(1)
            gap = ""
        gap = gap[:2] + found[2][-1:]
    yield start, len(text)


def _ends(line: str, following: str, starts_a_sentence: bool, gap: str) -> bool:
    """`gap` has the line ends between the two."""
    if "\u2029" in gap:
        return True
    if following[0].islower():
        return False
    if len(gap) > 1 or line.startswith("#"):
        return True
    if _ITEM.match(following):  # Or else a wrapped line happens to begin with a dash or a number.
        return starts_a_sentence or not line[-1].isalnum()
    if not (starts_a_sentence and line[-1].isalnum() and len(line) <= _LONGEST_HEADING):
        return False
    words = line.split()
    is_title = not words[-1].islower() and not any(w.islower() and len(w) > 3 for w in words)
    return 2 * len(line) < len(following) or is_title and len(words) <= 6


def word_spans(text: str, paragraph: Span, comma_parts_numbers: bool) -> Iterator[Span]:
    """Each word with its punctuation. "1,2,3" is three words where the comma is not a decimal."""
    for chunk in _CHUNK.finditer(text, *paragraph):
        joints = (
            [] if _ADDRESS.search(chunk[0]) else _JOINTS[comma_parts_numbers].finditer(chunk[0])
        )
        cuts = [chunk.start(), *(chunk.start() + joint.start() for joint in joints), chunk.end()]
        yield from itertools.pairwise(cuts)
