"""What a record stores to tell later that its files, and the keys that describe them, are sound."""

import functools
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from jaxtts.errors import InputError
from jaxtts.io.paths import fetched
from jaxtts.io.storage import digest, file_digest


def of_files(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """A file that is missing is left to whoever needs it."""
    paths = {name: folder / name for name in names}
    return {name: file_digest(fetched(path)) for name, path in paths.items() if path.is_file()}


def check_files(record: Path, sums: Mapping[str, str], cure: str) -> None:
    for name, found in of_files(record.parent, sums).items():
        if found != sums[name]:
            cause = f"it does not match its checksum in the `files` of {record.name}"
            raise InputError(f"{record.parent / name} is damaged: {cause}. {cure}")


def of_keys(fields: Mapping[str, Any], keys: Iterable[str]) -> dict[str, str]:
    """By dotted keys. An editor may write 8000.0 as 8000, so all numbers count as floats."""
    sums = {}
    for key in keys:
        value = functools.reduce(_inner, key.split("."), fields)
        sums[key] = digest(json.dumps(json.loads(json.dumps(value), parse_int=float)).encode())[:8]
    return sums


def check_keys(text: bytes, sums: Mapping[str, str]) -> None:
    """Decodes only those parts of a record's text that have checksums."""
    parts = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    wanted = {key.partition(".")[0] for key in sums} & parts.keys()
    fields = {name: msgspec.json.decode(parts[name]) for name in wanted}
    for key, found in of_keys(fields, sums).items():
        if found != sums[key]:
            raise ValueError(f"`{key}` does not match its entry in `checksums`, so it was changed")


def _inner(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else None
