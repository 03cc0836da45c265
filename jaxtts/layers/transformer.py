"""A transformer block that can keep its keys and values.

Vaswani et al., "Attention is all you need" (2017), with the norms first, the gated layer of
Shazeer, "GLU variants improve transformer" (2020), and a learned scale on each branch as in
Touvron et al., "Going deeper with image transformers" (2021).
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, ArrayLike, Float

from jaxtts.layers.conv import dense
from jaxtts.layers.cpu.dense import apply_dense
from jaxtts.layers.precision import mixed, product
from jaxtts.layers.remat import always_remat, recomputable

Steps = Float[Array, "batch steps channels"]

_INITIAL_SCALE = 0.1


class KVCache(NamedTuple):
    """The key-value cache. With an axis for the heads, a CPU would copy it all at every step."""

    keys: Float[Array, "batch*heads steps channels"]
    values: Float[Array, "batch*heads steps channels"]


def layer_norm(width: int, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(width, epsilon=1e-5, rngs=rngs)


class TransformerBlock(nnx.Module):
    def __init__(self, width: int, heads: int, hidden: int, *, rngs: nnx.Rngs) -> None:
        self.heads = heads
        self.attention_norm = layer_norm(width, rngs)
        self.project = dense(width, 3 * width, bias=False, rngs=rngs)
        self.merge = dense(width, width, rngs=rngs)
        self.attention_scale = nnx.Param(jnp.full(width, _INITIAL_SCALE, jnp.float32))

        self.gate_norm = layer_norm(width, rngs)
        self.widen = dense(width, 2 * hidden, rngs=rngs)
        self.narrow = dense(hidden, width, rngs=rngs)
        self.gate_scale = nnx.Param(jnp.full(width, _INITIAL_SCALE, jnp.float32))

    @recomputable
    def __call__(
        self,
        x: Steps,
        bias: Float[Array, "batch heads steps keys"],
        dropout: Callable[[Steps], Steps] = lambda x: x,
        past: KVCache | None = None,
        at: ArrayLike = 0,
    ) -> tuple[Steps, KVCache]:
        """`bias` is added to the attention scores, and holds the mask.

        With a `past`, the keys and values of `x` are written into it from step `at` on.
        """
        batch, steps, _ = x.shape
        projected = apply_dense(self.project, self.attention_norm(x))
        by_head = projected.reshape(batch, steps, 3, self.heads, -1).transpose(2, 0, 3, 1, 4)
        queries, keys, values = by_head.reshape(3, batch * self.heads, steps, -1)
        if past is not None:
            keys = jax.lax.dynamic_update_slice_in_dim(past.keys, keys, at, axis=1)
            values = jax.lax.dynamic_update_slice_in_dim(past.values, values, at, axis=1)
        attended = _attention(queries, keys, values, bias).reshape(batch, self.heads, steps, -1)
        attended = attended.swapaxes(1, 2).reshape(x.shape)
        x += self.attention_scale[...] * dropout(apply_dense(self.merge, attended))

        @always_remat
        def gated(wide: Steps) -> Steps:
            signal, gate = jnp.split(wide, 2, axis=-1)
            return apply_dense(self.narrow, dropout(signal * nnx.gelu(gate)))

        change = gated(apply_dense(self.widen, self.gate_norm(x)))
        return x + self.gate_scale[...] * change, KVCache(keys, values)


def _attention(queries: Array, keys: Array, values: Array, bias: Array) -> Array:
    scores = _scores(queries * queries.shape[-1] ** -0.5, keys)
    weights = nnx.softmax(scores.reshape(len(bias), -1, *scores.shape[1:]) + bias)
    return product(weights.reshape(scores.shape), values)


@mixed
def _scores(queries: Array, keys: Array) -> Array:
    return jnp.einsum("hqc,hkc->hqk", queries, keys)
