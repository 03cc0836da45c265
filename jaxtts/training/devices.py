"""Everything that knows how work is laid over devices.

A batch is cut into equal runs of rows: one for each process, and within that one for each of its
devices. Arrays here have a first axis for this process's devices.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxtts.errors import InputError, counted

AXIS = "devices"


def describe() -> str:
    count, processes = jax.device_count(), jax.process_count()
    kind = counted(count, f"{jax.local_devices()[0].device_kind} device")
    return f"{kind} in {processes} processes" if processes > 1 else kind


def check_batch_size(batch_size: int, parts: int = 1) -> None:
    count = jax.device_count()
    if batch_size % (unit := count * parts):
        lower = batch_size // unit * unit
        choices = " or ".join(str(size) for size in (lower, lower + unit) if size)
        cut = f" in {parts} parts (--accumulate)" if parts > 1 else ""
        raise InputError(
            f"A batch of {batch_size}{cut} does not divide among {counted(count, 'device')}. "
            f"Set --batch_size to {choices}."
        )


def whole_rows(rows: int) -> int:
    """The smallest batch of at least this size that divides among the devices."""
    return -(-rows // jax.device_count()) * jax.device_count()


def process_rows(rows: int, parts: int = 1) -> np.ndarray:
    """Which rows this process reads, in each of `parts` batches that lie end to end."""
    return np.arange(rows).reshape(parts, jax.process_count(), -1)[:, jax.process_index()]


def pmap(function: Callable[..., Any], *, donate_first: bool = False) -> Any:
    return jax.pmap(function, axis_name=AXIS, donate_argnums=(0,) if donate_first else ())


def broadcast(tree: Any) -> Any:
    """Host arrays with a copy for each device."""
    count = jax.local_device_count()
    return jax.tree.map(lambda x: np.broadcast_to(x, (count, *np.shape(x))), tree)


def replicate(tree: Any) -> Any:
    """Copies placed as `pmap`'s results are, so that the update compiles only once."""
    placed = jax.tree.map(lambda x: place(np.array(x)).block_until_ready(), broadcast(tree))
    return pmap(lambda same: same, donate_first=True)(placed)


def unreplicate(tree: Any) -> Any:
    """One copy, on the host. It is no view of a buffer that the next update will reuse."""
    return jax.tree.map(lambda x: np.array(x.addressable_data(0)).reshape(x.shape[1:]), tree)


def shard(tree: Any, axis: int = 0) -> Any:
    """Splits the examples along `axis` among the devices."""

    def split(x: np.ndarray) -> np.ndarray:
        count = jax.local_device_count()
        parts = x.reshape(*x.shape[:axis], count, x.shape[axis] // count, *x.shape[axis + 1 :])
        return np.moveaxis(parts, axis, 0)

    return jax.tree.map(split, tree)


def place(sharded: Any) -> Any:
    """Starts to copy each device's share to it."""
    mesh = Mesh(np.array(jax.local_devices()), (AXIS,))
    return jax.device_put(sharded, NamedSharding(mesh, PartitionSpec(AXIS)))


def unshard(tree: Any) -> Any:
    return jax.tree.map(lambda x: np.concatenate(np.asarray(x)), tree)


def to_global(tree: Any) -> Any:
    """Host arrays that every process holds, as arrays of them all. Orbax then shares the work."""
    if jax.process_count() == 1:
        return tree
    sharding = NamedSharding(Mesh(np.array(jax.devices()), (AXIS,)), PartitionSpec())
    return jax.tree.map(lambda x: jax.make_array_from_process_local_data(sharding, x), tree)
