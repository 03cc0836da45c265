"""Cuts a recording of many minutes at its pauses, into pieces that are as easy as clips.

A table of every frame against every state would take gigabytes. So the search keeps only one row
of it for each block of frames, and on its way back works out again the corner that it needs.
"""

import collections
import itertools
from collections.abc import Iterator

import numpy as np

from jaxtts.alignment.hmm import model as hmm

_BLOCK = 1000  # Frames.
_LONGEST = 3000
_SHORTEST = 500


def pieces_of(chain: hmm.Chain, score: hmm.Score) -> list[hmm.Chain]:
    """The state at each cut ends one piece and starts the next."""
    frames = len(chain.features)
    if frames <= _LONGEST:
        return [chain]
    path = long_path(chain, score)
    starts, ends = np.searchsorted(path, path), np.searchsorted(path, path, "right")
    places = np.arange(frames)
    room = np.minimum(places - starts, ends - places)  # Frames of the same state on both sides.
    worth = np.where(room > 0, room + _LONGEST * (chain.phones[path] < 0), 0)
    cuts = [0]
    while (last := cuts[-1]) + _LONGEST < frames:
        choices = worth[last + _SHORTEST : min(last + _LONGEST, frames - _SHORTEST)]
        cuts.append(last + _SHORTEST + int(choices.argmax()))
    pieces = []
    for start, end in itertools.pairwise([*cuts, frames]):
        own = slice(path[start], path[end - 1] + 1)
        pieces.append(hmm.Chain(chain.features[start:end], chain.states[own], chain.phones[own]))
    return pieces


def long_path(chain: hmm.Chain, score: hmm.Score) -> np.ndarray:
    """The best path, as `hmm.paths_under` would find it if pauses cost nothing."""
    rows, columns = np.unique(chain.states, return_inverse=True)
    blocks, is_pause = range(0, len(chain.features), _BLOCK), chain.phones < 0

    def totals(first: int, before: np.ndarray, states: slice) -> Iterator[np.ndarray]:
        scores = score(chain.features[first : first + _BLOCK], rows)
        scores = scores - scores.max(axis=1, keepdims=True)  # Small sums keep their precision.
        return _totals(np.ascontiguousarray(scores), before, columns[states], is_pause[states])

    # Two places before the first state stand for the start.
    kept = [np.full(len(columns) + 2, -np.inf, np.float32)]
    kept[0][1] = 0
    for first in blocks:
        kept += collections.deque(totals(first, kept[-1], slice(None)), maxlen=1)

    last = kept.pop()
    state, path = len(columns) - 1 - int(is_pause[-1] and last[-2] > last[-1]), []
    for first, before in zip(reversed(blocks), reversed(kept), strict=True):
        low = max(state - 2 * _BLOCK, 0)  # A frame moves on by two states at most.
        corner = [before[low : state + 3]]
        corner += totals(first, corner[0], slice(low, state + 1))
        for earlier in reversed(corner[:-1]):
            path.append(state)
            leap, step, stay = earlier[state - low : state - low + 3]
            may_leap = state > 0 and is_pause[state - 1]
            state -= 2 if may_leap and leap > max(step, stay) else int(step >= stay)
    return np.array(path[::-1])


def _totals(
    scores: np.ndarray, before: np.ndarray, columns: np.ndarray, is_pause: np.ndarray
) -> Iterator[np.ndarray]:
    """After each frame, the score of the best path into each state."""
    after_pause = np.flatnonzero(is_pause[:-1]) + 1
    for own in scores:
        now = np.empty_like(before)
        now[:2], states = -np.inf, now[2:]
        np.maximum(before[2:], before[1:-1], out=states)
        states[after_pause] = np.maximum(states[after_pause], before[after_pause])
        states += own.take(columns)
        yield (before := now)
