"""The block that the parallel model is built from.

It is that of Liu et al., "A ConvNet for the 2020s" (2022), in one dimension.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxtts.layers.conv import dense
from jaxtts.layers.cpu.plain_conv import depthwise
from jaxtts.layers.mode import Mode
from jaxtts.layers.remat import recomputable


def rms_norm(x: Float[Array, "... channels"]) -> Float[Array, "... channels"]:
    """Scales each step to a mean square of 1. The dense layer after it holds any gain."""
    return x * jax.lax.rsqrt(jnp.square(x).mean(axis=-1, keepdims=True) + 1e-5)


class Blocks(nnx.Module):
    """Each block mixes every channel over time, and then the channels at every step."""

    def __init__(
        self, count: int, width: int, kernel_size: int, *, dropout: float = 0.0, rngs: nnx.Rngs
    ) -> None:
        self.dropout = dropout
        init = nnx.initializers.variance_scaling(1.0, "fan_in", "uniform")
        self.taps = nnx.data(
            [nnx.Param(init(rngs.params(), (kernel_size, width))) for _ in range(count)]
        )
        self.widen = nnx.data([dense(width, 2 * width, rngs=rngs) for _ in range(count)])
        self.narrow = nnx.data([dense(2 * width, width, 0.3, rngs=rngs) for _ in range(count)])

    def __call__(
        self, x: Float[Array, "batch time channels"], mask: Bool[Array, "batch time"], mode: Mode
    ) -> Float[Array, "batch time channels"]:
        for parts in zip(self.taps, self.widen, self.narrow, strict=True):
            x += _residual(parts, x, mask, mode, self.dropout)
        return x


@recomputable
def _residual(parts: tuple, x: Array, mask: Array, mode: Mode, dropout: float) -> Array:
    taps, widen, narrow = parts
    mixed = rms_norm(depthwise(jnp.where(mask[..., None], x, 0.0), taps[...]))
    change = narrow(nnx.relu(widen(mixed.reshape(-1, x.shape[-1]))))
    return mode._quick_dropout(change.reshape(x.shape), dropout)
