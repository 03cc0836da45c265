"""The JSON files that jaxtts stores, each headed by its format's name and version."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from jaxtts.errors import InputError
from jaxtts.io.checksums import check_files, check_keys, of_files, of_keys
from jaxtts.io.storage import write_text

T = TypeVar("T")

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=2**53)]
# A clip's id or a file's name. It has no root, drive, backslash or `..`.
Name = Annotated[str, msgspec.Meta(pattern=r"(?s)^(?!/|\w:/|(.*/)?\.\.(/|$))[^\\\x00]{1,4096}\Z")]

# The version that each stored format is written in. See docs/formats.md before raising one.
VERSIONS = {
    **dict.fromkeys(["data", "annotation", "pitch", "codes", "made", "gta"], 1),
    **dict.fromkeys(["run", "bundle", "training", "clock", "cuts", "suspects", "results"], 1),
    "voice": 3,
}
_MOST_MEGABYTES = dict.fromkeys(VERSIONS, 64) | {"data": 2048, "annotation": 2048}


class _Head(msgspec.Struct):
    format: str
    version: Count
    checksums: dict[str, str] = {}
    files: dict[Name, str] = {}


def headed(kind: str, fields: Mapping[str, Any], fixed: Iterable[str] = ()) -> dict[str, Any]:
    """`fixed` are dotted keys that describe arrays, so that an edit could only make them wrong."""
    head = {"format": f"jaxtts-{kind}", "version": VERSIONS[kind], **fields}
    return head | {"checksums": sums} if (sums := of_keys(fields, fixed)) else head


def write_record(
    path: Path,
    kind: str,
    fields: Mapping[str, Any],
    fixed: Iterable[str] = (),
    files: Iterable[str] = (),
) -> None:
    """Writes JSON, with checksums of the `fixed` keys and of these `files` beside it."""
    record = headed(kind, fields, fixed)
    record |= {"files": sums} if (sums := of_files(path.parent, files)) else {}
    write_text(path, json.dumps(record, ensure_ascii=False, indent=1))


def read_record(path: Path, kind: str, cure: str, shape: type[T], only: str | None = None) -> T:
    """Reads a record as `shape`: a dataclass, `TypedDict` or `Struct` of the keys that are wanted.

    It checks types, ranges and checksums, of every file or `only` one. `cure` ends any error.
    """
    if not path.is_file():
        raise InputError(f"{path} is missing. {cure}")
    with blamed(path, cure), path.open("rb") as file:
        if file.seek(0, os.SEEK_END) > _MOST_MEGABYTES[kind] << 20:
            raise ValueError(f"it is over the limit of {_MOST_MEGABYTES[kind]} MB")
        text = path.read_bytes()
        text = text.decode(json.detect_encoding(text)).encode()  # However an editor saved it.
        head = msgspec.json.decode(text, type=_Head)
        if head.format != f"jaxtts-{kind}":
            raise ValueError(f"`format` holds {head.format[:40]}, not jaxtts-{kind}")
    if head.version > VERSIONS[kind]:
        raise InputError(f"{path} has the newer format `version` {head.version}. Upgrade jaxtts.")
    with blamed(path, cure):
        record = msgspec.json.decode(text, type=shape)
        check_keys(text, head.checksums)
    check_files(path, {name: own for name, own in head.files.items() if only in (None, name)}, cure)
    return record


@contextlib.contextmanager
def blamed(file: object, cure: str, key: str = "") -> Iterator[None]:
    """Names the file in an error about what it holds, or about what it holds under `key`."""
    try:
        yield
    except (ValueError, RecursionError, InputError) as error:
        cause = re.sub(r"`str` matching regex '.*'", "a name that stays in its folder", str(error))
        cause = cause.replace("`$.", "`").removeprefix("--").rstrip(".")
        place = f" at `{key}`" if key else ""
        raise InputError(f"{file} is damaged{place}: {cause}. {cure}") from None
