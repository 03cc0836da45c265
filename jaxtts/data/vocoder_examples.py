"""Examples for a vocoder: a segment of a recording, and what its mel is to be made from.

Each holds `wave`, and either a teacher-forced `mel` or `context`, which is the wave with the
samples around it that its frames see. So the mel is a cut from the whole recording's.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import soundfile

from jaxtts.audio.mel import excerpt_length
from jaxtts.audio.mel_files import (
    CHECKSUMS,
    check_recorded_spec,
    check_unchanged,
    read_mel,
    record_spec,
)
from jaxtts.audio.spec import AudioSpec
from jaxtts.audio.writing import write_audio
from jaxtts.bundle.arrays import write_array
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.mel_examples import read_excerpt
from jaxtts.data.prepared import FULL_SCALE, PreparedClip, PreparedData
from jaxtts.errors import InputError
from jaxtts.io.paths import fetched
from jaxtts.io.records import write_record
from jaxtts.io.storage import digest, remove

_CURE = "Make the folder with the `gta` command of experiments/tacotron.py or parallel.py."
_SLACK_FRAMES = 2  # Tools differ in whether a last, partial frame counts.
_SPAN_SECONDS = 15  # A longer recording counts as several, so that each part is used as often.
_MIN_FRAMES = 4
_HIGHEST_PEAK = 0.99


@dataclasses.dataclass(frozen=True)
class GtaFolder:
    """Teacher-forced mels: `ID.npy`, the `ID.wav` that it was made from, and `gta.json`."""

    folder: Path
    spec: AudioSpec
    _copies: dict[str, Path] = dataclasses.field(default_factory=dict, init=False, compare=False)

    def begin(self) -> None:
        remove(self.folder / CHECKSUMS)
        record_spec(self.folder, self.spec)

    def finish(self, names: Iterable[str]) -> None:
        """Stores the checksums of these clips' files, whichever command wrote them."""
        files = [f"{name}.{end}" for name in names for end in ("npy", "wav")]
        write_record(self.folder / CHECKSUMS, "gta", {}, files=files)

    def write(self, name: str, mel: np.ndarray, wave: np.ndarray) -> None:
        write_audio(self.folder / f"{name}.wav", wave, self.spec.sample_rate)
        write_array(self.folder / f"{name}.npy", np.ascontiguousarray(mel.T, np.float32))

    def check(self) -> None:
        if not self.folder.is_dir():
            raise InputError(f"There is no folder {self.folder}. {_CURE}")
        check_recorded_spec(self.folder, self.spec)
        check_unchanged(self.folder)

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.npy").is_file()

    def survey(self, name: str) -> tuple[int, str]:
        """Checks a pair, and returns its number of frames and a hash of its mel."""
        mel, path = read_mel(self._local(f"{name}.npy"), self.spec), self.folder / f"{name}.wav"
        try:
            info = soundfile.info(self._local(f"{name}.wav"))
        except (soundfile.SoundFileError, FileNotFoundError):
            raise InputError(f"{path} is missing or damaged. {_CURE}") from None
        frames = self.spec.frame_count(info.frames)
        if info.samplerate != self.spec.sample_rate or abs(frames - len(mel)) > _SLACK_FRAMES:
            raise InputError(
                f"{path} has {frames} frames at {info.samplerate} Hz, but its mel has "
                f"{len(mel)} and the vocoder's rate is {self.spec.sample_rate} Hz. {_CURE}"
            )
        return len(mel), digest(mel.tobytes())

    def segment(self, name: str, first: int, frames: int) -> Batch:
        """These frames and their samples, with silence beyond the end. It reads only that part."""
        spec, stored = self.spec, np.load(self._local(f"{name}.npy"), mmap_mode="r")
        part = stored.reshape(spec.n_mels, -1)[:, first : first + frames].T
        mel = np.full((frames, spec.n_mels), spec.silence, np.float32)
        mel[: len(part)] = part
        span = frames * spec.hop_length, first * spec.hop_length
        path = self._local(f"{name}.wav")
        wave, _ = soundfile.read(path, *span, dtype="float32", always_2d=True, fill_value=0)
        return {"mel": mel, "wave": wave.mean(axis=1)}

    def _local(self, file: str) -> Path:
        """A bucket is asked once for each file, and not at every step."""
        if file not in self._copies:
            self._copies[file] = fetched(self.folder / file)
        return self._copies[file]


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
            spans += [(clip, low, high) for low, high in itertools.pairwise(edges)]

        def vary(index: int, random: np.random.RandomState) -> Batch:
            clip, low, high = spans[index]
            example = self._cut(clip, random.randint(low, high), size)
            gain = 10 ** (random.uniform(-gain_db, gain_db) / 20)
            headroom = _HIGHEST_PEAK / max(np.abs(example["wave"]).max(), 1e-6)
            example = self._amplify(example, np.float32(min(gain, max(headroom, 1))))
            if dither:
                noise = random.standard_normal(len(example["wave"])) / FULL_SCALE
                example["wave"] = example["wave"] + noise.astype(np.float32)
            return example

        def load(index: int) -> Batch:
            return self._cut(spans[index][0], spans[index][1], size)

        return Examples([clip.id for clip, _, _ in spans], load, vary=vary)

    def from_the_start(self, clips: Sequence[PreparedClip], most: int) -> Examples:
        """The first `most` frames of each clip."""
        sizes = [max(min(self.frames[clip.id], most), _MIN_FRAMES) for clip in clips]
        lengths = {"wave": [size * self.spec.hop_length for size in sizes]}
        if self.gta:
            lengths["mel"] = sizes
        else:
            lengths["context"] = [excerpt_length(size, self.spec) for size in sizes]
        return Examples([c.id for c in clips], lambda i: self._cut(clips[i], 0, sizes[i]), lengths)

    def _cut(self, clip: PreparedClip, first: int, size: int) -> Batch:
        if self.gta:
            return self.gta.segment(clip.id, first, size)
        spec = self.spec
        context = read_excerpt(self.data, clip, spec, first, size, speed=1)
        return {"context": context, "wave": context[spec.pad_length :][: size * spec.hop_length]}

    def _amplify(self, example: Batch, gain: np.float32) -> Batch:
        louder = {name: gain * values for name, values in example.items()}
        if "mel" in example and gain != 1:
            shifted = example["mel"] + np.float32(np.log(gain) / self.spec.log_unit)
            louder["mel"] = np.maximum(shifted, np.float32(self.spec.silence))
        return louder
