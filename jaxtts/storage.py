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

from jaxtts.places import is_remote, upload

PARTIAL = ".partial-"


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
    partial = path.with_name(PARTIAL + path.name)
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


def digest(*parts: Any) -> str:
    """A short hash of bytes, or of anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:16]
