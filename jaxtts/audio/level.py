"""Finds the speech in a recording, and brings it to one loudness."""

import numpy as np
from scipy.ndimage import binary_propagation, grey_opening

from jaxtts.audio.features import BlockFeatures, block_features
from jaxtts.audio.loudness import BLOCK_SECONDS, level_gain, limit_to, split_blocks

_RANGE_DB = 40.0  # Anything further below the loudest speech is not speech.
_CLICK_SECONDS = 0.003  # A limiter this quick leaves no hole in the speech around a click.
_GAP_BLOCKS = 12  # Longer than the closure of a stop.
_LOUDER_DB, _HIGHER = 5.0, 2.2  # Speech is never this far above its loudest vowel.


def speech_span(wave: np.ndarray, sample_rate: int) -> tuple[float, float]:
    """The start and end of the speech, in seconds."""
    return blocks_to_span(speech_blocks(block_features(wave, sample_rate)))


def blocks_to_span(blocks: np.ndarray) -> tuple[float, float]:
    return float(blocks[0] * BLOCK_SECONDS), float((blocks[-1] + 1) * BLOCK_SECONDS)


def speech_blocks(features: BlockFeatures) -> np.ndarray:
    """The numbers of the blocks with speech, without the clicks and thumps that stand apart.

    The threshold rises with the room's noise, which in a home recording is often within 40 dB
    of the voice.
    """
    is_transient, levels = _find_transients(features)[0], features.levels
    top = levels[~is_transient].max()
    threshold = np.clip(np.percentile(levels, 5) + 10, top - _RANGE_DB, top - 25)
    loud = np.flatnonzero(levels >= threshold)
    is_lasting = (grey_opening(levels, 3) >= threshold) & ~is_transient
    is_voiced = features.is_voiced & ~is_transient
    is_whisper = is_voiced.sum() < 0.2 * is_lasting.sum()

    def is_speech(island: np.ndarray) -> bool:
        """A sound with no voice may be a whispered word, if it is soft or long."""
        is_soft = not is_transient[island].any() and (is_whisper or levels[island].max() < top - 10)
        seconds = is_lasting[island].sum() * BLOCK_SECONDS
        return bool(is_voiced[island].any() or seconds >= (0.1 if is_soft else 0.5))

    islands = np.split(loud, np.flatnonzero(np.diff(loud) > _GAP_BLOCKS) + 1)
    blocks = np.concatenate(list(filter(is_speech, islands)) or islands)
    return blocks if is_transient[blocks].all() else blocks[~is_transient[blocks]]


def normalize_level(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    """Scales the speech to a fixed mean power, and turns clicks and thumps down to its peak."""
    wave = wave - wave.mean()
    features = block_features(wave, sample_rate)
    is_transient, peak = _find_transients(features)
    gain = level_gain(features.levels[~is_transient])
    headroom = 0.99 / (np.abs(wave).max() + 1e-20)
    if not is_transient.any() and headroom > 0.7 * gain:  # Peaks of speech may cost up to 3 dB.
        return (wave * min(gain, headroom)).astype(np.float32)
    ceilings = np.where(is_transient, min(peak * gain, 0.99), 0.99).astype(np.float32)
    ceilings = np.repeat(ceilings, split_blocks(wave, sample_rate).shape[1])
    ceilings = np.pad(ceilings, (0, len(wave) - len(ceilings)), constant_values=ceilings.min())
    return limit_to((wave * gain).astype(np.float32), ceilings, _CLICK_SECONDS * sample_rate)


def _find_transients(features: BlockFeatures) -> tuple[np.ndarray, float]:
    """Which blocks hold a click or a thump that is louder than the speech, and the speech's peak.

    The reference is the loudest vowel. Where little is voiced, as in a whisper, it is the
    loudest sound that lasts.
    """
    levels = features.levels
    is_impact = _with_decay(_impacts(levels), levels)
    is_vowel = features.is_voiced & ~is_impact
    vowel = features.speech_db[is_vowel].max(initial=-np.inf)
    if is_vowel.sum() < 0.25 * np.sum(~is_impact & (features.speech_db > vowel - 10)) + 1:
        vowel = grey_opening(levels, 4).max()
    is_loud = levels > vowel + _LOUDER_DB
    is_loud &= is_loud.mean() < 0.4  # More than that is the recording's own hum or hiss.
    is_loud |= _with_decay(is_loud & np.roll(is_loud, 1), levels)
    is_reference = ~is_loud & (levels > vowel - 10)
    peaks = grey_opening(features.peaks, 3)[is_reference]
    peak = float(peaks.max(initial=0) or features.peaks.max())
    is_transient = is_loud | (features.peaks > _HIGHER * peak)
    return is_transient & ~is_transient.all(), peak


def _impacts(levels: np.ndarray) -> np.ndarray:
    """Where a sound starts at once and only dies away, as a thing that is struck rings."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(levels, (2, 4), "edge"), 7)
    rises, falls = around[:, 2] - around[:, 0], -np.diff(around[:, 2:])
    return (rises > 12) & (falls > 0).all(axis=1) & (falls.sum(axis=1) > 4)


def _with_decay(starts: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """These blocks, the one before each, and those after them for as long as the level falls."""
    is_falling = levels < np.maximum(np.roll(levels, 1), np.roll(levels, 2)) - 1
    decay = binary_propagation(starts, [False, True, True], starts | is_falling)  # Forwards.
    return decay | np.append(starts[1:], False)
