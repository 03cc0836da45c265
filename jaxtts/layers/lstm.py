"""LSTMs that keep only the recurrence inside the scan.

The product with the inputs is one large matrix product before the scan, and the gradient of the
recurrent weights is one after it. Flax's cells do both a step at a time, which is far slower.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Shaped

from jaxtts.layers.conv import uniform
from jaxtts.layers.cpu.dense import recurrent_product
from jaxtts.layers.mode import Mode
from jaxtts.layers.precision import product
from jaxtts.layers.remat import recomputable

State = tuple[Array, Array]  # Hidden and cell.
# Gives `inputs @ kernel`. It is a function, since inputs that are a product allow a cheaper order.
Drive = Callable[[Float[Array, "inputs gates"]], Float[Array, "time batch gates"]]


def input_drive(x: Float[Array, "batch time inputs"], mask: Bool[Array, "batch time"]) -> Drive:
    rows = jnp.where(mask[..., None], x, 0.0).swapaxes(0, 1).reshape(-1, x.shape[-1])
    return lambda kernel: product(rows, kernel).reshape(*mask.shape[::-1], -1)


class LSTM(nnx.Module):
    """One direction, with gates in the order input, forget, cell, output.

    Zoneout (Krueger et al., 2017) keeps a random part of the carried state as it was, and outside
    training keeps that share of all of it. There is one bias and 1 is added to the forget gate,
    as in Haiku. With `like_torch` there are two biases and nothing is added.
    """

    def __init__(
        self,
        inputs: int,
        width: int,
        *,
        zoneout: float = 0.0,
        like_torch: bool = False,
        rngs: nnx.Rngs,
    ) -> None:
        self.width, self.zoneout = width, zoneout
        self.input_kernel = uniform(rngs, (inputs, 4 * width), width)
        self.hidden_kernel = uniform(rngs, (width, 4 * width), width)
        self.bias = nnx.Param(jnp.zeros(4 * width))
        self.hidden_bias = nnx.Param(jnp.zeros(4 * width)) if like_torch else None

    def __call__(
        self,
        x: Float[Array, "batch time inputs"],
        mask: Bool[Array, "batch time"],
        mode: Mode,
        *,
        reverse: bool = False,
    ) -> Float[Array, "batch time width"]:
        """Padded steps leave the state alone, so a reverse pass starts at the last real step."""
        return self._driven(input_drive(x, mask), mask, mode, reverse)

    @recomputable
    def _driven(self, drive: Drive, mask: Array, mode: Mode, reverse: bool = False) -> Array:
        real = mask[..., None]
        kept = jnp.where(real[..., None], jnp.full((2, 1), self.zoneout), 1.0)
        if mode.training and self.zoneout:
            kept = mode.chance(self.zoneout, (*mask.shape, 2, self.width)) | ~real[..., None]
        inputs = drive(self.input_kernel[...]), kept.swapaxes(0, 1)
        outputs = _recur(reverse, self.hidden_kernel[...], self._biases(), *inputs)
        return jnp.where(real, outputs.swapaxes(0, 1), 0.0)

    def start(self, batch: int) -> State:
        return jnp.zeros((batch, self.width)), jnp.zeros((batch, self.width))

    def step(self, state: State, x: Float[Array, "batch inputs"]) -> tuple[State, Array]:
        """One step outside training, for a decoder that reads its own output."""
        gates = product(x, self.input_kernel[...]) + self._biases()
        gates += product(state[0], self.hidden_kernel[...])
        return _cell(state, _activate(gates), jnp.full((1, 2, 1), self.zoneout))

    def _biases(self) -> Array:
        if self.hidden_bias is None:
            return self.bias[...] + jnp.repeat(jnp.array([0.0, 1.0, 0.0, 0.0]), self.width)
        return self.bias[...] + self.hidden_bias[...]


class BiLSTM(nnx.Module):
    """Both directions, side by side: forward, then backward."""

    def __init__(
        self, inputs: int, width: int, *, like_torch: bool = False, rngs: nnx.Rngs
    ) -> None:
        self.forward = LSTM(inputs, width, like_torch=like_torch, rngs=rngs)
        self.backward = LSTM(inputs, width, like_torch=like_torch, rngs=rngs)

    def __call__(
        self, x: Float[Array, "batch time inputs"], mask: Bool[Array, "batch time"], mode: Mode
    ) -> Float[Array, "batch time channels"]:
        return self._driven(input_drive(x, mask), mask, mode)

    def _driven(self, drive: Drive, mask: Array, mode: Mode) -> Array:
        forward = self.forward._driven(drive, mask, mode)
        return jnp.concatenate([forward, self.backward._driven(drive, mask, mode, True)], axis=-1)


def _activate(gates: Array) -> Array:
    """A sigmoid is half a tanh, so all four gates are one operation."""
    half = _halves(gates.shape[-1])
    return half * jnp.tanh(half * gates) + (1 - half)


def _activation_slopes(activated: Array) -> Array:
    half = _halves(activated.shape[-1])
    return (1 - activated) * (activated + (2 * half - 1))


def _halves(size: int) -> np.ndarray:
    return np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), size // 4)


def _cell(
    state: State, activated: Array, kept: Shaped[Array, "batch 2 #width"]
) -> tuple[State, Array]:
    """The state to carry, in which `kept` shares stay as they were, and the output."""
    (hidden, cell), kept = state, kept.astype(activated.dtype)
    input_gate, forget_gate, candidate, output_gate = jnp.split(activated, 4, axis=-1)
    new_cell = forget_gate * cell + input_gate * candidate
    output = output_gate * jnp.tanh(new_cell)
    hidden = kept[:, 0] * hidden + (1 - kept[:, 0]) * output
    return (hidden, kept[:, 1] * cell + (1 - kept[:, 1]) * new_cell), output


def _forward(
    reverse: bool, kernel: Array, bias: Array, drive: Array, kept: Array
) -> tuple[Array, tuple]:
    """The outputs for time-major inputs, and what the gradient needs."""
    times_kernel = recurrent_product(kernel, drive.shape[1])

    def step(state: State, inputs: tuple[Array, Array]) -> tuple[State, tuple]:
        activated = _activate(inputs[0] + bias + times_kernel(state[0]))
        carried, output = _cell(state, activated, inputs[1])
        return carried, (output, state, activated)

    zeros = jnp.zeros((drive.shape[1], len(kernel)), drive.dtype)
    _, steps = jax.lax.scan(step, (zeros, zeros), (drive, kept), reverse=reverse)
    outputs, states, activated = steps
    return outputs, (kernel, states, activated, kept)


def _backward(reverse: bool, saved: tuple, d_outputs: Array) -> tuple[Array, Array, Array, None]:
    kernel, states, activated, kept = saved
    times_transposed = recurrent_product(kernel.T, d_outputs.shape[1])

    def step(d_carried: State, inputs: tuple) -> tuple[State, Array]:
        state, activated, kept, d_output = inputs
        _, pull_back = jax.vjp(functools.partial(_cell, kept=kept), state, activated)
        (d_hidden, d_cell), d_activated = pull_back((d_carried, d_output))
        d_gates = d_activated * _activation_slopes(activated)
        return (d_hidden + times_transposed(d_gates), d_cell), d_gates

    zeros, steps = jnp.zeros_like(d_outputs[0]), (states, activated, kept, d_outputs)
    _, d_gates = jax.lax.scan(step, (zeros, zeros), steps, reverse=not reverse)
    rows = d_gates.reshape(-1, kernel.shape[1])
    return product(states[0].reshape(len(rows), -1).T, rows), rows.sum(axis=0), d_gates, None


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _recur(reverse: bool, kernel: Array, bias: Array, drive: Array, kept: Array) -> Array:
    return _forward(reverse, kernel, bias, drive, kept)[0]


_recur.defvjp(_forward, _backward)
