"""The log-mel spectrogram in JAX, so that it runs inside a training step."""

import functools
from collections.abc import Iterable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Complex, Float, Int

from jaxtts.audio.spec import AudioSpec


@functools.cache
def filterbank(spec: AudioSpec) -> Float[np.ndarray, "mels bins"]:
    """Slaney's filters, equal to librosa's, which takes seconds to import."""
    step = np.log(6.4) / 27  # The scale is linear up to 1 kHz, which is mel 15, then logarithmic.
    low, high = (
        hz * 0.015 if hz < 1000 else 15 + np.log(hz / 1000) / step for hz in (spec.fmin, spec.fmax)
    )
    mels = np.linspace(low, high, spec.n_mels + 2)
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(spec.n_fft, 1 / spec.sample_rate)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    triangles = [np.interp(bins, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners]
    return np.array(triangles, np.float32)


def window(spec: AudioSpec) -> Float[np.ndarray, "n_fft"]:
    return np.hanning(spec.n_fft + 1)[:-1].astype(np.float32)


def spectra(
    padded: Float[Array, "*batch samples"], frames: int, spec: AudioSpec
) -> Complex[Array, "*batch frames bins"]:
    """The STFT of a wave whose ends are already padded."""
    # A window is a few whole hops side by side. Slices are much cheaper than a gather.
    hops = -(-spec.n_fft // spec.hop_length)
    size = (frames + hops - 1) * spec.hop_length
    lacking = [(0, 0)] * (padded.ndim - 1) + [(0, max(size - padded.shape[-1], 0))]
    rows = jnp.pad(padded, lacking)[..., :size].reshape(*padded.shape[:-1], -1, spec.hop_length)
    windows = jnp.concatenate([rows[..., hop : hop + frames, :] for hop in range(hops)], axis=-1)
    return jnp.fft.rfft(windows[..., : spec.n_fft] * window(spec))


def log_mel(
    wave: Float[ArrayLike, "batch samples"], lengths: Int[ArrayLike, "batch"], spec: AudioSpec
) -> Float[Array, "batch frames mels"]:
    """Each wave's log-mel, reflected at its own end, so that padding changes no real frame.

    Only the first `spec.frame_count(lengths)` frames of each are real.
    """
    wave, lengths = jnp.asarray(wave), jnp.asarray(lengths)
    wave = jnp.where(jnp.arange(wave.shape[1]) < lengths[:, None], wave, 0.0)
    if spec.peak is not None:
        wave *= spec.peak / jnp.maximum(jnp.abs(wave).max(axis=1, keepdims=True), 1e-8)
    padded = jax.vmap(functools.partial(_reflect, size=spec.pad_length))(wave, lengths)
    stft = spectra(padded, spec.frame_count(wave.shape[1]), spec)
    magnitude = jnp.sqrt(stft.real**2 + stft.imag**2 + spec.power_offset)
    mel = jnp.matmul(magnitude, filterbank(spec).T, precision="highest")
    return jnp.log(jnp.maximum(mel, spec.floor)) / spec.log_unit


def _reflect(wave: Array, length: Array, size: int) -> Array:
    steps = jnp.arange(size)
    head, tail = wave[size - steps], wave[jnp.maximum(length - 2 - steps, 0)]
    padded = jnp.concatenate([head, wave, jnp.zeros(size)])
    return jax.lax.dynamic_update_slice(padded, tail, (size + length,))


def padded_size(length: int, least: int) -> int:
    """Rounds up to `least` times a power of two, so that few shapes are ever compiled."""
    return least << (max(length - 1, 0) // least).bit_length()


def batch_of_one(wave: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A wave and its length as `log_mel` takes them, padded to one of a few sizes."""
    padded = np.pad(wave, (0, padded_size(len(wave), 1 << 16) - len(wave)))
    return padded[None], np.array([len(wave)], np.int32)


_compiled = jax.jit(log_mel, static_argnums=2)


def mels_of(waves: Iterable[np.ndarray], spec: AudioSpec) -> Iterator[np.ndarray]:
    """The log-mel `[frames, mels]` of each wave, for use outside a training step."""
    for wave in waves:
        mel = _compiled(*batch_of_one(wave), spec)
        yield np.asarray(mel)[0, : spec.frame_count(len(wave))]
