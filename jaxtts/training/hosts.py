"""What the processes of one run say to each other. With a single process, nothing is sent.

Every process must make these calls in the same order.
"""

import atexit
import contextlib
import json
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxtts.errors import InputError, JaxttsError, one_line

_MESSAGE_BYTES = 8192  # One size, so that it compiles once.
_LONGEST_ERROR = 1000
_IS_SHARED = "is_known_to_all_processes"  # An attribute of such errors.
_SECONDS_OF_SILENCE = 30  # After which a process is taken for dead.


def join(coordinator: str | None, processes: int | None, process: int | None) -> None:
    """Must come before anything that uses a device. Only `auto` looks for a cluster."""
    if coordinator is None and processes is None and process is None:
        return
    if coordinator == "auto" and processes is None and process is None:
        given: dict[str, Any] = {}
    elif coordinator is None or processes is None or process is None:
        raise InputError(
            "Give --coordinator HOST:PORT, --processes and --process together, "
            "or --coordinator auto alone."
        )
    elif not coordinator.rpartition(":")[0] or not coordinator.rpartition(":")[2].isdigit():
        raise InputError(f"--coordinator is {coordinator!r}. Give the HOST:PORT of process 0.")
    elif not 0 <= process < processes:
        raise InputError(f"--process is {process}, but must be from 0 to below --processes.")
    else:
        given = {
            "coordinator_address": coordinator,
            "coordinator_bind_address": coordinator if _is_loopback(coordinator) else None,
            "num_processes": processes,
            "process_id": process,
            "cluster_detection_method": "deactivate",
        }
    try:
        jax.distributed.initialize(**given, heartbeat_timeout_seconds=_SECONDS_OF_SILENCE)
    except ValueError:
        raise InputError(
            "No cluster was found here. Give --coordinator HOST:PORT, --processes and --process."
        ) from None
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))  # JAX has just taken it over.


def _is_loopback(address: str) -> bool:
    return address.startswith(("127.", "localhost:", "[::1]"))


def leave() -> None:
    """Waits until all are leaving. JAX aborts any process that outlives the first without this."""
    if jax.process_count() > 1:
        jax.distributed.shutdown()


def desert(error: BaseException) -> None:
    """After an error that the others have not heard of, a process must exit without waiting."""

    def end() -> None:
        sys.stdout.flush()
        os._exit(1)

    if jax.process_count() > 1 and not hasattr(error, _IS_SHARED):
        atexit.register(end)  # It runs before JAX's farewell, which would hang and then abort.


def is_first() -> bool:
    """The first process writes the logs and the run's record, and keeps the time."""
    return jax.process_index() == 0


def gathered(value: Any) -> list[Any]:
    """Each process's `value`, which is small and fits in JSON."""
    if jax.process_count() == 1:
        return [value]
    from jax.experimental import multihost_utils

    message = np.frombuffer(json.dumps(value).encode().ljust(_MESSAGE_BYTES), np.uint8)
    return [json.loads(row.tobytes()) for row in multihost_utils.process_allgather(message)]


@contextlib.contextmanager
def together() -> Iterator[None]:
    """No process goes on until all have come this far, and an error in one ends them all."""
    try:
        yield
    except (JaxttsError, OSError) as error:
        gathered([one_line(error)[:_LONGEST_ERROR], isinstance(error, InputError)])
        setattr(error, _IS_SHARED, True)
        raise
    for process, failure in enumerate(gathered(None)):
        if failure:
            kind = InputError if failure[1] else JaxttsError
            told = kind(f"In process {process}: {failure[0]}")
            setattr(told, _IS_SHARED, True)
            raise told


@contextlib.contextmanager
def first_alone() -> Iterator[None]:
    """The others wait for the first, and then find what it has written."""
    if not is_first():
        with together():
            pass
    with together() if is_first() else contextlib.nullcontext():
        yield
