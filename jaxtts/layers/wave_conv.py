"""The convolutions of the GAN vocoders, whose kernels are normalised.

Salimans and Kingma, "Weight normalization" (2016). Miyato et al., "Spectral normalization for
generative adversarial networks" (2018). Both follow PyTorch, so that its checkpoints carry on.

A `mask` here marks real frames, and covers a signal at any multiple of the frame rate. Without
one, all of the signal is real.
"""

import functools
import math
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool

from jaxtts.audio.mel import reflect_pad
from jaxtts.layers.cpu.kernels import convolve
from jaxtts.layers.cpu.plain_conv import Signal
from jaxtts.layers.mode import Mode, length_mask
from jaxtts.layers.precision import computing_in

FrameMask = Bool[Array, "batch frames"] | None
Edges = Literal["zeros", "reflect"]


class _WeightNormConv(nnx.Module):
    """Its kernel is a direction, times a gain for each channel of the last axis."""

    def __init__(self, shape: tuple[int, int, int], outputs: int, rngs: nnx.Rngs) -> None:
        direction, bias = _init_weights(rngs.params(), shape, outputs)
        self.direction, self.bias = nnx.Param(direction), nnx.Param(bias)
        self.gain = nnx.Param(_norms(direction))
        self._is_fixed = False

    def _kernel(self) -> Array:
        direction = self.direction[...]
        return direction if self._is_fixed else self._combine(direction, self.gain[...])

    def _combine(self, direction: Any, gain: Any) -> Any:
        """The kernel as `convolve` takes it. The arrays may be NumPy's."""
        return direction * (gain / _norms(direction))


def fix_kernels(network: nnx.Module) -> None:
    """Makes each kernel once, in a network that will neither train nor be saved."""
    layers = [node for _, node in nnx.iter_graph(network) if isinstance(node, _WeightNormConv)]
    for layer in layers:
        kernel = layer._combine(np.asarray(layer.direction[...]), np.asarray(layer.gain[...]))
        layer.direction, layer._is_fixed = nnx.Param(jax.device_put(kernel)), True


class WaveConv(_WeightNormConv):
    """It has a gain for each output, and pads both ends by half its receptive field."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int,
        *,
        stride: int = 1,
        dilation: int = 1,
        groups: int = 1,
        edges: Edges = "zeros",
        rngs: nnx.Rngs,
    ) -> None:
        self.stride, self.dilation, self.edges = stride, dilation, edges
        super().__init__((size, inputs // groups, outputs), outputs, rngs)

    def __call__(self, x: Signal, mask: FrameMask = None) -> Signal:
        kernel, gain = self.direction[...], np.float32(1)
        if self._is_fixed or math.prod(kernel.shape[:2]) < math.prod(x.shape[:2]) // self.stride:
            kernel = self._kernel()
        else:  # The output is smaller than the kernel, and so is cheaper to scale and to keep.
            gain = self.gain[...] / _norms(kernel)
        margin = (len(kernel) - 1) * self.dilation // 2
        if margin and self.edges == "reflect":
            x, margin = _reflect_pad(x, mask, margin), 0
        elif margin:
            x = _zero_padding(x, mask)
        shape = {"stride": self.stride, "dilation": self.dilation, "margin": margin}
        y = convolve(x, kernel, **shape, few_tiles=not self._is_fixed)
        return gain * y + self.bias[...]


class WaveUpsample(_WeightNormConv):
    """A transposed convolution that gives exactly `rate` steps for each one.

    It has a gain for each input. Each of the `rate` phases is an ordinary convolution, and they
    are computed side by side, so no work is spent on the zeros between the steps.
    """

    def __init__(self, inputs: int, outputs: int, size: int, rate: int, *, rngs: nnx.Rngs) -> None:
        self.rate, self._size = rate, size
        super().__init__((size, outputs, inputs), outputs, rngs)

    def __call__(self, x: Signal, mask: FrameMask = None) -> Signal:
        phases, bias = self._kernel(), self.bias[...]
        y = convolve(
            _zero_padding(x, mask), phases, margin=len(phases) - 1, few_tiles=not self._is_fixed
        )
        y = y.reshape(len(x), -1, len(bias))[:, (self._size - self.rate) // 2 :]
        return y[:, : self.rate * x.shape[1]] + bias

    def _combine(self, direction: Any, gain: Any) -> Any:
        kernel = super()._combine(direction, gain)
        size, outputs, inputs = kernel.shape
        whole = kernel.__array_namespace__().pad(kernel, ((0, -size % self.rate), (0, 0), (0, 0)))
        return whole.reshape(-1, self.rate * outputs, inputs)[::-1].swapaxes(1, 2)


class SpectralConv(nnx.Module):
    """Its kernel is divided by its largest singular value, which each training call refines."""

    def __init__(
        self, inputs: int, outputs: int, size: int, *, stride: int, groups: int, rngs: nnx.Rngs
    ) -> None:
        self.stride = stride
        kernel, bias = _init_weights(rngs.params(), (size, inputs // groups, outputs), outputs)
        self.kernel, self.bias = nnx.Param(kernel), nnx.Param(bias)
        # The singular vectors start one round from the bias, which is as good as any random one.
        self.right = nnx.BatchStat(_unit(kernel @ bias))
        self.left = nnx.BatchStat(_unit(jnp.tensordot(self.right[...], kernel, 2)))

    def singular_value(self) -> Array:
        return jnp.tensordot(self.right[...], self.kernel[...], 2) @ self.left[...]

    def __call__(self, x: Signal, mode: Mode) -> Signal:
        with computing_in("float32"):
            if mode.training:
                fixed = jax.lax.stop_gradient(self.kernel[...])
                self.right[...] = _unit(fixed @ self.left[...])
                self.left[...] = _unit(jnp.tensordot(self.right[...], fixed, 2))
            kernel = self.kernel[...] / self.singular_value()
        y = convolve(x, kernel, stride=self.stride, margin=(len(kernel) - 1) // 2, few_tiles=True)
        return y + self.bias[...]


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def leaky_relu(x: Array, slope: float) -> Array:
    return jnp.where(x > 0, x, slope * x)


@leaky_relu.defjvp
def _leaky_jvp(slope: float, x: tuple[Array], d_x: tuple[Array]) -> tuple[Array, Array]:
    """From the output, which the next layer keeps anyway."""
    y = leaky_relu(x[0], slope)
    return y, jnp.where(y > 0, d_x[0], slope * d_x[0])


@functools.partial(jax.jit, static_argnums=(1, 2))
def _init_weights(key: Array, shape: tuple[int, int, int], outputs: int) -> tuple[Array, Array]:
    """A kernel and a bias as PyTorch draws them. One draw for both compiles in half the time."""
    bound = 1 / math.sqrt(shape[0] * shape[1])
    values = jax.random.uniform(key, (outputs + math.prod(shape),), minval=-bound, maxval=bound)
    return values[outputs:].reshape(shape), values[:outputs]


def _norms(kernel: Any) -> Any:
    xp = kernel.__array_namespace__()
    return xp.sqrt(xp.square(kernel).sum(axis=(0, 1)))


def _unit(vector: Array) -> Array:
    return vector / jnp.maximum(jnp.sqrt(jnp.square(vector).sum()), 1e-12)


def _real_steps(x: Signal, mask: Bool[Array, "batch frames"]) -> Array:
    return mask.sum(axis=1) * (x.shape[1] // mask.shape[1])


def _zero_padding(x: Signal, mask: FrameMask) -> Signal:
    if mask is None:
        return x
    return jnp.where(length_mask(_real_steps(x, mask), x.shape[1])[..., None], x, 0.0)


def _reflect_pad(x: Signal, mask: FrameMask, size: int) -> Signal:
    """Pads each example at its own end."""
    if mask is None:
        return jnp.pad(x, ((0, 0), (size, size), (0, 0)), "reflect")
    return jax.vmap(functools.partial(reflect_pad, size=size))(x, _real_steps(x, mask))
