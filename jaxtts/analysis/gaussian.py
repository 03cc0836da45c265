"""The default aligner: a hidden Markov model with Gaussian states, learned in seconds.

CTC marks one frame somewhere inside each phone, which says little about where the phone ends.
Here every frame must be explained by a state, so boundaries fall where the sound changes. The
model starts from an even split of each clip, and then alternates between fitting the Gaussians to
the frames that they were given and searching for the best paths again (Viterbi training).
"""

import logging
import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from jaxtts.analysis import hmm
from jaxtts.audio.mel import mels_of
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.progress import track
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import Alignment

_log = logging.getLogger(__name__)

KIND = "gaussian-aligner"

_ROUNDS = 16
_EARLY_ROUNDS = 13  # These only find roughly what each phone is, and need little speech.
_EARLY_SECONDS = 720
_MOST_SECONDS = 7200  # Of speech to learn from. More changes little.
FEWEST_SECONDS = 60
_SHORTEST_PAUSE = 0.06  # Seconds. Without punctuation, less is a consonant's closure.
_CLIPS_IN_FLIGHT = 256


def learn_gaussians(data: PreparedData, deadline: float = math.inf) -> Bundle:
    """Learns from the data's own clips, and stops refining at `deadline` on the monotonic clock."""
    seconds = sum(map(data.seconds, data.clips))
    if seconds < FEWEST_SECONDS:
        _log.warning("%.0f s of speech is too little to learn good boundaries from.", seconds)
    clips = data.clips[:: math.ceil(seconds / _MOST_SECONDS)]
    symbols = Symbols.of(phone for clip in clips for phone in clip.utterance.phones)
    chains = [chain for chain in _chains(data, clips, symbols, hmm.SPEC) if chain.fits]
    few = chains[:: max(round(min(seconds, _MOST_SECONDS) / _EARLY_SECONDS), 1)]
    model = hmm.fit(chains, [hmm.even_path(chain) for chain in chains], len(symbols))
    for done in track(range(_ROUNDS), _ROUNDS, "Learning to align"):
        if time.monotonic() < deadline:
            taken = few if done < _EARLY_ROUNDS else chains
            model = hmm.fit(taken, hmm.search(taken, model), len(symbols))
    card = Card(KIND, {}, hmm.SPEC, data.tokenizer, symbols)
    return Bundle(card, model, {"data": data.identity})


def align_with_gaussians(
    bundle: Bundle, data: PreparedData, clips: Sequence[PreparedClip]
) -> Iterator[tuple[PreparedClip, Alignment | None]]:
    """Each clip with its alignment, or with None if it has more states than frames."""
    for clip, chain, path in paths_of(bundle, data, clips):
        if path is None:
            yield clip, None
        else:
            spans = _phone_spans(chain.phones[path], bundle.audio)
            yield clip, Alignment.of(clip.utterance, spans, data.seconds(clip))


def paths_of(
    bundle: Bundle, data: PreparedData, clips: Sequence[PreparedClip]
) -> Iterator[tuple[PreparedClip, hmm.Chain, np.ndarray | None]]:
    for first in range(0, len(clips), _CLIPS_IN_FLIGHT):
        group = clips[first : first + _CLIPS_IN_FLIGHT]
        chains = list(_chains(data, group, bundle.symbols, bundle.audio))
        paths = iter(hmm.search([chain for chain in chains if chain.fits], bundle.weights))
        for clip, chain in zip(group, chains, strict=True):
            yield clip, chain, next(paths) if chain.fits else None


def _chains(
    data: PreparedData, clips: Sequence[PreparedClip], symbols: Symbols, spec: AudioSpec
) -> Iterator[hmm.Chain]:
    mels = mels_of((data.wave(clip, spec.sample_rate) for clip in clips), spec)
    for clip, mel in zip(clips, mels, strict=True):
        yield hmm.Chain(hmm.features_of(mel), *hmm.states_of(clip.utterance.tokens, symbols))


def _phone_spans(phone_by_frame: np.ndarray, spec: AudioSpec) -> list[tuple[float, float]]:
    sounding = np.flatnonzero(phone_by_frame >= 0)
    changes = np.flatnonzero(np.diff(phone_by_frame[sounding]))
    starts = spec.frames_to_seconds(sounding[np.append(0, changes + 1)])
    ends = spec.frames_to_seconds(sounding[np.append(changes, -1)] + 1)
    starts[1:] = np.where(starts[1:] - ends[:-1] < _SHORTEST_PAUSE, ends[:-1], starts[1:])
    return list(zip(starts.tolist(), ends.tolist(), strict=True))
