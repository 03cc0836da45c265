"""The JSON files that jaxtts stores, each with its format's name and version, and checksums."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from jaxtts.errors import InputError
from jaxtts.io.paths import fetched
from jaxtts.io.storage import digest, file_digest, write_text

T = TypeVar("T")

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=2**53)]
# A clip's id or a file's name. It has no root, drive, backslash or `..`.
NAME_PATTERN = r"(?s)^(?!/|\w:/|(.*/)?\.\.(/|$))[^\\\x00]{1,4096}\Z"
Name = Annotated[str, msgspec.Meta(pattern=NAME_PATTERN)]

# The version that each stored format is written in. See docs/development.md before raising one.
VERSIONS = {
    **dict.fromkeys(["data", "annotation", "pitch", "codes", "made", "gta"], 1),
    **dict.fromkeys(["run", "bundle", "training", "clock", "cuts", "suspects", "results"], 1),
    **dict.fromkeys(["prosody", "homographs", "narration", "transcripts", "studio"], 1),
    "voice": 3,
}
_MOST_MEGABYTES = dict.fromkeys(VERSIONS, 64) | {"data": 2048, "annotation": 2048}


class _Head(msgspec.Struct):
    format: str
    version: Count
    checksums: dict[str, str] = {}
    files: dict[Name, str] = {}


def with_header(kind: str, fields: Mapping[str, Any], fixed: Iterable[str] = ()) -> dict[str, Any]:
    """`fixed` are dotted keys that describe arrays, so that an edit could only make them wrong."""
    head = {"format": f"jaxtts-{kind}", "version": VERSIONS[kind], **fields}
    return head | {"checksums": sums} if (sums := _key_checksums(fields, fixed)) else head


def write_record(
    path: Path,
    kind: str,
    fields: Mapping[str, Any],
    fixed: Iterable[str] = (),
    files: Iterable[str] = (),
) -> None:
    """Writes JSON, with checksums of the `fixed` keys and of these `files` beside it."""
    record = with_header(kind, fields, fixed)
    if sums := _file_checksums(path.parent, files):
        record["files"] = sums
    write_text(path, json.dumps(record, ensure_ascii=False, indent=1))


def read_record(path: Path, kind: str, cure: str, shape: type[T], only: str | None = None) -> T:
    """Reads a record as `shape`: a dataclass, `TypedDict` or `Struct` of the keys that are wanted.

    It checks types, ranges and checksums, of every file or `only` one. `cure` ends any error.
    """
    if not path.is_file():
        raise InputError(f"{path} is missing. {cure}")
    with reporting_damage(path, cure), path.open("rb") as file:
        if file.seek(0, os.SEEK_END) > _MOST_MEGABYTES[kind] << 20:
            raise ValueError(f"it is over the limit of {_MOST_MEGABYTES[kind]} MB")
        text = path.read_bytes()
        text = text.decode(json.detect_encoding(text)).encode()  # However an editor saved it.
        head = msgspec.json.decode(text, type=_Head)
        if head.format != f"jaxtts-{kind}":
            raise ValueError(f"`format` holds {head.format[:40]}, not jaxtts-{kind}")
    if head.version > VERSIONS[kind]:
        raise InputError(f"{path} has the newer format `version` {head.version}. Upgrade jaxtts.")
    with reporting_damage(path, cure):
        record = msgspec.json.decode(text, type=shape)
        _check_keys(text, head.checksums)
    names = [name for name in head.files if only in (None, name)]
    for name, checksum in _file_checksums(path.parent, names).items():
        if checksum != head.files[name]:
            cause = f"it does not match its checksum in the `files` of {path.name}"
            raise InputError(f"{path.parent / name} is damaged: {cause}. {cure}")
    return record


@contextlib.contextmanager
def reporting_damage(file: object, cure: str, key: str = "") -> Iterator[None]:
    """Names the file in an error about what it holds, or about what it holds under `key`."""
    try:
        yield
    except (ValueError, RecursionError, InputError) as error:
        cause = re.sub(r"`str` matching regex '.*'", "a name that stays in its folder", str(error))
        cause = cause.replace("`$.", "`").removeprefix("--").rstrip(".")
        place = f" at `{key}`" if key else ""
        raise InputError(f"{file} is damaged{place}: {cause}. {cure}") from None


def _file_checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """A missing file is left out. Whoever needs it reports that."""
    paths = {name: folder / name for name in names}
    return {name: file_digest(fetched(path)) for name, path in paths.items() if path.is_file()}


def _key_checksums(fields: Mapping[str, Any], keys: Iterable[str]) -> dict[str, str]:
    """By dotted keys. An editor may write 8000.0 as 8000, so all numbers count as floats."""
    sums = {}
    for key in keys:
        value: Any = fields
        for name in key.split("."):
            value = value.get(name) if isinstance(value, Mapping) else None
        sums[key] = digest(json.dumps(json.loads(json.dumps(value), parse_int=float)).encode())[:8]
    return sums


def _check_keys(text: bytes, sums: Mapping[str, str]) -> None:
    """Decodes only those parts of a record's text that have checksums."""
    parts = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    wanted = {key.partition(".")[0] for key in sums} & parts.keys()
    fields = {name: msgspec.json.decode(parts[name]) for name in wanted}
    for key, checksum in _key_checksums(fields, sums).items():
        if checksum != sums[key]:
            raise ValueError(f"`{key}` does not match its entry in `checksums`, so it was changed")
