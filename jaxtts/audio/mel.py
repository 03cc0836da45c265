"""The log-mel spectrogram in JAX, so that it runs inside a training step."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Complex, Float, Int

from jaxtts.audio.blocks import pad_blocks, windows
from jaxtts.audio.spec import AudioSpec, filterbank

_PIECE_FRAMES = 192  # The one length that `mel_blocks` compiles.


def stft(
    padded: Float[Array, "*batch samples"], frames: int, spec: AudioSpec
) -> Complex[Array, "*batch frames bins"]:
    """The STFT of a wave whose ends are already padded."""
    # A window is a few whole hops side by side. Slices are much cheaper than a gather.
    hops = -(-spec.n_fft // spec.hop_length)
    size = (frames + hops - 1) * spec.hop_length
    padding = [(0, 0)] * (padded.ndim - 1) + [(0, max(size - padded.shape[-1], 0))]
    rows = jnp.pad(padded, padding)[..., :size].reshape(*padded.shape[:-1], -1, spec.hop_length)
    pieces = jnp.concatenate([rows[..., hop : hop + frames, :] for hop in range(hops)], axis=-1)
    return jnp.fft.rfft(pieces[..., : spec.n_fft] * spec.window)


def power_spectra(
    wave: Float[Array, "batch samples"], window: int
) -> Float[Array, "batch frames bins"]:
    """The STFT's power at a hop of a quarter window. Noise has one level at every window."""
    spec = AudioSpec(n_fft=window, hop_length=window // 4)
    padded = jnp.pad(wave, ((0, 0), (spec.pad_length, spec.pad_length)))
    spectra = stft(padded, max(spec.frame_count(wave.shape[1]), 1), spec)
    return (spectra.real**2 + spectra.imag**2) / window


def log_mel(
    wave: Float[ArrayLike, "batch samples"], lengths: Int[ArrayLike, "batch"], spec: AudioSpec
) -> Float[Array, "batch frames mels"]:
    """Each wave's log-mel, which ends at its own end, so that padding changes no real frame.

    Only the first `spec.frame_count(lengths)` frames of each are real.
    """
    wave, lengths = jnp.asarray(wave), jnp.asarray(lengths)
    wave = jnp.where(jnp.arange(wave.shape[1]) < lengths[:, None], wave, 0.0)
    if spec.peak is not None:
        wave *= spec.peak / jnp.maximum(jnp.abs(wave).max(axis=1, keepdims=True), 1e-8)
    if spec.edges == "zeros":
        padded = jnp.pad(wave, ((0, 0), (spec.pad_length, spec.pad_length)))
    else:
        padded = jax.vmap(functools.partial(reflect_pad, size=spec.pad_length))(wave, lengths)
    return log_mel_of_padded(padded, spec.frame_count(wave.shape[1]), spec)


def log_mel_of_padded(
    padded: Float[Array, "*batch samples"], frames: int, spec: AudioSpec
) -> Float[Array, "*batch frames mels"]:
    """The log-mel of a wave that is already scaled and padded."""
    spectra = stft(padded, frames, spec)
    magnitude = jnp.sqrt(spectra.real**2 + spectra.imag**2 + spec.power_offset)
    mel = jnp.matmul(magnitude, filterbank(spec).T, precision="highest")
    return jnp.log(jnp.maximum(mel, spec.floor)) / spec.log_unit


def excerpt_length(frames: Any, spec: AudioSpec) -> Any:
    """The samples that so many frames see."""
    return (frames - 1) * spec.hop_length + spec.n_fft


def reflect_pad(signal: Float[Array, "time ..."], length: Array, size: int) -> Array:
    """Mirrors `size` steps at the start of a padded signal, and at its own end."""
    steps = jnp.arange(size)
    head, tail = signal[size - steps], signal[jnp.maximum(length - 2 - steps, 0)]
    padded = jnp.concatenate([head, signal, jnp.zeros_like(tail)])
    return jax.lax.dynamic_update_slice_in_dim(padded, tail, size + length, 0)


_jitted_log_mel = jax.jit(log_mel_of_padded, static_argnums=(1, 2))


def mel_blocks(blocks: Iterable[np.ndarray], spec: AudioSpec) -> Iterator[np.ndarray]:
    """From blocks of one wave, which is already scaled, to blocks of its log-mel."""
    size, overlap = excerpt_length(_PIECE_FRAMES, spec), spec.n_fft - spec.hop_length
    padded = pad_blocks(blocks, spec.pad_length, spec.edges == "reflect")
    for piece in windows(padded, size, overlap):
        if (frames := (len(piece) - overlap) // spec.hop_length) > 0:
            whole = np.pad(piece, (0, size - len(piece)))
            yield np.asarray(_jitted_log_mel(whole, _PIECE_FRAMES, spec))[:frames]


def compute_mels(waves: Iterable[np.ndarray], spec: AudioSpec) -> Iterator[np.ndarray]:
    """The log-mel `[frames, mels]` of each wave, for use outside a training step."""
    for wave in waves:
        blocks = mel_blocks([wave * peak_gain(wave, spec)], spec)
        yield np.concatenate([np.zeros((0, spec.n_mels), np.float32), *blocks])


def peak_gain(wave: np.ndarray, spec: AudioSpec) -> np.float32:
    if spec.peak is None:
        return np.float32(1)
    return np.float32(spec.peak / max(wave.max(initial=0), -wave.min(initial=0), 1e-8))
