"""A folder of teacher-forced mels: `ID.npy`, the `ID.wav` that it was made from, and `gta.json`."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile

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
from jaxtts.errors import InputError
from jaxtts.io.paths import fetched
from jaxtts.io.records import write_record
from jaxtts.io.storage import digest, remove

_CURE = "Make the folder with the `gta` command of experiments/tacotron.py or parallel.py."
_SLACK_FRAMES = 2  # Tools differ in whether a last, partial frame counts.


@dataclasses.dataclass(frozen=True)
class GtaFolder:
    folder: Path
    spec: AudioSpec
    _copies: dict[str, Path] = dataclasses.field(default_factory=dict, init=False, compare=False)

    def begin(self) -> None:
        remove(self.folder / CHECKSUMS)
        record_spec(self.folder, self.spec)

    def finish(self, names: Iterable[str]) -> None:
        """Stores the checksums of those of these clips that it holds, from any command."""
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
            sound = soundfile.info(self._local(f"{name}.wav"))
        except (soundfile.SoundFileError, FileNotFoundError):
            raise InputError(f"{path} is missing or damaged. {_CURE}") from None
        frames = self.spec.frame_count(sound.frames)
        if sound.samplerate != self.spec.sample_rate or abs(frames - len(mel)) > _SLACK_FRAMES:
            raise InputError(
                f"{path} has {frames} frames at {sound.samplerate} Hz, but its mel has "
                f"{len(mel)} and the vocoder's rate is {self.spec.sample_rate} Hz. {_CURE}"
            )
        return len(mel), digest(mel.tobytes())

    def segment(self, name: str, first: int, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """These frames and their samples, with silence beyond the end. It reads only that part."""
        spec, stored = self.spec, np.load(self._local(f"{name}.npy"), mmap_mode="r")
        part = stored.reshape(spec.n_mels, -1)[:, first : first + frames].T
        mel = np.full((frames, spec.n_mels), spec.silence, np.float32)
        mel[: len(part)] = part
        wave, _ = soundfile.read(
            self._local(f"{name}.wav"),
            frames * spec.hop_length,
            first * spec.hop_length,
            dtype="float32",
            always_2d=True,
            fill_value=0,
        )
        return mel, wave.mean(axis=1)

    def _local(self, file: str) -> Path:
        """A bucket is asked once for each file, and not at every step."""
        if file not in self._copies:
            self._copies[file] = fetched(self.folder / file)
        return self._copies[file]
