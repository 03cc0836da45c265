"""Checks a command line against a function. fire writes the help, and reads no arguments.

Left to itself, fire reads "Hello, world" as a tuple and 1e3 as a number, and reports an unknown
flag only after the function has run.
"""

import difflib
import functools
import inspect
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxtts.config import parse
from jaxtts.errors import InputError, suggest
from jaxtts.io.paths import as_path

_FLAG = re.compile(r"(?:--([A-Za-z][\w.-]*)|-([a-z]))(?:=(.*))?", re.DOTALL)
_Parameter = inspect.Parameter


def checked(command: Callable[..., Any], words: Sequence[str]) -> Callable[[], Any]:
    """The call that the words ask for, with each value in its parameter's type."""
    parameters = list(inspect.signature(command).parameters.values())
    kinds = {parameter.name: parameter.annotation for parameter in parameters}
    rest = next((p for p in parameters if p.kind is _Parameter.VAR_POSITIONAL), None)
    takes_settings = any(p.kind is _Parameter.VAR_KEYWORD for p in parameters)
    named = {p.name: p for p in parameters if p is not rest and p.kind is not p.VAR_KEYWORD}
    loose, given = _split(words, {name: kinds[name] is bool for name in named})
    repeated = {name: tuple(given[name]) for name in given if kinds.get(name) == tuple[str, ...]}
    flags = {name: values[0] for name, values in given.items()}
    for name in (name for name in given if len(given[name]) > 1 and name not in repeated):
        raise InputError(f"--{name} is given twice. Give it once.")

    for name in flags.keys() - named.keys():
        # Settings are checked by their config, but one that is nearly a flag is a slip.
        if not takes_settings or (
            "." not in name and difflib.get_close_matches(name, named, 1, 0.75)
        ):
            raise InputError(f"There is no flag --{name}. {suggest(name, named, '--')}")
    for parameter in named.values():
        by_place = parameter.kind is _Parameter.POSITIONAL_OR_KEYWORD
        if parameter.name not in flags and by_place and loose:
            flags[parameter.name] = loose.pop(0)
        elif parameter.name not in flags and parameter.default is _Parameter.empty:
            shown = parameter.name.upper() if by_place else f"--{parameter.name}"
            raise InputError(f"{command.__name__} needs {shown}. Add it, or see --help.")
    if loose and rest is None:
        raise InputError(f"There is no place for {loose[0]!r}. Put text with spaces in quotes.")

    def typed(name: str, value: str) -> Any:
        if not value and name != "text":
            raise InputError(f"--{name} is empty. Give it a value.")
        is_parsed = name in named and name not in repeated
        parsed = parse(f"--{name}", value, kinds[name]) if is_parsed else value
        if isinstance(parsed, float) and not math.isfinite(parsed):
            raise InputError(f"--{name} is {value!r}, but must be a number.")
        return parsed

    values = {name: typed(name, value) for name, value in flags.items()} | repeated
    by_place_names = [name for name, p in named.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    first = [values.pop(name, named[name].default) for name in by_place_names]
    return functools.partial(command, *first, *loose, **values)


def _split(
    words: Sequence[str], switches: dict[str, bool]
) -> tuple[list[str], dict[str, list[str]]]:
    """The words without a flag, and the flags' values. `switches` says which flags need none."""
    loose: list[str] = []
    flags: dict[str, list[str]] = {}
    waiting = list(words)
    while waiting:
        word = waiting.pop(0)
        if word == "--":
            return loose + waiting, flags
        if not (match := _FLAG.fullmatch(word)):
            loose.append(word)
            continue
        long_name, letter, value = match.groups()
        name = (long_name or letter).replace("-", "_")
        if letter and len(starting := [n for n in switches if n.startswith(name)]) == 1:
            name = starting[0]  # fire's help offers the first letter alone.
        if value is None:
            has_value = waiting and not switches.get(name) and not _FLAG.fullmatch(waiting[0])
            if not has_value and switches.get(name) is False:
                raise InputError(f"--{name} needs a value. Write --{name}=VALUE.")
            value = waiting.pop(0) if has_value else "true"
        flags.setdefault(name, []).append(value)
    return loose, flags


def path_or_none(text: str | None) -> Path | None:
    return None if text is None else as_path(text)
