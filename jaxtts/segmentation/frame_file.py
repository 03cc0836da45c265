"""Frames that wait in a temporary file, so that their number does not count against memory."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
from jaxtyping import Float


class FrameFile:
    def __init__(self, file: IO[bytes], channels: int) -> None:
        self._file, self._channels = file, channels
        self._frames = file.tell() // (4 * channels)

    def __len__(self) -> int:
        return self._frames

    def read(self, first: int, frames: int) -> Float[np.ndarray, "frames channels"]:
        """Fewer, at the end."""
        self._file.seek(4 * self._channels * first)
        raw = self._file.read(4 * self._channels * frames)
        return np.frombuffer(raw, np.float32).reshape(-1, self._channels)

    def samples(self, count: int, frames: int) -> list[np.ndarray]:
        """Stretches from all over it, or all of it if it is short."""
        step = max(self._frames // count, frames)
        return [self.read(first, frames) for first in range(0, self._frames, step)]


@contextlib.contextmanager
def frame_file_of(blocks: Iterable[np.ndarray], channels: int) -> Iterator[FrameFile]:
    with tempfile.TemporaryFile() as file:
        file.writelines(block.astype(np.float32).tobytes() for block in blocks)
        yield FrameFile(file, channels)
