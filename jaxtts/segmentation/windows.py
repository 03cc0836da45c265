"""Follows a text through a recording of any length, a window at a time.

A rough seed model finds most sentences in the recording's first minutes. On those the HMM is
adapted to the reader's voice, and with that it finds more of them, and then all the rest.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from jaxtts.alignment.hmm.gmm import Gmm, estimate_gaussians
from jaxtts.alignment.hmm.mismatches import Gap
from jaxtts.alignment.hmm.paths import align_frames, best_paths
from jaxtts.alignment.hmm.trellis import SILENCE_PDF, STATES, Trellis
from jaxtts.progress import progress, track
from jaxtts.segmentation.bootstrap import seed_model
from jaxtts.segmentation.features import SECOND, SPEC, MelFile, Normalizer
from jaxtts.segmentation.locate import SentenceSpan, SentenceStates, find_sentences
from jaxtts.segmentation.recheck import trim_other_sounds

_WINDOW = 80 * SECOND
_OVERLAP = 15 * SECOND  # A window's end is searched again, with what follows.
_ROUND_FRAMES = [200 * SECOND, 200 * SECOND, 500 * SECOND]  # The speech that each round adapts on.
_ITERATIONS = 3  # In each round.
_SEED_FRAMES = 8  # What the seed model counts for, in each state.
_AUDIBLE_RANGE = 10.0  # Of the log-mel: 87 dB. What is quieter is digital silence, not the room.
_MARGIN = 15  # Frames on each side of a sentence, to learn silence from.
_CONVINCING = 12 * SECOND  # Of speech that fits, to believe that the reader is far ahead.
_LOOK_BACK = 5  # Sentences.
_SHORTEST_RUN, _LONGEST_PAUSE = 8 * SECOND, 4 * SECOND
# The garbage model's cost, as a share of a decoy's. With the seed model, the right text is found
# from 0.55 or 0.65 up, and runs of a wrong one from about 0.75.
_SEED_SHARES = 0.66, 0.72, 0.78
_SHARE = 0.5  # Later, that cost is this far from the right text's to a wrong text's.
_MOST_RIGHT_COST = 0.42  # Of a decoy's, in the end. The right text has 0.2 to 0.3, a wrong one 0.5.
_DECOYS, _DECOY_FRAMES, _FRAMES_PER_PHONE = 24, 4 * SECOND, 10


def follow_text(
    mel: MelFile, states: SentenceStates, texts: Sequence[str], language: str
) -> tuple[list[SentenceSpan], list[Gap]]:
    """The sentences that are read and the other sounds beside them. `texts` are in plain words."""
    firsts = range(0, len(mel), max(len(mel) // _DECOYS, _DECOY_FRAMES))
    sample = np.concatenate([mel.read(first, _DECOY_FRAMES) for first in firsts])
    peaks = sample.max(axis=1)
    sample = sample[peaks > max(peaks.max() - _AUDIBLE_RANGE, np.log(2 * SPEC.floor))]
    if len(sample) < _DECOY_FRAMES:
        return [], []
    norm = Normalizer(sample)
    gmm = seed = seed_model(states, texts, language, norm.snr)
    decode, decoys = functools.partial(_decode, mel, states, norm), _decoys(norm(sample), states)
    garbage_costs = [share * _median_cost(decoys, gmm) for share in _SEED_SHARES]
    for frames in track(_ROUND_FRAMES, len(_ROUND_FRAMES), "Learning the voice"):
        for cost in garbage_costs:
            trellises = _take_frames(decode(gmm, cost, runs_only=True), frames)
            if sum(len(trellis.features) for trellis in trellises) >= min(frames, len(mel)) / 3:
                break
        if not trellises:
            return [], []
        for _ in range(_ITERATIONS):
            gmm = _adapt(seed, gmm, trellises)
        right, wrong = _median_cost(trellises, gmm), _median_cost(decoys, gmm)
        garbage_costs = [right + _SHARE * (wrong - right)]
    if right > _MOST_RIGHT_COST * wrong:
        return [], []
    spans = []
    with progress("Following the text") as show:
        for span, _ in decode(gmm, garbage_costs[0], runs_only=False):
            spans.append(span)
            show(span.end // SECOND, len(mel) // SECOND, "seconds")
    return trim_other_sounds(spans, mel, states, norm, gmm)


def _take_frames(sentences: Iterator[tuple[SentenceSpan, Trellis]], frames: int) -> list[Trellis]:
    trellises = []
    for _, trellis in sentences:
        trellises.append(trellis)
        if (frames := frames - len(trellis.features)) < 0:
            break
    return trellises


def _adapt(seed: Gmm, gmm: Gmm, trellises: Sequence[Trellis]) -> Gmm:
    """MAP: the mean of a state that has had few frames stays near the seed model's."""
    frames = align_frames(trellises, gmm, pause_cost=0)
    counts = np.bincount(frames.pdfs, minlength=len(gmm))[:, None, None].astype(np.float32)
    gmm, share = estimate_gaussians(frames, len(gmm)), counts / (counts + _SEED_FRAMES)
    return Gmm(share * gmm.mean + (1 - share) * seed.mean, gmm.variance, gmm.weight)


def _median_cost(trellises: Sequence[Trellis], gmm: Gmm) -> float:
    """Of a frame of speech."""
    pairs = zip(trellises, best_paths(trellises, gmm, pause_cost=0), strict=True)
    return float(np.median([gmm.path_costs(t, p)[t.phones[p] >= 0].mean() for t, p in pairs]))


def _decoys(features: np.ndarray, states: SentenceStates) -> list[Trellis]:
    """Excerpts of the recording, each with phones of the text in an order that nobody read."""
    random, decoys = np.random.RandomState(0), []
    pdfs = np.concatenate([pdfs[phones >= 0] for pdfs, phones in states.sentences[:100]])
    speech, by_phone = features[features[:, 0] > -2], pdfs.reshape(-1, STATES)
    for start in np.linspace(0, max(len(speech) - _DECOY_FRAMES, 0), _DECOYS, dtype=int):
        excerpt = speech[start : start + _DECOY_FRAMES]
        chosen = by_phone[random.randint(len(by_phone), size=len(excerpt) // _FRAMES_PER_PHONE + 1)]
        decoys.append(Trellis(excerpt, chosen.ravel(), np.arange(chosen.size) // STATES))
    return decoys


def _decode(
    mel: MelFile,
    states: SentenceStates,
    norm: Normalizer,
    gmm: Gmm,
    garbage_cost: float,
    runs_only: bool,
) -> Iterator[tuple[SentenceSpan, Trellis]]:
    """Each sentence that is found. With `runs_only`, just those that follow one another."""
    frame, sentence, misses = 0, 0, 0
    while sentence < len(states.sentences):
        features, is_last = norm(mel.read(frame, _WINDOW)), frame + _WINDOW >= len(mel)
        costs, is_quiet = gmm.costs(features), norm.is_quiet(features)
        # In a long silence, a stop consonant's closure may fit better than a short pause does.
        costs[is_quiet, SILENCE_PDF] = 0
        if is_last:  # The recording may stop at the last word, but a path ends in a garbage state.
            silence = np.where(np.arange(len(gmm)) == SILENCE_PDF, 0, 1000)
            costs = np.vstack([costs, silence], dtype=np.float32)
        spans = find_sentences(costs, states, next(states.bands(sentence)), garbage_cost)
        enough = np.count_nonzero(~is_quiet) / 2
        # The rest of the text takes long to search, so that is done after 0, 1, 3, 7... misses.
        if _evidence(spans) < enough and (misses + 1).bit_count() == 1:
            spans = _look_ahead(costs, states, sentence, garbage_cost, spans, enough)
        misses = 0 if _evidence(spans) >= enough else misses + 1
        spans = _in_runs(spans) if runs_only else spans
        spans = [span for span in spans if is_last or span.end < _WINDOW - _OVERLAP]
        for number, start, end in spans:
            trellis = states.trellis(number, features[max(start - _MARGIN, 0) : end + _MARGIN])
            yield SentenceSpan(number, frame + start, frame + end), trellis
        if is_last:
            return
        frame += spans[-1].end if spans else _WINDOW // 3
        sentence = spans[-1].sentence + 1 if spans else sentence


def _look_ahead(
    costs: np.ndarray,
    states: SentenceStates,
    first: int,
    garbage_cost: float,
    near: list[SentenceSpan],
    enough: float,
) -> list[SentenceSpan]:
    """What fits best in the text after the first band, if it fits clearly better than `near`."""
    best: list[SentenceSpan] = []
    for band in itertools.islice(states.bands(first), 1, None):
        best = max(best, find_sentences(costs, states, band, garbage_cost), key=_evidence)
        if _evidence(best) >= enough:
            break
    if _evidence(best) < max(_evidence(near), _CONVINCING):
        return near
    start = max(_in_runs(best)[0].sentence - _LOOK_BACK, first)  # Its band may have ended too soon.
    return find_sentences(costs, states, next(states.bands(start)), garbage_cost)


def _in_runs(spans: Sequence[SentenceSpan]) -> list[SentenceSpan]:
    """One sentence of many may fit other speech by chance, but hardly several in a row."""
    runs: list[list[SentenceSpan]] = []
    for last, span in zip([None, *spans], spans, strict=False):
        if not last or span.sentence > last.sentence + 1 or span.start - last.end > _LONGEST_PAUSE:
            runs.append([])
        runs[-1].append(span)
    long = (run for run in runs if len(run) > 1 and run[-1].end - run[0].start >= _SHORTEST_RUN)
    return [span for run in long for span in run]


def _evidence(spans: Sequence[SentenceSpan]) -> int:
    return sum(span.end - span.start for span in _in_runs(spans))
