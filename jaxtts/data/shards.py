"""A shard is a `.npy` file of 16-bit waves, end to end."""

import hashlib
import itertools
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from jaxtts.errors import InputError
from jaxtts.io.paths import fetched, is_remote
from jaxtts.io.storage import digest, replacing

CURE = "Make prepared data with `jaxtts prepare CORPUS --out DATA`."

_PCM = np.dtype("<i2")
_BLOCK_SAMPLES = 1 << 22
_MAX_COUNT = 100_000  # A repeated shard takes the next number. The oldest data counts from 0.


def shard_path(folder: Path, number: int) -> Path:
    return folder / "shards" / f"{number:05d}.npy"


def shard_number(digests: Sequence[str]) -> int:
    """A shard is named after the digests of its waves, so its name is its checksum."""
    return int(digest(digests)[:12], 16)


def write_shard(path: Path, waves: Sequence[np.ndarray]) -> None:
    header = {"descr": _PCM.str, "fortran_order": False, "shape": (sum(map(len, waves)),)}
    with replacing(path) as partial, partial.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for wave in waves:
            file.write(wave.astype(_PCM, copy=False).tobytes())


class Shard:
    """Opens its file for each read: mapped pages would count as memory, and open files are few.

    When it is first read, a remote shard is fetched, and the waves between `edges` are checked.
    """

    def __init__(self, path: Path, samples: int, edges: Iterable[int] = ()) -> None:
        self._path, self._samples, self._lock = path, samples, threading.Lock()
        self._location = None if is_remote(path) else self._locate()
        self._unchecked = edges if int(path.stem) >= _MAX_COUNT else ()

    def local_file(self) -> tuple[Path, int]:
        """The checked file on this machine, and the size of its header."""
        with self._lock:
            self._location = self._location or self._locate()
            self._check()
        return self._location

    def read(self, start: int, samples: int) -> np.ndarray:
        self.local_file()
        return self._read(start, samples)

    def _check(self) -> None:
        digests = []
        for start, end in itertools.pairwise(self._unchecked):
            state = hashlib.sha256()
            for first in range(start, end, _BLOCK_SAMPLES):
                state.update(self._read(first, min(end - first, _BLOCK_SAMPLES)).data)
            digests.append(state.hexdigest()[: len(digest())])
        if digests and not 0 <= int(self._path.stem) - shard_number(digests) < _MAX_COUNT:
            raise self._damaged()
        self._unchecked = ()

    def _read(self, start: int, samples: int) -> np.ndarray:
        assert self._location
        local, offset = self._location
        try:
            pcm = np.fromfile(local, _PCM, samples, offset=offset + start * _PCM.itemsize)
            return pcm.reshape(samples)
        except (OSError, ValueError):
            raise self._damaged() from None

    def _locate(self) -> tuple[Path, int]:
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
        edit = "or a clip's `shard`, `start` or `samples` in data.json was changed"
        return InputError(f"{self._path} is missing or damaged, {edit}. {CURE}")
