"""Reading text files in whichever encoding and line ending an editor or spreadsheet saved."""

import codecs
import logging
import re
import unicodedata
from pathlib import Path

from jaxtts.errors import InputError

_log = logging.getLogger(__name__)

_MARKS = [  # UTF-32's mark begins with UTF-16's, so it comes first.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def read_text(path: Path) -> str:
    """The file's text, composed (NFC), with plain newlines."""
    try:
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    return numbered_lines(read_text(path))


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each after its line number."""
    lines = enumerate(text.split("\n"), start=1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def decode(raw: bytes, name: str) -> str:
    encoding = next((found for mark, found in _MARKS if raw.startswith(mark)), "utf-8")
    if encoding == "utf-8" and len(raw) > 1 and raw.count(0) > len(raw) / 3:
        encoding = "utf-16-be" if raw[::2].count(0) > raw[1::2].count(0) else "utf-16-le"
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        text = _western(raw) if encoding == "utf-8" else ""
        if not text:
            line = raw.count(b"\n", 0, error.start) + 1
            problem = f"{name}, line {line}: not {encoding.upper()} text"
            raise InputError(f"{problem}. Save the file as UTF-8.") from None
        _log.warning("%s is not UTF-8. Reading it as Windows-1252.", name)
    if "\0" in text:
        raise InputError(f"{name} is a binary file, not text. Save it as UTF-8 text.")
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return unicodedata.normalize("NFC", re.sub(r"\r+\n|\r", "\n", text))


def _western(raw: bytes) -> str:
    """The text as Windows-1252 if it plainly is that, or else nothing."""
    # Other scripts' code pages, and damaged UTF-8, give runs of high bytes or valid UTF-8 pairs.
    if re.search(rb"[\xc0-\xff]{4}|[\x80-\xff]{5}|[\xc2-\xc5][\x80-\xbf]|\xe2\x80", raw):
        return ""
    try:
        return raw.decode("cp1252")
    except UnicodeDecodeError:
        return ""
