"""A voice that speaks: text to tokens, to a mel, to a wave."""

import dataclasses
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxtts.audio.files import write_audio
from jaxtts.bundle import shipped
from jaxtts.errors import InputError
from jaxtts.synthesis.acoustic import ParallelSpeaker, TacotronSpeaker
from jaxtts.synthesis.folder import Parts
from jaxtts.synthesis.vocoder import Vocoder
from jaxtts.text import espeak
from jaxtts.text.normalize import normalize
from jaxtts.text.pieces import pieces
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Notes
from jaxtts.text.tokens import SILENCE, is_pause, is_phone

_log = logging.getLogger(__name__)

_SPEEDS = 0.25, 4.0
_BETWEEN_PIECES = 0.2  # Both in seconds.
_FADE = 0.01


@dataclasses.dataclass(frozen=True)
class Speech:
    """Mono audio: `wave` is float32, between -1 and 1."""

    wave: np.ndarray
    sample_rate: int

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a 16-bit `.wav` or `.flac` file."""
        write_audio(Path(path), self.wave, self.sample_rate)


def load_voice(folder: str | os.PathLike[str] | None = None) -> "Voice":
    """Loads a folder that `jaxtts voice` or `jaxtts assemble` made, or else the bundled voice."""
    return Voice(Parts.load(shipped.VOICE if folder is None else Path(folder)))


class Voice:
    """Get one from `load_voice`. It compiles once for each of a few sizes of sentence."""

    def __init__(self, _parts: Parts) -> None:
        self._parts, self._spec = _parts, _parts.acoustic.audio
        self._tokenizer = _parts.acoustic.tokenizer
        self._speaker = (
            TacotronSpeaker(_parts.acoustic, _parts.duration)
            if _parts.duration
            else ParallelSpeaker(_parts.acoustic)
        )
        self._vocoder = Vocoder(_parts.vocoder, self._spec, _parts.pitch)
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

    def _script(self, text: str, notes: Notes, name: str = "The text") -> list[list[str]]:
        """The tokens of each piece of the text, all of them known to the models."""
        normalized = normalize(text, self._tokenizer.language)
        notes.left_out.update(normalized.left_out)
        utterances = (self._tokenizer.tokenize(piece, notes) for piece in pieces(normalized.words))
        known = (_known(u.tokens, self._parts.acoustic.symbols, notes) for u in utterances)
        script = [tokens for tokens in known if any(map(is_phone, tokens))]
        if not script:
            raise InputError(
                f"{name} has nothing that this voice can say: {text[:40]!r}. "
                f"Give it words in {self._tokenizer.language}."
            )
        return script

    def _speech(self, script: Sequence[list[str]], seed: int, speed: float) -> Speech:
        return Speech(np.concatenate(list(self._waves(script, seed, speed))), self.sample_rate)

    def _waves(self, script: Sequence[list[str]], seed: int, speed: float) -> Iterator[np.ndarray]:
        """A wave for each piece, with the pause before it."""
        check_manner(seed, speed)
        for index, tokens in enumerate(script):
            mel, hz = self._speaker(tokens, seed, speed)
            wave = np.concatenate(list(self._vocoder.pieces([mel], hz, seed)))
            edge = np.minimum(np.arange(len(wave)), np.arange(len(wave))[::-1])
            wave = wave * np.minimum(edge / (_FADE * self.sample_rate), 1)
            wave /= max(np.abs(wave).max() / 0.99, 1)
            pause = round(_BETWEEN_PIECES / speed * self.sample_rate) if index else 0
            yield np.pad(wave, (pause, 0)).astype(np.float32)


def check_manner(seed: int, speed: float) -> None:
    if not _SPEEDS[0] <= speed <= _SPEEDS[1]:
        raise InputError(f"The speed is {speed}, but must be from {_SPEEDS[0]} to {_SPEEDS[1]}.")
    if not 0 <= seed < 2**31:
        raise InputError(f"The seed is {seed}, but must be from 0 to {2**31 - 1}.")


def _known(tokens: Sequence[str], symbols: Symbols, notes: Notes) -> list[str]:
    """Puts stand-ins in place of tokens that the voice never saw, and notes them."""
    # A voice that learned from TextGrids alone knows no punctuation, and is meant to pause at it.
    punctuated = any(is_pause(name) and name != SILENCE for name in symbols.names)
    known: list[str] = []
    for token in tokens:
        nearest = symbols.nearest(token)
        if nearest != token and (punctuated or not is_pause(token)):
            notes.stand_ins[token] = nearest
        if nearest and not (nearest == SILENCE and known[-1:] == [SILENCE]):
            known.append(nearest)
    return known
