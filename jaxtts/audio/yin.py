"""A rough F0 that needs no model.

De Cheveigné and Kawahara, "YIN, a fundamental frequency estimator for speech and music" (2002).
"""

import numpy as np
import scipy.signal
from jaxtyping import Float

_MOST_APERIODICITY = 0.35
_QUIETEST = 0.03  # Of the wave's peak.


def yin(
    wave: np.ndarray, sample_rate: int, hop: int, low_hz: float, high_hz: float
) -> Float[np.ndarray, "frames"]:
    """For a frame centred on every `hop`th sample. 0 is unvoiced."""
    shortest, longest = round(sample_rate / high_hz), round(sample_rate / low_hz)
    size = 2 * longest
    padded = np.pad(wave.astype(np.float64), (longest + longest // 2, size))
    frames = np.lib.stride_tricks.sliding_window_view(padded, size + longest)[: len(wave) : hop]
    if not len(frames):
        return np.zeros(0, np.float32)
    products = scipy.signal.fftconvolve(frames, frames[:, size - 1 :: -1], "valid", axes=1)
    running = np.pad(np.cumsum(frames**2, axis=1), ((0, 0), (1, 0)))
    energies = running[:, size:] - running[:, :-size]
    # By lag from 1: the squared difference from the shifted frame, over its mean so far.
    differences = (energies[:, :1] + energies - 2 * products)[:, 1:] + 1e-12
    aperiodicity = differences * np.arange(1, longest + 1) / np.cumsum(differences, axis=1)
    candidates, least = aperiodicity[:, shortest:], aperiodicity[:, shortest:].min(axis=1)
    # The first dip that is nearly the deepest, since each multiple of the period dips too.
    is_dip = (candidates[:, :-1] < least[:, None] + 0.1) & (np.diff(candidates, axis=1) > 0)
    is_loud = np.ptp(frames, axis=1) > _QUIETEST * np.ptp(wave)
    is_voiced = is_loud & is_dip.any(axis=1) & (least < _MOST_APERIODICITY)
    return (is_voiced * sample_rate / (shortest + 1 + is_dip.argmax(axis=1))).astype(np.float32)
