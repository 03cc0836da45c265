"""Gives a question its final rise, and an exclamation its life.

Few corpora have enough of either for a model to learn them, so they are drawn on the predicted
pitch. The rise is a least amount: a voice that has learned to rise keeps its own contour.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxtts.audio.comb import Frames
from jaxtts.models.parallel_config import Prosody

_SEMITONE = 1 / 12
_PLANNED_TOP = 2.5 * _SEMITONE
_PLANNED_ENERGY = 0.4
_RISE_TOP = 4 * _SEMITONE  # Above the sentence's median.
_LEAST_RISE = 3 * _SEMITONE  # Above where the rise starts.
_RISE_DONE = 0.85  # The share of the way at which it reaches its top, since voicing ends early.
_LIVELY_LIFT = 1.5 * _SEMITONE
_LIVELY_RANGE = 1.35


class Nucleus(NamedTuple):
    """Where a sentence's final tone lies, by the rows of `fold_marks`."""

    is_phone: Bool[np.ndarray, "rows"]
    is_late: Bool[np.ndarray, "rows"]  # From the last stressed vowel on.

    @classmethod
    def of(
        cls, is_phone: Bool[np.ndarray, "rows"], is_stressed: Bool[np.ndarray, "rows"]
    ) -> "Nucleus":
        """With no stress, it starts at the third phone from the end."""
        stresses, phones = is_stressed.cumsum(), is_phone.cumsum()
        is_near_end = phones > np.maximum(phones[-1] - 3, 0)
        return cls(is_phone, np.where(stresses[-1] > 0, stresses == stresses[-1], is_near_end))


def planned_rise(prosody: Prosody, nucleus: Nucleus) -> Prosody:
    """Tells the decoder that a question ends high and strong.

    A statement often fades into creak or breath, which could not carry a rise.
    """
    is_phone, is_late = nucleus
    way = is_late.cumsum() / np.maximum((is_late & is_phone).sum(), 1)
    way = np.minimum(way, 1).astype(np.float32)
    least = _median(prosody.octaves, is_phone) + _PLANNED_TOP * way
    return prosody._replace(
        octaves=np.where(is_late, np.maximum(prosody.octaves, least), prosody.octaves),
        energy=np.minimum(prosody.energy + _PLANNED_ENERGY * way * is_phone, prosody.energy.max()),
    )


def rising(
    frames: Frames, nucleus: Nucleus, durations: Float[np.ndarray, "rows"]
) -> Float[np.ndarray, "frames"]:
    """An S-shaped line, which starts on the contour and is then never below it for long."""
    octaves, voiced = frames.octaves, frames.voiced_logit > 0
    times = octaves.__array_namespace__().arange(octaves.shape[0])
    start, end = (durations * ~nucleus.is_late).sum(), (durations.cumsum() * nucleus.is_phone).max()
    inside = voiced & (times >= start) & (times < end)
    inside = np.where(inside.sum() > 1, inside, voiced & (voiced.cumsum() > voiced.sum() - 10))
    first, last = inside.argmax(), inside.cumsum().argmax()

    top = np.maximum(_median(octaves, voiced) + _RISE_TOP, octaves[first] + _LEAST_RISE)
    way = np.clip((times - first) / (_RISE_DONE * np.maximum(last - first, 1)), 0, 1)
    line = octaves[first] + (top - octaves[first]) * (1 - np.cos(np.pi * way.astype("f4"))) / 2
    return np.where(way > 0, np.maximum(line, octaves), octaves)


def raised(frames: Frames) -> Float[np.ndarray, "frames"]:
    """A question in a language with tones, where a rise would turn the last word into another."""
    return frames.octaves + _LIVELY_LIFT


def lively(frames: Frames) -> Float[np.ndarray, "frames"]:
    above = frames.octaves - _median(frames.octaves, frames.voiced_logit > 0)
    return raised(frames) + (_LIVELY_RANGE - 1) * np.maximum(above, 0)


def _median(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Of them all, if none is chosen."""
    return np.median(values[chosen | ~chosen.any()])
