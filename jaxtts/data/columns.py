"""A column holds one array of every example, end to end, in memory or mapped from files."""

import ctypes
import dataclasses
import mmap
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

WAVE_BLOCK = 512  # Samples. A page of memory holds a whole number of these blocks.

_MAP_FIXED = 0x10  # Python has no name for it.


@dataclasses.dataclass(frozen=True)
class Column:
    """`starts` and `lengths` count values, which are gathered a whole block at a time."""

    blocks: np.ndarray  # [blocks, values in a block, ...]
    starts: np.ndarray
    lengths: np.ndarray
    mapping: mmap.mmap | None = None

    @classmethod
    def of(cls, rows: Sequence[Any], dtype: Any = None) -> "Column":
        """In memory. The rows may differ in their first axis."""
        values = np.concatenate(rows, dtype=dtype, casting="unsafe") if rows else np.zeros(0, dtype)
        spare = np.zeros((1, *values.shape[1:]), values.dtype)  # For an empty row to point at.
        lengths = np.array(list(map(len, rows)), np.int64)
        return cls(np.concatenate([values, spare])[:, None], lengths.cumsum() - lengths, lengths)

    @classmethod
    def spooled(cls, rows: Iterable[np.ndarray], dtype: Any, block: tuple[int, ...]) -> "Column":
        """In a temporary file that has no name, for rows that may not all fit in memory."""
        with tempfile.TemporaryFile() as file:
            lengths = np.array([_write(file, row, dtype) for row in rows], np.int64)
            _write(file, np.zeros(block), dtype)
            _write(file, np.zeros((-lengths.sum() % block[0], *block[1:])), dtype)
            file.flush()
            mapping = mmap.mmap(file.fileno(), 0)
        blocks = np.frombuffer(mapping, dtype).reshape(-1, *block)
        return cls(blocks, lengths.cumsum() - lengths, lengths, mapping)

    @property
    def block_size(self) -> int:
        return self.blocks.shape[1]

    def release(self) -> None:
        """Hands the pages that were read back to the system's cache, so that memory stays flat."""
        if self.mapping is not None and hasattr(self.mapping, "madvise"):
            self.mapping.madvise(mmap.MADV_DONTNEED)


def map_side_by_side(paths: Sequence[Path]) -> tuple[mmap.mmap, np.ndarray]:
    """The files as one stretch of read-only memory, and the byte at which each starts.

    So one gather can read from any of them, and none is copied. It needs Unix.
    """
    sizes = np.array([path.stat().st_size for path in paths], np.int64)
    spans = -(-sizes // mmap.PAGESIZE) * mmap.PAGESIZE
    with tempfile.TemporaryFile() as empty:  # It reserves the addresses, and takes no space.
        empty.truncate(spans.sum() + mmap.PAGESIZE)
        mapping = mmap.mmap(empty.fileno(), 0)
    base, starts = ctypes.addressof(ctypes.c_char.from_buffer(mapping)), spans.cumsum() - spans
    map_at = ctypes.CDLL(None, use_errno=True).mmap
    map_at.restype = ctypes.c_size_t
    map_at.argtypes = [ctypes.c_size_t] * 2 + [ctypes.c_int] * 3 + [ctypes.c_int64]
    for path, start, size in zip(paths, (base + starts).tolist(), sizes.tolist(), strict=True):
        with path.open("rb") as file:
            flags = mmap.PROT_READ, mmap.MAP_PRIVATE | _MAP_FIXED
            if map_at(start, size, *flags, file.fileno(), 0) != start:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(path))
    return mapping, starts


def _write(file: BinaryIO, row: np.ndarray, dtype: Any) -> int:
    file.write(np.asarray(row, dtype).tobytes())
    return len(row)
