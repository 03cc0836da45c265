"""Parses a list of transcripts into rows. Its content tells its format: JSON, Festvox or a table.

The JSON manifests are those of NeMo and Hugging Face, with an object for each clip.
"""

import collections
import dataclasses
import itertools
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxtts.corpus.clips import storable
from jaxtts.corpus.columns import Roles, has_text, infer_roles, role_of, speaker_roles, split_header
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.tables import HasAudio, Table, split_table
from jaxtts.io.textfile import LIST_MB, TextFileError, numbered_lines, read_text, to_nfc

_log = logging.getLogger(__name__)

_LONGEST_LINE = 100_000  # Characters.

_FESTVOX = re.compile(r'\(\s*(\S+)\s+["“](.*)["”]\s*\)')
_COMMENT = re.compile(r"#+( |$)|;;")
_JSON = re.compile(r'^[ \t]*(\[[ \t]*)?\{[ \t]*("|$)', re.MULTILINE)
_JSON_GAP = re.compile(r"[\s,\[\]]*")
# Numbers stay as they are written, so that the transcript 4.10 is not read as 4.1.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)

_Fields = dict[str, str]


@dataclasses.dataclass(frozen=True, slots=True)
class Row:
    line: int
    name: str  # The audio file, as the row spells it.
    text: str = ""
    speaker: str | None = None
    fault: str | None = None  # Why the row cannot be used.
    group: str | None = None  # As in `Clip`.


class NoTextError(TextFileError):
    """The table is about recordings, but has no column of transcripts."""


def read_list(
    path: Path, has_audio: HasAudio, hints: Hints | None = None, encoding: str | None = None
) -> list[Row]:
    """A command that has no flag but --encoding gives `encoding` in place of `hints`."""
    text = read_text(path, hints.encoding if hints else encoding, LIST_MB)
    if _JSON.search(text[:1000]):
        rows = _json_rows(text, has_audio)
    else:
        lines = text.split("\n")
        _check_line_lengths(lines, path)
        if any(_FESTVOX.fullmatch(line.strip()) for line in lines[:20]):
            rows = [_festvox_row(number, line) for number, line in numbered_lines(text)]
        else:
            rows = _table_rows(split_table(lines, path, has_audio), path, has_audio, hints)
    if not rows:
        raise TextFileError(path, None, "it is empty. Write one `id|text` line for each recording.")
    return _drop_titles(rows, path, has_audio)


def _check_line_lengths(lines: list[str], path: Path) -> None:
    for number, line in enumerate(lines, start=1):
        if len(line) > _LONGEST_LINE:
            cause = f"it has {len(line):,} characters, and the limit is {_LONGEST_LINE:,}"
            cure = "Write a line for each sentence, or cut a long recording with `jaxtts split`."
            raise TextFileError(path, number, f"{cause}. {cure}")


def _drop_titles(rows: list[Row], path: Path, has_audio: HasAudio) -> list[Row]:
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


def _festvox_row(number: int, line: str) -> Row:
    if match := _FESTVOX.fullmatch(line):
        return Row(number, match[1], re.sub(r"\\(.)", r"\1", match[2]).strip())
    name = next(iter(line.strip("() ").split()), line) if line.startswith("(") else line
    return Row(number, name, fault='write the line as ( id "Text." )')


def _table_rows(table: Table, path: Path, has_audio: HasAudio, hints: Hints | None) -> list[Row]:
    header, table = split_header(table, has_audio)
    if not table:
        return []
    if hints and hints.columns:
        return [_table_row(number, fields, hints.columns) for number, fields in table]
    roles = infer_roles(header, table, has_audio)
    if roles is None or not has_text(roles):
        number, fields = next((row for row in table if len(row[1]) > 2), table[0])
        example = ",".join(["id", "speaker", *["-"] * min(len(fields) - 3, 5), "text"])
        flag = f", or give them as in --columns {example}" if hints else ""
        cause = "cannot tell which column is the text, and which the speaker"
        cure = f"Add a first line that names the columns id, text and speaker{flag}."
        raise (TextFileError if roles is None else NoTextError)(path, number, f"{cause}. {cure}")
    if not header and "speaker" in roles:
        _log.info("%s: the columns are taken for %s.", path, ",".join(r or "-" for r in roles))
    return [_table_row(number, fields, roles) for number, fields in table]


def _table_row(number: int, fields: list[str], roles: Roles) -> Row:
    cells = list(zip(roles, fields, strict=False))
    first = dict(reversed(cells))  # Of several columns with one role, the first counts.
    name, text = first.get("id", ""), first.get("normalized") or first.get("text", "")
    if len(fields) > len(roles):
        fault = f"{len(fields)} columns, not {len(roles)}. Take the separator out of the text"
        return Row(number, name, text, fault=fault)
    if not name:
        return Row(number, "", text, fault="it names no recording. Add the id, or remove the line")
    if not text and first.get("speaker"):
        return Row(number, name, fault="the text is empty, or a column is missing. Write it")
    group = " ".join(field for role, field in cells if role == "group")
    return Row(number, name, text, first.get("speaker") or None, group=group.strip() or None)


def _json_rows(text: str, has_audio: HasAudio) -> list[Row]:
    """Objects may be indented, or in an array. If one is damaged, each line is read alone."""
    objects: list[tuple[int, _Fields]] = []
    damaged = []
    try:
        objects = list(_json_objects(text))
    except (ValueError, RecursionError):
        for number, line in enumerate(text.split("\n"), start=1):
            try:
                objects += list(_json_objects(line, number))
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "deep").removesuffix(" at")
                fault = f"it is not JSON ({cause}). Correct it"
                damaged.append(Row(number, line.strip()[:80], fault=fault))
    roles = _json_roles([fields for _, fields in objects], has_audio)
    rows = [_json_row(number, fields, roles, has_audio) for number, fields in objects]
    return sorted(rows + damaged, key=lambda row: row.line)


def _json_objects(text: str, number: int = 1) -> Iterator[tuple[int, _Fields]]:
    """Each object's line number and fields. `number` is that of the first line."""
    start, end = 0, 0
    while (gap := _JSON_GAP.match(text, end)) and gap.end() < len(text):
        number, start = number + text.count("\n", start, gap.end()), gap.end()
        value, end = _DECODER.raw_decode(text, start)
        yield number, _text_fields(value) if isinstance(value, dict) else {}


def _text_fields(json_object: dict[str, Any]) -> _Fields:
    """The values that are text. An inner object counts as its `path`, `name` or `id`."""
    fields = {}
    for key, field in json_object.items():
        if isinstance(field, dict):
            field = field.get("path") or field.get("name") or field.get("id")
        if isinstance(field, str) and field.strip():
            fields[key] = to_nfc(" ".join(field.split()))
    return fields


def _json_roles(objects: list[_Fields], has_audio: HasAudio) -> dict[str, str | None]:
    columns = collections.defaultdict(list)
    for fields in objects:
        for key, field in fields.items():
            columns[key].append(field)
    roles = {key: role_of(key) for key in columns}
    if "speaker" in roles.values():
        return roles
    spare = [key for key, role in roles.items() if role in (None, "id")]
    spare = [key for key in spare if not roles[key] or not all(map(has_audio, columns[key][:20]))]
    return roles | speaker_roles({key: columns[key] for key in spare}, str)


def _json_row(line: int, fields: _Fields, roles: dict[str, str | None], has_audio: HasAudio) -> Row:
    cells = collections.defaultdict(list)
    for key, field in fields.items():
        cells[roles[key]].append(field)
    if not (names := sorted(cells["id"], key=len, reverse=True)):
        return Row(line, "{}", fault='it names no recording. Add "audio_filepath" or "file_name"')
    name = next(filter(has_audio, names), names[0])
    text = next(iter(cells["normalized"] or cells["text"]), "")
    speaker, group = next(iter(cells["speaker"]), ""), " ".join(cells["group"])
    if fields.get("offset", "0").strip("0."):
        fault = "it is a part of a recording. Cut that with `jaxtts split AUDIO TEXT --out CORPUS`"
        return Row(line, name, text, fault=fault)
    if not text:
        return Row(line, name, fault='the text is empty. Write it under the key "text"')
    if any("\0" in field or storable(field) != field for field in (text, speaker, group)):
        return Row(line, name, text, fault="a \\u escape in it is not a character. Correct it")
    return Row(line, name, text, speaker or None, group=group or None)
