"""Finds a corpus's lists of transcripts: by their names, or else by what they hold."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxtts.corpus.files import LONGEST_PATH, Files, is_audio, is_ours
from jaxtts.errors import InputError
from jaxtts.io.textfile import decode

_MAIN = ("metadata.csv", "metadata.tsv", "metadata.txt", "etc/txt.done.data", "txt.done.data")
# Where one of these lies, the other lists in its folder are parts of it, or were rejected.
_WHOLE = re.compile(r"validated\.tsv|metadata\.\w+|txt\.done\.data|.*\.trans\.t(xt|sv)")
_SUFFIXES = {".csv", ".tsv", ".psv", ".txt", ".list", ".lst", ".data", ".jsonl", ".json", ".ndjson"}
_SHEETS = re.compile(r"(metadata|transcript\w*)\.(xlsx?|ods|parquet)")  # Named, to be refused.
# LibriTTS's alignment with the book, and the clips that Common Voice's listeners did not pass.
_NEVER = re.compile(r".*\.book\.tsv|invalidated\.tsv|reported\.tsv|readme.*|suspect\.txt")
_HEAD_BYTES = 1 << 16

WORD_COLUMNS = "clip", "word", "start", "end", "confidence"  # What `align` writes is no list.


def main_list(folder: Path) -> Path | None:
    """The list that speaks for the whole folder, whatever else lies in it."""
    near = [*sorted(folder.glob("*")), *sorted(folder.glob("etc/*"))]
    files = {path.relative_to(folder).as_posix().lower(): path for path in near}
    return next((files[name] for name in _MAIN if name in files), None)


def other_lists(paths: Iterable[Path], audio: Files, encoding: str) -> Iterator[Path]:
    """The files that name recordings. Whether they give their text shows only on reading them."""
    paths = [path for path in paths if not _NEVER.fullmatch(path.name.lower())]
    found = [
        path
        for path in paths
        if (path.suffix.lower() in _SUFFIXES or path.name == "text")
        and _names_audio(path, audio, encoding)
    ]
    found = found or [path for path in paths if _SHEETS.fullmatch(path.name.lower())]
    for _, group in itertools.groupby(found, lambda path: path.parent):
        own = list(group)
        yield from [path for path in own if _WHOLE.fullmatch(path.name.lower())] or own


def leads_to_audio(listing: Path, root: Path, encoding: str) -> bool:
    """Whether the list's first lines give paths that lead from `root` to their recordings."""
    names = [name for line in _head(listing, encoding) for name in _names(line)[:-1]]
    names = [name for name in names if is_audio(Path(name))]
    return bool(names) and all(os.path.isfile(root / name) for name in names)  # noqa: PTH113


def _names_audio(path: Path, audio: Files, encoding: str) -> bool:
    """Whether a third of the first lines name a recording."""
    lines = [] if is_ours(path.parent) else _head(path, encoding)
    if lines[:1] == [",".join(WORD_COLUMNS)]:
        return False
    hits = sum(any(is_audio(Path(n)) or audio.find(n) for n in _names(line)) for line in lines)
    return hits > 0 and (3 * (hits + 1) >= len(lines) or bool(_WHOLE.fullmatch(path.name.lower())))


def _head(path: Path, encoding: str) -> list[str]:
    """The first lines, well enough decoded to find names in them."""
    text = ""
    if path.is_file():
        with contextlib.suppress(OSError), path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            if len(head) == _HEAD_BYTES and b"\0" not in head:  # It may end inside a letter.
                head = head.rpartition(b" ")[0] or head
            text = head.decode(errors="replace")  # Reading the whole list will name its fault.
            with contextlib.suppress(InputError):
                text = decode(head, str(path), encoding)
    is_json = "json" in path.suffix.lower()  # Then an object may take many lines.
    lines = text.replace("\\/", "/").split("}") if is_json else text.splitlines()
    return [line.strip() for line in lines if line.strip().strip(",;|\t ]")][:100]


def _names(line: str) -> list[str]:
    """What may be a recording's name, in a line that holds something else too."""
    fields = list(filter(None, map(str.strip, re.split(r'[|\t;,"]|^\(', line, maxsplit=50))))
    names = [*fields, *line.split()[:1]] if len(fields) > 1 else line.split()[:-1][:1]
    return [name for name in names if len(name) <= LONGEST_PATH]
