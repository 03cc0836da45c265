"""Finds when each token was said, for GPT, which predicts no durations."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.mixtures import mixtures_of
from jaxtts.audio.files import resample
from jaxtts.audio.mel import mels_of
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.text.tokens import TONES, is_phone


class SentenceAligner:
    """The shipped aligner. One sentence is too little to fit it to the speaker."""

    def __init__(self) -> None:
        self._bundle = Bundle.load(shipped.ALIGNER)
        self._mixtures = mixtures_of(self._bundle)

    def __call__(
        self, wave: np.ndarray, sample_rate: int, tokens: Sequence[str]
    ) -> Float[np.ndarray, "tokens"] | None:
        """The second at which each token ends, or None if the wave is too short to hold them."""
        spec, seconds = self._bundle.audio, len(wave) / sample_rate
        states, phones = hmm.states_of(tokens, self._bundle.symbols)
        (mel,) = mels_of([resample(wave, sample_rate, spec.sample_rate)], spec)
        if len(mel) < len(states):
            return None
        chain = hmm.centred_on_speech(hmm.Chain(hmm.features_of(mel), states, phones))
        by_frame = phones[hmm.paths_under([chain], self._mixtures)[0]]
        sounding = np.flatnonzero(by_frame >= 0)
        changes = np.flatnonzero(np.diff(by_frame[sounding], prepend=-1))
        starts = np.append(spec.frames_to_seconds(sounding[changes]), seconds)
        ends = spec.frames_to_seconds(sounding[np.append(changes[1:], 0) - 1] + 1)
        heard = np.cumsum(list(map(is_phone, tokens)))
        # A pause lasts until the next phone starts.
        is_sound = [is_phone(token) or token in TONES.values() for token in tokens]
        return np.clip(np.where(is_sound, ends[heard - 1], starts[heard]), 0, seconds)
