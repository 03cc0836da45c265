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


def _batches_per_step(task: Task) -> int:
    """One that the phases share, and those that only one phase sees."""
    return 1 + sum(phase.own_batches for phase in task.phases)


def batch_order(task: Task, config: TrainConfig) -> BatchOrder:
    """A step's rows hold each of its batches in turn."""
    rows = config.batch_size * _batches_per_step(task)
    return BatchOrder(task.training, rows, config.buckets, config.seed)


def update_length(config: TrainConfig) -> int:
    return min(config.steps_per_update, BLOCK_STEPS)


def stack_batches(steps: Sequence[Batch], task: Task, config: TrainConfig) -> Batch:
    """By device, step, batch, part and row. A short update is padded with its first step."""

    def stack(*arrays: np.ndarray) -> np.ndarray:
        batches, parts = _batches_per_step(task), config.accumulate
        rows = len(arrays[0]) // (batches * parts)
        return np.stack(arrays).reshape(len(arrays), batches, parts, rows, *arrays[0].shape[1:])

    padding = [steps[0]] * (update_length(config) - len(steps))
    return devices.shard(jax.tree.map(stack, *steps, *padding), axis=3)


class UpdateBatches(NamedTuple):
    on_devices: Batch
    steps: list[Batch]  # This process's rows, on the host.


class Feed:
    def __init__(self, task: Task, config: TrainConfig, step: int) -> None:
        self.order, self._task, self._config = batch_order(task, config), task, config
        parts = _batches_per_step(task) * config.accumulate
        rows = devices.process_rows(self.order.batch_size, parts).ravel()
        self._stream = stream(task.training, self.order, step, update_length(config), rows)
        self._first, self._buffer = step, [next(self._stream)]
        self._worker = concurrent.futures.ThreadPoolExecutor(1)
        self._pending = self._worker.submit(self._load, step)

    def take(self, max_steps: float) -> UpdateBatches:
        """Waits for the next update's batches."""
        on_devices, steps = self._pending.result()
        steps = steps[: int(min(max_steps, len(steps)))]
        self._pending = self._worker.submit(self._load, self._first + len(steps))
        return UpdateBatches(on_devices, steps)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._stream.close()

    def _load(self, first: int) -> UpdateBatches:
        """An update stops where the bucket changes, and where validation or saving is due."""
        config = self._config
        periods = BLOCK_STEPS, config.validate_every, config.save_every, config.keep_every
        count = min(update_length(config), *(period - first % period for period in periods))
        self._first, self._buffer = first, self._buffer[first - self._first :]
        self._buffer += [next(self._stream) for _ in range(count - len(self._buffer))]
        steps = self._buffer[:count]
        return UpdateBatches(devices.place(stack_batches(steps, self._task, config)), steps)
