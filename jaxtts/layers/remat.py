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
_wanted = contextvars.ContextVar[bool | None]("remat", default=False)


@contextlib.contextmanager
def recomputing(wanted: bool | None) -> Iterator[None]:
    """Applies to what is traced inside."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


def cheap(function: F) -> F:
    """Marks work that is quicker to do again than to keep. Its block may do that already."""
    return function if _wanted.get() is None else cast(F, jax.checkpoint(function))


def recomputable(function: F) -> F:
    """Marks a block. Its first argument holds every module whose state it changes."""

    @functools.wraps(function)
    def call(modules: Any, *args: Any, **named: Any) -> Any:
        if not _wanted.get():
            return function(modules, *args, **named)
        with recomputing(None):  # A block inside a block would be computed a third time.
            return nnx.remat(lambda own: function(own, *args, **named))(modules)

    return cast(F, call)
