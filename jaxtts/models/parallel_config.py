"""The sizes and units of the parallel model, which its Flax and NumPy forms share."""

import dataclasses
from typing import Any, NamedTuple

from jaxtyping import Float

from jaxtts.config import Config, fraction

PITCH_UNIT = 0.25  # Octaves.
MEAN_LOG_FRAMES = 2.0
BLUR = 0.3  # Frames.
NEAR_TOKENS = 8.0  # The features that mark a sentence's start and end fade over this many.


class Prosody(NamedTuple):
    durations: Float[Any, "*batch tokens"]  # In frames, and not whole.
    octaves: Float[Any, "*batch tokens"]  # The mean log2 of the pitch.
    energy: Float[Any, "*batch tokens"]  # The mean log of the amplitude, about 0 in speech.


@dataclasses.dataclass(frozen=True)
class ParallelConfig(Config):
    vocab_size: int = 128
    width: int = 160
    encoder_blocks: int = 3
    decoder_blocks: int = 4
    prosody_width: int = 96
    prosody_blocks: int = 3
    encoder_dropout: float = fraction(0.3)
    decoder_dropout: float = fraction(0.15)
    prosody_dropout: float = fraction(0.4)
