"""Strided, dilated and grouped convolution of long signals, in a form that suits the device.

Accelerators get XLA's own convolution. On a CPU, XLA has a fast one only for dense kernels. So
there, every case is rearranged into a dense convolution, and groups take turns.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxtts.layers.plain_conv import plain
from jaxtts.layers.precision import in_bfloat16, native_convolution
from jaxtts.layers.tiles import quickest_tiling, tiled

_GOOD_WIDTH = 32  # A matrix product with fewer columns leaves the processor idle.
_MOST_FOLDS = 16


@functools.partial(jax.jit, static_argnames=("stride", "dilation"))
def convolve(
    x: Float[Array, "batch time inputs"],
    kernel: Float[Array, "taps inputs_a_group outputs"],
    *,
    stride: int = 1,
    dilation: int = 1,
) -> Float[Array, "batch steps outputs"]:
    """Cross-correlation without padding. The kernel's shape gives the number of groups."""
    cpu, default = (
        functools.partial(way, stride=stride, dilation=dilation)
        for way in (_rearranged, native_convolution)
    )
    return jax.lax.platform_dependent(x, kernel, cpu=cpu, default=default)


def _rearranged(x: Array, kernel: Array, stride: int, dilation: int) -> Array:
    """Folds neighbouring steps into the channels, which removes strides and widens thin layers."""
    assert stride == 1 or dilation == 1
    (batch, time, _), (size, inputs, outputs) = x.shape, kernel.shape
    groups = x.shape[-1] // inputs
    steps = (time - (size - 1) * dilation - 1) // stride + 1
    # Output steps in a row. The kernel grows as their square, which a short signal cannot repay.
    most = min(_MOST_FOLDS, math.isqrt(batch * steps // _GOOD_WIDTH))
    folds = max(min(_GOOD_WIDTH * groups // outputs, most), 1)
    span = folds * stride  # Input steps in a row.
    if span == groups == 1:
        return _dense(x, kernel, dilation)
    rows, taps = -(-steps // (folds * dilation)), -(-(span - stride + size) // span)

    # A dilated kernel sees every so many steps, so those are dealt out as examples of their own.
    x = jax.lax.pad(
        x, 0.0, [(0, 0, 0), (0, (rows + taps - 1) * span * dilation - time, 0), (0,) * 3]
    )
    x = x.reshape(batch, -1, span, dilation, groups, inputs).transpose(4, 0, 3, 1, 2, 5)
    x = x.reshape(groups, batch * dilation, -1, span * inputs)
    shifts = np.stack([np.eye(taps * span, size, -fold * stride, "f4") for fold in range(folds)])
    banded = jnp.einsum("fpk,kigo->gpifo", shifts, kernel.reshape(size, inputs, groups, -1))
    banded = banded.reshape(groups, taps, span * inputs, -1)
    if groups == 1:
        y = _dense(x[0], banded[0], 1)
    else:
        y = jax.lax.map(lambda group: _dense(group[0], group[1], 1), (x, banded))
    y = y.reshape(groups, batch, dilation, rows * folds, -1).transpose(1, 3, 2, 0, 4)
    return y.reshape(batch, -1, outputs)[:, :steps]


def _dense(x: Array, kernel: Array, dilation: int) -> Array:
    # Tiles would magnify the rounding of bfloat16 too much.
    if not in_bfloat16() and (tiling := quickest_tiling(x, kernel, dilation)):
        return tiled(x, kernel, dilation, tiling)
    return plain(x, kernel, dilation)
