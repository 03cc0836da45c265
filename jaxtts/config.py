"""Settings are frozen dataclasses. This module bounds, overrides, stores and compares them."""

import dataclasses
import json
import math
import re
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from jaxtts.errors import InputError, suggest

C = TypeVar("C")

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def at_least(low: float, default: Any) -> Any:
    """A field that may equal `low`. Other number fields must be above zero."""
    return dataclasses.field(default=default, metadata={"range": (low, math.inf)})


def below(high: float, default: Any) -> Any:
    """A field above zero that has a limit."""
    return dataclasses.field(default=default, metadata={"range": (None, high)})


def fraction(default: float) -> Any:
    """A field from 0 up to, but not including, 1."""
    return dataclasses.field(default=default, metadata={"range": (0, 1)})


@dataclasses.dataclass(frozen=True)
class Config:
    """Refuses a number outside its field's range."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            for value in _leaves(getattr(self, field.name)):
                if isinstance(value, tuple):
                    raise InputError(f"{field.name} is empty. Give it at least one number.")
                if isinstance(value, int | float) and not isinstance(value, bool):
                    _check_range(field.name, value, *field.metadata.get("range", (None, math.inf)))


def _check_range(name: str, value: float, low: float | None, high: float) -> None:
    """Without `low`, the value must be above zero."""
    if not (0 < value < high if low is None else low <= value < high):
        lower = "a number above 0" if low is None else f"at least {low}"
        upper = f" and below {high}" if high < math.inf else ""
        raise InputError(f"{name} is {value}, but must be {lower}{upper}.")


def check_positive(name: str, value: float, limit: float = math.inf) -> None:
    _check_range(name, value, None, limit)


def _leaves(value: Any) -> list[Any]:
    """The items of nested tuples. An empty tuple counts as one."""
    is_nested = isinstance(value, tuple) and value
    return [leaf for item in value for leaf in _leaves(item)] if is_nested else [value]


def parse(name: str, value: Any, kind: Any) -> Any:
    """Converts `value`, which may be text as typed, to the annotated type `kind`."""
    options = typing.get_args(kind)
    if typing.get_origin(kind) is Literal:
        if value not in options:
            raise InputError(f"{name} cannot be {value!r}. {suggest(str(value), options)}")
        return value
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        if value is None or (options[0] is not str and str(value).lower() == "none"):
            return None
        return parse(name, value, options[0])
    if typing.get_origin(kind) is tuple:
        return tuple(parse(name, item, options[0]) for item in _items(name, value))
    try:
        if kind is bool:
            return _BOOLEANS[str(value).lower()]
        if value is None or isinstance(value, bool | list | tuple | dict):
            raise TypeError(value)
        if kind is int and float(value) != int(float(value)):
            raise ValueError(value)
        return int(float(value)) if kind is int else kind(value)
    except (KeyError, ValueError, TypeError, OverflowError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}.get(kind, "text")
        raise InputError(f"{name} is {value!r}, but must be {wanted}.") from None


def _items(name: str, value: Any) -> list | tuple:
    """The items of a list, which may be text such as `8,8,4` or `[1,2],[2,6]`."""
    items = value
    if isinstance(value, str):
        plain = re.sub(r",\s*(?=\]|$)", "", value.replace("(", "[").replace(")", "]"))
        try:
            items = json.loads(f"[{plain}]")
        except (ValueError, RecursionError):
            raise InputError(f"{name} is {value!r}, but must be a list such as 8,8,4.") from None
        items = items[0] if len(items) == 1 and not value.rstrip().endswith(",") else items
    return items if isinstance(items, list | tuple) else [items]


def _lists_to_tuples(value: Any) -> Any:
    """JSON gives lists back for tuples."""
    return tuple(map(_lists_to_tuples, value)) if isinstance(value, list | tuple) else value


def flatten(settings: Any) -> dict[str, Any]:
    """A config or a nested dictionary, by dotted names."""
    nested = settings if isinstance(settings, Mapping) else dataclasses.asdict(settings)
    flat = {}
    for name, value in nested.items():
        if isinstance(value, Mapping):
            flat.update({f"{name}.{inner}": item for inner, item in flatten(value).items()})
        else:
            flat[name] = _lists_to_tuples(value)
    return flat


def override(config: C, changes: Mapping[str, Any]) -> C:
    """A copy with `changes` such as `{"model.width": "128"}` applied."""
    known = flatten(config)
    for name in changes:
        if name not in known:
            raise InputError(f"There is no setting --{name}. {suggest(name, known, '--')}")
    return _replace(config, changes, "")


def _replace(config: Any, changes: Mapping[str, Any], prefix: str) -> Any:
    kinds = typing.get_type_hints(type(config))
    values = {}
    for field in dataclasses.fields(config):
        name, current = prefix + field.name, getattr(config, field.name)
        if dataclasses.is_dataclass(current):
            values[field.name] = _replace(current, changes, f"{name}.")
        elif name in changes:
            values[field.name] = parse(f"--{name}", changes[name], kinds[field.name])
    return dataclasses.replace(config, **values)


def from_dict(kind: type[C], stored: Mapping[str, Any]) -> C:
    """Rebuilds a stored config. A setting added since then takes its default."""
    return override(kind(), flatten(stored))


def check_sizes(config: C) -> C:
    """Refuses stored sizes so large that the network could not be built, to check its weights."""
    for name, value in flatten(config).items():
        limit = 256 if name.endswith(("blocks", "layers")) else 1 << 20
        if any(isinstance(size, int) and size > limit for size in _leaves(value)):
            raise InputError(f"{name} is {value}, but must be at most {limit}.")
    return config


def differences(old: Any, new: Any) -> dict[str, str]:
    """For each setting that both have and that differs, a phrase with the two values."""
    before, after = flatten(old), flatten(new)
    return {
        name: f"{name} is {_brief(value)} against {_brief(before[name])}"
        for name, value in after.items()
        if name in before and before[name] != value
    }


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return str(float(f"{value:.6g}"))
    return f"{len(value)} entries" if isinstance(value, tuple) and len(value) > 8 else str(value)
