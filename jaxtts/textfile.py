"""Reading text files in whichever encoding and line ending an editor or spreadsheet saved."""

import contextlib
import logging
import math
import re
import unicodedata
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from jaxtts.codepages import AUTO, code_pages
from jaxtts.errors import InputError
from jaxtts.places import is_remote

_log = logging.getLogger(__name__)

MOST_CHARACTERS = 5_000_000  # Of a text to speak or to split. War and Peace has 3,200,000.
TEXT_MB, TABLE_MB, LIST_MB = 20, 100, 500  # The limits: for prose, a lexicon, a list of clips.

_MOST_CHAOS = 0.75  # charset-normalizer's own 0.2 refuses a short line with a few accents.
_SHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15")  # Office old and new, and Parquet.


class TextFileError(InputError):
    """An error whose place can be listed apart from its words."""

    def __init__(self, file: object, line: int | None, cause: str) -> None:
        super().__init__(f"{file}, line {line}: {cause}" if line else f"{file}: {cause}")
        self.file, self.line = str(file), line


def read_text(path: Path, encoding: str | None = None, most_mb: int = TEXT_MB) -> str:
    return decode(read_bytes(path, most_mb), str(path), encoding)


def read_bytes(path: Path, most_mb: int = TEXT_MB) -> bytes:
    try:
        with path.open("rb") as file:
            return read_stream(file, path, most_mb, 0 if is_remote(path) else path.stat().st_size)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_stream(stream: BinaryIO, name: object, most_mb: int = TEXT_MB, size: int = 0) -> bytes:
    """A pipe has no `size`, and may have no end."""
    blocks: list[bytes] = []
    while max(size / 1e6, len(blocks)) <= most_mb and (block := stream.read(1_000_000)):
        blocks.append(block)
    if max(size / 1e6, len(blocks)) > most_mb:
        raise TextFileError(name, None, f"it is over the limit of {most_mb} MB. Divide it.")
    return b"".join(blocks)


def read_lines(
    path: Path, encoding: str | None = None, most_mb: int = TEXT_MB
) -> list[tuple[int, str]]:
    return numbered_lines(read_text(path, encoding, most_mb))


def check_length(text: str, name: object) -> None:
    if len(text) > MOST_CHARACTERS:
        size = f"{len(text):,} characters, and the limit is {MOST_CHARACTERS:,}"
        raise InputError(f"{name} has {size}. Divide it.")


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each after its line number."""
    lines = enumerate(text.split("\n"), start=1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def decode(raw: bytes, name: str, encoding: str | None = None) -> str:
    """The text, composed, with plain newlines. `encoding` serves only for what is not Unicode."""
    if raw.startswith(_SHEETS):
        cause = "a spreadsheet or document, not text. Save it as CSV or plain text, in UTF-8."
        raise TextFileError(name, None, cause)
    if "\0" in (text := _decoded(raw, name, encoding or AUTO)):
        raise TextFileError(name, None, "a binary file, not text. Save it as UTF-8 text.")
    return composed(re.sub(r"\r\r?\n|\r", "\n", text.replace("\ufeff", "").removesuffix("\x1a")))


def composed(text: str) -> str:
    """NFC. Sorting a run of accents takes quadratic time, and no script piles up this many."""
    pieces = [text] if text.isascii() else re.split(r"([^\w\s]{100})", text)
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces)


def _decoded(raw: bytes, name: str, encoding: str) -> str:
    """Only the usual code page is read unasked, since a short text fits several."""
    (usual, *rivals), is_wide = code_pages(encoding), b"\0" in raw
    with contextlib.suppress(UnicodeError):
        if not is_wide and not usual.startswith("iso2022"):  # Both can pass for UTF-8.
            return raw.decode()
    pages = ["utf_16", "utf_32", *(["utf_16_le", "utf_16_be"] if is_wide else [usual, *rivals])]
    sample = raw.replace(b"|", b"]")  # It takes a pipe for a letter, and so `a|¿Y?` for a mess.
    found = charset_normalizer.from_bytes(sample, 5, 4096, math.inf, cp_isolation=pages)
    chaos = {page: match.chaos for match in found for page in match.could_be_from_charset}
    best, utf8 = min(chaos, key=chaos.__getitem__, default=usual), raw.decode(errors="replace")
    is_damaged_utf8 = len(re.sub(r"[\0-\x7f]+", "", utf8)) > 2 * utf8.count("\ufffd")
    with contextlib.suppress(UnicodeError):
        if best in ("utf_16", "utf_32") or is_wide and chaos.get(best, 1) < 0.2:
            return raw.decode(best)
        if not encoding.startswith(AUTO):
            return raw.decode(usual)
        if chaos.get(usual, 1) <= min(chaos.get(best, 0), _MOST_CHAOS) and not is_damaged_utf8:
            _log.info("%s is not Unicode. Reading it as %s.", name, usual)
            return raw.decode(usual)
    if is_wide:
        return utf8
    line = len(utf8[: utf8.find("\ufffd") + 1].splitlines())
    likely = "cp1251" if best == usual else best
    cure = f"Save it as UTF-8, or name its encoding, as in --encoding {likely}."
    cure += " --language may do instead." * (encoding == AUTO)
    raise TextFileError(name, line, f"not UTF-8, and not plainly {usual} text. {cure}")
