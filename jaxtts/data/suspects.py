"""The annotation that names the clips whose transcripts look wrong."""

import dataclasses
from pathlib import Path

from jaxtts.data.prepared import PreparedData
from jaxtts.records import read_record, write_record


@dataclasses.dataclass(frozen=True)
class Suspects:
    ids: list[str]  # The worst first.
    are_left_out: bool  # Of training and validation.

    def save(self, data: PreparedData) -> None:
        write_record(_path(data), "suspects", {"data": data.identity, **vars(self)})

    @classmethod
    def find(cls, data: PreparedData) -> "Suspects | None":
        """Those of this very data, if it has been searched."""
        if not _path(data).exists():
            return None
        cure, names = "Delete it, and run again.", ["ids", "are_left_out"]
        stored = read_record(_path(data), "suspects", cure, ["data", *names])
        return cls(*map(stored.__getitem__, names)) if stored["data"] == data.identity else None


def left_out(data: PreparedData) -> set[str]:
    suspects = Suspects.find(data)
    return set(suspects.ids) if suspects and suspects.are_left_out else set()


def _path(data: PreparedData) -> Path:
    return data.folder / "annotations" / "suspects.json"
