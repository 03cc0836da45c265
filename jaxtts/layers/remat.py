"""Rematerialisation: a block keeps only its inputs, and runs again for its gradient.

Chen et al., "Training deep nets with sublinear memory cost" (2016).
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from flax import nnx

F = TypeVar("F", bound=Callable[..., Any])

_wanted = contextvars.ContextVar("remat", default=False)


@contextlib.contextmanager
def recomputing(wanted: bool) -> Iterator[None]:
    """Applies to what is traced inside."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


def recomputable(function: F) -> F:
    """Marks a block. Its first argument holds every module whose state it changes."""

    @functools.wraps(function)
    def call(modules: Any, *args: Any, **named: Any) -> Any:
        if not _wanted.get():
            return function(modules, *args, **named)
        with recomputing(False):  # A block inside a block would be computed a third time.
            return nnx.remat(lambda own: function(own, *args, **named))(modules)

    return cast(F, call)
