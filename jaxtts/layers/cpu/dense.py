"""A dense layer over a sequence, in the form that a CPU computes quickly."""

from flax import nnx
from jaxtyping import Array, Float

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
