"""Opens zip files that came from anywhere. They are read in place, so nothing is ever unpacked."""

import contextlib
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.io.paths import fetched

_OUTSIDE = re.compile(r"^[/\\]|^\w:|(^|[/\\])\.\.([/\\]|$)")
_ENCRYPTED = 1  # Among an entry's flags.
_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED  # Python unpacks the others with no limit.
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError


@contextlib.contextmanager
def open_archive(path: Path, most_mb: int, cure: str) -> Iterator[zipfile.ZipFile]:
    """Damage that shows only when an entry is read is also an `InputError`."""
    try:
        file = fetched(path).open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            if fault := _fault(archive.infolist(), most_mb):
                raise InputError(f"{path} {fault}. {cure}")
            yield archive
    except (*_DAMAGE, OSError):
        raise InputError(f"{path} is damaged, or is no zip file. {cure}") from None


def _fault(entries: list[zipfile.ZipInfo], most_mb: int) -> str | None:
    """`zipfile` holds each entry to the size that it declares."""
    if (size := sum(entry.file_size for entry in entries) / 10**6) > most_mb:
        return f"unpacks to {size:,.0f} MB, and the limit is {most_mb:,} MB"
    for entry in entries:
        if _OUTSIDE.search(entry.filename):
            return f"has a file outside its own folder: {entry.filename[:60]!r}"
        if entry.flag_bits & _ENCRYPTED:
            return "is encrypted with a password"
        if entry.compress_type not in _METHODS:
            return "is compressed in another way than zip's usual one"
    return None
