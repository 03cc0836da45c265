"""Reading text files in whichever encoding and line ending an editor or spreadsheet saved."""

import codecs
import contextlib
import logging
import re
import unicodedata
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.places import is_remote

_log = logging.getLogger(__name__)

AUTO = "auto"  # The encoding when a command has --encoding, and it was not given.
MOST_BYTES = 1 << 30

_MARKS = [  # UTF-32's mark begins with UTF-16's, so it comes first.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_BINARY = "a binary file, not text. Save it as UTF-8 text."
_SHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15")  # Office old and new, and Parquet.
# Read as Windows-1252, other code pages give these letters in company that they never keep.
_COMPANY = {
    "ðþý": ["áæðéíóöøúýþ"],  # Icelandic and Faroese, not Turkish or Czech.
    "šž": ["äåéõöšüž"],  # Estonian and Finnish, not Czech or Croatian.
    "õ": ["àáâãçéêíóôõúü", "äéõöšüž"],  # Portuguese and Estonian, not Hungarian.
}


class TextFileError(InputError):
    """An error whose place can be listed apart from its words."""

    def __init__(self, file: object, line: int | None, cause: str) -> None:
        super().__init__(f"{file}, line {line}: {cause}" if line else f"{file}: {cause}")
        self.file, self.line = str(file), line


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, composed (NFC), with plain newlines. See `decode` for `encoding`."""
    try:
        raw, size = bytearray(), 0 if is_remote(path) else path.stat().st_size
        with path.open("rb") as file:  # A pipe has no size, and may have no end.
            while max(size, len(raw)) <= MOST_BYTES and (block := file.read(1 << 20)):
                raw += block
                if bytes(8) in block:  # No text has this, so the rest need not be read.
                    break
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if max(size, len(raw)) > MOST_BYTES:
        raise TextFileError(path, None, "a text file may hold 1 GB at most. Divide it.")
    return decode(bytes(raw), str(path), encoding)


def read_lines(path: Path, encoding: str | None = None) -> list[tuple[int, str]]:
    return numbered_lines(read_text(path, encoding))


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each after its line number."""
    lines = enumerate(text.split("\n"), start=1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def check_encoding(encoding: str) -> None:
    try:
        if encoding != AUTO:
            b"\0\0\0\0".decode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {encoding!r}. Give --encoding a name such as cp1250, cp1251, "
            "mac-roman, gbk or shift-jis."
        ) from None


def decode(raw: bytes, name: str, encoding: str | None = None) -> str:
    """`encoding` is the value of --encoding. It serves only for bytes that are not Unicode."""
    if raw.startswith(_SHEETS):
        cause = "a spreadsheet or document, not text. Save it as CSV or plain text, in UTF-8."
        raise TextFileError(name, None, cause)
    text = _decoded(raw, name, encoding)
    if "\0" in text:
        raise TextFileError(name, None, _BINARY)
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return composed(re.sub(r"\r\r?\n|\r", "\n", text))


def composed(text: str) -> str:
    """NFC. Sorting a run of accents takes quadratic time, and no script piles up this many."""
    if text.isascii():
        return text
    pieces = re.split(r"([^\w\s]{100})", text)
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces)


def evident_encoding(raw: bytes) -> str | None:
    """UTF-16 or UTF-32, by the mark at the start or by the zeros in Latin text."""
    marked = next((found for mark, found in _MARKS if raw.startswith(mark)), None)
    if marked is None and len(raw) > 1 and raw.count(0) > len(raw) / 8:
        even, odd = raw[::2].count(0), raw[1::2].count(0)
        if min(even, odd) <= max(even, odd) / 4:
            return "utf-16-be" if even > odd else "utf-16-le"
    return marked


def _decoded(raw: bytes, name: str, flag: str | None) -> str:
    encoding, given = evident_encoding(raw), None if flag == AUTO else flag
    if not encoding and given:
        with contextlib.suppress(UnicodeError):
            if b"\0" not in raw and b"\x1b" not in raw:  # UTF-16 and ISO 2022 may pass for UTF-8.
                return raw.decode()
        encoding = given
    try:
        return raw.decode(encoding or "utf-8")
    except UnicodeError as error:
        before = raw[: getattr(error, "start", 0)]
    if not encoding and (text := _western(raw)):
        _log.warning("%s is not UTF-8. Reading it as Windows-1252.", name)
        return text
    if not encoding and b"\0" in raw:
        raise TextFileError(name, None, _BINARY)
    line = max(before.count(b"\n"), before.count(b"\r")) + 1
    cure = ", or name its encoding with --encoding, as in --encoding cp1251" * bool(flag)
    cause = f"not {(encoding or 'utf-8').upper()} text. Save the file as UTF-8{cure}."
    raise TextFileError(name, line, cause)


def _western(raw: bytes) -> str:
    """The text as Windows-1252 if it plainly is that, or else nothing."""
    # Other scripts' code pages, and damaged UTF-8, give runs of high bytes or valid UTF-8 pairs.
    if re.search(rb"[\xc0-\xff]{4}|[\x80-\xff]{5}|[\xc2-\xc5][\x80-\xbf]|\xe2\x80", raw):
        return ""
    try:
        text = raw.decode("cp1252")
    except UnicodeDecodeError:
        return ""
    # Other Latin code pages put signs and capitals inside words.
    if re.search(r"[a-z][À-ÞŠŒŽŸ]|[^\W\d][¡-¬¯±³µ¶¸¹¼-¿ƒ†‡ˆ‰˜][^\W\d]|\b[À-ÖØ-öø-ÿ]{3}\b", text):
        return ""
    letters = {letter for letter in set(text.lower()) if letter.isalpha() and letter > "º"}
    for telltales, alphabets in _COMPANY.items():
        if letters & set(telltales) and not any(letters <= set(own) for own in alphabets):
            return ""
    return text
