"""Runs a task's losses and predictions on examples, without training."""

import collections
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxtts.data.examples import FILLER, Batch, Examples
from jaxtts.layers import Mode
from jaxtts.training import devices
from jaxtts.training.step import Weights, example_keys, networks_with
from jaxtts.training.task import Task, Term


class Result(NamedTuple):
    id: str
    terms: dict[str, Term]
    arrays: Batch  # The clip's row of the batch, and of the task's prediction.


class Validator:
    """Gives each example its own result, which does not depend on its batch."""

    def __init__(self, task: Task, examples: Examples, batch_size: int) -> None:
        self._task, self._examples = task, examples
        self._sizes = examples.sizes(range(len(examples)))
        count = jax.local_device_count()
        self._rows = -(-min(batch_size, len(examples)) // count) * count
        self._call = devices.parallel(jax.vmap(self._one, (None, 0, None)))

    def __call__(self, weights: Weights, step: int) -> Iterator[Result]:
        """`weights` are replicated."""
        for first in range(0, len(self._examples), self._rows):
            indices = list(range(len(self._examples))[first : first + self._rows])
            batch = self._examples.batch(
                indices + [FILLER] * (self._rows - len(indices)), self._sizes
            )
            outputs = self._call(weights, devices.shard(batch), devices.copies(np.int32(step)))
            terms, predictions = devices.unshard(outputs)
            for row, index in enumerate(indices):
                own = jax.tree.map(lambda x, row=row: x[row], (terms, batch | predictions))
                yield Result(self._examples.ids[index], *own)

    def _one(self, weights: Weights, example: Batch, step: Any) -> tuple[dict[str, Term], Batch]:
        networks = networks_with(self._task, weights)
        batch = jax.tree.map(lambda x: x[None], example)
        keys = example_keys(0, 0, 0, batch["index"])  # The same in every validation.
        terms: dict[str, Term] = {}
        own = self._task.validation_loss
        for loss in [own] if own else [phase.loss for phase in self._task.phases]:
            terms |= loss(networks, batch, Mode(keys, step=step))
        predict = self._task.predict
        predictions = predict(networks, batch, Mode(keys, step=step)) if predict else {}
        return jax.tree.map(jnp.asarray, terms), {name: x[0] for name, x in predictions.items()}


def means(results: Iterable[Mapping[str, Term]]) -> dict[str, float]:
    """Each term's mean over all these examples, and their weighted sum as `loss`."""
    sums: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros(2))
    weights = {}
    for terms in results:
        for name, term in terms.items():
            sums[name] += np.array([term.total, term.size])
            weights[name] = np.asarray(term.weight).item()
    figures = {name: float(total / max(size, 1)) for name, (total, size) in sums.items()}
    return figures | {"loss": sum(weights[name] * value for name, value in figures.items())}
