"""The cleaned clips in a data folder, kept so that `prepare` cleans each only once.

A shard is named after its waves, and has a list of its clips beside it. Where it ends depends on
the waves too, and not on how many came before. So a change rewrites the shard that it falls in and
seldom the next, and the folder ends up the same whatever it held.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from jaxtts.data.cleaning import Cleaned
from jaxtts.data.shards import Shard, shard_number, shard_path, write_shard
from jaxtts.errors import InputError
from jaxtts.io.records import read_record, write_record
from jaxtts.io.storage import digest, remove

_USUAL_SAMPLES = 1 << 23  # Of a shard.
_MOST_SAMPLES = 1 << 24  # A shard that reaches this ends with that clip.


@dataclasses.dataclass(frozen=True)
class Item:
    key: str  # A hash of the clip's files and text, and of the settings.
    maker: str  # The versions of the programs that cleaned it.
    cleaned: Cleaned
    pcm: np.ndarray
    shard: int | None = None  # Where it was found.


class _Stored(msgspec.Struct):
    hash: str  # Of the rest, which needs no other check.
    samples: int
    clips: dict[str, Any]


class _Listing(NamedTuple):
    shard: Shard
    rows: dict[str, dict[str, Any]]  # By key.


class ClipCache:
    def __init__(self, folder: Path, keys: Collection[str], maker: str | None) -> None:
        """Offers the clips with these `keys` that this `maker` cleaned, or with None, any."""
        self._folder, self._filled = folder, set[int]()
        self._listing = functools.lru_cache(4)(functools.partial(_read_listing, folder))
        lists = [path for path in self._files() if path.suffix == ".json" and path.stem.isdecimal()]
        self.has_lists = bool(lists)
        self._places = {
            key: number
            for number in sorted(int(path.stem) for path in lists)
            if (listing := self._listing(number))
            for key, row in listing.rows.items()
            if key in keys and maker in (None, row["maker"])
        }

    def find(self, key: str) -> Item | None:
        """The clip, if it is here and its wave is sound."""
        number = self._places.get(key)
        if number is not None and (listing := self._listing(number)) and key in listing.rows:
            row = listing.rows[key]
            cleaned = Cleaned.from_json(row["cleaned"])
            with contextlib.suppress(InputError):
                pcm = listing.shard.read(row["start"], cleaned.samples)
                if digest(pcm.tobytes()) == cleaned.sound:
                    return Item(key, row["maker"], cleaned, pcm, number)
        return None

    def fill(self, items: Iterable[Item]) -> Iterator[tuple[Cleaned, int, int]]:
        """Stores the clips, and yields each with its shard and its start once that is written."""
        group, samples = [], 0
        for item in items:
            group.append(item)
            samples += item.cleaned.samples
            is_last = int(item.cleaned.sound, 16) % _USUAL_SAMPLES < item.cleaned.samples
            if is_last or samples >= _MOST_SAMPLES:
                yield from self._store(group)
                group, samples = [], 0
        if group:
            yield from self._store(group)

    def remove_useless(self) -> None:
        """Before filling: makes room by removing the shards that offer no clip."""
        self._keep(set(self._places.values()))

    def remove_leftovers(self) -> None:
        """After filling: removes the shards that are no part of the data."""
        self._keep(self._filled)

    def _store(self, group: list[Item]) -> Iterator[tuple[Cleaned, int, int]]:
        number = shard_number([item.cleaned.sound for item in group])
        while number in self._filled:  # The corpus holds these recordings twice.
            number += 1
        self._filled.add(number)
        *starts, samples = np.cumsum([0, *(item.cleaned.samples for item in group)]).tolist()
        if any(item.shard != number for item in group):
            rows = {
                item.key: {"maker": item.maker, "start": start, "cleaned": item.cleaned.to_json()}
                for item, start in zip(group, starts, strict=True)
            }
            path, content = shard_path(self._folder, number), {"samples": samples, "clips": rows}
            write_shard(path, [item.pcm for item in group])
            write_record(path.with_suffix(".json"), "data", {"hash": digest(content)} | content)
        return ((item.cleaned, number, start) for item, start in zip(group, starts, strict=True))

    def _files(self) -> list[Path]:
        shards = self._folder / "shards"
        return list(shards.iterdir()) if shards.is_dir() else []

    def _keep(self, numbers: set[int]) -> None:
        names = {shard_path(self._folder, number).stem for number in numbers}
        for path in self._files():
            if path.stem not in names:
                remove(path)


def _read_listing(folder: Path, number: int) -> _Listing | None:
    path = shard_path(folder, number)
    with contextlib.suppress(InputError):
        stored = read_record(path.with_suffix(".json"), "data", "", _Stored)
        if stored.hash == digest({"samples": stored.samples, "clips": stored.clips}):
            return _Listing(Shard(path, stored.samples), stored.clips)
    return None
