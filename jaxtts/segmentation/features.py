"""The mel of a long recording, kept on disk, and the features that the HMM reads from it."""

import dataclasses
from collections.abc import Iterable
from typing import IO

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float

from jaxtts.alignment.hmm import trellis

SPEC = dataclasses.replace(trellis.SPEC, floor=1e-8)  # Below the noise of any recording.
SECOND = round(SPEC.frame_rate)  # In frames.

_FRAME_BYTES = 4 * SPEC.n_mels
_RANGE = 6.0  # Of the log-mel, below its loud frames: 52 dB.
_PRIOR_FRAMES = 1000
_QUIET_FRAMES = 40


class MelFile:
    """Frames that wait in a temporary file, so that their number does not count against memory."""

    def __init__(self, file: IO[bytes], blocks: Iterable[np.ndarray]) -> None:
        file.writelines(block.astype(np.float32).tobytes() for block in blocks)
        self._file, self._frames = file, file.tell() // _FRAME_BYTES

    def __len__(self) -> int:
        return self._frames

    def read(self, first: int, frames: int) -> Float[np.ndarray, "frames mels"]:
        """Fewer, at the end."""
        self._file.seek(_FRAME_BYTES * first)
        raw = self._file.read(_FRAME_BYTES * frames)
        return np.frombuffer(raw, np.float32).reshape(-1, SPEC.n_mels)


class Normalizer:
    """Makes features in which a recording's level, microphone and share of pauses matter little."""

    def __init__(self, sample: Float[np.ndarray, "frames mels"]) -> None:
        self._noise, speech_level = np.percentile(sample, [5, 95], axis=0)
        self.snr = speech_level - self._noise  # By band, in the log-mel.
        self._floor = np.percentile(sample, 95) - _RANGE
        features = self._mfcc(sample)
        self._speech_threshold = trellis.energy_threshold(features, 0.3)
        speech = features[features[:, 0] >= self._speech_threshold]
        self._mean, self._deviation = speech.mean(axis=0), speech.std(axis=0) + 1e-3

    def __call__(self, mel: np.ndarray) -> Float[np.ndarray, "frames channels"]:
        """The mean is that of this stretch's speech, so far as it has any."""
        features = self._mfcc(mel)
        speech = features[features[:, 0] >= self._speech_threshold]
        mean = (speech.sum(axis=0) + _PRIOR_FRAMES * self._mean) / (len(speech) + _PRIOR_FRAMES)
        return (features - mean) / self._deviation

    def is_quiet(self, features: np.ndarray) -> Bool[np.ndarray, "frames"]:
        """Whether each frame is well away from any speech."""
        threshold = (self._speech_threshold - self._mean[0]) / self._deviation[0]
        return scipy.ndimage.maximum_filter1d(features[:, 0], _QUIET_FRAMES) < threshold

    def _mfcc(self, mel: np.ndarray) -> np.ndarray:
        floored = np.logaddexp(np.maximum(mel, self._noise), self._floor)
        return trellis.mfcc(floored, subtract_mean=False)
