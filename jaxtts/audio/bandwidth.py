"""Finds audio that was upsampled: its spectrum falls off a cliff at half the rate it once had."""

import numpy as np

# Not 32,000 Hz: MP3 cuts at 16 kHz too, and no voice here needs more.
_RATES = (8000, 11025, 16000, 22050, 24000)
_CLIFF_DB = 30.0
_FRAME = 512
_WINDOW = np.blackman(_FRAME).astype(np.float32)
_MOST_FRAMES = 2000


def mean_spectrum(wave: np.ndarray, sample_rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies in Hz, and the mean power at each in dB, below the strongest."""
    wave = np.pad(wave, (0, max(0, _FRAME - len(wave))))
    frames = np.lib.stride_tricks.sliding_window_view(wave, _FRAME)
    frames = frames[:: max(_FRAME, len(frames) // _MOST_FRAMES)]
    power = np.mean(np.abs(np.fft.rfft(frames * _WINDOW)) ** 2, axis=0) + 1e-20
    return np.fft.rfftfreq(_FRAME, 1 / sample_rate), 10 * np.log10(power / power.max())


def earlier_rate(hz: np.ndarray, levels: np.ndarray) -> int | None:
    """The rate that a recording with this `mean_spectrum` seems to have been upsampled from.

    Medians pass over the images that a cheap resampler leaves above the cliff.
    """

    def level(low: float, high: float) -> float:
        return float(np.median(levels[(hz >= low) & (hz <= high)]))

    for rate in _RATES:
        if 1.8 * hz[-1] >= rate > 20 * hz[1]:
            below = level(0.38 * rate, 0.44 * rate)
            at, above = level(0.48 * rate, 0.54 * rate), level(0.52 * rate, 0.7 * rate)
            if below - above > _CLIFF_DB and below - at > _CLIFF_DB / 2:
                return rate
    return None
