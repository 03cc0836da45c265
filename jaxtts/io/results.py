"""A folder of results that commands add to. Running a command again never destroys an edit.

A hidden record holds a hash of each result as it was written, and of the input that gave it. So a
rerun can tell its own earlier results, which it replaces, from those that a person has edited or
that came from other input, which stay.
"""

import collections
import contextlib
import dataclasses
import itertools
import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import filelock
import msgspec

from jaxtts.errors import InputError, some
from jaxtts.io.lock import system_lock
from jaxtts.io.outputs import claim_folder, is_free, make_writable
from jaxtts.io.paths import absolute
from jaxtts.io.records import read_record, write_record
from jaxtts.io.storage import digest, file_digest, write_text
from jaxtts.io.textfile import read_text

_log = logging.getLogger(__name__)

_RECORD = ".jaxtts-results.json"

Origin = Sequence[str]  # Hashes. Two inputs are the same one if they have any in common.


def origin_of(place: Path, content: object) -> Origin:
    """An input is still the same one after it was corrected, or after it was moved."""
    return digest(os.fspath(absolute(place))), digest(content)


@dataclasses.dataclass(frozen=True)
class _Written:
    content: str
    origin: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class _Record:
    results: dict[str, _Written]  # By file, or by `FILE#CLIP` for a clip's rows in a list.


class Results:
    """Use it in a `with` block. `origins` has the files to be written, by their names."""

    def __init__(self, folder: Path, kind: str, origins: Mapping[str, Origin]) -> None:
        self.folder, self._origins = folder, origins
        self._earlier, self._written = self._read(), dict[str, _Written]()
        self._kept: list[str] = []
        is_ours = is_free(folder, kind)
        cure = "Move it, or choose another --out."
        for name in (name for name in origins if (folder / name).exists()):
            if (name not in self._earlier and not is_ours) or (folder / name).is_dir():
                raise InputError(f"{folder / name} exists already. {cure}")
            if self.is_of_other_input(name, origins[name]):
                raise InputError(f"{folder / name} was made from other input. {cure}")
        if is_ours:
            claim_folder(folder, kind)
        make_writable(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._written:
            with self._record_lock():
                record = _Record(self._read() | self._written)
                write_record(self.folder / _RECORD, "results", msgspec.to_builtins(record))
        if self._kept:
            message = "Kept what seems edited in %s: %s. Delete a file to have it written anew."
            _log.warning(message, self.folder, some(self._kept))

    def is_of_other_input(self, name: str, origin: Origin) -> bool:
        earlier = self._earlier.get(name)
        return bool(earlier and earlier.origin and set(origin).isdisjoint(earlier.origin))

    def is_untouched(self, name: str) -> bool:
        """Whether the file is as jaxtts left it."""
        path = self.folder / name
        return path.is_file() and self._is_as_written(name, file_digest(path))

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yields the path to write to. For a file that must stay, that is a scratch one."""
        path = self.folder / name
        if not path.exists() or self.is_untouched(name):
            yield path
            self.note(name)
            return
        with tempfile.TemporaryDirectory() as scratch:
            fresh = Path(scratch, path.name)
            yield fresh
            if file_digest(fresh) == file_digest(path):
                self.note(name)
            else:
                self._kept.append(name)

    def note(self, name: str, origin: Origin = ()) -> None:
        """Records a file as it is now."""
        origin = tuple(origin or self._origins.get(name, ()))
        self._written[name] = _Written(file_digest(self.folder / name), origin)

    def has_untouched_rows(self, name: str, clip: str, rows: Sequence[str]) -> bool:
        return self._is_as_written(f"{name}#{clip}", digest(list(rows)))

    def write_rows(
        self,
        name: str,
        rows: Mapping[str, Sequence[str]],
        clip_of: Callable[[str], str],
        header: Sequence[str] = (),
        force: bool = False,
    ) -> None:
        """Replaces these clips' rows in a list, but no edited or deleted one without `force`.

        Other clips' rows stay as they are. `clip_of` gives a row's clip.
        """
        path = self.folder / name
        with self._record_lock():
            is_new = not path.exists()
            lines = list(header) if is_new else list(filter(None, read_text(path).split("\n")))
            if lines[: len(header)] != list(header):  # It has been given other columns.
                self._kept.append(name)
                return
            by_clip = collections.defaultdict(list)
            for line in lines[len(header) :]:
                by_clip[clip_of(line)].append(line)
            for clip, fresh in rows.items():
                key, old = f"{name}#{clip}", by_clip.pop(clip, [])
                is_unedited = self.has_untouched_rows(name, clip, old) or old == list(fresh)
                if is_new or force or is_unedited or not (old or key in self._earlier):
                    by_clip[clip] = list(fresh)
                    if fresh or key in self._earlier:
                        self._written[key] = _Written(digest(list(fresh)))
                else:
                    by_clip[clip] = old
                    self._kept.append(f"{clip} in {name}")
            lines = [*header, *itertools.chain(*by_clip.values())]
            write_text(path, "".join(f"{line}\n" for line in lines))
            self.note(name)

    def _is_as_written(self, name: str, content: str) -> bool:
        last = self._written.get(name) or self._earlier.get(name)
        return last is not None and last.content == content

    def _read(self) -> dict[str, _Written]:
        if not (self.folder / _RECORD).exists():
            return {}
        return read_record(self.folder / _RECORD, "results", "Delete it.", _Record).results

    def _record_lock(self) -> filelock.BaseFileLock:
        """Commands may run side by side into one folder, so they take turns at what they share."""
        return system_lock(self.folder / _RECORD)
