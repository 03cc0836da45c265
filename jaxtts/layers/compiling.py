"""Compiles a large program, such as a training step, to need less memory on a CPU."""

import contextlib
import ctypes
import platform
from typing import Any

import jax

# XLA's own order starts everything as early as it can, and needs up to half as much again.
_FRUGAL_ORDER = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}


def frugally(lowered: Any) -> Any:
    compiled = None
    if jax.default_backend() == "cpu":
        with contextlib.suppress(jax.errors.JaxRuntimeError):  # Not every jaxlib has the option.
            compiled = lowered.compile(_FRUGAL_ORDER)
    compiled = compiled or lowered.compile()
    if platform.libc_ver()[0] == "glibc":  # It would keep the gigabytes that the compiler freed.
        ctypes.CDLL(None).malloc_trim(0)
    return compiled
