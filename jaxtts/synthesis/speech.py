"""What a voice has said, and the ways to keep it."""

import base64
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from jaxtts.audio.writing import audio_bytes, write_audio
from jaxtts.errors import InputError
from jaxtts.io.paths import as_path
from jaxtts.synthesis.timing_files import READABLE, write_timings
from jaxtts.synthesis.timings import Mark, Timings, Word


@dataclasses.dataclass(frozen=True)
class Speech:
    """Mono audio: `wave` is float32, between -1 and 1. In a notebook it shows as a player."""

    wave: np.ndarray
    sample_rate: int
    words: Sequence[Word] = ()
    marks: Sequence[Mark] = ()
    _timings: Timings | None = dataclasses.field(default=None, repr=False)
    _stopped: bool = dataclasses.field(default=True, repr=False)  # Or else it was cut off.

    def save(self, path: str | os.PathLike[str] | BinaryIO, format: str | None = None) -> None:
        """Writes a `.wav`, `.flac`, `.ogg`, `.opus`, `.mp3` or `.m4a` file.

        A file object gets the `format`, such as "mp3", or else that of its name, or else WAV.
        """
        wanted = f".{format.lower().removeprefix('.')}" if format else None
        if isinstance(path, str | os.PathLike):
            if wanted not in (None, as_path(path).suffix.lower()):
                raise InputError(f"{path} is no name for {format}. End it with {wanted}.")
            write_audio(as_path(path), self.wave, self.sample_rate)
        else:
            suffix = wanted or Path(str(getattr(path, "name", ""))).suffix or ".wav"
            path.write(audio_bytes(self.wave, self.sample_rate, Path(f"speech{suffix}")))

    def save_timings(self, path: str | os.PathLike[str], *, cues: str = READABLE) -> None:
        """Writes the words to a `.json`, `.srt`, `.vtt` or `.TextGrid` file.

        With `cues="word"`, subtitles show one word at a time.
        """
        words, seconds = list(self.words), len(self.wave) / self.sample_rate
        known = self._timings or Timings(sentences=[[word] for word in words])
        timings = dataclasses.replace(known, words=words, marks=list(self.marks))
        write_timings(as_path(path), timings, seconds, cues)

    def _repr_html_(self) -> str:
        content = base64.b64encode(audio_bytes(self.wave, self.sample_rate, Path("speech.wav")))
        return f'<audio controls src="data:audio/wav;base64,{content.decode()}"></audio>'
