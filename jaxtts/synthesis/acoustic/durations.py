"""What the models that predict durations share: their limits, and padded inputs."""

from collections.abc import Sequence

import numpy as np

from jaxtts.audio.blocks import padded_size
from jaxtts.text.tokens import SILENCE, is_mark, is_pause

_SHORTEST_PHONE = 0.02  # These are all in seconds.
_SHORTEST_SILENCE = 0.1
_LONGEST_TOKEN = 1.5


def clip_durations(seconds: np.ndarray, tokens: Sequence[str]) -> np.ndarray:
    least, most = np.array([_limits(token) for token in tokens], np.float32).T
    return np.clip(seconds, least, most)


def _limits(token: str) -> tuple[float, float]:
    if is_mark(token):
        return 0.0, 0.0
    if is_pause(token):
        return _SHORTEST_SILENCE if token == SILENCE else 0.0, _LONGEST_TOKEN
    return _SHORTEST_PHONE, _LONGEST_TOKEN


def token_ends(durations: np.ndarray) -> np.ndarray:
    return np.minimum(np.cumsum(durations), int(durations.sum()))


def batch_of_one(values: np.ndarray, least: int = 64) -> tuple[np.ndarray, np.ndarray]:
    """The values and their mask, padded to one of a few lengths so that few are compiled."""
    size = padded_size(len(values), least)
    padding = [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values, padding)[None], np.arange(size)[None] < len(values)


def frame_mask_of(frames: int) -> np.ndarray:
    return batch_of_one(np.zeros(frames), 256)[1]
