"""Speech as a source through a filter: pulses or noise, shaped frame by frame.

Speaking uses NumPy, in which a new length costs no compilation. Where a function also takes JAX's
arrays, the learned vocoder trains through it.
"""

import functools
from typing import Any

import numpy as np
from jaxtyping import Bool, Complex, Float

from jaxtts.audio.blocks import padded_size

_MOST_NOISE_SAMPLES = 1 << 21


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


def noise_from(seed: int, first: int, size: int) -> Float[np.ndarray, "size"]:
    """A stretch of white noise that repeats after a minute or two."""
    if first + size <= _MOST_NOISE_SAMPLES:
        return white_noise(seed, first + size)[first:]
    return white_noise(seed, _MOST_NOISE_SAMPLES).take(np.arange(first, first + size), mode="wrap")


@functools.lru_cache(16)
def _cached_noise(seed: int, size: int) -> np.ndarray:
    noise = np.random.RandomState(seed).standard_normal(size).astype(np.float32)
    noise.setflags(write=False)
    return noise


def stft(
    padded: Float[Any, "... samples"],
    window: Float[np.ndarray, "size"],
    hop: int,
    selected: Bool[np.ndarray, "frames"] | slice = slice(None),
) -> Complex[Any, "... frames bins"]:
    """It also takes JAX's arrays, if both lengths are whole hops."""
    if isinstance(padded, np.ndarray):
        pieces = np.lib.stride_tricks.sliding_window_view(padded, len(window))[::hop]
        # Only a transform that scales its result stays in float32, which is ten times as fast.
        return np.fft.rfft(pieces[selected] * (window * len(window)), norm="forward")
    xp, rows = padded.__array_namespace__(), padded.reshape(*padded.shape[:-1], -1, hop)
    frames = rows.shape[-2] - len(window) // hop + 1
    parts = [rows[..., at : at + frames, :] for at in range(len(window) // hop)]
    return xp.fft.rfft(xp.concatenate(parts, axis=-1) * window)


def istft(
    spectra: Complex[Any, "... frames bins"], window: Float[np.ndarray, "size"], hop: int
) -> Float[Any, "... samples"]:
    """The inverse of `stft`, but for a fade over the first and last hop."""
    xp = spectra.__array_namespace__()
    overlap = overlap_add(xp.broadcast_to(window**2, (spectra.shape[-2], len(window))), hop)
    return overlap_add(xp.fft.irfft(spectra) * window, hop) / xp.maximum(overlap, 0.1)


def hann(size: int) -> Float[np.ndarray, "size"]:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def overlap_add(pieces: Float[Any, "... frames size"], hop: int) -> Float[Any, "... samples"]:
    *batch, frames, size = pieces.shape
    if not isinstance(pieces, np.ndarray):  # JAX's arrays cannot be added to in place.
        xp, hops = pieces.__array_namespace__(), size // hop
        edges = ([(0, 0)] * len(batch) + [(at, hops - 1 - at), (0, 0)] for at in range(hops))
        first, *later = map(xp.pad, xp.split(pieces, hops, axis=-1), edges)
        return sum(later, first).reshape(*batch, -1)
    rows = np.zeros((frames + size // hop, hop), np.float32)
    for shift, start in enumerate(range(0, size, hop)):
        part = pieces[:, start : start + hop]
        rows[shift : shift + frames, : part.shape[1]] += part
    return rows.reshape(-1)[: (frames - 1) * hop + size]


def min_phase_angles(log_gains: Float[np.ndarray, "... bins"]) -> Float[np.ndarray, "... bins"]:
    """The phases of a filter that rings after a pulse and not before, as a throat does."""
    cepstra = np.fft.irfft(log_gains)
    half = cepstra.shape[-1] // 2
    cepstra[..., 1:half] *= 2
    cepstra[..., half + 1 :] = 0
    return np.fft.rfft(cepstra).imag


@functools.singledispatch
def polar(log_gains: Any, phases: Any) -> Any:
    """A complex `exp` has no vector instructions, and these three have."""
    if not isinstance(phases, np.ndarray):
        xp = phases.__array_namespace__()
        return xp.exp(log_gains) * (xp.cos(phases) + 1j * xp.sin(phases))
    gains, result = np.exp(log_gains), np.empty(phases.shape, np.result_type(phases, np.complex64))
    result.real, result.imag = gains * np.cos(phases), gains * np.sin(phases)
    return result
