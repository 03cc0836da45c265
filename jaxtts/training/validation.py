"""Runs a task's losses and predictions on examples, without training."""

import collections
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxtts.data.examples import FILLER, Examples
from jaxtts.data.table import Batch, RawBatch
from jaxtts.layers import Mode
from jaxtts.training import devices
from jaxtts.training.step import Weights, example_keys, networks_with
from jaxtts.training.task import Task, Term

_MOST_ROWS_A_DEVICE = 8  # Its clips are whole, and may need more memory than training's windows.


class Result(NamedTuple):
    id: str
    terms: dict[str, Term]
    arrays: Batch  # Its row of the batch and the prediction, in the process that read it.


class Validator:
    """Gives each example its own result, which does not depend on its batch."""

    def __init__(self, task: Task, examples: Examples, batch_size: int) -> None:
        self._task, self._examples = task, examples
        training_losses = [phase.loss for phase in task.phases]
        self._losses = [task.validation_loss] if task.validation_loss else training_losses
        self._sizes = examples.sizes(range(len(examples)))
        most = _MOST_ROWS_A_DEVICE * jax.device_count()
        self._batch_size = devices.whole_rows(min(batch_size, len(examples), most))
        self._call = devices.pmap(self._on_device)

    def __call__(self, weights: Weights, step: int) -> Iterator[Result]:
        """`weights` are replicated."""
        local = devices.process_rows(self._batch_size)[0]
        for first in range(0, len(self._examples), self._batch_size):
            places = np.arange(first, first + self._batch_size, dtype=np.int32)
            indices = np.where(places < len(self._examples), places, FILLER)
            raw = self._examples._read(indices[local], self._sizes)
            inputs = *devices.shard((raw, local)), devices.broadcast(np.int32(step))
            terms, batch = self._call(weights, *inputs)
            terms, batch = devices.unreplicate(terms), devices.unshard(batch)
            for row, index in enumerate(indices[indices != FILLER]):
                arrays = {name: x[row - local[0]] for name, x in batch.items() if row in local}
                row_terms = jax.tree.map(itemgetter(row), terms)
                yield Result(self._examples.ids[index], row_terms, arrays)

    def _on_device(
        self, weights: Weights, raw: RawBatch, rows: Any, step: Any
    ) -> tuple[Any, Batch]:
        """The terms of all the devices' rows, and this one's batch with its predictions."""
        terms, batch = jax.vmap(self._on_example, (None, 0, None))(weights, raw, step)
        scattered = jax.tree.map(lambda x: jnp.zeros(self._batch_size).at[rows].set(x), terms)
        return jax.lax.psum(scattered, devices.AXIS), batch

    def _on_example(self, weights: Weights, raw: RawBatch, step: Any) -> tuple[Any, Batch]:
        networks, example = networks_with(self._task, weights), self._examples._on_device(raw, None)
        batch = jax.tree.map(lambda x: x[None], example)
        keys = example_keys(0, 0, 0, batch["index"])  # The same in every validation.
        terms: dict[str, Term] = {}
        for loss in self._losses:
            terms |= loss(networks, batch, Mode(keys, step=step))
        predict = self._task.predict
        predictions = predict(networks, batch, Mode(keys, step=step)) if predict else {}
        example = example | {name: x[0] for name, x in predictions.items()}
        return jax.tree.map(jnp.asarray, terms), example


def mean_terms(results: Iterable[Mapping[str, Term]]) -> dict[str, float]:
    """Each term's mean over all these examples, and their weighted sum as `loss`."""
    sums: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros(2))
    weights = {}
    for terms in results:
        for name, term in terms.items():
            sums[name] += np.array([term.total, term.size])
            weights[name] = np.asarray(term.weight).item()
    metrics = {name: float(total / max(size, 1)) for name, (total, size) in sums.items()}
    return metrics | {"loss": sum(weights[name] * value for name, value in metrics.items())}
