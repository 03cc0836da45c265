"""Features of each 20 ms block of a recording: its level, its bands and its voicing."""

from typing import NamedTuple

import numpy as np
import scipy.fft
import soxr
from scipy.ndimage import binary_opening

from jaxtts.audio.loudness import decibels, split_blocks

_RATE, _FFT = 8000, 512  # Even a telephone keeps this much of the voice.
_WINDOW = np.hanning(320).astype(np.float32)
_HZ = np.fft.rfftfreq(_FFT, 1 / _RATE)
# Lower sound is mostly rumble, thumps and mains hum.
_BAND_STARTS = np.searchsorted(_HZ, [150, 400, 700, 1050, 1450, 1900, 2400, 3000])
_PERIODS = slice(_RATE // 500, _RATE // 60)
_VOICED, _PURE = 0.22, 0.995
_BLOCKS_AT_ONCE = 4096


class BlockFeatures(NamedTuple):
    """One row for each block. Levels are powers in dB, below full scale."""

    levels: np.ndarray
    peaks: np.ndarray
    speech_db: np.ndarray  # The level from 150 Hz to 4 kHz.
    bands: np.ndarray  # The same, in eight bands.
    is_voiced: np.ndarray  # It has harmonics, for 60 ms or more.
    is_tone: np.ndarray  # It is one sine.


def block_features(wave: np.ndarray, sample_rate: int) -> BlockFeatures:
    blocks = split_blocks(wave, sample_rate)
    narrowband = soxr.resample((wave - wave.mean()).astype(np.float32), sample_rate, _RATE, "MQ")
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(narrowband, (160, 320)), len(_WINDOW))
    centres = ((np.arange(len(blocks)) + 0.5) * blocks.shape[1] * _RATE / sample_rate).astype(int)
    chunks = np.split(centres, range(_BLOCKS_AT_ONCE, len(centres), _BLOCKS_AT_ONCE))
    measures = zip(*(_spectral_features(frames[chunk]) for chunk in chunks), strict=True)
    bands, voicing, purity = map(np.concatenate, measures)
    levels, speech_db = decibels(blocks.var(axis=1, dtype=np.float64)), decibels(bands.sum(axis=1))
    is_tone, peaks = purity >= _PURE, np.ptp(blocks, axis=1) / 2
    is_periodic = (voicing > _VOICED) & ~is_tone & (speech_db > levels - 20)
    is_voiced = binary_opening(is_periodic, np.ones(3))
    return BlockFeatures(levels, peaks, speech_db, decibels(bands), is_voiced, is_tone)


def _spectral_features(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The power in each band, how periodic the frame is, and the share of its strongest sine."""
    magnitude = np.abs(scipy.fft.rfft(frames * _WINDOW, _FFT)).astype(np.float64) + 1e-12
    power = magnitude**2 * (2 / _FFT / np.sum(_WINDOW**2))
    near_peak = np.abs(np.arange(len(_HZ)) - power.argmax(axis=1, keepdims=True)) <= 4
    purity = (power * near_peak).sum(axis=1) / power.sum(axis=1)
    # Of the magnitudes and not the powers, so that one resonance does not pass for a period.
    correlation = scipy.fft.irfft(magnitude * (_HZ[_BAND_STARTS[0]] <= _HZ))
    dips = np.minimum.accumulate(correlation[:, : _PERIODS.stop], axis=1)
    voicing = (correlation[:, _PERIODS] * (dips[:, _PERIODS] < 0)).max(axis=1) / correlation[:, 0]
    return np.add.reduceat(power, _BAND_STARTS, axis=1), voicing, purity
