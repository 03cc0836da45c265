"""Finds the column of a table, or the key of JSON rows, that says who is speaking."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from jaxtts.corpus.files import is_audio
from jaxtts.corpus.headings import heads_other, heads_speakers, role_of
from jaxtts.corpus.names import folded, is_person, person_part

T = TypeVar("T")

_NO_NAME = re.compile(r"[mfw]|true|false|yes|no|none|null|n/?a|\d*[.,:][\d.,:]+|[\d.]+ ?m?s(ec)?")


def are_names(values: Sequence[str]) -> bool:
    """Whether values are short and come again and again, as speakers do and sentences do not."""
    distinct = set(values)
    return all(map(_is_name, distinct)) and len(set(map(folded, distinct))) <= len(values) * 2 / 3


def headed_roles(columns: Mapping[T, Sequence[str]], heading: Callable[[T], str]) -> dict[T, str]:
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
        if not (heads_other(heading(key)) or _are_no_people(values))
        and len(set(map(folded, values))) > 1
    ]
    repeated = [key for key in unknown if are_names(columns[key])]
    sure = [key for key in columns if heads_speakers(heading(key))]
    sure += [key for key in repeated if folded(heading(key)) == "name"]
    unknown = [key for key in unknown if role_of(heading(key)) is None]
    sure += [key for key in unknown if _are_people(columns[key])]
    return {sure[0]: "speaker"} if sure else {key: "group" for key in repeated if key in unknown}


def unheaded_speakers(columns: Mapping[int, Sequence[str]]) -> list[int]:
    """Those of these columns of repeated names that may be the speaker. Several are a doubt."""
    varied = [index for index, values in columns.items() if len(set(map(folded, values))) > 1]
    able = [index for index, values in columns.items() if not _are_no_people(values)]
    if people := [index for index in able if _are_people(columns[index])]:
        return people[:1]
    if not able:  # A column with one value parts nobody, and only lends the speaker a name.
        return [index for index in list(columns)[:1] if index not in varied]
    return [able[0], *(index for index in able[1:] if index in varied)]


def _is_name(value: str) -> bool:
    is_short = len(value) <= 40 or (value.isascii() and value.isalnum())
    return is_short and len(value.split()) <= 3 and not re.search("[.!?,。！？，]$", value)


def _are_people(values: Sequence[str]) -> bool:
    names = set(map(folded, values))
    return 2 * sum(is_person(name) or is_person(name.split(" ")[0]) for name in names) > len(names)


def _are_no_people(values: Sequence[str]) -> bool:
    """Emotions, splits, genders, languages, chapters, lengths and the like."""
    sample = values[:: len(values) // 500 + 1]
    others = sum(not person_part(own) or bool(_NO_NAME.fullmatch(folded(own))) for own in sample)
    return others >= 0.7 * len(sample)
