"""The acoustic model of the HMM: a mixture of diagonal Gaussians for each pdf."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Float, Int

from jaxtts.alignment.hmm.trellis import Trellis
from jaxtts.alignment.search import LEAST_LOG
from jaxtts.bundle.arrays import Arrays, add_prefix, strip_prefix
from jaxtts.bundle.bundle import Bundle

_PREFIX = "mixtures/"  # In a bundle, beside the single Gaussians.
_PRIOR_FRAMES = 10.0  # Pulls a rare Gaussian towards the statistics of a wider set of frames.
_VARIANCE_FLOOR = 0.01  # As a share of the variance of all frames.
_EM_STEPS = 3


class AlignedFrames(NamedTuple):
    """Frames, each with the pdf that a path gave it."""

    features: Float[np.ndarray, "frames channels"]
    pdfs: Int[np.ndarray, "frames"]

    @classmethod
    def along(cls, trellises: Sequence[Trellis], paths: Sequence[np.ndarray]) -> "AlignedFrames":
        pdfs = [trellis.pdfs[path] for trellis, path in zip(trellises, paths, strict=True)]
        return cls(np.vstack([trellis.features for trellis in trellises]), np.concatenate(pdfs))

    def by_pdf(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each pdf that has any frames, with their indices."""
        order = np.argsort(self.pdfs, kind="stable")
        pdfs, firsts = np.unique(self.pdfs[order], return_index=True)
        return zip(pdfs.tolist(), np.split(order, firsts[1:]), strict=True)


@dataclasses.dataclass(frozen=True)
class Gmm:
    mean: Float[np.ndarray, "pdfs components channels"]
    variance: Float[np.ndarray, "pdfs components channels"]
    weight: Float[np.ndarray, "pdfs components"]

    @classmethod
    def single(cls, mean: np.ndarray, variance: np.ndarray) -> "Gmm":
        """One Gaussian for each pdf."""
        return cls(mean[:, None], variance[:, None], np.ones((len(mean), 1), np.float32))

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, pdfs: np.ndarray) -> "Gmm":
        return Gmm(self.mean[pdfs], self.variance[pdfs], self.weight[pdfs])

    def split(self) -> "Gmm":
        """Each Gaussian as two, a little apart, so that re-estimation can draw them further."""
        signs = np.random.RandomState(0).choice(np.array([-1, 1], np.float32), self.mean.shape)
        step = 0.2 * signs * np.sqrt(self.variance)
        mean = np.concatenate([self.mean + step, self.mean - step], axis=1)
        return Gmm(mean, np.tile(self.variance, (1, 2, 1)), np.tile(self.weight, (1, 2)) / 2)

    def merged(self) -> "Gmm":
        """Each pdf's Gaussians as one, which is rougher and far quicker."""
        weight = self.weight[..., None]
        mean, square = ((weight * x).sum(axis=1) for x in (self.mean, self.variance + self.mean**2))
        return Gmm.single(mean, square - mean**2)

    def __call__(self, features: np.ndarray, pdfs: np.ndarray) -> Float[np.ndarray, "frames pdfs"]:
        """The log-likelihood of each frame under each of these pdfs, but for a constant."""
        distinct, places = np.unique(pdfs, return_inverse=True)
        scores = self._component_scores(features, distinct)
        if scores.shape[1] == 1:
            return scores[places, 0].T
        best, ratios = _likelihood_ratios(scores)
        return (best + np.log(ratios.sum(axis=1)))[places].T

    def costs(self, features: np.ndarray) -> Float[np.ndarray, "frames pdfs"]:
        """How far each pdf's log-likelihood lies below that of the frame's best pdf."""
        scores = self(features, np.arange(len(self)))
        return scores.max(axis=1, keepdims=True) - scores

    def path_costs(self, trellis: Trellis, path: np.ndarray) -> Float[np.ndarray, "frames"]:
        """The `costs` along a path. They are high where the text is not what was spoken."""
        return self.costs(trellis.features)[np.arange(len(path)), trellis.pdfs[path]]

    def posteriors(self, features: np.ndarray, pdf: int) -> Float[np.ndarray, "components frames"]:
        _, (ratios,) = _likelihood_ratios(self._component_scores(features, np.array([pdf])))
        return ratios / ratios.sum(axis=0)

    def _component_scores(
        self, features: np.ndarray, pdfs: np.ndarray
    ) -> Float[np.ndarray, "pdfs components frames"]:
        """Weighted log-likelihoods, in one product with the features and their squares."""
        mean, precision = self.mean[pdfs], 1 / self.variance[pdfs]
        linear = np.concatenate([mean * precision, -precision / 2], axis=2)
        constant = (np.log(precision) - mean**2 * precision).sum(axis=2) / 2
        powers = np.concatenate([features, features**2], axis=1)
        scores = (linear.reshape(-1, powers.shape[1]) @ powers.T).reshape(*constant.shape, -1)
        scores += (constant + np.log(self.weight[pdfs]))[..., None]
        return scores


def _likelihood_ratios(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best component's score, and each likelihood as a share of it. Overwrites `scores`."""
    best = scores.max(axis=1)
    scores -= best[:, None]
    return best, np.exp(np.maximum(scores, LEAST_LOG, out=scores), out=scores)


def estimate_gaussians(frames: AlignedFrames, pdf_count: int) -> Gmm:
    """One Gaussian for each pdf."""
    features, pdfs = frames
    members = (np.ones(len(pdfs)), (pdfs, np.arange(len(pdfs))))
    sum_by_pdf = scipy.sparse.csc_array(members, shape=(pdf_count, len(pdfs))).dot
    counts = np.bincount(pdfs, minlength=pdf_count)[:, None]
    mean = sum_by_pdf(features) / np.maximum(counts, 1)
    scatter = sum_by_pdf(features**2) - counts * mean**2
    variance = (scatter + _PRIOR_FRAMES * (features.var(axis=0) + 1e-4)) / (counts + _PRIOR_FRAMES)
    return Gmm.single(mean.astype(np.float32), variance.astype(np.float32))


def reestimate(gmm: Gmm, frames: AlignedFrames) -> Gmm:
    """A few steps of expectation-maximisation, for each pdf on its frames."""
    gmm, global_variance = gmm.take(np.arange(len(gmm))), frames.features.var(axis=0) + 1e-4
    for pdf, indices in frames.by_pdf():
        x = frames.features[indices]
        prior_mean, trust = x.mean(axis=0), len(x) / (len(x) + _PRIOR_FRAMES)
        prior_square = prior_mean**2 + trust * x.var(axis=0) + (1 - trust) * global_variance
        for _ in range(_EM_STEPS):
            posteriors = gmm.posteriors(x, pdf)
            counts = posteriors.sum(axis=1, keepdims=True) + _PRIOR_FRAMES
            gmm.mean[pdf] = (posteriors @ x + _PRIOR_FRAMES * prior_mean) / counts
            squares = (posteriors @ x**2 + _PRIOR_FRAMES * prior_square) / counts
            gmm.variance[pdf] = squares - gmm.mean[pdf] ** 2 + _VARIANCE_FLOOR * global_variance
            gmm.weight[pdf] = counts[:, 0] / counts.sum()
    return gmm


def to_weights(gaussians: Gmm, mixtures: Gmm | None) -> Arrays:
    weights = {"mean": gaussians.mean[:, 0], "variance": gaussians.variance[:, 0]}
    return weights | add_prefix(_PREFIX, vars(mixtures) if mixtures else {})


def load_gaussians(bundle: Bundle) -> Gmm:
    return Gmm.single(bundle.weights["mean"], bundle.weights["variance"])


def load_mixtures(bundle: Bundle) -> Gmm | None:
    """Unlike the single Gaussians, they read trellises that are `mean_normalized`."""
    stored = strip_prefix(_PREFIX, bundle.weights)
    return Gmm(**stored) if stored else None
