"""The tf.data pipeline that reads and pads batches ahead of the training step."""

import contextlib
import functools
import os
from collections.abc import Generator
from typing import Any

import numpy as np

from jaxtts.data.examples import Batch, Examples
from jaxtts.data.order import BatchOrder
from jaxtts.workarounds import quiet_tensorflow

_NO_END = 1 << 62


def stream(
    examples: Examples, order: BatchOrder, start: int, ahead: int, rows: np.ndarray | None = None
) -> Generator[Batch, None, None]:
    """The batches of step `start` and on, with `ahead` of them kept ready. It reads only `rows`."""
    tf = _tensorflow()
    rows = np.arange(order.batch_size) if rows is None else rows

    def fetch(step: int) -> Batch:
        sizes = order.sizes[order.bucket(step)]
        return examples.batch(order.indices(step)[rows], sizes, (order.seed, step), rows)

    first = fetch(start)
    failures: list[Exception] = []

    def fetch_flat(step: np.int64) -> list[np.ndarray]:
        try:
            batch = fetch(int(step))
        except Exception as error:  # TensorFlow would bury it in an error of its own.
            failures.append(error)
            batch = first
        return [batch[name] for name in first]

    dtypes = [array.dtype for array in first.values()]
    dataset = tf.data.Dataset.range(start, _NO_END).map(
        lambda step: tf.numpy_function(fetch_flat, [step], dtypes, stateful=False),
        num_parallel_calls=min(max((os.cpu_count() or 1) // 2, 1), 8),
        deterministic=True,
    )
    # Nothing here is tuned, and closing may wait up to a minute for the tuner's thread to wake.
    options = tf.data.Options()
    options.autotune.enabled = False
    for arrays in dataset.prefetch(ahead).with_options(options).as_numpy_iterator():
        if failures:
            raise failures[0]
        yield dict(zip(first, arrays, strict=True))


@functools.cache
def _tensorflow() -> Any:
    """TensorFlow, quiet, and away from the accelerator."""
    quiet_tensorflow()
    import tensorflow as tf

    with contextlib.suppress(RuntimeError):  # The user's own code has started TensorFlow.
        tf.config.set_visible_devices([], "GPU")
    return tf
