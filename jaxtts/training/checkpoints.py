"""Orbax checkpoints: one folder a step, of flat arrays under stable names."""

import contextlib
import errno
import functools
import logging
import os
import re
import sys
import uuid
import zlib
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from jaxtts.bundle.arrays import Arrays
from jaxtts.errors import InputError
from jaxtts.io.paths import absolute, is_remote
from jaxtts.io.storage import remove
from jaxtts.training import devices
from jaxtts.training.step import State

_log = logging.getLogger(__name__)

_CHECKSUM = "checksum"  # TensorStore checks its index, but not the arrays.
_COMMIT_FILE = "commit_success.txt"
_UNFINISHED = "orbax-checkpoint-tmp"


def to_arrays(state: State) -> Arrays:
    """Names such as `weights/tacotron/projection/kernel`."""
    leaves = jax.tree.leaves_with_path(state)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): x for path, x in leaves}


def from_arrays(arrays: Mapping[str, Any], like: State) -> State:
    return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in to_arrays(like)])


class Checkpoints:
    def __init__(self, run: Path) -> None:
        self.folder = run / "checkpoints"

    def path(self, step: int) -> Path:
        return self.folder / str(step)

    def steps(self) -> list[int]:
        """Those that are whole. Orbax renames them into place, or in a bucket marks them."""
        paths = [path for path in self.folder.glob("*") if path.name.isdigit()]
        if is_remote(self.folder):
            paths = [path for path in paths if (path / _COMMIT_FILE).exists()]
        return sorted(int(path.name) for path in paths)

    def save(self, step: int, arrays: Arrays) -> None:
        """Every process takes part."""
        _ignore_late_writes()
        tree = devices.to_global(arrays | {_CHECKSUM: _checksum(arrays)})
        try:
            with _mute_orbax(), ocp.Checkpointer(ocp.StandardCheckpointHandler()) as checkpointer:
                checkpointer.save(absolute(self.path(step)), tree, force=True)
            if jax.process_index() == 0:  # Orbax writes the folder's whole path in its mark.
                (self.path(step) / _COMMIT_FILE).write_text("")
        except ValueError as error:  # TensorStore's, with the system's number deep in its text.
            match = re.search(r"os_error_code='(\d+)'", str(error))
            number = int(match[1]) if match else errno.EIO
            cause = os.strerror(number) if match else str(error).partition(" [")[0]
            raise OSError(number, cause, str(self.path(step))) from None

    def restore(self, step: int) -> Arrays:
        """Each process reads all of it by itself, whatever devices wrote it."""
        process, path = jax.process_index(), absolute(self.path(step))
        alone = ocp.options.MultiprocessingOptions(process, {process}, f"process{process}")
        handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
        try:
            with _mute_orbax(), contextlib.closing(handler):
                wanted = dict.fromkeys(handler.metadata(path), ocp.RestoreArgs(np.ndarray))
                arrays = handler.restore(path, args=ocp.args.PyTreeRestore(restore_args=wanted))
            arrays = {name: np.asarray(array) for name, array in arrays.items()}
            if _CHECKSUM in arrays and arrays.pop(_CHECKSUM) != _checksum(arrays):
                raise ValueError
        except Exception:  # Orbax and TensorStore raise many kinds, down to plain Exception.
            raise InputError(f"{self.path(step)} is damaged. Use another checkpoint.") from None
        return arrays

    def newest(self) -> tuple[int, Arrays] | None:
        """The last checkpoint that can be read. Damaged ones after it are reported."""
        steps = self.steps()
        for step in reversed(steps):
            try:
                return step, self.restore(step)
            except InputError:
                _log.warning("%s is damaged. Trying the checkpoint before it.", self.path(step))
        if steps:
            raise InputError(f"Every checkpoint in {self.folder} is damaged. Choose a new --out.")
        return None

    def drop_after(self, step: int) -> None:
        """Removes later checkpoints, which are damaged or diverged, and half-written ones."""
        for path in list(self.folder.glob("*")):
            is_later = path.name.isdigit() and int(path.name) > step
            if is_later or _UNFINISHED in path.name:
                _discard(path)

    def prune(self, last: int, every: int, protected: Container[int | None]) -> None:
        for step in self.steps()[:-last]:
            if step not in protected and (step == 0 or step % every):
                _discard(self.path(step))


def _discard(checkpoint: Path) -> None:
    """Empties its files first. Google Drive keeps deleted ones in its Trash, against the quota."""
    if checkpoint.is_dir() and not is_remote(checkpoint) and not checkpoint.is_symlink():
        unused_name = f"{uuid.uuid4().hex}.{_UNFINISHED}"  # A kill must leave no hollow step.
        checkpoint = checkpoint.rename(checkpoint.with_name(unused_name))
        for file in checkpoint.rglob("*"):
            is_shared = file.is_symlink() or file.stat().st_nlink > 1  # With a user's backup.
            if file.is_file() and not is_shared:
                with contextlib.suppress(PermissionError):
                    os.truncate(file, 0)
    remove(checkpoint)


def _checksum(arrays: Arrays) -> np.ndarray:
    value = 0
    for name in sorted(arrays):
        value = zlib.crc32(np.ascontiguousarray(arrays[name]).data, value)
    return np.array(value, np.uint32)


@functools.cache
def _ignore_late_writes() -> None:
    """The other writes of a failed save end later, and each would print a traceback."""
    hook = sys.unraisablehook
    sys.unraisablehook = lambda x: None if "loop is closed" in str(x.exc_value) else hook(x)


@contextlib.contextmanager
def _mute_orbax() -> Iterator[None]:
    """Orbax logs the traceback of each error that it raises."""
    with contextlib.ExitStack() as stack:
        for log in map(logging.getLogger, ("absl", "asyncio")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        yield
