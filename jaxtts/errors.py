"""The errors that jaxtts raises on purpose. Each message is one line: what, why, and the cure."""

import difflib
from collections.abc import Iterable


class JaxttsError(Exception):
    """Something that the user can put right. Commands print it without a traceback."""

    exit_code = 1


class InputError(JaxttsError):
    """A file, flag, setting or text is wrong."""

    exit_code = 2


class TrainingError(JaxttsError):
    """A run diverged."""


def one_line(error: JaxttsError | OSError) -> str:
    if isinstance(error, JaxttsError):
        return str(error)
    place = error.filename or "A file could not be used"
    return f"{place}: {error.strerror or error}. Check the path and the disk, and run again."


def suggest(name: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the nearest known name, or lists them if none is near."""
    names = sorted(known)
    last = name.rpartition(".")[2]
    near = [other for other in names if other.endswith(f".{last}")][:3]
    near = near or difflib.get_close_matches(name, names, n=1)
    if near:
        return f"Did you mean {' or '.join(prefix + other for other in near)}?"
    return f"Choose from: {', '.join(prefix + other for other in names)}."


def counted(count: int, noun: str) -> str:
    """As in "1 clip" and "2 clips"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some(items: Iterable[str], limit: int = 8) -> str:
    """The first few items, and how many more there are."""
    items = list(items)
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more
