"""A corpus's `metadata.csv`, read anew whenever it changes, and edited a row at a time."""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jaxtts.corpus.files import Files, is_audio, walk
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.lists import Entry, read_entries
from jaxtts.errors import InputError
from jaxtts.io.spreadsheet import Pipes, csv_row, without_pipes
from jaxtts.io.storage import write_text
from jaxtts.io.textfile import LIST_MB, read_text

_log = logging.getLogger(__name__)

LIST = "metadata.csv"


class Row(NamedTuple):
    text: str
    audio: Path | None
    line: str  # In the form `id|text`, or in LJ Speech's with a third column.


class Listing:
    def __init__(self, corpus: Path, encoding: str, backups: Path) -> None:
        self._path, self._encoding, self._backups = corpus / LIST, encoding, backups
        self._rows: dict[str, Row] = {}
        self._text, self._is_plain = "", True

    def rows(self) -> dict[str, Row]:
        """By id, in the order of the file."""
        text = read_text(self._path, self._encoding, LIST_MB) if self._path.exists() else ""
        if text != self._text:
            self._rows, self._is_plain = self._parse(text) if text.strip() else ({}, True)
            self._text = text
        return self._rows

    def forget(self) -> None:
        """A recording has moved, so its row is to be read again."""
        self._text, self._rows, self._is_plain = "", {}, True

    def line(self, name: str, text: str) -> str:
        columns = max((row.line.count("|") for row in self.rows().values()), default=1)
        return csv_row([name, *[text] * columns], Pipes)

    def write(self, lines: Mapping[str, str]) -> None:
        """A list in another form becomes a plain one, once a copy of it has been kept."""
        if not self._is_plain:
            copy = self._backups / f"metadata-{self._path.stat().st_mtime:.0f}.csv"
            shutil.copyfile(self._path, copy)
            _log.info("%s now has `id|text` lines. Its earlier form is in %s.", self._path, copy)
        write_text(self._path, "".join(f"{line}\n" for line in lines.values()))

    def _parse(self, text: str) -> tuple[dict[str, Row], bool]:
        audio = Files(self._path.parent, filter(is_audio, walk(self._path.parent)))
        entries = read_entries(self._path, audio, Hints(self._encoding))
        lines = text.split("\n")
        is_plain = sum(bool(line.strip()) for line in lines) == len(entries)
        is_plain &= all(lines[e.row.line - 1].startswith(f"{e.row.name}|") for e in entries)
        rows: dict[str, Row] = {}
        for entry in entries:
            name, words = entry.row.name, without_pipes(entry.row.text)
            self._check(entry, name in rows)
            line = lines[entry.row.line - 1] if is_plain else csv_row([name, words], Pipes)
            rows[name] = Row(words, entry.paths[0] if len(entry.paths) == 1 else None, line)
        return rows, is_plain

    def _check(self, entry: Entry, is_repeated: bool) -> None:
        """An edit must not lose a row that was not understood."""
        row, place = entry.row, f"{self._path}, line {entry.row.line}"
        if row.speaker:
            raise InputError(f"{place} names a speaker. The studio is for one: give a new folder.")
        if is_repeated:
            raise InputError(f"{place}: {row.name[:40]} is listed twice. Keep one line.")
        if row.fault and (row.text or not row.name):
            raise InputError(f"{place}: {row.fault}.")
