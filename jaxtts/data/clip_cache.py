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
from typing import Any

import msgspec
import numpy as np

from jaxtts.corpus.clips import Clip
from jaxtts.data.cleaning import CleanedClip
from jaxtts.data.shards import Shard, shard_number, shard_path, write_shard
from jaxtts.errors import InputError
from jaxtts.io.records import read_record, write_record
from jaxtts.io.storage import digest, remove

_MEAN_SAMPLES = 1 << 23  # Of a shard.
_MAX_SAMPLES = 1 << 24  # A shard that reaches this ends with that clip.


@dataclasses.dataclass(frozen=True)
class CachedClip:
    clip: Clip
    key: str  # A hash of the clip's files and text, and of the settings.
    maker: str  # The versions of the programs that cleaned it.
    cleaned: CleanedClip
    pcm: np.ndarray
    shard: int | None = None  # The one that it was read from, if it was cached.


class _Listing(msgspec.Struct):
    hash: str  # Of the rest, which needs no other check.
    samples: int
    clips: dict[str, Any]


class ClipCache:
    def __init__(self, folder: Path, keys: Collection[str], maker: str | None) -> None:
        """Offers the clips with these `keys` that this `maker` cleaned. None is any maker."""
        self._folder, self._filled = folder, set[int]()
        self._listing = functools.lru_cache(4)(functools.partial(_read_listing, folder))
        lists = [path for path in self._files() if path.suffix == ".json" and path.stem.isdecimal()]
        self.has_lists = bool(lists)
        self._shard_numbers = {
            key: number
            for number in sorted(int(path.stem) for path in lists)
            for key, row in self._listing(number)[1].items()
            if key in keys and maker in (None, row["maker"])
        }

    def find(self, clip: Clip, key: str) -> CachedClip | None:
        """The clip, unless it is missing or its wave is damaged."""
        number = self._shard_numbers.get(key)
        shard, rows = (None, {}) if number is None else self._listing(number)
        if shard and (row := rows.get(key)):
            cleaned = CleanedClip.from_json(row["cleaned"])
            with contextlib.suppress(InputError):
                pcm = shard.read(row["start"], cleaned.samples)
                if digest(pcm.tobytes()) == cleaned.sound:
                    return CachedClip(clip, key, row["maker"], cleaned, pcm, number)
        return None

    def fill(self, items: Iterable[CachedClip]) -> Iterator[tuple[CachedClip, int, int]]:
        """Stores the clips, and yields each with its shard and its start once that is written."""
        group, samples = [], 0
        for item in items:
            group.append(item)
            samples += item.cleaned.samples
            is_last = int(item.cleaned.sound, 16) % _MEAN_SAMPLES < item.cleaned.samples
            if is_last or samples >= _MAX_SAMPLES:
                yield from self._store(group)
                group, samples = [], 0
        if group:
            yield from self._store(group)

    def prune(self) -> None:
        """Removes the shards that `fill` did not use, or before it, those that offer no clip."""
        numbers = self._filled or set(self._shard_numbers.values())
        names = {shard_path(self._folder, number).stem for number in numbers}
        for path in self._files():
            if path.stem not in names:
                remove(path)

    def _store(self, group: list[CachedClip]) -> Iterator[tuple[CachedClip, int, int]]:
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
        return ((item, number, start) for item, start in zip(group, starts, strict=True))

    def _files(self) -> list[Path]:
        shards = self._folder / "shards"
        return list(shards.iterdir()) if shards.is_dir() else []


def _read_listing(folder: Path, number: int) -> tuple[Shard | None, dict[str, Any]]:
    """A shard, and its clips by key. A damaged one has none."""
    path = shard_path(folder, number)
    with contextlib.suppress(InputError):
        stored = read_record(path.with_suffix(".json"), "data", "", _Listing)
        if stored.hash == digest({"samples": stored.samples, "clips": stored.clips}):
            return Shard(path, stored.samples), stored.clips
    return None, {}
