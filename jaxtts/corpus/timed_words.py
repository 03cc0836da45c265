"""Turns a TextGrid's tiers into the words that the tokeniser would have made."""

import bisect
import dataclasses
import difflib
import itertools

from jaxtts.corpus.textgrid import TextGrid
from jaxtts.text.lexicon import headword
from jaxtts.text.normalize import normalize
from jaxtts.text.tokens import Word

UNKNOWN_SPEECH = "spn"  # What Montreal Forced Aligner writes for a word that it cannot spell.


def words_of(grid: TextGrid, transcript: str | None, language: str) -> list[Word]:
    """The phones, grouped by word. A transcript adds the punctuation that TextGrids lack."""
    starts = [start for start, _, _ in grid.words]

    def owner(phone: tuple[float, float, str]) -> int | None:
        middle = (phone[0] + phone[1]) / 2
        index = bisect.bisect_right(starts, middle) - 1
        return index if index >= 0 and middle <= grid.words[index][1] else None

    words = [
        Word("" if index is None else grid.words[index][2], (tuple(p[2] for p in phones),))
        for index, phones in itertools.groupby(grid.phones, owner)
    ]
    return _punctuated(words, transcript, language) if transcript else words


def _punctuated(words: list[Word], transcript: str, language: str) -> list[Word]:
    spoken = [
        (headword(part), word.pause if place == len(word.plain) else None)
        for word in normalize(transcript, language).words
        for place, part in enumerate(word.plain, start=1)
    ]
    names = [headword(word.text) for word in words], [name for name, _ in spoken]
    words = list(words)
    for _, start, end, low, high in difflib.SequenceMatcher(None, *names, False).get_opcodes():
        # Where the two spell things differently, they still end together.
        for index, other in zip(range(start, end)[::-1], range(low, high)[::-1], strict=False):
            words[index] = dataclasses.replace(words[index], pause=spoken[other][1])
    return words
