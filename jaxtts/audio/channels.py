"""Tells when one channel holds the speech better than the mean of all does."""

import numpy as np
from scipy.ndimage import median_filter

CHANNELS_CANCEL = "its channels cancel out or add noise, so only the one with most speech is used."
_BLOCK_SECONDS = 0.02
_STEADY_DB = 6.0  # Noise and hum vary by less.


def channel_powers(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """For each short block, the power of each channel, and last that of their mean."""
    size = min(round(_BLOCK_SECONDS * sample_rate), len(samples))
    rows = np.ascontiguousarray(samples[: len(samples) // size * size].T)
    rows = np.concatenate([rows, rows.mean(axis=0, keepdims=True)])
    return rows.reshape(len(rows), -1, size).var(axis=2).T


def speech_channel(powers: list[np.ndarray]) -> int | None:
    """From `channel_powers`. None means that the mean will do.

    Blocks vote, so a click or a thump has little say.
    """
    if not powers:
        return None
    levels = median_filter(10 * np.log10(np.concatenate(powers) + 1e-20), (5, 1))
    floors, tops = np.percentile(levels, [10, 95], axis=0)
    ranges = tops - floors
    votes = np.clip(levels[:, :-1] - floors[:-1] - _STEADY_DB, 0.2, 10)
    varying = np.flatnonzero(ranges[:-1] > _STEADY_DB)
    best = int(max(varying if len(varying) else range(len(tops) - 1), key=tops.__getitem__))
    # Beside silent channels, the mean would be lower by 20 log(channels), and no harm done.
    is_lost = levels[:, -1] < levels[:, best] - 20 * np.log10(len(tops) - 1) - 3
    is_drowned = len(varying) == 1 and ranges[-1] < min(ranges[best] - 10, 30)
    return best if is_drowned or np.average(is_lost, weights=votes[:, best]) > 0.5 else None
