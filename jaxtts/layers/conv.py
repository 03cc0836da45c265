"""Convolution and dense layers."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxtts.layers.cpu.kernels import convolve
from jaxtts.layers.precision import dot_general


def uniform(rngs: nnx.Rngs, shape: tuple[int, ...], fan_in: int) -> nnx.Param:
    """Weights within ±1/√fan_in, as PyTorch draws them."""
    bound = 1 / math.sqrt(fan_in)
    return nnx.Param(jax.random.uniform(rngs.params(), shape, minval=-bound, maxval=bound))


def dense(
    inputs: int, outputs: int, gain: float = 1.0, *, bias: bool = True, rngs: nnx.Rngs
) -> nnx.Linear:
    """Its outputs start at `gain` times the size of its inputs."""
    init = nnx.initializers.variance_scaling(gain**2, "fan_in", "uniform")
    return nnx.Linear(
        inputs, outputs, use_bias=bias, kernel_init=init, dot_general=dot_general, rngs=rngs
    )


class Conv(nnx.Module):
    """A 1-D convolution that keeps the length and reads padded steps as zeros.

    A batch norm straight after it cancels its bias, whose gradient is then only rounding noise,
    which Adam would follow at full speed. `before_norm` sets that gradient to exactly 0.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel_size: int,
        *,
        bias: bool = True,
        before_norm: bool = False,
        rngs: nnx.Rngs,
    ) -> None:
        self.before_norm = before_norm
        self.kernel = uniform(rngs, (kernel_size, inputs, outputs), kernel_size * inputs)
        self.bias = nnx.Param(jnp.zeros(outputs)) if bias else None

    def __call__(
        self, x: Float[Array, "batch time inputs"], mask: Bool[Array, "batch time"]
    ) -> Float[Array, "batch time outputs"]:
        size = self.kernel.shape[0]
        x = jnp.where(mask[..., None], x, 0.0)
        x = jnp.pad(x, ((0, 0), ((size - 1) // 2, size // 2), (0, 0)))
        y = convolve(x, self.kernel[...])
        if self.bias is None:
            return y
        return y + (jax.lax.stop_gradient(self.bias[...]) if self.before_norm else self.bias[...])
