"""Any vocoder behind one call: a trained generator, or one of the two that learn nothing.

All but the harmonic one need JAX, and are imported only when they are used.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from jaxtts.audio.harmonic import harmonic_pieces
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError, suggest

HARMONIC, GRIFFIN_LIM = VOCODERS = "harmonic", "griffin-lim"

Choice = str | Bundle  # One of `VOCODERS`, or a generator.


def check_vocoder(choice: Choice) -> None:
    if isinstance(choice, Bundle):
        choice.check_kind("hifigan", "melgan")
    elif choice not in VOCODERS:
        raise InputError(f"There is no vocoder {choice!r}. {suggest(choice, VOCODERS)}")


class Vocoder:
    """`pitch` is the extractor for mels that come to the harmonic vocoder without their pitch."""

    def __init__(self, choice: Choice, spec: AudioSpec, pitch: Bundle | None = None) -> None:
        check_vocoder(choice)
        self._choice, self._spec = choice, spec
        self._generator = self._tracker = None
        if isinstance(choice, Bundle):
            from jaxtts.synthesis.generator import Generator

            self._generator = Generator(choice)
        elif pitch and choice == HARMONIC:
            from jaxtts.analysis.pitch import PitchTracker

            self._tracker = PitchTracker(pitch)

    def pieces(
        self, blocks: Iterable[np.ndarray], hz: np.ndarray | None, seed: int
    ) -> Iterator[np.ndarray]:
        """From blocks of one mel to pieces of one wave, with `hop_length` samples a frame."""
        if self._generator:
            return self._generator.pieces(blocks)
        mel = np.concatenate(list(blocks))
        if self._choice == GRIFFIN_LIM:
            from jaxtts.audio.griffin_lim import griffin_lim

            return iter([griffin_lim(mel, self._spec, seed)])
        if hz is None:
            assert self._tracker
            hz = self._tracker.of_mel(mel).hz
        return harmonic_pieces(mel, hz, self._spec, seed)
