"""Pairs the rows of lists with their recordings."""

import collections
import dataclasses
import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.files import LONGEST_PATH, Files, clip_key, is_audio, speaker_of
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.metadata import read_table
from jaxtts.corpus.rows import Row
from jaxtts.errors import some
from jaxtts.io.textfile import TextFileError


@dataclasses.dataclass(frozen=True, slots=True)
class Entry:
    listing: Path
    row: Row
    paths: Sequence[Path]  # The recordings that the row may mean.

    def skip(self, clip_id: str, fault: str) -> Skip:
        error = TextFileError(self.listing, self.row.line, f"{fault}.")
        return Skip.of(clip_id, error, self.listing)


def read_entries(listing: Path, audio: Files, hints: Hints) -> list[Entry]:
    bases = list(dict.fromkeys([listing.parent, audio.root]))
    folder = listing.parent.relative_to(audio.root).as_posix()

    @functools.cache
    def find(name: str) -> Sequence[Path]:
        if not name or len(name) > LONGEST_PATH or "\0" in name:
            return []
        if path := _as_written(name, bases, audio):
            return [path]
        found = audio.by_id.get(clip_key(f"{folder}/{name}")) or audio.find(name)
        exact = [path for path in found[:10] if name.lower().endswith(path.suffix.lower())]
        return exact if exact and len(found) <= 10 else found  # `a.wav` is not `a.flac` beside it.

    def has_audio(name: str) -> bool:
        return bool(find(name) or (is_audio(Path(name)) and audio.named(name)))

    rows = read_table(listing, has_audio, hints)
    if any(find(row.name) for row in rows):
        return [Entry(listing, row, find(row.name)) for row in rows]
    # The folders in the list are all from elsewhere, so only the files' names can tell.
    return [Entry(listing, row, audio.named(row.name)) for row in rows]


def listed_clips(entries: Sequence[Entry], audio: Files, is_whole: bool) -> Iterator[Clip | Skip]:
    """If the lists are the corpus's whole account, a recording that they lack is named too."""
    claims: dict[Path, list[Entry]] = collections.defaultdict(list)
    disputed: dict[str, Sequence[Path]] = {}
    for entry in entries:
        name = entry.row.name[:80]
        if len(entry.paths) == 1:
            claims[entry.paths[0]].append(entry)
        elif entry.paths:
            disputed[entry.row.name] = entry.paths
            yield Skip.ambiguous(name, entry.paths[:4])
        else:
            lack = f"there is no audio such as {_tried(entry)}. Add it, or remove the line"
            yield entry.skip(name or f"line {entry.row.line}", entry.row.fault or lack)
    by_id: dict[str, list[Path]] = collections.defaultdict(list)
    for path, key in _keys(list(claims), audio).items():
        by_id[key].append(path)
    for key, paths in by_id.items():
        yield Skip.ambiguous(key, paths) if paths[1:] else _claimed(key, paths[0], claims[paths[0]])
    if is_whole:
        named = claims.keys() | {path for paths in disputed.values() for path in paths}
        lists = some(map(str, dict.fromkeys(entry.listing for entry in entries)), 2)
        for path, key in audio.keys.items():
            if path not in named:
                key += path.suffix * (key in by_id)
                yield Skip.about(key, path, f"has no line in {lists}. Add one, or remove the file.")


def _as_written(name: str, bases: Sequence[Path], audio: Files) -> Path | None:
    """The very file that a row names. It may lie outside the corpus."""
    written = Path(name.replace("\\", "/"))
    if not is_audio(written) and not (written.parent.parts and written.suffix):
        return None
    for base in bases:
        path = Path(os.path.normpath(base / written))
        if path in audio.keys:
            return path
        if os.path.isfile(base / written):  # noqa: PTH113 (`Path` raises on a name that is too long.)
            real = (base / written).resolve()
            return next((own for own in audio.named(name)[:1000] if own.resolve() == real), path)
    return None


def _keys(paths: Sequence[Path], audio: Files) -> dict[Path, str]:
    """Ids start from the corpus's folder, or from the one that holds all the files outside it."""
    outside = {path: Path(os.path.abspath(path)) for path in paths if path not in audio.keys}  # noqa: PTH100
    root = Path(os.path.abspath(audio.root))  # noqa: PTH100 (A link keeps the name that it has here.)
    if not all(path.is_relative_to(root) for path in outside.values()):
        root = Path(os.path.commonpath([path.parent for path in outside.values()]))
    keys = {path: clip_key(full.relative_to(root).as_posix()) for path, full in outside.items()}
    return {path: keys.get(path) or audio.keys.get(path, path.name) for path in paths}


def _tried(entry: Entry) -> Path:
    folder, name = entry.listing.parent, entry.row.name[:200].replace("\\", "/")
    if "/" in name and is_audio(Path(name)):
        return folder / name
    if re.search(r"\.trans\.t(xt|sv)$", entry.listing.name):
        return folder / f"{name}.{'flac' if entry.listing.suffix == '.txt' else 'wav'}"
    usual = "clips" if entry.listing.name == "validated.tsv" else "wavs"
    folder = folder.parent / "wav" if folder.name == "etc" else folder / usual
    return folder / (name if is_audio(Path(name)) else f"{clip_key(name)}.wav")


def _claimed(key: str, path: Path, entries: list[Entry]) -> Clip | Skip:
    first, last = entries[0], entries[-1]
    if faulty := next((entry for entry in entries if entry.row.fault), None):
        return faulty.skip(key, str(faulty.row.fault))
    if own := [str(entry.row.line) for entry in entries if entry.listing == last.listing][:-1]:
        place = f"{last.listing}, line {some(own, 20)} and {last.row.line}"
        reason = f"{place}: the id is repeated. Keep one of the lines."
        return Skip(key, reason, str(last.listing), last.row.line)
    if other := next((entry for entry in entries if entry.row.text != first.row.text), None):
        place = f"{first.listing}, line {first.row.line}"
        return other.skip(key, f"{place} has another text. Give the right list as the corpus")
    if not first.row.text:
        return first.skip(key, "the text is empty. Write it")
    row = first.row
    clip = Clip(key, row.speaker or speaker_of(key), path, row.text, None, first.listing, row.line)
    return dataclasses.replace(clip, is_named=bool(row.speaker), group=row.group)
