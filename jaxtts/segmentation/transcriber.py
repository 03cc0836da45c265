"""Has Whisper transcribe windows, and stores each at once, so that a stopped command resumes."""

import functools
import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec

from jaxtts.io.records import read_record, write_record
from jaxtts.io.storage import digest
from jaxtts.segmentation.sentences import Window
from jaxtts.segmentation.stretches import LongRecording, Stretch
from jaxtts.segmentation.whisper import Transcript, Whisper
from jaxtts.text.language_choice import ENGLISH, named
from jaxtts.text.tokenizer import Tokenizer

_log = logging.getLogger(__name__)


class _Stored(msgspec.Struct):
    windows: dict[str, Transcript]  # By a hash of the sound, the model and the language.


def read_transcripts(path: Path) -> dict[str, Transcript]:
    if not path.exists():
        return {}
    return read_record(path, "transcripts", "Delete it to start again.", _Stored).windows


class Transcriber:
    def __init__(self, model: str, language: str | None) -> None:
        self._model, self._language = model, language

    @functools.cached_property
    def _whisper(self) -> Whisper:
        _log.info("Loading %s. A model from the hub is downloaded on its first use.", self._model)
        return Whisper(self._model)

    def language(self, recording: LongRecording, sample: Sequence[Sequence[Stretch]]) -> str:
        """The one that was given, or else the one that Whisper hears in these windows."""
        if self._language:
            return self._language
        code = self._whisper.language(list(map(recording.joined, sample)))
        return ENGLISH if code == "en" else code

    def settle(self, language: str) -> None:
        """A corpus has one language, and Whisper would guess badly in a short recording."""
        if not self._language:
            _log.info("The speech is in %s.", named([language]))
        self._language = language

    def window(
        self, recording: LongRecording, tokenizer: Tokenizer, store: Path, group: Sequence[Stretch]
    ) -> Window:
        wave, stored = recording.joined(group), read_transcripts(store)
        if (key := digest(wave.tobytes(), self._model, tokenizer.language)) not in stored:
            stored[key] = self._whisper(wave, tokenizer.language)
            write_record(store, "transcripts", msgspec.to_builtins(_Stored(stored)))
        return Window(recording, group, stored[key], tokenizer)
