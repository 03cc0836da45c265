"""Finds each word of a text in a recording that may hold other sounds, or lack some of the words.

Between two words may lie a garbage model, which takes any sound at a fixed cost a frame: a little
more than the right phones usually cost, and less than wrong ones do.

Unlike `search.py`, this goes through the states one by one, each with all the frames at once. That
lets a state have a longest duration, so that no vowel can swallow a chord. Searched from both ends,
it gives the score of the best path for every time at which a word could start or end.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float, Int

from jaxtts.alignment.hmm.trellis import SILENCE_PDF

_LONGEST_STATE = 15  # Frames.
_GARBAGE_COST = 5.0  # In log-likelihood, for each frame.
_MOST_PAUSE_COST, _MOST_COST = 8.0, 30.0  # For a frame of a pause, and for any frame.
_ENTRY_COST = 100.0  # To enter the garbage model between two words.
_OUTER_ENTRY_COST = 30.0  # Before the first word, or after the last.
_SKIP_COST = 3.0  # For each state of a word that is not spoken.
_SAME, _NEAR = 9, 40  # Frames between two edges.
_SHORTER_BONUS = 2.0  # For each frame, since a word is readily drawn out into a similar sound.


class SpottedWords(NamedTuple):
    """A lead is how much better the best path is than any that has the edge elsewhere."""

    edges: Int[np.ndarray, "words 2"]  # The frames at which each word starts and ends.
    near_leads: Float[np.ndarray, "words 2"]
    far_leads: Float[np.ndarray, "words 2"]
    support: Float[np.ndarray, "words"]  # The lead of having the word at all, for each state.
    is_pause: Bool[np.ndarray, "frames"]  # Whether silence fits it.

    @property
    def is_spoken(self) -> Bool[np.ndarray, "words"]:
        return self.support > -_SKIP_COST


def capped(costs: Float[np.ndarray, "frames pdfs"]) -> Float[np.ndarray, "frames pdfs"]:
    """So that one click, or a breath in a pause, does not outweigh the words around it."""
    ceilings = np.full(costs.shape[1], _MOST_COST, costs.dtype)
    ceilings[SILENCE_PDF] = _MOST_PAUSE_COST
    return np.minimum(costs, ceilings)


def spot_words(
    words: Sequence[np.ndarray], costs: Float[np.ndarray, "frames pdfs"]
) -> SpottedWords:
    """Each word is a row of pdfs. The frames between two are all a pause, or all garbage."""
    scores = -capped(costs).T
    pause = scores[SILENCE_PDF]
    table = np.vstack([scores, pause, np.maximum(pause, -_GARBAGE_COST)])
    sums = np.pad(table.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    backward = list(_forward([word[::-1] for word in words[::-1]], sums[:, -1:] - sums[:, ::-1]))
    rows = []
    for word, (before, through) in zip(words, _forward(words, sums), strict=True):
        after, back_through = (totals[::-1] for totals in backward.pop())
        by_edge = np.array([before + back_through, through + after])
        edges, best = by_edge.argmax(axis=1), by_edge.max()
        inward = (np.arange(len(before)) - edges[:, None]) * [[1], [-1]]
        is_other, is_far = np.abs(inward) > _SAME, np.abs(inward) > _NEAR
        near = np.where(is_other & ~is_far, by_edge + _SHORTER_BONUS * inward.clip(0), -np.inf)
        far = np.where(is_far, by_edge, -np.inf)
        support = (best - (before + after).max()) / len(word)
        rows.append((edges, best - near.max(axis=1), best - far.max(axis=1), support))
    return SpottedWords._make([*map(np.array, zip(*rows, strict=True)), pause > -_MOST_PAUSE_COST])


def _forward(words: Sequence[np.ndarray], sums: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """For each word and time, the score of the best path up to the word, and of that through it."""
    pause, garbage = sums[-2:]
    before = np.maximum(pause, garbage - _OUTER_ENTRY_COST)
    for word in words:
        through = before
        for pdf in word:
            entries = np.append(-1e30, (through - sums[pdf])[:-1])
            through = sums[pdf] + scipy.ndimage.maximum_filter1d(
                entries, _LONGEST_STATE, mode="nearest", origin=(_LONGEST_STATE - 1) // 2
            )
        yield before, through
        done = np.maximum(through, before - _SKIP_COST * len(word))
        via_pause, via_garbage = (x + np.maximum.accumulate(done - x) for x in (pause, garbage))
        before = np.maximum(via_pause, via_garbage - _ENTRY_COST)
