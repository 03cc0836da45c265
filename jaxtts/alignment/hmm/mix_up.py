"""Grows an aligner's mixtures from its plain model, by doubling the Gaussians round by round.

Each speaker is first mapped onto the model, so that the mixtures are left to learn what all of
them share (speaker-adaptive training: Anastasakos et al., 1996).
"""

import itertools
import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.adaptation import best_transform, transformed
from jaxtts.alignment.hmm.mixtures import Frames, Mixtures, refitted
from jaxtts.progress import track

_SECONDS_A_GAUSSIAN = 100  # Of speech, for each Gaussian in a state.
_MOST_GAUSSIANS = 8  # Before the doubling for noise.
_NOISE_RANGE = 1.2, 3.5  # Of the log-mel, below its loud frames: 10 to 30 dB.
_NOISE_FLUTTER = 0.55, 0.25  # Its deviation in the lowest and the highest band, which is wider.


class Lesson(NamedTuple):
    """One speaker's clips."""

    chains: Sequence[hmm.Chain]
    noisy: Sequence[hmm.Chain] = ()  # The first of them again, `with_noise`.


def grow(plain: hmm.Gaussians, lessons: Sequence[Lesson], deadline: float) -> Mixtures:
    """They read features that are `centred_on_speech`."""
    paths = hmm.search([chain for lesson in lessons for chain in lesson.chains], plain)
    lessons = [Lesson(*([*map(hmm.centred_on_speech, own)] for own in both)) for both in lessons]
    chains = [chain for lesson in lessons for chain in lesson.chains]
    starts = list(itertools.accumulate((len(lesson.chains) for lesson in lessons), initial=0))
    model = Mixtures.of(hmm.fit(chains, paths, len(plain["mean"]) // hmm.STATES))
    most = np.clip(hmm.seconds_of(chains) / _SECONDS_A_GAUSSIAN, 1, _MOST_GAUSSIANS)
    doublings = [False, *[True] * int(math.log2(most)), False]
    for is_doubling in track(doublings, len(doublings), "Refining the aligner"):
        if time.monotonic() >= deadline:
            return model
        chains, noisy = [], []
        for lesson, start in zip(lessons, starts, strict=False):
            own = paths[start : start + len(lesson.chains)]
            transform = best_transform(model, Frames.along(lesson.chains, own))
            chains += transformed(lesson.chains, transform)
            noisy += transformed(lesson.noisy, transform)
        paths = hmm.paths_under(chains, model)
        model = refitted(model.doubled() if is_doubling else model, Frames.along(chains, paths))
    if not noisy:
        return model
    # Noise moves no boundary, so each noisy clip takes the path of its clean twin.
    for lesson, start in zip(lessons, starts, strict=False):
        paths += paths[start : start + len(lesson.noisy)]
    frames = Frames.along(chains + noisy, paths)
    return refitted(refitted(model.doubled(), frames), frames)


def with_noise(
    mel: Float[np.ndarray, "frames mels"], random: np.random.RandomState
) -> Float[np.ndarray, "frames mels"]:
    """The noise has a random level, and a colour between white and that of the speech."""
    loud = np.percentile(mel, 95, axis=0)
    level = loud.mean() + random.rand() * (loud - loud.mean()) - random.uniform(*_NOISE_RANGE)
    noise = random.normal(level, np.linspace(*_NOISE_FLUTTER, len(loud)), mel.shape)
    return np.logaddexp(2 * mel, 2 * noise) / 2  # Powers add, and these are magnitudes.
