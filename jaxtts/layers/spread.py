"""Keeps count of how much smoother a model's mels are than the true ones."""

import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxtts.layers.mode import Mode

_LEAST_RATE = 0.005


class CepstralSpread(nnx.Module):
    """The running variance of each cepstral coefficient: true, predicted, and of the error."""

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
        true, predicted = (
            jnp.where(
                mask[..., None],
                jnp.matmul(jax.lax.stop_gradient(mel), basis, precision="highest"),
                0.0,
            )
            for mel in (true, predicted)
        )
        count = jnp.maximum(mode.total(mask.sum()), 1)
        self.updates[...] += 1
        rate = jnp.maximum(10 / (self.updates[...] + 9), _LEAST_RATE)
        pairs = (self.true, true), (self.predicted, predicted), (self.error, true - predicted)
        for kept, cepstra in pairs:
            kept[...] += rate * (mode.total(jnp.square(cepstra).sum((0, 1))) / count - kept[...])
