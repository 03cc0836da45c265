"""Chooses a vocoder by name, and finds it the pitch that it needs."""

from collections.abc import Iterator

import numpy as np

from jaxtts.analysis.pitch import PitchTracker
from jaxtts.audio.griffin_lim import griffin_lim
from jaxtts.audio.harmonic import harmonic_pieces
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError, suggest

HARMONIC, GRIFFIN_LIM = VOCODERS = "harmonic", "griffin-lim"


def check_vocoder(name: str) -> None:
    if name not in VOCODERS:
        raise InputError(f"There is no vocoder {name!r}. {suggest(name, VOCODERS)}")


class Vocoder:
    """`pitch` is the extractor for mels that come without their pitch."""

    def __init__(self, name: str, spec: AudioSpec, pitch: Bundle | None = None) -> None:
        check_vocoder(name)
        self._name, self._spec = name, spec
        self._tracker = PitchTracker(pitch) if pitch else None

    def pieces(self, mel: np.ndarray, hz: np.ndarray | None, seed: int) -> Iterator[np.ndarray]:
        """Pieces of one wave, with `hop_length` samples for each frame."""
        if self._name == GRIFFIN_LIM:
            return iter([griffin_lim(mel, self._spec, seed)])
        if hz is None:
            assert self._tracker
            hz = self._tracker.of_mel(mel).hz
        return harmonic_pieces(mel, hz, self._spec, seed)
