"""Cuts long text into pieces that a model can speak in one breath."""

from collections.abc import Iterable, Iterator, Sequence

from jaxtts.text.tokens import PUNCTUATION, SENTENCE_ENDS, SILENCE, WORD_END
from jaxtts.text.words import WrittenWord

_CLAUSE_ENDS = {*PUNCTUATION, *PUNCTUATION.values()}
_WORD_ENDS = {WORD_END, " "}
_LONGEST = 160  # Letters: about twelve seconds.


def pieces(words: Iterable[WrittenWord]) -> Iterator[Sequence[WrittenWord]]:
    """Sentences. One that is too long is cut at its last clause that fits, or else at a word."""
    piece: list[WrittenWord] = []
    for word in words:
        while piece and _letters([*piece, word]) > _LONGEST:
            cut = max((i + 1 for i, other in enumerate(piece) if other.pause), default=len(piece))
            yield piece[:cut]
            piece = piece[cut:]
        piece.append(word)
        if word.pause in SENTENCE_ENDS:
            yield piece
            piece = []
    if piece:
        yield piece


def _letters(words: Sequence[WrittenWord]) -> int:
    return sum(len(part) for word in words for part in word.plain)


def fitted(tokens: Sequence[str], most: int) -> list[list[int]]:
    """Cuts tokens near their middle until no part has more than `most`, and gives their places.

    A cut comes after a clause if it can, or else after a word. The tokens may also be the symbols
    of `text/english.py`.
    """
    if len(tokens) <= most:
        return [list(range(len(tokens)))]
    edge = [0] * (tokens[0] == SILENCE and most > 2)
    inner = tokens[len(edge) : len(tokens) - len(edge)]

    def merit(cut: int) -> tuple[bool, bool, float]:
        after_word = inner[cut - 1] in _WORD_ENDS and inner[cut] not in _CLAUSE_ENDS
        return inner[cut - 1] in _CLAUSE_ENDS, after_word, -abs(cut - len(inner) / 2)

    margin = max(len(inner) // 5, 1)
    cut = max(range(margin, len(inner) - margin + 1), key=merit)
    places = range(len(edge), len(tokens) - len(edge))
    halves = [*edge, *places[:cut], *edge], [*edge, *places[cut:], *edge]
    return [
        [half[place] for place in part]
        for half in halves
        for part in fitted([tokens[place] for place in half], most)
    ]
