"""Finds which stretches of a recording are in the voice that is heard most, with no trained model.

In a minute of speech, nearly every loud frame has a close match elsewhere: the same vowel, from the
same throat, at the same microphone. Another person's frames have none, and nor have those of music.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float

from jaxtts.segmentation.features import SECOND
from jaxtts.segmentation.stretches import LongRecording, Stretch

_Spectra = Float[np.ndarray, "frames mels"]

_LOUD_RANGE, _SPECTRUM_RANGE = 2.0, 6.0  # Of the log-mel: 17 and 52 dB.
_BLOCK, _MOST_BLOCKS = 60, 60  # A block of so many loud frames is about three seconds of speech.
_FEWEST_BLOCKS = 4
_MOST_KNOWN = 5000
_ROUNDS = 8
_SEED_SHARE = 0.2
# How much further than is usual a match may be, in the log of the squared distance.
_SURELY_OWN, _FOREIGN = 0.2, 0.3
_CHANGE_COST, _CHANGE_COST_AT_PAUSE = 10.0, 3.0


def is_main_voice(
    recording: LongRecording, stretches: Sequence[Stretch]
) -> Bool[np.ndarray, "stretches"]:
    """A stretch that is only partly in that voice is not. With too little to tell, all are."""
    parts = [_loud_spectra(recording, stretch) for stretch in stretches]
    counts = np.array(list(map(len, parts)))
    if counts.sum() < _FEWEST_BLOCKS * _BLOCK or len(stretches) < _FEWEST_BLOCKS:
        return np.ones(len(stretches), bool)
    spectra, owners = np.concatenate(parts), np.repeat(range(len(parts)), counts)
    is_known = _seed(spectra)
    for _ in range(_ROUNDS):  # What is surely that voice is added to what is known of it.
        known = np.flatnonzero(is_known)[:: is_known.sum() // _MOST_KNOWN + 1]
        distances = _distances(spectra, owners, known)
        excess = (distances - np.median(distances[known])).clip(-1, 1)
        is_foreign = np.bincount(owners, _foreign_frames(excess - _FOREIGN, owners)) > 0
        is_sure = ~is_foreign & (np.bincount(owners, excess) / counts < _SURELY_OWN)
        is_known = is_sure[owners] if is_sure.sum() > 1 else is_known
    return ~is_foreign


def _loud_spectra(recording: LongRecording, stretch: Stretch) -> _Spectra:
    """The shapes of the spectrum, without the level. Quiet frames say more of the room."""
    frames = slice(stretch.start, stretch.end)
    mel, levels = recording.mel[frames], recording.levels[frames]
    is_loud = levels > scipy.ndimage.maximum_filter1d(levels, 2 * SECOND) - _LOUD_RANGE
    spectra = np.logaddexp(mel, levels[:, None] - _SPECTRUM_RANGE)[is_loud][::2]
    return spectra - spectra.mean(axis=1, keepdims=True)


def _seed(spectra: _Spectra) -> Bool[np.ndarray, "frames"]:
    """The block that matches most others well, and the few that it matches best."""
    count = min(len(spectra) // _BLOCK, _MOST_BLOCKS)
    blocks = np.linspace(0, len(spectra) - _BLOCK, count).astype(int)[:, None] + np.arange(_BLOCK)
    sample = spectra[blocks.ravel()]
    nearest = _log_squared_distances(sample, sample).reshape(count, _BLOCK, count, _BLOCK).min(3)
    apart = nearest.mean(axis=1) + nearest.mean(axis=1).T
    centre = np.median(apart, axis=0).argmin()
    is_seed = np.zeros(len(spectra), bool)
    is_seed[blocks[apart[centre].argsort()[: max(round(_SEED_SHARE * count), 3)]]] = True
    return is_seed


def _distances(spectra: _Spectra, owners: np.ndarray, known: np.ndarray) -> np.ndarray:
    """From each frame to the nearest of the `known` that is in another stretch."""
    nearest = []
    for frames in np.array_split(np.arange(len(spectra)), len(spectra) // 1000 + 1):
        table = _log_squared_distances(spectra[frames], spectra[known])
        nearest.append(np.where(owners[frames, None] == owners[known], 10, table).min(axis=1))
    return np.concatenate(nearest)


def _log_squared_distances(first: _Spectra, second: _Spectra) -> np.ndarray:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return np.log(np.maximum(squares, 0.01))


def _foreign_frames(evidence: np.ndarray, owners: np.ndarray) -> Bool[np.ndarray, "frames"]:
    """The best path through two states, own and foreign, where each change has a cost.

    With two states, one number says it all: how far the foreign one leads, on the paths from the
    start and on those from the end. A lead counts for no more than the change that would undo it.
    """

    def leads(evidence: np.ndarray, costs: np.ndarray) -> np.ndarray:
        def step(lead: float, frame: tuple[float, float]) -> float:
            return min(max(lead + frame[0], -frame[1]), frame[1])

        frames = zip(evidence[:-1].tolist(), costs.tolist(), strict=True)
        return np.array(list(itertools.accumulate(frames, step, initial=-_CHANGE_COST_AT_PAUSE)))

    costs = np.where(np.diff(owners), _CHANGE_COST_AT_PAUSE, _CHANGE_COST)
    return leads(evidence, costs) + evidence + leads(evidence[::-1], costs[::-1])[::-1] > 0
