"""Speech as a source through a filter: pulses or noise, shaped frame by frame.

This is NumPy, since it has nothing to learn, and a new length then costs no compilation.
"""

import functools
from typing import Any

import numpy as np
import scipy.fft
from jaxtyping import Bool, Complex, Float

from jaxtts.audio.blocks import padded_size


def pulses(
    hz: Float[np.ndarray, "samples"], sample_rate: int, start: float = 0.0
) -> Float[np.ndarray, "samples"]:
    """Every harmonic below half the rate, equally strong, with the power of unit white noise.

    `start` is the phase, in cycles.
    """
    cycles = hz / sample_rate
    turns = np.cumsum(cycles, dtype=np.float64) + start
    return pulse_shape(turns - np.rint(turns), cycles)


def pulse_shape(phase: Any, cycles: Any) -> Any:
    """`pulses` at this phase, within half a cycle of 0. It also takes JAX's arrays."""
    xp = phase.__array_namespace__()
    half_phase = (np.pi * phase).astype(np.float32)
    half_phase = xp.where(half_phase == 0, 1e-12, half_phase)
    # The sum of `count` cosines has a closed form. The next one fades in, or it would click.
    harmonics = (0.5 / cycles - 1).astype(np.float32)
    count = xp.trunc(harmonics)
    whole = xp.sin((2 * count + 1) * half_phase) / (2 * xp.sin(half_phase)) - 0.5
    wave = whole + (harmonics - count) * xp.cos(2 * (count + 1) * half_phase)
    return wave * xp.sqrt((4 * cycles).astype(np.float32))


def white_noise(seed: int, size: int) -> Float[np.ndarray, "size"]:
    """Read-only. The sentences of a text share a seed, so they share its first draws too."""
    return _cached_noise(seed, padded_size(size, 1))[:size]


@functools.lru_cache(16)
def _cached_noise(seed: int, size: int) -> np.ndarray:
    noise = np.random.RandomState(seed).standard_normal(size).astype(np.float32)
    noise.setflags(write=False)
    return noise


def stft(
    padded: Float[np.ndarray, "samples"],
    window: Float[np.ndarray, "size"],
    hop: int,
    selected: Bool[np.ndarray, "frames"] | slice = slice(None),
) -> Complex[np.ndarray, "frames bins"]:
    pieces = np.lib.stride_tricks.sliding_window_view(padded, len(window))[::hop]
    return scipy.fft.rfft(pieces[selected] * window)


def istft(
    spectra: Complex[np.ndarray, "frames bins"], window: Float[np.ndarray, "size"], hop: int
) -> Float[np.ndarray, "samples"]:
    """The inverse of `stft`, but for a fade over the first and last hop."""
    overlap = overlap_add(np.broadcast_to(window**2, (len(spectra), len(window))), hop)
    return overlap_add(scipy.fft.irfft(spectra) * window, hop) / np.maximum(overlap, 0.1)


def hann(size: int) -> Float[np.ndarray, "size"]:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def overlap_add(pieces: Float[np.ndarray, "frames size"], hop: int) -> Float[np.ndarray, "samples"]:
    frames, size = pieces.shape
    rows = np.zeros((frames + size // hop, hop), np.float32)
    for shift, start in enumerate(range(0, size, hop)):
        part = pieces[:, start : start + hop]
        rows[shift : shift + frames, : part.shape[1]] += part
    return rows.reshape(-1)[: (frames - 1) * hop + size]


def min_phase_angles(log_gains: Float[np.ndarray, "... bins"]) -> Float[np.ndarray, "... bins"]:
    """The phases of a filter that rings after a pulse and not before, as a throat does."""
    cepstra = scipy.fft.irfft(log_gains)
    half = cepstra.shape[-1] // 2
    cepstra[..., 1:half] *= 2
    cepstra[..., half + 1 :] = 0
    return scipy.fft.rfft(cepstra).imag


def polar(log_gains: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """NumPy's complex `exp` has no vector instructions, and these three have."""
    gains, result = np.exp(log_gains), np.empty(phases.shape, np.result_type(phases, np.complex64))
    result.real, result.imag = gains * np.cos(phases), gains * np.sin(phases)
    return result
