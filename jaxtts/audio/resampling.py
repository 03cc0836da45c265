"""Changing a wave's sample rate."""

import numpy as np
import soxr


def resample(wave: np.ndarray, source_rate: int, target_rate: int) -> np.ndarray:
    """Gives exactly `resampled_length` samples."""
    if source_rate == target_rate:
        return wave
    length = resampled_length(len(wave), source_rate, target_rate)
    converted = soxr.resample(wave, source_rate, target_rate)[:length]
    return np.pad(converted, (0, length - len(converted)))


def resampled_length(samples: int, source_rate: int, target_rate: int) -> int:
    return samples * target_rate // source_rate
