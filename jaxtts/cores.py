"""Shares the NumPy work of one sentence between two cores.

BLAS's own threads would share only the matrix products, and those of speaking are small: the
threads spin between them, and on a busy machine each product waits for one that is not running.
How work is cut depends on neither the machine nor the timing, so nor does the result.
"""

import concurrent.futures
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import threadpoolctl

_LEAST_HALF = 48  # Frames. Fewer are done before a second thread would help.

_lock = threading.Lock()
_before: list[list[int]] = []  # The threads that each caller inside found. The first is the user's.


def _both(first: Callable[[], Any], second: Callable[[], Any]) -> tuple[Any, Any]:
    with one_blas_thread():
        try:
            later = _helpers(os.getpid()).submit(second)
        except RuntimeError:  # The main thread has ended, and Python takes no more work.
            return first(), second()
        return first(), second() if later.cancel() else later.result()


@functools.cache
def _helpers(process: int) -> concurrent.futures.Executor:
    """A forked process has none of its parent's threads."""
    return concurrent.futures.ThreadPoolExecutor(os.cpu_count(), "jaxtts")


def in_halves(work: Callable[[int, int], np.ndarray], frames: int, reach: int) -> np.ndarray:
    """`work(0, frames)`, which gives a row for each frame from the frames within `reach` of it."""
    half = frames // 2
    if half < max(_LEAST_HALF, 2 * reach):
        with one_blas_thread():
            return work(0, frames)
    early, late = _both(lambda: work(0, half + reach), lambda: work(half - reach, frames))
    return np.concatenate([early[:half], late[reach:]])


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last caller leaves."""
    with _lock:
        _before.append([library.num_threads for library in _libraries()])
        _set_threads([1] * len(_libraries()))
    try:
        yield
    finally:
        with _lock:
            _set_threads(_before.pop())


def _set_threads(counts: list[int]) -> None:
    for library, count in zip(_libraries(), counts, strict=True):
        library.set_num_threads(count)
        if hasattr(library, "clear_controlling_thread"):  # Or only this thread could set it again.
            library.clear_controlling_thread()


@functools.cache
def _libraries() -> list[Any]:
    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
