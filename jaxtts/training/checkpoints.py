"""Orbax checkpoints: one folder a step, of flat arrays under stable names."""

import logging
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from jaxtts.bundle.arrays import Arrays
from jaxtts.errors import InputError
from jaxtts.storage import remove
from jaxtts.training.step import State

_log = logging.getLogger(__name__)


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
        """Orbax renames a folder into place when it is whole, so these are all complete."""
        return sorted(int(path.name) for path in self.folder.glob("*") if path.name.isdigit())

    def save(self, step: int, arrays: Arrays) -> None:
        with ocp.StandardCheckpointer() as checkpointer:
            checkpointer.save(self.path(step).resolve(), arrays, force=True)

    def restore(self, step: int) -> Arrays:
        try:
            with ocp.PyTreeCheckpointer() as checkpointer:
                arrays = checkpointer.restore(self.path(step).resolve())
        except Exception:  # Orbax and TensorStore raise many kinds, down to plain Exception.
            raise InputError(f"{self.path(step)} is damaged. Use another checkpoint.") from None
        return {name: np.asarray(array) for name, array in arrays.items()}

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
            if "orbax-checkpoint-tmp" in path.name or path.name.isdigit() and int(path.name) > step:
                remove(path)

    def prune(self, last: int, every: int, marked: Container[int | None]) -> None:
        for step in self.steps()[:-last]:
            if step not in marked and (step == 0 or step % every):
                remove(self.path(step))
