"""Flat dictionaries of arrays, and the safetensors files that hold them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from jaxtts.errors import InputError
from jaxtts.io.paths import fetched
from jaxtts.io.storage import replacing

Arrays = dict[str, np.ndarray]


def strip_prefix(prefix: str, arrays: Mapping[str, Any]) -> Arrays:
    """The arrays whose names start with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def add_prefix(prefix: str, arrays: Mapping[str, Any]) -> Arrays:
    return {prefix + name: x for name, x in arrays.items()}


def write_array(path: Path, array: np.ndarray) -> None:
    """One `.npy` file. NumPy cannot open a path in a bucket by itself."""
    with replacing(path) as partial:
        np.save(partial, array)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    path.write_bytes(safetensors.numpy.save(contiguous))


def read_arrays(path: Path, cure: str) -> Arrays:
    """float16 only saves space, so it is read as float32."""
    if not path.is_file():
        raise InputError(f"{path} is missing. {cure}")
    try:
        arrays = safetensors.numpy.load(fetched(path).read_bytes())
    except safetensors.SafetensorError:
        raise InputError(f"{path} is damaged or incomplete. {cure}") from None
    return converted(arrays, np.float16, np.float32)


def converted(arrays: Mapping[str, Any], old: type, new: type) -> Arrays:
    return {name: x.astype(new) if x.dtype == old else x for name, x in arrays.items()}


def first_mismatch(arrays: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """Describes the first array that is missing, left over or of another shape."""
    for name, array in wanted.items():
        if name not in arrays:
            return f"it lacks {name}"
        if arrays[name].shape != array.shape:
            return f"{name} has shape {arrays[name].shape}, not {array.shape}"
    return next((f"{name} is left over" for name in arrays if name not in wanted), None)
