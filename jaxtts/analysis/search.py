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
    moves = np.zeros(scores.shape, np.int8)  # How many states back each cell came from.
    jump = np.where(np.pad(optional, ((0, 0), (1, 0)))[:, :-1], 0, -np.inf).astype(scores.dtype)
    best = np.full((batch, states + 2), -np.inf, scores.dtype)
    best[:, 1] = 0  # Just before the first state.
    for frame in range(frames):
        stay, step, leap = best[:, 2:], best[:, 1:-1], best[:, :-2] + jump
        near = np.maximum(stay, step)
        moves[frame] = np.where(leap > near, 2, step >= stay)
        reached = np.maximum(near, leap) + scores[frame]
        best[:, 2:] = np.where((frame < frame_counts)[:, None], reached, stay)
        best[:, 1] = -np.inf

    state = last - (optional[rows, last] & (best[rows, last + 1] > best[rows, last + 2]))
    if not np.isfinite(best[rows, state + 2]).all():
        raise ValueError("There are fewer frames than states.")
    paths = np.zeros((frames, batch), np.int64)
    for frame in reversed(range(frames)):
        paths[frame] = state
        state = state - np.where(frame < frame_counts, moves[frame, rows, state], 0)
    return paths
