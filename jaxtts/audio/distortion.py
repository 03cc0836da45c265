"""Random changes to one wave, in JAX, so that they run inside a training step.

Every branch is computed, and `jnp.where` chooses between them.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.signal
import numpy as np
import scipy.fft
import scipy.ndimage
from jaxtyping import Array, Float

from jaxtts.audio.mel import stft
from jaxtts.audio.source_filter import min_phase_angles, pulse_shape
from jaxtts.audio.spec import AudioSpec

Wave = Float[Array, "samples"]

_FFT = 512
_STFT = AudioSpec(n_fft=_FFT, hop_length=_FFT // 2)
_POOL = 128
_NOTES, _GLIDE_SECONDS, _WOBBLE_SECONDS = 4, 0.06, 0.08
_HARMONIC_COUNTS = np.array([1, 1, 2, 3, 4, 6, 9])


class Random:
    """Deals small draws from one pool, since each call of `jax.random` is compiled apart."""

    def __init__(self, key: Array) -> None:
        self._key, self._keys_used, self._used = key, 0, 0
        self._pool = jax.random.uniform(self._fresh_key(), (_POOL,), minval=1e-6)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, count: int | None = None) -> Array:
        first, self._used = self._used, self._used + (count or 1)
        assert self._used <= _POOL
        return low + (high - low) * (self._pool[first : self._used] if count else self._pool[first])

    def chance(self, probability: float) -> Array:
        return self.uniform() < probability

    def normal(self, spread: Any, count: int) -> Array:
        return spread * 2**0.5 * jax.lax.erf_inv(self.uniform(-1.0, 1.0, count))

    def triangular(self, low: float, likeliest: float, high: float) -> Array:
        peak, pair = (likeliest - low) / (high - low), self.uniform(count=2)
        return low + (high - low) * ((1 - peak) * pair.min() + peak * pair.max())

    def white_noise(self, count: int) -> Array:
        return jax.random.normal(self._fresh_key(), (count,))

    def _fresh_key(self) -> Array:
        self._keys_used += 1
        return jax.random.fold_in(self._key, self._keys_used)


def random_melody(
    samples: int, rate: int, low_hz: float, high_hz: float, random: Random
) -> Float[Array, "samples"]:
    """The F0 at each sample: held notes or glides, at times with vibrato or a speaker's wobble."""
    times = jnp.arange(samples) / rate
    notes = random.uniform(np.log2(low_hz), np.log2(high_hz)) + random.normal(0.3, _NOTES)
    leaps = jnp.diff(notes) * (jnp.arange(1, _NOTES) < jnp.ceil(random.uniform(0, _NOTES)))
    changes = jnp.sort(random.uniform(-0.3, 1.3, _NOTES)) * samples / rate
    lasting = jnp.where(random.chance(0.5), jnp.diff(changes), 0).clip(_GLIDE_SECONDS)
    octaves = notes[0] + leaps @ ((times - changes[:-1, None]) / lasting[:, None]).clip(0, 1)
    octaves += random.chance(0.4) * random.uniform(0, 0.1) * jnp.sin(random.uniform(25, 50) * times)
    span = round(_WOBBLE_SECONDS * rate)
    knots = random.chance(0.4) * random.uniform(0, 0.1) * random.white_noise(samples // span + 2)
    wobble = knots[:-1, None] + jnp.diff(knots)[:, None] * jnp.arange(span) / span
    return jnp.exp2(octaves + wobble.ravel()[:samples]).clip(low_hz, high_hz)


def resynthesize(wave: Wave, hz: Float[Array, "samples"], rate: int, random: Random) -> Wave:
    """The wave's changing envelope, or one held timbre, on a source of exactly this pitch."""
    cycles, is_all_voiced = jnp.maximum(hz, 20) / rate, hz.all()
    turns, noise = jnp.cumsum(cycles), random.white_noise(len(wave))
    phase, breath = turns - jnp.rint(turns), 10 ** random.uniform(-3, -0.5)
    source = jnp.where(hz > 0, pulse_shape(phase, cycles) + breath * noise, noise)
    speech, excitation = _spectra(wave), _spectra(source)
    power = _smoothing(rate) @ (speech.real**2 + speech.imag**2)  # By bin and frame.
    loudest = power[:, power.sum(axis=0).argmax()]
    rolloff = (np.fft.rfftfreq(_FFT) / cycles.mean()).clip(1) ** -random.uniform(0, 6)
    held = jnp.where(random.chance(0.5), loudest, rolloff)  # From a bright buzz to a dull hum.
    gains = jnp.sqrt(jnp.where(is_all_voiced, held[:, None], power))
    shaped = jax.scipy.signal.istft(excitation * gains, nperseg=_FFT)[1][: len(wave)]
    tone = _few_harmonics(phase, cycles.max(), random)
    return jnp.where(is_all_voiced & random.chance(0.45), tone, shaped)


def _spectra(wave: Wave) -> Array:
    """By bin and frame, as SciPy's `istft` takes them."""
    frames = -(-len(wave) // _STFT.hop_length) + 1
    return stft(jnp.pad(wave, (_STFT.hop_length, 0)), frames, _STFT).T / _STFT.window.sum()


@functools.cache
def _smoothing(rate: int) -> np.ndarray:
    """Blurs a spectrum by about the distance between harmonics."""
    return scipy.ndimage.gaussian_filter1d(np.eye(_FFT // 2 + 1, dtype="f4"), 110 * _FFT / rate, 0)


def _few_harmonics(phase: Wave, most_cycles: Array, random: Random) -> Wave:
    """A pure tone, a flute or a reed. With enough harmonics, the first may be missing."""
    numbers = np.arange(1, _HARMONIC_COUNTS.max() + 1)
    choice = random.uniform(0, len(_HARMONIC_COUNTS)).astype(jnp.int32)
    count = jnp.minimum(jnp.asarray(_HARMONIC_COUNTS)[choice], 0.5 / most_cycles)
    strengths = numbers ** -random.uniform(0, 2) * jnp.exp(random.normal(0.7, len(numbers)))
    lacks_first, is_odd = (count >= 4) & random.chance(0.3), random.chance(0.2)
    is_missing = jnp.where(lacks_first, numbers == 1, is_odd & (numbers % 2 == 0))
    strengths = jnp.where(is_missing | (numbers > count), 0.0, strengths)
    # Horner's rule gives every harmonic from one turning phasor.
    phasor, total = jnp.exp(2j * np.pi * phase), 0
    for weight in (strengths * jnp.exp(1j * random.uniform(0, 2 * np.pi, len(numbers))))[::-1]:
        total = (total + weight) * phasor
    return jnp.imag(total)


def random_channel(wave: Wave, rate: int, random: Random) -> Wave:
    """Through a random microphone, at times a telephone, at times in a small room."""
    size = scipy.fft.next_fast_len(len(wave) + rate // 10, real=True)
    hz = np.linspace(1, rate / 2, _FFT + 1)
    log_gains = jnp.interp(np.log(hz), np.linspace(3.5, 9.5, 8), random.normal(0.6, 8))
    high_pass = 0.5 * jnp.log1p((random.uniform(50, 350) / np.maximum(hz, 30)) ** 6)
    low_pass = jnp.minimum(0.5 * jnp.log1p((hz / random.uniform(3000, 8000)) ** 40), 9)
    log_gains -= random.chance(0.3) * high_pass + random.chance(0.3) * low_pass
    phases = log_gains @ min_phase_angles(np.eye(len(hz), dtype=np.float32))
    response = jnp.fft.irfft(jnp.exp(log_gains + 1j * phases))
    fading = jnp.exp(-jnp.arange(rate // 10) / rate / random.uniform(0.003, 0.025))
    echoes = random.white_noise(len(fading)) * fading / jnp.linalg.norm(fading)
    room = 1 + random.chance(0.3) * random.uniform(0, 0.7) * jnp.fft.rfft(echoes, size)
    spectrum = jnp.fft.rfft(wave, size) * jnp.fft.rfft(response, size) * room
    return jnp.fft.irfft(spectrum, size)[: len(wave)]


def random_noise(samples: int, random: Random) -> Wave:
    """Between white and brown, with a power of 1."""
    size = scipy.fft.next_fast_len(samples, real=True)
    bins = jnp.arange(size // 2 + 1) + random.uniform(10, 200)
    spectrum = jax.lax.complex(*random.white_noise(2 * len(bins)).reshape(2, -1))
    noise = jnp.fft.irfft(spectrum * bins ** -random.uniform(-0.5, 1).clip(0), size)[:samples]
    return noise / noise.std()
