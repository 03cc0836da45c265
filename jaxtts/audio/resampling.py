"""Changing a wave's sample rate."""

import numpy as np

from jaxtts.audio.polyphase import resampled_length


def resample(wave: np.ndarray, source_rate: int, target_rate: int) -> np.ndarray:
    """Gives exactly `resampled_length` samples."""
    if source_rate == target_rate:
        return wave
    import soxr

    length = resampled_length(len(wave), source_rate, target_rate)
    converted = soxr.resample(wave, source_rate, target_rate)[:length]
    return np.pad(converted, (0, length - len(converted)))
