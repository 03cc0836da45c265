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
from jaxtts.layers.precision import mixed, product
from jaxtts.layers.remat import cheap, recomputable

Steps = Float[Array, "batch steps channels"]

_FIRST_SCALE = 0.1
_BEYOND_CACHE = 2**18  # Weights in a kernel. A model with smaller ones stays in the cache.


class Past(NamedTuple):
    """With the heads in an axis of their own, XLA would copy it all at every step on a CPU."""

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
        self.attention_scale = nnx.Param(jnp.full(width, _FIRST_SCALE, jnp.float32))

        self.gate_norm = layer_norm(width, rngs)
        self.widen = dense(width, 2 * hidden, rngs=rngs)
        self.narrow = dense(hidden, width, rngs=rngs)
        self.gate_scale = nnx.Param(jnp.full(width, _FIRST_SCALE, jnp.float32))

    @recomputable
    def __call__(
        self,
        x: Steps,
        bias: Float[Array, "batch heads steps keys"],
        dropout: Callable[[Steps], Steps] = lambda x: x,
        past: Past | None = None,
        at: ArrayLike = 0,
    ) -> tuple[Steps, Past]:
        """`bias` is added to the attention scores, and holds the mask.

        With a `past`, the keys and values of `x` are written into it from step `at` on.
        """
        batch, steps, _ = x.shape
        projected = _each_step(self.project, self.attention_norm(x))
        by_head = projected.reshape(batch, steps, 3, self.heads, -1).transpose(2, 0, 3, 1, 4)
        queries, keys, values = by_head.reshape(3, batch * self.heads, steps, -1)
        if past is not None:
            keys = jax.lax.dynamic_update_slice_in_dim(past.keys, keys, at, axis=1)
            values = jax.lax.dynamic_update_slice_in_dim(past.values, values, at, axis=1)
        heard = _attention(queries, keys, values, bias).reshape(batch, self.heads, steps, -1)
        heard = heard.swapaxes(1, 2).reshape(x.shape)
        x += self.attention_scale[...] * dropout(_each_step(self.merge, heard))

        @cheap
        def narrowed(wide: Steps) -> Steps:
            signal, gate = jnp.split(wide, 2, axis=-1)
            return _each_step(self.narrow, dropout(signal * nnx.gelu(gate)))

        change = narrowed(_each_step(self.widen, self.gate_norm(x)))
        return x + self.gate_scale[...] * change, Past(keys, values)


def _attention(queries: Array, keys: Array, values: Array, bias: Array) -> Array:
    scores = _scores(queries * queries.shape[-1] ** -0.5, keys)
    shares = nnx.softmax(scores.reshape(len(bias), -1, *scores.shape[1:]) + bias)
    return product(shares.reshape(scores.shape), values)


@mixed
def _scores(queries: Array, keys: Array) -> Array:
    return jnp.einsum("hqc,hkc->hqk", queries, keys)


def _each_step(layer: nnx.Linear, x: Steps) -> Steps:
    """As one matrix product, whose gradient is the quicker on a CPU.

    A single step waits for memory, and XLA would read that with one thread. So it is two products.
    """
    kernel, inputs = layer.kernel[...], x.shape[-1]
    if x.size > inputs or kernel.size < _BEYOND_CACHE or inputs % 2:
        return layer(x.reshape(-1, inputs)).reshape(*x.shape[:2], -1)
    y = (x.reshape(2, 1, -1) @ kernel.reshape(2, inputs // 2, -1)).sum(axis=0, keepdims=True)
    return y if layer.bias is None else y + layer.bias[...]
