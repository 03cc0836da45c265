"""Tells which column of a table holds what: by --columns, by the header, or by the values."""

import collections
import difflib
import logging
import re
from pathlib import Path

from jaxtts.corpus.headings import Roles, heads_other, heads_speakers, role_of
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.rows import HasAudio, Row
from jaxtts.corpus.speaker_column import are_names, headed_roles, unheaded_speakers
from jaxtts.corpus.tables import MOST_COLUMNS, Table, spread
from jaxtts.io.textfile import TextFileError

_log = logging.getLogger(__name__)

_TITLE_ROWS = 10  # A header is looked for this far down.

_Columns = dict[int, list[str]]  # The values that are not empty, by their column.


class NoTextError(TextFileError):
    """The table is about recordings, but does not say what is said in them."""


def table_rows(table: Table, path: Path, has_audio: HasAudio, hints: Hints | None) -> list[Row]:
    header, table = _beheaded(table, has_audio)
    if not table:
        return []
    if hints and hints.columns:
        return [_row(number, fields, hints.columns) for number, fields in table]
    rows = [fields[:MOST_COLUMNS] for _, fields in table]
    roles = _by_header(header, rows, has_audio) if header else _by_values(rows, has_audio)
    if roles is None or not {"text", "normalized"} & set(roles):
        number, fields = next((row for row in table if len(row[1]) > 2), table[0])
        example = ",".join(["id", "speaker", *"-" * min(len(fields) - 3, 5), "text"])
        flag = f", or give them as in --columns {example}" if hints else ""
        raise (TextFileError if roles is None else NoTextError)(
            path,
            number,
            "cannot tell which column is the text, and which the speaker. Add a first line that "
            f"names the columns id, text and speaker{flag}.",
        )
    if not header and "speaker" in roles:
        _log.info("%s: the columns are taken for %s.", path, ",".join(r or "-" for r in roles))
    return [_row(number, fields, roles) for number, fields in table]


def _beheaded(table: Table, has_audio: HasAudio) -> tuple[list[str], Table]:
    """The header if there is one, and the rows below it. Joined files repeat their header."""
    found = []
    for index, (_, fields) in enumerate(table[:_TITLE_ROWS]):
        if len(fields) > MOST_COLUMNS or any(map(has_audio, fields)):
            break
        roles = set(filter(None, map(role_of, fields)))
        if table[index + 1 :] and len(table[index + 1][1]) == len(fields):
            roles |= {field for field in fields if heads_speakers(field) or heads_other(field)}
        is_plain = not any(re.search(r"[\d.!?]", field) for field in fields)
        if len(roles) > 1 or (roles and is_plain and len(list(filter(None, fields))) > 1):
            found.append((len(roles), index))
    if not found:
        return [], table
    index = max(found)[1]
    return table[index][1], [row for row in table[index + 1 :] if row[1] != table[index][1]]


def _by_header(header: list[str], rows: list[list[str]], has_audio: HasAudio) -> Roles | None:
    roles = list(map(role_of, header))
    columns = _columns(rows, len(header))
    named = [index for index, role in enumerate(roles) if role == "id"]
    choices = [*named, *(index for index, role in enumerate(roles) if role is None)]
    hits = {index: _hits(rows, index, has_audio) for index in choices}
    chosen = max((i for i in named if hits[i]), key=hits.__getitem__, default=None)
    chosen = max(choices, key=hits.__getitem__, default=0) if chosen is None else chosen
    spare = {i: columns[i] for i in choices if i != chosen and i in columns}
    roles = ["id" if i == chosen else None if i in choices else r for i, r in enumerate(roles)]
    if "speaker" not in roles:
        found = headed_roles(spare, header.__getitem__)
        roles = [found.get(index, role) for index, role in enumerate(roles)]
    if not {"text", "normalized"} & set(roles):
        texts = [i for i, values in spare.items() if not (are_names(values) or _numbers(values))]
        texts = [index for index in texts if not roles[index]]
        if len(texts) > 1:
            return None
        roles = ["text" if index in texts else role for index, role in enumerate(roles)]
    return tuple(roles)


def _by_values(rows: list[list[str]], has_audio: HasAudio) -> Roles | None:
    body = [fields for fields in rows if len(fields) > 1] or rows
    widths = collections.Counter(map(len, body))
    width = max(2, min(widths, key=lambda width: (-widths[width], width)))
    columns = _columns([fields for fields in body if len(fields) == width], width)

    def merit(index: int) -> tuple[int, bool]:
        return _hits(rows, index, has_audio), width > 2 and not _counts(columns.get(index, []))

    chosen = max(range(width), key=merit)
    chosen = chosen if merit(chosen)[0] else min(columns, default=0)
    pairs = [fields[chosen + 1 :] for fields in rows if len(fields) == chosen + 3]
    if pairs and width <= chosen + 3 and _is_normalized_copy(pairs):
        return (*[None] * chosen, "id", "text", "normalized")
    others = {index: values for index, values in columns.items() if index != chosen}
    roles = _text_and_speaker(others) if len(others) > 1 else {min(others, default=1): "text"}
    return roles and tuple((roles | {chosen: "id"}).get(index) for index in range(width)) or None


def _text_and_speaker(columns: _Columns) -> dict[int, str] | None:
    """The text must be the only column that is not names, lengths or row numbers."""
    kept = {
        index: values
        for index, values in columns.items()
        if not (index == 0 and _counts(values))
        and not (_numbers(values) and any(not value.isdecimal() for value in values))
    }
    names = [index for index, values in kept.items() if are_names(values)]
    texts = [index for index in kept if index not in names]
    if len(texts) != 1 or _numbers(kept[texts[0]]):
        return None
    speakers = unheaded_speakers({index: kept[index] for index in names})
    return None if speakers[1:] else {texts[0]: "text"} | dict.fromkeys(speakers, "speaker")


def _columns(rows: list[list[str]], width: int) -> _Columns:
    columns: _Columns = collections.defaultdict(list)
    for fields in rows:
        for index, field in enumerate(fields[:width]):
            if field:
                columns[index].append(field)
    return dict(sorted(columns.items()))


def _hits(rows: list[list[str]], index: int, has_audio: HasAudio) -> int:
    return sum(map(has_audio, {fields[index] for fields in spread(rows) if index < len(fields)}))


def _numbers(values: list[str]) -> bool:
    return all(re.fullmatch(r"[\d.,:+-]+", value) for value in values)


def _counts(values: list[str]) -> bool:
    return any(values == [str(n) for n in range(start, start + len(values))] for start in (0, 1))


def _is_normalized_copy(pairs: list[list[str]]) -> bool:
    """Whether the third column says what the second does, unlike text after a speaker's name."""
    starts = [(first[:300].lower(), second[:300].lower()) for first, second in pairs[:100]]
    alike = [a == b or difflib.SequenceMatcher(None, a, b, False).ratio() > 0.5 for a, b in starts]
    is_speaker = any(are_names([pair[side] for pair in pairs]) for side in (0, 1))
    return 2 * sum(alike) >= len(alike) and not (is_speaker and not all(alike))


def _row(number: int, fields: list[str], roles: Roles) -> Row:
    cells = dict(reversed(list(zip(roles, fields, strict=False))))  # The first of a kind wins.
    name, text = cells.get("id", ""), cells.get("normalized") or cells.get("text", "")
    if len(fields) > len(roles):
        fault = f"{len(fields)} columns, not {len(roles)}. Take the separator out of the text"
        return Row(number, name, text, fault=fault)
    if not name:
        return Row(number, "", text, fault="it names no recording. Add the id, or remove the line")
    if not text and cells.get("speaker"):
        return Row(number, name, fault="the text is empty, or a column is missing. Write it")
    group = " ".join(field for role, field in zip(roles, fields, strict=False) if role == "group")
    return Row(number, name, text, cells.get("speaker") or None, group=group.strip() or None)
