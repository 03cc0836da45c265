"""A voice that speaks: text to tokens, to a mel, to a wave."""

import dataclasses
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from jaxtts.audio.files import write_audio
from jaxtts.bundle import shipped
from jaxtts.errors import InputError
from jaxtts.places import as_path
from jaxtts.synthesis.acoustic import ParallelSpeaker, Spoken, TacotronSpeaker
from jaxtts.synthesis.custom import CustomSpeaker, is_custom
from jaxtts.synthesis.folder import Parts
from jaxtts.synthesis.script import Piece, script_of
from jaxtts.synthesis.vocoder import Vocoder
from jaxtts.synthesis.writer import GptSpeaker, warn_of_no_stop
from jaxtts.text import espeak
from jaxtts.text.tokenizer import Notes

_log = logging.getLogger(__name__)

_SPEEDS = 0.25, 4.0
_BETWEEN_PIECES = 0.2  # Both in seconds.
_FADE = 0.01


@dataclasses.dataclass(frozen=True)
class Speech:
    """Mono audio: `wave` is float32, between -1 and 1."""

    wave: np.ndarray
    sample_rate: int
    _stopped: bool = dataclasses.field(default=True, repr=False)  # Or else it was cut off.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a 16-bit `.wav` or `.flac` file."""
        write_audio(as_path(path), self.wave, self.sample_rate)


def load_voice(
    folder: str | os.PathLike[str] | None = None, *, code: str | os.PathLike[str] | None = None
) -> "Voice":
    """Loads a folder that `jaxtts voice` or `jaxtts assemble` made, or else the bundled voice.

    For an acoustic model of your own, `code` is the script that defines it, and is run.
    """
    parts = Parts.load(shipped.VOICE if folder is None else as_path(folder))
    return Voice(parts, None if code is None else as_path(code))


class Voice:
    """Get one from `load_voice`. It compiles once for each of a few sizes of sentence."""

    def __init__(self, _parts: Parts, _code: Path | None = None) -> None:
        self._parts, self._spec = _parts, _parts.audio
        self._tokenizer = _parts.acoustic.tokenizer
        self._speaker = _speaker_of(_parts, _code)
        self._vocoder = Vocoder(_parts.vocoder, self._spec, _parts.pitch)
        self._threads = ThreadpoolController()
        if _parts.espeak and _parts.espeak != espeak.version():
            _log.warning(
                "This voice learned from espeak-ng %s. With %s, some words may sound different.",
                *(_parts.espeak, espeak.version()),
            )

    @property
    def sample_rate(self) -> int:
        return self._spec.sample_rate

    def say(self, text: str, *, seed: int = 0, speed: float = 1.0) -> Speech:
        """Speaks text of any length. The same seed gives the same audio.

        What cannot be spoken as written is logged as a warning.

        Raises:
            InputError: if nothing in the text can be spoken.
        """
        notes = Notes()
        script = self._script(text, notes)
        notes.report()
        return self._speech(script, seed, speed)

    def _script(self, text: str, notes: Notes, name: str = "The text") -> list[Piece]:
        return script_of(text, self._parts.acoustic, notes, name)

    def _speech(self, script: Sequence[Piece], seed: int, speed: float) -> Speech:
        waves, stops = zip(*self._waves(script, seed, speed), strict=True)
        return Speech(np.concatenate(waves), self.sample_rate, all(stops))

    def _waves(
        self, script: Sequence[Piece], seed: int, speed: float
    ) -> Iterator[tuple[np.ndarray, bool]]:
        """A wave for each piece, with the pause before it, and whether it ended by itself."""
        check_manner(seed, speed)
        for index, piece in enumerate(script):
            # NumPy's products are small here, and its spare threads would only spin.
            with self._threads.limit(limits=1, user_api="blas"):
                mel, hz, stopped = self._speaker(piece.tokens, seed, speed)
                wave = np.concatenate(list(self._vocoder.pieces([mel], hz, seed)))
            if not stopped:
                warn_of_no_stop(piece.text)
            edge = np.minimum(np.arange(len(wave)), np.arange(len(wave))[::-1])
            wave = wave * np.minimum(edge / (_FADE * self.sample_rate), 1)
            wave /= max(np.abs(wave).max() / 0.99, 1)
            pause = round(_BETWEEN_PIECES / speed * self.sample_rate) if index else 0
            yield np.pad(wave, (pause, 0)).astype(np.float32), stopped


def _speaker_of(parts: Parts, code: Path | None) -> Callable[[Sequence[str], int, float], Spoken]:
    if is_custom(parts.acoustic.card):
        return CustomSpeaker(parts.acoustic, code)
    if code:
        raise InputError(
            f"{parts.acoustic.source} is one of jaxtts's own models. Leave out --code."
        )
    if parts.dvae:
        return GptSpeaker(parts.acoustic, parts.dvae)
    if parts.duration:
        return TacotronSpeaker(parts.acoustic, parts.duration)
    return ParallelSpeaker(parts.acoustic)


def check_manner(seed: int, speed: float) -> None:
    if not _SPEEDS[0] <= speed <= _SPEEDS[1]:
        raise InputError(f"The speed is {speed}, but must be from {_SPEEDS[0]} to {_SPEEDS[1]}.")
    if not 0 <= seed < 2**31:
        raise InputError(f"The seed is {seed}, but must be from 0 to {2**31 - 1}.")
