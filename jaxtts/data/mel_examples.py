"""Examples for the models that make mels: a window of a clip's audio, with its F0 and prosody."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from jaxtts.audio.contour import Contour, interpolate_unvoiced
from jaxtts.audio.mel import excerpt, excerpt_length
from jaxtts.audio.spec import AudioSpec
from jaxtts.data.annotations import Alignments, Contours, frame_durations, timed_tokens
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.text.folding import fold_marks
from jaxtts.text.symbols import Symbols

_CLIPS_IN_MEMORY = 20_000  # Without their waves.
_TYPICAL_AMPLITUDE = 0.02  # Of levelled speech.
_ENERGY_UNIT = 1.5
_AMPLITUDE_FLOOR = 1e-4


def read_excerpt(
    data: PreparedData, clip: PreparedClip, spec: AudioSpec, first: int, frames: int, speed: float
) -> np.ndarray:
    """The samples that these mel frames see, if the clip is played at this `speed`."""
    start = first * spec.hop_length - spec.pad_length
    return data.read_samples(clip, start, excerpt_length(frames, spec), spec.sample_rate / speed)


def audio_windows(
    data: PreparedData,
    clips: Sequence[PreparedClip],
    spec: AudioSpec,
    window: int | None,
    contours: Contours,
    usual_octaves: float,
    labels: Callable[[PreparedClip, int], np.ndarray] | None = None,
    speed_spread: float = 0.0,
) -> Examples:
    """With a `window`, training takes that many frames from anywhere in each clip.

    Each example has `hz` and `octaves` for each frame, the `wave` that those frames see, and the
    number of the `first` of them. A clip that `contours` lacks counts as unvoiced. With
    `labels(clip, frames)`, each frame also has a `label`. With a `speed_spread`, training
    plays each window up to that share faster or slower, which also moves its pitch and formants.
    """
    frames = [spec.frame_count(data.samples(clip, spec.sample_rate)) for clip in clips]
    sizes = [min(count, window or count) for count in frames]

    @functools.lru_cache(_CLIPS_IN_MEMORY)
    def by_frame(index: int) -> Batch:
        clip, count = clips[index], frames[index]
        pitch = _frame_f0(contours.get(clip.id), count, spec, usual_octaves)
        return pitch | {"label": labels(clip, count)} if labels else pitch

    def load(index: int, first: int = 0) -> Batch:
        wave, size = data.wave(clips[index], spec.sample_rate), sizes[index]
        part = {name: values[first : first + size] for name, values in by_frame(index).items()}
        return part | {"wave": excerpt(wave, first, size, spec), "first": np.int32(first)}

    def vary(index: int, random: np.random.RandomState) -> Batch:
        # Starts beyond the ends are pulled in, or the first and last frames would be rare.
        speed = 1 + random.uniform(-speed_spread, speed_spread) if speed_spread else 1
        count = max(int(frames[index] / speed), 1)
        size = min(sizes[index], count)
        last, beyond = count - size, size // 4
        first = min(max(random.randint(-beyond, last + beyond + 1), 0), last)
        return load(index, first) if speed == 1 else load_at_speed(speed, index, first, size)

    def load_at_speed(speed: float, index: int, first: int, size: int) -> Batch:
        nearest = np.minimum((first + np.arange(size) + 0.5) * speed, frames[index] - 1).astype(int)
        part = {name: values[nearest] for name, values in by_frame(index).items()}
        part["hz"] *= speed
        part["octaves"] += math.log2(speed)
        wave = read_excerpt(data, clips[index], spec, first, size, speed)
        return part | {"wave": wave, "first": np.int32(first)}

    lengths = {"hz": sizes, "octaves": sizes, "wave": [excerpt_length(n, spec) for n in sizes]}
    lengths |= {"label": sizes} if labels else {}
    return Examples([clip.id for clip in clips], load, lengths, vary if window else None)


def _frame_f0(contour: Contour | None, frames: int, spec: AudioSpec, default: float) -> Batch:
    """`hz`, which is 0 at unvoiced frames, and `octaves`, which is interpolated there."""
    hz = contour.at(spec.frame_times(frames)) if contour else np.zeros(frames, np.float32)
    return {"hz": hz, "octaves": interpolate_unvoiced(np.log2(np.maximum(hz, 1)), hz > 0, default)}


@dataclasses.dataclass(frozen=True)
class ProsodyData:
    """Gives the parallel model each clip's tokens and prosody, beside a window of its audio."""

    data: PreparedData
    alignments: Alignments
    contours: Contours
    symbols: Symbols
    spec: AudioSpec
    usual_octaves: float  # For a clip with no voiced frame.
    speakers: Sequence[str] = ()  # If the model tells them apart.

    def examples(self, clips: Sequence[PreparedClip], window: int | None = None) -> Examples:
        spec, contours = self.spec, self.contours
        audio = audio_windows(self.data, clips, spec, window, contours, self.usual_octaves)
        texts = [self._tokens(clip) for clip in clips]
        cache = functools.lru_cache(_CLIPS_IN_MEMORY)
        prosody = cache(lambda index: self._prosody(clips[index], *texts[index]))

        def load(index: int, random: np.random.RandomState | None = None) -> Batch:
            part = audio.vary(index, random) if random and audio.vary else audio.load(index)
            return {**prosody(index), **part}

        by_token = "tokens", "durations", "token_octaves", "token_energy"
        lengths = dict.fromkeys(by_token, [len(tokens) for tokens, _ in texts])
        return Examples(audio.ids, load, {**lengths, **audio.lengths}, load if window else None)

    def _tokens(self, clip: PreparedClip) -> tuple[np.ndarray, np.ndarray]:
        ids, ends = timed_tokens(self.alignments.clips[clip.id], self.symbols)
        tokens, kept = fold_marks(ids, self.symbols)
        return tokens, ends[kept]

    def _prosody(self, clip: PreparedClip, tokens: np.ndarray, ends: np.ndarray) -> Batch:
        spec, wave = self.spec, self.data.wave(clip, self.spec.sample_rate)
        frames = spec.frame_count(len(wave))
        durations = frame_durations(ends, frames, spec)
        octaves = _frame_f0(self.contours[clip.id], frames, spec, self.usual_octaves)["octaves"]
        hops = np.resize(wave, (frames, spec.hop_length))
        energy = np.log((hops.std(axis=1) + _AMPLITUDE_FLOOR) / _TYPICAL_AMPLITUDE) / _ENERGY_UNIT
        return {
            "tokens": tokens,
            "durations": durations,
            "token_octaves": token_means(octaves, durations),
            "token_energy": token_means(energy, durations),
            "speaker": np.int32(self.speakers.index(clip.speaker) if self.speakers else 0),
        }


def token_means(values: np.ndarray, durations: np.ndarray) -> np.ndarray:
    """The mean over each token's frames. A token with no duration takes the frame it is at."""
    ends = np.cumsum(durations, dtype=np.float64)
    starts = np.clip(ends - np.maximum(durations, 0.01), 0, len(values) - 0.01)
    ends = np.clip(ends, starts + 0.01, len(values))
    running = np.append(0, np.cumsum(values, dtype=np.float64))
    first, last = (np.interp(edge, np.arange(len(running)), running) for edge in (starts, ends))
    return ((last - first) / (ends - starts)).astype(np.float32)
