"""How the built-in recipes make a batch, in three steps that leave the host no arithmetic.

1. `plan` says which window of each column every row gets. It sees many steps' indices at once.
2. The host gathers the blocks that hold those windows: see `stream.py`.
3. On the device, `finish` trims the blocks, and computes and augments whatever the loss reads.
"""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxtts.data.columns import Column

Batch = dict[str, Any]
Sizes = Mapping[str, int]
Indices = Int[np.ndarray, "rows"]
Draws = Float[np.ndarray, "draws rows"]  # Uniform from 0 to 1, by the seed, the step and the row.

DRAWS = 4


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class RawBatch:
    """What the host sends to the devices, and the padded lengths that it is to have."""

    arrays: Batch
    sizes: tuple[tuple[str, int], ...] = dataclasses.field(metadata={"static": True})


class Window(NamedTuple):
    """Of one of a column's rows. Where it reaches beyond that row, it holds zeros."""

    row: Indices
    first: Any
    length: Any


Plan = dict[str, Window | np.ndarray]  # An array goes to the device as it is.


class Table:
    """Its examples are whole rows of its columns. A subclass overrides the three public methods."""

    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}
        self.lengths: dict[str, Sequence[int]] = {}  # Buckets are formed on the first.
        self._fixed: frozenset[str] = frozenset()
        self._finish_one = jax.jit(self.on_device)

    def with_rows(self, **rows: Sequence[Any]) -> Self:
        """With more arrays for each example, which vary in length."""
        table = self._with_columns({name: Column.of(arrays) for name, arrays in rows.items()})
        table.lengths = self.lengths | {name: table.columns[name].lengths.tolist() for name in rows}
        return table

    def with_values(self, **values: Sequence[Any]) -> Self:
        """With more numbers for each example, or arrays of one shape."""
        table = self._with_columns({n: Column.of([[x] for x in xs]) for n, xs in values.items()})
        table._fixed = self._fixed | set(values)
        return table

    def _with_columns(self, columns: dict[str, Column]) -> Self:
        table = copy.copy(self)
        table.columns, table._finish_one = self.columns | columns, jax.jit(table.on_device)
        return table

    def plan(self, indices: Indices, draws: Draws | None) -> Plan:
        """A column that it does not name gives the example's whole row. Only training draws."""
        return {}

    def room(self, sizes: Sizes) -> Sizes:
        """The longest window of each column, in a batch that is padded to these sizes."""
        return sizes

    def finish(self, example: Batch, sizes: Sizes, key: Array | None) -> Batch:
        """One example, on the device, from its windows and its plan. Only training has a key."""
        return example

    def locate(self, indices: Indices, draws: Draws | None) -> tuple[Batch, Batch]:
        """Each window's first block, with the bounds of its real ones, and the device's notes."""
        plan, blocks, notes = self.plan(indices, draws), {}, {}
        for name, column in self.columns.items():
            row, first, length = plan.pop(name, None) or (indices, 0, column.lengths[indices])
            start, size = column.starts[row] + first, column.block_size
            low = np.clip(-first, 0, length)
            high = np.clip(column.lengths[row] - first, low, length)
            bounds = np.where(high > low, [start + low, start + high - 1], column.starts[row])
            blocks[name] = np.stack([start, *bounds], axis=-1) // size
            notes[f"_{name}_span"] = np.stack([start % size, low, high], axis=-1).astype(np.int32)
            if name not in self._fixed:
                notes[f"{name}_length"] = np.asarray(length, np.int32)
        for name, values in plan.items():
            notes[name] = np.asarray(values, jax.dtypes.canonicalize_dtype(np.result_type(values)))
        return blocks, notes

    def block_counts(self, sizes: Sizes) -> dict[str, int]:
        """Enough for a window that starts anywhere in its first block."""
        room = self._room(sizes)
        return {n: max(-(-(room[n] - 1) // c.block_size) + 1, 1) for n, c in self.columns.items()}

    def _room(self, sizes: Sizes) -> Sizes:
        return {**self.room(sizes), **dict.fromkeys(self._fixed, 1)}

    def gather(self, blocks: Batch, counts: Mapping[str, int]) -> Batch:
        """The host's work, in NumPy."""
        arrays = {}
        for name, column in self.columns.items():
            first, lowest, highest = np.split(blocks[name], 3, axis=-1)
            places = np.clip(first + np.arange(counts[name]), lowest, highest)
            arrays[name] = np.take(column.blocks, places, axis=0)
        return arrays

    def release(self) -> None:
        for column in self.columns.values():
            column.release()

    def read(self, indices: Indices, sizes: Sizes, draws: Draws | None = None) -> RawBatch:
        blocks, notes = self.locate(indices, draws)
        arrays = self.gather(blocks, self.block_counts(sizes)) | notes
        self.release()
        return RawBatch(arrays, tuple(sizes.items()))

    def on_device(self, raw: RawBatch, key: Array | None) -> Batch:
        """One example, from its blocks."""
        example, sizes = dict(raw.arrays), dict(raw.sizes)
        for name, size in self._room(sizes).items():
            if name in self.columns:
                window = _trimmed(example[name], example.pop(f"_{name}_span"), size)
                example[name] = window[0] if name in self._fixed else window
        with jax.default_matmul_precision("highest"):  # The data is the same on every device.
            return self.finish(example, sizes, key)

    def __call__(self, index: int) -> Batch:
        """One example on the host, with no padding and no augmentation."""
        sizes = {name: max(lengths) for name, lengths in self.lengths.items()}
        raw = jax.tree.map(lambda rows: rows[0], self.read(np.array([index]), sizes))
        example = jax.device_get(self._finish_one(raw, None))
        lengths = {name: example.pop(f"{name}_length") for name in self.lengths}
        return example | {name: example[name][:length] for name, length in lengths.items()}


def zero_outside(values: Array, low: Any, high: Any) -> Array:
    """Along the first axis."""
    places = jnp.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    return jnp.where((low <= places) & (places < high), values, jnp.zeros((), values.dtype))


def _trimmed(blocks: Array, span: Array, size: int) -> Array:
    offset, low, high = span
    values = blocks.reshape(-1, *blocks.shape[2:])
    start = offset if blocks.shape[1] > 1 else 0
    return zero_outside(jax.lax.dynamic_slice_in_dim(values, start, size), low, high)
