"""Dense and depthwise convolution, with gradients that a CPU computes quickly.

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


def plain_convolution(x: Signal, kernel: Kernel, dilation: int) -> Signal:
    """Cross-correlation without padding."""
    if len(kernel) == 1:
        return product(x.reshape(-1, x.shape[-1]), kernel[0]).reshape(*x.shape[:2], -1)
    return _in_order(x, kernel, dilation)


def depthwise(x: Signal, taps: Float[Array, "taps channels"]) -> Signal:
    """As shifted products, since XLA's own is tens of times slower. It keeps the length."""
    size, time = len(taps), x.shape[1]
    padded = jnp.pad(x, ((0, 0), ((size - 1) // 2, size // 2), (0, 0)))
    return jnp.asarray(sum(padded[:, tap : tap + time] * taps[tap] for tap in range(size)))


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _in_order(x: Signal, kernel: Kernel, dilation: int) -> Signal:
    return native_convolution(x, kernel, 1, dilation)


def _forward(x: Signal, kernel: Kernel, dilation: int) -> tuple[Signal, tuple[Signal, Kernel]]:
    return native_convolution(x, kernel, 1, dilation), (x, kernel)


def _backward(dilation: int, saved: tuple[Signal, Kernel], d_y: Signal) -> tuple[Signal, Kernel]:
    # The barriers keep XLA from folding the rearrangements back into the convolutions.
    (x, kernel), barrier = map(jnp.asarray, saved), jax.lax.optimization_barrier
    reach = (len(kernel) - 1) * dilation
    padded = jnp.pad(d_y, ((0, 0), (reach, reach), (0, 0)))
    if d_y.shape[1] < len(kernel):  # XLA would swap the two, and take twenty times as long.
        padded = barrier(padded)
    d_x = native_convolution(padded, barrier(kernel[::-1].swapaxes(1, 2)), 1, dilation)
    x, d_y = barrier(x.transpose(2, 1, 0)), barrier(d_y.swapaxes(0, 1))
    d_kernel = native_convolution(x, d_y, dilation, 1)
    return d_x, barrier(d_kernel).swapaxes(0, 1)


_in_order.defvjp(_forward, _backward)
