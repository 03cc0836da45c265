"""Splits the lines of a table into fields. The separator is the one that sets clips' ids apart."""

import contextlib
import csv
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from jaxtts.io.textfile import TextFileError

T = TypeVar("T")
Table = list[tuple[int, list[str]]]  # Each row's line number, and its fields.
HasAudio = Callable[[str], bool]  # Whether a field names a recording that exists.

MOST_COLUMNS = 200
_MOST_BREAKS = 5  # In one cell.


def split_table(lines: list[str], path: Path, has_audio: HasAudio) -> Table:
    """The rows that are not blank, without the empty columns that spreadsheets add at the end."""
    lines = _undo_spreadsheet(lines)
    separator = _find_separator(sample_evenly([line for line in lines if line.strip()]), has_audio)
    if separator in ";,":
        rows = _read_csv(lines, separator, path, has_audio)
    else:
        rows = ((n, _split_line(line, separator)) for n, line in _join_cells(lines, separator))
    return [(number, _trim(fields)) for number, fields in rows if any(fields)]


def sample_evenly(items: Sequence[T], most: int = 200) -> Sequence[T]:
    """From end to end, since a list may be sorted by speaker, or its first clips be missing."""
    return items[:: len(items) // most + 1]


def _find_separator(sample: Sequence[str], has_audio: HasAudio) -> str:
    def score(separator: str) -> tuple[int, int]:
        rows = [_split_line(line, separator)[:MOST_COLUMNS] for line in sample]
        rows = [fields for fields in rows if len(fields) > 1]
        return sum(any(map(has_audio, fields)) for fields in rows), len(rows)

    scores = {separator: score(separator) for separator in "|\t;,"}
    best = max(scores, key=scores.__getitem__)
    # As in LibriSpeech and Kaldi. A stray space before another separator is not this.
    spaced = [_split_line(line, " ") for line in sample]
    ids = sum(len(f) > 1 and f[1][0] not in "|;," and has_audio(f[0]) for f in spaced)
    return " " if ids > scores[best][0] else best


def _split_line(line: str, separator: str) -> list[str]:
    """Splits before it unquotes: in LJ Speech a quote may never close, and rows must not merge."""
    if separator == " ":
        return line.strip().split(maxsplit=1)
    return [unquote(field.strip(), separator) for field in line.split(separator)]


def _join_cells(lines: list[str], separator: str) -> Iterator[tuple[int, str]]:
    """Joins the lines of a quoted cell with line breaks. Unlike rows, they start with no id."""
    index = 0
    while index < len(lines):
        line, end = lines[index], index + 1
        if separator != " " and line.count('"') % 2 and f'{separator}"' in line:
            for last, rest in enumerate(lines[end : end + _MOST_BREAKS], start=end):
                if rest.partition(separator)[0].rstrip().endswith('"') and rest.count('"') % 2:
                    line, end = " ".join(lines[index : last + 1]), last + 1
                if end > last or separator in rest:
                    break
        yield index + 1, line
        index = end


def unquote(field: str, separator: str) -> str:
    """A quote is text unless it wraps the whole field."""
    if field.startswith('"'):
        with contextlib.suppress(csv.Error):
            return _csv_fields(field, separator)[0].strip()
    return field


def _csv_fields(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, strict=True))


def _read_csv(
    lines: list[str], separator: str, path: Path, has_audio: HasAudio
) -> Iterator[tuple[int, list[str]]]:
    # Strict reading refuses text after a closing quote, so spaces there go first.
    tidy = (re.sub(rf'"[ \t]+(?={separator}|$)', '"', line) + "\n" for line in lines)
    reader = csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for fields in reader:
            swallowed = (line.partition(separator) for line in lines[number : reader.line_num])
            if any(rest and has_audio(first) for first, _, rest in swallowed):
                raise csv.Error
            yield number, [" ".join(field.split()) for field in fields]
            number = reader.line_num + 1
    except csv.Error:
        cause = "a quote is not closed at the end of its field"
        cure = "Close it, or separate the columns with |."
        raise TextFileError(path, number, f"{cause}. {cure}") from None


def _undo_spreadsheet(lines: list[str]) -> list[str]:
    """Undoes what a spreadsheet does to `id|text` lines that it opened as CSV.

    It cuts them at their commas, quotes some pieces, and pads every row to the widest.
    """
    filled = [line for line in lines if line.strip(",;\t ")]
    if 2 * sum("|" in line for line in filled) <= len(filled):
        return lines
    for separator in ",;\t":
        try:
            rows = [_csv_fields(line, separator) for line in lines]
        except csv.Error:
            continue
        has_gap = any(len(row) > 1 and not any(row) for row in rows)
        pairs = [(line, row) for line, row in zip(lines, rows, strict=True) if any(row)]
        is_wrapped = any(line[0] == '"' and "|" in row[0] for line, row in pairs)
        is_padded = has_gap or len(pairs) / 2 < sum(not row[-1] for _, row in pairs) < len(pairs)
        is_cut = all("|" in row[0] for _, row in pairs[1:])
        if len({len(row) for _, row in pairs}) == 1 and is_cut and (is_wrapped or is_padded):
            return [separator.join(_trim(row)) for row in rows]
    return lines


def _trim(fields: list[str]) -> list[str]:
    return fields[: max((i + 1 for i, field in enumerate(fields) if field), default=0)]
