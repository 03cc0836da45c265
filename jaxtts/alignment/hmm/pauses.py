"""What counts as a pause, beyond the frames that the model's silence explains."""

import numpy as np
import scipy.ndimage

from jaxtts.alignment.hmm import model as hmm

SHORTEST_SECONDS = 0.06  # Less is a consonant's closure.

_OTHER_SOUND_COST = 8.0  # In log-likelihood, for each frame.
_QUIET_LEAD = 2.0
_QUIET_LEVEL = 0.2  # Of the way from the quietest frames to the loudest.
_QUIET_FRAMES = 10


def with_pauses(score: hmm.Score, silence: int) -> hmm.Score:
    """Raises the scores of the row `silence`, in two ways.

    A pause may hold a cough, or words that the text lacks, which would otherwise pull at the words
    around them. And a long quiet is a pause, though a closure may fit each of its frames better.
    """

    def raised(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scores, pauses = score(features, rows), rows == silence
        low, high = np.percentile(features[:, 0], [2, 98])
        is_quiet = features[:, 0] < low + _QUIET_LEVEL * (high - low)
        is_quiet = scipy.ndimage.binary_opening(is_quiet, np.ones(_QUIET_FRAMES))
        least = scores.max(axis=1) + np.where(is_quiet, _QUIET_LEAD, -_OTHER_SOUND_COST)
        scores[:, pauses] = np.maximum(scores[:, pauses], least[:, None])
        return scores

    return raised
