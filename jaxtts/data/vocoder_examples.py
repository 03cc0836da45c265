"""Examples for a vocoder: a segment of a recording, and what its mel is to be made from.

Each holds `wave`, and either a teacher-forced `mel` or `context`, which is the wave with the
samples around it that its frames see. So the mel is a cut from the whole recording's.
"""

import dataclasses
import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import scipy.io.wavfile
from jaxtyping import Array

from jaxtts.audio.mel import excerpt_length
from jaxtts.audio.mel_files import (
    CHECKSUMS,
    check_recorded_spec,
    check_unchanged,
    read_mel,
    record_spec,
)
from jaxtts.audio.recording import to_pcm
from jaxtts.audio.spec import AudioSpec
from jaxtts.audio.writing import write_audio
from jaxtts.bundle.arrays import write_array
from jaxtts.data.columns import WAVE_BLOCK, Column
from jaxtts.data.examples import Examples
from jaxtts.data.playback import Playback
from jaxtts.data.prepared import FULL_SCALE, PreparedClip, PreparedData
from jaxtts.data.table import Batch, Draws, Indices, Plan, Sizes, Table, Window, zero_outside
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
        mel, (rate, pcm) = self.mel(name), self._wav(name)
        frames = self.spec.frame_count(len(pcm))
        if rate != self.spec.sample_rate or abs(frames - len(mel)) > _SLACK_FRAMES:
            raise InputError(
                f"{self.folder / name}.wav has {frames} frames at {rate} Hz, but its mel has "
                f"{len(mel)} and the vocoder's rate is {self.spec.sample_rate} Hz. {_CURE}"
            )
        return len(mel), digest(mel.tobytes())

    def mel(self, name: str) -> np.ndarray:
        return read_mel(self._local(f"{name}.npy"), self.spec)

    def pcm(self, name: str) -> np.ndarray:
        """One channel of 16-bit samples, whatever the file has."""
        samples = self._wav(name)[1]
        scale = 1 if samples.dtype.kind == "f" else 2 ** (8 * samples.itemsize - 1)
        wave = samples.reshape(len(samples), -1).mean(axis=1) / scale
        return to_pcm(wave - (samples.dtype.kind == "u"))

    def _wav(self, name: str) -> tuple[int, np.ndarray]:
        try:
            with warnings.catch_warnings(action="ignore"):  # Of the tags in the file.
                return scipy.io.wavfile.read(self._local(f"{name}.wav"))
        except Exception:  # SciPy fails in many ways.
            raise InputError(f"{self.folder / name}.wav is missing or damaged. {_CURE}") from None

    def _local(self, file: str) -> Path:
        """A bucket is asked once for each file."""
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
        for row, clip in enumerate(clips):
            count = int(self.frames[clip.id] / self.spec.frame_rate // _SPAN_SECONDS) + 1
            starts = max(self.frames[clip.id] - size, 0) + 1
            edges = np.linspace(0, starts, min(count, starts) + 1).astype(int)
            spans += [(row, low, high, size) for low, high in itertools.pairwise(edges)]
        table = _SegmentTable(self, clips, spans, gain_db, dither)
        return Examples._of([clips[row].id for row, *_ in spans], table)

    def from_the_start(self, clips: Sequence[PreparedClip], most: int) -> Examples:
        """The first `most` frames of each clip."""
        sizes = [max(min(self.frames[clip.id], most), _MIN_FRAMES) for clip in clips]
        table = _SegmentTable(self, clips, [(row, 0, 1, size) for row, size in enumerate(sizes)])
        return Examples._of([clip.id for clip in clips], table)


class _SegmentTable(Table):
    """A span is a clip's number, the range of its first frame, and its number of frames."""

    def __init__(
        self,
        source: Segments,
        clips: Sequence[PreparedClip],
        spans: Sequence[tuple[int, int, int, int]],
        gain_db: float = 0.0,
        dither: bool = False,
    ) -> None:
        super().__init__()
        self._spec, self._gain_db, self._dither = source.spec, gain_db, dither
        self._spans = np.array(spans, np.int64).reshape(-1, 4)
        spec, gta, sizes = source.spec, source.gta, self._spans[:, 3]
        self.lengths = {"wave": (sizes * spec.hop_length).tolist()}
        self._playback = None if gta else Playback(source.data, clips, spec.sample_rate)
        if self._playback:
            self.columns = {"wave": self._playback.column}
            self.lengths["context"] = excerpt_length(sizes, spec).tolist()
        elif gta:
            ids = [clip.id for clip in clips]
            self.columns = {
                "wave": Column.spooled(map(gta.pcm, ids), np.int16, (WAVE_BLOCK,)),
                "mel": Column.spooled(map(gta.mel, ids), np.float32, (1, spec.n_mels)),
            }
            self.lengths["mel"] = sizes.tolist()

    def plan(self, indices: Indices, draws: Draws | None) -> Plan:
        spec, (clips, first, end, size) = self._spec, self._spans[indices].T
        gain = np.ones(len(indices))
        if draws is not None:
            first = first + (draws[0] * (end - first)).astype(np.int64)
            gain = 10 ** (self._gain_db * (2 * draws[1] - 1) / 20)
        start = first * spec.hop_length
        if self._playback:
            context = start - spec.pad_length, excerpt_length(size, spec)
            return self._playback.plan(clips, *context) | {"gain": gain}
        return {
            "wave": Window(clips, start, size * spec.hop_length),
            "mel": Window(clips, first, size),
            "real_frames": self.columns["mel"].lengths[clips] - first,
            "gain": gain,
        }

    def room(self, sizes: Sizes) -> Sizes:
        return {"wave": self._playback.room(sizes["context"])} if self._playback else sizes

    def finish(self, example: Batch, sizes: Sizes, key: Array | None) -> Batch:
        spec = self._spec
        if self._playback:
            example = self._playback.finish(example, sizes["context"])
            example["context"], example["context_length"] = example["wave"], example["wave_length"]
            example["wave_length"] -= spec.n_fft - spec.hop_length
            wave = example["wave"][spec.pad_length :][: sizes["wave"]]
            wave = zero_outside(wave, 0, example["wave_length"])
        else:
            wave = example["wave"] / np.float32(FULL_SCALE)
        headroom = _HIGHEST_PEAK / jnp.abs(wave).max(initial=1e-6)
        gain = jnp.minimum(example.pop("gain"), jnp.maximum(headroom, 1))
        if self._playback:
            example["context"] *= gain
        else:
            is_real = jnp.arange(sizes["mel"])[:, None] < example.pop("real_frames")
            mel = jnp.where(is_real, example["mel"] + jnp.log(gain) / spec.log_unit, spec.silence)
            example["mel"] = jnp.where(gain == 1, mel, mel.clip(spec.silence))
        example["wave"] = gain * wave
        if self._dither and key is not None:
            example["wave"] += jax.random.normal(key, wave.shape) / FULL_SCALE
        return example
