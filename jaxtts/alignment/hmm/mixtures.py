"""Several Gaussians for each state, since one phone has many sounds."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxtts.alignment.hmm import model as hmm
from jaxtts.bundle.arrays import Arrays, prefixed, under
from jaxtts.bundle.bundle import Bundle

_PREFIX = "mixtures/"  # In a bundle, beside the plain model.
_PRIOR_FRAMES = 10.0  # Pulls a rare Gaussian towards all the frames of its state.
_LEAST_VARIANCE = 0.01  # As a share of that of all frames.
_STEPS = 3
_LEAST_LOG = -30.0  # Less than this adds nothing to a sum, and is slow to compute.


@dataclasses.dataclass(frozen=True)
class Mixtures:
    mean: Float[np.ndarray, "rows gaussians channels"]
    variance: Float[np.ndarray, "rows gaussians channels"]
    weight: Float[np.ndarray, "rows gaussians"]

    @classmethod
    def of(cls, model: hmm.Gaussians) -> "Mixtures":
        """With one Gaussian each."""
        weight = np.ones((len(model["mean"]), 1), np.float32)
        return cls(model["mean"][:, None], model["variance"][:, None], weight)

    def arrays(self) -> Arrays:
        return prefixed(_PREFIX, vars(self))

    def take(self, rows: np.ndarray) -> "Mixtures":
        return Mixtures(self.mean[rows], self.variance[rows], self.weight[rows])

    def doubled(self) -> "Mixtures":
        """Each Gaussian as two, a little apart, so that fitting can draw them further apart."""
        signs = np.random.RandomState(0).choice(np.array([-1, 1], np.float32), self.mean.shape)
        step = 0.2 * signs * np.sqrt(self.variance)
        mean = np.concatenate([self.mean + step, self.mean - step], axis=1)
        return Mixtures(mean, np.tile(self.variance, (1, 2, 1)), np.tile(self.weight, (1, 2)) / 2)

    def merged(self) -> "Mixtures":
        """Each state's Gaussians as one, which is rougher and far quicker."""
        weight = self.weight[..., None]
        mean, square = ((weight * x).sum(axis=1) for x in (self.mean, self.variance + self.mean**2))
        return Mixtures.of({"mean": mean, "variance": square - mean**2})

    def __call__(self, features: np.ndarray, rows: np.ndarray) -> Float[np.ndarray, "frames rows"]:
        """The log-likelihood of each frame under each of these rows."""
        distinct, places = np.unique(rows, return_inverse=True)
        best, relative = self._likelihoods(features, distinct)
        return (best + np.log(relative.sum(axis=1)))[places].T

    def shares(self, features: np.ndarray, row: int) -> Float[np.ndarray, "gaussians frames"]:
        """How much of each frame belongs to each of the row's Gaussians."""
        (relative,) = self._likelihoods(features, np.array([row]))[1]
        return relative / relative.sum(axis=0)

    def _likelihoods(self, features: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log of each row's likeliest Gaussian, and each Gaussian as a share of that one."""
        mean, precision = self.mean[rows], 1 / self.variance[rows]
        linear = np.concatenate([mean * precision, -precision / 2], axis=2)
        constant = (np.log(precision) - mean**2 * precision).sum(axis=2) / 2
        powers = np.concatenate([features, features**2], axis=1)
        logs = (linear.reshape(-1, powers.shape[1]) @ powers.T).reshape(*constant.shape, -1)
        logs += (constant + np.log(self.weight[rows]))[..., None]
        best = logs.max(axis=1)
        logs -= best[:, None]
        return best, np.exp(np.maximum(logs, _LEAST_LOG, out=logs), out=logs)


def has_mixtures(bundle: Bundle) -> bool:
    return bool(under(_PREFIX, bundle.weights))


def mixtures_of(bundle: Bundle) -> Mixtures:
    """They read features that are `centred_on_speech`, unless the bundle has only a plain model."""
    stored = under(_PREFIX, bundle.weights)
    return Mixtures(**stored) if stored else Mixtures.of(bundle.weights)


@dataclasses.dataclass(frozen=True)
class Frames:
    """Frames, each with the row of the model that a path gave it."""

    features: Float[np.ndarray, "frames channels"]
    rows: Int[np.ndarray, "frames"]

    @classmethod
    def along(cls, chains: Sequence[hmm.Chain], paths: Sequence[np.ndarray]) -> "Frames":
        rows = [chain.states[path] for chain, path in zip(chains, paths, strict=True)]
        return cls(np.concatenate([chain.features for chain in chains]), np.concatenate(rows))

    def by_row(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each row that has any frames, with their places."""
        order = np.argsort(self.rows, kind="stable")
        rows, firsts = np.unique(self.rows[order], return_index=True)
        return zip(rows.tolist(), np.split(order, firsts[1:]), strict=True)


def refitted(model: Mixtures, frames: Frames) -> Mixtures:
    """A few steps of expectation-maximisation, for each state on its own frames."""
    model, spread = model.take(np.arange(len(model.mean))), frames.features.var(axis=0) + 1e-4
    for row, places in frames.by_row():
        own = frames.features[places]
        centre, trust = own.mean(axis=0), len(own) / (len(own) + _PRIOR_FRAMES)
        square = centre**2 + trust * own.var(axis=0) + (1 - trust) * spread
        for _ in range(_STEPS):
            shares = model.shares(own, row)
            counts = shares.sum(axis=1, keepdims=True) + _PRIOR_FRAMES
            model.mean[row] = (shares @ own + _PRIOR_FRAMES * centre) / counts
            squares = (shares @ own**2 + _PRIOR_FRAMES * square) / counts
            model.variance[row] = squares - model.mean[row] ** 2 + _LEAST_VARIANCE * spread
            model.weight[row] = counts[:, 0] / counts.sum()
    return model
