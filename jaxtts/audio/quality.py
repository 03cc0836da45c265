"""Whether a recording holds speech at all, and if it is noisy, echoing, clipped or upsampled."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation, median_filter

from jaxtts.audio.features import BlockFeatures
from jaxtts.audio.loudness import BLOCK_SECONDS, decibels

FALL_SECONDS = 0.1

_FEWEST_BLOCKS = 15  # Of sound. Fewer are too few to classify.
_CLARITY_BLOCKS = 50  # A shorter recording may have no gap in which to measure the noise.
_FALL_BLOCKS, _MARGIN_BLOCKS = round(FALL_SECONDS / BLOCK_SECONDS), 15
_SILENT_DB = 70.0
_NOISY_DB, _ECHOING_DB = 20.0, 15.0  # Clean speech is usually above 30 and 25.
_SOME_ECHO_DB = 20.0
_FAR_WORSE_DB = 8.0
# Not 32,000 Hz: MP3 cuts at 16 kHz too, and no voice here needs more.
_COMMON_RATES = (8000, 11025, 16000, 22050, 24000)
_CLIFF_DB = 30.0
_FRAME = 512
_WINDOW = np.blackman(_FRAME).astype(np.float32)
_MOST_FRAMES = 2000
_PILE_RATIO = 3.0  # Clean speech stays under 1.5.
_PILE_SHARE = 0.001  # A limiter that touches fewer samples does no harm.


class Clarity(NamedTuple):
    """Both are measured from 150 Hz to 4 kHz."""

    snr_db: float  # The speech over the quietest moments of each band.
    fall_db: float  # How far a band falls in 0.1 s where a sound ends. Echo slows that.
    fault: Literal["noisy", "reverberant"] | None = None

    @property
    def has_room_sound(self) -> bool:
        """Enough for a voice to learn. An ordinary room has that much, and is still no fault."""
        return self.fall_db < _SOME_ECHO_DB or bool(self.fault)

    def is_far_worse_than(self, typical: "Clarity") -> bool:
        if self.fault == "noisy":
            return self.snr_db < typical.snr_db - _FAR_WORSE_DB
        return bool(self.fault) and self.fall_db < typical.fall_db - _FAR_WORSE_DB

    def describe(self, typical: "Clarity | None" = None) -> str:
        """The fault, to follow the name of a recording."""
        if self.fault == "noisy":
            against = f", where {typical.snr_db:.0f} is usual" if typical else ""
            return f"is noisy: its speech is only {self.snr_db:.0f} dB above its noise{against}"
        against = f", where {typical.fall_db:.0f} is usual" if typical else ""
        return f"is reverberant: its sounds fade by only {self.fall_db:.0f} dB in 0.1 s{against}"


def classify_non_speech(features: BlockFeatures, blocks: np.ndarray) -> str | None:
    """What these blocks hold, if it is not speech."""
    loud = _loudest(features, blocks)
    if len(blocks) < _FEWEST_BLOCKS or _is_articulated(features, loud):
        return None
    if features.is_tone[loud].mean() > 0.3:
        return "a tone"
    if features.is_voiced[loud].mean() < 0.3:
        return "noise"
    # One held sound may yet be a vowel. But no voice keeps its level as a machine does.
    change = np.abs(features.speech_db - np.roll(features.speech_db, 3))[loud]
    least = 0.15 if np.median(features.peaks[loud]) > 0.99 else 0.7  # Clipping flattens any level.
    return "a hum" if np.median(change) < least else None


def clarity(features: BlockFeatures, blocks: np.ndarray) -> Clarity | None:
    """None where there is too little to tell the speech from the room."""
    is_short = len(features.levels) < _CLARITY_BLOCKS
    if is_short or not _is_articulated(features, _loudest(features, blocks)):
        return None
    # Speech with no pause has only its surroundings to show the room. An editor's silence does not.
    near = slice(max(blocks[0] - _MARGIN_BLOCKS, 0), blocks[-1] + 1 + _MARGIN_BLOCKS)
    is_room = features.speech_db[near] > features.speech_db[blocks].max() - _SILENT_DB
    bands = features.bands[near][is_room]
    noise = np.sum(10 ** (np.percentile(bands, 5, axis=0) / 10))
    snr = decibels(np.mean(10 ** (features.speech_db[blocks] / 10)) / noise)
    is_steady = np.ptp(np.percentile(bands, [5, 30], axis=0), axis=0).min() < 2.5
    bands = features.bands[max(blocks[0] - _FALL_BLOCKS, 0) : blocks[-1] + 2 * _FALL_BLOCKS]
    before, after = bands[:-_FALL_BLOCKS], bands[_FALL_BLOCKS:]
    fall = np.percentile((before - after)[before >= np.percentile(before, 70, axis=0)], 90)
    measured = Clarity(round(float(snr), 1), round(float(fall), 1))
    # Noise stops the fall too, and echo fills the gaps too. But only noise has a steady floor.
    if fall < _ECHOING_DB and not (is_steady and snr < _NOISY_DB):
        return measured._replace(fault="reverberant")
    # An unsteady floor may be the softest sounds of the speech itself, so it has to be higher.
    is_noisy = snr < (_NOISY_DB if is_steady else _NOISY_DB - 4)
    return measured._replace(fault="noisy") if is_noisy else measured


def _loudest(features: BlockFeatures, blocks: np.ndarray) -> np.ndarray:
    return blocks[features.speech_db[blocks] > np.percentile(features.speech_db[blocks], 95) - 15]


def _is_articulated(features: BlockFeatures, blocks: np.ndarray) -> bool:
    """Whether the shape of the spectrum changes, as it does from one speech sound to the next."""
    kept = blocks[~binary_dilation(features.is_tone, iterations=2)[blocks]]
    if not len(kept):
        return False
    shapes = np.maximum(features.bands[kept] - features.speech_db[kept, None], -30)
    shapes = median_filter(shapes, (5, 1))
    changed = np.abs(shapes - np.median(shapes, axis=0)).max(axis=1) > 5
    return bool(changed.sum() >= min(10, 0.15 * len(blocks)))


def peak_db(wave: np.ndarray) -> float:
    """Below full scale. A click is passed over."""
    return float(20 * np.log10(np.ptp(np.percentile(wave, [0.05, 99.95])) / 2 + 1e-12))


def is_clipped(wave: np.ndarray) -> bool:
    """Whether samples pile up at a ceiling. In clean speech, the higher are always the rarer.

    The ceiling need not be full scale, since the wave may have been turned down. Nor need it be the
    peak, since resampling and lossy codecs overshoot it.
    """
    if np.mean(np.abs(wave) >= 0.999) > 0.001 or np.abs(wave).max() > 1:
        return True
    for side in (side for side in (wave, -wave) if side.max() > 0):
        counts = np.convolve(np.histogram(side, 100, (0, side.max()))[0], [1, 1], "valid")
        for level in range(40, len(counts)):
            usual = counts[level - 16 : level - 4].mean() + 1
            if counts[level] > max(_PILE_RATIO * usual, _PILE_SHARE * len(wave), 20):
                return True
    return False


def mean_spectrum(wave: np.ndarray, sample_rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies in Hz, and the mean power at each in dB, below the strongest."""
    wave = np.pad(wave, (0, max(0, _FRAME - len(wave))))
    frames = np.lib.stride_tricks.sliding_window_view(wave, _FRAME)
    frames = frames[:: max(_FRAME, len(frames) // _MOST_FRAMES)]
    power = np.mean(np.abs(np.fft.rfft(frames * _WINDOW)) ** 2, axis=0) + 1e-20
    return np.fft.rfftfreq(_FRAME, 1 / sample_rate), 10 * np.log10(power / power.max())


def original_rate(hz: np.ndarray, levels: np.ndarray) -> int | None:
    """The rate that a recording with this `mean_spectrum` seems to have been upsampled from.

    Its spectrum falls off a cliff at half that rate. Medians ignore the images that a cheap
    resampler leaves above the cliff.
    """

    def level(low: float, high: float) -> float:
        return float(np.median(levels[(hz >= low) & (hz <= high)]))

    for rate in _COMMON_RATES:
        if 1.8 * hz[-1] >= rate > 20 * hz[1]:
            below = level(0.38 * rate, 0.44 * rate)
            at, above = level(0.48 * rate, 0.54 * rate), level(0.52 * rate, 0.7 * rate)
            if below - above > _CLIFF_DB and below - at > _CLIFF_DB / 2:
                return rate
    return None
