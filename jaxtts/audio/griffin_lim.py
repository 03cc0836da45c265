"""The vocoder that needs no training.

Griffin and Lim, "Signal estimation from modified short-time Fourier transform" (1984), with the
momentum of Perraudin, Balazs and Søndergaard, "A fast Griffin-Lim algorithm" (2013).
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from jaxtts.audio.blocks import padded_size
from jaxtts.audio.mel import stft
from jaxtts.audio.spec import AudioSpec, filterbank

_ROUNDS = 48
_MOMENTUM = 0.99
_LINEAR_ROUNDS = 24


def griffin_lim(
    mel: Float[np.ndarray, "frames mels"], spec: AudioSpec, seed: int = 0
) -> Float[np.ndarray, "samples"]:
    """A wave of `hop_length` samples a frame whose log-mel is near `mel`."""
    frames = len(mel)
    linear = np.exp(np.asarray(mel, np.float32) * np.float32(spec.log_unit))
    linear = np.pad(linear, ((0, padded_size(frames, 256) - frames), (0, 0)))
    wave = np.asarray(_invert(linear, jax.random.key(seed), spec))
    return wave[spec.pad_length : spec.pad_length + frames * spec.hop_length]


@functools.partial(jax.jit, static_argnums=2)
def _invert(mel: Float[Array, "frames mels"], key: Array, spec: AudioSpec) -> Array:
    magnitude = _to_linear(mel, spec)
    overlap = _overlap_add(jnp.tile(spec.window**2, (len(mel), 1)), spec)

    def to_wave(estimate: Complex[Array, "frames bins"]) -> Array:
        spectra = estimate * (magnitude / (jnp.abs(estimate) + 1e-12))
        windows = jnp.fft.irfft(spectra, spec.n_fft) * spec.window
        return _overlap_add(windows, spec) / jnp.maximum(overlap, 1e-2)

    def refine(_: int, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        estimate, previous = pair
        rebuilt = stft(to_wave(estimate), len(mel), spec)
        return rebuilt + _MOMENTUM * (rebuilt - previous), rebuilt

    start = jnp.exp(2j * jnp.pi * jax.random.uniform(key, magnitude.shape))
    estimate, _ = jax.lax.fori_loop(0, _ROUNDS, refine, (start, jnp.zeros_like(start)))
    return to_wave(estimate)


def _to_linear(mel: Float[Array, "frames mels"], spec: AudioSpec) -> Float[Array, "frames bins"]:
    """Non-negative magnitudes that give this mel, by multiplicative updates."""
    filters = filterbank(spec)
    spread = filters / np.maximum(filters.sum(axis=0), 1e-12)

    def refine(_: int, magnitude: Array) -> Array:
        return magnitude * ((mel / (magnitude @ filters.T + 1e-12)) @ spread)

    return jax.lax.fori_loop(0, _LINEAR_ROUNDS, refine, jnp.ones((len(mel), filters.shape[1])))


def _overlap_add(windows: Float[Array, "frames n_fft"], spec: AudioSpec) -> Float[Array, "samples"]:
    hops = -(-spec.n_fft // spec.hop_length)
    windows = jnp.pad(windows, ((0, 0), (0, hops * spec.hop_length - spec.n_fft)))
    parts = jnp.split(windows, hops, axis=1)
    shifted = [jnp.pad(part, ((hop, hops - 1 - hop), (0, 0))) for hop, part in enumerate(parts)]
    return functools.reduce(jnp.add, shifted).reshape(-1)
