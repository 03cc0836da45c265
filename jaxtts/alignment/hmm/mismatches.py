"""Finds the sound that a text lacks, such as music or more speech, and the words that nobody said.

Between two words may lie a gap, which takes any sound at a fixed cost a frame: a little more than
the right phones usually fall short of the best of all states, and less than wrong ones do. The
other sound misleads both the features' mean and the adaptation to the speaker. So a first search
takes the mean of the nearest seconds, and each later one learns from the words found so far.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.ndimage
import scipy.special

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.adaptation import best_transform
from jaxtts.alignment.hmm.mixtures import Frames, Mixtures
from jaxtts.alignment.hmm.spotting import Spotted, spot

_GAP_SHORTFALL = 5.0  # In log-likelihood, for each frame.
_PAUSE_SHORTFALL, _MOST_SHORTFALL = 8.0, 30.0
_RIGHT_TEXT_SHORTFALL = 3.5  # Once adapted, a right text has about 2, and a wrong one about 6.
_ROUNDS = 3
_LOCAL_FRAMES = 200
_LEAST_SOUND = 105  # Frames. Less is a breath or a cough, and an ordinary pause can hold it.
_ABOVE_ROOM, _BELOW_SPEECH = 1.0, 4.0  # Of the log-mel: 9 and 35 dB.
_LONGEST_PAUSE = 250
_LEAST_UNREAD = 10  # Phones. Fewer are a word or two that espeak-ng reads in another way.
_NEAR_LEAD, _FAR_LEAD = 10.0, 25.0  # What the edge of a word beside a gap needs, to be sure.
_SLACK, _MARGIN = 2, 12  # The least and the most frames that are kept beside a word.
_CONTEXT = 800  # Frames. A cut in a long recording that is nearer to a mismatch may be wrong.
_LONGEST = 30_000  # Frames searched at once. The memory grows with the square.


class Gap(NamedTuple):
    """Frames of sound that the text lacks, or of a long silence."""

    start: int
    end: int
    word: int  # The next one, counting what lies between two possible pauses.
    is_silent: bool
    is_sure: bool  # Whether it is clear where the words beside it end.


class Unread(NamedTuple):
    """Text that the recording lacks."""

    frame: int
    phones: range


class _Heard(NamedTuple):
    spotted: Spotted
    is_pause: np.ndarray  # By frame.


def words_of(chain: hmm.Chain) -> list[np.ndarray]:
    """The rows of the states between each two possible pauses."""
    return [
        chain.states[a + 1 : b] for a, b in itertools.pairwise(np.flatnonzero(chain.phones < 0))
    ]


def find_mismatches(
    mel: np.ndarray, chain: hmm.Chain, pieces: Sequence[hmm.Chain], model: Mixtures
) -> tuple[list[Gap], list[Unread]]:
    """`pieces` are the chain's. Each is searched alone, and with its neighbour if need be."""
    words = words_of(chain)
    firsts = np.cumsum([0, *map(len, words)]) // hmm.STATES  # Phones.

    @functools.cache
    def search(start: tuple[int, int], end: tuple[int, int]) -> tuple[list[Gap], list[Unread]]:
        frame, word = start
        own = mel[frame : end[0]]
        gaps, runs = search_passage(
            own, hmm.features_of(own), words[word : end[1]], chain.states[0], model
        )
        return (
            [Gap(frame + gap.start, frame + gap.end, word + gap.word, *gap[3:]) for gap in gaps],
            [Unread(frame + at, range(firsts[word + a], firsts[word + b])) for at, a, b in runs],
        )

    frames = itertools.accumulate(len(piece.features) for piece in pieces)
    lasts = np.maximum.accumulate([piece.phones.max() for piece in pieces])
    cuts = [(0, 0), *zip(frames, np.searchsorted(firsts, lasts, "right").tolist(), strict=True)]
    while True:
        found = list(itertools.starmap(search, itertools.pairwise(cuts)))
        gaps, unread = [x for own, _ in found for x in own], [x for _, own in found for x in own]
        places = [gap[:2] for gap in gaps] + [(own.frame, own.frame) for own in unread]
        far = [
            c for c in cuts[1:-1] if not any(a - _CONTEXT < c[0] < b + _CONTEXT for a, b in places)
        ]
        if len(far) == len(cuts) - 2:
            return gaps, unread
        cuts = [cuts[0], *far, cuts[-1]]
        if np.diff([frame for frame, _ in cuts]).max() > _LONGEST:
            return [gap._replace(is_sure=False) for gap in gaps], unread


def has_mismatch(mel: np.ndarray, pieces: Sequence[hmm.Chain], model: Mixtures) -> bool:
    """One search, for pieces that are adapted to the speaker already."""
    ends = np.cumsum([len(piece.features) for piece in pieces])
    for piece, level in zip(pieces, np.split(_level(mel), ends[:-1]), strict=True):
        if not (words := words_of(piece)):
            return True
        heard = _listen(piece.features, words, piece.states[0], model)
        if _gaps(heard, level, _LEAST_SOUND) or _unread(heard.spotted, words):
            return True
        (path,), rows = hmm.paths_under([piece], model), np.arange(len(model.weight))
        scores = model(piece.features, rows)
        shortfalls = scores.max(axis=1) - scores[np.arange(len(path)), piece.states[path]]
        if shortfalls[piece.phones[path] >= 0].mean() > _RIGHT_TEXT_SHORTFALL:
            return True
    return False


def search_passage(
    mel: np.ndarray,
    features: np.ndarray,
    words: Sequence[np.ndarray],
    silence: int,
    model: Mixtures,
) -> tuple[list[Gap], list[tuple[int, int, int]]]:
    """The gaps, and the frame, first word and end of each run of unread words."""
    if not words:
        return [Gap(0, len(mel), 0, is_silent=False, is_sure=False)], []
    level = _level(mel)
    heard = _listen(_centred_locally(features), words, silence, model.merged())
    for _ in range(_ROUNDS):
        if not _gaps(heard, level, _LEAST_SOUND // 2) and not _unread(heard.spotted, words):
            return [], []
        before = heard.spotted.edges
        heard = _listen(_fitted(features, words, heard.spotted, model), words, silence, model)
        if np.abs(heard.spotted.edges - before).max() <= _SLACK:
            break
    return _gaps(heard, level, _LEAST_SOUND), _unread(heard.spotted, words)


def _level(mel: np.ndarray) -> np.ndarray:
    return scipy.special.logsumexp(2 * mel, axis=1) / 2


def _listen(
    features: np.ndarray, words: Sequence[np.ndarray], silence: int, model: Mixtures
) -> _Heard:
    rows, blocks = np.arange(len(model.weight)), np.array_split(features, len(features) // 1000 + 1)
    scores = np.concatenate([model(block, rows) for block in blocks])
    scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -_MOST_SHORTFALL)
    pause, gap = (np.maximum(scores[:, silence], -x) for x in (_PAUSE_SHORTFALL, _GAP_SHORTFALL))
    return _Heard(spot(words, scores, pause, gap), pause > -_PAUSE_SHORTFALL)


def _centred_locally(features: np.ndarray) -> np.ndarray:
    """With the cepstra less their mean in the loud frames nearby."""
    level, centred = features[:, :1], features.copy()
    low, high = np.percentile(level, 2), scipy.ndimage.maximum_filter1d(level, _LOCAL_FRAMES, 0)
    weight = (level >= low + 0.4 * (high - low)) + 1e-3
    sums, counts = (
        scipy.ndimage.uniform_filter1d(own, _LOCAL_FRAMES, axis=0)
        for own in (weight * features[:, : hmm.CEPSTRA], weight)
    )
    centred[:, : hmm.CEPSTRA] -= sums / counts
    return centred


def _fitted(
    features: np.ndarray, words: Sequence[np.ndarray], spotted: Spotted, model: Mixtures
) -> np.ndarray:
    """The features, centred on the words that were found and mapped onto the model by them."""
    said = [(slice(*spotted.edges[n]), words[int(n)]) for n in np.flatnonzero(spotted.is_said)]
    said = [(frames, rows) for frames, rows in said if frames.stop - frames.start >= len(rows)]
    if not said:
        return _centred_locally(features)
    centred = features - hmm.speech_mean(np.concatenate([features[frames] for frames, _ in said]))
    chains = [hmm.Chain(centred[frames], rows, np.zeros_like(rows)) for frames, rows in said]
    transform = best_transform(model, Frames.along(chains, hmm.paths_under(chains, model)))
    return centred @ transform[:, :-1].T + transform[:, -1]


def _gaps(heard: _Heard, level: np.ndarray, least_sound: int) -> list[Gap]:
    """The stretches between words that hold sound or are long, less a margin for each word."""
    (edges, near_leads, far_leads, is_said), gaps = heard.spotted, []
    if not len(said := np.flatnonzero(is_said)):
        is_long = len(level) >= _LONGEST_PAUSE  # A word alone may fit badly, for want of a mean.
        return [Gap(0, len(level), 0, is_silent=False, is_sure=False)] * is_long
    spoken = np.concatenate([level[max(a - _MARGIN, 0) : b + _MARGIN] for a, b in edges[said]])
    room, speech = np.percentile(spoken, [3, 95])

    def beside(
        word: int, side: int, is_sound: np.ndarray, is_pause: np.ndarray
    ) -> tuple[int, bool]:
        """The word's margin, and whether its edge is sure. The frames lead away from it."""
        if word in (-1, len(edges)):
            return 0, True
        is_clear = near_leads[word, side] >= _NEAR_LEAD or not is_sound[_SLACK:_MARGIN].any()
        margin = _SLACK + int(np.append(is_pause[_SLACK:_MARGIN], False).argmin())
        return margin, bool(is_clear and far_leads[word, side] >= _FAR_LEAD)

    for last, word in itertools.pairwise([-1, *said.tolist(), len(edges)]):
        start = int(edges[last, 1]) if last >= 0 else 0
        end = int(edges[word, 0]) if word < len(edges) else len(level)
        if len(own := level[start:end]) < least_sound:
            continue
        is_sound = own > max(
            min(room, np.percentile(own, 20)) + _ABOVE_ROOM, speech - _BELOW_SPEECH
        )
        is_silent, is_pause = bool(is_sound.sum() < least_sound), heard.is_pause[start:end]
        if not is_silent or (len(own) >= _LONGEST_PAUSE and word == last + 1):
            after, ends_surely = beside(last, 1, is_sound, is_pause)
            before, starts_surely = beside(word, 0, is_sound[::-1], is_pause[::-1])
            is_sure = is_silent or (ends_surely and starts_surely and word == last + 1)
            gaps.append(Gap(start + after, end - before, word, is_silent, is_sure))
    return gaps


def _unread(spotted: Spotted, words: Sequence[np.ndarray]) -> list[tuple[int, int, int]]:
    """A short word may fit somewhere by chance, so one of those does not end a run."""
    sizes = np.array([len(word) // hmm.STATES for word in words])
    is_unread = np.repeat(~spotted.is_said, sizes)
    bridged = is_unread | scipy.ndimage.binary_closing(is_unread, np.ones(5))
    owners, runs = np.repeat(range(len(words)), sizes), []
    for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(bridged)[0]):
        if run.stop - run.start >= _LEAST_UNREAD:
            first, last = owners[run][[0, -1]].tolist()
            runs.append((int(spotted.edges[first - 1, 1]) if first else 0, first, last + 1))
    return runs
