"""Gives a question its final rise, and an exclamation its life.

Few corpora have enough of either for a model to learn them, so they are drawn on the predicted
pitch. The rise is a least amount: a voice that has learned to rise keeps its own contour.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxtts.audio.comb import Frames
from jaxtts.models.parallel_config import Prosody
from jaxtts.text.questions import Tune
from jaxtts.text.tokens import STRESS, TONES, is_phone

_SEMITONE = 1 / 12
_PLANNED_TOP = 2.5 * _SEMITONE
_PLANNED_ENERGY = 0.4
_RISE_TOP = 4 * _SEMITONE  # Above the sentence's median.
_LEAST_RISE = 3 * _SEMITONE  # Above where the rise starts.
_RISE_DONE = 0.85  # The share of the way at which it reaches its top, since voicing ends early.
_LIVELY_LIFT = 1.5 * _SEMITONE
_LIVELY_RANGE = 1.35


def planned(
    prosody: Prosody, tune: Tune, tokens: Sequence[str], places: Int[np.ndarray, "rows"]
) -> Prosody:
    """Tells the decoder that a question ends high and strong. `places` has each row's token.

    A statement often fades into creak or breath, which could not carry a rise.
    """
    phones = np.array([is_phone(tokens[at]) for at in places])
    if tune is not Tune.RISING or _has_tones(tokens) or not phones.any():
        return prosody
    is_late = places >= _last_stress(tokens)
    way = np.minimum(np.cumsum(is_late) / max((is_late & phones).sum(), 1), 1, dtype=np.float32)
    least = np.median(prosody.octaves[phones]) + _PLANNED_TOP * way
    return prosody._replace(
        octaves=np.where(is_late, np.maximum(prosody.octaves, least), prosody.octaves),
        energy=np.minimum(prosody.energy + _PLANNED_ENERGY * way * phones, prosody.energy.max()),
    )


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
    if _has_tones(tokens):  # A rise would turn the last word into another.
        return frames._replace(octaves=octaves + _LIVELY_LIFT)
    return frames._replace(octaves=_rising(octaves, median, *_nucleus(tokens, ends, voiced)))


def _has_tones(tokens: Sequence[str]) -> bool:
    return not set(TONES.values()).isdisjoint(tokens)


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
