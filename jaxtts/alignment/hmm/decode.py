"""Aligns clips with a Gaussian aligner, which is first fitted to each of their speakers."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm import train as gaussian
from jaxtts.alignment.hmm.adaptation import Transform, best_transform, transformed, with_own_means
from jaxtts.alignment.hmm.confidence import word_confidences
from jaxtts.alignment.hmm.long_chains import pieces_of
from jaxtts.alignment.hmm.mismatches import Gap, find_mismatches, has_mismatch
from jaxtts.alignment.hmm.mixtures import Frames, Mixtures, has_mixtures, mixtures_of
from jaxtts.alignment.hmm.pauses import SHORTEST_SECONDS, with_pauses
from jaxtts.alignment.hmm.refusals import TOO_MUCH_TEXT, refusal_for
from jaxtts.audio.mel import mels_of
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import Alignment

_SECONDS_IN_FLIGHT = 600  # The first group of a speaker's clips is the one that is adapted to.
_ADAPTING_ROUNDS = 2


class Timed(NamedTuple):
    """What an aligner finds in a clip."""

    alignment: Alignment
    confidences: Sequence[float] | None = None  # From 0 to 1, for each of its `word_spans`.
    gaps: Sequence[Gap] = ()  # Sound that the text lacks. The alignment has a pause there.


class _Piece(NamedTuple):
    chain: hmm.Chain
    path: np.ndarray
    durations: np.ndarray  # In frames, of the states that the path visits.


class _Cut(NamedTuple):
    """A clip, ready to be searched."""

    stretches: dict[int, list[hmm.Chain]]  # The pieces between its gaps, by their first frame.
    gaps: Sequence[Gap] = ()
    refusal: str = ""
    uncut: Sequence[hmm.Chain] = ()  # The pieces of the whole clip, gaps and all.


def align_with_gaussians(
    bundle: Bundle, data: PreparedData, clips: Sequence[PreparedClip], with_confidence: bool
) -> Iterator[tuple[PreparedClip, Timed | str]]:
    """Each clip with its times, or with the reason why it has none."""
    (symbols, model), is_plain = _with_rows_for(clips, bundle), not has_mixtures(bundle)
    judge = model if with_confidence else None  # Fitted means have learned any wrong words too.
    silence, spec = hmm.silence_row(symbols), bundle.audio
    for own in gaussian.by_speaker(clips):
        transform, fitted = None, model
        groups = min(math.ceil(sum(map(data.seconds, own)) / _SECONDS_IN_FLIGHT), len(own))
        for group in (own[first::groups] for first in range(groups)):
            mels = list(mels_of((data.wave(clip, spec.sample_rate) for clip in group), spec))
            cuts = [_cut(*pair, symbols, model, is_plain) for pair in zip(group, mels, strict=True)]
            if not is_plain and any(cut.uncut and (cut.refusal or cut.gaps) for cut in cuts):
                cuts = list(_rechecked(cuts, mels, model, silence))
            chains = [chain for cut in cuts for part in cut.stretches.values() for chain in part]
            if chains and not is_plain:
                if transform is None:
                    transform, fitted = _adapted(model, silence, chains)
                chains = transformed(chains, transform)
            score = with_pauses(fitted, silence)
            found = _in_whole_frames(chains, model) if is_plain else _searched(chains, score)
            for clip, cut in zip(group, cuts, strict=True):
                yield clip, cut.refusal or _timed(data, clip, cut, found, spec, judge)


def _cut(
    clip: PreparedClip, mel: np.ndarray, symbols: Symbols, model: Mixtures, is_plain: bool
) -> _Cut:
    """Sound that the text lacks is cut out, so that the rest is aligned as if it had never been."""
    states, phones = hmm.states_of(clip.utterance.tokens, symbols)
    silence = hmm.silence_row(symbols)
    score = with_pauses(model, silence)

    def chain_of(mel: np.ndarray) -> hmm.Chain:
        chain = hmm.Chain(hmm.features_of(mel), states, phones)
        return chain if is_plain else hmm.centred_on_speech(chain)

    if not (whole := chain_of(mel)).fits:
        return _Cut({}, refusal=TOO_MUCH_TEXT)
    pieces = pieces_of(whole, score)
    gaps, unread = find_mismatches(mel, whole, pieces, model)
    if refusal := refusal_for(clip, gaps, unread):
        return _Cut({}, refusal=refusal, uncut=pieces)
    if not gaps:
        return _Cut({0: pieces}, uncut=pieces)
    pauses = np.flatnonzero(phones < 0)
    starts = [(0, 0), *((gap.end, pauses[gap.word]) for gap in gaps)]
    ends = [*((gap.start, pauses[gap.word]) for gap in gaps), (len(mel), len(states) - 1)]
    kept = [(a, b, slice(c, d + 1)) for (a, c), (b, d) in zip(starts, ends, strict=True) if d > c]
    features = chain_of(np.concatenate([mel[start:end] for start, end, _ in kept])).features
    stretches = {}
    for start, end, own in kept:
        heard, features = np.split(features, [end - start])
        if not (stretch := hmm.Chain(heard, states[own], phones[own])).fits:
            return _Cut({}, refusal=TOO_MUCH_TEXT)
        stretches[start] = pieces_of(stretch, score)
    return _Cut(stretches, gaps, uncut=pieces)


def _rechecked(
    cuts: Sequence[_Cut], mels: Sequence[np.ndarray], model: Mixtures, silence: int
) -> Iterator[_Cut]:
    """An unusual voice fits its own text badly until the model has been adapted to it.

    Only the transform is adapted, since the means would learn a wrong text by heart.
    """
    transform, _ = _adapted(model, silence, [piece for cut in cuts for piece in cut.uncut])
    for cut, mel in zip(cuts, mels, strict=True):
        is_doubted = cut.uncut and (cut.refusal or cut.gaps)
        if is_doubted and not has_mismatch(mel, transformed(cut.uncut, transform), model):
            cut = _Cut({0: list(cut.uncut)})
        yield cut


def _with_rows_for(clips: Sequence[PreparedClip], bundle: Bundle) -> tuple[Symbols, Mixtures]:
    """A phone that the aligner lacks gets a copy of its stand-in, which can then adapt apart."""
    phones = (phone for clip in clips for phone in clip.utterance.phones)
    symbols = Symbols.of(phones, first=bundle.symbols.names)
    firsts = np.array([bundle.symbols.id_of(name) or 0 for name in symbols.names]) * hmm.STATES
    rows = firsts[:, None] + np.arange(hmm.STATES)
    return symbols, mixtures_of(bundle).take(rows.ravel())


def _adapted(
    model: Mixtures, silence: int, chains: Sequence[hmm.Chain]
) -> tuple[Transform, Mixtures]:
    """Each step gives better paths, from which the next learns more."""
    moved, fitted = list(chains), model

    def paths(latest: Mixtures) -> list[np.ndarray]:
        return hmm.paths_under(moved, with_pauses(latest, silence))

    for _ in range(_ADAPTING_ROUNDS):
        transform = best_transform(model, Frames.along(chains, paths(model)))
        moved = transformed(chains, transform)
    for _ in range(_ADAPTING_ROUNDS):
        fitted = with_own_means(model, Frames.along(moved, paths(fitted)))
    return transform, fitted


def _searched(chains: Sequence[hmm.Chain], score: hmm.Score) -> Iterator[_Piece]:
    """The best path says which pauses are made. All paths with those say where states end."""
    paths, visited = hmm.paths_under(chains, score), []
    for chain, states in zip(chains, map(np.unique, paths), strict=True):
        visited.append(hmm.Chain(chain.features, chain.states[states], chain.phones[states]))
    return map(_Piece, chains, paths, hmm.durations_under(visited, score))


def _in_whole_frames(chains: Sequence[hmm.Chain], model: Mixtures) -> Iterator[_Piece]:
    """A bundle with only a plain model gives the times of its best path."""
    for chain, path in zip(chains, hmm.paths_under(chains, model, pause_cost=0.0), strict=True):
        yield _Piece(chain, path, np.unique(path, return_counts=True)[1])


def _timed(
    data: PreparedData,
    clip: PreparedClip,
    cut: _Cut,
    found: Iterator[_Piece],
    spec: AudioSpec,
    judge: Mixtures | None,
) -> Timed:
    """Takes the clip's own pieces from `found`."""
    seconds, spans, paths = data.seconds(clip), [], []
    for start, chains in cut.stretches.items():
        pieces = list(itertools.islice(found, len(chains)))
        phones = np.concatenate([own.chain.phones[np.unique(own.path)] for own in pieces])
        edges = np.cumsum(np.concatenate([[start], *(own.durations for own in pieces)]))
        spans += _phone_spans(phones, np.clip(spec.frames_to_seconds(edges), 0, seconds))
        paths += [(own.chain, own.path) for own in pieces]
    confidences = word_confidences(clip.utterance, judge, paths) if judge else None
    gaps = [gap for gap in cut.gaps if not gap.is_silent]
    return Timed(Alignment.of(clip.utterance, spans, seconds), confidences, gaps)


def _phone_spans(phone_by_state: np.ndarray, edges: np.ndarray) -> list[tuple[float, float]]:
    sounding = np.flatnonzero(phone_by_state >= 0)
    changes = np.flatnonzero(np.diff(phone_by_state[sounding]))
    starts = edges[sounding[np.append(0, changes + 1)]]
    ends = edges[sounding[np.append(changes, -1)] + 1]
    starts[1:] = np.where(starts[1:] - ends[:-1] < SHORTEST_SECONDS, ends[:-1], starts[1:])
    return list(zip(starts.tolist(), ends.tolist(), strict=True))
