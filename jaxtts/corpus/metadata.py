"""Reads a list of transcripts of any kind, which its content tells: a table, JSON or Festvox's."""

import itertools
import logging
import re
from pathlib import Path

from jaxtts.corpus.columns import table_rows
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.json_rows import json_rows
from jaxtts.corpus.rows import HasAudio, Row
from jaxtts.corpus.tables import split_table
from jaxtts.io.textfile import LIST_MB, TextFileError, read_text

_log = logging.getLogger(__name__)

LONGEST_LINE = 100_000  # Characters.

_FESTVOX = re.compile(r'\(\s*(\S+)\s+["“](.*)["”]\s*\)')
_COMMENT = re.compile(r"#+( |$)|;;")
_JSON = re.compile(r'^[ \t]*(\[[ \t]*)?\{[ \t]*("|$)', re.MULTILINE)


def read_table(
    path: Path, has_audio: HasAudio, hints: Hints | None = None, encoding: str | None = None
) -> list[Row]:
    """`hints` is None for a command that has no flag but that for the `encoding`."""
    text = read_text(path, hints.encoding if hints else encoding, LIST_MB)
    if _JSON.search(text[:1000]):
        rows = json_rows(text, has_audio)
    else:
        lines = _lines(text, path)
        if any(_FESTVOX.fullmatch(line.strip()) for line in lines[:20]):
            rows = [_festvox(n, line.strip()) for n, line in enumerate(lines, 1) if line.strip()]
        else:
            rows = table_rows(split_table(lines, path, has_audio), path, has_audio, hints)
    if not rows:
        raise TextFileError(path, None, "it is empty. Write one `id|text` line for each recording.")
    return _without_titles(rows, path, has_audio)


def _lines(text: str, path: Path) -> list[str]:
    lines = text.split("\n")
    for number, line in enumerate(lines, start=1):
        if len(line) > LONGEST_LINE:
            raise TextFileError(
                path,
                number,
                f"it has {len(line):,} characters, and the limit is {LONGEST_LINE:,}. Write a line "
                "for each sentence, or cut a long recording with `jaxtts split`.",
            )
    return lines


def _festvox(number: int, line: str) -> Row:
    if found := _FESTVOX.fullmatch(line):
        return Row(number, found[1], re.sub(r"\\(.)", r"\1", found[2]).strip())
    name = next(iter(line.strip("() ").split()), line) if line.startswith("(") else line
    return Row(number, name, fault='write the line as ( id "Text." )')


def _without_titles(rows: list[Row], path: Path, has_audio: HasAudio) -> list[Row]:
    """A title is not spelled like a file or a numbered id. Among numbered ids, it may have text."""

    def is_id(name: str) -> bool:
        return bool(re.search(r"[\d./]", name) and " " not in name) or name.startswith(("(", "{"))

    def is_title(row: Row) -> bool:
        is_sentence = re.search(r"\d", row.name) or row.text.endswith((".", "!", "?", '"'))
        is_row = row.text and (is_sentence or not are_numbered)
        return not (is_row or is_id(row.name) or has_audio(row.name))

    rows = [row for row in rows if not _COMMENT.match(row.name) or has_audio(row.name)] or rows
    are_numbered = len(rows) > 2 and all(is_id(row.name) for row in rows[1:][-100:])
    titles = list(itertools.takewhile(is_title, rows[: min(10, len(rows) - 1)]))
    for row in titles:
        _log.info("%s, line %d: taken for a title.", path, row.line)
    return rows[len(titles) :]
