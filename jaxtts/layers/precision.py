"""The number format of matrix products and convolutions.

In `bfloat16`, the layers' products take and give that format, in both passes. All else stays
float32: weights, statistics, softmaxes and losses. The casts are written out, since a CPU ignores
JAX's own setting.
"""

import contextlib
from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array

# A device's own choice is float32 on a CPU, TensorFloat-32 on a recent GPU, and bfloat16 on a TPU.
Precision = Literal["device", "float32", "bfloat16"]


def computing_in(precision: Precision) -> contextlib.AbstractContextManager[Any]:
    """Applies to what is traced inside. JAX's setting carries it, so that `jit` traces anew."""
    if precision == "device":
        return contextlib.nullcontext()
    return jax.default_matmul_precision(precision)


def in_bfloat16() -> bool:
    return jax.default_matmul_precision.value == "bfloat16"


def mixed(operation: Callable[..., Array]) -> Callable[..., Array]:
    """Makes the operation compute on its first two arguments in the current precision."""

    def call(a: Array, b: Array, *args: Any, **kwargs: Any) -> Array:
        if not in_bfloat16():
            return operation(a, b, *args, **kwargs)
        result = operation(a.astype(jnp.bfloat16), b.astype(jnp.bfloat16), *args, **kwargs)
        return result.astype(a.dtype)

    return call


product = mixed(jnp.matmul)
dot_general = mixed(jax.lax.dot_general)


@mixed
def native_convolution(x: Array, kernel: Array, stride: int = 1, dilation: int = 1) -> Array:
    """XLA's own, without padding."""
    return jax.lax.conv_general_dilated(
        x,
        kernel,
        (stride,),
        "VALID",
        rhs_dilation=(dilation,),
        dimension_numbers=("NWC", "WIO", "NWC"),
        feature_group_count=x.shape[-1] // kernel.shape[1],
    )
