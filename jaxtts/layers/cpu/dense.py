"""Dense products over a sequence, in the forms that a CPU computes quickly."""

from collections.abc import Callable

import jax
from flax import nnx
from jaxtyping import Array, Float

from jaxtts.layers.precision import product

_FEW_ROWS = 32
_BEYOND_CACHE = 2**18  # Weights in a kernel. A model with smaller ones stays in the cache.


def apply_dense(
    layer: nnx.Linear, x: Float[Array, "batch time inputs"]
) -> Float[Array, "batch time outputs"]:
    """`layer(x)` as a product of two matrices, whose gradient is quicker.

    A single step waits for memory, and XLA would read that with one thread. So it is two products.
    """
    kernel, inputs = layer.kernel[...], x.shape[-1]
    if x.size > inputs or kernel.size < _BEYOND_CACHE or inputs % 2:
        return layer(x.reshape(-1, inputs)).reshape(*x.shape[:2], -1)
    y = (x.reshape(2, 1, -1) @ kernel.reshape(2, inputs // 2, -1)).sum(axis=0, keepdims=True)
    return y if layer.bias is None else y + layer.bias[...]


def recurrent_product(
    kernel: Float[Array, "inputs outputs"], rows: int
) -> Callable[[Array], Array]:
    """Gives `x @ kernel`, for an `x` of so many rows in each step of a scan.

    A CPU's product first copies its right operand into another order, which for a large kernel and
    few rows is a third of the work. So there the kernel goes on the left.
    """
    if kernel.size < _BEYOND_CACHE or rows > _FEW_ROWS:
        return lambda x: product(x, kernel)
    barrier = jax.lax.optimization_barrier  # Or XLA would turn the product back.
    turned = barrier(kernel.T)
    return lambda x: jax.lax.platform_dependent(
        x,
        cpu=lambda x: barrier(product(turned, x.T)).T,
        default=lambda x: product(x, kernel),
    )
