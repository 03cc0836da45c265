"""Gives a question its final rise, and an exclamation its life.

Few corpora have enough of either for a model to learn them, so they are drawn on the predicted
pitch. The rise is a least amount: a voice that has learned to rise keeps its own contour.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxtts.audio.comb import Frames
from jaxtts.text.corrections import VOWELS
from jaxtts.text.questions import Tune
from jaxtts.text.tokens import STRESS, TONES, is_phone

_SEMITONE = 1 / 12
_RISE_TOP = 7 * _SEMITONE  # Above the sentence's median.
_LEAST_RISE = 4 * _SEMITONE  # Above where the rise starts.
_RISE_DONE = 0.85  # The share of the way at which it reaches its top, since voicing ends early.
_LIVELY_LIFT = 1.5 * _SEMITONE
_LIVELY_RANGE = 1.35
_SONORANTS = VOWELS + "mnŋɲlɫɹwj"  # The first letters of such phones.


def intoned(
    frames: Frames,
    tune: Tune,
    tokens: Sequence[str],
    ends: Float[np.ndarray, "tokens"],
) -> Frames:
    """`ends` has the frame at which each token ends."""
    octaves, voiced = frames.octaves, np.flatnonzero(frames.hz)
    if tune is Tune.PLAIN or not len(voiced):
        return frames
    median = np.median(octaves[voiced])
    if tune is Tune.LIVELY:
        lift = _LIVELY_LIFT + (_LIVELY_RANGE - 1) * np.maximum(octaves - median, 0)
        return frames._replace(octaves=octaves + lift)
    if set(TONES.values()) & set(tokens):  # A rise would turn the last word into another.
        return frames._replace(octaves=octaves + _LIVELY_LIFT)
    frames = _voiced_to_the_end(frames, tokens, ends)
    nucleus = _nucleus(tokens, ends, np.flatnonzero(frames.hz))
    return frames._replace(octaves=_rising(octaves, median, *nucleus))


def _voiced_to_the_end(frames: Frames, tokens: Sequence[str], ends: np.ndarray) -> Frames:
    """A statement often fades into creak or breath, which could not carry a rise."""
    first = _last_stress(tokens)
    is_sung = np.array([at >= first and token[0] in _SONORANTS for at, token in enumerate(tokens)])
    sung = is_sung[np.searchsorted(ends[:-1], np.arange(len(frames.octaves)) + 0.5)]
    least = frames.periodic[frames.hz > 0].mean(axis=0) * sung[:, None]
    logits = np.where(sung, np.maximum(frames.voiced_logit, 1), frames.voiced_logit)
    return frames._replace(periodic=np.maximum(frames.periodic, least), voiced_logit=logits)


def _last_stress(tokens: Sequence[str]) -> int:
    """With no stress, the third phone from the end."""
    stresses = [at for at, token in enumerate(tokens) if token == STRESS["ˈ"]]
    phones = [at for at, token in enumerate(tokens) if is_phone(token)]
    return stresses[-1] if stresses else phones[-3:][0]


def _nucleus(tokens: Sequence[str], ends: np.ndarray, voiced: np.ndarray) -> tuple[int, int]:
    """The first and last voiced frame from the last stressed vowel on."""
    start = np.append(0, ends)[_last_stress(tokens)]
    end = ends[max(at for at, token in enumerate(tokens) if is_phone(token))]
    inside = voiced[(voiced >= start) & (voiced < end)]
    inside = inside if len(inside) > 1 else voiced[-10:]
    return inside[0], inside[-1]


def _rising(octaves: np.ndarray, median: float, first: int, last: int) -> np.ndarray:
    """An S-shaped line, which starts on the contour and is then never below it for long."""
    top = max(median + _RISE_TOP, octaves[first] + _LEAST_RISE)
    way = np.clip((np.arange(len(octaves)) - first) / (_RISE_DONE * max(last - first, 1)), 0, 1)
    line = octaves[first] + (top - octaves[first]) * (1 - np.cos(np.pi * way)) / 2
    return np.where(way > 0, np.maximum(line, octaves), octaves).astype(np.float32)
