"""Examples for the pitch extractor: windows of audio with their pitch, varied in training."""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxtts.audio.mel import excerpt_length
from jaxtts.audio.spec import AudioSpec
from jaxtts.config import Config, fraction
from jaxtts.data import distortion
from jaxtts.data.contours import Contours
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.prepared import PreparedClip, PreparedData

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
    balance: bool = False  # Speakers with little audio are heard more often.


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
        start = first * spec.hop_length - spec.pad_length
        wave = data.stretch(clip, start, excerpt_length(frames, spec), rate / speed)
        hz = contours[clip.id].at(spec.frame_times(frames, first) * speed) * np.float32(speed)
        return {"wave": wave, "hz": hz}

    def vary(index: int, random: np.random.RandomState) -> Batch:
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
            wave, hz = _sung(wave, hz, spec, span_hz, random)
        if random.rand() < chances.colour:
            wave = distortion.coloured(wave, rate, random)
        if random.rand() < chances.noise:
            noise = distortion.noise_like(wave, random.triangular(*_SNR_DB), random)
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


def _sung(
    wave: np.ndarray,
    hz: np.ndarray,
    spec: AudioSpec,
    span_hz: tuple[float, float],
    random: np.random.RandomState,
) -> tuple[np.ndarray, np.ndarray]:
    """Half keep the speech's voicing, and half are voiced throughout."""
    centres = np.arange(len(hz)) * spec.hop_length + spec.n_fft // 2
    places = np.arange(len(wave))
    melody = distortion.melody(places / spec.sample_rate, *span_hz, random)
    if random.rand() < 0.5 or not hz.any():
        melody *= np.interp(places, centres, hz > 0) > 0.5
    sung = distortion.resynthesised(wave, melody, spec.sample_rate, random)
    sung *= np.float32(wave.std() / (sung.std() + 1e-12))
    return sung, melody[centres].astype(np.float32)


def _repeats(clips: Sequence[PreparedClip], balance: bool) -> list[int]:
    """With `balance`, a speaker's share follows the square root of their audio."""
    samples: collections.Counter[str] = collections.Counter()
    for clip in clips:
        samples[clip.speaker] += clip.samples
    most = max(samples.values(), default=0)
    return [round((most / samples[clip.speaker]) ** 0.5) if balance else 1 for clip in clips]
