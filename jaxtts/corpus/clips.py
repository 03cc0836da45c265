"""What every kind of corpus is read into."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from jaxtts.corpus.records import Record
from jaxtts.errors import InputError, some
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
    group: str | None = None  # What may be the speaker: a label, or a value in a strange column.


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
    def about(cls, clip_id: str, file: object, predicate: str) -> "Skip":
        return cls(clip_id, f"{file} {predicate}", str(file))

    @classmethod
    def ambiguous(cls, clip_id: str, paths: Sequence[Path]) -> "Skip":
        names = f"{paths[0]} and {some(map(str, paths[1:]), 3)}"
        return cls(clip_id, f"{names} have the same id. Keep only one.", str(paths[0]))


def storable(text: str) -> str:
    """With escapes for what UTF-8 cannot hold: a file name's stray bytes, or half an emoji."""
    return text.encode(errors="backslashreplace").decode()
