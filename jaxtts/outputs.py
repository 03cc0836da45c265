"""Where a command may write: never over its input, or over what is not its own."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from jaxtts.errors import InputError
from jaxtts.places import absolute, is_remote
from jaxtts.records import VERSIONS, read_record
from jaxtts.storage import PARTIAL, write_text

LOCK = ".lock"
_MARKER = ".jaxtts"
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".ipynb_checkpoints"}


def claim_folder(folder: Path, kind: str, inputs: Iterable[Path] = ()) -> None:
    """Makes `folder` ours to fill with a `kind` of thing, or refuses if it holds anything else."""
    for path in inputs:
        if absolute(folder) in (absolute(path), *absolute(path).parents):
            raise InputError(f"{folder} holds the input {path}. Choose another --out.")
    if not _is_free(folder, kind):
        raise InputError(
            f"{folder} holds files, and is not a {kind} folder that jaxtts made. "
            "Choose a new or empty folder for --out."
        )
    _make_writable(folder)
    if not (folder / _MARKER).is_file():
        write_text(folder / _MARKER, kind)


def claim_files(folder: Path, kind: str, names: Iterable[str]) -> None:
    """Like `claim_folder`, but shares a user's folder so long as none of `names` is in it."""
    if _is_free(folder, kind):
        claim_folder(folder, kind)
        return
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already. Move it, or choose another --out.")
    _make_writable(folder)


def claim_file(path: Path, inputs: Iterable[Path] = (), flag: str = "--out") -> None:
    """Checks that one file can be written without harm to `inputs`."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give {flag} the name of a file.")
    if any(absolute(path) == absolute(other) for other in inputs):
        raise InputError(f"{path} is also the input. Choose another {flag}.")
    _make_writable(path.parent)


def _is_free(folder: Path, kind: str) -> bool:
    if not folder.is_dir():
        return True
    if (folder / _MARKER).is_file():
        return (folder / _MARKER).read_text(encoding="utf-8") == kind
    # Copying a folder often leaves the hidden marker behind, but not the record.
    if kind in VERSIONS and (folder / f"{kind}.json").is_file():
        with contextlib.suppress(InputError):
            read_record(folder / f"{kind}.json", kind, "", msgspec.Struct)
            return True
    return all(entry.name in (*_CLUTTER, LOCK, PARTIAL + _MARKER) for entry in folder.iterdir())


def _make_writable(folder: Path) -> None:
    if is_remote(folder):  # A bucket has no folders to make.
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another --out."
        ) from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is read-only. Choose another --out.")
