"""A hidden Markov model of speech, with three Gaussian states for each phone."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.sparse
from jaxtyping import Float, Int

from jaxtts.alignment.search import best_paths, expected_frames
from jaxtts.audio.spec import AudioSpec
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import SILENCE, WORD_END, is_pause, is_phone

SPEC = AudioSpec(sample_rate=16000, n_fft=400, hop_length=160, n_mels=40, fmin=20.0, floor=1e-4)

Gaussians = Mapping[str, np.ndarray]  # The `mean` and `variance` of each state.
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]  # From frames and rows to log-likelihoods.

CEPSTRA = 13
STATES = 3  # For each phone. Silence has one.
_PAUSE_COST = 15.0  # In log-likelihood. A closure or a weak sound fits silence a little, too.
_PRIOR_FRAMES = 10.0  # Pulls the variance of a rare state towards that of all frames.
_BATCH_CELLS = 4_000_000
# Neighbouring frames say much the same, so their likelihoods overstate how sure a boundary is.
_EVIDENCE = 0.1


@dataclasses.dataclass(frozen=True)
class Chain:
    """One clip's frames, and the states that they pass through."""

    features: Float[np.ndarray, "frames channels"]
    states: Int[np.ndarray, "states"]  # Rows of the model.
    phones: Int[np.ndarray, "states"]  # Which of the clip's phones, or -1 for a possible pause.

    @property
    def fits(self) -> bool:
        return len(self.features) >= int(np.count_nonzero(self.phones >= 0))


def seconds_of(chains: Sequence[Chain]) -> float:
    return sum(len(chain.features) for chain in chains) / SPEC.frame_rate


def silence_row(symbols: Symbols) -> int:
    return symbols.names.index(SILENCE) * STATES


def states_of(tokens: Sequence[str], symbols: Symbols) -> tuple[np.ndarray, np.ndarray]:
    """A chain's `states` and `phones`."""
    states: list[int] = []
    phones: list[int] = []
    count = 0
    for token in tokens:
        if is_phone(token):
            row = (symbols.id_of(token) or 0) * STATES  # Row 0 is the mean of all frames.
            states += range(row, row + STATES)
            phones += [count] * STATES
            count += 1
        elif (token == WORD_END or is_pause(token)) and phones[-1:] != [-1]:
            states.append(silence_row(symbols))
            phones.append(-1)
    return np.array(states), np.array(phones)


def features_of(
    mel: Float[np.ndarray, "frames mels"], centred: bool = True
) -> Float[np.ndarray, "frames channels"]:
    """Cepstra, less the clip's mean, with their slopes and the slopes of those."""
    cepstra = scipy.fft.dct(mel, norm="ortho")[:, :CEPSTRA]
    parts = [cepstra - cepstra.mean(axis=0) if centred else cepstra]
    for _ in range(2):
        ramp = np.arange(-2, 3) / 10
        parts.append(scipy.ndimage.correlate1d(parts[-1], ramp, axis=0, mode="nearest"))
    return np.concatenate(parts, axis=1).astype(np.float32)


def speech_mean(features: np.ndarray) -> Float[np.ndarray, "channels"]:
    """That of the cepstra in the loud frames, which long pauses do not move. The slopes get 0."""
    low, high = np.percentile(features[:, 0], [2, 98])
    loud = features[features[:, 0] >= low + 0.4 * (high - low)]
    return np.pad(loud[:, :CEPSTRA].mean(axis=0), (0, features.shape[1] - CEPSTRA))


def centred_on_speech(chain: Chain) -> Chain:
    return dataclasses.replace(chain, features=chain.features - speech_mean(chain.features))


def fit(chains: Sequence[Chain], paths: Sequence[np.ndarray], symbols: int) -> Gaussians:
    features = np.concatenate([chain.features for chain in chains])
    rows = np.concatenate([chain.states[path] for chain, path in zip(chains, paths, strict=True)])

    members = (np.ones(len(rows)), (rows, np.arange(len(rows))))
    sums = scipy.sparse.csc_array(members, shape=(symbols * STATES, len(rows))).dot
    counts = np.bincount(rows, minlength=symbols * STATES)[:, None]
    mean = sums(features) / np.maximum(counts, 1)
    scatter = sums(features**2) - counts * mean**2
    variance = (scatter + _PRIOR_FRAMES * (features.var(axis=0) + 1e-4)) / (counts + _PRIOR_FRAMES)
    return {"mean": mean.astype(np.float32), "variance": variance.astype(np.float32)}


class Scorer:
    """Gives the log-likelihood of frames under some of the model's rows, in one product."""

    def __init__(self, model: Gaussians) -> None:
        mean, precision = model["mean"], 1 / model["variance"]
        self._linear = np.concatenate([mean * precision, -precision / 2], axis=1)
        self._constant = (np.log(precision) - mean**2 * precision).sum(axis=1) / 2

    def __call__(
        self, features: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> Float[np.ndarray, "frames rows"]:
        powers = np.concatenate([features, features**2], axis=1)
        return powers @ self._linear[rows].T + self._constant[rows]

    def shortfalls(self, features: np.ndarray) -> Float[np.ndarray, "frames rows"]:
        """How much worse each row explains a frame than the row that explains it best."""
        likelihood = self(features)
        return likelihood.max(axis=1, keepdims=True) - likelihood

    def along(self, chain: Chain, path: np.ndarray) -> Float[np.ndarray, "frames"]:
        """The shortfall of each frame's own state."""
        return self.shortfalls(chain.features)[np.arange(len(path)), chain.states[path]]


def search(chains: Sequence[Chain], model: Gaussians) -> list[np.ndarray]:
    """The best path of each chain."""
    return paths_under(chains, Scorer(model), pause_cost=0.0)


def paths_under(
    chains: Sequence[Chain], score: Score, pause_cost: float = _PAUSE_COST
) -> list[np.ndarray]:
    paths: dict[int, np.ndarray] = {}
    for indices, scores, frames, states in _tables(chains, score):
        optional = np.zeros(scores.shape[1:], bool)
        for row, index in enumerate(indices):
            optional[row, : states[row]] = chains[index].phones < 0
        found = best_paths(scores, frames, states, optional, pause_cost)
        paths |= {index: found[: frames[row], row] for row, index in enumerate(indices)}
    return [paths[index] for index in range(len(chains))]


def durations_under(chains: Sequence[Chain], score: Score) -> list[np.ndarray]:
    """The frames that each state can be expected to last, if every pause is made."""
    durations: dict[int, np.ndarray] = {}
    for indices, scores, frames, states in _tables(chains, score):
        found = expected_frames(_EVIDENCE * scores, frames, states)
        durations |= {index: found[row, : states[row]] for row, index in enumerate(indices)}
    return [durations[index] for index in range(len(chains))]


def _tables(
    chains: Sequence[Chain], score: Score
) -> Iterator[tuple[list[int], np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of chains of like length: their places, scores, and counts of frames and states."""
    waiting = sorted(range(len(chains)), key=lambda index: -len(chains[index].features))
    while waiting:
        widths = np.maximum.accumulate([len(chains[index].states) for index in waiting])
        cells = len(chains[waiting[0]].features) * widths * np.arange(1, len(waiting) + 1)
        size = max(int(np.searchsorted(cells, _BATCH_CELLS)), 1)
        indices, waiting = waiting[:size], waiting[size:]
        frames = np.array([len(chains[index].features) for index in indices])
        states = np.array([len(chains[index].states) for index in indices])
        scores = np.zeros((frames.max(), len(indices), states.max()), np.float32)
        for row, chain in enumerate(chains[index] for index in indices):
            scores[: frames[row], row, : states[row]] = score(chain.features, chain.states)
        yield indices, scores, frames, states
