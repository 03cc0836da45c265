"""Examples that are a window of a clip's sound with its pitch, for models that make mels."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from jaxtts.audio.contour import Contour, bridged
from jaxtts.audio.mel import excerpt, excerpt_length
from jaxtts.audio.spec import AudioSpec
from jaxtts.data.contours import Contours
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.prepared import PreparedClip, PreparedData

CLIPS_IN_MEMORY = 20_000  # Without their waves.


def sound_windows(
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

    @functools.lru_cache(CLIPS_IN_MEMORY)
    def by_frame(index: int) -> Batch:
        clip, count = clips[index], frames[index]
        pitch = frame_pitch(contours.get(clip.id), count, spec, usual_octaves)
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
        room, beyond = count - size, size // 4
        first = min(max(random.randint(-beyond, room + beyond + 1), 0), room)
        return load(index, first) if speed == 1 else played_at(speed, index, first, size)

    def played_at(speed: float, index: int, first: int, size: int) -> Batch:
        nearest = np.minimum((first + np.arange(size) + 0.5) * speed, frames[index] - 1).astype(int)
        part = {name: values[nearest] for name, values in by_frame(index).items()}
        part["hz"] *= speed
        part["octaves"] += math.log2(speed)
        span = first * spec.hop_length - spec.pad_length, excerpt_length(size, spec)
        wave = data.stretch(clips[index], *span, spec.sample_rate / speed)
        return part | {"wave": wave, "first": np.int32(first)}

    lengths = {"hz": sizes, "octaves": sizes, "wave": [excerpt_length(n, spec) for n in sizes]}
    lengths |= {"label": sizes} if labels else {}
    return Examples([clip.id for clip in clips], load, lengths, vary if window else None)


def frame_pitch(contour: Contour | None, frames: int, spec: AudioSpec, usual: float) -> Batch:
    """`hz`, which is 0 at unvoiced frames, and `octaves`, which runs on through them."""
    hz = contour.at(spec.frame_times(frames)) if contour else np.zeros(frames, np.float32)
    return {"hz": hz, "octaves": bridged(np.log2(np.maximum(hz, 1)), hz > 0, usual)}
