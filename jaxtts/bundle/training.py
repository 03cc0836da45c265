"""What only training needs of a converted checkpoint. It lies in two extra files of its bundle."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from jaxtts.bundle.arrays import Arrays, prefixed, read_arrays, under, write_arrays
from jaxtts.io.records import Count, read_record, write_record

_CURE = "Convert the checkpoint again."


class _Stored(msgspec.Struct):
    step: Count | None
    settings: dict[str, Any]
    helpers: list[str]
    updates: dict[str, Count]


class Moments(NamedTuple):
    """The state of Adam or RAdam, by the names of the parameters."""

    updates: int
    first: Arrays
    second: Arrays


@dataclasses.dataclass(frozen=True)
class Training:
    step: int | None = None
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # By their flags' names.
    helpers: Mapping[str, Arrays] = dataclasses.field(default_factory=dict)  # These two by network.
    moments: Mapping[str, Moments] = dataclasses.field(default_factory=dict)

    def save(self, folder: Path) -> None:
        arrays: Arrays = {}
        for name, weights in self.helpers.items():
            arrays |= prefixed(f"weights/{name}/", weights)
        for name, (_, first, second) in self.moments.items():
            arrays |= prefixed(f"first/{name}/", first) | prefixed(f"second/{name}/", second)
        write_arrays(folder / "training.safetensors", arrays)
        fields = {"step": self.step, "settings": dict(self.settings), "helpers": list(self.helpers)}
        fields["updates"] = {name: moments.updates for name, moments in self.moments.items()}
        write_record(folder / "training.json", "training", fields, fields, ["training.safetensors"])

    @classmethod
    def find(cls, folder: Path) -> "Training | None":
        if not any((folder / f"training.{end}").exists() for end in ("json", "safetensors")):
            return None
        stored = read_record(folder / "training.json", "training", _CURE, _Stored)
        arrays = read_arrays(folder / "training.safetensors", _CURE)
        moments = {
            name: Moments(count, under(f"first/{name}/", arrays), under(f"second/{name}/", arrays))
            for name, count in stored.updates.items()
        }
        helpers = {name: under(f"weights/{name}/", arrays) for name in stored.helpers}
        return cls(stored.step, stored.settings, helpers, moments)
