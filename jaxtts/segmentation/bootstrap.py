"""A Gaussian aligner for a reader whom it has not heard, learned from espeak-ng's voice."""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.train import even_path
from jaxtts.audio.files import resample
from jaxtts.audio.mel import mels_of
from jaxtts.audio.robot import robot_speech
from jaxtts.segmentation.locate import SentenceStates

_FRAMES = 30_000
_ROUNDS = 8
_PACES = 1.0, 1.2  # Played faster, the voice is more like a woman's.
_SHARED_CEPSTRA = 8  # The finer ones say more about the voice than about the phone.
_RANGE = 6.0  # Of the log-mel, below its loud frames: 52 dB.
_PRIOR_FRAMES = 1000
_QUIET_FRAMES = 40


class Neutral:
    """Features in which a recording's level, microphone and share of pauses matter little."""

    def __init__(self, sample: Float[np.ndarray, "frames mels"]) -> None:
        self.noise, self.speech = np.percentile(sample, [5, 95], axis=0)
        self._floor = np.percentile(sample, 95) - _RANGE
        features = self._raw(sample)
        low, high = np.percentile(features[:, 0], [2, 98])
        self._least = low + 0.3 * (high - low)  # Of the first cepstrum, in speech.
        speech = features[features[:, 0] >= self._least]
        self._mean, self._deviation = speech.mean(axis=0), speech.std(axis=0) + 1e-3

    def __call__(self, mel: np.ndarray) -> Float[np.ndarray, "frames channels"]:
        """Less the mean of this stretch's own speech, so far as it has any."""
        features = self._raw(mel)
        speech = features[features[:, 0] >= self._least]
        mean = (speech.sum(axis=0) + _PRIOR_FRAMES * self._mean) / (len(speech) + _PRIOR_FRAMES)
        return (features - mean) / self._deviation

    def is_quiet(self, features: np.ndarray) -> Bool[np.ndarray, "frames"]:
        """Whether each frame is well away from any speech."""
        least = (self._least - self._mean[0]) / self._deviation[0]
        return scipy.ndimage.maximum_filter1d(features[:, 0], _QUIET_FRAMES) < least

    def _raw(self, mel: np.ndarray) -> np.ndarray:
        return hmm.features_of(np.logaddexp(np.maximum(mel, self.noise), self._floor), False)


def first_model(
    script: SentenceStates, texts: Sequence[str], language: str, room: Neutral
) -> hmm.Gaussians:
    """It reads `Neutral` features. `texts` are the script's sentences, in plain words.

    Each band of the voice gets as much noise as the `room` has.
    """
    mels: list[np.ndarray] = []
    for speech, pace in zip(robot_speech(texts, language), itertools.cycle(_PACES)):
        wave = resample(speech.wave, round(speech.sample_rate * pace), hmm.SPEC.sample_rate)
        mels += mels_of([wave], hmm.SPEC)
        if sum(map(len, mels)) > _FRAMES:
            break
    clean = np.concatenate(mels)
    noisy = np.logaddexp(clean, np.percentile(clean, 95, axis=0) - (room.speech - room.noise))
    parts = np.split(Neutral(noisy)(noisy), np.cumsum(list(map(len, mels)))[:-1])
    chains = [chain for chain in itertools.starmap(script.chain, enumerate(parts)) if chain.fits]
    model = hmm.fit(chains, list(map(even_path, chains)), len(script.symbols))
    for _ in range(_ROUNDS):
        model = hmm.fit(chains, hmm.search(chains, model), len(script.symbols))
    # A person varies far more than a synthesiser.
    variance = (model["variance"] + 1) / 2
    variance[:, np.arange(variance.shape[1]) % hmm.CEPSTRA >= _SHARED_CEPSTRA] *= 1000
    return {"mean": model["mean"], "variance": variance}
