"""Winograd convolution, with fewer multiplications, for large layers on a CPU.

Lavin and Gray, "Fast algorithms for convolutional neural networks" (2016). A tile of the signal
and the kernel are both taken as polynomials and evaluated at a few points. There, convolution is
one matrix product a point: 8 of them give 4 steps of a kernel with 5 taps, in place of 20.

A longer kernel is cut into pieces as long as a tile. Each piece reads the tile after the last
one's, so at each point the pieces are a short convolution over the tiles.

Each point stays an array of its own. XLA vectorises those sums, but not a stack of them.
"""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxtts.layers.cpu.plain_conv import Kernel, Signal, plain_convolution

_POINTS = 0, np.inf, 1, -1, 2, -0.5, -2, 0.5  # More would magnify rounding too much.
_PIECE = 4  # Taps, of a kernel that is too long for the points.
# A narrower layer waits for memory, and a shorter signal for the kernel's own transform.
_MIN_WIDTH, _MIN_GRADIENT_WIDTH, _MIN_STEPS = 32, 128, 384
_MIN_ROW = 256  # The width times one more than the taps.
_MIN_WORK = 10**8  # Multiplications. Fewer do not repay the longer compilation.
_MAX_SHARE = 0.7  # The most multiplications, as a share of a plain convolution's.


class Tiling(NamedTuple):
    steps: int  # Of output, in a tile.
    taps: int  # In a piece of the kernel.

    @property
    def points(self) -> int:
        return self.steps + self.taps - 1

    def tiles(self, steps: int, dilation: int) -> int:
        """How many cover this much output, in each of its `dilation` interleaved signals."""
        return -(-steps // (self.steps * dilation))

    def pieces(self, taps: int) -> int:
        return -(-taps // self.taps)


class _Transforms(NamedTuple):
    signal: Float[np.ndarray, "points points"]
    kernel: Float[np.ndarray, "points taps"]
    result: Float[np.ndarray, "points steps"]


def quickest_tiling(x: Signal, kernel: Kernel, dilation: int) -> Tiling | None:
    """For `tiled`, unless a plain convolution would be as quick."""
    taps, steps = len(kernel), x.shape[1] - (len(kernel) - 1) * dilation
    if min(kernel.shape[1:]) < max(_MIN_WIDTH, _MIN_ROW / (taps + 1)):
        return None
    if len(x) * steps < max(_MIN_STEPS, _MIN_WORK / kernel.size):
        return None

    def products(tiling: Tiling) -> int:
        return tiling.points * dilation * tiling.tiles(steps, dilation) * tiling.pieces(taps)

    whole = [Tiling(size, taps) for size in range(max(taps - 1, 1), len(_POINTS) - taps + 2)]
    best = min([*whole, Tiling(_PIECE, _PIECE)], key=products)
    return best if products(best) < _MAX_SHARE * taps * steps else None


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def tiled(x: Signal, kernel: Kernel, dilation: int, tiling: Tiling) -> Signal:
    """Cross-correlation without padding."""
    steps = x.shape[1] - (len(kernel) - 1) * dilation
    pairs = zip(*_at_points(x, kernel, dilation, tiling), strict=True)
    points = [plain_convolution(signal, weights, dilation) for signal, weights in pairs]
    return _interpolate(points, _transforms(tiling).result, dilation, tiling)[:, :steps]


def _forward(x: Signal, kernel: Kernel, dilation: int, tiling: Tiling) -> tuple[Signal, tuple]:
    return tiled(x, kernel, dilation, tiling), (x, kernel)


def _backward(dilation: int, tiling: Tiling, saved: tuple, d_y: Signal) -> tuple[Signal, Kernel]:
    """The same transforms, each the other way round."""

    def gradients(x: Signal, kernel: Kernel, d_y: Signal) -> tuple[Signal, Kernel]:
        return jax.vjp(functools.partial(plain_convolution, dilation=dilation), x, kernel)[1](d_y)

    x, kernel = map(jnp.asarray, saved)  # jax 0.7.2 may give constants of a type of its own.
    if len(kernel) > tiling.taps or min(kernel.shape[1:]) < _MIN_GRADIENT_WIDTH:
        return gradients(x, kernel, d_y)  # It would have more transforms to pay for.
    # Without the 0, XLA would see that it has made these points before, and keep them all along.
    x, kernel = (array + 0 * d_y[0, 0].sum() for array in (x, kernel))
    transforms, tiles = _transforms(tiling), tiling.tiles(d_y.shape[1], dilation)
    d_points = _evaluate(d_y, transforms.result, tiles, dilation, tiling)
    pairs = map(gradients, *_at_points(x, kernel, dilation, tiling), d_points)
    d_signals, d_weights = zip(*pairs, strict=True)
    d_x = _interpolate(d_signals, transforms.signal, dilation, tiling)
    d_kernel = _spread(d_weights, transforms.kernel[..., None, None])
    return d_x[:, : x.shape[1]], d_kernel[: len(kernel)]


tiled.defvjp(_forward, _backward)


def _at_points(
    x: Signal, kernel: Kernel, dilation: int, tiling: Tiling
) -> tuple[list[Signal], list[Kernel]]:
    transforms, pieces = _transforms(tiling), tiling.pieces(len(kernel))
    tiles = tiling.tiles(x.shape[1] - (len(kernel) - 1) * dilation, dilation)
    kernel = jnp.pad(kernel, ((0, -len(kernel) % tiling.taps), (0, 0), (0, 0)))
    kernel = kernel.reshape(pieces, tiling.taps, *kernel.shape[1:])
    signals = _evaluate(x, transforms.signal, tiles + pieces - 1, dilation, tiling)
    return signals, _sums([kernel[:, tap] for tap in range(tiling.taps)], transforms.kernel)


def _evaluate(
    x: Signal, transform: np.ndarray, tiles: int, dilation: int, tiling: Tiling
) -> list[Signal]:
    """A step for each tile, and `dilation` tiles interleaved. A tile may read into the next."""
    (batch, time, channels), span, steps = x.shape, transform.shape[1], tiling.steps
    rows = tiles + (span > steps)
    x = jnp.pad(x, ((0, 0), (0, rows * steps * dilation - time), (0, 0)))
    x = x.reshape(batch, rows, steps, dilation * channels)
    terms = [x[:, n // steps : n // steps + tiles, n % steps] for n in range(span)]
    return [point.reshape(batch, -1, channels) for point in _sums(terms, transform)]


def _interpolate(
    points: Sequence[Signal], transform: np.ndarray, dilation: int, tiling: Tiling
) -> Signal:
    """The transpose of `_evaluate`."""
    (batch, _, channels), steps = points[0].shape, tiling.steps
    points = [point.reshape(batch, -1, 1, dilation * channels) for point in points]
    x = _spread(points, transform[:, :steps, None])
    if (span := transform.shape[1]) > steps:
        beyond = _spread(points, transform[:, steps:, None])
        x = jnp.pad(x, ((0, 0), (0, 1), (0, 0), (0, 0)))
        x += jnp.pad(beyond, ((0, 0), (1, 0), (0, 2 * steps - span), (0, 0)))
    return x.reshape(batch, -1, channels)


def _sums(terms: Sequence[Array], transform: np.ndarray) -> list[Array]:
    def total(row: np.ndarray) -> Array:
        parts = [x if gain == 1 else gain * x for x, gain in zip(terms, row, strict=True) if gain]
        return functools.reduce(operator.add, parts)

    return [total(row) for row in transform]


def _spread(points: Sequence[Array], transform: np.ndarray) -> Array:
    parts = [x * gains for x, gains in zip(points, transform, strict=True) if gains.any()]
    return functools.reduce(operator.add, parts)


def _powers(points: int, terms: int) -> Float[np.ndarray, "points terms"]:
    powers = np.arange(terms)
    return np.array([powers == terms - 1 if p == np.inf else p**powers for p in _POINTS[:points]])


@functools.cache
def _transforms(tiling: Tiling) -> _Transforms:
    """The signal's is whatever makes step `s` and tap `t` meet at input `s + t`."""
    kernel, result = _powers(tiling.points, tiling.taps), _powers(tiling.points, tiling.steps)
    pairs = (result[:, :, None] * kernel[:, None]).reshape(len(kernel), -1)
    inputs = np.add.outer(np.arange(tiling.steps), np.arange(tiling.taps)).ravel()
    signal = np.linalg.lstsq(pairs.T, np.eye(tiling.points)[inputs])[0].round(12)
    return _Transforms(*(x.astype(np.float32) for x in (signal, kernel, result)))
