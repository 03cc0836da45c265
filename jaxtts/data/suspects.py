"""The annotation that names the clips whose transcripts look wrong."""

import dataclasses
from pathlib import Path

from jaxtts.data.prepared import PreparedData
from jaxtts.io.records import Name, read_record, write_record


@dataclasses.dataclass(frozen=True)
class Suspects:
    ids: list[Name]  # The worst first.
    are_left_out: bool  # Of training and validation.
    data: str = dataclasses.field(default="", compare=False)  # Its identity, once stored.

    def save(self, data: PreparedData) -> None:
        write_record(_path(data), "suspects", vars(self) | {"data": data.identity}, fixed=["data"])

    @classmethod
    def find(cls, data: PreparedData) -> "Suspects | None":
        """Those of this very data, if it has been searched."""
        if not _path(data).exists():
            return None
        stored = read_record(_path(data), "suspects", "Delete it, and run again.", cls)
        return stored if stored.data == data.identity else None


def left_out(data: PreparedData) -> set[str]:
    suspects = Suspects.find(data)
    return set(suspects.ids) if suspects and suspects.are_left_out else set()


def _path(data: PreparedData) -> Path:
    return data.folder / "annotations" / "suspects.json"
