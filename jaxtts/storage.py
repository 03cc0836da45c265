"""Writing safely: whole files or none, a version on each format, and no folder but our own."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from jaxtts.errors import InputError
from jaxtts.places import absolute, is_remote, upload

# The version that each stored format is written in. See docs/formats.md before raising one.
VERSIONS = {
    **dict.fromkeys(["data", "annotation", "pitch", "codes", "made", "gta"], 1),
    **dict.fromkeys(["run", "bundle", "training", "clock", "cuts", "suspects"], 1),
    "voice": 3,
}

LOCK = ".lock"
_MARKER = ".jaxtts"
_PARTIAL = ".partial-"
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".ipynb_checkpoints"}


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a local name for a new file or folder, which becomes `path` if all goes well."""
    if is_remote(path):
        with tempfile.TemporaryDirectory() as scratch:
            yield (partial := Path(scratch, path.name))
            if partial.is_dir():
                remove(path)
            upload(partial, path)
        return
    partial = path.with_name(_PARTIAL + path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(partial)
    try:
        yield partial
        if partial.is_dir():
            remove(path)
        partial.replace(path)
    except OSError as error:
        if error.errno and not error.filename:  # A full disk does not say which file it was.
            error.filename = str(path)
        raise
    finally:
        remove(partial)


def remove(path: Path) -> None:
    if not path.is_dir():
        if not is_remote(path) or path.exists():
            path.unlink(missing_ok=True)
    elif is_remote(path):
        cast(Any, path).rmtree()
    else:
        shutil.rmtree(path)


def write_text(path: Path, text: str) -> None:
    """Replaces a small file, so that even a power cut leaves the old one or the new."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        with contextlib.suppress(OSError):  # Some mounted drives cannot.
            os.fsync(file.fileno())


def append(path: Path, data: bytes) -> None:
    """An object in a bucket cannot grow, so there all of it is written again."""
    if is_remote(path):
        path.write_bytes((path.read_bytes() if path.exists() else b"") + data)
        return
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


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
            read_record(folder / f"{kind}.json", kind, "")
            return True
    return all(entry.name in (*_CLUTTER, LOCK, _PARTIAL + _MARKER) for entry in folder.iterdir())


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


def digest(*parts: Any) -> str:
    """A short hash of bytes, or of anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:16]
