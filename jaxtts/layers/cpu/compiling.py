"""Compiles a large program, such as a training step, to need less memory on a CPU."""

import ctypes
import functools
import gc
import platform
from collections.abc import Callable
from typing import Any

import jax

# XLA's own order starts everything as early as it can, and needs up to half as much again.
_FRUGAL_ORDER: dict[str, Any] = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
_LARGE_BYTES = 20e6  # Of inputs. A smaller program frees too little to be worth a sweep.


def frugal(program: Any, *inputs: Any) -> Callable[..., Any]:
    """For inputs of these shapes. On several hosts, a compiled `pmap` would want other ones."""
    if jax.default_backend() != "cpu" or jax.process_count() > 1 or not _has_the_option():
        return program
    lowered = program.lower(*inputs)
    if sum(x.nbytes for x in jax.tree.leaves(inputs)) < _LARGE_BYTES:
        return lowered.compile(_FRUGAL_ORDER)
    _return_freed_memory()
    compiled = lowered.compile(_FRUGAL_ORDER)
    del lowered
    _return_freed_memory()
    return compiled


def _return_freed_memory() -> None:
    """glibc would keep the gigabytes that tracing and compiling have freed."""
    gc.collect()  # It also makes JAX let go of the host's copies of arrays.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@functools.cache
def _has_the_option() -> bool:
    """Not every jaxlib has. To ask with the real program would trace that twice."""
    try:
        jax.jit(lambda: 0).lower().compile(_FRUGAL_ORDER)
    except jax.errors.JaxRuntimeError:
        return False
    return True
