"""Signals that arrive a block at a time, so that their length does not count against memory."""

from collections.abc import Iterable, Iterator

import numpy as np


def windows(blocks: Iterable[np.ndarray], size: int, overlap: int) -> Iterator[np.ndarray]:
    """Stretches of `size` steps, each starting `overlap` steps before the end of the last.

    The last, and only the last, is shorter.
    """
    pending: np.ndarray | None = None
    for block in blocks:
        pending = block if pending is None else np.concatenate([pending, block])
        while len(pending) >= size:
            yield pending[:size]
            pending = pending[size - overlap :]
    if pending is not None:
        yield pending


def pad_blocks(blocks: Iterable[np.ndarray], size: int, reflect: bool) -> Iterator[np.ndarray]:
    """Adds `size` samples at each end of a wave, as `np.pad` would."""
    pending, before = np.zeros(0, np.float32), size

    def pad(wave: np.ndarray, ends: tuple[int, int]) -> np.ndarray:
        return np.pad(wave, ends, "reflect") if reflect else np.pad(wave, ends)

    for block in blocks:
        pending = np.concatenate([pending, block])
        if len(pending) > size:
            pending, before = pad(pending, (before, 0)), 0
            yield pending[: -size - 1]
            pending = pending[-size - 1 :]
    if len(pending):
        yield pad(pending, (before, size))


def padded_size(length: int, least: int) -> int:
    """Rounds up to `least` times a power of two, so that few shapes are ever compiled."""
    return least << (max(length - 1, 0) // least).bit_length()
