"""Fits an aligner to one speaker and microphone, from as little as a sentence.

First one linear map moves all the speaker's features towards the model (fMLLR: Gales, 1998). Then
each Gaussian moves towards the frames that it was given (MAP: Gauvain and Lee, 1994).
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.mixtures import Frames, Mixtures

Transform = Float[np.ndarray, "channels channels+1"]  # The last column is added.

_TRANSFORM_PRIOR_FRAMES = 300.0
_MEAN_PRIOR_FRAMES = 10.0
_MOST_FRAMES = 20_000  # More do not change the transform.
_SWEEPS = 5


def transformed(chains: Sequence[hmm.Chain], transform: Transform) -> list[hmm.Chain]:
    matrix, shift = transform[:, :-1].T, transform[:, -1]
    return [dataclasses.replace(own, features=own.features @ matrix + shift) for own in chains]


def best_transform(model: Mixtures, frames: Frames) -> Transform:
    """The map under which the frames are likeliest.

    A few seconds' worth of the model's own Gaussians count as frames too. They fit it already, so
    with little speech the map stays near the identity.
    """
    stride = len(frames.rows) // _MOST_FRAMES + 1
    frames = Frames(frames.features[::stride], frames.rows[::stride])
    channels, precision = frames.features.shape[1], 1 / model.variance
    weights, targets = np.zeros((2, *frames.features.shape), np.float32)
    for row, places in frames.by_row():
        shares = model.shares(frames.features[places], row).T
        weights[places] = shares @ precision[row]
        targets[places] = shares @ (precision[row] * model.mean[row])

    prior = _TRANSFORM_PRIOR_FRAMES * model.weight[..., None] / len(model.weight) * precision
    prior, mean, variance = (x.reshape(-1, channels) for x in (prior, model.mean, model.variance))
    points = np.pad(np.vstack([frames.features, mean]), ((0, 0), (0, 1)), constant_values=1)
    weights, targets = np.vstack([weights, prior]), np.vstack([targets, prior * mean])
    spreads = np.pad(prior.T @ variance, ((0, 0), (0, 1)))
    squares = [(points.T * weights[:, n]) @ points + np.diag(spreads[n]) for n in range(channels)]
    count = len(frames.rows) + _TRANSFORM_PRIOR_FRAMES
    return _solved(np.array(squares, np.float64), targets.T @ points, count)


def _solved(squares: np.ndarray, targets: np.ndarray, count: float) -> Transform:
    """Maximises `count * log(det) + sum(row @ target - row @ square @ row / 2)`, row by row.

    The determinant keeps the map from shrinking all frames onto one mean.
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


def with_own_means(model: Mixtures, frames: Frames) -> Mixtures:
    """A Gaussian that is given few frames stays where it was."""
    mean = model.mean.copy()
    for row, places in frames.by_row():
        own = frames.features[places]
        shares = model.shares(own, row)
        counts = shares.sum(axis=1, keepdims=True) + _MEAN_PRIOR_FRAMES
        mean[row] = (shares @ own + _MEAN_PRIOR_FRAMES * mean[row]) / counts
    return dataclasses.replace(model, mean=mean)
