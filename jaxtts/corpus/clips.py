"""What every kind of corpus is read into."""

import dataclasses
from pathlib import Path

from jaxtts.corpus.records import Record

ONLY_SPEAKER = "default"


@dataclasses.dataclass(frozen=True, slots=True)
class Clip:
    id: str
    speaker: str
    audio: Path | Record
    text: str | None = None
    textgrid: Path | None = None


@dataclasses.dataclass(frozen=True)
class Skip:
    """A clip that is not used. The reason names the file, the cause and the cure."""

    id: str
    reason: str
