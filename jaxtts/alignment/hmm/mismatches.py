"""Finds the sound that a text lacks, such as music or more speech, and the words that nobody read.

Other sound misleads both the cepstral mean and the adaptation to the speaker. So a first search
takes the mean of the nearest seconds, and each later one learns from the words spotted so far.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.ndimage
import scipy.special

from jaxtts.alignment.hmm.adaptation import estimate_fmllr
from jaxtts.alignment.hmm.gmm import Gmm
from jaxtts.alignment.hmm.paths import align_frames, best_paths
from jaxtts.alignment.hmm.spotting import SpottedWords, spot_words
from jaxtts.alignment.hmm.trellis import CEPSTRA, STATES, Trellis, mfcc, speech_mean

_MOST_MEAN_COST = 3.5  # Once adapted, a right text has about 2 a frame, and a wrong one about 6.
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
    word: int  # The next of the trellis's `words`.
    is_silent: bool = False
    is_sure: bool = False  # Whether it is clear where the words beside it end.

    def shifted(self, frames: int, words: int = 0) -> "Gap":
        return Gap(self.start + frames, self.end + frames, self.word + words, *self[3:])


class Unread(NamedTuple):
    """Text that the recording lacks."""

    frame: int
    phones: range


def find_mismatches(
    mel: np.ndarray, trellis: Trellis, parts: Sequence[Trellis], gmm: Gmm
) -> tuple[list[Gap], list[Unread]]:
    """Each of the trellis's `parts` is searched alone, and with its neighbour if need be."""
    words = trellis.words()
    first_phones = np.cumsum([0, *map(len, words)]) // STATES

    @functools.cache
    def search(start: tuple[int, int], end: tuple[int, int]) -> tuple[list[Gap], list[Unread]]:
        (frame, word), (end_frame, end_word) = start, end
        passage = mel[frame:end_frame]
        gaps, runs = search_passage(passage, mfcc(passage), words[word:end_word], gmm)
        unread = [Unread(frame + at, range(*first_phones[word:][[a, b]])) for at, a, b in runs]
        return [gap.shifted(frame, word) for gap in gaps], unread

    end_frames = itertools.accumulate(len(part.features) for part in parts)
    last_phones = np.maximum.accumulate([part.phones.max() for part in parts])
    end_words = np.searchsorted(first_phones, last_phones, "right").tolist()
    cuts = [(0, 0), *zip(end_frames, end_words, strict=True)]
    while True:
        results = list(itertools.starmap(search, itertools.pairwise(cuts)))
        gaps = [gap for part_gaps, _ in results for gap in part_gaps]
        unread = [run for _, part_unread in results for run in part_unread]
        spans = [(gap.start, gap.end) for gap in gaps] + [(run.frame, run.frame) for run in unread]
        doubtful = {c for c in cuts[1:-1] for a, b in spans if a - _CONTEXT < c[0] < b + _CONTEXT}
        if not doubtful:
            return gaps, unread
        cuts = [cut for cut in cuts if cut not in doubtful]
        if np.diff([frame for frame, _ in cuts]).max() > _LONGEST:
            return [gap._replace(is_sure=False) for gap in gaps], unread


def has_mismatch(mel: np.ndarray, parts: Sequence[Trellis], gmm: Gmm) -> bool:
    """One search, for parts that are adapted to the speaker already."""
    ends = np.cumsum([len(part.features) for part in parts])
    for part, level in zip(parts, np.split(_level(mel), ends[:-1]), strict=True):
        if not (words := part.words()):
            return True
        spotted = _spot(part.features, words, gmm)
        if _gaps(spotted, level, _LEAST_SOUND) or _unread_runs(spotted, words):
            return True
        (path,) = best_paths([part], gmm)
        if gmm.path_costs(part, path)[part.phones[path] >= 0].mean() > _MOST_MEAN_COST:
            return True
    return False


def search_passage(
    mel: np.ndarray, features: np.ndarray, words: Sequence[np.ndarray], gmm: Gmm
) -> tuple[list[Gap], list[tuple[int, int, int]]]:
    """The gaps, and the frame, first word and end of each run of unread words."""
    if not words:
        return [Gap(0, len(mel), 0)], []
    level, spotted = _level(mel), _spot(_subtract_local_mean(features), words, gmm.merged())
    for _ in range(_ROUNDS):
        if not _gaps(spotted, level, _LEAST_SOUND // 2) and not _unread_runs(spotted, words):
            return [], []
        previous = spotted.edges
        spotted = _spot(_adapt_features(features, words, spotted, gmm), words, gmm)
        if np.abs(spotted.edges - previous).max() <= _SLACK:
            break
    return _gaps(spotted, level, _LEAST_SOUND), _unread_runs(spotted, words)


def _level(mel: np.ndarray) -> np.ndarray:
    return scipy.special.logsumexp(2 * mel, axis=1) / 2


def _spot(features: np.ndarray, words: Sequence[np.ndarray], gmm: Gmm) -> SpottedWords:
    blocks = np.array_split(features, len(features) // 1000 + 1)
    return spot_words(words, np.concatenate([gmm.costs(block) for block in blocks]))


def _subtract_local_mean(features: np.ndarray) -> np.ndarray:
    """That of the cepstra in the loud frames nearby."""
    level, centred = features[:, :1], features.copy()
    low, high = np.percentile(level, 2), scipy.ndimage.maximum_filter1d(level, _LOCAL_FRAMES, 0)
    weight = (level >= low + 0.4 * (high - low)) + 1e-3
    smooth = functools.partial(scipy.ndimage.uniform_filter1d, size=_LOCAL_FRAMES, axis=0)
    centred[:, :CEPSTRA] -= smooth(weight * features[:, :CEPSTRA]) / smooth(weight)
    return centred


def _adapt_features(
    features: np.ndarray, words: Sequence[np.ndarray], spotted: SpottedWords, gmm: Gmm
) -> np.ndarray:
    """Mean normalisation and fMLLR, both estimated from the spotted words alone."""
    spoken = itertools.compress(zip(spotted.edges, words, strict=True), spotted.is_spoken)
    spans = [(slice(start, end), pdfs) for (start, end), pdfs in spoken if end - start >= len(pdfs)]
    if not spans:
        return _subtract_local_mean(features)
    centred = features - speech_mean(np.concatenate([features[frames] for frames, _ in spans]))
    trellises = [Trellis(centred[frames], pdfs, np.zeros_like(pdfs)) for frames, pdfs in spans]
    transform = estimate_fmllr(gmm, align_frames(trellises, gmm))
    return centred @ transform[:, :-1].T + transform[:, -1]


def _gaps(spotted: SpottedWords, level: np.ndarray, least_sound: int) -> list[Gap]:
    """The stretches between words that hold sound or are long, less a margin for each word."""
    edges, spoken, gaps = spotted.edges, np.flatnonzero(spotted.is_spoken), []
    if not len(spoken):  # A word alone may fit badly, for want of a mean.
        return [Gap(0, len(level), 0)] if len(level) >= _LONGEST_PAUSE else []
    near_words = [level[max(start - _MARGIN, 0) : end + _MARGIN] for start, end in edges[spoken]]
    room, speech = np.percentile(np.concatenate(near_words), [3, 95])

    def margin(word: int, side: int, sounds: np.ndarray, pauses: np.ndarray) -> tuple[int, bool]:
        """The frames kept beside a word, and whether its edge is sure. The masks lead away."""
        if word in (-1, len(edges)):
            return 0, True
        is_clear = spotted.near_leads[word, side] >= _NEAR_LEAD or not sounds[_SLACK:_MARGIN].any()
        frames = _SLACK + int(np.append(pauses[_SLACK:_MARGIN], False).argmin())
        return frames, bool(is_clear and spotted.far_leads[word, side] >= _FAR_LEAD)

    for last, word in itertools.pairwise([-1, *spoken.tolist(), len(edges)]):
        start = int(edges[last, 1]) if last >= 0 else 0
        end = int(edges[word, 0]) if word < len(edges) else len(level)
        if end - start < least_sound:
            continue
        noise_floor = min(room, np.percentile(level[start:end], 20))
        is_sound = level[start:end] > max(noise_floor + _ABOVE_ROOM, speech - _BELOW_SPEECH)
        is_silent, is_pause = bool(is_sound.sum() < least_sound), spotted.is_pause[start:end]
        if not is_silent or (end - start >= _LONGEST_PAUSE and word == last + 1):
            after, ends_surely = margin(last, 1, is_sound, is_pause)
            before, starts_surely = margin(word, 0, is_sound[::-1], is_pause[::-1])
            is_sure = is_silent or (ends_surely and starts_surely and word == last + 1)
            gaps.append(Gap(start + after, end - before, word, is_silent, is_sure))
    return gaps


def _unread_runs(spotted: SpottedWords, words: Sequence[np.ndarray]) -> list[tuple[int, int, int]]:
    """A short word may fit somewhere by chance, so one of those does not end a run."""
    phone_words = np.repeat(range(len(words)), [len(word) // STATES for word in words])
    is_unread, runs = ~spotted.is_spoken[phone_words], []
    bridged = is_unread | scipy.ndimage.binary_closing(is_unread, np.ones(5))
    for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(bridged)[0]):
        if run.stop - run.start >= _LEAST_UNREAD:
            first, last = phone_words[run][[0, -1]].tolist()
            runs.append((int(spotted.edges[first - 1, 1]) if first else 0, first, last + 1))
    return runs
