"""Feeds a compiled network inputs of any length in a few shapes, since each is compiled anew."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from jaxtts.audio.blocks import padded_size, windows


def batch_of_one(values: np.ndarray, least: int = 64) -> tuple[np.ndarray, np.ndarray]:
    """The values and their mask, padded to `least` times a power of two."""
    size = padded_size(len(values), least)
    padding = [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values, padding)[None], np.arange(size)[None] < len(values)


def in_chunks(
    network: Callable[..., Any], blocks: Iterable[np.ndarray], steps: int, reach: int
) -> Iterator[np.ndarray]:
    """Chunks overlap by the `reach` of an output into its input, so they join exactly."""
    size, first = steps + 2 * reach, 0
    for chunk in windows(blocks, size, 2 * reach):
        if count := len(chunk):
            output = np.asarray(network(*batch_of_one(np.asarray(chunk, np.float32), size)))[0]
            last, rate = count - reach if count == size else count, len(output) // size
            yield output[first * rate : last * rate]
        first = reach
