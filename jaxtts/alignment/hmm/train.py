"""Learns the default aligner, a hidden Markov model with Gaussian states, in seconds.

CTC marks one frame somewhere inside each phone, which says little about where the phone ends.
Here every frame must be explained by a state, so boundaries fall where the sound changes. The
model starts from an even split of each clip, and then alternates between fitting the Gaussians to
the frames that they were given and searching for the best paths again (Viterbi training).

That gives a plain model, with one Gaussian for each state. It is too simple to learn a wrong text
by heart, so it is kept to judge transcripts. The mixtures that find the times are grown from it.
"""

import collections
import functools
import logging
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.mix_up import Lesson, grow, with_noise
from jaxtts.audio.mel import mels_of
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.data.cleaning import LONGEST_SECONDS, MARGIN_SECONDS
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import InputError
from jaxtts.progress import track
from jaxtts.text.symbols import Symbols

_log = logging.getLogger(__name__)

KIND = "gaussian-aligner"

FEWEST_SECONDS = 60
_ROUNDS = 16
_EARLY_ROUNDS = 13  # These only find roughly what each phone is, and need little speech.
_EARLY_SECONDS = 720
_MOST_SECONDS = 7200  # Of speech to learn from. More changes little.
_SPEAKER_SECONDS = 900  # The most that one speaker gives the mixtures, so that none prevails.
_SLOWEST_PACE = 0.15  # Seconds for each phone. Most people take 0.1.
_SLOWER, _SPARE_SECONDS = 1.5, 3.0  # How far a clip may exceed the corpus's pace.
_MANY_SPEAKERS, _MOST_SPEAKERS = 8, 100


def short_clips(data: PreparedData) -> list[PreparedClip]:
    """Those that can be learned from. An even split of a longer one is too far from the truth."""
    return [clip for clip in data.clips if data.seconds(clip) <= LONGEST_SECONDS]


def at_usual_pace(data: PreparedData, clips: Sequence[PreparedClip]) -> list[PreparedClip]:
    """The others last far longer than their text needs. Their music would be learned as a phone."""
    pace = statistics.median_low(data.seconds(c) / len(c.utterance.phones) for c in clips)
    if data.tokenizer.kind == "espeak":  # A character may stand for a whole word.
        pace = min(pace, _SLOWEST_PACE)
    longest = (_SLOWER * pace * len(clip.utterance.phones) + _SPARE_SECONDS for clip in clips)
    return [clip for clip, most in zip(clips, longest, strict=True) if data.seconds(clip) <= most]


def learn_gaussians(data: PreparedData, deadline: float = math.inf, plain: bool = False) -> Bundle:
    """Learns from the data's own clips, and stops refining at `deadline` on the monotonic clock."""
    if not (clips := short_clips(data)):
        raise InputError(
            f"{data.clips[0].id} lasts {data.seconds(data.clips[0]):.0f} s, and an aligner is "
            f"learned only from clips of up to {LONGEST_SECONDS:.0f} s. Give a --model, or cut "
            "it into sentences with `jaxtts split AUDIO TEXT --out CORPUS`."
        )
    clips = at_usual_pace(data, clips) or clips
    seconds = sum(map(data.seconds, clips))
    if seconds < FEWEST_SECONDS:
        _log.warning("%.0f s of speech is too little to learn good boundaries from.", seconds)
    taken = clips[:: math.ceil(seconds / _MOST_SECONDS)]
    symbols = Symbols.of(phone for clip in taken for phone in clip.utterance.phones)
    weights = dict(_plain_model(data, taken, symbols, deadline))
    if not plain:
        weights |= grow(weights, _lessons(data, clips, symbols), deadline).arrays()
    card = Card(KIND, {}, hmm.SPEC, data.tokenizer, symbols)
    return Bundle(card, weights, {"data": data.identity})


def _plain_model(
    data: PreparedData, clips: Sequence[PreparedClip], symbols: Symbols, deadline: float
) -> hmm.Gaussians:
    chains = [chain for chain in chains_of(data, clips, symbols, hmm.SPEC) if chain.fits]
    few = chains[:: max(round(hmm.seconds_of(chains) / _EARLY_SECONDS), 1)]
    model = hmm.fit(chains, [even_path(chain) for chain in chains], len(symbols))
    for done in track(range(_ROUNDS), _ROUNDS, "Learning to align"):
        if time.monotonic() < deadline:
            taken = few if done < _EARLY_ROUNDS else chains
            model = hmm.fit(taken, hmm.search(taken, model), len(symbols))
    return model


def _lessons(data: PreparedData, clips: Sequence[PreparedClip], symbols: Symbols) -> list[Lesson]:
    """An aligner of many speakers will meet others, in other rooms, so it hears noise as well."""
    speakers = sorted(by_speaker(clips), key=len, reverse=True)[:_MOST_SPEAKERS]
    share, lessons = min(_SPEAKER_SECONDS, _MOST_SECONDS / len(speakers)), []
    add_noise = functools.partial(with_noise, random=np.random.RandomState(0))
    for own in speakers:
        own = own[:: max(round(sum(map(data.seconds, own)) / share), 1)]
        again = own[: len(own) // 2] if len(speakers) >= _MANY_SPEAKERS else []
        clean = chains_of(data, own, symbols, hmm.SPEC)
        noisy = chains_of(data, again, symbols, hmm.SPEC, add_noise)
        lessons.append(Lesson([c for c in clean if c.fits], [c for c in noisy if c.fits]))
    return [lesson for lesson in lessons if lesson.chains]


def even_path(chain: hmm.Chain) -> np.ndarray:
    """Silence in the margins that trimming left, and the same time for each state between them."""
    frames, sounding = len(chain.features), np.flatnonzero(chain.phones >= 0)
    margin = min(round(MARGIN_SECONDS * hmm.SPEC.frame_rate), frames // 4)
    middle = sounding[np.arange(frames - 2 * margin) * len(sounding) // (frames - 2 * margin)]
    return np.pad(middle, margin, constant_values=(0, len(chain.states) - 1))


def by_speaker(clips: Sequence[PreparedClip]) -> list[list[PreparedClip]]:
    speakers = collections.defaultdict(list)
    for clip in clips:
        speakers[clip.speaker].append(clip)
    return list(speakers.values())


def chains_of(
    data: PreparedData,
    clips: Sequence[PreparedClip],
    symbols: Symbols,
    spec: AudioSpec,
    distort: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Iterator[hmm.Chain]:
    mels = mels_of((data.wave(clip, spec.sample_rate) for clip in clips), spec)
    for clip, mel in zip(clips, map(distort, mels) if distort else mels, strict=True):
        yield hmm.Chain(hmm.features_of(mel), *hmm.states_of(clip.utterance.tokens, symbols))
