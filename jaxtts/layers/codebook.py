"""Replaces each vector by the nearest of a set, which follows the data by moving averages.

Van den Oord et al., "Neural discrete representation learning" (2017), appendix A. Codes that fall
out of use start again on a vector of the batch, as in Dhariwal et al., "Jukebox" (2020).
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxtts.layers.mode import Mode

Vectors = Float[Array, "batch codes channels"]

_DECAY = 0.99
_DEAD = 0.1  # Of an even share of the data.


class Codebook(nnx.Module):
    """Every code starts dead, so the first steps fill the codebook from the data."""

    def __init__(self, size: int, width: int, *, rngs: nnx.Rngs) -> None:
        self.vectors = nnx.BatchStat(jax.random.normal(rngs.params(), (size, width)))
        self.shares = nnx.BatchStat(jnp.zeros(size))  # 1 is an even share of the recent data.
        self.uses = nnx.BatchStat(jnp.zeros(size))  # The same, but a restart does not raise it.

    def __call__(
        self, x: Vectors, mask: Bool[Array, "batch codes"], mode: Mode
    ) -> Int[Array, "batch codes"]:
        """The nearest codes. In training, it also learns from the real steps on all devices."""
        x = jax.lax.stop_gradient(x)
        if mode.training:
            self._restart(x, mask, mode)
        vectors = self.vectors[...]
        similarity = jnp.matmul(x, vectors.T, precision="highest") - jnp.square(vectors).sum(1) / 2
        codes = similarity.argmax(axis=-1)
        if mode.training:
            self._update(*self._totals(x, codes, mask, mode))
        return codes

    def look_up(self, codes: Int[Array, "batch codes"]) -> Vectors:
        return self.vectors[...][codes]

    def usage(self) -> Float[Array, ""]:
        """The share of the codes that recent batches used."""
        return (self.uses[...] > _DEAD * self.uses[...].mean()).mean()

    def perplexity(self) -> Float[Array, ""]:
        """How many codes, evenly used, would carry as much as recent batches did."""
        probabilities = self.uses[...] / jnp.maximum(self.uses[...].sum(), 1e-9)
        return jnp.exp(jax.scipy.special.entr(probabilities).sum())

    def _restart(self, x: Vectors, mask: Array, mode: Mode) -> None:
        """Each step draws a code to stand for, so no device needs to see another's vectors."""
        size = len(self.shares[...])
        draws = jax.vmap(lambda key: jax.random.uniform(key, mask.shape[1:]))(mode._fresh_keys())
        drawn = (draws * jnp.maximum(mode.total(mask.sum()), size)).astype(int)
        counts, sums = self._totals(x, drawn, mask & (drawn < size), mode)
        restarted = (self.shares[...] < _DEAD) & (counts == 1)
        self.vectors[...] = jnp.where(restarted[:, None], sums, self.vectors[...])
        self.shares[...] = jnp.where(restarted, 1.0, self.shares[...])

    def _update(self, counts: Array, sums: Array) -> None:
        weight = (1 - _DECAY) * len(counts) / jnp.maximum(counts.sum(), 1)
        self.shares[...] = _DECAY * self.shares[...] + weight * counts
        self.uses[...] = _DECAY * self.uses[...] + weight * counts
        pull = weight * (sums - counts[:, None] * self.vectors[...])
        self.vectors[...] += pull / jnp.maximum(self.shares[...], 1e-5)[:, None]

    def _totals(self, x: Vectors, codes: Array, mask: Array, mode: Mode) -> tuple[Array, Array]:
        """For each code, how many steps have it, and the sum of their vectors."""
        size = len(self.shares[...])
        codes = jnp.where(mask, codes, size).ravel()  # A sum leaves out what is beyond its end.
        parts = jnp.ones(len(codes)), x.reshape(len(codes), -1)
        return mode.total(tuple(jax.ops.segment_sum(part, codes, size) for part in parts))
