"""Reading text files in whichever encoding and line ending an editor or spreadsheet saved."""

import codecs
import math
import re
import unicodedata
from collections.abc import Sized
from pathlib import Path
from typing import IO

from jaxtts.errors import InputError

MOST_CHARACTERS = 5_000_000  # Of a text to speak or to split. War and Peace has 3,200,000.
TEXT_MB, TABLE_MB, LIST_MB = 20, 100, 500  # The limits: for prose, a lexicon, a list of clips.
AUTO = "auto"  # The value of --encoding when it is not given.
FOR_NUMBERS = "latin-1"  # It takes any byte, for a file in which only ASCII has a meaning.

_SHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15")  # Office old and new, and Parquet.
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
# First the code page that Windows uses for these languages, then those that may be mistaken for it.
_PAGES = {
    "de en es it nl pt": "cp1252 mac_roman",
    "bs cs hr hu pl ro sk sl sq": "cp1250 iso8859_2 cp1251",
    "ba be bg kk ky mk ru sr tt uk": "cp1251 koi8_r cp866 cp1250",
    "el": "cp1253",
    "az tr": "cp1254",
    "he": "cp1255",
    "ar fa ur": "cp1256",
    "et lt lv": "cp1257",
    "vi": "cp1258",
    "th": "cp874",
    "ja": "cp932 euc_jp",
    "ko": "cp949",
    "cmn zh": "gb18030 cp950",
    "yue": "cp950 gb18030",
}


class TextFileError(InputError):
    """An error that keeps its file and line, so that a report can list them."""

    def __init__(self, file: object, line: int | None, cause: str) -> None:
        super().__init__(f"{file}, line {line}: {cause}" if line else f"{file}: {cause}")
        self.file, self.line = str(file), line


def read_text(path: Path, encoding: str | None = None, most_mb: int = TEXT_MB) -> str:
    return decode(read_bytes(path, most_mb), str(path), encoding)


def read_bytes(path: Path, most_mb: int = TEXT_MB) -> bytes:
    try:
        with path.open("rb") as file:
            return read_stream(file, path, most_mb)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_stream(stream: IO[bytes], name: object, most_mb: int = TEXT_MB) -> bytes:
    check_size(raw := stream.read(most_mb * 10**6 + 1), name, most_mb)
    return raw


def check_size(raw: Sized, name: object, most_mb: int) -> None:
    if len(raw) > most_mb * 10**6:
        raise TextFileError(name, None, f"it is over the limit of {most_mb} MB. Divide it.")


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
    return [(n, line.strip()) for n, line in enumerate(text.split("\n"), start=1) if line.strip()]


def encoding_for(flag: str, language: str | None = None) -> str:
    """The readers' `encoding`: the value of --encoding, or `auto:de` for German's code pages."""
    if flag.startswith(AUTO):
        return f"{AUTO}:{language}" if language else flag
    code_pages(flag)
    return flag


def code_pages(encoding: str) -> list[str]:
    """The expected page, then its rivals. Any other language, or none, gets Windows-1252."""
    if encoding.startswith(AUTO):
        code = re.split("[-_]", encoding.partition(":")[2].lower())[0]
        listed = (pages for codes, pages in _PAGES.items() if code in codes.split())
        return next(listed, "cp1252").split()
    import charset_normalizer.utils

    try:
        b"\0\0\0\0".decode(encoding)  # Some codecs are not for text.
        return [charset_normalizer.utils.iana_name(codecs.lookup(encoding).name, strict=False)]
    except (LookupError, ValueError):
        cure = "Give --encoding a name such as cp1250, cp1251, mac-roman, gbk or shift-jis."
        raise InputError(f"There is no encoding {encoding!r}. {cure}") from None


def decode(raw: bytes, name: str, encoding: str | None = None) -> str:
    """The text, composed, with plain newlines. `encoding` serves only for what is not Unicode."""
    import charset_normalizer

    if raw.startswith(_SHEETS):
        cause = "a spreadsheet or document, not text. Save it as CSV or plain text, in UTF-8."
        raise TextFileError(name, None, cause)
    encoding = encoding or AUTO
    expected, *rivals = code_pages(encoding)
    pages = _WIDE if b"\0" in raw else ["utf_8", "utf_16", expected, *rivals]
    pages = [expected] if expected.startswith("iso2022") else pages  # It would pass for ASCII.
    sample = raw.replace(b"|", b"]")  # The library takes a pipe for a letter.
    matches = charset_normalizer.from_bytes(sample, 5, 4096, math.inf, cp_isolation=pages)
    chaos = {page: match.chaos for match in matches for page in match.could_be_from_charset}
    best = min(pages, key=lambda page: (page not in chaos, page != "utf_8", chaos.get(page, 0)))
    # A short line with a few accents looks chaotic, so only a rival's better fit is a sure sign.
    limits = {"utf_16_le": 0.2, "utf_16_be": 0.2} | ({expected: 0.75} if AUTO in encoding else {})
    if chaos.get(best, math.inf) >= limits.get(best, math.inf) or best in rivals:
        if b"\0" in raw:
            raise TextFileError(name, None, "a binary file, not text. Save it as UTF-8 text.")
        line = len(f"{raw.decode(errors='replace').partition(chr(0xFFFD))[0]}.".splitlines())
        cure = "Save it as UTF-8, or name its encoding, as in --encoding cp1251."
        raise TextFileError(name, line, f"not UTF-8, and not plainly {expected} text. {cure}")
    text = raw.decode(best).replace("\ufeff", "").removesuffix("\x1a")
    return to_nfc(re.sub(r"\r\r?\n|\r", "\n", text))


def to_nfc(text: str) -> str:
    """NFC. Sorting a run of accents takes quadratic time, and no script piles up this many."""
    pieces = [text] if text.isascii() else re.split(r"([^\w\s]{100})", text)
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces)
