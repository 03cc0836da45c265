"""Convolution with fewer multiplications, for large layers on a CPU.

Lavin and Gray, "Fast algorithms for convolutional neural networks" (2016). A tile of the signal
and the kernel are both taken as polynomials and evaluated at a few points. There, convolution is
one matrix product a point: 8 of them give 4 steps of a kernel with 5 taps, in place of 20.

A loop takes a few hundred tiles at a time, so that all it makes on the way stays in the cache.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

Signal = Float[Array, "batch time channels"]

_POINTS = 0, np.inf, 1, -1, 2, -0.5, -2, 0.5  # More would magnify rounding too much.
_TILES_A_TURN = 768  # Each turn has to read the whole kernel.
# A narrower layer waits for memory, and a shorter signal for the kernel's own transform.
_LEAST_WIDTH, _LEAST_STEPS = 256, 768
_WORTH_IT = 0.7  # The most multiplications, as a share of a plain convolution's.


class _Transforms(NamedTuple):
    signal: Float[np.ndarray, "points span"]
    kernel: Float[np.ndarray, "points taps"]
    result: Float[np.ndarray, "points steps"]


def quickest_span(x: Signal, kernel: Array, dilation: int) -> int | None:
    """For `tiled`, unless a plain convolution would be as quick."""
    taps, width = len(kernel), min(kernel.shape[1:])
    steps = x.shape[1] - (taps - 1) * dilation
    if len(x) * steps < _LEAST_STEPS or width < _LEAST_WIDTH or taps > len(_POINTS) - 3:
        return None

    def products(span: int) -> int:
        return span * dilation * -(-steps // ((span - taps + 1) * dilation))

    best = min(range(taps, len(_POINTS) + 1), key=products)
    return best if products(best) < _WORTH_IT * taps * steps else None


def _evaluation(span: int, terms: int) -> Float[np.ndarray, "points terms"]:
    powers = np.arange(terms)
    return np.array([powers == terms - 1 if p == np.inf else p**powers for p in _POINTS[:span]])


@functools.cache
def _transforms(span: int, taps: int) -> _Transforms:
    """The signal's is whatever makes step `s` and tap `t` meet at input `s + t`."""
    steps = span - taps + 1
    kernel, result = _evaluation(span, taps), _evaluation(span, steps)
    pairs = (result[:, :, None] * kernel[:, None]).reshape(len(kernel), -1)
    meeting = np.eye(span)[np.add.outer(np.arange(steps), np.arange(taps)).ravel()]
    signal = np.linalg.lstsq(pairs.T, meeting)[0].round(12)
    return _Transforms(*(x.astype(np.float32) for x in (signal, kernel, result)))


class _Tiling:
    """Cuts each example's `steps` of output into tiles, and deals them into turns of the loop."""

    def __init__(self, batch: int, steps: int, taps: int, dilation: int, span: int) -> None:
        self.transforms, self._dilation = _transforms(span, taps), dilation
        self._length = (span - taps + 1) * dilation  # Of that many tiles, interleaved.
        self._each, self._batch, self._steps = -(-steps // self._length), batch, steps
        turns = max(round(batch * self._each * dilation / _TILES_A_TURN), 1)
        self.turns = jnp.arange(turns * -(-batch * self._each // turns)).reshape(turns, -1)

    def evaluated(
        self, x: Signal, tiles: Int[Array, "tiles"], transform: np.ndarray, padding: int = 0
    ) -> Float[Array, "points rows channels"]:
        example, tile = jnp.divmod(tiles[:, None], self._each)
        within = np.arange(transform.shape[1] * self._dilation).reshape(-1, 1, self._dilation)
        times, channels = tile * self._length + within - padding, x.shape[-1]
        real = (times >= 0) & (times < x.shape[1]) & (example < len(x))
        places = (example * x.shape[1] + times).reshape(len(within), -1)
        rows = jnp.take(x.reshape(-1, channels), places, axis=0, mode="clip")
        return jnp.tensordot(transform, jnp.where(real.reshape(*places.shape, 1), rows, 0), 1)

    def interpolated(self, points: Float[Array, "points rows channels"]) -> Array:
        y = jnp.tensordot(self.transforms.result.T, points, 1)
        return y.reshape(len(y), -1, self._dilation, y.shape[-1]).swapaxes(0, 1)

    def joined(self, turns: Array, channels: int) -> Signal:
        tiles = turns.reshape(-1, self._length, channels)[: self._batch * self._each]
        return tiles.reshape(self._batch, -1, channels)[:, : self._steps]


def _convolved(x: Signal, kernel: Array, dilation: int, span: int, padding: int = 0) -> Signal:
    steps = x.shape[1] + 2 * padding - (len(kernel) - 1) * dilation
    tiling = _Tiling(len(x), steps, len(kernel), dilation, span)
    weights = jnp.tensordot(tiling.transforms.kernel, kernel, 1)

    def turn(tiles: Array) -> Array:
        signal = tiling.evaluated(x, tiles, tiling.transforms.signal, padding)
        return tiling.interpolated(signal @ weights)

    return tiling.joined(jax.lax.map(turn, tiling.turns), kernel.shape[-1])


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def tiled(
    x: Signal, kernel: Float[Array, "taps inputs outputs"], dilation: int, span: int
) -> Signal:
    """Cross-correlation without padding, in tiles that read `span` steps each."""
    return _convolved(x, kernel, dilation, span)


def _forward(x: Signal, kernel: Array, dilation: int, span: int) -> tuple[Signal, tuple]:
    return _convolved(x, kernel, dilation, span), (x, kernel)


def _backward(dilation: int, span: int, saved: tuple, d_y: Signal) -> tuple[Signal, Array]:
    x, kernel = map(jnp.asarray, saved)
    tiling = _Tiling(len(x), d_y.shape[1], len(kernel), dilation, span)
    to_signal, to_kernel, to_result = tiling.transforms

    def add(total: Array, tiles: Array) -> tuple[Array, None]:
        both = tiling.evaluated(x, tiles, to_signal), tiling.evaluated(d_y, tiles, to_result)
        return total + jnp.einsum("pri,pro->pio", *both), None

    d_weights, _ = jax.lax.scan(add, jnp.zeros((len(to_kernel), *kernel.shape[1:])), tiling.turns)
    reach = (len(kernel) - 1) * dilation
    d_x = _convolved(d_y, kernel[::-1].swapaxes(1, 2), dilation, span, reach)
    return d_x, jnp.tensordot(to_kernel.T, d_weights, 1)


tiled.defvjp(_forward, _backward)
