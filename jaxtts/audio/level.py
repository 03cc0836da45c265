"""Finding where the speech in a recording lies, and bringing it to one loudness."""

import numpy as np

_BLOCK_SECONDS = 0.02
_SPEECH_LEVEL_DB = -23.0  # Leaves room for the peaks of nearly any voice.
_RANGE_DB = 40.0  # Anything further below the loudest block is not speech.


def _block_levels_db(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    size = min(round(_BLOCK_SECONDS * sample_rate), len(wave))
    blocks = wave[: len(wave) // size * size].reshape(-1, size)
    return 10 * np.log10(blocks.var(axis=1, dtype=np.float64) + 1e-20)


def speech_span(wave: np.ndarray, sample_rate: int) -> tuple[float, float]:
    """The start and end of the speech, in seconds.

    The threshold rises with the room's noise, which in a home recording is often within 40 dB
    of the voice.
    """
    levels = _block_levels_db(wave, sample_rate)
    noise = np.percentile(levels, 5)
    threshold = np.clip(noise + 10, levels.max() - _RANGE_DB, levels.max() - 25)
    loud = np.flatnonzero(levels >= threshold)
    return float(loud[0] * _BLOCK_SECONDS), float((loud[-1] + 1) * _BLOCK_SECONDS)


def levelled(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    """Scales the loud blocks to a fixed mean power, or less if a peak would clip."""
    wave = wave - wave.mean()
    levels = _block_levels_db(wave, sample_rate)
    power = np.mean(10 ** (levels[levels >= levels.max() - 25] / 10))
    gain = min(10 ** (_SPEECH_LEVEL_DB / 20) / np.sqrt(power), 0.99 / (np.abs(wave).max() + 1e-20))
    return (wave * gain).astype(np.float32)
