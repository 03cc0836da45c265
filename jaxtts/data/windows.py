"""Windows of audio with values for each of their frames, such as the F0."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxtts.audio.mel import excerpt_length, peak_gain
from jaxtts.audio.spec import AudioSpec
from jaxtts.data.columns import Column
from jaxtts.data.playback import Playback
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.table import Batch, Draws, Indices, Plan, Sizes, Table, Window, zero_outside


class Windows(Table):
    """Training takes `size` frames from anywhere in each clip. Without a size, it takes them all.

    An example has its part of each array in `by_frame`, which must hold `hz`; the `wave` that
    those frames see; and the number of the `first` of them. With `fastest`, training plays each
    window at a speed of its own, which also moves its pitch and formants.
    """

    mirrors_ends = True  # If the mel does. Otherwise there is silence beyond a clip.

    def __init__(
        self,
        data: PreparedData,
        clips: Sequence[PreparedClip],
        spec: AudioSpec,
        by_frame: Mapping[str, Sequence[np.ndarray]],
        size: int | None,
        fastest: float | None = None,
    ) -> None:
        super().__init__()
        self.spec, self._fastest, self._names = spec, fastest, list(by_frame)
        self.playback = Playback(data, clips, spec.sample_rate, fastest)
        self.columns = {name: Column.of(rows) for name, rows in by_frame.items()}
        self.columns["wave"], self.frames = self.playback.column, self.columns["hz"].lengths
        self.set_sizes(np.minimum(self.frames, size or self.frames))
        waves = (data.wave(clip, spec.sample_rate) for clip in clips)
        self._gains = np.array([peak_gain(wave, spec) for wave in waves]) if spec.peak else None

    def set_sizes(self, sizes: np.ndarray) -> None:
        """The frames in each example."""
        self.sizes, self.lengths = sizes, dict.fromkeys(self._names, sizes.tolist())
        self.lengths["wave"] = excerpt_length(sizes, self.spec).tolist()

    def plan(self, indices: Indices, draws: Draws | None) -> Plan:
        if draws is None:
            return self.plan_windows(indices, 0 * indices, self.sizes[indices], 1.0)
        spread = (self._fastest or 1) - 1
        speed = self.playback.nearest_speed(1 + spread * (2 * draws[1] - 1))
        frames = np.maximum(self.frames[indices] / speed, 1).astype(np.int64)
        size = np.minimum(self.sizes[indices], frames)
        # Starts beyond the ends are pulled in, or the first and last frames would be rare.
        last, beyond = frames - size, size // 4
        first = (draws[0] * (last + 2 * beyond + 1)).astype(np.int64) - beyond
        return self.plan_windows(indices, first.clip(0, last), size, speed)

    def plan_windows(self, clips: Indices, first: np.ndarray, size: np.ndarray, speed: Any) -> Plan:
        """`size` frames from `first`, counted in each clip as it is played at this speed."""
        spec, speed = self.spec, self.playback.nearest_speed(np.full(len(clips), speed))
        samples = first * spec.hop_length - spec.pad_length, excerpt_length(size, spec)
        plan = self.playback.plan(clips, *samples, speed) | {"first": first}
        plan |= {f"{name}_length": size for name in self._names}
        if self._gains is not None:
            plan["gain"] = self._gains[clips]
        if not self._fastest:
            return plan | dict.fromkeys(self._names, Window(clips, first, size))
        # Where the first frame's centre lies among the clip's own frames.
        place = spec.seconds_to_frames(spec.frames_to_seconds(first + 0.5) * speed) - 0.5
        window = Window(clips, np.floor(place).astype(np.int64), self._frame_room(size))
        return plan | dict.fromkeys(self._names, window) | {"place": place % 1, "speed": speed}

    def room(self, sizes: Sizes) -> Sizes:
        frames = dict.fromkeys(self._names, int(self._frame_room(sizes["hz"])))
        return {**sizes, **frames, "wave": self.playback.room(sizes["wave"])}

    def _frame_room(self, size: Any) -> Any:
        return size * math.ceil(self._fastest + 0.1) + 2 if self._fastest else size

    def finish(self, example: Batch, sizes: Sizes, key: Array | None) -> Batch:
        is_mirrored = self.mirrors_ends and self.spec.edges == "reflect"
        example = self.playback.finish(example, sizes["wave"], is_mirrored * self.spec.pad_length)
        example["wave"] *= example.pop("gain", 1.0)
        if self._fastest:
            speed = example.pop("speed")
            places = example.pop("place") + speed * jnp.arange(sizes["hz"])
            moved = {name: _at(example[name], places) for name in self._names}
            moved["hz"] *= speed
            if "octaves" in moved:
                moved["octaves"] += jnp.log2(speed)
            example |= {n: zero_outside(x, 0, example["hz_length"]) for n, x in moved.items()}
        return example


def _at(values: Array, places: Array) -> Array:
    """A straight line between two pitches, and otherwise the nearest value."""
    index, share = places.astype(jnp.int32), places % 1
    before, after = values[index], values[index + 1]
    nearest = jnp.where(share < 0.5, before, after)
    if not jnp.issubdtype(values.dtype, jnp.floating):
        return nearest
    return jnp.where((before > 0) & (after > 0), before + share * (after - before), nearest)
