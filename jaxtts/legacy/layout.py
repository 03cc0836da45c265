"""A layout says which key of a state dict holds each of our arrays.

Every array of ours is PyTorch's with its axes reversed, so a layout is nearly only names. It lists
them in the order of the original's parameters, by which its optimiser numbers its moments.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from flax import nnx

from jaxtts.bundle.arrays import Arrays
from jaxtts.bundle.weights import weights_of


class Entry(NamedTuple):
    theirs: str
    ours: str
    is_parameter: bool = True
    ones: int = 0  # Axes of length 1 at the end of theirs.
    is_flat: bool = False  # Theirs is a vector, whatever ours is.

    def their_shape(self, our_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (int(np.prod(our_shape)),) if self.is_flat else our_shape[::-1] + (1,) * self.ones


Layout = Sequence[Entry]


def weight_normed(theirs: str, ours: str, ones: int = 0) -> list[Entry]:
    return [
        Entry(f"{theirs}.bias", f"{ours}/bias"),
        Entry(f"{theirs}.weight_g", f"{ours}/gain", ones=2 + ones),
        Entry(f"{theirs}.weight_v", f"{ours}/direction", ones=ones),
    ]


def spectrally_normed(theirs: str, ours: str) -> list[Entry]:
    return [
        Entry(f"{theirs}.bias", f"{ours}/bias"),
        Entry(f"{theirs}.weight_orig", f"{ours}/kernel"),
        Entry(f"{theirs}.weight_u", f"{ours}/left", is_parameter=False),
        Entry(f"{theirs}.weight_v", f"{ours}/right", is_parameter=False, is_flat=True),
    ]


def shapes_of(build: Callable[[nnx.Rngs], nnx.Module]) -> dict[str, tuple[int, ...]]:
    empty = nnx.eval_shape(lambda: build(nnx.Rngs(0)))
    return {name: array.shape for name, array in weights_of(empty).items()}


def to_ours(array: np.ndarray, our_shape: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(array.reshape(our_shape[::-1]).T, np.float32)


def state_dict(weights: Mapping[str, Any], layout: Layout) -> Arrays:
    return {
        entry.theirs: weights[entry.ours].T.reshape(entry.their_shape(weights[entry.ours].shape))
        for entry in layout
    }
