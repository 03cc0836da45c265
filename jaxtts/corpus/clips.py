"""What every corpus is read into: a `Clip` for each usable recording, and a `Skip` for others."""

import collections
import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxtts.corpus.tfrecords import Record
from jaxtts.errors import InputError, some
from jaxtts.io.records import NAME_PATTERN
from jaxtts.io.textfile import TextFileError

ONLY_SPEAKER = "default"


@dataclasses.dataclass(frozen=True, slots=True)
class Clip:
    id: str
    speaker: str
    audio: Path | Record
    text: str | None = None
    textgrid: Path | None = None
    text_file: Path | None = None
    line: int | None = None  # Of `text_file`, if that is a list.
    encoding: str | None = None  # Of `textgrid`.
    is_named: bool = False  # The corpus says who the speaker is. Else it is a guess from `id`.
    group: str | None = None  # What may be the speaker: a label, or a value in an unknown column.


@dataclasses.dataclass(frozen=True)
class Skip:
    """A clip that is not used. The reason names the file, the cause and the cure."""

    id: str
    reason: str
    file: str | None = None
    line: int | None = None

    def __post_init__(self) -> None:
        for name in ("id", "reason", "file"):
            if value := getattr(self, name):
                object.__setattr__(self, name, storable(value))

    @classmethod
    def of(cls, clip_id: str, error: InputError, file: object) -> "Skip":
        """`file` is at fault, unless the error knows better."""
        if isinstance(error, TextFileError):
            return cls(clip_id, str(error), error.file, error.line)
        return cls(clip_id, str(error), str(file))

    @classmethod
    def at_line(cls, clip_id: str, file: object, line: int | None, cause: str) -> "Skip":
        return cls.of(clip_id, TextFileError(file, line, cause), file)

    @classmethod
    def about(cls, clip_id: str, file: object, predicate: str) -> "Skip":
        return cls(clip_id, f"{file} {predicate}", str(file))

    @classmethod
    def ambiguous(cls, clip_id: str, paths: Sequence[Path | Record]) -> "Skip":
        names = f"{paths[0]} and {some(map(str, paths[1:]), 3)}"
        return cls(clip_id, f"{names} have the same id. Keep only one.", str(paths[0]))


Item = Clip | Skip


def prefix_ids(folder: str, items: Iterable[Item], keep_speakers: bool = False) -> Iterator[Item]:
    for item in items:
        if isinstance(item, Clip) and not keep_speakers:
            speaker = folder if item.speaker == ONLY_SPEAKER else f"{folder}/{item.speaker}"
            item = dataclasses.replace(item, speaker=speaker)
        yield dataclasses.replace(item, id=f"{folder}/{item.id}")


def skip_invalid_ids(items: Sequence[Item]) -> Iterator[Item]:
    """An id must be text that can be stored, unique, and a path that stays inside its folder."""
    paths = collections.defaultdict(list)
    for clip in (item for item in items if isinstance(item, Clip)):
        paths[clip.id].append(clip.audio)
    for item in items:
        if isinstance(item, Skip):
            yield item
        elif storable(item.id) != item.id:
            yield Skip.about(item.id, item.audio, "has a name that is not UTF-8. Rename it.")
        elif not re.search(NAME_PATTERN, item.id):
            cause = "has a drive, a backslash or only dots in its path"
            yield Skip.about(item.id, item.audio, f"{cause}. Rename that part.")
        else:
            yield Skip.ambiguous(item.id, paths[item.id][:4]) if len(paths[item.id]) > 1 else item


def storable(text: str) -> str:
    """With escapes for what UTF-8 cannot hold: a file name's stray bytes, or half an emoji."""
    return text.encode(errors="backslashreplace").decode()
