"""Forced alignment with the HMM, which is first adapted to each speaker."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.ndimage

from jaxtts.alignment.hmm.adaptation import Transform, apply_fmllr, estimate_fmllr, map_adapt_means
from jaxtts.alignment.hmm.gmm import AlignedFrames, Gmm, load_gaussians, load_mixtures
from jaxtts.alignment.hmm.messages import TOO_MUCH_TEXT, phone_words, refusal_message
from jaxtts.alignment.hmm.mismatches import Gap, find_mismatches, has_mismatch
from jaxtts.alignment.hmm.paths import (
    Scorer,
    align_frames,
    best_paths,
    expected_durations,
    split_at_pauses,
)
from jaxtts.alignment.hmm.train import by_speaker, clip_mel
from jaxtts.alignment.hmm.trellis import (
    SILENCE_PDF,
    SPEC,
    STATES,
    Trellis,
    energy_threshold,
    make_trellis,
    phone_boundaries,
)
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import Alignment, Utterance

_GROUP_SECONDS = 600  # A speaker's clips are aligned in groups. The first is adapted to.
_ADAPTATION_ROUNDS = 2
_SHORTEST_PAUSE = 0.06  # Seconds. Less is a consonant's closure.
_GARBAGE_COST, _QUIET_BONUS = 8.0, 2.0  # In log-likelihood, for each frame of a pause.
_QUIET_LEVEL, _QUIET_FRAMES = 0.2, 10
_NEUTRAL_COST = 5.0  # As typical of a wrong word as of a right one, so its confidence is a half.
_CONFIDENCE_SLOPE = 4.0


class AlignedClip(NamedTuple):
    alignment: Alignment
    confidences: Sequence[float] | None = None  # From 0 to 1, for each of its `word_spans`.
    gaps: Sequence[Gap] = ()  # Sound that the text lacks. The alignment has a pause there.


class _Segmented(NamedTuple):
    """A clip without its gaps, in parts that are short enough to decode."""

    segments: dict[int, list[Trellis]]  # The parts between two gaps, by their first frame.
    gaps: Sequence[Gap] = ()
    refusal: str = ""
    whole: Sequence[Trellis] = ()  # The parts of the whole clip, gaps and all.

    @property
    def is_mismatched(self) -> bool:
        return bool(self.whole and (self.refusal or self.gaps))


class _Decoded(NamedTuple):
    trellis: Trellis
    path: np.ndarray
    durations: np.ndarray  # In frames, of the states that the path visits.


def align_with_hmm(
    bundle: Bundle, data: PreparedData, clips: Sequence[PreparedClip], with_confidence: bool
) -> Iterator[tuple[PreparedClip, AlignedClip | str]]:
    """Each clip with its times, or with the reason why it has none."""
    symbols, gmm = with_own_phones(bundle, (p for clip in clips for p in clip.utterance.phones))
    mixtures = load_mixtures(bundle)  # Without them, nothing is adapted.
    confidence_gmm = gmm if with_confidence else None  # Adapted means have learned wrong words too.
    for speaker_clips in by_speaker(clips):
        transform, adapted = None, gmm
        seconds = sum(map(data.seconds, speaker_clips))
        groups = min(math.ceil(seconds / _GROUP_SECONDS), len(speaker_clips))
        for group in (speaker_clips[first::groups] for first in range(groups)):
            mels = [clip_mel(data, clip) for clip in group]
            segmented = [
                _cut_out_gaps(clip, mel, symbols, gmm, normalize=bool(mixtures))
                for clip, mel in zip(group, mels, strict=True)
            ]
            if mixtures and any(clip.is_mismatched for clip in segmented):
                segmented = list(_recheck_mismatches(segmented, mels, gmm))
            trellises = [t for clip in segmented for parts in clip.segments.values() for t in parts]
            if mixtures and trellises:
                if transform is None:
                    transform = fmllr_transform(gmm, trellises)
                    adapted = map_adapt(gmm, apply_fmllr(trellises, transform))
                trellises = apply_fmllr(trellises, transform)
            decoded = _decode(trellises, adapted) if mixtures else _decode_viterbi(trellises, gmm)
            for clip, parts in zip(group, segmented, strict=True):
                yield clip, parts.refusal or _join(data, clip, parts, decoded, confidence_gmm)


def with_own_phones(bundle: Bundle, phones: Iterable[str]) -> tuple[Symbols, Gmm]:
    """A phone that the model lacks gets a copy of its stand-in, which can then adapt apart."""
    symbols = Symbols.of(phones, first=bundle.symbols.names)
    firsts = np.array([bundle.symbols.id_of(name) or 0 for name in symbols.names]) * STATES
    gmm = load_mixtures(bundle) or load_gaussians(bundle)
    return symbols, gmm.take((firsts[:, None] + np.arange(STATES)).ravel())


def _pause_scorer(gmm: Gmm) -> Scorer:
    """The GMM, with the scores of silence raised in two ways.

    A pause may hold a cough, or words that the text lacks, which would otherwise pull at the words
    around them. And a long quiet is a pause, though a closure may fit each of its frames better.
    """

    def score(features: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
        scores, pauses = gmm(features, pdfs), pdfs == SILENCE_PDF
        is_quiet = features[:, 0] < energy_threshold(features, _QUIET_LEVEL)
        is_quiet = scipy.ndimage.binary_opening(is_quiet, np.ones(_QUIET_FRAMES))
        floor = scores.max(axis=1) + np.where(is_quiet, _QUIET_BONUS, -_GARBAGE_COST)
        scores[:, pauses] = np.maximum(scores[:, pauses], floor[:, None])
        return scores

    return score


def _cut_out_gaps(
    clip: PreparedClip, mel: np.ndarray, symbols: Symbols, gmm: Gmm, normalize: bool
) -> _Segmented:
    """Sound that the text lacks is cut out, so that the rest is aligned as if it had never been."""

    def trellis_for(mel: np.ndarray) -> Trellis:
        trellis = make_trellis(mel, clip.utterance.tokens, symbols)
        return trellis.mean_normalized() if normalize else trellis

    trellis, scorer = trellis_for(mel), _pause_scorer(gmm)
    if not trellis.has_enough_frames:
        return _Segmented({}, refusal=TOO_MUCH_TEXT)
    whole = split_at_pauses(trellis, scorer)
    gaps, unread = find_mismatches(mel, trellis, whole, gmm)
    if refusal := refusal_message(clip, gaps, unread):
        return _Segmented({}, refusal=refusal, whole=whole)
    if not gaps:
        return _Segmented({0: whole}, whole=whole)
    # Each segment starts and ends at a frame, and at the state of a pause.
    pauses = np.flatnonzero(trellis.phones < 0)
    starts = [(0, 0), *((gap.end, pauses[gap.word]) for gap in gaps)]
    ends = [*((gap.start, pauses[gap.word]) for gap in gaps), (len(mel), len(trellis.pdfs) - 1)]
    kept = [(a, b, slice(c, d + 1)) for (a, c), (b, d) in zip(starts, ends, strict=True) if d > c]
    trellis = trellis_for(np.concatenate([mel[start:end] for start, end, _ in kept]))
    segments, done = {}, 0
    for start, end, states in kept:
        segment = trellis.part(slice(done, done + end - start), states)
        if not segment.has_enough_frames:
            return _Segmented({}, refusal=TOO_MUCH_TEXT)
        segments[start], done = split_at_pauses(segment, scorer), done + end - start
    return _Segmented(segments, gaps, whole=whole)


def _recheck_mismatches(
    clips: Sequence[_Segmented], mels: Sequence[np.ndarray], gmm: Gmm
) -> Iterator[_Segmented]:
    """An unusual voice fits its text badly until the model has been adapted to it.

    Only fMLLR is used, since MAP would learn a wrong text by heart.
    """
    transform = fmllr_transform(gmm, [part for clip in clips for part in clip.whole])
    for clip, mel in zip(clips, mels, strict=True):
        if clip.is_mismatched and not has_mismatch(mel, apply_fmllr(clip.whole, transform), gmm):
            clip = _Segmented({0: list(clip.whole)})
        yield clip


def fmllr_transform(gmm: Gmm, trellises: Sequence[Trellis]) -> Transform:
    """Each round gives better paths, from which the next learns more."""
    transformed = trellises
    for _ in range(_ADAPTATION_ROUNDS):
        paths = best_paths(transformed, _pause_scorer(gmm))
        transform = estimate_fmllr(gmm, AlignedFrames.along(trellises, paths))
        transformed = apply_fmllr(trellises, transform)
    return transform


def map_adapt(gmm: Gmm, trellises: Sequence[Trellis]) -> Gmm:
    adapted = gmm
    for _ in range(_ADAPTATION_ROUNDS):
        adapted = map_adapt_means(gmm, align_frames(trellises, _pause_scorer(adapted)))
    return adapted


def _decode(trellises: Sequence[Trellis], gmm: Gmm) -> Iterator[_Decoded]:
    """Viterbi says which pauses are made. Then forward-backward says where each state ends."""
    paths = best_paths(trellises, _pause_scorer(gmm))
    visited = [t.part(slice(None), np.unique(p)) for t, p in zip(trellises, paths, strict=True)]
    return map(_Decoded, trellises, paths, expected_durations(visited, _pause_scorer(gmm)))


def _decode_viterbi(trellises: Sequence[Trellis], gmm: Gmm) -> Iterator[_Decoded]:
    """A bundle with only single Gaussians gives the times of its best path, in whole frames."""
    for trellis, path in zip(trellises, best_paths(trellises, gmm, pause_cost=0), strict=True):
        yield _Decoded(trellis, path, np.unique(path, return_counts=True)[1])


def _join(
    data: PreparedData,
    clip: PreparedClip,
    segmented: _Segmented,
    decoded: Iterator[_Decoded],
    confidence_gmm: Gmm | None,
) -> AlignedClip:
    """Takes the clip's parts from `decoded`."""
    seconds, all_parts = data.seconds(clip), []
    spans: list[tuple[float, float]] = []
    for first_frame, trellises in segmented.segments.items():
        parts = list(itertools.islice(decoded, len(trellises)))
        phones = np.concatenate([part.trellis.phones[np.unique(part.path)] for part in parts])
        edges = np.cumsum(np.concatenate([[first_frame], *(part.durations for part in parts)]))
        starts, ends = phone_boundaries(phones, np.clip(SPEC.frames_to_seconds(edges), 0, seconds))
        starts[1:] = np.where(starts[1:] - ends[:-1] < _SHORTEST_PAUSE, ends[:-1], starts[1:])
        spans += zip(starts.tolist(), ends.tolist(), strict=True)
        all_parts += parts
    return AlignedClip(
        Alignment.of(clip.utterance, spans, seconds),
        _word_confidences(clip.utterance, all_parts, confidence_gmm) if confidence_gmm else None,
        [gap for gap in segmented.gaps if not gap.is_silent],
    )


def _word_confidences(utterance: Utterance, parts: Sequence[_Decoded], gmm: Gmm) -> list[float]:
    """From the goodness of pronunciation: how much worse a frame's phone fits than the best one."""
    phones, costs = [], []
    for trellis, path, _ in parts:
        by_phone = gmm.costs(trellis.features).T.reshape(-1, STATES, len(path)).min(axis=1)
        costs.append(by_phone[trellis.pdfs[path] // STATES, np.arange(len(path))])
        phones.append(trellis.phones[path])
    phone_costs = group_means(np.concatenate(costs), np.concatenate(phones))
    # Each phone counts alike, since one that was never spoken is given the least time there is.
    word_costs = group_means(phone_costs, phone_words(utterance))
    return (1 / (1 + (word_costs / _NEUTRAL_COST) ** _CONFIDENCE_SLOPE)).tolist()


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group that there is, in order. A negative number is no group."""
    _, places = np.unique(groups[groups >= 0], return_inverse=True)
    return np.bincount(places, values[groups >= 0]) / np.bincount(places)
