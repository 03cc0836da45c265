"""Examples for the pitch extractor: windows of audio with their F0.

Training distorts them at random, so that the model copes with voices unlike those of its data.
"""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy.fft
import scipy.ndimage

from jaxtts.audio.mel import excerpt_length
from jaxtts.audio.source_filter import hann, istft, minimum_phase, pulses, stft
from jaxtts.audio.spec import AudioSpec
from jaxtts.config import Config, fraction
from jaxtts.data.annotations import Contours
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.mel_examples import read_excerpt
from jaxtts.data.prepared import PreparedClip, PreparedData

Random = np.random.RandomState

_FFT = 512
_SHIFT_OCTAVES = -1.0, 0.8
_SNR_DB = -3.0, 2.0, 35.0  # The lowest, the likeliest and the highest.
_NO_VOICE = 0.04  # The share of the noisy examples that are noise or silence alone.


@dataclasses.dataclass(frozen=True)
class Distortion(Config):
    """The chance that a training example gets each change."""

    shift: float = fraction(0.0)  # Played slower or faster, which moves the pitch.
    resynthesis: float = fraction(0.0)  # Sung again to a random melody, whose pitch is exact.
    colour: float = fraction(0.0)
    noise: float = fraction(0.0)
    balance: bool = False  # Speakers with little audio are sampled more often.


def pitch_windows(
    data: PreparedData,
    contours: Contours,
    spec: AudioSpec,
    span_hz: tuple[float, float],
    clips: Sequence[PreparedClip],
    most_frames: int,
    chances: Distortion,
) -> Examples:
    """Windows that cover every frame of the clips. Changes keep the pitch within `span_hz`."""
    rate, windows = spec.sample_rate, []
    for clip, repeats in zip(clips, _repeats(clips, chances.balance), strict=True):
        frames = spec.frame_count(data.samples(clip, rate))
        size = min(frames, most_frames)
        starts = np.linspace(0, frames - size, -(-frames // most_frames)).round().astype(int)
        windows += [(f"{clip.id}-{n}" if n else clip.id, clip, n, size) for n in starts] * repeats

    def cut(clip: PreparedClip, first: int, frames: int, speed: float = 1.0) -> Batch:
        wave = read_excerpt(data, clip, spec, first, frames, speed)
        hz = contours[clip.id].at(spec.frame_times(frames, first) * speed) * np.float32(speed)
        return {"wave": wave, "hz": hz}

    def vary(index: int, random: Random) -> Batch:
        _, clip, first, frames = windows[index]
        first += random.randint(-frames // 2, frames // 2 + 1)
        is_sung, speed = random.rand() < chances.resynthesis, 1.0
        if random.rand() < chances.shift and not is_sung:
            voiced = np.append(contours[clip.id].hz[contours[clip.id].hz > 0], 200.0)
            limits = span_hz[0] / voiced.min(), span_hz[1] / voiced.max()
            speed = float(np.clip(2 ** random.uniform(*_SHIFT_OCTAVES), *limits))
        example = cut(clip, round(first / speed), frames, speed)
        wave, hz = example["wave"], example["hz"]
        if is_sung:
            wave, hz = _sing(wave, hz, spec, span_hz, random)
        if random.rand() < chances.colour:
            wave = _random_channel(wave, rate, random)
        if random.rand() < chances.noise:
            noise = _random_noise(wave, random.triangular(*_SNR_DB), random)
            if random.rand() < _NO_VOICE:
                wave, hz, noise = 0 * wave, 0 * hz, noise * (random.rand() < 0.7)
            wave = wave + noise
        return {"wave": wave.astype(np.float32), "hz": hz}

    sizes = [size for *_, size in windows]
    return Examples(
        [name for name, *_ in windows],
        lambda index: cut(*windows[index][1:]),
        {"hz": sizes, "wave": [excerpt_length(size, spec) for size in sizes]},
        vary if chances != Distortion() else None,
    )


def _sing(
    wave: np.ndarray, hz: np.ndarray, spec: AudioSpec, span_hz: tuple[float, float], random: Random
) -> tuple[np.ndarray, np.ndarray]:
    """The wave on a random melody. Half keep the speech's voicing, and half are all voiced."""
    centres = np.arange(len(hz)) * spec.hop_length + spec.n_fft // 2
    samples = np.arange(len(wave))
    melody = _random_melody(samples / spec.sample_rate, *span_hz, random)
    if random.rand() < 0.5 or not hz.any():
        melody *= np.interp(samples, centres, hz > 0) > 0.5
    sung = _resynthesize(wave, melody, spec.sample_rate, random)
    sung *= np.float32(wave.std() / (sung.std() + 1e-12))
    return sung, melody[centres].astype(np.float32)


def _repeats(clips: Sequence[PreparedClip], balance: bool) -> list[int]:
    """With `balance`, a speaker's share follows the square root of their audio."""
    samples: collections.Counter[str] = collections.Counter()
    for clip in clips:
        samples[clip.speaker] += clip.samples
    most = max(samples.values(), default=0)
    return [round((most / samples[clip.speaker]) ** 0.5) if balance else 1 for clip in clips]


def _random_melody(times: np.ndarray, low_hz: float, high_hz: float, random: Random) -> np.ndarray:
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


def _resynthesize(wave: np.ndarray, hz: np.ndarray, sample_rate: int, random: Random) -> np.ndarray:
    """The wave's changing envelope, or one held timbre, on a source of exactly this pitch."""
    if hz.all() and random.rand() < 0.45:
        return _few_harmonics(hz, sample_rate, random)
    frequencies = np.linspace(0, sample_rate / 2, _FFT // 2 + 1, dtype=np.float32)
    noise = random.standard_normal(len(wave)).astype(np.float32)
    breath = np.float32(10 ** random.uniform(-3, -0.5))
    source = np.where(hz > 0, pulses(np.maximum(hz, 20), sample_rate) + breath * noise, noise)
    speech, excitation = (stft(np.pad(x, _FFT), hann(_FFT), _FFT // 2) for x in (wave, source))
    power = scipy.ndimage.gaussian_filter1d(np.abs(speech) ** 2, 110 / frequencies[1], axis=1)
    if hz.all() and random.rand() < 0.5:
        power = power[power.sum(axis=1).argmax()]
    elif hz.all():  # From a bright buzz to a dull hum.
        rolloff = random.uniform(0, 6)
        power = np.maximum(frequencies / np.float32(hz.mean()), 1) ** -np.float32(rolloff)
    return istft(excitation * np.sqrt(power), hann(_FFT), _FFT // 2)[_FFT : _FFT + len(wave)]


def _few_harmonics(hz: np.ndarray, sample_rate: int, random: Random) -> np.ndarray:
    """A pure tone, a flute or a reed. With enough harmonics, the first may be missing."""
    count = min(random.choice([1, 1, 2, 3, 4, 6, 9]), int(sample_rate / 2 / hz.max()))
    numbers = np.arange(1, count + 1, dtype=np.float32)
    strengths = numbers ** -random.uniform(0, 2) * np.exp(random.normal(0, 0.7, count))
    if count >= 4 and random.rand() >= 0.7:
        strengths[0] = 0
    elif random.rand() >= 0.8:  # Odd harmonics alone.
        strengths[1::2] = 0
    phase = (2 * np.pi * (np.cumsum(hz / sample_rate) % 1)).astype(np.float32)
    starts = random.uniform(0, 2 * np.pi, (count, 1)).astype(np.float32)
    return strengths.astype(np.float32) @ np.sin(numbers[:, None] * phase + starts)


def _random_channel(wave: np.ndarray, sample_rate: int, random: Random) -> np.ndarray:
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


def _random_noise(wave: np.ndarray, snr_db: float, random: Random) -> np.ndarray:
    """Noise between white and brown, `snr_db` below the wave."""
    size = scipy.fft.next_fast_len(len(wave), real=True)
    bins = np.arange(size // 2 + 1, dtype=np.float32) + np.float32(random.uniform(10, 200))
    slope = np.float32(max(random.uniform(-0.5, 1), 0))
    spectrum = random.standard_normal(2 * len(bins)).astype(np.float32).view(np.complex64)
    noise = scipy.fft.irfft(spectrum * bins**-slope, size)[: len(wave)]
    return noise * np.float32(wave.std() / noise.std() * 10 ** (-snr_db / 20))
