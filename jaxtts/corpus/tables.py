"""Splits the lines of a table into fields. The separator is the one that sets clips' ids apart."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from jaxtts.corpus.rows import HasAudio
from jaxtts.io.textfile import TextFileError

T = TypeVar("T")
Table = list[tuple[int, list[str]]]  # Each row's line number, and its fields.

SAMPLE_ROWS = 200
MOST_COLUMNS = 200
_MOST_BREAKS = 5  # In one cell.


def split_table(lines: list[str], path: Path, has_audio: HasAudio) -> Table:
    """The rows that are not blank, without the empty columns that spreadsheets add at the end."""
    lines = _unwrapped(lines)
    separator = _separator(spread([line for line in lines if line.strip()]), has_audio)
    plain = ((number, _plain(line, separator)) for number, line in _rejoined(lines, separator))
    rows = _quoted(lines, separator, path, has_audio) if separator in ";," else plain
    return [(number, _trimmed(fields)) for number, fields in rows if any(fields)]


def spread(rows: list[T]) -> list[T]:
    """A sample from end to end, since a list may be sorted by speaker, or its start be missing."""
    return rows[:: len(rows) // SAMPLE_ROWS + 1]


def _separator(sample: list[str], has_audio: HasAudio) -> str:
    def merit(separator: str) -> tuple[int, int]:
        rows = [_plain(line, separator)[:MOST_COLUMNS] for line in sample]
        rows = [fields for fields in rows if len(fields) > 1]
        return sum(any(map(has_audio, fields)) for fields in rows), len(rows)

    merits = {separator: merit(separator) for separator in "|\t;,"}
    best = max(merits, key=merits.__getitem__)
    # As in LibriSpeech and Kaldi. A stray space before another separator is not this.
    spaced = [_plain(line, " ") for line in sample]
    ids = sum(len(f) > 1 and f[1][0] not in "|;," and has_audio(f[0]) for f in spaced)
    return " " if ids > merits[best][0] else best


def _plain(line: str, separator: str) -> list[str]:
    """Here a quote is text unless it wraps a whole field, so rows never merge."""
    if separator == " ":
        return line.strip().split(maxsplit=1)
    return [_unquoted(field.strip()) for field in line.split(separator)]


def _rejoined(lines: list[str], separator: str) -> Iterator[tuple[int, str]]:
    """Mends a quoted cell with line breaks in it. Its rest has no id before it, so it is no row."""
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


def _unquoted(field: str) -> str:
    inside = field[1:-1]
    if len(field) > 1 and field[0] == field[-1] == '"' and '"' not in inside.replace('""', ""):
        return inside.replace('""', '"').strip()
    return field


def _quoted(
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


def _unwrapped(lines: list[str]) -> list[str]:
    """Undoes what a spreadsheet does to `id|text` lines that it opened as CSV.

    It cuts them at their commas, quotes some pieces, and pads every row to the widest.
    """
    filled = [line for line in lines if line.strip(",;\t ")]
    if 2 * sum("|" in line for line in filled) <= len(filled):
        return lines
    for separator in ",;\t":
        try:
            rows = [next(csv.reader([line], delimiter=separator, strict=True)) for line in lines]
        except csv.Error:
            continue
        has_gap = any(len(row) > 1 and not any(row) for row in rows)
        pairs = [(line, row) for line, row in zip(lines, rows, strict=True) if any(row)]
        is_wrapped = any(line[0] == '"' and "|" in row[0] for line, row in pairs)
        is_padded = has_gap or len(pairs) / 2 < sum(not row[-1] for _, row in pairs) < len(pairs)
        is_cut = all("|" in row[0] for _, row in pairs[1:])
        if len({len(row) for _, row in pairs}) == 1 and is_cut and (is_wrapped or is_padded):
            return [separator.join(_trimmed(row)) for row in rows]
    return lines


def _trimmed(fields: list[str]) -> list[str]:
    return fields[: max((i + 1 for i, field in enumerate(fields) if field), default=0)]
