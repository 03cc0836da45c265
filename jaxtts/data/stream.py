"""The input pipeline: it gathers the batches of each update, ahead of the training step.

A table's blocks are gathered by tf.data, or by NumPy where TensorFlow is absent. Both follow one
plan, and so give the same batches.
"""

import concurrent.futures
import contextlib
import functools
import importlib.util
import itertools
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, Literal

import jax
import numpy as np

from jaxtts.data.examples import Examples
from jaxtts.data.order import BatchOrder
from jaxtts.data.table import Batch, RawBatch, Table
from jaxtts.workarounds import quiet_tensorflow

Counts = dict[str, int]  # Of the blocks in a window, by column.
Gather = Callable[[Batch, Sequence[Counts]], Generator[Batch, None, None]]

_PLANNED_UPDATES = 200  # At a time.
_MOST_THREADS = 8


def stream(
    examples: Examples,
    order: BatchOrder,
    updates: Iterator[Sequence[int]],
    layout: np.ndarray,
    library: Literal["tensorflow", "numpy"] = "tensorflow",
) -> Generator[RawBatch, None, None]:
    """The batches of each update, which is a list of steps that share a bucket.

    `layout` holds the rows of a step that this process reads, by device and then as the step wants
    them. The results are in that shape, with the steps as their second axis.
    """
    if not (table := examples._table):
        yield from _loaded_in_python(examples, order, updates, layout)
        return
    has_tf = library == "tensorflow" and importlib.util.find_spec(library)
    gather = _tf_gather(table) if has_tf else _numpy_gather(table)
    counts = [table.block_counts(sizes) for sizes in order.sizes]
    while steps := list(itertools.islice(updates, _PLANNED_UPDATES)):
        blocks, notes = _plan(table, order, np.array(steps), layout)
        buckets = [order.bucket(first) for first, *_ in steps]
        with contextlib.closing(gather(blocks, [counts[n] for n in buckets])) as gathered:
            for number, arrays in enumerate(gathered):
                table.release()
                arrays |= {name: values[number] for name, values in notes.items()}
                yield RawBatch(arrays, tuple(order.sizes[buckets[number]].items()))


def _plan(
    table: Table, order: BatchOrder, steps: np.ndarray, layout: np.ndarray
) -> tuple[Batch, Batch]:
    """What `Table.locate` gives, by update, device, step and row."""

    def by_row(of_step: Callable[[int], np.ndarray]) -> np.ndarray:
        rows = np.array([[of_step(step) for step in update] for update in steps.tolist()])
        return rows[:, :, layout].swapaxes(1, 2)

    indices, draws = by_row(order.indices), by_row(order.draws)
    blocks, notes = table.locate(indices.ravel(), draws.reshape(indices.size, -1).T)
    notes["index"] = indices.ravel().astype(np.int32)
    return jax.tree.map(lambda x: x.reshape(*indices.shape, *x.shape[1:]), (blocks, notes))


def _numpy_gather(table: Table) -> Gather:
    def gather(blocks: Batch, counts: Sequence[Counts]) -> Generator[Batch, None, None]:
        for number, count in enumerate(counts):
            yield table.gather({name: places[number] for name, places in blocks.items()}, count)

    return gather


def _tf_gather(table: Table) -> Gather:
    """`Table.gather` in native operations, which hold no lock, for several updates at once."""
    tf = _tensorflow()
    columns = {  # Through DLPack, a tensor shares the mapped files' memory.
        name: tf.experimental.dlpack.from_dlpack(column.blocks.__dlpack__())
        if column.mapping
        else tf.constant(column.blocks)
        for name, column in table.columns.items()
    }

    @tf.function(autograph=False)
    def one_update(blocks: Batch, counts: Batch) -> Batch:
        arrays = {}
        for name, column in columns.items():
            first, lowest, highest = tf.split(blocks[name], 3, axis=-1)
            places = tf.minimum(tf.maximum(first + tf.range(counts[name]), lowest), highest)
            arrays[name] = tf.gather(column, places)
        return arrays

    options = tf.data.Options()
    options.autotune.enabled = False  # Closing may wait a minute for the tuner's thread to wake.
    options.threading.max_intra_op_parallelism = 1

    def gather(blocks: Batch, counts: Sequence[Counts]) -> Generator[Batch, None, None]:
        by_column = {name: np.array([count[name] for count in counts]) for name in columns}
        dataset = tf.data.Dataset.from_tensor_slices((blocks, by_column))
        dataset = dataset.map(one_update, num_parallel_calls=_threads(), deterministic=True)
        yield from dataset.with_options(options).as_numpy_iterator()

    return gather


def _loaded_in_python(
    examples: Examples, order: BatchOrder, updates: Iterator[Sequence[int]], layout: np.ndarray
) -> Iterator[RawBatch]:
    rows = layout.ravel()

    def read(step: int) -> RawBatch:
        indices, sizes = order.indices(step)[rows], order.sizes[order.bucket(step)]
        return examples._read(indices, sizes, (order.seed, step), rows)

    def stack(*arrays: np.ndarray) -> np.ndarray:
        return np.stack([x.reshape(*layout.shape, *x.shape[1:]) for x in arrays], axis=1)

    with concurrent.futures.ThreadPoolExecutor(max(_threads() // 2, 1)) as pool:
        for steps in updates:
            distinct = sorted(set(steps))
            batches = dict(zip(distinct, pool.map(read, distinct), strict=True))
            yield jax.tree.map(stack, *map(batches.get, steps))


def _threads() -> int:
    return min(os.cpu_count() or 1, _MOST_THREADS)


@functools.cache
def _tensorflow() -> Any:
    """TensorFlow, quiet, and away from the accelerator."""
    quiet_tensorflow()
    # With a pool of memory, a batch costs a quarter as much: fresh pages each need a fault.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    import tensorflow as tf

    with contextlib.suppress(RuntimeError):  # The user's own code has started TensorFlow.
        tf.config.set_visible_devices([], "GPU")
    return tf
