"""Whether a recording holds speech at all, and how far noise and echo blur it."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation, median_filter

from jaxtts.audio.hearing import Heard, decibels

_FEWEST_BLOCKS = 15  # Of sound. Less is too little to call it anything.
_JUDGED_BLOCKS = 50  # A shorter recording may have no gap in which to hear the room.
_FALL_BLOCKS, _MARGIN_BLOCKS = 5, 15
_SILENT_DB = 70.0
_NOISY_DB, _ECHOING_DB = 20.0, 15.0  # Clean speech is usually above 30 and 25.
_FAR_WORSE_DB = 8.0


class Clarity(NamedTuple):
    """Both are measured from 150 Hz to 4 kHz."""

    snr_db: float  # The speech over the quietest moments of each band.
    fall_db: float  # How far a band falls in 0.1 s where a sound ends. Echo slows that.
    fault: Literal["noisy", "reverberant"] | None = None

    def is_far_worse_than(self, usual: "Clarity") -> bool:
        if self.fault == "noisy":
            return self.snr_db < usual.snr_db - _FAR_WORSE_DB
        return bool(self.fault) and self.fall_db < usual.fall_db - _FAR_WORSE_DB

    def describe(self, usual: "Clarity | None" = None) -> str:
        """The fault, to follow the name of a recording."""
        if self.fault == "noisy":
            against = f", where {usual.snr_db:.0f} is usual" if usual else ""
            return f"is noisy: its speech is only {self.snr_db:.0f} dB above its noise{against}"
        against = f", where {usual.fall_db:.0f} is usual" if usual else ""
        return f"is reverberant: its sounds fade by only {self.fall_db:.0f} dB in 0.1 s{against}"


def other_than_speech(heard: Heard, blocks: np.ndarray) -> str | None:
    """What these blocks hold, if it is not speech."""
    loud = _loudest(heard, blocks)
    if len(blocks) < _FEWEST_BLOCKS or _is_articulated(heard, loud):
        return None
    if heard.is_tone[loud].mean() > 0.3:
        return "a tone"
    if heard.is_voiced[loud].mean() < 0.3:
        return "noise"
    # One held sound may yet be a vowel. But no voice keeps its level as a machine does.
    change = np.abs(heard.voice - np.roll(heard.voice, 3))[loud]
    least = 0.15 if np.median(heard.peaks[loud]) > 0.99 else 0.7  # Clipping flattens any level.
    return "a hum" if np.median(change) < least else None


def clarity(heard: Heard, blocks: np.ndarray) -> Clarity | None:
    """None where there is too little to tell the speech from the room."""
    if len(heard.levels) < _JUDGED_BLOCKS or not _is_articulated(heard, _loudest(heard, blocks)):
        return None
    # Speech with no pause has only its surroundings to show the room. An editor's silence does not.
    near = slice(max(blocks[0] - _MARGIN_BLOCKS, 0), blocks[-1] + 1 + _MARGIN_BLOCKS)
    is_room = heard.voice[near] > heard.voice[blocks].max() - _SILENT_DB
    bands = heard.bands[near][is_room]
    noise = np.sum(10 ** (np.percentile(bands, 5, axis=0) / 10))
    snr = decibels(np.mean(10 ** (heard.voice[blocks] / 10)) / noise)
    is_steady = np.ptp(np.percentile(bands, [5, 30], axis=0), axis=0).min() < 2.5
    bands = heard.bands[max(blocks[0] - _FALL_BLOCKS, 0) : blocks[-1] + 2 * _FALL_BLOCKS]
    before, after = bands[:-_FALL_BLOCKS], bands[_FALL_BLOCKS:]
    fall = np.percentile((before - after)[before >= np.percentile(before, 70, axis=0)], 90)
    found = Clarity(round(float(snr), 1), round(float(fall), 1))
    # Noise stops the fall too, and echo fills the gaps too. But only noise has a steady floor.
    if fall < _ECHOING_DB and not (is_steady and snr < _NOISY_DB):
        return found._replace(fault="reverberant")
    # An unsteady floor may be the softest sounds of the speech itself, so it has to be higher.
    is_noisy = snr < (_NOISY_DB if is_steady else _NOISY_DB - 4)
    return found._replace(fault="noisy") if is_noisy else found


def _loudest(heard: Heard, blocks: np.ndarray) -> np.ndarray:
    return blocks[heard.voice[blocks] > np.percentile(heard.voice[blocks], 95) - 15]


def _is_articulated(heard: Heard, blocks: np.ndarray) -> bool:
    """Whether the shape of the spectrum changes, as it does from one speech sound to the next."""
    own = blocks[~binary_dilation(heard.is_tone, iterations=2)[blocks]]
    if not len(own):
        return False
    shapes = np.maximum(heard.bands[own] - heard.voice[own, None], -30)
    shapes = median_filter(shapes, (5, 1))
    changed = np.abs(shapes - np.median(shapes, axis=0)).max(axis=1) > 5
    return bool(changed.sum() >= min(10, 0.15 * len(blocks)))
