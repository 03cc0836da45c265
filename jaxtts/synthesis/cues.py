"""Groups words into subtitles that can be read: short lines, broken where a speaker would pause."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxtts.synthesis.timings import Word

_LINE_LENGTH = 42
_LEAST_SECONDS, _MOST_SECONDS = 5 / 6, 7.0
_LONGEST_SILENCE = 1.5  # Seconds, inside a cue.
_CLAUSE_ENDS = tuple(",;:.?!—–…”)。、，？！")
_SMALL_WORD = 3  # Letters. In most languages such a word, as "the" or "and", leads into the next.

_Words = Sequence[Word]


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


def readable_cues(sentences: Sequence[_Words], seconds: float) -> list[Cue]:
    """`seconds` is the length of the recording."""
    groups: list[_Words] = []
    for words in itertools.chain.from_iterable(map(_parts, sentences)):
        is_a_flash = groups and words[0].start - groups[-1][0].start < _LEAST_SECONDS
        if is_a_flash and _fits([*groups[-1], *words]):
            words = [*groups.pop(), *words]
        groups.append(words)
    limits = [*(words[0].start for words in groups[1:]), seconds]
    return [
        Cue(w[0].start, min(max(w[-1].end, w[0].start + _LEAST_SECONDS), limit), _lines(w))
        for w, limit in zip(groups, limits, strict=False)
    ]


def _parts(words: _Words) -> Iterator[_Words]:
    if len(words) > 1 and not _fits(words):
        cut = max(range(1, len(words)), key=lambda at: _merit(words, at))
        yield from itertools.chain(_parts(words[:cut]), _parts(words[cut:]))
    elif words:
        yield words


def _fits(words: _Words) -> bool:
    return (
        words[-1].end - words[0].start <= _MOST_SECONDS
        and all(b.start - a.end <= _LONGEST_SILENCE for a, b in itertools.pairwise(words))
        and max(map(len, _lines(words))) <= _LINE_LENGTH
    )


def _lines(words: _Words) -> list[str]:
    """One, or two if there is a way to break it."""
    halves = {at: [_text(words[:at]), _text(words[at:])] for at in range(1, len(words))}
    cuts = [at for at, lines in halves.items() if max(map(len, lines)) <= _LINE_LENGTH]
    if len(whole := _text(words)) <= _LINE_LENGTH or not cuts:
        return [whole]
    return halves[max(cuts, key=lambda at: _merit(words, at))]


def _merit(words: _Words, cut: int) -> float:
    """Of a break before this word. With nothing else to go by, the middle is best."""
    before, after = words[cut - 1], words[cut]
    share = len(_text(words[:cut])) / len(_text(words))
    is_small = [len(word.word) <= _SMALL_WORD for word in (before, after)]
    grammar = 0.3 if before.word.endswith(_CLAUSE_ENDS) else 0.1 * is_small[1] - 0.2 * is_small[0]
    return (after.start - before.end > _LONGEST_SILENCE) + grammar - abs(share - 0.5)


def _text(words: _Words) -> str:
    """Words that touched when they were typed still do, as in Chinese."""
    pairs = itertools.pairwise(words)
    return words[0].word + "".join(" " * (a.char_end != b.char_start) + b.word for a, b in pairs)
