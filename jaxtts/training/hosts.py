"""What the processes of one run send to each other. With a single process, nothing is sent.

Every process must make these calls in the same order.
"""

import atexit
import contextlib
import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxtts.errors import InputError, JaxttsError, one_line

_MESSAGE_BYTES = 8192  # One size, so that it compiles once.
_MAX_ERROR_LENGTH = 1000
_IS_SHARED = "is_known_to_all_processes"  # An attribute of such errors.
_HEARTBEAT_SECONDS = 30  # A process that is silent for so long is taken for dead.
_LOOPBACK = "127.", "localhost:", "[::1]"


def join(coordinator: str | None, processes: int | None, process: int | None) -> None:
    """Must come before anything that uses a device. Only `auto` looks for a cluster."""
    if coordinator is None and processes is None and process is None:
        return
    if coordinator == "auto" and processes is None and process is None:
        options: dict[str, Any] = {}
    elif coordinator is None or processes is None or process is None:
        raise InputError(
            "Give --coordinator HOST:PORT, --processes and --process together, "
            "or --coordinator auto alone."
        )
    elif not re.fullmatch(r".+:\d+", coordinator):
        raise InputError(f"--coordinator is {coordinator!r}. Give the HOST:PORT of process 0.")
    elif not 0 <= process < processes:
        raise InputError(f"--process is {process}, but must be from 0 to below --processes.")
    else:
        options = {
            "coordinator_address": coordinator,
            "coordinator_bind_address": coordinator if coordinator.startswith(_LOOPBACK) else None,
            "num_processes": processes,
            "process_id": process,
            "cluster_detection_method": "deactivate",
        }
    try:
        jax.distributed.initialize(**options, heartbeat_timeout_seconds=_HEARTBEAT_SECONDS)
    except ValueError:
        raise InputError(
            "No cluster was found here. Give --coordinator HOST:PORT, --processes and --process."
        ) from None
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))  # JAX has just taken it over.


def leave() -> None:
    """Waits until all are leaving. JAX aborts any process that outlives the first without this."""
    if jax.process_count() > 1:
        jax.distributed.shutdown()


def exit_alone_after(error: BaseException) -> None:
    """After an error that the others have not heard of, a process must exit without waiting."""

    def end() -> None:
        sys.stdout.flush()
        os._exit(1)

    if jax.process_count() > 1 and not hasattr(error, _IS_SHARED):
        atexit.register(end)  # It runs before JAX's shutdown, which would hang and then abort.


def is_first() -> bool:
    """The first process writes the logs and the run's record, and keeps the time."""
    return jax.process_index() == 0


def all_gather(value: Any) -> list[Any]:
    """Each process's `value`, which is small and fits in JSON."""
    if jax.process_count() == 1:
        return [value]
    from jax.experimental import multihost_utils

    message = np.frombuffer(json.dumps(value).encode().ljust(_MESSAGE_BYTES), np.uint8)
    return [json.loads(row.tobytes()) for row in multihost_utils.process_allgather(message)]


@contextlib.contextmanager
def barrier() -> Iterator[None]:
    """No process goes on until all have come this far, and an error in one ends them all."""
    try:
        yield
    except (JaxttsError, OSError) as error:
        all_gather([one_line(error)[:_MAX_ERROR_LENGTH], isinstance(error, InputError)])
        setattr(error, _IS_SHARED, True)
        raise
    for process, failure in enumerate(all_gather(None)):
        if failure:
            message, is_input_error = failure
            kind = InputError if is_input_error else JaxttsError
            remote_error = kind(f"In process {process}: {message}")
            setattr(remote_error, _IS_SHARED, True)
            raise remote_error


@contextlib.contextmanager
def main_process_first() -> Iterator[None]:
    """The others wait for the first, and then find what it has written."""
    with barrier():
        if is_first():
            yield
    if not is_first():
        yield
