"""Puts the batches of the next update on the devices while this one runs."""

import concurrent.futures
import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxtts.data.order import BLOCK_STEPS, BatchOrder
from jaxtts.data.stream import stream
from jaxtts.data.table import RawBatch
from jaxtts.training import devices
from jaxtts.training.task import Task, TrainConfig


def _batches_per_step(task: Task) -> int:
    """One that the phases share, and those that only one phase sees."""
    return 1 + sum(phase.own_batches for phase in task.phases)


def batch_order(task: Task, config: TrainConfig) -> BatchOrder:
    """A step's rows hold each of its batches in turn."""
    rows = config.batch_size * _batches_per_step(task)
    return BatchOrder(task.training, rows, config.buckets, config.seed)


def row_layout(task: Task, config: TrainConfig) -> np.ndarray:
    """This process's rows of a step, by device, batch, part and row."""
    batches, parts = _batches_per_step(task), config.accumulate
    rows = devices.process_rows(config.batch_size * batches, batches * parts)
    return devices.shard(rows.reshape(batches, parts, -1), axis=2)


def update_length(config: TrainConfig) -> int:
    return min(config.steps_per_update, BLOCK_STEPS)


def first_updates(task: Task, config: TrainConfig, steps: int) -> list[RawBatch]:
    """The batches of so many steps, as the devices get them. All have the largest shape."""
    order, length = batch_order(task, dataclasses.replace(config, buckets=1)), update_length(config)
    updates = (range(first, first + length) for first in range(0, steps, length))
    return list(stream(task.training, order, updates, row_layout(task, config), "numpy"))


class UpdateBatches(NamedTuple):
    on_devices: RawBatch  # By device, step, batch, part and row.
    padding_shares: np.ndarray  # One for each of the steps that it has batches for.


class Feed:
    _next_step: int
    _pending: concurrent.futures.Future[UpdateBatches]

    def __init__(self, task: Task, config: TrainConfig, step: int) -> None:
        self.order, self._task, self._config = batch_order(task, config), task, config
        self._worker = concurrent.futures.ThreadPoolExecutor(1)
        self._start(step)

    def take(self, step: int) -> UpdateBatches:
        """Waits for the batches of the update that starts at this step."""
        if step != self._next_step:  # The last update was cut short.
            self._stop()
            self._start(step)
        batches = self._pending.result()
        self._next_step += len(batches.padding_shares)
        self._pending = self._worker.submit(self._load, self._next_step)
        return batches

    def close(self) -> None:
        self._stop()
        self._worker.shutdown()

    def _start(self, step: int) -> None:
        layout = row_layout(self._task, self._config)
        self._stream = stream(self._task.training, self.order, self._updates(step), layout)
        self._next_step, self._pending = step, self._worker.submit(self._load, step)
        self._pending.result()  # TensorFlow's start is no part of a step's time.

    def _stop(self) -> None:
        concurrent.futures.wait([self._pending])
        self._stream.close()

    def _step_count(self, first: int) -> int:
        """An update stops where the bucket changes, and where validation or saving is due."""
        config = self._config
        periods = BLOCK_STEPS, config.validate_every, config.save_every, config.keep_every
        return min(update_length(config), *(period - first % period for period in periods))

    def _updates(self, first: int) -> Iterator[list[int]]:
        """A short update is padded with its first step."""
        while True:
            count = self._step_count(first)
            yield [*range(first, first + count), *[first] * (update_length(self._config) - count)]
            first += count

    def _load(self, first: int) -> UpdateBatches:
        raw, count = next(self._stream), self._step_count(first)
        shares = np.zeros(count)
        for name, size in raw.sizes[:1]:  # What the buckets are formed on.
            if (lengths := raw.arrays.get(f"{name}_length")) is not None:
                lengths = np.minimum(lengths[:, :count], size)  # The device may trim a window.
                shares = 1 - lengths.mean(axis=(0, 2, 3, 4)) / max(size, 1)
        return UpdateBatches(devices.place(raw), shares)
