"""The HMM of one utterance: its MFCC features, and three states in a row for each phone."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.ndimage
from jaxtyping import Float, Int

from jaxtts.audio.spec import AudioSpec
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import SILENCE, WORD_END, is_pause, is_phone

SPEC = AudioSpec(sample_rate=16000, n_fft=400, hop_length=160, n_mels=40, fmin=20.0, floor=1e-4)

CEPSTRA = 13
STATES = 3  # For each phone. Silence has one.
SILENCE_PDF = Symbols.of([]).names.index(SILENCE) * STATES  # Every table starts alike.


class Trellis(NamedTuple):
    """An utterance's frames, and the states that they pass through. A path has a state a frame."""

    features: Float[np.ndarray, "frames channels"]
    pdfs: Int[np.ndarray, "states"]  # Each state's distribution, as an index into the GMM.
    phones: Int[np.ndarray, "states"]  # Which of the phones it is in, or -1 for an optional pause.

    @property
    def has_enough_frames(self) -> bool:
        return len(self.features) >= int(np.count_nonzero(self.phones >= 0))

    def part(self, frames: slice, states: slice | np.ndarray) -> "Trellis":
        return Trellis(self.features[frames], self.pdfs[states], self.phones[states])

    def words(self) -> list[np.ndarray]:
        """The pdfs between each two optional pauses."""
        pauses = np.flatnonzero(self.phones < 0)
        return [self.pdfs[before + 1 : after] for before, after in itertools.pairwise(pauses)]

    def backwards(self) -> "Trellis":
        """A wrong text of the right length. Phones keep their states' order, and pauses stay."""
        pdfs, is_speech = self.pdfs.copy(), self.phones >= 0
        pdfs[is_speech] = pdfs[is_speech].reshape(-1, STATES)[::-1].ravel()
        return self._replace(pdfs=pdfs)

    def mean_normalized(self) -> "Trellis":
        return self._replace(features=self.features - speech_mean(self.features))


def total_seconds(trellises: Iterable[Trellis]) -> float:
    return sum(len(trellis.features) for trellis in trellises) / SPEC.frame_rate


def make_trellis(mel: np.ndarray, tokens: Sequence[str], symbols: Symbols) -> Trellis:
    return Trellis(mfcc(mel), *hmm_states(tokens, symbols))


def hmm_states(tokens: Sequence[str], symbols: Symbols) -> tuple[np.ndarray, np.ndarray]:
    """A trellis's `pdfs` and `phones`."""
    states: list[tuple[int, int]] = []
    phone_numbers, pause = itertools.count(), (SILENCE_PDF, -1)
    for token in tokens:
        if is_phone(token):
            first = (symbols.id_of(token) or 0) * STATES  # Pdf 0 is the mean of all frames.
            states += itertools.product(range(first, first + STATES), [next(phone_numbers)])
        elif (token == WORD_END or is_pause(token)) and states[-1:] != [pause]:
            states.append(pause)
    pdfs, phones = zip(*states, strict=True)
    return np.array(pdfs), np.array(phones)


def mfcc(
    mel: Float[np.ndarray, "frames mels"], subtract_mean: bool = True
) -> Float[np.ndarray, "frames channels"]:
    """Cepstra, with their deltas and delta-deltas."""
    cepstra, ramp = scipy.fft.dct(mel, norm="ortho")[:, :CEPSTRA], np.arange(-2, 3) / 10
    parts = [cepstra - cepstra.mean(axis=0) if subtract_mean else cepstra]
    for _ in range(2):
        parts.append(scipy.ndimage.correlate1d(parts[-1], ramp, axis=0, mode="nearest"))
    return np.concatenate(parts, axis=1).astype(np.float32)


def energy_threshold(features: np.ndarray, share: float) -> float:
    """The first cepstrum that lies `share` of the way from the quietest frames to the loudest."""
    low, high = np.percentile(features[:, 0], [2, 98])
    return low + share * (high - low)


def speech_mean(features: np.ndarray) -> Float[np.ndarray, "channels"]:
    """The cepstral mean of the loud frames, which long pauses do not move. The deltas get 0."""
    loud = features[features[:, 0] >= energy_threshold(features, 0.4)]
    return np.pad(loud[:, :CEPSTRA].mean(axis=0), (0, features.shape[1] - CEPSTRA))


def phone_boundaries(
    phones: Int[np.ndarray, "steps"], edges: Float[np.ndarray, "steps+1"]
) -> tuple[np.ndarray, np.ndarray]:
    """The start and the end of each phone, given the phone (or -1) that lies between two edges."""
    speech = np.flatnonzero(phones >= 0)
    lasts = np.flatnonzero(np.diff(phones[speech]))
    return edges[speech[np.append(0, lasts + 1)]], edges[speech[np.append(lasts, -1)] + 1]
