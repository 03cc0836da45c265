"""LSTMs that keep only the recurrence inside the scan.

The product with the inputs is one large matrix product before the scan, and the gradient of the
recurrent weights is one after it. Flax's cells do both a step at a time, which is far slower.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxtts.layers.conv import uniform
from jaxtts.layers.mode import Mode
from jaxtts.layers.precision import product
from jaxtts.layers.remat import recomputable

State = tuple[Array, Array]  # Hidden and cell.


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

    @recomputable
    def __call__(
        self,
        x: Float[Array, "batch time inputs"],
        mask: Bool[Array, "batch time"],
        mode: Mode,
        *,
        reverse: bool = False,
    ) -> Float[Array, "batch time width"]:
        """Padded steps leave the state alone, so a reverse pass starts at the last real step."""
        real = mask[..., None]
        kept = jnp.full((*mask.shape, 2, 1), self.zoneout)
        if mode.training and self.zoneout:
            kept = mode.chance(self.zoneout, (*mask.shape, 2, self.width)).astype(x.dtype)
        kept = jnp.where(real[..., None], kept, 1.0)
        order = slice(None, None, -1 if reverse else 1)
        x, kept = (part.swapaxes(0, 1)[order] for part in (jnp.where(real, x, 0.0), kept))
        outputs = _recur(self.hidden_kernel[...], self._drive(x), kept)
        return jnp.where(real, outputs[order].swapaxes(0, 1), 0.0)

    def start(self, batch: int) -> State:
        return jnp.zeros((batch, self.width)), jnp.zeros((batch, self.width))

    def step(self, state: State, x: Float[Array, "batch inputs"]) -> tuple[State, Array]:
        """One step outside training, for a decoder that reads its own output."""
        gates = self._drive(x) + product(state[0], self.hidden_kernel[...])
        return _cell(state, gates, jnp.full((1, 2, 1), self.zoneout))

    def _drive(self, x: Array) -> Array:
        if self.hidden_bias is None:
            extra = jnp.repeat(jnp.array([0.0, 1.0, 0.0, 0.0]), self.width)
        else:
            extra = self.hidden_bias[...]
        drive = product(x.reshape(-1, x.shape[-1]), self.input_kernel[...])
        drive += self.bias[...] + extra
        return drive.reshape(*x.shape[:-1], -1)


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
        both = self.forward(x, mask, mode), self.backward(x, mask, mode, reverse=True)
        return jnp.concatenate(both, axis=-1)


def _cell(state: State, gates: Array, kept: Float[Array, "batch 2 #width"]) -> tuple[State, Array]:
    """The state to carry, in which `kept` shares stay as they were, and the output."""
    hidden, cell = state
    admit, forget, candidate, emit = jnp.split(gates, 4, axis=-1)
    new_cell = nnx.sigmoid(forget) * cell + nnx.sigmoid(admit) * jnp.tanh(candidate)
    output = nnx.sigmoid(emit) * jnp.tanh(new_cell)
    hidden = kept[:, 0] * hidden + (1 - kept[:, 0]) * output
    return (hidden, kept[:, 1] * cell + (1 - kept[:, 1]) * new_cell), output


def _forward(kernel: Array, drive: Array, kept: Array) -> tuple[Array, tuple]:
    """The outputs for time-major inputs, and what the gradient needs."""

    def step(state: State, inputs: tuple[Array, Array]) -> tuple[State, tuple]:
        gates = inputs[0] + product(state[0], kernel)
        carried, output = _cell(state, gates, inputs[1])
        return carried, (output, state, gates)

    zeros = jnp.zeros((drive.shape[1], len(kernel)), drive.dtype)
    _, (outputs, states, gates) = jax.lax.scan(step, (zeros, zeros), (drive, kept))
    return outputs, (kernel, states, gates, kept)


def _backward(saved: tuple, d_outputs: Array) -> tuple[Array, Array, None]:
    kernel, states, gates, kept = saved
    transposed = kernel.T

    def step(d_carried: State, inputs: tuple) -> tuple[State, Array]:
        state, gates, kept, d_output = inputs
        _, pull_back = jax.vjp(lambda state, gates: _cell(state, gates, kept), state, gates)
        (d_hidden, d_cell), d_gates = pull_back((d_carried, d_output))
        return (d_hidden + product(d_gates, transposed), d_cell), d_gates

    zeros = jnp.zeros_like(d_outputs[0])
    _, d_gates = jax.lax.scan(step, (zeros, zeros), (states, gates, kept, d_outputs), reverse=True)
    d_kernel = product(
        states[0].reshape(-1, kernel.shape[0]).T, d_gates.reshape(-1, kernel.shape[1])
    )
    return d_kernel, d_gates, None


@jax.custom_vjp
def _recur(kernel: Array, drive: Array, kept: Array) -> Array:
    return _forward(kernel, drive, kept)[0]


_recur.defvjp(_forward, _backward)
