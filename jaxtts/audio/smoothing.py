"""Filters along the first axis, which is mirrored at its ends.

SciPy has these, but would be a third of the small install, and of the wait for a first word.
"""

from typing import Any

import numpy as np

_REACH = 4  # Deviations.


def gaussian(x: Any, deviation: float) -> Any:
    reach = round(_REACH * deviation)
    taps = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / deviation))
    padded, count = _mirrored(x, reach), x.shape[0]
    first, *rest = (
        padded[at : at + count] * t for at, t in enumerate((taps / taps.sum()).tolist())
    )
    return sum(rest, first)


def moving_least(x: np.ndarray, reach: int) -> np.ndarray:
    least, size = _mirrored(x, reach), 1
    while step := min(size, 2 * reach + 1 - size):  # Each pass doubles the window.
        least, size = np.minimum(least[:-step], least[step:]), size + step
    return least


def moving_mean(x: np.ndarray, reach: int) -> np.ndarray:
    sums, size = np.append(0, _mirrored(x, reach).cumsum(dtype=np.float64)), 2 * reach + 1
    return ((sums[size:] - sums[:-size]) / size).astype(x.dtype)


def _mirrored(x: Any, reach: int) -> Any:
    return np.pad(x, [(reach, reach)] + [(0, 0)] * (x.ndim - 1), "symmetric")
