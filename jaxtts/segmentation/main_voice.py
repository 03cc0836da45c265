"""Finds which stretches of a recording are in the voice that is heard most, with no trained model.

In a minute of speech, nearly every loud frame has a close match elsewhere: the same sound, from the
same throat, at the same microphone. Another person's frames have worse matches, and miss them all
in much the same way. So a chunk of speech is scored by how far its frames are from their matches,
and by how unusual their mean difference is. Music fails on both counts.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float

from jaxtts.audio.features import block_features
from jaxtts.segmentation.features import SECOND, SPEC
from jaxtts.segmentation.stretches import LongRecording, Stretch

_Spectra = Float[np.ndarray, "frames mels"]

_LOUD_RANGE, _SPECTRUM_RANGE = 3.0, 5.5  # Of the log-mel: 26 and 48 dB.
_SMOOTHING = np.ones(9) / 9
# Loud frames, of which a second of speech has about 40.
_CHUNK, _SHORTEST_KNOWN, _SHORTEST_PHRASE, _EDGE = 110, 60, 40, 10
_LEAST_LEAD, _LEAST_EDGE_LEAD = 0.0, 0.2
_LONGEST_PAUSE = 50  # Inside a phrase.
_FEWEST_PHRASES, _MOST_SEEDS, _SEED_SHARE = 6, 50, 0.25
_LEAST_VOICED = 0.3  # Times the square of the usual share of loud frames that are voiced.
_MOST_KNOWN = 5000  # Frames.
_ROUNDS, _FOLDS, _SHRINKAGE = 8, 5, 0.2
_SURELY_OWN, _FOREIGN = 0.8, 1.3  # Above the usual score, which is a logarithm.


def is_main_voice(
    recording: LongRecording, stretches: Sequence[Stretch]
) -> Bool[np.ndarray, "stretches"]:
    """A stretch that is only partly in that voice is not. With too little to tell, all are."""
    if not stretches:
        return np.zeros(0, bool)
    parts = [_loud_spectra(recording, stretch) for stretch in stretches]
    phrase_of = _phrases(stretches, counts := list(map(len, parts)))
    owners = np.repeat(phrase_of, counts)  # Each frame's phrase.
    voiced = [block_features(recording.joined([s]), SPEC.sample_rate).is_voiced for s in stretches]
    voicing = np.bincount(phrase_of, [*map(np.sum, voiced)]) / np.bincount(owners)
    # Drums and applause have no voice. But a deep one shows little in an echo, and a whisper none.
    is_foreign = voicing < _LEAST_VOICED * np.median(voicing[owners]) ** 2
    if min(np.sum(~is_foreign), np.sum(~is_foreign[owners]) / _CHUNK) >= _FEWEST_PHRASES:
        is_foreign = _foreign_phrases(np.concatenate(parts), owners, is_foreign)
    return ~_with_scraps(is_foreign[phrase_of], stretches, counts)


def _foreign_phrases(
    spectra: _Spectra, owners: np.ndarray, is_unvoiced: Bool[np.ndarray, "phrases"]
) -> Bool[np.ndarray, "phrases"]:
    """It starts from a seed, and adds what is surely the same voice to what is known of it."""
    chunks = list(_chunks(owners))
    phrases, is_voice = owners[[chunk.start for chunk in chunks]], ~is_unvoiced[owners]
    is_known = _seed(spectra[is_voice], owners[is_voice], len(is_unvoiced))
    for _ in range(_ROUNDS):
        distances, differences = _matches(spectra, owners, is_known[owners])
        means = np.array([differences[chunk].mean(axis=0) for chunk in chunks])
        # The mean of few frames strays further by chance.
        means *= np.sqrt([[(chunk.stop - chunk.start) / _CHUNK] for chunk in chunks])
        scores = _unusualness(means, phrases, is_known[phrases])
        scores += [distances[chunk].mean() for chunk in chunks]
        excess = scores - np.median(scores[is_known[phrases]])
        worst = scipy.ndimage.maximum(excess, phrases, range(len(is_known)))
        is_foreign = np.greater(worst, _FOREIGN) | is_unvoiced
        # One foreign phrase among the known would let in all its like, so none near one is taken.
        is_sure = np.less(worst, _SURELY_OWN) & ~scipy.ndimage.binary_dilation(is_foreign)
        is_sure &= np.bincount(owners) >= _SHORTEST_KNOWN
        if is_sure.sum() < _FOLDS or np.array_equal(is_sure, is_known):
            break
        is_known = is_sure
    if is_foreign.sum() < 2:
        return is_foreign
    leads = distances - _matches(spectra, owners, is_foreign[owners])[0]
    return is_foreign | _is_more_of_it(leads, owners, is_foreign)


def _loud_spectra(recording: LongRecording, stretch: Stretch) -> _Spectra:
    """The shapes of the spectrum, without the level. Quiet frames say more of the room."""
    frames = slice(stretch.start, stretch.end)
    mel, levels = recording.mel[frames], recording.levels[frames]
    is_loud = levels > scipy.ndimage.maximum_filter1d(levels, 4 * SECOND) - _LOUD_RANGE
    # The chance ripples of noise and echo would hide the difference between two voices.
    mel = np.log(scipy.ndimage.convolve1d(np.exp(2 * mel), _SMOOTHING, axis=0)) / 2
    spectra = np.logaddexp(mel, levels[:, None] - _SPECTRUM_RANGE)[is_loud][::2]
    return spectra - spectra.mean(axis=1, keepdims=True)


def _phrases(stretches: Sequence[Stretch], counts: Sequence[int]) -> np.ndarray:
    """A number for each stretch. One that is too short to judge shares its nearer neighbour's."""
    pauses = [np.inf, *(b.start - a.end for a, b in itertools.pairwise(stretches)), np.inf]
    begins = np.ones(len(stretches), bool)
    for number, count in enumerate(counts):
        nearer = min(number, number + 1, key=pauses.__getitem__)
        if count < _SHORTEST_PHRASE and pauses[nearer] < _LONGEST_PAUSE:
            begins[nearer] = False
    return np.cumsum(begins) - 1


def _is_more_of_it(leads: np.ndarray, owners: np.ndarray, is_foreign: np.ndarray) -> np.ndarray:
    """Too little to stand out is told by matching the foreign sound better, which is its lead.

    That may be a whole phrase, or the end of one that runs into such sound with no pause.
    """
    around, found = np.pad(is_foreign, 1), []
    for number, (phrase,) in enumerate(scipy.ndimage.find_objects(owners + 1)):
        own = leads[phrase]
        ends = own[:_EDGE].mean() * around[number], own[-_EDGE:].mean() * around[number + 2]
        found.append(own.mean() > _LEAST_LEAD or max(ends) > _LEAST_EDGE_LEAD)
    return np.array(found)


def _with_scraps(
    is_foreign: np.ndarray, stretches: Sequence[Stretch], counts: Sequence[int]
) -> np.ndarray:
    """A last drum beat or syllable may lie nearer to the next speaker than to its own kind."""
    links = [(n, n + 1) for n in range(len(stretches) - 1)]
    links = [(a, b) for a, b in links if stretches[b].start - stretches[a].end < _LONGEST_PAUSE]
    for source, target in [*links, *((b, a) for a, b in reversed(links))]:
        is_foreign[target] |= is_foreign[source] and counts[target] < _SHORTEST_PHRASE
    return is_foreign


def _chunks(owners: np.ndarray) -> Iterator[slice]:
    """They overlap, and cover each phrase."""
    for (phrase,) in scipy.ndimage.find_objects(owners + 1):
        last = max(phrase.stop - _CHUNK, phrase.start)
        count = 1 - 2 * (phrase.start - last) // _CHUNK
        for first in np.linspace(phrase.start, last, count).astype(int).tolist():
            yield slice(first, min(first + _CHUNK, phrase.stop))


def _seed(spectra: _Spectra, owners: np.ndarray, phrases: int) -> Bool[np.ndarray, "phrases"]:
    """The phrases of the block that matches most others well, and of those that it matches best."""
    count = min(len(spectra) // _CHUNK, _MOST_SEEDS)
    blocks = np.linspace(0, len(spectra) - _CHUNK, count).astype(int)[:, None] + np.arange(_CHUNK)
    sample = spectra[blocks.ravel()]
    nearest = _squared_distances(sample, sample).reshape(count, _CHUNK, count, _CHUNK).min(axis=3)
    one_way = np.log(nearest).mean(axis=1)
    apart = one_way + one_way.T
    centre = np.median(apart, axis=0).argmin()
    is_seed = np.zeros(phrases, bool)
    for number, block in enumerate(apart[centre].argsort()):
        if number < _SEED_SHARE * count or is_seed.sum() < _FOLDS:
            is_seed[owners[blocks[block, _CHUNK // 2]]] = True
    return is_seed


def _matches(
    spectra: _Spectra, owners: np.ndarray, is_known: np.ndarray
) -> tuple[Float[np.ndarray, "frames"], _Spectra]:
    """Each frame's log distance to the nearest known one in another phrase, and the difference."""
    known, nearest = np.flatnonzero(is_known)[:: is_known.sum() // _MOST_KNOWN + 1], []
    for frames in np.array_split(np.arange(len(spectra)), len(spectra) // 1000 + 1):
        table = _squared_distances(spectra[frames], spectra[known])
        table[owners[frames, None] == owners[known]] = np.inf
        nearest.append(known[table.argmin(axis=1)])
    differences = spectra - spectra[np.concatenate(nearest)]
    return np.log(np.sum(differences**2, axis=1) + 0.01), differences


def _squared_distances(first: _Spectra, second: _Spectra) -> np.ndarray:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return np.maximum(squares, 0.01)


def _unusualness(means: np.ndarray, phrases: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """The log of each row's squared Mahalanobis distance from the known rows of other phrases."""
    known_phrases, scores = np.unique(phrases[is_known]), np.zeros(len(means))
    folds = np.searchsorted(known_phrases, phrases) % _FOLDS
    for fold in range(_FOLDS):
        usual = means[is_known & (folds != fold)]
        usual = usual if len(usual) else means
        covariance = np.cov(usual, rowvar=False, bias=True)
        covariance += np.diag(_SHRINKAGE * np.diag(covariance) + 1e-4)
        centred = means[folds == fold] - usual.mean(axis=0)
        squares = np.sum(centred * np.linalg.solve(covariance, centred.T).T, axis=1)
        scores[folds == fold] = np.log(squares + 1e-3)
    return scores
