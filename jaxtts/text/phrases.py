"""Cuts long text into phrases that a model can speak in one breath."""

from collections.abc import Iterable, Iterator, Sequence

from jaxtts.text.tokens import PUNCTUATION, SENTENCE_ENDS, SILENCE, WORD_END
from jaxtts.text.words import WrittenWord

_CLAUSE_ENDS = {*PUNCTUATION, *PUNCTUATION.values()}
_WORD_ENDS = {WORD_END, " "}
_LONGEST = 160  # Letters: about twelve seconds.


def split_phrases(words: Iterable[WrittenWord]) -> Iterator[Sequence[WrittenWord]]:
    """Sentences. One that is too long is cut at its last clause that fits, or else at a word."""
    phrase: list[WrittenWord] = []
    for word in words:
        while phrase and _letters([*phrase, word]) > _LONGEST:
            cut = max((i + 1 for i, other in enumerate(phrase) if other.pause), default=len(phrase))
            yield phrase[:cut]
            phrase = phrase[cut:]
        phrase.append(word)
        if word.pause in SENTENCE_ENDS:
            yield phrase
            phrase = []
    if phrase:
        yield phrase


def _letters(words: Sequence[WrittenWord]) -> int:
    return sum(len(part) for word in words for part in word.plain)


def split_to_fit(tokens: Sequence[str], most: int) -> list[list[int]]:
    """Cuts tokens near their middle until no part has more than `most`, and gives their indices.

    A cut comes after a clause if it can, or else after a word. The tokens may also be the symbols
    of `gpt_cleaner.py`.
    """
    if len(tokens) <= most:
        return [list(range(len(tokens)))]
    edge = [0] if tokens[0] == SILENCE and most > 2 else []  # Each part gets silence at its ends.
    inner = tokens[len(edge) : len(tokens) - len(edge)]

    def preference(cut: int) -> tuple[bool, bool, float]:
        after_word = inner[cut - 1] in _WORD_ENDS and inner[cut] not in _CLAUSE_ENDS
        return inner[cut - 1] in _CLAUSE_ENDS, after_word, -abs(cut - len(inner) / 2)

    margin = max(len(inner) // 5, 1)
    cut = max(range(margin, len(inner) - margin + 1), key=preference)
    indices = range(len(edge), len(tokens) - len(edge))
    halves = [*edge, *indices[:cut], *edge], [*edge, *indices[cut:], *edge]
    return [
        [half[i] for i in part]
        for half in halves
        for part in split_to_fit([tokens[i] for i in half], most)
    ]
