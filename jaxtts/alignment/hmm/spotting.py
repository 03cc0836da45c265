"""Finds each word of a text in a recording that may hold other sounds, or lack some of the words.

Unlike `search.py`, this goes through the states one by one, each with all the frames at once. That
lets a state have a longest duration, so that no vowel can swallow a chord. Searched from both ends,
it gives the score of the best path for every time at which a word could start or end.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float, Int

_LONGEST_STATE = 15  # Frames.
_GAP_COST = 100.0  # In log-likelihood, to let other sound in between two words.
_OUTER_GAP_COST = 30.0  # Before the first word, or after the last.
_SKIP_COST = 3.0  # For each state of a word that is not said.
_SAME, _NEAR = 9, 40  # Frames between two edges.
_SHORTER_BONUS = 2.0  # For each frame, since a word is readily drawn out into a sound like its own.


class Spotted(NamedTuple):
    """A lead is how much better the best path is than any that has the edge elsewhere."""

    edges: Int[np.ndarray, "words 2"]  # The frames at which each word starts and ends.
    near_leads: Float[np.ndarray, "words 2"]
    far_leads: Float[np.ndarray, "words 2"]
    is_said: Bool[np.ndarray, "words"]


def spot(
    words: Sequence[np.ndarray],
    scores: Float[np.ndarray, "frames rows"],
    pause: Float[np.ndarray, "frames"],
    gap: Float[np.ndarray, "frames"],
) -> Spotted:
    """`words` are rows of `scores`. Between two, frames all score as a `pause` or as a `gap`."""
    table = np.vstack([scores.T, pause, gap])
    sums = np.pad(table.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    backward = list(_totals([word[::-1] for word in words[::-1]], sums[:, -1:] - sums[:, ::-1]))
    found = []
    for word, (before, through) in zip(words, _totals(words, sums), strict=True):
        after, back_through = (own[::-1] for own in backward.pop())
        by_edge = np.array([before + back_through, through + after])
        skipped = (before + after).max() - _SKIP_COST * len(word)
        edges, best = by_edge.argmax(axis=1), by_edge.max()
        inward = (np.arange(len(before)) - edges[:, None]) * [[1], [-1]]
        is_other, is_far = np.abs(inward) > _SAME, np.abs(inward) > _NEAR
        near = np.where(is_other & ~is_far, by_edge + _SHORTER_BONUS * inward.clip(0), -np.inf)
        far = np.where(is_far, by_edge, -np.inf)
        found.append((edges, best - near.max(axis=1), best - far.max(axis=1), best > skipped))
    return Spotted(*map(np.array, zip(*found, strict=True)))


def _totals(words: Sequence[np.ndarray], sums: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """For each word and time, the score of the best path up to the word, and of that through it."""
    pause, gap = sums[-2:]
    before = np.maximum(pause, gap - _OUTER_GAP_COST)
    for word in words:
        through = before
        for row in word:
            entries = np.append(-1e30, (through - sums[row])[:-1])
            through = sums[row] + scipy.ndimage.maximum_filter1d(
                entries, _LONGEST_STATE, mode="nearest", origin=(_LONGEST_STATE - 1) // 2
            )
        yield before, through
        done = np.maximum(through, before - _SKIP_COST * len(word))
        paused, parted = (own + np.maximum.accumulate(done - own) for own in (pause, gap))
        before = np.maximum(paused, parted - _GAP_COST)
