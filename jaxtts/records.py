"""The JSON files that jaxtts stores, each headed by its format's name and version."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jaxtts.errors import InputError
from jaxtts.storage import write_text

# The version that each stored format is written in. See docs/formats.md before raising one.
VERSIONS = {
    **dict.fromkeys(["data", "annotation", "pitch", "codes", "made", "gta"], 1),
    **dict.fromkeys(["run", "bundle", "training", "clock", "cuts", "suspects"], 1),
    "voice": 3,
}


def write_record(path: Path, kind: str, fields: Mapping[str, Any]) -> None:
    """Writes JSON, headed by its format's name and version."""
    record = {"format": f"jaxtts-{kind}", "version": VERSIONS[kind], **fields}
    write_text(path, json.dumps(record, ensure_ascii=False, indent=1))


def read_record(path: Path, kind: str, cure: str, needs: Iterable[str] = ()) -> dict[str, Any]:
    """Reads what `write_record` wrote. `cure` ends the error if it is missing or damaged."""
    if not path.is_file():
        raise InputError(f"{path} is missing. {cure}")
    try:
        record = json.loads(path.read_bytes().decode("utf-8-sig"))
        found, version = record.pop("format"), int(record.pop("version"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. {cure}") from None
    if found != f"jaxtts-{kind}":
        raise InputError(f"{path} holds {found}, not jaxtts-{kind}. {cure}")
    if version > VERSIONS[kind]:
        raise InputError(f"{path} has format version {version}, which is newer. Upgrade jaxtts.")
    if lost := [name for name in needs if name not in record]:
        raise InputError(f"{path} is damaged: it lacks {', '.join(lost)}. {cure}")
    return record
