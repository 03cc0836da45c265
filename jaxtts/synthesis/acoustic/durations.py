"""How long each token lasts, for the models that predict it. A comma's duration is its pause."""

from collections.abc import Sequence

import numpy as np

from jaxtts.bundle.fixed_shapes import batch_of_one
from jaxtts.synthesis.options import Controls
from jaxtts.text.tokens import SILENCE, is_mark, is_pause

_SHORTEST_PHONE = 0.02  # These are all in seconds.
_SHORTEST_SILENCE = 0.1
_LONGEST_TOKEN = 1.5


class Durations:
    """The predicted `seconds`, limited and then changed by the controls. All are in frames."""

    def __init__(
        self, seconds: np.ndarray, tokens: Sequence[str], controls: Controls, frame_rate: float
    ) -> None:
        least, most = np.array([limits(token) for token in tokens], np.float32).T
        self.frames = controls.apply_to_durations(np.clip(seconds, least, most)) * frame_rate
        self.total = int(self.frames.sum())
        self.ends = np.minimum(np.cumsum(self.frames), self.total)

    def padded(self) -> tuple[np.ndarray, np.ndarray]:
        """The durations and the frame mask, as a compiled decoder takes them."""
        return batch_of_one(self.frames)[0], batch_of_one(np.zeros(self.total), 256)[1]


def limits(token: str) -> tuple[float, float]:
    """Its least and most seconds."""
    if is_mark(token):
        return 0.0, 0.0
    if is_pause(token):
        return _SHORTEST_SILENCE if token == SILENCE else 0.0, _LONGEST_TOKEN
    return _SHORTEST_PHONE, _LONGEST_TOKEN
