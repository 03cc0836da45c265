"""Keeps NumPy's matrix products on one thread.

Those of speaking are small. BLAS's other threads would spin between them, and on a busy machine
each product would wait for a thread that is not running.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import threadpoolctl

_lock = threading.Lock()
_limits: list[Any] = []  # One for each caller that is inside. Only the first knows what was before.


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last caller leaves."""
    with _lock:
        _limits.append(_libraries().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()


@functools.cache
def _libraries() -> Any:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")
