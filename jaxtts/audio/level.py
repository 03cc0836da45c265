"""Finding where the speech in a recording lies, and bringing it to one loudness."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

_BLOCK_SECONDS = 0.02
_SPEECH_LEVEL_DB = -23.0  # Leaves room for the peaks of nearly any voice.
_RANGE_DB = 40.0  # Anything further below the loudest block is not speech.
_CEILING = 0.89  # -1 dB, since a lossy codec overshoots.
_LIMITER_SECONDS = 0.02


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
    gain = min(gain_to_level(wave, sample_rate), 0.99 / (np.abs(wave).max() + 1e-20))
    return (wave * gain).astype(np.float32)


def gain_to_level(wave: np.ndarray, sample_rate: int) -> float:
    levels = _block_levels_db(wave, sample_rate)
    power = np.mean(10 ** (levels[levels >= levels.max() - 25] / 10))
    return 10 ** (_SPEECH_LEVEL_DB / 20) / np.sqrt(power)


def limited(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    """Turns the wave down smoothly around each peak that is too high, and leaves the rest."""
    if np.abs(wave).max(initial=0) <= _CEILING:
        return wave
    size = round(_LIMITER_SECONDS * sample_rate) | 1
    allowed = _CEILING / np.maximum(np.abs(wave), _CEILING)
    return wave * uniform_filter1d(minimum_filter1d(allowed, size), size)


def limited_pieces(pieces: Iterable[np.ndarray], sample_rate: int) -> Iterator[np.ndarray]:
    """`limited` for a wave that comes in pieces. Each sample waits for those that can affect it."""
    reach = round(_LIMITER_SECONDS * sample_rate) + 1
    held, sent = np.zeros(0, np.float32), 0
    for piece in pieces:
        held = np.concatenate([held, piece])
        if len(held) > sent + reach:
            yield limited(held, sample_rate)[sent:-reach]
            held = held[-2 * reach :]
            sent = len(held) - reach
    yield limited(held, sample_rate)[sent:]
