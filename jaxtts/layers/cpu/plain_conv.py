"""Dense convolution, with a gradient that a CPU computes quickly.

There, XLA has a fast convolution only for axes in one order, and inside a scan it does not put a
gradient's axes in that order: it runs tens of times slower. So the gradient is written out.
"""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxtts.layers.precision import native_convolution, product

Signal = Float[Array, "batch time channels"]
Kernel = Float[Array, "taps inputs outputs"]


def plain(x: Signal, kernel: Kernel, dilation: int) -> Signal:
    """Cross-correlation without padding."""
    if len(kernel) == 1:
        return product(x.reshape(-1, x.shape[-1]), kernel[0]).reshape(*x.shape[:2], -1)
    return _in_order(x, kernel, dilation)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _in_order(x: Signal, kernel: Kernel, dilation: int) -> Signal:
    return native_convolution(x, kernel, 1, dilation)


def _forward(x: Signal, kernel: Kernel, dilation: int) -> tuple[Signal, tuple[Signal, Kernel]]:
    return native_convolution(x, kernel, 1, dilation), (x, kernel)


def _backward(dilation: int, saved: tuple[Signal, Kernel], d_y: Signal) -> tuple[Signal, Kernel]:
    # The barriers keep XLA from folding the rearrangements back into the convolutions.
    (x, kernel), apart = map(jnp.asarray, saved), jax.lax.optimization_barrier
    reach = (len(kernel) - 1) * dilation
    padded = jnp.pad(d_y, ((0, 0), (reach, reach), (0, 0)))
    if d_y.shape[1] < len(kernel):  # XLA would swap the two, and take twenty times as long.
        padded = apart(padded)
    d_x = native_convolution(padded, apart(kernel[::-1].swapaxes(1, 2)), 1, dilation)
    d_kernel = native_convolution(
        apart(x.transpose(2, 1, 0)), apart(d_y.swapaxes(0, 1)), dilation, 1
    )
    return d_x, apart(d_kernel).swapaxes(0, 1)


_in_order.defvjp(_forward, _backward)
