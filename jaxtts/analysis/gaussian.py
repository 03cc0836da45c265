"""The default aligner: a hidden Markov model with Gaussian states, learned in seconds.

CTC marks one frame somewhere inside each phone, which says little about where the phone ends.
Here every frame must be explained by a state, so boundaries fall where the sound changes. The
model starts from an even split of each clip, and then alternates between fitting the Gaussians to
the frames that they were given and searching for the best paths again (Viterbi training).
"""

import dataclasses
import logging
import math
import time
from collections.abc import Iterator, Sequence

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.sparse
from jaxtyping import Float

from jaxtts.analysis.search import best_paths
from jaxtts.audio.mel import mels_of
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.data.cleaning import MARGIN_SECONDS
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.progress import track
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import SILENCE, WORD_END, Alignment, is_pause, is_phone

_log = logging.getLogger(__name__)

KIND = "gaussian-aligner"

_SPEC = AudioSpec(sample_rate=16000, n_fft=400, hop_length=160, n_mels=40, fmin=20.0, floor=1e-4)
_CEPSTRA = 13
_STATES = 3  # For each phone. Silence has one.
_ROUNDS = 16
_EARLY_ROUNDS = 13  # These only find roughly what each phone is, and need little speech.
_EARLY_SECONDS = 720
_MOST_SECONDS = 7200  # Of speech to learn from. More changes little.
_FEWEST_SECONDS = 60
_PRIOR_FRAMES = 10.0  # Pulls the variance of a rare state towards that of all frames.
_SHORTEST_PAUSE = 0.06  # Seconds. Without punctuation, less is a consonant's closure.
_BATCH_CELLS = 4_000_000
_CLIPS_IN_FLIGHT = 256


@dataclasses.dataclass(frozen=True)
class _Chain:
    """One clip's frames, and the states that they pass through."""

    features: Float[np.ndarray, "frames channels"]
    states: np.ndarray  # Rows of the model.
    phones: np.ndarray  # Which of the clip's phones each state is in, or -1 for a possible pause.

    @property
    def fits(self) -> bool:
        return len(self.features) >= int(np.count_nonzero(self.phones >= 0))


def learn_gaussians(data: PreparedData, deadline: float = math.inf) -> Bundle:
    """Learns from the data's own clips, and stops refining at `deadline` on the monotonic clock."""
    seconds = sum(map(data.seconds, data.clips))
    if seconds < _FEWEST_SECONDS:
        _log.warning("%.0f s of speech is too little to learn good boundaries from.", seconds)
    clips = data.clips[:: math.ceil(seconds / _MOST_SECONDS)]
    symbols = Symbols.of(phone for clip in clips for phone in clip.utterance.phones)
    chains = [chain for chain in _chains(data, clips, symbols, _SPEC) if chain.fits]
    few = chains[:: max(round(min(seconds, _MOST_SECONDS) / _EARLY_SECONDS), 1)]
    model = _fit(chains, [_even_path(chain) for chain in chains], len(symbols))
    for done in track(range(_ROUNDS), _ROUNDS, "Learning to align"):
        if time.monotonic() < deadline:
            taken = few if done < _EARLY_ROUNDS else chains
            model = _fit(taken, _search(taken, model), len(symbols))
    card = Card(KIND, {}, _SPEC, data.tokenizer, symbols)
    return Bundle(card, model, {"data": data.identity})


def align_with_gaussians(
    bundle: Bundle, data: PreparedData, clips: Sequence[PreparedClip]
) -> Iterator[tuple[PreparedClip, Alignment | None]]:
    """Each clip with its alignment, or with None if it has more states than frames."""
    for first in range(0, len(clips), _CLIPS_IN_FLIGHT):
        group = clips[first : first + _CLIPS_IN_FLIGHT]
        chains = list(_chains(data, group, bundle.symbols, bundle.audio))
        paths = iter(_search([chain for chain in chains if chain.fits], dict(bundle.weights)))
        for clip, chain in zip(group, chains, strict=True):
            if not chain.fits:
                yield clip, None
                continue
            spans = _phone_spans(chain.phones[next(paths)], bundle.audio)
            yield clip, Alignment.of(clip.utterance, spans, data.seconds(clip))


def _chains(
    data: PreparedData, clips: Sequence[PreparedClip], symbols: Symbols, spec: AudioSpec
) -> Iterator[_Chain]:
    silence = symbols.names.index(SILENCE) * _STATES
    mels = mels_of((data.wave(clip, spec.sample_rate) for clip in clips), spec)
    for clip, mel in zip(clips, mels, strict=True):
        states: list[int] = []
        phones: list[int] = []
        count = 0
        for token in clip.utterance.tokens:
            if is_phone(token):
                row = (symbols.id_of(token) or 0) * _STATES  # Row 0 is the mean of all frames.
                states += range(row, row + _STATES)
                phones += [count] * _STATES
                count += 1
            elif (token == WORD_END or is_pause(token)) and phones[-1:] != [-1]:
                states.append(silence)
                phones.append(-1)
        yield _Chain(_features(mel), np.array(states), np.array(phones))


def _features(mel: Float[np.ndarray, "frames mels"]) -> Float[np.ndarray, "frames channels"]:
    """Cepstra, less the clip's mean, with their slopes and the slopes of those."""
    cepstra = scipy.fft.dct(mel, norm="ortho")[:, :_CEPSTRA]
    parts = [cepstra - cepstra.mean(axis=0)]
    for _ in range(2):
        ramp = np.arange(-2, 3) / 10
        parts.append(scipy.ndimage.correlate1d(parts[-1], ramp, axis=0, mode="nearest"))
    return np.concatenate(parts, axis=1).astype(np.float32)


def _even_path(chain: _Chain) -> np.ndarray:
    """Silence in the margins that trimming left, and the same time for each state between them."""
    frames, sounding = len(chain.features), np.flatnonzero(chain.phones >= 0)
    margin = min(round(MARGIN_SECONDS * _SPEC.frame_rate), frames // 4)
    middle = sounding[np.arange(frames - 2 * margin) * len(sounding) // (frames - 2 * margin)]
    return np.pad(middle, margin, constant_values=(0, len(chain.states) - 1))


def _fit(chains: list[_Chain], paths: list[np.ndarray], symbols: int) -> dict[str, np.ndarray]:
    features = np.concatenate([chain.features for chain in chains])
    rows = np.concatenate([chain.states[path] for chain, path in zip(chains, paths, strict=True)])

    members = (np.ones(len(rows)), (rows, np.arange(len(rows))))
    sums = scipy.sparse.csc_array(members, shape=(symbols * _STATES, len(rows))).dot
    counts = np.bincount(rows, minlength=symbols * _STATES)[:, None]
    mean = sums(features) / np.maximum(counts, 1)
    scatter = sums(features**2) - counts * mean**2
    variance = (scatter + _PRIOR_FRAMES * (features.var(axis=0) + 1e-4)) / (counts + _PRIOR_FRAMES)
    return {"mean": mean.astype(np.float32), "variance": variance.astype(np.float32)}


def _search(chains: list[_Chain], model: dict[str, np.ndarray]) -> list[np.ndarray]:
    """The best path of each chain. Clips of like length are searched together."""
    mean, precision = model["mean"], 1 / model["variance"]
    linear = np.concatenate([mean * precision, -precision / 2], axis=1)
    constant = (np.log(precision) - mean**2 * precision).sum(axis=1) / 2
    paths: dict[int, np.ndarray] = {}
    waiting = sorted(range(len(chains)), key=lambda index: -len(chains[index].features))
    while waiting:
        longest = chains[waiting[0]]
        size = max(_BATCH_CELLS // (len(longest.features) * len(longest.states)), 1)
        indices, waiting = waiting[:size], waiting[size:]
        frames = np.array([len(chains[index].features) for index in indices])
        states = np.array([len(chains[index].states) for index in indices])
        scores = np.zeros((frames.max(), len(indices), states.max()), np.float32)
        optional = np.zeros(scores.shape[1:], bool)
        for row, chain in enumerate(chains[index] for index in indices):
            powers = np.concatenate([chain.features, chain.features**2], axis=1)
            likelihood = powers @ linear[chain.states].T + constant[chain.states]
            scores[: frames[row], row, : states[row]] = likelihood
            optional[row, : states[row]] = chain.phones < 0
        found = best_paths(scores, frames, states, optional)
        paths |= {index: found[: frames[row], row] for row, index in enumerate(indices)}
    return [paths[index] for index in range(len(chains))]


def _phone_spans(phone_by_frame: np.ndarray, spec: AudioSpec) -> list[tuple[float, float]]:
    sounding = np.flatnonzero(phone_by_frame >= 0)
    changes = np.flatnonzero(np.diff(phone_by_frame[sounding]))
    starts = spec.frames_to_seconds(sounding[np.append(0, changes + 1)])
    ends = spec.frames_to_seconds(sounding[np.append(changes, -1)] + 1)
    starts[1:] = np.where(starts[1:] - ends[:-1] < _SHORTEST_PAUSE, ends[:-1], starts[1:])
    return list(zip(starts.tolist(), ends.tolist(), strict=True))
