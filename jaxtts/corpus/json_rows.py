"""Reads manifests of JSON objects, such as NeMo's and Hugging Face's."""

import json
import re
from collections.abc import Iterator
from typing import Any

from jaxtts.corpus.clips import storable
from jaxtts.corpus.headings import role_of
from jaxtts.corpus.rows import HasAudio, Row
from jaxtts.textfile import composed

# Numbers stay as they are written, so that the transcript 4.10 is not read as 4.1.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_BETWEEN = re.compile(r"[\s,\[\]]*")


def json_rows(text: str, has_audio: HasAudio) -> list[Row]:
    """Objects may be indented, or in an array. If one is damaged, each line is read alone."""
    try:
        return [_row(number, value, has_audio) for number, value in _values(text)]
    except (ValueError, RecursionError):
        lines = enumerate(text.split("\n"), start=1)
        return [row for number, line in lines for row in _line(number, line, has_audio)]


def _values(text: str) -> Iterator[tuple[int, Any]]:
    number, start, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        number, start = number + text.count("\n", start, gap.end()), gap.end()
        value, end = _DECODER.raw_decode(text, start)
        yield number, value


def _line(number: int, line: str, has_audio: HasAudio) -> list[Row]:
    try:
        return [_row(number, value, has_audio) for _, value in _values(line)]
    except (ValueError, RecursionError) as error:
        cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else "deep"
        return [Row(number, line.strip()[:80], fault=f"it is not JSON ({cause}). Correct it")]


def _row(number: int, value: Any, has_audio: HasAudio) -> Row:
    fields = value if isinstance(value, dict) else {}
    cells: dict[str | None, list[str]] = {}
    for key, field in fields.items():
        field = field.get("path") if isinstance(field, dict) else field
        if isinstance(field, str) and field.strip():
            cells.setdefault(role_of(key), []).append(composed(" ".join(field.split())))
    if not (names := sorted(cells.get("id", []), key=lambda name: -len(name))):
        return Row(number, "{}", fault='it names no recording. Add "audio_filepath" or "file_name"')
    name = next(filter(has_audio, names), names[0])
    text = (cells.get("normalized") or cells.get("text") or [""])[0]
    speaker = cells["speaker"][0] if "speaker" in cells else None
    if str(fields.get("offset") or "0").strip("0."):
        fault = "it is a part of a recording. Cut that with `jaxtts split AUDIO TEXT --out CORPUS`"
        return Row(number, name, text, fault=fault)
    if not text:
        return Row(number, name, fault='the text is empty. Write it under the key "text"')
    if "\0" in (both := text + (speaker or "")) or storable(both) != both:
        return Row(number, name, text, fault="a \\u escape in it is not a character. Correct it")
    return Row(number, name, text, speaker)
