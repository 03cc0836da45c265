"""Pitch labels from Praat's autocorrelation method (Boersma, 1993)."""

import dataclasses

import numpy as np

from jaxtts.audio.contour import Contour
from jaxtts.config import Config, fraction
from jaxtts.errors import InputError

_PERIODS = 3  # Of the lowest pitch, in Praat's window.
_FEWEST_VOICED = 10


@dataclasses.dataclass(frozen=True)
class LabelConfig(Config):
    """Where pitch labels come from. The defaults are DiffSinger's."""

    low_hz: float = 80.0
    high_hz: float = 750.0
    voicing_threshold: float = fraction(0.6)
    # Search again near each clip's pitch. Over a wide range, Praat often slips by an octave.
    narrow: bool = False
    folder: str | None = None  # Holds ID.csv for each clip, to use in place of Praat.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.high_hz <= self.low_hz:
            raise InputError(f"high_hz is {self.high_hz:g}, but must be above {self.low_hz:g}.")


def praat_contour(wave: np.ndarray, sample_rate: int, step: float, config: LabelConfig) -> Contour:
    """A point every `step` seconds, at the times that Praat chooses."""
    try:
        import parselmouth
    except ImportError:
        raise InputError(
            "Praat is not installed, and this data has no pitch labels yet. Run `pip install "
            "praat-parselmouth`, or give --labels.folder."
        ) from None
    if len(wave) <= _PERIODS * sample_rate / config.low_hz + 1:
        return Contour(np.zeros(0), np.zeros(0, np.float32))
    sound = parselmouth.Sound(wave.astype(np.float64), sample_rate)

    def search(step: float, low: float, high: float) -> Contour:
        threshold = config.voicing_threshold
        pitch = sound.to_pitch_ac(step, low, pitch_ceiling=high, voicing_threshold=threshold)
        return Contour(pitch.xs(), pitch.selected_array["frequency"].astype(np.float32))

    low, high = config.low_hz, config.high_hz
    if config.narrow:
        rough = search(4 * step, low, high).hz
        if np.count_nonzero(rough) >= _FEWEST_VOICED:
            lower, upper = np.percentile(rough[rough > 0], [25, 75])
            low, high = max(low, 0.6 * lower), min(high, 1.9 * upper)
    return search(step, low, high)
