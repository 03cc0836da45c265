"""Flat dictionaries of arrays, and the safetensors files that hold them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from jaxtts.errors import InputError
from jaxtts.io.paths import fetched
from jaxtts.io.storage import replacing

Arrays = dict[str, np.ndarray]


def under(prefix: str, arrays: Mapping[str, Any]) -> Arrays:
    """The arrays whose names start with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> Arrays:
    return {prefix + name: x for name, x in arrays.items()}


def write_array(path: Path, array: np.ndarray) -> None:
    """One `.npy` file. NumPy cannot open a path in a bucket by itself."""
    with replacing(path) as partial:
        np.save(partial, array)


def read_rows(path: Path, lengths: Iterable[int], cure: str) -> list[np.ndarray]:
    """The rows that lie end to end in a `.npy` file."""
    ends = np.cumsum([0, *lengths])
    try:
        return np.split(np.load(fetched(path)).reshape(ends[-1]), ends[1:-1])
    except Exception:  # NumPy reads the header as Python, which fails in many ways.
        cause = "is missing or damaged, or has another size than the JSON file beside it says"
        raise InputError(f"{path} {cause}. {cure}") from None


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    in_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    path.write_bytes(safetensors.numpy.save(in_order))


def read_arrays(path: Path, cure: str) -> Arrays:
    if not path.is_file():
        raise InputError(f"{path} is missing. {cure}")
    try:
        return safetensors.numpy.load(fetched(path).read_bytes())
    except safetensors.SafetensorError:
        raise InputError(f"{path} is damaged or incomplete. {cure}") from None


def first_misfit(found: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """Describes the first array that is missing, left over or of another shape."""
    for name, array in wanted.items():
        if name not in found:
            return f"it lacks {name}"
        if found[name].shape != array.shape:
            return f"{name} has shape {found[name].shape}, not {array.shape}"
    return next((f"{name} is left over" for name in found if name not in wanted), None)
