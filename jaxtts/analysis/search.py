"""The best monotonic path through a table of scores."""

import numpy as np
from jaxtyping import Bool, Float, Int


def best_paths(
    scores: Float[np.ndarray, "frames batch states"],
    frame_counts: Int[np.ndarray, "batch"],
    state_counts: Int[np.ndarray, "batch"],
    optional: Bool[np.ndarray, "batch states"],
) -> Int[np.ndarray, "frames batch"]:
    """Viterbi's search, for many clips at once: the state of each frame.

    A path visits the states in order, each for at least one frame unless it is `optional`. No two
    optional states may be neighbours. A tie goes to the earlier state.
    """
    frames, batch, states = scores.shape
    rows, last = np.arange(batch), state_counts - 1
    stepped, leapt = np.zeros((2, *scores.shape), bool)  # Whether each cell came from 1 or 2 back.
    jump = np.where(np.pad(optional, ((0, 0), (1, 0)))[:, :-1], 0, -np.inf).astype(scores.dtype)
    now = np.full((batch, states + 2), -np.inf, scores.dtype)
    best = now.copy()  # At each clip's own last frame.
    now[:, 1] = 0  # Just before the first state.
    for frame in range(frames):
        stay, step, leap = now[:, 2:], now[:, 1:-1], now[:, :-2] + jump
        near = np.maximum(stay, step)
        np.greater_equal(step, stay, out=stepped[frame])
        np.greater(leap, near, out=leapt[frame])
        np.add(np.maximum(near, leap, out=near), scores[frame], out=now[:, 2:])
        now[:, 1] = -np.inf
        ending = frame_counts == frame + 1
        best[ending] = now[ending]

    state = last - (optional[rows, last] & (best[rows, last + 1] > best[rows, last + 2]))
    if not np.isfinite(best[rows, state + 2]).all():
        raise ValueError("There are fewer frames than states.")
    paths = np.zeros((frames, batch), np.int64)
    for frame in reversed(range(frames)):
        paths[frame] = state
        moves = np.where(leapt[frame, rows, state], 2, stepped[frame, rows, state])
        state = state - np.where(frame < frame_counts, moves, 0)
    return paths
