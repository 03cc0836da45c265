"""Viterbi and forward-backward for left-to-right models, over a batch of log-likelihoods."""

import numpy as np
from jaxtyping import Bool, Float, Int

_NEVER = -1e30  # Unlike infinity, it can be taken from itself.
LEAST_LOG = -30.0  # Less than this adds nothing to a sum, and is slow to compute.


def viterbi(
    scores: Float[np.ndarray, "frames batch states"],
    frame_counts: Int[np.ndarray, "batch"],
    state_counts: Int[np.ndarray, "batch"],
    optional: Bool[np.ndarray, "batch states"],
    optional_cost: float = 0.0,
) -> Int[np.ndarray, "frames batch"]:
    """The state of each frame on the best path.

    A path visits the states in order, each for at least one frame unless it is `optional`. To
    visit one of those has a cost, and no two may be neighbours. A tie goes to the earlier state.
    """
    frames, batch, states = scores.shape
    rows, last = np.arange(batch), state_counts - 1
    stepped, skipped = np.zeros((2, *scores.shape), bool)  # Whether a cell came from 1 or 2 back.
    after_optional = np.pad(optional, ((0, 0), (1, 0)))[:, :-1]
    skip_bonus = np.where(after_optional, optional_cost, -np.inf).astype(scores.dtype)
    now = np.full((batch, states + 2), -np.inf, scores.dtype)
    best = now.copy()  # At each clip's last frame.
    now[:, 1] = 0  # Just before the first state.
    for frame in range(frames):
        stay, step, skip = now[:, 2:], now[:, 1:-1], now[:, :-2] + skip_bonus
        near = np.maximum(stay, step)
        np.greater_equal(step, stay, out=stepped[frame])
        np.greater(skip, near, out=skipped[frame])
        np.add(np.maximum(near, skip, out=near), scores[frame], out=now[:, 2:])
        now[:, 1] = -np.inf
        ending = frame_counts == frame + 1
        best[ending] = now[ending]

    ends_early = best[rows, last + 1] + optional_cost > best[rows, last + 2]
    state = last - (optional[rows, last] & ends_early)
    if not np.isfinite(best[rows, state + 2]).all():
        raise ValueError("There are fewer frames than states.")
    paths = np.zeros((frames, batch), np.int64)
    for frame in reversed(range(frames)):
        paths[frame] = state
        moves = np.where(skipped[frame, rows, state], 2, stepped[frame, rows, state])
        state = state - np.where(frame < frame_counts, moves, 0)
    return paths


def forward_backward(
    scores: Float[np.ndarray, "frames batch states"],
    frame_counts: Int[np.ndarray, "batch"],
    state_counts: Int[np.ndarray, "batch"],
) -> Float[np.ndarray, "batch states"]:
    """Each state's frames, averaged over all paths by their likelihood.

    Unlike those of the best path, they are not whole numbers. No state is optional.
    """
    frames, batch, states = scores.shape
    scores = scores - scores.max(axis=2, keepdims=True)  # Small sums keep their precision.
    forward = np.empty_like(scores)
    now = np.full((batch, states + 1), _NEVER, scores.dtype)
    now[:, 0] = 0  # Just before the first state.
    for frame in range(frames):
        now[:, 1:] = forward[frame] = _log_add(now[:, 1:], now[:, :-1]) + scores[frame]
        now[:, 0] = _NEVER

    now[:], counts = _NEVER, np.zeros((batch, states))
    for frame in reversed(range(frames)):
        backward, ending = _log_add(now[:, 1:], now[:, :-1]), frame_counts == frame + 1
        backward[ending] = _NEVER
        backward[ending, state_counts[ending] - 1] = 0
        now[:, :-1] = backward + scores[frame]
        joint = forward[frame] + backward
        weights = np.exp(np.maximum(joint - joint.max(axis=1, keepdims=True), LEAST_LOG))
        counts += weights / weights.sum(axis=1, keepdims=True) * (frame < frame_counts)[:, None]
    return counts


def _log_add(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.logaddexp`, which is several times slower."""
    return np.maximum(a, b) + np.log(1 + np.exp(np.maximum(-np.abs(a - b), LEAST_LOG)))
