"""Examples of varying length, and how they are padded into a batch."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from jaxtts.data.table import DRAWS, Batch, RawBatch, Sizes, Table

FILLER = -1  # In place of an index: a row that only fills a batch.


@dataclasses.dataclass(frozen=True)
class Examples:
    """A list of examples whose lengths are known before they are read.

    `load(index)` returns an example's arrays by name. Those named in `lengths` vary along their
    first axis, and buckets are formed on the first name. A batch holds each array, padded with
    zeros; `NAME_length` for each that varies; and `index`, each row's index in `ids`.

    If there is a `vary(index, random)`, training calls it in place of `load`, for a random crop or
    distortion that is no longer than `lengths` says. `random` is seeded by the run, step and row.
    """

    ids: Sequence[str]
    load: Callable[[int], Mapping[str, Any]]
    lengths: Mapping[str, Sequence[int]] = dataclasses.field(default_factory=dict)
    vary: Callable[[int, np.random.RandomState], Mapping[str, Any]] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def sizes(self, indices: Sequence[int] | np.ndarray) -> Sizes:
        """The padded lengths that hold any of these examples."""
        return {n: int(max(values[i] for i in indices)) for n, values in self.lengths.items()}

    def batch(
        self, indices: Sequence[int] | np.ndarray, sizes: Sizes, seed: Sequence[int] = ()
    ) -> Batch:
        """As a loss gets it, but on the host. With a `seed`, the examples are varied."""
        raw = self._read(np.asarray(indices), sizes, seed)
        if not self._table:
            return raw.arrays
        key = jax.random.key(np.random.RandomState(seed).randint(2**31)) if seed else None
        keys = None if key is None else jax.random.split(key, len(indices))
        return jax.tree.map(np.array, jax.jit(jax.vmap(self._on_device))(raw, keys))

    # The rest serves the training loop, and may change.

    @classmethod
    def _of(cls, ids: Sequence[str], table: Table) -> "Examples":
        return cls(ids, table, table.lengths)

    @property
    def _table(self) -> Table | None:
        """A built-in recipe's loader. A user's own has none, and runs in Python."""
        return self.load if isinstance(self.load, Table) and not self.vary else None

    def _on_device(self, raw: RawBatch, key: Array | None) -> Batch:
        """One row of the batch."""
        return self._table.on_device(raw, key) if self._table else raw.arrays

    def _read(
        self,
        indices: np.ndarray,
        sizes: Sizes,
        seed: Sequence[int] = (),
        places: np.ndarray | None = None,  # Of these rows, if they are part of a larger batch.
    ) -> RawBatch:
        if self._table:
            draws = np.random.RandomState(seed).rand(DRAWS, len(indices)) if seed else None
            raw = self._table.read(np.maximum(indices, 0), sizes, draws)
        else:
            places = np.arange(len(indices)) if places is None else places
            raw = RawBatch(self._padded(indices, sizes, seed, places), tuple(sizes.items()))
        raw.arrays["index"] = indices.astype(np.int32)
        return raw

    def _padded(
        self, indices: np.ndarray, sizes: Sizes, seed: Sequence[int], places: np.ndarray
    ) -> Batch:
        random = np.random.RandomState(0)

        def read(row: int, index: int) -> Mapping[str, Any]:
            if not (self.vary and seed):
                return self.load(index)
            random.seed([*seed, places[row]])
            return self.vary(index, random)

        rows = {row: read(row, index) for row, index in enumerate(indices) if index != FILLER}
        batch = {}
        for name, sample in (next(iter(rows.values())) if rows else self.load(0)).items():
            sample = np.asarray(sample)
            shape = (sizes[name], *sample.shape[1:]) if name in sizes else sample.shape
            batch[name] = np.zeros((len(indices), *shape), sample.dtype)
            lengths = np.zeros(len(indices), np.int32)
            for row, example in rows.items():
                if name in sizes:
                    lengths[row] = len(example[name])
                    batch[name][row, : lengths[row]] = example[name]
                else:
                    batch[name][row] = example[name]
            if name in sizes:
                batch[f"{name}_length"] = lengths
        return batch
