"""Says how well one short recording fits its text, with no training: for takes and transcripts.

It starts from the shipped English aligner, in which any other language's phones have stand-ins,
and gets better as it is adapted to the reader's other recordings. No recording is judged by a model
that has learned from it, which would have learned its wrong words too.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxtts.alignment.hmm.adaptation import Transform, apply_fmllr
from jaxtts.alignment.hmm.decode import fmllr_transform, map_adapt, with_own_phones
from jaxtts.alignment.hmm.gmm import Gmm
from jaxtts.alignment.hmm.paths import best_paths
from jaxtts.alignment.hmm.spotting import capped, spot_words
from jaxtts.alignment.hmm.trellis import SPEC, Trellis, hmm_states, mfcc
from jaxtts.audio.level import normalize_level
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.resampling import resample
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import Utterance, is_phone


class Passage(NamedTuple):
    features: Float[np.ndarray, "frames channels"]
    utterance: Utterance

    @classmethod
    def of(cls, wave: np.ndarray, sample_rate: int, utterance: Utterance) -> "Passage":
        wave = normalize_level(resample(wave, sample_rate, SPEC.sample_rate), SPEC.sample_rate)
        (mel,) = compute_mels([wave], SPEC)
        return cls(mfcc(mel), utterance)


class Fit(NamedTuple):
    """A word here is a spoken one, so "$5" has two. Costs are in log-likelihood."""

    misfit: float  # The text's cost over that of the text read backwards. A wrong text gives 1.
    costs: Float[np.ndarray, "frames"]  # Along the best path through all of the text.
    owners: Int[np.ndarray, "words"]  # Each word's place in the utterance's written `words`.
    edges: Int[np.ndarray, "words 2"]  # The frames at which it starts and ends.
    support: Float[np.ndarray, "words"]  # As in `SpottedWords`.
    is_spoken: Bool[np.ndarray, "words"]
    phones: Int[np.ndarray, "words"]  # How many it has.


@dataclasses.dataclass(frozen=True)
class ReaderModel:
    symbols: Symbols
    gmm: Gmm
    transform: Transform | None = None

    @classmethod
    def adapted_to(cls, passages: Sequence[Passage]) -> "ReaderModel":
        """With no passages, it is the shipped model as it is."""
        phones = (phone for passage in passages for phone in passage.utterance.phones)
        model = cls(*with_own_phones(Bundle.load(shipped.ALIGNER), phones))
        trellises = [model._trellis(passage) for passage in passages if passage.utterance.phones]
        if not (trellises := [trellis for trellis in trellises if trellis.has_enough_frames]):
            return model
        transform = fmllr_transform(model.gmm, trellises)
        return cls(
            model.symbols, map_adapt(model.gmm, apply_fmllr(trellises, transform)), transform
        )

    def fit(self, passage: Passage) -> Fit | None:
        """None if the recording is too short to hold the text."""
        trellis, utterance = self._trellis(passage), passage.utterance
        if not (trellis.has_enough_frames and utterance.phones):
            return None
        if self.transform is not None:
            (trellis,) = apply_fmllr([trellis], self.transform)
        costs = capped(self.gmm.costs(trellis.features))
        spotted = spot_words(trellis.words(), costs)

        rivals = [t._replace(features=costs) for t in (trellis, trellis.backwards())]
        paths = best_paths(rivals, lambda table, pdfs: -table[:, pdfs])
        own, decoy = (costs[range(len(p)), t.pdfs[p]] for t, p in zip(rivals, paths, strict=True))
        is_speech = trellis.phones[paths[0]] >= 0
        is_speech |= rivals[1].phones[paths[1]] >= 0
        misfit = float(own[is_speech].sum() / (decoy[is_speech].sum() + 1e-6))

        firsts = trellis.phones[np.flatnonzero(trellis.phones < 0)[:-1] + 1]  # Of each word.
        owners = np.array(utterance.owners)[list(map(is_phone, utterance.tokens))]
        counts = np.diff(firsts, append=len(owners))
        words = spotted.edges, spotted.support, spotted.is_spoken, counts
        return Fit(misfit, own, owners[firsts], *words)

    def _trellis(self, passage: Passage) -> Trellis:
        states = hmm_states(passage.utterance.tokens, self.symbols)
        return Trellis(passage.features, *states).mean_normalized()
