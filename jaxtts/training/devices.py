"""Everything that knows how work is laid over devices."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxtts.errors import InputError

AXIS = "devices"


def describe() -> str:
    count = jax.local_device_count()
    return f"{count} {jax.local_devices()[0].device_kind} device{'s' * (count > 1)}"


def check_batch_size(batch_size: int) -> None:
    count = jax.local_device_count()
    if batch_size % count:
        lower = batch_size // count * count
        choices = " or ".join(str(size) for size in (lower, lower + count) if size)
        raise InputError(
            f"A batch of {batch_size} does not divide among {count} devices. "
            f"Set --batch_size to {choices}."
        )


def parallel(function: Callable[..., Any], *, donate_first: bool = False) -> Callable[..., Any]:
    return jax.pmap(function, axis_name=AXIS, donate_argnums=(0,) if donate_first else ())


def copies(tree: Any) -> Any:
    """Host arrays with a copy for each device."""
    count = jax.local_device_count()
    return jax.tree.map(lambda x: np.broadcast_to(x, (count, *np.shape(x))), tree)


def replicate(tree: Any) -> Any:
    """Copies placed as a parallel function's results are, so that it compiles only once."""
    return jax.pmap(lambda placed: placed, axis_name=AXIS)(jax.tree.map(np.array, copies(tree)))


def unreplicate(tree: Any) -> Any:
    """One copy, on the host. It is no view of a buffer that the next update will reuse."""
    return jax.tree.map(lambda x: np.array(x.addressable_data(0)).reshape(x.shape[1:]), tree)


def shard(tree: Any, axis: int = 0) -> Any:
    """Deals the examples along `axis` out to the devices."""

    def deal(x: np.ndarray) -> np.ndarray:
        count = jax.local_device_count()
        parts = x.reshape(*x.shape[:axis], count, x.shape[axis] // count, *x.shape[axis + 1 :])
        return np.moveaxis(parts, axis, 0)

    return jax.tree.map(deal, tree)


def unshard(tree: Any) -> Any:
    return jax.tree.map(lambda x: np.asarray(x).reshape(-1, *x.shape[2:]), tree)


def places(rows: int) -> jax.Array:
    """Inside a parallel function, where this device's rows are in the whole batch."""
    return jax.lax.axis_index(AXIS) * rows + np.arange(rows)
