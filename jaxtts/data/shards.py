"""A shard is a `.npy` file of 16-bit waves, end to end."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxtts.errors import InputError
from jaxtts.places import fetched, is_remote
from jaxtts.storage import replacing

CURE = "Make prepared data with `jaxtts prepare CORPUS --out DATA`."

_PCM = np.dtype("<i2")


def shard_path(folder: Path, number: int) -> Path:
    return folder / "shards" / f"{number:05d}.npy"


def write_shard(path: Path, waves: Sequence[np.ndarray]) -> None:
    header = {"descr": _PCM.str, "fortran_order": False, "shape": (sum(map(len, waves)),)}
    with replacing(path) as partial, partial.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for wave in waves:
            file.write(wave.astype(_PCM, copy=False).tobytes())


class Shard:
    """Opens its file for each read: mapped pages would count as memory, and open files are few.

    A remote shard is fetched when it is first read.
    """

    def __init__(self, path: Path, samples: int) -> None:
        self._path, self._samples, self._lock = path, samples, threading.Lock()
        self._place = None if is_remote(path) else self._locate()

    def read(self, start: int, samples: int) -> np.ndarray:
        with self._lock:
            local, offset = self._place = self._place or self._locate()
        try:
            pcm = np.fromfile(local, _PCM, samples, offset=offset + start * _PCM.itemsize)
            return pcm.reshape(samples)
        except (OSError, ValueError):
            raise self._damaged() from None

    def _locate(self) -> tuple[Path, int]:
        """The local file, and the size of its header."""
        try:
            mapped = np.lib.format.open_memmap(local := fetched(self._path), "r")
        except Exception as error:  # NumPy reads the header as Python, which fails in many ways.
            if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                raise
            raise self._damaged() from None
        if (mapped.dtype, mapped.shape) != (_PCM, (self._samples,)):
            raise self._damaged()
        return local, mapped.offset

    def _damaged(self) -> InputError:
        return InputError(f"{self._path} is missing or damaged. {CURE}")
