"""Finds when each token was spoken, for GPT, which predicts no durations."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxtts.alignment.hmm.gmm import load_gaussians, load_mixtures
from jaxtts.alignment.hmm.paths import best_paths
from jaxtts.alignment.hmm.trellis import SPEC, Trellis, hmm_states, mfcc, phone_boundaries
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.resampling import resample
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.text.tokens import TONES, is_phone


class SentenceAligner:
    """The shipped aligner. One sentence is too little to adapt it to the speaker."""

    def __init__(self) -> None:
        bundle = Bundle.load(shipped.ALIGNER)
        self._symbols, self._gmm = bundle.symbols, load_mixtures(bundle) or load_gaussians(bundle)

    def __call__(
        self, wave: np.ndarray, sample_rate: int, tokens: Sequence[str]
    ) -> Float[np.ndarray, "tokens"] | None:
        """The second at which each token ends, or None if the wave is too short to hold them."""
        seconds, (pdfs, phones) = len(wave) / sample_rate, hmm_states(tokens, self._symbols)
        (mel,) = compute_mels([resample(wave, sample_rate, SPEC.sample_rate)], SPEC)
        if len(mel) < len(pdfs):
            return None
        (path,) = best_paths([Trellis(mfcc(mel), pdfs, phones).mean_normalized()], self._gmm)
        edges = SPEC.frames_to_seconds(np.arange(len(path) + 1))
        starts, ends = phone_boundaries(phones[path], edges)
        phones_so_far = np.cumsum(list(map(is_phone, tokens)))
        # A pause lasts until the next phone starts.
        is_sound = [is_phone(token) or token in TONES.values() for token in tokens]
        next_starts = np.append(starts, seconds)[phones_so_far]
        return np.clip(np.where(is_sound, ends[phones_so_far - 1], next_starts), 0, seconds)
