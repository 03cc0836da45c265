"""Viterbi and forward-backward over trellises: many short ones at once, or one of many minutes."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxtts.alignment.hmm.gmm import AlignedFrames
from jaxtts.alignment.hmm.trellis import Trellis
from jaxtts.alignment.search import forward_backward, viterbi

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # As a `Gmm`: features and pdfs to scores.

_PAUSE_COST = 15.0  # In log-likelihood. A closure or a weak sound fits silence a little, too.
# Neighbouring frames say much the same, so their likelihoods overstate how sure a boundary is.
_ACOUSTIC_SCALE = 0.1
_BATCH_CELLS = 4_000_000
_BLOCK = 1000  # Frames.
_SHORTEST_PART, _LONGEST_PART = 500, 3000


def best_paths(
    trellises: Sequence[Trellis], scorer: Scorer, pause_cost: float = _PAUSE_COST
) -> list[np.ndarray]:
    paths: dict[int, np.ndarray] = {}
    for indices, scores, frames, states in _batches(trellises, scorer):
        optional = np.zeros(scores.shape[1:], bool)
        for row, index in enumerate(indices):
            optional[row, : states[row]] = trellises[index].phones < 0
        padded = viterbi(scores, frames, states, optional, pause_cost)
        paths |= {index: padded[: frames[row], row] for row, index in enumerate(indices)}
    return [paths[index] for index in range(len(trellises))]


def align_frames(
    trellises: Sequence[Trellis], scorer: Scorer, pause_cost: float = _PAUSE_COST
) -> AlignedFrames:
    return AlignedFrames.along(trellises, best_paths(trellises, scorer, pause_cost))


def expected_durations(trellises: Sequence[Trellis], scorer: Scorer) -> list[np.ndarray]:
    """The frames that each state can be expected to last, if every pause is made."""
    durations: dict[int, np.ndarray] = {}
    for indices, scores, frames, states in _batches(trellises, scorer):
        padded = forward_backward(_ACOUSTIC_SCALE * scores, frames, states)
        durations |= {index: padded[row, : states[row]] for row, index in enumerate(indices)}
    return [durations[index] for index in range(len(trellises))]


def _batches(
    trellises: Sequence[Trellis], scorer: Scorer
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """Trellises of like length: their indices, scores, and counts of frames and of states."""
    frames = np.array([len(trellis.features) for trellis in trellises])
    states = np.array([len(trellis.pdfs) for trellis in trellises])
    waiting = np.argsort(-frames, kind="stable")
    while len(waiting):
        widths = np.maximum.accumulate(states[waiting])
        cells = frames[waiting[0]] * widths * np.arange(1, len(waiting) + 1)
        indices, waiting = np.split(waiting, [max(int(np.searchsorted(cells, _BATCH_CELLS)), 1)])
        scores = np.zeros((frames[indices].max(), len(indices), states[indices].max()), np.float32)
        for row, index in enumerate(indices):
            features, pdfs, _ = trellises[index]
            scores[: len(features), row, : len(pdfs)] = scorer(features, pdfs)
        yield indices, scores, frames[indices], states[indices]


def split_at_pauses(trellis: Trellis, scorer: Scorer) -> list[Trellis]:
    """Parts no longer than clips. The state at each cut ends one part and starts the next."""
    frame_count = len(trellis.features)
    if frame_count <= _LONGEST_PART:
        return [trellis]
    path, frames = long_path(trellis, scorer), np.arange(frame_count)
    starts, ends = np.searchsorted(path, path), np.searchsorted(path, path, "right")
    room = np.minimum(frames - starts, ends - frames)  # Frames of the same state on both sides.
    merit = np.where(room > 0, room + _LONGEST_PART * (trellis.phones[path] < 0), 0)
    cuts = [0]
    while cuts[-1] + _LONGEST_PART < frame_count:
        first = cuts[-1] + _SHORTEST_PART
        last = min(cuts[-1] + _LONGEST_PART, frame_count - _SHORTEST_PART)
        cuts.append(first + int(merit[first:last].argmax()))
    return [
        trellis.part(slice(start, end), slice(path[start], path[end - 1] + 1))
        for start, end in itertools.pairwise([*cuts, frame_count])
    ]


def long_path(trellis: Trellis, scorer: Scorer) -> np.ndarray:
    """The path of `best_paths` with no pause cost, where its table would take gigabytes.

    One row of the table is kept for each block of frames. The backtrace works out again the corner
    that it needs.
    """
    pdfs, columns = np.unique(trellis.pdfs, return_inverse=True)
    blocks, is_pause = range(0, len(trellis.features), _BLOCK), trellis.phones < 0

    def forward(first: int, before: np.ndarray, states: slice) -> Iterator[np.ndarray]:
        """After each frame of a block, the score of the best path into each of `states`."""
        scores = scorer(trellis.features[first : first + _BLOCK], pdfs)
        scores = scores - scores.max(axis=1, keepdims=True)  # Small sums keep their precision.
        after_pause = np.flatnonzero(is_pause[states][:-1]) + 1
        for frame_scores in np.ascontiguousarray(scores):
            row = np.empty_like(before)
            row[:2], totals = -np.inf, row[2:]
            np.maximum(before[2:], before[1:-1], out=totals)
            totals[after_pause] = np.maximum(totals[after_pause], before[after_pause])
            totals += frame_scores.take(columns[states])
            before = row
            yield row

    # Two places before the first state stand for the start.
    kept = [np.full(len(columns) + 2, -np.inf, np.float32)]
    kept[0][1] = 0
    for first in blocks:
        kept += collections.deque(forward(first, kept[-1], slice(None)), maxlen=1)

    last = kept.pop()
    state, path = len(columns) - 1 - int(is_pause[-1] and last[-2] > last[-1]), []
    for first, before in zip(reversed(blocks), reversed(kept), strict=True):
        low = max(state - 2 * _BLOCK, 0)  # A frame moves on by two states at most.
        corner = [before[low : state + 3]]
        corner += forward(first, corner[0], slice(low, state + 1))
        for earlier in reversed(corner[:-1]):
            path.append(state)
            skip, step, stay = earlier[state - low : state - low + 3]
            may_skip = state > 0 and is_pause[state - 1]
            state -= 2 if may_skip and skip > max(step, stay) else int(step >= stay)
    return np.array(path[::-1])
