"""An object that lives in a process of its own, so that its memory and threads are its own."""

import concurrent.futures
import importlib
import multiprocessing
import resource
import sys
import time
from typing import Any

_held: list[Any] = []  # In the worker.


class Worker:
    """A new process starts with its parent's peak of memory, so the parent must stay small."""

    def __init__(self) -> None:
        self._pool = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: Any) -> None:
        self._pool.shutdown()

    def hold(self, module: str, name: str, *args: Any, **named: Any) -> "Worker":
        """Keeps what `module.name(...)` returns. Only the worker imports the module."""
        self._pool.submit(_hold, module, name, args, named).result()
        return self

    def call(self, method: str, *args: Any) -> Any:
        return self._pool.submit(_call, method, args).result()

    def timed(self, method: str, *args: Any) -> tuple[float, Any]:
        """The seconds that a call takes, and its result."""
        time.sleep(0.3)  # Another worker's threads spin for a while after their work.
        began = time.perf_counter()
        result = self.call(method, *args)
        return time.perf_counter() - began, result

    def turn(self, method: str) -> float:
        """For a method that times itself."""
        return self.timed(method)[1]

    def peak_bytes(self) -> int:
        """The most memory that the process has held."""
        usage = self._pool.submit(resource.getrusage, resource.RUSAGE_SELF).result()
        return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _hold(module: str, name: str, args: tuple, named: dict[str, Any]) -> None:
    _held[:] = [getattr(importlib.import_module(module), name)(*args, **named)]


def _call(method: str, args: tuple) -> Any:
    try:
        return getattr(_held[0], method)(*args)
    except Exception as error:  # Not every library's error can be sent between processes.
        raise RuntimeError(f"{type(error).__name__}: {error}") from error
