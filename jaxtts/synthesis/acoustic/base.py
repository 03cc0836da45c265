"""The contract of an acoustic model."""

import abc
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.kinds import entry_of, imported, kinds_with
from jaxtts.synthesis.options import Controls

Bundles = Mapping[str, Bundle]  # By their part in the voice: "acoustic", "duration", "dvae".


class AcousticOutput(NamedTuple):
    mel: Float[np.ndarray, "frames mels"]
    hz: Float[np.ndarray, "frames"] | None = None  # The pitch, or 0 where it is unvoiced.
    ends: Float[np.ndarray, "tokens"] | None = None  # The frame at which each token ends.
    stopped: bool = True  # False if the model had to be cut off.
    is_smooth: bool = False  # True if it leaves the mel's fine detail to the vocoder.


class Acoustic(abc.ABC):
    """Turns one phrase's tokens into a mel. Only `__init__` and `__call__` have no default.

    The static methods are asked before any network is built.
    """

    parts: ClassVar[tuple[str, ...]] = ()  # The bundles that it needs beside "acoustic".
    mel_part: ClassVar[str] = "acoustic"  # The bundle whose `AudioSpec` its mels have.
    # The controls that it obeys, of "speed", "pitch" and "tune". `prosody.py` can do the first two.
    applies: ClassVar[tuple[str, ...]] = ()

    @abc.abstractmethod
    def __init__(self, bundles: Bundles, code: Path | None = None) -> None:
        """`code` is the script that defines a user's own model."""

    @abc.abstractmethod
    def __call__(self, tokens: Sequence[str], controls: Controls) -> AcousticOutput: ...

    def mean_hz(self, speaker: int) -> float | None:
        return None

    @staticmethod
    def provides(cards: Mapping[str, Card]) -> set[str]:
        """Which of "hz" and "ends" its output has. Only the card of `mel_part` is sure to come."""
        return set()

    @staticmethod
    def check(bundles: Bundles) -> None:
        """Raises an `InputError` if the bundles do not belong together."""
        return

    @staticmethod
    def max_tokens(bundle: Bundle) -> int:
        """A longer phrase is cut, between words if it can be."""
        return 400

    @staticmethod
    def for_speaker(bundles: Bundles, speaker: str) -> Bundles:
        """A voice keeps earlier bundles for the speakers whom its last training lacked."""
        return {part: bundle.for_speaker(speaker) for part, bundle in bundles.items()}


def acoustic_class(bundle: Bundle) -> type[Acoustic]:
    if not (entry := entry_of(bundle.card.kind).acoustic):
        bundle.check_kind(*kinds_with("acoustic", "recipe"))
    return imported(entry)
