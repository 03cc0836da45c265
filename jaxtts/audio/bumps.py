"""Finds the clicks, knocks and thumps in a recording that are louder than its speech."""

import numpy as np
from scipy.ndimage import binary_propagation, grey_opening

from jaxtts.audio.hearing import Heard

_LOUDER_DB, _HIGHER = 5.0, 2.2  # Speech is never this far above its loudest vowel.
_FORWARDS = np.array([False, True, True])


def bumps(heard: Heard) -> tuple[np.ndarray, float]:
    """Which blocks hold one, and the peak of the speech.

    The measure is the loudest vowel. Where little is voiced, as in a whisper, it is the
    loudest sound that lasts.
    """
    levels = heard.levels
    is_struck = _with_decay(_strikes(levels), levels)
    is_vowel = heard.is_voiced & ~is_struck
    vowel = heard.voice[is_vowel].max(initial=-np.inf)
    if is_vowel.sum() < 0.25 * np.sum(~is_struck & (heard.voice > vowel - 10)) + 1:
        vowel = grey_opening(levels, 4).max()
    is_loud = levels > vowel + _LOUDER_DB
    is_loud &= is_loud.mean() < 0.4  # More than that is the recording's own hum or hiss.
    is_loud |= _with_decay(is_loud & np.roll(is_loud, 1), levels)
    is_measure = ~is_loud & (levels > vowel - 10)
    peaks = grey_opening(heard.peaks, 3)[is_measure]
    peak = float(peaks.max(initial=0) or heard.peaks.max())
    is_bump = is_loud | (heard.peaks > _HIGHER * peak)
    return is_bump & ~is_bump.all(), peak


def _strikes(levels: np.ndarray) -> np.ndarray:
    """Where a sound starts at once and only dies away, as a thing that is struck rings."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(levels, (2, 4), "edge"), 7)
    rises, falls = around[:, 2] - around[:, 0], -np.diff(around[:, 2:])
    return (rises > 12) & (falls > 0).all(axis=1) & (falls.sum(axis=1) > 4)


def _with_decay(starts: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """These blocks, the one before each, and those after them for as long as the level falls."""
    is_falling = levels < np.maximum(np.roll(levels, 1), np.roll(levels, 2)) - 1
    decay = binary_propagation(starts, _FORWARDS, starts | is_falling)
    return decay | np.append(starts[1:], False)
