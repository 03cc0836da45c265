"""Follows a text through a recording of any length, a window at a time.

A rough first model finds most sentences in the recording's first minutes. From those the aligner
learns the reader's own voice, and with that it finds more of them, and then all the rest.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from jaxtts.alignment.hmm import model as hmm
from jaxtts.progress import progress, track
from jaxtts.segmentation.bootstrap import Neutral, first_model
from jaxtts.segmentation.frame_file import FrameFile
from jaxtts.segmentation.locate import SentenceSpan, SentenceStates, find_sentences
from jaxtts.segmentation.recheck import Reading, purified

SPEC = dataclasses.replace(hmm.SPEC, floor=1e-8)  # Below the noise of any recording.

_SECOND = round(hmm.SPEC.frame_rate)
_WINDOW = 80 * _SECOND
_UNSURE = 15 * _SECOND  # A window's end is searched again, with what follows.
_LESSONS = [200 * _SECOND, 200 * _SECOND, 500 * _SECOND]  # How much speech each round learns from.
_FITS = 3  # In each round.
_FIRST_FRAMES = 8  # What the first model counts for, in each state.
_AUDIBLE_RANGE = 10.0  # Of the log-mel: 87 dB. What is quieter is digital silence, not the room.
_MARGIN = 15  # Frames on each side of a sentence, to learn silence from.
_CONVINCING = 12 * _SECOND  # Of speech that fits, to believe that the reader is far ahead.
_LEAD = 5  # Sentences.
_SHORTEST_RUN, _LONGEST_PAUSE = 8 * _SECOND, 4 * _SECOND
# The gap's cost, as a share of a decoy's. With the first model, the right text is found from 0.55
# or 0.65 up, and runs of a wrong one from about 0.75.
_FIRST_SHARES = 0.66, 0.72, 0.78
_SHARE = 0.5  # Then the gap's cost is this far from the right text's to a wrong text's.
_MOST_RIGHT_COST = 0.42  # Of a decoy's, in the end. The right text has 0.2 to 0.3, a wrong one 0.5.
_DECOYS, _DECOY_FRAMES, _FRAMES_A_PHONE = 24, 4 * _SECOND, 10


@dataclasses.dataclass(frozen=True)
class _Ear:
    neutral: Neutral
    model: hmm.Gaussians
    gap_cost: float
    is_wary: bool = True  # Believes only sentences that are heard one after another.


def follow(mel: FrameFile, script: SentenceStates, texts: Sequence[str], language: str) -> Reading:
    """`texts` are the script's sentences, in plain words."""
    sample = np.concatenate(mel.samples(_DECOYS, _DECOY_FRAMES))
    peaks = sample.max(axis=1)
    sample = sample[peaks > max(peaks.max() - _AUDIBLE_RANGE, np.log(2 * SPEC.floor))]
    if len(sample) < _DECOY_FRAMES:
        return Reading([], [])
    neutral = Neutral(sample)
    model = first = first_model(script, texts, language, neutral)
    decoys = _decoys(neutral(sample), script)
    gap_costs = [share * _cost(decoys, model) for share in _FIRST_SHARES]
    for frames in track(_LESSONS, len(_LESSONS), "Learning the voice"):
        chains: list[hmm.Chain] = []
        for cost in gap_costs:
            if sum(len(chain.features) for chain in chains) < min(frames, len(mel)) / 3:
                chains = _lesson(mel, script, _Ear(neutral, model, cost), frames)
        if not chains:
            return Reading([], [])
        for _ in range(_FITS):
            model = _adapted(first, model, chains, len(script.symbols))
        right, wrong = _cost(chains, model), _cost(decoys, model)
        gap_costs = [right + _SHARE * (wrong - right)]
    if right > _MOST_RIGHT_COST * wrong:
        return Reading([], [])
    heard, ear = [], _Ear(neutral, model, gap_costs[0], is_wary=False)
    with progress("Following the text") as show:
        for found, _ in _walk(mel, script, ear):
            heard.append(found)
            show(found.end // _SECOND, len(mel) // _SECOND, "seconds")
    return purified(heard, mel, script, neutral, model)


def _lesson(mel: FrameFile, script: SentenceStates, ear: _Ear, frames: int) -> list[hmm.Chain]:
    chains = []
    for found, features in _walk(mel, script, ear):
        chains.append(script.chain(found.sentence, features))
        if (frames := frames - len(features)) < 0:
            break
    return chains


def _adapted(
    first: hmm.Gaussians, model: hmm.Gaussians, chains: Sequence[hmm.Chain], symbols: int
) -> hmm.Gaussians:
    """A state that has had few frames stays near the first model's."""
    paths = hmm.search(chains, model)
    rows = np.concatenate([chain.states[path] for chain, path in zip(chains, paths, strict=True)])
    counts = np.bincount(rows, minlength=symbols * hmm.STATES)[:, None].astype(np.float32)
    own, share = hmm.fit(chains, paths, symbols), counts / (counts + _FIRST_FRAMES)
    return {"mean": share * own["mean"] + (1 - share) * first["mean"], "variance": own["variance"]}


def _cost(chains: Sequence[hmm.Chain], model: hmm.Gaussians) -> float:
    """The usual shortfall of a frame of speech."""
    score, paths = hmm.Scorer(model), hmm.search(chains, model)
    costs = (score.along(c, p)[c.phones[p] >= 0].mean() for c, p in zip(chains, paths, strict=True))
    return float(np.median(list(costs)))


def _decoys(features: np.ndarray, script: SentenceStates) -> list[hmm.Chain]:
    """Pieces of the recording, each with phones of the text in an order that nobody read."""
    random = np.random.RandomState(0)
    states = np.concatenate([states[phones >= 0] for states, phones in script.sentences[:100]])
    speech, by_phone = features[features[:, 0] > -2], states.reshape(-1, hmm.STATES)
    chains = []
    for start in np.linspace(0, max(len(speech) - _DECOY_FRAMES, 0), _DECOYS, dtype=int):
        piece = speech[start : start + _DECOY_FRAMES]
        chosen = by_phone[random.randint(len(by_phone), size=len(piece) // _FRAMES_A_PHONE + 1)]
        chains.append(hmm.Chain(piece, chosen.ravel(), np.arange(chosen.size) // hmm.STATES))
    return chains


def _walk(
    mel: FrameFile, script: SentenceStates, ear: _Ear
) -> Iterator[tuple[SentenceSpan, np.ndarray]]:
    """Each sentence that is found, with its features."""
    score, frame, sentence, misses = hmm.Scorer(ear.model), 0, 0, 0
    while sentence < len(script.sentences):
        features, is_last = ear.neutral(mel.read(frame, _WINDOW)), frame + _WINDOW >= len(mel)
        shortfalls = score.shortfalls(features)
        # In a long silence, a stop consonant's closure may fit better than a short pause does.
        shortfalls[(is_quiet := ear.neutral.is_quiet(features)), script.silence] = 0
        if is_last:  # The recording may stop at the last word, but a path needs its last gap.
            silence = np.where(np.arange(shortfalls.shape[1]) == script.silence, 0, 1000)
            shortfalls = np.vstack([shortfalls, silence], dtype=np.float32)
        found = find_sentences(shortfalls, script, next(script.bands(sentence)), ear.gap_cost)
        enough = np.count_nonzero(~is_quiet) / 2
        # The rest of the text takes long to search, so that is tried ever more seldom.
        if _evidence(found) < enough and not misses & (misses + 1):
            found = _look_ahead(shortfalls, script, sentence, ear.gap_cost, found, enough)
        misses = 0 if _evidence(found) >= enough else misses + 1
        found = _in_runs(found) if ear.is_wary else found
        found = [own for own in found if is_last or own.end < _WINDOW - _UNSURE]
        for number, start, end in found:
            heard = features[max(start - _MARGIN, 0) : end + _MARGIN]
            yield SentenceSpan(number, frame + start, frame + end), heard
        if is_last:
            return
        frame += found[-1].end if found else _WINDOW // 3
        sentence = found[-1].sentence + 1 if found else sentence


def _look_ahead(
    shortfalls: np.ndarray,
    script: SentenceStates,
    first: int,
    cost: float,
    near: list[SentenceSpan],
    enough: float,
) -> list[SentenceSpan]:
    """What fits best in the text after the first band, if it fits clearly better than `near`."""
    best: list[SentenceSpan] = []
    for band in itertools.islice(script.bands(first), 1, None):
        best = max(best, find_sentences(shortfalls, script, band, cost), key=_evidence)
        if _evidence(best) >= enough:
            break
    if _evidence(best) < max(_evidence(near), _CONVINCING):
        return near
    start = max(_in_runs(best)[0].sentence - _LEAD, first)  # Its band may have ended too soon.
    return find_sentences(shortfalls, script, next(script.bands(start)), cost)


def _in_runs(found: Sequence[SentenceSpan]) -> list[SentenceSpan]:
    """One sentence of many may fit other speech by chance, but hardly several in a row."""
    runs: list[list[SentenceSpan]] = []
    for last, own in zip([None, *found], found, strict=False):
        if not last or own.sentence > last.sentence + 1 or own.start - last.end > _LONGEST_PAUSE:
            runs.append([])
        runs[-1].append(own)
    long = (run for run in runs if len(run) > 1 and run[-1].end - run[0].start >= _SHORTEST_RUN)
    return [own for run in long for own in run]


def _evidence(found: Sequence[SentenceSpan]) -> int:
    return sum(own.end - own.start for own in _in_runs(found))
