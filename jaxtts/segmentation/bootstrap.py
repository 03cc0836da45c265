"""A seed model for a reader whom no aligner has heard, trained on espeak-ng's voice."""

import itertools
from collections.abc import Sequence

import numpy as np

from jaxtts.alignment.hmm.gmm import Gmm, estimate_gaussians
from jaxtts.alignment.hmm.paths import align_frames
from jaxtts.alignment.hmm.train import flat_start
from jaxtts.alignment.hmm.trellis import CEPSTRA, SPEC
from jaxtts.audio.espeak_speech import espeak_speech
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.resampling import resample
from jaxtts.segmentation.features import Normalizer
from jaxtts.segmentation.locate import SentenceStates

_FRAMES = 30_000
_ROUNDS = 8
_SPEEDS = 1.0, 1.2  # Played faster, the voice is more like a woman's.
_SHARED_CEPSTRA = 8  # The finer ones say more about the voice than about the phone.


def seed_model(states: SentenceStates, texts: Sequence[str], language: str, snr: np.ndarray) -> Gmm:
    """`texts` are the sentences in plain words. Each band gets noise to the recording's `snr`."""
    mels: list[np.ndarray] = []
    for speech, speed in zip(espeak_speech(texts, language), itertools.cycle(_SPEEDS)):
        wave = resample(speech.wave, round(speech.sample_rate * speed), SPEC.sample_rate)
        mels += compute_mels([wave], SPEC)
        if sum(map(len, mels)) > _FRAMES:
            break
    clean = np.concatenate(mels)
    noisy = np.logaddexp(clean, np.percentile(clean, 95, axis=0) - snr)
    features = np.split(Normalizer(noisy)(noisy), np.cumsum(list(map(len, mels)))[:-1])
    trellises = [t for t in map(states.trellis, itertools.count(), features) if t.has_enough_frames]
    gmm = flat_start(trellises, states.symbols)
    for _ in range(_ROUNDS):
        gmm = estimate_gaussians(align_frames(trellises, gmm, pause_cost=0), len(gmm))
    variance = (gmm.variance + 1) / 2  # A person varies far more than a synthesiser.
    variance[..., np.arange(variance.shape[-1]) % CEPSTRA >= _SHARED_CEPSTRA] *= 1000
    return Gmm(gmm.mean, variance, gmm.weight)
