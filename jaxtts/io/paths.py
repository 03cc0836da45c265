"""Paths on this machine, and in Google Cloud Storage.

A `gs://` path is an `etils.epath.Path`, which has the methods of `Path` that jaxtts uses. Wrapping
one in `Path()` breaks it, and a library that opens files by name needs a `fetched` copy.
"""

import functools
import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import cast

from jaxtts.errors import InputError

_SCHEME = "gs://"


def as_path(name: str | os.PathLike[str]) -> Path:
    """A path as a user gave it. The shell leaves the `~` in `--out=~/voice` alone."""
    text = os.fspath(name)
    if text.startswith(_SCHEME):
        return _bucket(text.removeprefix(_SCHEME).partition("/")[0]).joinpath(*text.split("/")[3:])
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def is_remote(path: Path) -> bool:
    return str(path).startswith(_SCHEME)


def absolute(path: Path) -> Path:
    return path if is_remote(path) else path.resolve()


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jaxtts")


def fetched(path: Path) -> Path:
    """The file itself, or this machine's copy of a remote one, downloaded if it has changed."""
    if not is_remote(path):
        return path
    import fsspec

    generation = fsspec.filesystem("gcs").info(os.fspath(path))["generation"]
    folder = cache_folder() / "fetched" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    copy = folder / f"{generation}{path.suffix}"
    if not copy.exists():
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.glob("[!.]*"):
            old.unlink(missing_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            _copy(path, Path(scratch, "file"))
            Path(scratch, "file").replace(copy)
    return copy


def upload(source: Path, target: Path) -> None:
    """Copies a file or a folder. The records come last, and a bucket shows only whole files."""
    files = [path for path in source.rglob("*") if path.is_file()] if source.is_dir() else [source]
    for file in sorted(files, key=lambda path: path.suffix == ".json"):
        copy = target.joinpath(*file.relative_to(source).parts)
        if not is_remote(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
        _copy(file, copy)


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as reader, target.open("wb") as writer:
        shutil.copyfileobj(reader, writer, 1 << 24)


@functools.cache
def _bucket(name: str) -> Path:
    """Nothing looks for credentials or a cloud until this is called."""
    os.environ.setdefault("EPATH_USE_TF", "false")  # TensorFlow no longer reads gs:// by itself.
    os.environ.setdefault("NO_GCE_CHECK", "false")  # A cloud machine gets its credentials that way.
    import fsspec
    from etils import epath

    for protocol in ("gs", "gcs"):  # Orbax and other hosts write too, so a kept listing goes stale.
        fsspec.config.conf.setdefault(protocol, {})["use_listings_cache"] = False
    root = epath.Path(_SCHEME + name)
    try:
        next(root.iterdir(), None)
    except Exception as error:  # gcsfs and google-auth have many kinds of their own.
        cause = "it does not exist" if isinstance(error, FileNotFoundError) else error
        raise InputError(
            f"Cannot open the bucket {_SCHEME}{name}: {cause}. "
            "Check its name, and sign in with `gcloud auth application-default login`."
        ) from None
    return cast(Path, root)
