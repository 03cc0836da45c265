"""Cuts long text into pieces that a model can speak in one breath."""

from collections.abc import Iterator, Sequence

from jaxtts.text.normalize import Written
from jaxtts.text.tokens import PUNCTUATION

_SENTENCE_ENDS = {PUNCTUATION[mark] for mark in ".?!"}
_LONGEST = 160  # Letters: about twelve seconds.


def pieces(words: Sequence[Written]) -> Iterator[Sequence[Written]]:
    """Sentences. One that is too long is cut at its last clause that fits, or else at a word."""
    piece: list[Written] = []
    for word in words:
        while piece and _letters([*piece, word]) > _LONGEST:
            cut = max((i + 1 for i, other in enumerate(piece) if other.pause), default=len(piece))
            yield piece[:cut]
            piece = piece[cut:]
        piece.append(word)
        if word.pause in _SENTENCE_ENDS:
            yield piece
            piece = []
    if piece:
        yield piece


def _letters(words: Sequence[Written]) -> int:
    return sum(len(part) for word in words for part in word.plain)
