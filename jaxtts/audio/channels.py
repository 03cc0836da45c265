"""Mixes channels to one: their mean, unless one of them holds the speech better."""

import logging
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from jaxtts.audio.loudness import BLOCK_SECONDS, decibels

_log = logging.getLogger(__name__)

CHANNELS_CANCEL = "its channels cancel out or add noise, so only the one with most speech is used."
_STEADY_DB = 6.0  # Noise and hum vary by less.


class Mixer:
    """Gives the mean on a first pass, and learns from it where to take one channel on the next.

    A run is a stretch of a file with one rate and one set of channels.
    """

    def __init__(self) -> None:
        self.chosen: dict[int, int] = {}  # Channels, by the number of their run.
        self._powers: list[np.ndarray] = []

    def mono(self, run: int, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        if run in self.chosen:
            return samples[:, self.chosen[run]].copy()
        if samples.shape[1] > 1:
            self._powers.append(_channel_powers(samples, sample_rate))
        return samples.mean(axis=1)

    def end(self, run: int, path: Path, warn: bool) -> None:
        powers, self._powers = self._powers, []
        if powers and (channel := _speech_channel(np.concatenate(powers))) is not None:
            self.chosen[run] = channel
            if warn:
                _log.warning("%s: %s", path, CHANNELS_CANCEL)


def _channel_powers(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """For each short block, the power of each channel, and last that of their mean."""
    size = min(round(BLOCK_SECONDS * sample_rate), len(samples))
    rows = np.ascontiguousarray(samples[: len(samples) // size * size].T)
    rows = np.concatenate([rows, rows.mean(axis=0, keepdims=True)])
    return rows.reshape(len(rows), -1, size).var(axis=2).T


def _speech_channel(powers: np.ndarray) -> int | None:
    """None means that the mean will do. Blocks vote, so a click or a thump has little say."""
    levels = median_filter(decibels(powers), (5, 1))
    floors, tops = np.percentile(levels, [10, 95], axis=0)
    ranges = tops - floors
    votes = np.clip(levels[:, :-1] - floors[:-1] - _STEADY_DB, 0.2, 10)
    varying = np.flatnonzero(ranges[:-1] > _STEADY_DB)
    best = int(max(varying if len(varying) else range(len(tops) - 1), key=tops.__getitem__))
    # Beside silent channels, the mean would be lower by 20 log(channels), and no harm done.
    is_lost = levels[:, -1] < levels[:, best] - 20 * np.log10(len(tops) - 1) - 3
    is_drowned = len(varying) == 1 and ranges[-1] < min(ranges[best] - 10, 30)
    return best if is_drowned or np.average(is_lost, weights=votes[:, best]) > 0.5 else None
