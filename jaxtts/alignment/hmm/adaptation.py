"""Adapts the GMM to one speaker and microphone, from as little as a sentence.

First one affine transform moves all the speaker's features towards the model (fMLLR: Gales, 1998).
Then each Gaussian moves towards the frames that it was given (MAP: Gauvain and Lee, 1994).
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxtts.alignment.hmm.gmm import AlignedFrames, Gmm
from jaxtts.alignment.hmm.trellis import Trellis

Transform = Float[np.ndarray, "channels channels+1"]  # The last column is the bias.

_FMLLR_PRIOR_FRAMES = 300.0
_MAP_PRIOR_FRAMES = 10.0
_MOST_FRAMES = 20_000  # More do not change the transform.
_MOST_CELLS = 8_000_000
_SWEEPS = 5


def apply_fmllr(trellises: Sequence[Trellis], transform: Transform) -> list[Trellis]:
    matrix, bias = transform[:, :-1].T, transform[:, -1]
    return [trellis._replace(features=trellis.features @ matrix + bias) for trellis in trellises]


def estimate_fmllr(gmm: Gmm, frames: AlignedFrames) -> Transform:
    """The transform under which the frames are likeliest.

    A few seconds' worth of the model's Gaussians count as frames too. They fit it already, so with
    little speech the transform stays near the identity.
    """
    stride = len(frames.pdfs) // _MOST_FRAMES + 1
    frames = AlignedFrames(frames.features[::stride], frames.pdfs[::stride])
    channels, precision = frames.features.shape[1], 1 / gmm.variance
    weights, targets = np.zeros((2, *frames.features.shape), np.float32)
    for pdf, indices in frames.by_pdf():
        posteriors = gmm.posteriors(frames.features[indices], pdf).T
        weights[indices] = posteriors @ precision[pdf]
        targets[indices] = posteriors @ (precision[pdf] * gmm.mean[pdf])

    prior = _FMLLR_PRIOR_FRAMES * gmm.weight[..., None] / len(gmm) * precision
    prior, mean, variance = (x.reshape(-1, channels) for x in (prior, gmm.mean, gmm.variance))
    points = np.pad(np.vstack([frames.features, mean]), ((0, 0), (0, 1)), constant_values=1)
    weights, targets = np.vstack([weights, prior]), np.vstack([targets, prior * mean])
    spreads = np.pad(prior.T @ variance, ((0, 0), (0, 1)))
    squares = _weighted_squares(points, weights) + spreads[:, None] * np.eye(channels + 1)
    return _solve_by_rows(squares, targets.T @ points, len(frames.pdfs) + _FMLLR_PRIOR_FRAMES)


def _weighted_squares(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`points.T @ diag(w) @ points` for each column `w` of `weights`, in a few large products.

    On a busy machine, each product waits a long time for BLAS's threads, whatever its size.
    """
    columns, size = points.T.copy(), points.shape[1]
    groups = np.array_split(weights.T.copy(), weights.size * size // _MOST_CELLS + 1)
    products = [(group[:, None] * columns).reshape(-1, len(points)) @ points for group in groups]
    return np.concatenate(products).reshape(-1, size, size)


def _solve_by_rows(squares: np.ndarray, targets: np.ndarray, count: float) -> Transform:
    """Maximises `count * log(det) + sum(row @ target - row @ square @ row / 2)`.

    The determinant keeps the transform from shrinking all frames onto one mean.
    """
    transform, inverses = np.eye(*targets.shape), np.linalg.inv(squares)
    for _ in range(_SWEEPS):
        for channel, (inverse, target) in enumerate(zip(inverses, targets, strict=True)):
            unit = np.arange(len(transform)) == channel
            cofactors = np.append(np.linalg.solve(transform[:, :-1], unit), 0)
            a, b = cofactors @ inverse @ cofactors, cofactors @ inverse @ target
            scale = (np.sqrt(b**2 + 4 * a * count) - b) / (2 * a)
            transform[channel] = (scale * cofactors + target) @ inverse
    return transform.astype(np.float32)


def map_adapt_means(gmm: Gmm, frames: AlignedFrames) -> Gmm:
    """A Gaussian that is given few frames stays where it was."""
    mean = gmm.mean.copy()
    for pdf, indices in frames.by_pdf():
        features = frames.features[indices]
        posteriors = gmm.posteriors(features, pdf)
        counts = posteriors.sum(axis=1, keepdims=True) + _MAP_PRIOR_FRAMES
        mean[pdf] = (posteriors @ features + _MAP_PRIOR_FRAMES * mean[pdf]) / counts
    return dataclasses.replace(gmm, mean=mean)
