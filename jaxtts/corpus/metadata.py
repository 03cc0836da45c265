"""Reads lists of transcripts: LJ Speech's `metadata.csv` and Festvox's `txt.done.data`."""

import collections
import csv
import dataclasses
import difflib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.textfile import read_lines, read_text

_HEADINGS = {
    "id": r"id|name|key|(clip|utt|utterance)(id|name)?|(audio|wav)?(file)?(name|path|id)?",
    "text": r"(raw|original)?(text|transcript|transcription|sentence)",
    "normalized": r"normali[sz]ed(text|transcript|transcription)?",
    "speaker": r"speaker(id|name)?",
}


@dataclasses.dataclass(frozen=True)
class Row:
    line: int
    name: str  # The audio file, as the row spells it.
    text: str = ""
    speaker: str | None = None
    fault: str | None = None  # Why the row cannot be used.


def read_festvox(path: Path) -> list[Row]:
    rows = []
    for number, line in read_lines(path):
        if found := re.fullmatch(r'\(\s*(\S+)\s+["“](.*)["”]\s*\)', line):
            rows.append(Row(number, found[1], re.sub(r"\\(.)", r"\1", found[2]).strip()))
        else:
            name = next(iter(line.strip("() ").split()), line)
            rows.append(Row(number, name, fault='write the line as ( id "Text." )'))
    return rows


def read_table(path: Path, has_audio: Callable[[str], bool]) -> list[Row]:
    """Reads id and text columns. The separator is the one that sets the most clips' ids apart."""
    lines = read_text(path).split("\n")

    def ids_found(separator: str) -> tuple[int, int]:
        sample = [line.split(separator) for line in lines[:200] if separator in line]
        return sum(any(has_audio(_unquote(f)) for f in fields) for fields in sample), len(sample)

    separator = max("|\t;,", key=ids_found)
    table = [(number, fields) for number, fields in _split(lines, separator, path) if any(fields)]
    if not table:
        raise InputError(f"{path} is empty. Write one `id|text` line for each recording.")
    columns, table = _columns(table, path, separator, has_audio)
    return [_row(number, fields, columns) for number, fields in table]


def _unquote(field: str) -> str:
    field = field.strip()
    if re.fullmatch(r'"([^"]|"")*"', field):
        return field[1:-1].replace('""', '"').strip()
    return field


def _split(lines: list[str], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    if separator in "|\t":  # Here a quote is text, even an unpaired one, so rows never merge.
        for number, line in enumerate(lines, start=1):
            yield number, [_unquote(field) for field in line.split(separator)]
        return
    # Strict reading refuses text after a closing quote, so spaces there go first.
    tidy = (re.sub(rf'" +(?={separator}|$)', '"', line) + "\n" for line in lines)
    reader = csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for fields in reader:
            yield number, [" ".join(field.split()) for field in fields]
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {number}: a quote is not closed at the end of its field. "
            "Close it, or separate the columns with |."
        ) from None


_Table = list[tuple[int, list[str]]]


def _columns(
    table: _Table, path: Path, separator: str, has_audio: Callable[[str], bool]
) -> tuple[list[str | None], _Table]:
    """What each column holds, and the rows below the header if there is one."""
    for index, (_, fields) in enumerate(table[:10]):
        if any(map(has_audio, fields)):
            break
        columns = [_heading(field) for field in fields]
        if "id" in columns and ("text" in columns or "normalized" in columns):
            return columns, [row for row in table[index + 1 :] if row[1] != fields]
    widths = collections.Counter(len(_trimmed(fields)) for _, fields in table)
    triples = [fields for _, fields in table if len(_trimmed(fields)) == 3]
    if triples and max(widths) >= 3 and _is_normalized_copy(triples):
        return ["id", "text", "normalized"], table
    if widths.most_common(1)[0][0] <= 2:
        return ["id", "text"], table
    header = separator.join(["id", "speaker", "text"])
    raise InputError(
        f"{path}: cannot tell which column is the text. Add a first line that names the "
        f"columns, such as {header!r}."
    )


def _heading(field: str) -> str | None:
    word = re.sub(r"[\W_]", "", field.lower())
    return next(
        (name for name, form in _HEADINGS.items() if word and re.fullmatch(form, word)), None
    )


def _trimmed(fields: list[str]) -> list[str]:
    """Without the empty columns that spreadsheets add at the end."""
    return fields[: max((i + 1 for i, field in enumerate(fields) if field), default=0)]


def _is_normalized_copy(rows: list[list[str]]) -> bool:
    """Whether the third column says what the second does, unlike text after a speaker's name."""
    pairs = [(fields[1].lower(), fields[2].lower()) for fields in rows[:100]]
    alike = [difflib.SequenceMatcher(None, *pair, False).ratio() > 0.5 for pair in pairs]
    return 2 * sum(alike) >= len(alike)


def _row(number: int, fields: list[str], columns: list[str | None]) -> Row:
    cells = dict(reversed(list(zip(columns, fields, strict=False))))  # The first of a kind wins.
    name, found = cells.get("id", ""), len(_trimmed(fields))
    if found > len(columns):
        fault = f"{found} columns, not {len(columns)}. Take the separator out of the text"
        return Row(number, name, fault=fault)
    text = cells.get("normalized") or cells.get("text", "")
    return Row(number, name, text, cells.get("speaker") or None)
