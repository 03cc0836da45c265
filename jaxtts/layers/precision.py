"""The number format of matrix products and convolutions.

In `bfloat16` their operands are rounded to it, and they add up in float32. All else stays float32:
weights, statistics, softmaxes and losses. A product that asks for `precision="highest"` keeps it.
"""

import contextlib
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array

# A device's own choice is float32 on a CPU, TensorFloat-32 on a recent GPU, and bfloat16 on a TPU.
Precision = Literal["device", "float32", "bfloat16"]

_ALGORITHMS = {"float32": "highest", "bfloat16": "BF16_BF16_F32"}


def computing_in(precision: Precision) -> contextlib.AbstractContextManager[Any]:
    """Applies to what is traced inside, whoever wrote the network."""
    if precision == "device":
        return contextlib.nullcontext()
    return jax.default_matmul_precision(_ALGORITHMS[precision])


def native_convolution(x: Array, kernel: Array, stride: int = 1, dilation: int = 1) -> Array:
    """XLA's own, without padding. JAX applies an algorithm to products alone, so this casts."""
    is_half = getattr(jax.config, "jax_default_matmul_precision", None) == _ALGORITHMS["bfloat16"]
    kind = jnp.bfloat16 if is_half else x.dtype
    y = jax.lax.conv_general_dilated(
        x.astype(kind),
        kernel.astype(kind),
        (stride,),
        "VALID",
        rhs_dilation=(dilation,),
        dimension_numbers=("NWC", "WIO", "NWC"),
        feature_group_count=x.shape[-1] // kernel.shape[1],
        precision="default" if is_half else None,
    )
    return y.astype(x.dtype)
