"""Finds the clips whose text is not what their recording says.

Along a clip's best path, each frame is explained a little worse than by the best of all states.
Where the text is wrong, that shortfall is large: for a second or more if the recording says more
than the text, and for a run of hurried phones if it says less.
"""

import collections
import dataclasses
import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm import train as gaussian
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import counted
from jaxtts.progress import track

_log = logging.getLogger(__name__)

_FRAMES_IN_A_ROW = 100
_PHONES_IN_A_ROW = 10
_MOST_DEVIATIONS = 2.7  # From the usual clip, in the logarithm of a shortfall.
_LEAST_DEVIATION = 0.1  # So that a very even corpus does not list clips that differ by nothing.
_FEWEST_CLIPS = 20  # To tell what is usual, for a corpus or for one of its speakers.
_CLIPS_IN_FLIGHT = 256
_DECOYS = 48
_LEAST_DECOY_RATIO = 2.0  # Right texts give 3 to 5, and wrong ones 1.1 to 1.4.


def can_judge(data: PreparedData) -> bool:
    clips = gaussian.short_clips(data)
    return len(clips) >= _FEWEST_CLIPS and sum(map(data.seconds, clips)) >= gaussian.FEWEST_SECONDS


def find_suspects(data: PreparedData, model: Bundle) -> list[str]:
    """The ids of clips that stand out from the rest, the worst first. `model` is Gaussian."""
    score, hopeless, rows = hmm.Scorer(model.weights), [], []
    judged: list[PreparedClip] = []
    sample: list[hmm.Chain] = []
    clips = gaussian.short_clips(data)
    if long := len(data.clips) - len(clips):
        _log.info("The text of %s is not checked.", counted(long, "long recording"))
    results = _paths(model, data, clips)
    for clip, chain, path in track(results, len(clips), "Checking the transcripts"):
        if path is None:
            hopeless.append(clip.id)
            continue
        if len(judged) % math.ceil(len(clips) / _DECOYS) == 0:
            sample.append(chain)
        judged.append(clip)
        rows.append(_shortfalls(score, chain, path))
    if not judged:
        return hopeless
    if _decoys_fit_as_well(sample, model.weights, np.median(rows, axis=0)[0]):
        _log.warning(
            "Most transcripts seem not to match their recordings. Check that each line names its "
            "own file, and that --language is right."
        )
        return [clip.id for clip in data.clips]
    deviations = _deviations(judged, np.log(np.array(rows) + 1e-3)).max(axis=1)
    worst = np.argsort(-deviations, kind="stable")[: np.sum(deviations > _MOST_DEVIATIONS)]
    return hopeless + [judged[index].id for index in worst]


def _paths(
    model: Bundle, data: PreparedData, clips: Sequence[PreparedClip]
) -> Iterator[tuple[PreparedClip, hmm.Chain, np.ndarray | None]]:
    """Under the plain model. A clip with more states than frames has none."""
    for first in range(0, len(clips), _CLIPS_IN_FLIGHT):
        group = clips[first : first + _CLIPS_IN_FLIGHT]
        chains = list(gaussian.chains_of(data, group, model.symbols, model.audio))
        paths = iter(hmm.search([chain for chain in chains if chain.fits], model.weights))
        for clip, chain in zip(group, chains, strict=True):
            yield clip, chain, next(paths) if chain.fits else None


def _shortfalls(score: hmm.Scorer, chain: hmm.Chain, path: np.ndarray) -> list[float]:
    """Of the whole clip, of its worst stretch of time, and of its worst run of phones."""
    by_frame = score.along(chain, path)
    phones = chain.phones[path] + 1
    by_phone = np.bincount(phones, by_frame)[1:] / np.bincount(phones)[1:]
    runs = (by_frame, _FRAMES_IN_A_ROW), (by_phone, _PHONES_IN_A_ROW)
    return [by_frame.mean(), *(np.convolve(x, np.ones(size)).max() / size for x, size in runs)]


def _deviations(clips: Sequence[PreparedClip], values: np.ndarray) -> np.ndarray:
    """Medians stand in for the mean and the deviation, so that the bad clips set neither."""
    by_speaker = collections.defaultdict(list)
    for index, clip in enumerate(clips):
        by_speaker[clip.speaker].append(index)
    centred = values - np.median(values, axis=0)
    for own in by_speaker.values():
        if len(own) >= _FEWEST_CLIPS:
            centred[own] -= np.median(centred[own], axis=0)
    return centred / np.maximum(1.4826 * np.median(np.abs(centred), axis=0), _LEAST_DEVIATION)


def _decoys_fit_as_well(chains: list[hmm.Chain], model: hmm.Gaussians, usual: float) -> bool:
    """If most texts are wrong, none stands out. But then a text read backwards fits as well."""
    decoys = [dataclasses.replace(c, states=c.states[_reversal(c.phones)]) for c in chains]
    score, paths = hmm.Scorer(model), hmm.search(decoys, model)
    theirs = np.median([_shortfalls(score, *pair)[0] for pair in zip(decoys, paths, strict=True)])
    return bool(theirs < _LEAST_DECOY_RATIO * usual)


def _reversal(phones: np.ndarray) -> np.ndarray:
    """An order of a chain's states that turns its phones round, and leaves each of them whole."""
    places, sounding = np.arange(len(phones)), np.flatnonzero(phones >= 0)
    places[sounding] = sounding[np.argsort(-phones[sounding], kind="stable")]
    return places
