"""Examples for a vocoder: a stretch of a recording, and what its mel is to be made from.

Each holds `wave`, and either `mel` or `context`, which is the wave with the samples around it
that its frames see. So the mel is a cut from the whole recording's.
"""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from jaxtts.audio.mel import excerpt_length
from jaxtts.audio.spec import AudioSpec
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.gta import GtaFolder
from jaxtts.data.prepared import FULL_SCALE, PreparedClip, PreparedData

_SPAN_SECONDS = 15  # A longer recording counts as several, so that each part is heard as often.
_LEAST_FRAMES = 4
_HIGHEST_PEAK = 0.99


@dataclasses.dataclass(frozen=True)
class Segments:
    data: PreparedData
    spec: AudioSpec
    frames: Mapping[str, int]  # Of each clip.
    gta: GtaFolder | None = None

    def at_random(
        self, clips: Sequence[PreparedClip], size: int, gain_db: float, dither: bool
    ) -> Examples:
        """`size` frames from anywhere in a clip. A shorter clip is padded with silence."""
        spans = []
        for clip in clips:
            count = int(self.frames[clip.id] / self.spec.frame_rate // _SPAN_SECONDS) + 1
            starts = max(self.frames[clip.id] - size, 0) + 1
            edges = np.linspace(0, starts, min(count, starts) + 1).astype(int)
            spans += [(clip, low, high) for low, high in zip(edges, edges[1:], strict=False)]

        def vary(index: int, random: np.random.RandomState) -> Batch:
            clip, low, high = spans[index]
            example = self._cut(clip, random.randint(low, high), size)
            gain = 10 ** (random.uniform(-gain_db, gain_db) / 20)
            room = _HIGHEST_PEAK / max(np.abs(example["wave"]).max(), 1e-6)
            example = self._louder(example, np.float32(min(gain, max(room, 1))))
            if dither:
                noise = random.standard_normal(len(example["wave"])) / FULL_SCALE
                example["wave"] = example["wave"] + noise.astype(np.float32)
            return example

        def load(index: int) -> Batch:
            return self._cut(spans[index][0], spans[index][1], size)

        return Examples([clip.id for clip, _, _ in spans], load, vary=vary)

    def from_the_start(self, clips: Sequence[PreparedClip], most: int) -> Examples:
        """The first `most` frames of each clip."""
        sizes = [max(min(self.frames[clip.id], most), _LEAST_FRAMES) for clip in clips]
        lengths = {"wave": [size * self.spec.hop_length for size in sizes]}
        if self.gta:
            lengths["mel"] = sizes
        else:
            lengths["context"] = [excerpt_length(size, self.spec) for size in sizes]
        return Examples([c.id for c in clips], lambda i: self._cut(clips[i], 0, sizes[i]), lengths)

    def _cut(self, clip: PreparedClip, first: int, size: int) -> Batch:
        if self.gta:
            return dict(zip(["mel", "wave"], self.gta.segment(clip.id, first, size), strict=True))
        spec = self.spec
        start, samples = first * spec.hop_length - spec.pad_length, excerpt_length(size, spec)
        context = self.data.stretch(clip, start, samples, spec.sample_rate)
        return {"context": context, "wave": context[spec.pad_length :][: size * spec.hop_length]}

    def _louder(self, example: Batch, gain: np.float32) -> Batch:
        louder = {name: gain * values for name, values in example.items()}
        if "mel" in example and gain != 1:
            shifted = example["mel"] + np.float32(np.log(gain) / self.spec.log_unit)
            louder["mel"] = np.maximum(shifted, np.float32(self.spec.silence))
        return louder
