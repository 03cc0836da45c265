"""Examples that are a window of a clip's sound with its pitch, for models that make mels."""

import functools
from collections.abc import Sequence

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
) -> Examples:
    """With a `window`, training takes that many frames from anywhere in each clip.

    Each example has `hz` and `octaves` for each frame, the `wave` that those frames see, and the
    number of the `first` of them. A clip that `contours` lacks counts as unvoiced.
    """
    frames = [spec.frame_count(data.samples(clip, spec.sample_rate)) for clip in clips]
    sizes = [min(count, window or count) for count in frames]

    @functools.lru_cache(CLIPS_IN_MEMORY)
    def pitch(index: int) -> Batch:
        return frame_pitch(contours.get(clips[index].id), frames[index], spec, usual_octaves)

    def load(index: int, first: int = 0) -> Batch:
        wave, size = data.wave(clips[index], spec.sample_rate), sizes[index]
        part = {name: values[first : first + size] for name, values in pitch(index).items()}
        return part | {"wave": excerpt(wave, first, size, spec), "first": np.int32(first)}

    def vary(index: int, random: np.random.RandomState) -> Batch:
        # Starts beyond the ends are pulled in, or the first and last frames would be rare.
        room, beyond = frames[index] - sizes[index], sizes[index] // 4
        return load(index, min(max(random.randint(-beyond, room + beyond + 1), 0), room))

    lengths = {"hz": sizes, "octaves": sizes, "wave": [excerpt_length(n, spec) for n in sizes]}
    return Examples([clip.id for clip in clips], load, lengths, vary if window else None)


def frame_pitch(contour: Contour | None, frames: int, spec: AudioSpec, usual: float) -> Batch:
    """`hz`, which is 0 at unvoiced frames, and `octaves`, which runs on through them."""
    hz = contour.at(spec.frame_times(frames)) if contour else np.zeros(frames, np.float32)
    return {"hz": hz, "octaves": bridged(np.log2(np.maximum(hz, 1)), hz > 0, usual)}
