"""Puts the batches of the next update on the devices while this one runs."""

import concurrent.futures
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxtts.data.examples import Batch
from jaxtts.data.order import BLOCK_STEPS, BatchOrder
from jaxtts.data.stream import stream
from jaxtts.training import devices
from jaxtts.training.task import Task, TrainConfig


def _draws(task: Task) -> int:
    """The batch that phases share, and those that are a phase's own."""
    return 1 + sum(phase.own_batches for phase in task.phases)


def batch_order(task: Task, config: TrainConfig) -> BatchOrder:
    """A step's rows hold each of its batches in turn."""
    rows = config.batch_size * _draws(task)
    return BatchOrder(task.training, rows, config.buckets, config.seed)


def update_length(config: TrainConfig) -> int:
    return min(config.steps_per_update, BLOCK_STEPS)


def stacked(steps: Sequence[Batch], task: Task, config: TrainConfig) -> Batch:
    """By device, step, batch, part and row. The first step stands in for those that are lacking."""

    def stack(*rows: np.ndarray) -> np.ndarray:
        parts = len(rows), _draws(task), config.accumulate
        shape = *parts, len(rows[0]) // (parts[1] * parts[2]), *rows[0].shape[1:]
        return np.stack(rows).reshape(shape)

    idle = [steps[0]] * (update_length(config) - len(steps))
    return devices.shard(jax.tree.map(stack, *steps, *idle), axis=3)


class Load(NamedTuple):
    placed: Batch
    steps: list[Batch]  # This process's rows, on the host.


class Feed:
    def __init__(self, task: Task, config: TrainConfig, step: int) -> None:
        self.order, self._task, self._config = batch_order(task, config), task, config
        rows = devices.own_rows(self.order.batch_size, _draws(task) * config.accumulate).ravel()
        self._stream = stream(task.training, self.order, step, update_length(config), rows)
        self._first, self._read = step, [next(self._stream)]
        self._worker = concurrent.futures.ThreadPoolExecutor(1)
        self._coming = self._worker.submit(self._load, step)

    def take(self, most: float) -> Load:
        """Waits for the next update's batches, which are no more than `most`."""
        placed, steps = self._coming.result()
        steps = steps[: int(min(most, len(steps)))]
        self._coming = self._worker.submit(self._load, self._first + len(steps))
        return Load(placed, steps)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._stream.close()

    def _load(self, first: int) -> Load:
        """An update stops where the bucket changes, and where a chore is due."""
        config = self._config
        periods = BLOCK_STEPS, config.validate_every, config.save_every, config.keep_every
        count = min(update_length(config), *(period - first % period for period in periods))
        self._first, self._read = first, self._read[first - self._first :]
        self._read += [next(self._stream) for _ in range(count - len(self._read))]
        steps = self._read[:count]
        return Load(devices.place(stacked(steps, self._task, config)), steps)
