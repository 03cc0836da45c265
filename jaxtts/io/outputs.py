"""Where a command may write: never over its input, a model, a corpus or a person's edits."""

import contextlib
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.io.paths import absolute, cache_folder, is_remote
from jaxtts.io.records import VERSIONS, read_record
from jaxtts.io.storage import PARTIAL, append, digest, file_digest, remove, replacing, write_text

LOCK = ".lock"
_MARKER = ".jaxtts"
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".ipynb_checkpoints", LOCK}
_ABANDONED_SECONDS = 24 * 3600

# The kinds of folder that jaxtts reads back, and the record by which a copy of one is known.
_STORES = {kind: kind for kind in ("voice", "bundle", "run", "data", "gta")} | {"work": "clock"}
_CORPUS_FOLDERS = {"wavs", "wav", "clips", "textgrids"}
_CLIP_SUFFIXES = ".txt", ".lab", ".TextGrid", ".wav", ".flac"


def claim_folder(folder: Path, kind: str, inputs: Iterable[Path] = ()) -> None:
    """Makes `folder` ours to fill with a `kind` of thing, or refuses if it holds anything else."""
    check_folder(folder, kind, inputs)
    make_writable(folder)
    if not (folder / _MARKER).is_file():
        write_text(folder / _MARKER, kind)


def check_folder(folder: Path, kind: str, inputs: Iterable[Path] = ()) -> None:
    for path in inputs:
        if absolute(folder) in (absolute(path), *absolute(path).parents):
            raise InputError(f"{folder} holds the input {path}. Choose another --out.")
    if not is_free(folder, kind):
        cause = f"{folder} holds files, and is not a {kind} folder that jaxtts made"
        raise InputError(f"{cause}. Choose a new or empty folder for --out.")


def is_free(folder: Path, kind: str) -> bool:
    """Whether the folder is missing, empty, or one of this `kind` that jaxtts made."""
    if not folder.is_dir():
        return True
    if marked_kind := _folder_kind(folder):
        return marked_kind == kind
    return all(path.name in _CLUTTER or path.name.startswith(PARTIAL) for path in folder.iterdir())


def make_writable(folder: Path, flag: str = "--out") -> None:
    """Also clears away what a command that was killed long ago left half written."""
    if is_remote(folder):  # A bucket has no folders to make.
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = f"Cannot make the folder {folder}: {error.strerror}"
        raise InputError(f"{cause}. Choose another {flag}.") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is read-only. Choose another {flag}.")
    for scratch in folder.glob(f"{PARTIAL}*"):
        with contextlib.suppress(OSError):
            touched = max(path.stat().st_mtime for path in (scratch, *scratch.glob("*")))
            if time.time() - touched > _ABANDONED_SECONDS:
                remove(scratch)


@contextlib.contextmanager
def claiming_file(
    path: Path, inputs: Collection[Path] = (), flag: str = "--out", companion: Path | None = None
) -> Iterator[None]:
    """Checks that a file which the user named may be written, and then logs what was written.

    The log is in the user's cache, so that speaking leaves no hidden file in their folders.
    `companion` is another file that the same command writes.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give {flag} the name of a file.")
    if any(absolute(path) == absolute(other) for other in inputs):
        raise InputError(f"{path} is also the input. Choose another {flag}.")
    if reason := _reason_to_keep(path, {*inputs, path, *filter(None, [companion])}):
        raise InputError(f"{path} {reason}. Choose another {flag}.")
    make_writable(path.parent, flag)
    yield
    with contextlib.suppress(OSError, RuntimeError):  # There is no home, or it is read-only.
        cache_folder().mkdir(parents=True, exist_ok=True)
        append(_digest_log(path), f"{file_digest(path)}\n".encode())


def write_new_files(contents: Mapping[Path, bytes]) -> None:
    """For exported models. What such a file holds already may be the only copy of another."""
    for path, content in contents.items():
        if path.exists() and (path.is_dir() or file_digest(path) != digest(content)):
            raise InputError(f"{path} exists, and would be lost. Choose another --out.")
        make_writable(path.parent)
    for path, content in contents.items():
        with replacing(path) as partial:
            partial.write_bytes(content)


def _reason_to_keep(path: Path, in_use: Collection[Path]) -> str | None:
    written, exists = _written_digests(path), path.is_file()
    if exists and file_digest(path) in written:
        return None
    namesakes = set(map(path.with_suffix, _CLIP_SUFFIXES)).difference(in_use)
    has_namesake = any(other.is_file() and not _written_digests(other) for other in namesakes)
    is_record = path.suffix == ".json" and path.stem in VERSIONS
    if exists or is_record:
        for folder in absolute(path).parents:
            if (kind := _folder_kind(folder)) in _STORES:
                return f"is part of the {kind} folder {folder}"
    if exists and file_digest(path) == digest():  # Another program has only reserved the name.
        return None
    if exists and written:
        return "has changed since jaxtts wrote it, so it stays as it is"
    if sum([exists, has_namesake, _is_among_clips(absolute(path))]) >= 2:
        return "is part of a corpus" if exists else "has the name of a clip in a corpus"
    return None


def _is_among_clips(path: Path) -> bool:
    has_list = any(any(folder.glob("metadata*.csv")) for folder in list(path.parents)[:2])
    return has_list or path.parent.name.lower() in _CORPUS_FOLDERS


def _written_digests(path: Path) -> list[str]:
    with contextlib.suppress(OSError, RuntimeError):
        return _digest_log(path).read_text("ascii", "ignore").split()
    return []


def _digest_log(path: Path) -> Path:
    return cache_folder() / "written" / digest(os.fspath(absolute(path)))


def _folder_kind(folder: Path) -> str | None:
    with contextlib.suppress(OSError):  # A folder above the user's own may be closed to them.
        if (folder / _MARKER).is_file():
            return (folder / _MARKER).read_bytes().decode(errors="replace")
        for kind, record in _STORES.items():  # Copying often leaves the hidden marker behind.
            with contextlib.suppress(InputError):
                read_record(folder / f"{record}.json", record, "", object)
                return kind
    return None
