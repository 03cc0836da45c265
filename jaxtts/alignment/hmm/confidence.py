"""How sure a Gaussian aligner is of each word.

Each frame is explained somewhat worse by its own phone than by the best of all phones. Where the
word is not what was said, or lies in the wrong place, that shortfall is large.
"""

from collections.abc import Iterable

import numpy as np

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.mixtures import Mixtures
from jaxtts.text.tokens import Utterance, is_phone

_EVEN_SHORTFALL = 5.0  # As usual for a wrong word as for a right one.
_STEEPNESS = 4.0


def word_confidences(
    utterance: Utterance, model: Mixtures, pieces: Iterable[tuple[hmm.Chain, np.ndarray]]
) -> list[float]:
    """From 0 to 1, for each word that has a sound. The clip's pieces come with their paths."""
    phones, shortfalls = [], []
    for chain, path in pieces:
        scores = model(chain.features, np.arange(len(model.weight)))
        by_phone = scores.T.reshape(-1, hmm.STATES, len(path)).max(axis=1)
        own = by_phone[chain.states[path] // hmm.STATES, np.arange(len(path))]
        phones.append(chain.phones[path])
        shortfalls.append(by_phone.max(axis=0) - own)
    by_phone = _means(np.concatenate(shortfalls), np.concatenate(phones))
    pairs = zip(utterance.tokens, utterance.owners, strict=True)
    # Each phone counts alike, since one that was never said is given the least time there is.
    by_word = _means(by_phone, np.array([owner for token, owner in pairs if is_phone(token)]))
    return (1 / (1 + (by_word / _EVEN_SHORTFALL) ** _STEEPNESS)).tolist()


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group that there is, in order. A negative number is no group."""
    _, places = np.unique(groups[groups >= 0], return_inverse=True)
    return np.bincount(places, values[groups >= 0]) / np.bincount(places)
