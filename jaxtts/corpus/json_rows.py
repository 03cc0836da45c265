"""Reads manifests of JSON objects, such as NeMo's and Hugging Face's."""

import collections
import json
import re
from collections.abc import Iterator
from typing import Any

from jaxtts.corpus.clips import storable
from jaxtts.corpus.headings import role_of
from jaxtts.corpus.rows import HasAudio, Row
from jaxtts.corpus.speaker_column import headed_roles
from jaxtts.io.textfile import composed

# Numbers stay as they are written, so that the transcript 4.10 is not read as 4.1.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_BETWEEN = re.compile(r"[\s,\[\]]*")

_Fields = dict[str, str]


def json_rows(text: str, has_audio: HasAudio) -> list[Row]:
    """Objects may be indented, or in an array. If one is damaged, each line is read alone."""
    found: list[tuple[int, _Fields] | Row]
    try:
        found = [(number, _fields(value)) for number, value in _values(text)]
    except (ValueError, RecursionError):
        lines = enumerate(text.split("\n"), start=1)
        found = [own for number, line in lines for own in _line(number, line)]
    roles = _roles([own[1] for own in found if isinstance(own, tuple)], has_audio)
    return [own if isinstance(own, Row) else _row(*own, roles, has_audio) for own in found]


def _values(text: str) -> Iterator[tuple[int, Any]]:
    number, start, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        number, start = number + text.count("\n", start, gap.end()), gap.end()
        value, end = _DECODER.raw_decode(text, start)
        yield number, value


def _line(number: int, line: str) -> list[tuple[int, _Fields] | Row]:
    try:
        return [(number, _fields(value)) for _, value in _values(line)]
    except (ValueError, RecursionError) as error:
        cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else "deep"
        return [Row(number, line.strip()[:80], fault=f"it is not JSON ({cause}). Correct it")]


def _fields(value: Any) -> _Fields:
    """The values that are text. An object counts as its `path` or its `name`."""
    fields = {}
    for key, field in value.items() if isinstance(value, dict) else ():
        if isinstance(field, dict):
            field = field.get("path") or field.get("name") or field.get("id")
        if isinstance(field, str) and field.strip():
            fields[key] = composed(" ".join(field.split()))
    return fields


def _roles(objects: list[_Fields], has_audio: HasAudio) -> dict[str, str | None]:
    columns = collections.defaultdict(list)
    for fields in objects:
        for key, field in fields.items():
            columns[key].append(field)
    roles = {key: role_of(key) for key in columns}
    if "speaker" in roles.values():
        return roles
    spare = [key for key, role in roles.items() if role in (None, "id")]
    spare = [key for key in spare if not all(map(has_audio, columns[key][:20])) or not roles[key]]
    return roles | headed_roles({key: columns[key] for key in spare}, str)


def _row(number: int, fields: _Fields, roles: dict[str, str | None], has_audio: HasAudio) -> Row:
    cells: dict[str | None, list[str]] = {}
    for key, field in fields.items():
        cells.setdefault(roles[key], []).append(field)
    if not (names := sorted(cells.get("id", []), key=lambda name: -len(name))):
        return Row(number, "{}", fault='it names no recording. Add "audio_filepath" or "file_name"')
    name = next(filter(has_audio, names), names[0])
    text = (cells.get("normalized") or cells.get("text") or [""])[0]
    speaker = cells["speaker"][0] if "speaker" in cells else None
    group = " ".join(cells.get("group", []))
    if fields.get("offset", "0").strip("0."):
        fault = "it is a part of a recording. Cut that with `jaxtts split AUDIO TEXT --out CORPUS`"
        return Row(number, name, text, fault=fault)
    if not text:
        return Row(number, name, fault='the text is empty. Write it under the key "text"')
    if "\0" in (both := text + (speaker or "") + group) or storable(both) != both:
        return Row(number, name, text, fault="a \\u escape in it is not a character. Correct it")
    return Row(number, name, text, speaker, group=group or None)
