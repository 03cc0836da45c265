"""The bands of a mel."""

import functools

import numpy as np
from jaxtyping import Float

from jaxtts.audio.spec import AudioSpec


@functools.cache
def filterbank(spec: AudioSpec) -> Float[np.ndarray, "mels bins"]:
    """Slaney's filters, equal to librosa's, which takes seconds to import."""
    bins = np.fft.rfftfreq(spec.n_fft, 1 / spec.sample_rate)
    corners = np.lib.stride_tricks.sliding_window_view(_edges(spec), 3)
    triangles = [np.interp(bins, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners]
    return np.array(triangles, np.float32)


def band_centres(spec: AudioSpec) -> Float[np.ndarray, "mels"]:
    """In Hz."""
    return _edges(spec)[1:-1]


def _edges(spec: AudioSpec) -> np.ndarray:
    step = np.log(6.4) / 27  # The scale is linear up to 1 kHz, which is mel 15, then logarithmic.
    low, high = (
        hz * 0.015 if hz < 1000 else 15 + np.log(hz / 1000) / step for hz in (spec.fmin, spec.fmax)
    )
    mels = np.linspace(low, high, spec.n_mels + 2)
    return np.where(mels < 15, mels / 0.015, 1000 * np.exp(step * (mels - 15)))
