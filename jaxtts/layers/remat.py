"""Rematerialisation: a block keeps only its inputs, and runs again for its gradient.

Chen et al., "Training deep nets with sublinear memory cost" (2016).
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import jax
from flax import nnx

F = TypeVar("F", bound=Callable[..., Any])

# None inside a block that is computed again.
_enabled = contextvars.ContextVar[bool | None]("remat", default=False)


@contextlib.contextmanager
def recomputing(enabled: bool | None) -> Iterator[None]:
    """Applies to what is traced inside."""
    token = _enabled.set(enabled)
    try:
        yield
    finally:
        _enabled.reset(token)


def always_remat(function: F) -> F:
    """For work that is quicker to do again than to keep. A recomputed block does that already."""
    return function if _enabled.get() is None else cast(F, jax.checkpoint(function))


def recomputable(function: F) -> F:
    """Marks a block. Its first argument holds every module whose state it changes."""

    @functools.wraps(function)
    def call(modules: Any, *args: Any, **kwargs: Any) -> Any:
        if not _enabled.get():
            return function(modules, *args, **kwargs)
        with recomputing(None):  # A block inside a block would be computed a third time.
            return nnx.remat(lambda inner: function(inner, *args, **kwargs))(modules)

    return cast(F, call)
