"""Signals that arrive a block at a time, so that their length does not count against memory."""

from collections.abc import Iterable, Iterator

import numpy as np


def windows(blocks: Iterable[np.ndarray], size: int, overlap: int) -> Iterator[np.ndarray]:
    """Stretches of `size` steps, each starting `overlap` steps before the end of the last.

    The last, and only the last, is shorter.
    """
    held: np.ndarray | None = None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        while len(held) >= size:
            yield held[:size]
            held = held[size - overlap :]
    if held is not None:
        yield held


def with_ends(blocks: Iterable[np.ndarray], size: int, reflect: bool) -> Iterator[np.ndarray]:
    """Adds `size` samples at each end of a wave, as `np.pad` would."""
    held, before = np.zeros(0, np.float32), size

    def pad(wave: np.ndarray, ends: tuple[int, int]) -> np.ndarray:
        return np.pad(wave, ends, "reflect") if reflect else np.pad(wave, ends)

    for block in blocks:
        held = np.concatenate([held, block])
        if len(held) > size:
            held, before = pad(held, (before, 0)), 0
            yield held[: -size - 1]
            held = held[-size - 1 :]
    if len(held):
        yield pad(held, (before, size))


def padded_size(length: int, least: int) -> int:
    """Rounds up to `least` times a power of two, so that few shapes are ever compiled."""
    return least << (max(length - 1, 0) // least).bit_length()
