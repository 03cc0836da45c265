"""The dense layers and the blocks of `layers/block.py`, in NumPy, on a bundle's weights."""

import functools
from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

Shapes = dict[str, tuple[int, ...]]


class NumpyLayers:
    """Each layer is called by the name that its weights are stored under."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = weights

    def dense(self, name: str, x: np.ndarray) -> np.ndarray:
        y = x @ self._weights[f"{name}/kernel"]
        y += self._weights[f"{name}/bias"]
        return y

    def blocks(self, name: str, count: int, x: np.ndarray) -> np.ndarray:
        zeros = np.zeros(2 * x.shape[1], np.float32)  # NumPy compares with a row faster than a 0.
        for block in range(count):
            mixed = mix_nearby(x, self._weights[f"{name}/taps/{block}"])
            wide = self.dense(f"{name}/widen/{block}", rms_norm(mixed))
            x = x + self.dense(f"{name}/narrow/{block}", np.maximum(wide, zeros, out=wide))
        return x


@functools.singledispatch
def mix_nearby(
    x: Float[np.ndarray, "time channels"], taps: Float[np.ndarray, "size channels"]
) -> Float[np.ndarray, "time channels"]:
    """A convolution of each channel by itself, with zeros beyond the ends."""
    (size, width), padded = taps.shape, np.zeros((len(x) + len(taps) - 1, x.shape[1]), np.float32)
    padded[size // 2 :][: len(x)] = x
    row, column = padded.strides
    nearby = np.ndarray((len(x), size, width), np.float32, padded, strides=(row, row, column))
    return np.einsum("tkc,kc->tc", nearby, taps)


def rms_norm(x: np.ndarray) -> np.ndarray:
    return x * (np.vecdot(x, x)[:, None] / x.shape[1] + 1e-5) ** -0.5


def dense_shapes(name: str, inputs: int, outputs: int) -> Shapes:
    return {f"{name}/kernel": (inputs, outputs), f"{name}/bias": (outputs,)}


def block_shapes(name: str, count: int, width: int, kernel_size: int) -> Shapes:
    shapes: Shapes = {}
    for block in range(count):
        shapes[f"{name}/taps/{block}"] = kernel_size, width
        shapes |= dense_shapes(f"{name}/widen/{block}", width, 2 * width)
        shapes |= dense_shapes(f"{name}/narrow/{block}", 2 * width, width)
    return shapes


def blanks(shapes: Shapes) -> dict[str, np.ndarray]:
    """Arrays that have these shapes, and take no memory."""
    return {name: np.broadcast_to(0, shape) for name, shape in shapes.items()}
