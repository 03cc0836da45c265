"""Examples for the pitch extractor: windows of audio with their F0.

Training distorts them at random, so that the model copes with voices unlike those of its data.
"""

import collections
import dataclasses
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxtts.audio.distortion import (
    Random,
    random_channel,
    random_melody,
    random_noise,
    resynthesize,
)
from jaxtts.audio.spec import AudioSpec
from jaxtts.config import Config, fraction
from jaxtts.data.annotations import Contours
from jaxtts.data.examples import Examples
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.table import Batch, Draws, Indices, Plan, Sizes, zero_outside
from jaxtts.data.windows import Windows

_LOWEST_SHIFT, _HIGHEST_SHIFT = -1.0, 0.8  # In octaves.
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


class PitchWindows(Windows):
    """Windows that cover every frame of the clips. Changes keep the pitch within `span_hz`."""

    mirrors_ends = False

    def __init__(
        self,
        data: PreparedData,
        contours: Contours,
        spec: AudioSpec,
        span_hz: tuple[float, float],
        clips: Sequence[PreparedClip],
        most_frames: int,
        chances: Distortion,
    ) -> None:
        counts = [spec.frame_count(data.samples(clip, spec.sample_rate)) for clip in clips]
        hz = [contours[c.id].at(spec.frame_times(n)) for c, n in zip(clips, counts, strict=True)]
        fastest = 2**_HIGHEST_SHIFT if chances.shift else None
        super().__init__(data, clips, spec, {"hz": hz}, most_frames, fastest)
        self._span_hz, self._chances = span_hz, chances
        voiced = [np.append(pitches[pitches > 0], 200.0) for pitches in hz]
        self._speed_limits = span_hz / np.reshape([(x.min(), x.max()) for x in voiced], (-1, 2))
        windows = []
        by_clip = speaker_repeats(clips) if chances.balance else [1] * len(clips)
        for row, repeats in enumerate(by_clip):
            starts = np.linspace(0, counts[row] - self.sizes[row], -(-counts[row] // most_frames))
            windows += [(row, round(start)) for start in starts] * repeats
        self._clips, self._starts = np.array(windows, np.int64).reshape(-1, 2).T
        self._ids = [f"{clips[row].id}-{n}" if n else clips[row].id for row, n in windows]
        self.set_sizes(self.sizes[self._clips])

    def examples(self) -> Examples:
        return Examples._of(self._ids, self)

    def plan(self, indices: Indices, draws: Draws | None) -> Plan:
        clips, first, size = self._clips[indices], self._starts[indices], self.sizes[indices]
        if draws is None or self._chances == Distortion():
            return self.plan_windows(clips, first, size, 1.0)
        is_sung = draws[0] < self._chances.resynthesis
        speed = 2 ** (_LOWEST_SHIFT + draws[1] * (_HIGHEST_SHIFT - _LOWEST_SHIFT))
        speed = np.clip(speed, *self._speed_limits[clips].T)
        speed = np.where(is_sung | (draws[2] >= self._chances.shift), 1.0, speed)
        first = np.rint((first + (draws[3] - 0.5) * size) / speed).astype(np.int64)
        return self.plan_windows(clips, first, size, speed) | {"is_sung": is_sung}

    def finish(self, example: Batch, sizes: Sizes, key: Array | None) -> Batch:
        example, chances = super().finish(example, sizes, key), self._chances
        if key is None or chances == Distortion():
            return example
        wave, hz, random = example["wave"], example["hz"], Random(key)
        is_sung, length = example.pop("is_sung"), example["wave_length"]

        def level(wave: Array) -> Array:
            return wave.std(where=jnp.arange(len(wave)) < length)

        if chances.resynthesis:
            sung, melody = self._sing(wave, hz, random)
            wave = jnp.where(is_sung, sung * level(wave) / (level(sung) + 1e-12), wave)
            hz = jnp.where(is_sung, melody, hz)
        if chances.colour:
            coloured = random_channel(wave, self.spec.sample_rate, random)
            wave = jnp.where(random.chance(chances.colour), coloured, wave)
        if chances.noise:
            is_noisy, snr_db = random.chance(chances.noise), random.triangular(*_SNR_DB)
            has_voice = ~(is_noisy & random.chance(_NO_VOICE))
            is_noisy &= has_voice | random.chance(0.7)
            noise = random_noise(len(wave), random) * level(wave) * 10 ** (-snr_db / 20)
            wave, hz = has_voice * wave + is_noisy * noise, has_voice * hz
        wave, hz = zero_outside(wave, 0, length), zero_outside(hz, 0, example["hz_length"])
        return example | {"wave": wave, "hz": hz}

    def _sing(self, wave: Array, hz: Array, random: Random) -> tuple[Array, Array]:
        """The wave on a random melody. Half keep the speech's voicing, and half are all voiced."""
        hop, centre = self.spec.hop_length, self.spec.n_fft // 2
        melody = random_melody(len(wave), self.spec.sample_rate, *self._span_hz, random)
        is_voiced = jnp.pad((hz > 0).repeat(hop), (centre - hop // 2, centre), "edge")[: len(wave)]
        melody *= is_voiced | (random.chance(0.5) & hz.any())
        sung = resynthesize(wave, melody, self.spec.sample_rate, random)
        return sung, melody[centre::hop][: len(hz)]


def speaker_repeats(clips: Sequence[PreparedClip]) -> list[int]:
    """How often to use each clip. A speaker's share follows the root of their audio."""
    samples: collections.Counter[str] = collections.Counter()
    for clip in clips:
        samples[clip.speaker] += clip.samples
    most = max(samples.values(), default=0)
    return [round((most / samples[clip.speaker]) ** 0.5) for clip in clips]
