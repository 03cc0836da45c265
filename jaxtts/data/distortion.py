"""Random changes to a stretch of speech, so that a pitch model copes with voices it never heard."""

import numpy as np
import scipy.fft
import scipy.ndimage

from jaxtts.audio.source_filter import hann, istft, minimum_phase, pulses, stft

Random = np.random.RandomState

_FFT = 512


def melody(times: np.ndarray, low_hz: float, high_hz: float, random: Random) -> np.ndarray:
    """Pitch at these times: held notes or glides, at times with vibrato or a speaker's wobble."""
    count, seconds = random.randint(1, 5), times[-1] - times[0]
    octaves = random.uniform(np.log2(low_hz), np.log2(high_hz)) + random.normal(0, 0.3, count)
    changes = times[0] + np.sort(random.uniform(-0.3, 1.3, count)) * seconds
    if random.rand() < 0.5:
        curve = np.interp(times, changes, octaves)
    else:
        notes = octaves[np.minimum(np.searchsorted(changes, times), count - 1)]
        curve = scipy.ndimage.uniform_filter1d(notes, int(0.06 * len(times) / seconds) + 1)
    if random.rand() < 0.4:
        curve += random.uniform(0, 0.1) * np.sin(random.uniform(25, 50) * times)
    if random.rand() < 0.4:
        knots = np.arange(times[0], times[-1] + 0.08, 0.08)
        curve += np.interp(times, knots, random.normal(0, random.uniform(0, 0.1), len(knots)))
    return np.clip(2**curve, low_hz, high_hz)


def resynthesised(wave: np.ndarray, hz: np.ndarray, sample_rate: int, random: Random) -> np.ndarray:
    """The wave's changing envelope, or one held timbre, on a source of exactly this pitch."""
    if hz.all() and random.rand() < 0.45:
        return _few_harmonics(hz, sample_rate, random)
    frequencies = np.linspace(0, sample_rate / 2, _FFT // 2 + 1, dtype=np.float32)
    noise = random.standard_normal(len(wave)).astype(np.float32)
    breath = np.float32(10 ** random.uniform(-3, -0.5))
    source = np.where(hz > 0, pulses(np.maximum(hz, 20), sample_rate) + breath * noise, noise)
    own, shaped = (stft(np.pad(x, _FFT), hann(_FFT), _FFT // 2) for x in (wave, source))
    power = scipy.ndimage.gaussian_filter1d(np.abs(own) ** 2, 110 / frequencies[1], axis=1)
    if hz.all() and random.rand() < 0.5:
        power = power[power.sum(axis=1).argmax()]
    elif hz.all():  # From a bright buzz to a dull hum.
        falling = random.uniform(0, 6)
        power = np.maximum(frequencies / np.float32(hz.mean()), 1) ** -np.float32(falling)
    return istft(shaped * np.sqrt(power), hann(_FFT), _FFT // 2)[_FFT : _FFT + len(wave)]


def _few_harmonics(hz: np.ndarray, sample_rate: int, random: Random) -> np.ndarray:
    """A pure tone, a flute or a reed. With enough harmonics, the first may be missing."""
    count = min(random.choice([1, 1, 2, 3, 4, 6, 9]), int(sample_rate / 2 / hz.max()))
    numbers = np.arange(1, count + 1, dtype=np.float32)
    strengths = numbers ** -random.uniform(0, 2) * np.exp(random.normal(0, 0.7, count))
    strengths[0] *= count < 4 or random.rand() < 0.7
    strengths[1::2] *= not strengths[0] or random.rand() < 0.8
    phase = (2 * np.pi * (np.cumsum(hz / sample_rate) % 1)).astype(np.float32)
    starts = random.uniform(0, 2 * np.pi, (count, 1)).astype(np.float32)
    return strengths.astype(np.float32) @ np.sin(numbers[:, None] * phase + starts)


def coloured(wave: np.ndarray, sample_rate: int, random: Random) -> np.ndarray:
    """Through a random microphone, at times a telephone, at times in a small room."""
    size = scipy.fft.next_fast_len(len(wave) + sample_rate // 10, real=True)
    hz = np.linspace(1, sample_rate / 2, _FFT + 1)
    log_gains = np.interp(np.log(hz), np.linspace(3.5, 9.5, 8), random.normal(0, 0.6, 8))
    if random.rand() < 0.3:
        log_gains -= 0.5 * np.log1p((random.uniform(50, 350) / np.maximum(hz, 30)) ** 6)
    if random.rand() < 0.3:
        log_gains -= np.minimum(0.5 * np.log1p((hz / random.uniform(3000, 8000)) ** 40), 9)
    response = np.pad(scipy.fft.irfft(minimum_phase(log_gains)), (0, sample_rate // 10))
    spectrum = scipy.fft.rfft(wave, size) * scipy.fft.rfft(response.astype(np.float32), size)
    if random.rand() < 0.3:
        fading = np.exp(-np.arange(sample_rate // 10) / sample_rate / random.uniform(0.003, 0.025))
        echoes = random.standard_normal(len(fading)) * fading / np.linalg.norm(fading)
        spectrum *= 1 + scipy.fft.rfft((random.uniform(0, 0.7) * echoes).astype("f4"), size)
    return scipy.fft.irfft(spectrum, size)[: len(wave)]


def noise_like(wave: np.ndarray, snr_db: float, random: Random) -> np.ndarray:
    """Noise between white and brown, `snr_db` below the wave."""
    size = scipy.fft.next_fast_len(len(wave), real=True)
    bins = np.arange(size // 2 + 1, dtype=np.float32) + np.float32(random.uniform(10, 200))
    slope = np.float32(max(random.uniform(-0.5, 1), 0))
    spectrum = random.standard_normal(2 * len(bins)).astype(np.float32).view(np.complex64)
    noise = scipy.fft.irfft(spectrum * bins**-slope, size)[: len(wave)]
    return noise * np.float32(wave.std() / noise.std() * 10 ** (-snr_db / 20))
