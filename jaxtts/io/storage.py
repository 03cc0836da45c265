"""Writing safely: a whole file or none."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from jaxtts.io.paths import is_remote, upload

PARTIAL = ".partial-"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a local name for a new file or folder, which becomes `path` if all goes well."""
    beside = None if is_remote(path) else path.parent
    try:
        if beside:
            beside.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=beside) as scratch:
            partial = Path(scratch, f"new{path.suffix}")
            yield partial
            if beside:
                if partial.is_dir() and path.exists():
                    path.rename(Path(scratch, "old"))
                partial.replace(path)
            else:
                if partial.is_dir():
                    remove(path)
                upload(partial, path)
    except OSError as error:
        # A full disk does not say which file it was, and the temporary name would not help.
        if error.errno and (not error.filename or PARTIAL in str(error.filename)):
            error.filename = str(path)
        raise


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


def move(source: Path, target: Path) -> None:
    """A bucket has no folders to rename, so there each file is copied."""
    if is_remote(source):
        upload(source, target)
        remove(source)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)


def append(path: Path, data: bytes) -> None:
    """An object in a bucket cannot grow, so there all of it is written again."""
    if is_remote(path):
        path.write_bytes((path.read_bytes() if path.exists() else b"") + data)
        return
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


def digest(*parts: Any) -> str:
    """A short hash of bytes, or of anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:16]


def file_digest(path: Path) -> str:
    """The `digest` of its bytes, which are never all in memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
