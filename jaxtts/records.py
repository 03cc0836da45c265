"""The JSON files that jaxtts stores, each headed by its format's name and version."""

import codecs
import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from jaxtts.errors import InputError
from jaxtts.storage import write_text

T = TypeVar("T")

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=2**53)]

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


def write_record(path: Path, kind: str, fields: Mapping[str, Any]) -> None:
    """Writes JSON, headed by its format's name and version."""
    record = {"format": f"jaxtts-{kind}", "version": VERSIONS[kind], **fields}
    write_text(path, json.dumps(record, ensure_ascii=False, indent=1))


def read_record(path: Path, kind: str, cure: str, shape: type[T]) -> T:
    """Reads a record as `shape`: a dataclass, `TypedDict` or `Struct` of the keys that are wanted.

    `cure` ends the error if the file is missing, or a key is missing or of another type or range.
    """
    if not path.is_file():
        raise InputError(f"{path} is missing. {cure}")
    with blamed(path, cure):
        with path.open("rb") as file:
            if file.seek(0, os.SEEK_END) > _MOST_MEGABYTES[kind] << 20:
                raise ValueError(f"it is over the limit of {_MOST_MEGABYTES[kind]} MB")
        text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        head = msgspec.json.decode(text, type=_Head)
        if head.format != f"jaxtts-{kind}":
            raise ValueError(f"`format` holds {head.format[:40]}, not jaxtts-{kind}")
    if head.version > VERSIONS[kind]:
        raise InputError(f"{path} has the newer format `version` {head.version}. Upgrade jaxtts.")
    with blamed(path, cure):
        return msgspec.json.decode(text, type=shape)


@contextlib.contextmanager
def blamed(file: object, cure: str, key: str = "") -> Iterator[None]:
    """Names the file in an error about what it holds, or about what it holds under `key`."""
    try:
        yield
    except (ValueError, RecursionError, InputError) as error:
        place, cause = f" at `{key}`" if key else "", str(error).removeprefix("--").rstrip(".")
        raise InputError(f"{file} is damaged{place}: {cause.replace('`$.', '`')}. {cure}") from None
