"""Convolution of one signal with a thin kernel, as a generator runs it on a CPU.

XLA gives a 1-D convolution to Eigen, which copies each input once for every tap. With few outputs,
that takes most of the time. A 2-D one goes to YNNPACK, which is quicker here, though not for a
batch or a gradient. It wants over 16 outputs, so a thinner kernel makes several steps at once.
"""

import functools
import math

import jax
import jax.numpy as jnp

from jaxtts.layers.cpu.plain_conv import Kernel, Signal
from jaxtts.layers.precision import mixed

_GOOD_WIDTH = 32  # A matrix product with fewer columns leaves the processor idle.
_MAX_FOLDS = 16
_conv_2d = functools.partial(
    jax.lax.conv_general_dilated, dimension_numbers=("NHWC", "HWIO", "NHWC")
)


def folds_for(outputs: int, steps: int) -> int:
    """How many steps to make at once. The kernel grows as their square, which few cannot repay."""
    return max(min(_GOOD_WIDTH // outputs, _MAX_FOLDS, math.isqrt(steps // _GOOD_WIDTH)), 1)


@mixed
def thin_convolution(x: Signal, kernel: Kernel, dilation: int, margin: int) -> Signal:
    """Cross-correlation, with `margin` zeros at each end."""
    (batch, time, inputs), (taps, _, outputs) = x.shape, kernel.shape
    steps = time + 2 * margin - (taps - 1) * dilation
    folds = folds_for(outputs, steps)
    ends = margin, margin + (-steps % (folds * dilation) if folds > 1 else 0)
    shifted = [jnp.pad(kernel, ((fold, folds - 1 - fold), (0, 0), (0, 0))) for fold in range(folds)]
    banded = jnp.concatenate(shifted, axis=-1)
    if folds == 1 or dilation == 1:
        y = _conv_2d(x[:, None], banded[None], (1, folds), [(0, 0), ends], None, (1, dilation))
    else:  # The steps that a dilated kernel sees together become a column.
        columns = jnp.pad(x, ((0, 0), ends, (0, 0))).reshape(batch, -1, dilation, inputs)
        y = _conv_2d(columns, banded[:, None], (folds, 1), "VALID")
        y = y.reshape(batch, -1, dilation, folds, outputs).swapaxes(2, 3)
    return y.reshape(batch, -1, outputs)[:, :steps]
