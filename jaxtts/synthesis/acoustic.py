"""What the acoustic models share: their result, their limits, and their padded inputs."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxtts.audio.blocks import padded_size
from jaxtts.corpus.names import find_speaker
from jaxtts.errors import InputError, some, suggest
from jaxtts.text.tokens import SILENCE, is_mark, is_pause

_log = logging.getLogger(__name__)

_SHORTEST_PHONE = 0.02  # These are all in seconds.
_SHORTEST_SILENCE = 0.1
_LONGEST_TOKEN = 1.5


class Spoken(NamedTuple):
    mel: Float[np.ndarray, "frames mels"]
    hz: Float[np.ndarray, "frames"] | None = None  # If the model knows its own pitch.
    ends: Float[np.ndarray, "tokens"] | None = None  # In frames, if it knows them.
    stopped: bool = True  # Or else it had to be cut off.


def batch_of_one(values: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The values, padded to one of a few lengths, and their mask."""
    size = padded_size(len(values), least)
    padding = [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values, padding)[None], _mask(len(values), size)


def ends_of(durations: np.ndarray) -> np.ndarray:
    return np.minimum(np.cumsum(durations), int(durations.sum()))


def frame_mask_of(count: int) -> np.ndarray:
    return _mask(count, padded_size(count, 256))


def _mask(length: int, size: int) -> np.ndarray:
    return np.arange(size)[None] < length


def limited(seconds: np.ndarray, tokens: Sequence[str]) -> np.ndarray:
    least, most = np.array([_limits(token) for token in tokens], np.float32).T
    return np.clip(seconds, least, most)


def _limits(token: str) -> tuple[float, float]:
    """The least and the most seconds that a token may take."""
    if is_mark(token):
        return 0.0, 0.0
    if is_pause(token):
        return _SHORTEST_SILENCE if token == SILENCE else 0.0, _LONGEST_TOKEN
    return _SHORTEST_PHONE, _LONGEST_TOKEN


def speaker_row(speakers: Sequence[str], name: str | None) -> int:
    """Without a name, the first."""
    if name is None:
        return 0
    if not speakers:
        raise InputError(f"This voice has one speaker, and no {name!r}. Leave out --speaker.")
    if (found := find_speaker(name, speakers)) is None:
        near = suggest(name, speakers) if len(speakers) > 200 else ""
        known = some(speakers, 200)
        raise InputError(f"There is no speaker {name!r}. Choose from: {known}. {near}".strip())
    return speakers.index(found)


def warn_of_no_stop(sentence: str) -> None:
    _log.warning("GPT gave no stop token, and was cut off in %r. Try another seed.", sentence)
