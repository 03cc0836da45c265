"""Normalisation and running statistics, which leave padding out."""

import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxtts.layers.mode import Mode

_DECAY = 0.9
_EPSILON = 1e-5
_MIN_SPREAD_RATE = 0.005


class BatchNorm(nnx.Module):
    """Batch normalisation over the real steps on all devices.

    The running statistics follow Haiku, which corrects the bias towards their starting values.
    With `like_torch` they keep that bias and store the unbiased variance.
    """

    def __init__(self, channels: int, *, like_torch: bool = False) -> None:
        self.like_torch = like_torch
        self.scale = nnx.Param(jnp.ones(channels))
        self.bias = nnx.Param(jnp.zeros(channels))
        self.mean = nnx.BatchStat(jnp.zeros(channels))
        self.variance = nnx.BatchStat(jnp.ones(channels))
        self.updates = nnx.BatchStat(jnp.zeros(()))

    def __call__(
        self, x: Float[Array, "batch time channels"], mask: Bool[Array, "batch time"], mode: Mode
    ) -> Float[Array, "batch time channels"]:
        mean, variance = self.mean[...], self.variance[...]
        if mode.training:
            real = mask[..., None]
            count = jnp.maximum(mode.total(mask.sum()), 1)
            mean = mode.total(jnp.where(real, x, 0.0).sum((0, 1))) / count
            variance = mode.total(jnp.square(jnp.where(real, x - mean, 0.0)).sum((0, 1))) / count
            self._update_running(mean, variance, count)
        return (x - mean) * (jax.lax.rsqrt(variance + _EPSILON) * self.scale[...]) + self.bias[...]

    def _update_running(self, mean: Array, variance: Array, count: Array) -> None:
        self.updates[...] += 1
        rate: ArrayLike = 1 - _DECAY
        if self.like_torch:
            variance = variance * count / jnp.maximum(count - 1, 1)
        else:
            rate /= 1 - _DECAY ** self.updates[...]
        self.mean[...] += rate * (mean - self.mean[...])
        self.variance[...] += rate * (variance - self.variance[...])


class GroupNorm(nnx.Module):
    """Normalises each group of channels over an example's real steps."""

    def __init__(self, channels: int, groups: int) -> None:
        self.groups = groups
        self.scale = nnx.Param(jnp.ones(channels))
        self.bias = nnx.Param(jnp.zeros(channels))

    def __call__(
        self, x: Float[Array, "batch time channels"], mask: Bool[Array, "batch time"]
    ) -> Float[Array, "batch time channels"]:
        grouped = x.reshape(*x.shape[:2], self.groups, -1)
        count = jnp.maximum(mask.sum(axis=1) * grouped.shape[-1], 1)[:, None, None, None]

        def mean(values: Array) -> Array:
            return jnp.where(mask[..., None, None], values, 0.0).sum((1, 3), keepdims=True) / count

        centred = grouped - mean(grouped)
        scaled = centred * jax.lax.rsqrt(mean(jnp.square(centred)) + _EPSILON)
        return scaled.reshape(x.shape) * self.scale[...] + self.bias[...]


class MelScale(nnx.Module):
    """Each band's mean and spread in the corpus, kept with the weights. It starts as identity."""

    def __init__(self, n_mels: int) -> None:
        self.mean = nnx.BatchStat(jnp.zeros(n_mels))
        self.spread = nnx.BatchStat(jnp.ones(n_mels))

    def fit(self, frames: Float[ArrayLike, "frames mels"]) -> None:
        self.mean[...] = jnp.mean(frames, axis=0)
        self.spread[...] = jnp.maximum(jnp.std(frames, axis=0), 0.1)

    def __call__(self, mel: Float[Array, "... mels"]) -> Float[Array, "... mels"]:
        return (mel - self.mean[...]) / self.spread[...]

    def undo(self, scaled: Float[Array, "... mels"]) -> Float[Array, "... mels"]:
        return scaled * self.spread[...] + self.mean[...]


class CepstralSpread(nnx.Module):
    """Tracks how much smoother a model's mels are than the true ones.

    It holds the running variance of each cepstral coefficient: true, predicted, and of the error.
    """

    def __init__(self, n_mels: int) -> None:
        self.true = nnx.BatchStat(jnp.zeros(n_mels))
        self.predicted = nnx.BatchStat(jnp.zeros(n_mels))
        self.error = nnx.BatchStat(jnp.zeros(n_mels))
        self.updates = nnx.BatchStat(jnp.zeros(()))

    def observe(
        self,
        true: Float[Array, "batch frames mels"],
        predicted: Float[Array, "batch frames mels"],
        mask: Bool[Array, "batch frames"],
        mode: Mode,
    ) -> None:
        """Takes mels less the corpus's mean. Recent steps count most, even in a short run."""
        if not mode.training:
            return
        basis = scipy.fft.dct(np.eye(true.shape[-1], dtype=np.float32), norm="ortho")

        def to_cepstra(mel: Array) -> Array:
            cepstra = jnp.matmul(jax.lax.stop_gradient(mel), basis, precision="highest")
            return jnp.where(mask[..., None], cepstra, 0.0)

        true, predicted = to_cepstra(true), to_cepstra(predicted)
        count = jnp.maximum(mode.total(mask.sum()), 1)
        self.updates[...] += 1
        rate = jnp.maximum(10 / (self.updates[...] + 9), _MIN_SPREAD_RATE)
        pairs = (self.true, true), (self.predicted, predicted), (self.error, true - predicted)
        for stat, cepstra in pairs:
            stat[...] += rate * (mode.total(jnp.square(cepstra).sum((0, 1))) / count - stat[...])
