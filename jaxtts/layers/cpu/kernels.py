"""Strided, dilated and grouped convolution of long signals, in a form that suits the device.

Accelerators get XLA's own convolution. On a CPU, XLA has a fast one only for dense kernels. So
there, every case is rearranged into a dense convolution, and groups take turns.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxtts.layers.cpu.plain_conv import plain_convolution
from jaxtts.layers.cpu.thin_conv import folds_for, thin_convolution
from jaxtts.layers.cpu.tiles import quickest_tiling, tiled
from jaxtts.layers.precision import in_bfloat16, native_convolution

Convolution = Callable[[Array, Array], Array]

_THIN, _THIN_WITHOUT_TILES = 32, 64  # The most outputs of a thin kernel.
_WIDE = 512


@functools.partial(jax.jit, static_argnames=("stride", "dilation", "margin", "few_tiles"))
def convolve(
    x: Float[Array, "batch time inputs"],
    kernel: Float[Array, "taps inputs_a_group outputs"],
    *,
    stride: int = 1,
    dilation: int = 1,
    margin: int = 0,
    few_tiles: bool = False,
) -> Float[Array, "batch steps outputs"]:
    """Cross-correlation, with `margin` zeros at each end. The kernel's shape gives the groups.

    Tiles are quicker, but make a larger program. With `few_tiles`, only the widest layers get them,
    which a GAN's training step needs: it has a thousand convolutions.
    """

    def padded(conv: Callable[..., Array]) -> Convolution:
        ends = (0, 0), (margin, margin), (0, 0)
        return lambda x, kernel: conv(jnp.pad(x, ends), kernel, stride, dilation)

    tiles = not few_tiles or min(kernel.shape[1:]) >= _WIDE
    cpu, default = padded(functools.partial(_rearranged, tiles=tiles)), padded(native_convolution)
    if stride == 1 and _is_thin(x, kernel, dilation):
        cpu = _either(lambda x, kernel: thin_convolution(x, kernel, dilation, margin), cpu)
    return jax.lax.platform_dependent(x, kernel, cpu=cpu, default=default)


def _is_thin(x: Array, kernel: Array, dilation: int) -> bool:
    taps, inputs, outputs = kernel.shape
    max_outputs = _THIN if quickest_tiling(x, kernel, dilation) else _THIN_WITHOUT_TILES
    return len(x) == 1 and taps > 1 and inputs == x.shape[-1] and outputs <= max_outputs


def _either(without_gradient: Convolution, with_gradient: Convolution) -> Convolution:
    conv = jax.custom_vjp(without_gradient)
    conv.defvjp(lambda x, w: jax.vjp(with_gradient, x, w), lambda pull_back, d_y: pull_back(d_y))
    return conv


def _rearranged(x: Array, kernel: Array, stride: int, dilation: int, tiles: bool = True) -> Array:
    """Folds neighbouring steps into the channels, which removes strides and widens thin layers."""
    assert stride == 1 or dilation == 1
    (batch, time, _), (size, inputs, outputs) = x.shape, kernel.shape
    groups = x.shape[-1] // inputs
    steps = (time - (size - 1) * dilation - 1) // stride + 1
    folds = folds_for(outputs // groups, batch * steps)  # Output steps in a row.
    span = folds * stride  # Input steps in a row.
    if span == groups == 1:
        return _dense(x, kernel, dilation, tiles)
    rows, taps = -(-steps // (folds * dilation)), -(-(span - stride + size) // span)

    # A dilated kernel sees every so many steps, so those are split into separate examples.
    missing = (rows + taps - 1) * span * dilation - time  # Below 0, it crops.
    x = jax.lax.pad(x, 0.0, [(0, 0, 0), (0, missing, 0), (0, 0, 0)])
    x = x.reshape(batch, -1, span, dilation, groups, inputs).transpose(4, 0, 3, 1, 2, 5)
    x = x.reshape(groups, batch * dilation, -1, span * inputs)
    shifts = np.stack([np.eye(taps * span, size, -fold * stride, "f4") for fold in range(folds)])
    banded = jnp.einsum("fpk,kigo->gpifo", shifts, kernel.reshape(size, inputs, groups, -1))
    banded = banded.reshape(groups, taps, span * inputs, -1)
    if groups == 1:
        y = _dense(x[0], banded[0], 1, tiles)
    else:
        y = jax.lax.map(lambda group: _dense(group[0], group[1], 1, tiles), (x, banded))
    y = y.reshape(groups, batch, dilation, rows * folds, -1).transpose(1, 3, 2, 0, 4)
    return y.reshape(batch, -1, outputs)[:, :steps]


def _dense(x: Array, kernel: Array, dilation: int, tiles: bool) -> Array:
    # Tiles would magnify the rounding of bfloat16 too much.
    if tiles and not in_bfloat16() and (tiling := quickest_tiling(x, kernel, dilation)):
        return tiled(x, kernel, dilation, tiling)
    return plain_convolution(x, kernel, dilation)
