"""Measures how loud a wave is, and keeps its peaks down."""

from collections.abc import Iterable, Iterator

import numpy as np

from jaxtts.audio.smoothing import moving_least, moving_mean

BLOCK_SECONDS = 0.02
_SPEECH_LEVEL_DB = -23.0  # Leaves room for the peaks of nearly any voice.
_CEILING = 0.89  # -1 dB, since a lossy codec overshoots.
_LIMITER_SECONDS = 0.02


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power + 1e-20)


def split_blocks(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    size = np.minimum(round(BLOCK_SECONDS * sample_rate), wave.shape[0])
    return wave[: wave.shape[0] // size * size].reshape(-1, size)


def gain_to_level(wave: np.ndarray, sample_rate: int) -> float:
    """For synthetic speech, which has no clicks."""
    return level_gain(decibels(split_blocks(wave, sample_rate).var(axis=1, dtype=np.float64)))


def level_gain(levels: np.ndarray) -> float:
    power = (10 ** (levels[levels >= levels.max() - 25] / 10)).mean()
    return 10 ** (_SPEECH_LEVEL_DB / 20) / np.sqrt(power)


def limit_peaks(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    """Turns the wave down smoothly around each peak that is too high, and leaves the rest."""
    if np.abs(wave).max(initial=0) <= _CEILING:
        return wave
    return limit_to(wave, _CEILING, _LIMITER_SECONDS * sample_rate)


def limit_to(wave: np.ndarray, ceiling: float | np.ndarray, samples: float) -> np.ndarray:
    reach = round(samples) // 2
    allowed = ceiling / np.maximum(np.abs(wave), ceiling)
    return wave * moving_mean(moving_least(allowed, reach), reach)


def limit_pieces(pieces: Iterable[np.ndarray], sample_rate: int) -> Iterator[np.ndarray]:
    """`limit_peaks` for a wave in pieces. Each sample waits for those that can affect it."""
    reach = round(_LIMITER_SECONDS * sample_rate) + 1
    pending, sent = np.zeros(0, np.float32), 0
    for piece in pieces:
        pending = np.concatenate([pending, piece])
        if len(pending) > sent + reach:
            yield limit_peaks(pending, sample_rate)[sent:-reach]
            pending = pending[-2 * reach :]
            sent = len(pending) - reach
    yield limit_peaks(pending, sample_rate)[sent:]
