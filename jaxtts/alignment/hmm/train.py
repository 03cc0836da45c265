"""Trains the default aligner, a monophone HMM-GMM, in seconds.

CTC marks one frame somewhere inside each phone, which says little about where the phone ends.
Here every frame must be explained by a state, so boundaries fall where the sound changes.

1. From an even split of each clip, Viterbi training gives one Gaussian for each state. That model
   is too simple to learn a wrong text by heart, so it is kept to check transcripts.
2. The mixtures that find the times are grown from it by splitting. Each speaker is first mapped
   onto the model, so that the mixtures are left to learn what all of them share
   (speaker-adaptive training: Anastasakos et al., 1996).
"""

import collections
import itertools
import logging
import math
import statistics
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxtts.alignment.hmm.adaptation import apply_fmllr, estimate_fmllr
from jaxtts.alignment.hmm.gmm import AlignedFrames, Gmm, estimate_gaussians, reestimate, to_weights
from jaxtts.alignment.hmm.paths import align_frames, best_paths
from jaxtts.alignment.hmm.trellis import SPEC, STATES, Trellis, make_trellis, total_seconds
from jaxtts.audio.mel import compute_mels
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.data.prepared import LONGEST_SECONDS, MARGIN_SECONDS, PreparedClip, PreparedData
from jaxtts.errors import InputError
from jaxtts.progress import track
from jaxtts.text.symbols import Symbols

_log = logging.getLogger(__name__)

KIND = "gaussian-aligner"

FEWEST_CLIPS = 20  # To tell what is typical of a corpus, or of one of its speakers.
_FEWEST_SECONDS = 60
_ROUNDS = 16
_EARLY_ROUNDS = 13  # These only find roughly what each phone is, and need little speech.
_EARLY_SECONDS = 720
_MOST_SECONDS = 7200  # Of speech to learn from. More changes little.
_SPEAKER_SECONDS = 900  # The most that one speaker gives the mixtures, so that none prevails.
_SLOWEST_PACE = 0.15  # Seconds for each phone. Most people take 0.1.
_SLOWER, _SPARE_SECONDS = 1.5, 3.0  # How far a clip may exceed the corpus's pace.
_MANY_SPEAKERS, _MOST_SPEAKERS = 8, 100
_SECONDS_PER_COMPONENT = 100  # Of speech, for each Gaussian in a mixture.
_MOST_COMPONENTS = 8  # Before the split for noise.
_NOISE_RANGE = 1.2, 3.5  # Of the log-mel, below its loud frames: 10 to 30 dB.
_NOISE_FLUTTER = 0.55, 0.25  # Its deviation in the lowest and the highest band, which is wider.


class _Speaker(NamedTuple):
    clean: list[Trellis]
    noisy: list[Trellis]  # The first of the clean ones again, with noise.


def short_clips(data: PreparedData) -> list[PreparedClip]:
    """Those that can be trained on. An even split of a longer one is too far from the truth."""
    return [clip for clip in data.clips if data.seconds(clip) <= LONGEST_SECONDS]


def is_enough_to_check_transcripts(data: PreparedData) -> bool:
    clips = short_clips(data)
    return len(clips) >= FEWEST_CLIPS and sum(map(data.seconds, clips)) >= _FEWEST_SECONDS


def drop_slow_clips(data: PreparedData, clips: Sequence[PreparedClip]) -> list[PreparedClip]:
    """Those last far longer than their text needs. Their music would be learned as a phone."""
    pace = statistics.median_low(data.seconds(c) / len(c.utterance.phones) for c in clips)
    if data.tokenizer.kind == "espeak":  # A character may stand for a whole word.
        pace = min(pace, _SLOWEST_PACE)
    longest = (_SLOWER * pace * len(clip.utterance.phones) + _SPARE_SECONDS for clip in clips)
    return [clip for clip, most in zip(clips, longest, strict=True) if data.seconds(clip) <= most]


def train_hmm(data: PreparedData, deadline: float = math.inf, mix_up: bool = True) -> Bundle:
    """Trains on the data's clips, and stops refining at `deadline` on the monotonic clock."""
    if not (clips := short_clips(data)):
        raise InputError(
            f"{data.clips[0].id} lasts {data.seconds(data.clips[0]):.0f} s, and an aligner is "
            f"learned only from clips of up to {LONGEST_SECONDS:.0f} s. Give a --model, or cut "
            "it into sentences with `jaxtts split AUDIO TEXT --out CORPUS`."
        )
    clips = drop_slow_clips(data, clips) or clips
    seconds = sum(map(data.seconds, clips))
    if seconds < _FEWEST_SECONDS:
        _log.warning("%.0f s of speech is too little to learn good boundaries from.", seconds)
    subset = clips[:: math.ceil(seconds / _MOST_SECONDS)]
    symbols = Symbols.of(phone for clip in subset for phone in clip.utterance.phones)
    trellises = (clip_trellis(data, clip, symbols) for clip in subset)
    gaussians = _viterbi_training(_alignable(trellises), symbols, deadline)
    mixtures = _mix_up(gaussians, _speakers(data, clips, symbols), deadline) if mix_up else None
    card = Card(KIND, {}, SPEC, data.tokenizer, symbols)
    return Bundle(card, to_weights(gaussians, mixtures), {"data": data.identity})


def flat_start(trellises: Sequence[Trellis], symbols: Symbols) -> Gmm:
    """Silence takes the margins that trimming left, and the states share the rest evenly."""
    paths = []
    for features, pdfs, phones in trellises:
        margin = min(round(MARGIN_SECONDS * SPEC.frame_rate), len(features) // 4)
        frames, speech_states = len(features) - 2 * margin, np.flatnonzero(phones >= 0)
        middle = speech_states[np.arange(frames) * len(speech_states) // frames]
        paths.append(np.pad(middle, margin, constant_values=(0, len(pdfs) - 1)))
    return estimate_gaussians(AlignedFrames.along(trellises, paths), len(symbols) * STATES)


def _viterbi_training(trellises: Sequence[Trellis], symbols: Symbols, deadline: float) -> Gmm:
    few = trellises[:: max(round(total_seconds(trellises) / _EARLY_SECONDS), 1)]
    gmm = flat_start(trellises, symbols)
    for done in track(range(_ROUNDS), _ROUNDS, "Learning to align"):
        if time.monotonic() < deadline:
            frames = align_frames(few if done < _EARLY_ROUNDS else trellises, gmm, pause_cost=0)
            gmm = estimate_gaussians(frames, len(gmm))
    return gmm


def _mix_up(gaussians: Gmm, speakers: Sequence[_Speaker], deadline: float) -> Gmm:
    paths = best_paths([t for speaker in speakers for t in speaker.clean], gaussians, pause_cost=0)
    speakers = [_Speaker(*([t.mean_normalized() for t in part] for part in s)) for s in speakers]
    clean = [trellis for speaker in speakers for trellis in speaker.clean]
    firsts = list(itertools.accumulate((len(speaker.clean) for speaker in speakers), initial=0))
    gmm = estimate_gaussians(AlignedFrames.along(clean, paths), len(gaussians))
    components = np.clip(total_seconds(clean) / _SECONDS_PER_COMPONENT, 1, _MOST_COMPONENTS)
    schedule = [False, *[True] * int(math.log2(components)), False]
    for splits in track(schedule, len(schedule), "Refining the aligner"):
        if time.monotonic() >= deadline:
            return gmm
        clean, noisy = [], []
        for speaker, first in zip(speakers, firsts, strict=False):
            frames = AlignedFrames.along(speaker.clean, paths[first : first + len(speaker.clean)])
            transform = estimate_fmllr(gmm, frames)
            clean += apply_fmllr(speaker.clean, transform)
            noisy += apply_fmllr(speaker.noisy, transform)
        paths = best_paths(clean, gmm)
        gmm = reestimate(gmm.split() if splits else gmm, AlignedFrames.along(clean, paths))
    if not noisy:
        return gmm
    # Noise moves no boundary, so each noisy clip takes the path of its clean twin.
    for speaker, first in zip(speakers, firsts, strict=False):
        paths += paths[first : first + len(speaker.noisy)]
    frames = AlignedFrames.along(clean + noisy, paths)
    return reestimate(reestimate(gmm.split(), frames), frames)


def _speakers(
    data: PreparedData, clips: Sequence[PreparedClip], symbols: Symbols
) -> list[_Speaker]:
    """An aligner of many speakers will meet others, in other rooms, so it trains on noise too."""
    groups = sorted(by_speaker(clips), key=len, reverse=True)[:_MOST_SPEAKERS]
    seconds_each, speakers = min(_SPEAKER_SECONDS, _MOST_SECONDS / len(groups)), []
    random = np.random.RandomState(0)
    for group in groups:
        subset = group[:: max(round(sum(map(data.seconds, group)) / seconds_each), 1)]
        clean = _alignable(clip_trellis(data, clip, symbols) for clip in subset)
        noisy = _alignable(
            make_trellis(_add_noise(clip_mel(data, clip), random), clip.utterance.tokens, symbols)
            for clip in subset[: len(subset) // 2 if len(groups) >= _MANY_SPEAKERS else 0]
        )
        speakers.append(_Speaker(clean, noisy))
    return [speaker for speaker in speakers if speaker.clean]


def _add_noise(
    mel: Float[np.ndarray, "frames mels"], random: np.random.RandomState
) -> Float[np.ndarray, "frames mels"]:
    """The noise has a random level, and a colour between white and that of the speech."""
    loud = np.percentile(mel, 95, axis=0)
    level = loud.mean() + random.rand() * (loud - loud.mean()) - random.uniform(*_NOISE_RANGE)
    noise = random.normal(level, np.linspace(*_NOISE_FLUTTER, len(loud)), mel.shape)
    return np.logaddexp(2 * mel, 2 * noise) / 2  # Powers add, and these are magnitudes.


def by_speaker(clips: Sequence[PreparedClip]) -> list[list[PreparedClip]]:
    speakers = collections.defaultdict(list)
    for clip in clips:
        speakers[clip.speaker].append(clip)
    return list(speakers.values())


def clip_mel(data: PreparedData, clip: PreparedClip) -> Float[np.ndarray, "frames mels"]:
    return next(compute_mels([data.wave(clip, SPEC.sample_rate)], SPEC))


def clip_trellis(data: PreparedData, clip: PreparedClip, symbols: Symbols) -> Trellis:
    return make_trellis(clip_mel(data, clip), clip.utterance.tokens, symbols)


def _alignable(trellises: Iterable[Trellis]) -> list[Trellis]:
    return [trellis for trellis in trellises if trellis.has_enough_frames]
