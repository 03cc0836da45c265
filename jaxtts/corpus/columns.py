"""Infers which column of a table holds the id, the text and the speaker.

A header's names decide first. Without them, the values do.
"""

import collections
import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from jaxtts.corpus.files import is_audio
from jaxtts.corpus.speaker_names import is_person, normalize_name, person_part
from jaxtts.corpus.tables import MOST_COLUMNS, HasAudio, Table, sample_evenly
from jaxtts.corpus.vocabulary import OTHER_HEADINGS, PERSON_WORD

T = TypeVar("T")
# What each column holds: a key of `_HEADINGS`, a `group` as in `Clip`, or nothing that we use.
Roles = tuple[str | None, ...]
_Columns = dict[int, list[str]]  # The values that are not empty, by their column.

_HEADINGS = {
    "id": r"id|name|key|(clip|utt|utterance)(id|name)?|(audio|wav)?(file)?(name|path|id)?",
    "text": r"(raw|original)?(text|transcript|transcription|sentence)|textoriginal",
    "normalized": r"normali[sz]ed(text|transcript|transcription)?|textnormali[sz]ed",
    "speaker": r"speaker(id|name)?|clientid",
}
_ID_WORD = "(?:id|name|no|nr|num|number|code|label|idx|index|nom|naam|nombre|名|名称|имя)?"
_PERSON = re.compile(rf"{_ID_WORD}(?:{PERSON_WORD.pattern}|who|readby|spokenby){_ID_WORD}|sid")
_NO_NAME = re.compile(r"[mfw]|true|false|yes|no|none|null|n/?a|\d*[.,:][\d.,:]+|[\d.]+ ?m?s(ec)?")
_TITLE_ROWS = 10  # A header is looked for this far down.


def role_of(heading: str) -> str | None:
    """What a column or a JSON key of this name holds."""
    word = _bare(heading)
    roles = [role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, word)]
    return roles[0] if word and roles else None


def has_text(roles: Sequence[str | None]) -> bool:
    return "text" in roles or "normalized" in roles


def are_names(values: Sequence[str]) -> bool:
    """Whether values are short and often repeated, as speakers are and sentences are not."""
    distinct = set(values)
    return (
        all(map(_is_name, distinct))
        and len(set(map(normalize_name, distinct))) <= len(values) * 2 / 3
    )


def split_header(table: Table, has_audio: HasAudio) -> tuple[list[str], Table]:
    """The header if there is one, and the rows below it. Joined files repeat their header."""
    candidates = []
    for index, (_, fields) in enumerate(table[:_TITLE_ROWS]):
        if len(fields) > MOST_COLUMNS or any(map(has_audio, fields)):
            break
        known = set(filter(None, map(role_of, fields)))
        if index + 1 < len(table) and len(table[index + 1][1]) == len(fields):
            known |= {field for field in fields if _heads_person(field) or _heads_other(field)}
        is_plain = not any(re.search(r"[\d.!?]", field) for field in fields)
        if len(known) > 1 or (known and is_plain and sum(map(bool, fields)) > 1):
            candidates.append((len(known), index))
    if not candidates:
        return [], table
    _, index = max(candidates)
    _, header = table[index]
    return header, [(number, fields) for number, fields in table[index + 1 :] if fields != header]


def infer_roles(header: list[str], table: Table, has_audio: HasAudio) -> Roles | None:
    """None if several columns may be the text, or the speaker."""
    rows = [fields[:MOST_COLUMNS] for _, fields in table]
    return _by_header(header, rows, has_audio) if header else _by_values(rows, has_audio)


def speaker_roles(columns: Mapping[T, Sequence[str]], heading: Callable[[T], str]) -> dict[T, str]:
    """For columns that are neither id nor text: one `speaker`, or else any that may be a `group`.

    Neither its heading nor its values tell whether a group is a person, so the sound must.
    """
    columns = {
        key: values
        for key, values in columns.items()
        if not any(len(value.split()) > 8 or is_audio(Path(value)) for value in values[:20])
    }
    unknown = [
        key
        for key, values in columns.items()
        if _varies(values) and not _heads_other(heading(key)) and not _are_categories(values)
    ]
    repeated = [key for key in unknown if are_names(columns[key])]
    sure = [key for key in columns if _heads_person(heading(key))]
    sure += [key for key in repeated if normalize_name(heading(key)) == "name"]
    unknown = [key for key in unknown if role_of(heading(key)) is None]
    sure += [key for key in unknown if _are_people(columns[key])]
    return {sure[0]: "speaker"} if sure else {key: "group" for key in repeated if key in unknown}


def _by_header(header: list[str], rows: list[list[str]], has_audio: HasAudio) -> Roles | None:
    named = dict(enumerate(map(role_of, header)))
    ids = [index for index, role in named.items() if role == "id"]
    candidates = ids + [index for index, role in named.items() if role is None]
    hits = {index: _count_recordings(rows, index, has_audio) for index in candidates}
    id_column = max([i for i in ids if hits[i]] or candidates, key=hits.__getitem__, default=0)
    roles = named | dict.fromkeys(candidates) | {id_column: "id"}
    columns = _columns(rows, len(header))
    spare = {i: columns[i] for i in candidates if i != id_column and i in columns}
    if "speaker" not in roles.values():
        roles |= speaker_roles(spare, header.__getitem__)
    if not has_text(list(roles.values())):
        texts = [i for i, cells in spare.items() if not (are_names(cells) or _are_numbers(cells))]
        texts = [index for index in texts if not roles[index]]
        if len(texts) > 1:
            return None
        roles |= dict.fromkeys(texts, "text")
    return tuple(roles.values())


def _by_values(rows: list[list[str]], has_audio: HasAudio) -> Roles | None:
    body = [fields for fields in rows if len(fields) > 1] or rows
    widths = collections.Counter(map(len, body))
    width = max(2, min(widths, key=lambda width: (-widths[width], width)))
    columns = _columns([fields for fields in body if len(fields) == width], width)

    def id_score(index: int) -> tuple[int, bool]:
        hits = _count_recordings(rows, index, has_audio)
        return hits, width > 2 and not _are_row_numbers(columns.get(index, []))

    best = max(range(width), key=id_score)
    id_column = best if id_score(best)[0] else min(columns, default=0)
    pairs = [fields[id_column + 1 :] for fields in rows if len(fields) == id_column + 3]
    if pairs and width <= id_column + 3 and _is_normalized_copy(pairs):
        return (*[None] * id_column, "id", "text", "normalized")
    others = {index: values for index, values in columns.items() if index != id_column}
    roles = _text_and_speaker(others) if len(others) > 1 else {min(others, default=1): "text"}
    return tuple(map((roles | {id_column: "id"}).get, range(width))) if roles else None


def _text_and_speaker(columns: _Columns) -> dict[int, str] | None:
    """The text must be the only column that is not names, lengths or row numbers."""
    kept = {
        index: values
        for index, values in columns.items()
        if not (index == 0 and _are_row_numbers(values))
        and not (_are_numbers(values) and any(not value.isdecimal() for value in values))
    }
    names = {index: values for index, values in kept.items() if are_names(values)}
    texts = [index for index in kept if index not in names]
    if len(texts) != 1 or _are_numbers(kept[texts[0]]):
        return None
    speakers = _speaker_candidates(names)
    return None if len(speakers) > 1 else {texts[0]: "text"} | dict.fromkeys(speakers, "speaker")


def _speaker_candidates(columns: _Columns) -> list[int]:
    """Those of these columns of repeated names that may be the speaker."""
    possible = [index for index, values in columns.items() if not _are_categories(values)]
    if people := [index for index in possible if _are_people(columns[index])]:
        return people[:1]
    if not possible:  # A column with one value parts nobody, and only lends the speaker a name.
        return [index for index in list(columns)[:1] if not _varies(columns[index])]
    return [possible[0], *(index for index in possible[1:] if _varies(columns[index]))]


def _is_normalized_copy(pairs: list[list[str]]) -> bool:
    """Whether the third column says what the second does, unlike text after a speaker's name."""
    starts = [(first[:300].lower(), second[:300].lower()) for first, second in pairs[:100]]
    alike = [a == b or difflib.SequenceMatcher(None, a, b, False).ratio() > 0.5 for a, b in starts]
    has_speaker = any(are_names([pair[side] for pair in pairs]) for side in (0, 1))
    return all(alike) if has_speaker else 2 * sum(alike) >= len(alike)


def _columns(rows: list[list[str]], width: int) -> _Columns:
    columns = {i: [row[i] for row in rows if i < len(row) and row[i]] for i in range(width)}
    return {index: values for index, values in columns.items() if values}


def _count_recordings(rows: list[list[str]], index: int, has_audio: HasAudio) -> int:
    return sum(map(has_audio, {row[index] for row in sample_evenly(rows) if index < len(row)}))


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _heads_person(heading: str) -> bool:
    """Unlike `speaker`, such a heading may stand over something else: `voice` over file names."""
    return bool(_PERSON.fullmatch(_bare(heading)))


def _heads_other(heading: str) -> bool:
    """Whether it sorts clips by something other than who speaks."""
    words = [heading, *re.split(r"[\s_.(-]+", heading)]
    return len(heading.split()) <= 2 and any(map(OTHER_HEADINGS.fullmatch, map(_bare, words)))


def _is_name(value: str) -> bool:
    is_short = len(value) <= 40 or (value.isascii() and value.isalnum())
    return is_short and len(value.split()) <= 3 and not re.search("[.!?,。！？，]$", value)


def _varies(values: Sequence[str]) -> bool:
    return len(set(map(normalize_name, values))) > 1


def _are_numbers(values: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[\d.,:+-]+", value) for value in values)


def _are_row_numbers(values: list[str]) -> bool:
    return any(values == [str(n) for n in range(start, start + len(values))] for start in (0, 1))


def _are_people(values: Sequence[str]) -> bool:
    names = set(map(normalize_name, values))
    return 2 * sum(is_person(name) or is_person(name.split(" ")[0]) for name in names) > len(names)


def _are_categories(values: Sequence[str]) -> bool:
    """Emotions, splits, genders, languages, chapters, lengths and the like."""
    sample = sample_evenly(values, 500)
    count = sum(
        not person_part(cell) or bool(_NO_NAME.fullmatch(normalize_name(cell))) for cell in sample
    )
    return count >= 0.7 * len(sample)
