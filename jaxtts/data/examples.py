"""Examples of varying length, and how they are padded into a batch."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

Batch = dict[str, Any]
Sizes = Mapping[str, int]

FILLER = -1  # In place of an index: a row that only fills a batch. All its lengths are 0.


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
    _collate: Callable[[Batch], Batch] | None = None  # Applied last to each batch.

    def __len__(self) -> int:
        return len(self.ids)

    def sizes(self, indices: Sequence[int] | np.ndarray) -> Sizes:
        """The padded lengths that hold any of these examples."""
        return {name: max(values[i] for i in indices) for name, values in self.lengths.items()}

    def batch(
        self,
        indices: Sequence[int] | np.ndarray,
        sizes: Sizes,
        seed: Sequence[int] = (),
        _places: np.ndarray | None = None,  # Of these rows, if they are part of a larger batch.
    ) -> Batch:
        """With a `seed`, the examples are varied."""
        random = np.random.RandomState(0)

        def read(row: int, index: int) -> Mapping[str, Any]:
            if not (self.vary and seed):
                return self.load(index)
            random.seed([*seed, row if _places is None else _places[row]])
            return self.vary(index, random)

        rows = {row: read(row, index) for row, index in enumerate(indices) if index != FILLER}
        batch: Batch = {"index": np.asarray(indices, np.int32)}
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
        return self._collate(batch) if self._collate else batch
