"""Finds a corpus's lists of transcripts, and pairs their rows with the recordings."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxtts.corpus.clips import Clip, Item, Skip
from jaxtts.corpus.columns import are_names
from jaxtts.corpus.files import LONGEST_PATH, Files, clip_key, folder_speaker, is_audio, is_ours
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.list_formats import NoTextError, Row, read_list
from jaxtts.errors import InputError, some
from jaxtts.io.textfile import decode

_log = logging.getLogger(__name__)

_MAIN = ("metadata.csv", "metadata.tsv", "metadata.txt", "etc/txt.done.data", "txt.done.data")
CHAPTER_LISTS = ".trans.txt", ".trans.tsv"  # LibriSpeech's and LibriTTS's.
# Where one of these lies, the other lists in its folder are parts of it, or were rejected.
_COMPLETE = re.compile(r"validated\.tsv|metadata\.\w+|txt\.done\.data|.*\.trans\.t(xt|sv)")
_SUFFIXES = {".csv", ".tsv", ".psv", ".txt", ".list", ".lst", ".data", ".jsonl", ".json", ".ndjson"}
_SHEETS = re.compile(r"(metadata|transcript\w*)\.(xlsx?|ods|parquet)")  # Named, to be refused.
# LibriTTS's alignment with the book, and the clips that Common Voice's listeners did not pass.
_NEVER = re.compile(r".*\.book\.tsv|invalidated\.tsv|reported\.tsv|readme.*|suspect\.txt")
_HEAD_BYTES = 1 << 16

WORD_COLUMNS = "clip", "word", "start", "end", "confidence"  # What `align` writes is no list.


@dataclasses.dataclass(frozen=True, slots=True)
class Entry:
    listing: Path
    row: Row
    paths: Sequence[Path]  # The recordings that the row may mean.

    def skip(self, clip_id: str, fault: str) -> Skip:
        return Skip.at_line(clip_id, self.listing, self.row.line, f"{fault}.")


def main_list(folder: Path) -> Path | None:
    """The list that describes the whole folder, whatever else lies in it."""
    near = [*sorted(folder.glob("*")), *sorted(folder.glob("etc/*"))]
    files = {path.relative_to(folder).as_posix().lower(): path for path in near}
    return next((files[name] for name in _MAIN if name in files), None)


def find_lists(paths: Iterable[Path], audio: Files, encoding: str) -> Iterator[Path]:
    """The files that name recordings. Whether they give their text shows only on reading them."""
    paths = [path for path in paths if not _NEVER.fullmatch(path.name.lower())]
    texts = [path for path in paths if path.suffix.lower() in _SUFFIXES or path.name == "text"]
    listings = [path for path in texts if _names_audio(path, audio, encoding)]
    listings = listings or [path for path in paths if _SHEETS.fullmatch(path.name.lower())]
    for _, group in itertools.groupby(listings, lambda path: path.parent):
        siblings = list(group)
        yield from list(filter(_is_complete, siblings)) or siblings


def has_working_paths(listing: Path, root: Path, encoding: str) -> bool:
    """Whether the list's first lines give paths that lead from `root` to their recordings."""
    names = [name for line in _head(listing, encoding) for name in _possible_names(line)[:-1]]
    names = [name for name in names if is_audio(Path(name))]
    return bool(names) and all(os.path.isfile(root / name) for name in names)  # noqa: PTH113


def read_entries(listing: Path, audio: Files, hints: Hints) -> list[Entry]:
    bases = list(dict.fromkeys([listing.parent, audio.root]))
    folder = listing.parent.relative_to(audio.root).as_posix()

    @functools.cache
    def find(name: str) -> Sequence[Path]:
        if not name or len(name) > LONGEST_PATH or "\0" in name:
            return []
        if path := _exact_file(name, bases, audio):
            return [path]
        paths = audio.by_id.get(clip_key(f"{folder}/{name}")) or audio.find(name)
        exact = [path for path in paths[:10] if name.lower().endswith(path.suffix.lower())]
        return exact if exact and len(paths) <= 10 else paths  # `a.wav` is not `a.flac` beside it.

    def has_audio(name: str) -> bool:
        return bool(find(name) or (is_audio(Path(name)) and audio.named(name)))

    rows = read_list(listing, has_audio, hints)
    # If the folders in the list are all from elsewhere, only the files' names can tell.
    locate = find if any(find(row.name) for row in rows) else audio.named
    return [Entry(listing, row, locate(row.name)) for row in rows]


def read_if_transcripts(listing: Path, audio: Files, hints: Hints) -> list[Entry]:
    """The list's entries, unless it gives only the recordings' lengths, speakers or the like."""
    with contextlib.suppress(NoTextError):
        entries = read_entries(listing, audio, hints)
        texts = [entry.row.text for entry in entries if entry.row.text]
        has_words = any(letter.isalpha() for text in texts for letter in text)
        are_files = all(is_audio(Path(text)) for text in texts)
        if hints.columns or (has_words and not are_files and not are_names(texts)):
            return entries
    _log.info("%s seems to hold no transcripts. If it does, give it as the corpus.", listing)
    return []


def listed_clips(entries: Sequence[Entry], audio: Files, is_complete: bool) -> Iterator[Item]:
    """If the lists are meant to be complete, each recording that they lack is a skip too."""
    by_path: dict[Path, list[Entry]] = collections.defaultdict(list)
    for entry in entries:
        name = entry.row.name[:80]
        if len(entry.paths) == 1:
            by_path[entry.paths[0]].append(entry)
        elif entry.paths:
            yield Skip.ambiguous(name, entry.paths[:4])
        else:
            lack = f"there is no audio such as {_expected_path(entry)}. Add it, or remove the line"
            yield entry.skip(name or f"line {entry.row.line}", entry.row.fault or lack)
    by_id = _group_by_id(list(by_path), audio)
    for key, paths in by_id.items():
        yield Skip.ambiguous(key, paths) if paths[1:] else _clip(key, paths[0], by_path[paths[0]])
    if is_complete:
        # Keyed by name, since many rows may each mean the same many files.
        choices = {(entry.listing, entry.row.name): entry.paths for entry in entries}
        listed = {path for paths in choices.values() for path in paths}
        lack = f"has no line in {list_names(entries, 2)}. Add one, or remove the file."
        for path, key in audio.keys.items():
            if path not in listed:
                yield Skip.about(key + path.suffix if key in by_id else key, path, lack)


def list_names(entries: Iterable[Entry], limit: int) -> str:
    return some(map(str, dict.fromkeys(entry.listing for entry in entries)), limit)


def _is_complete(listing: Path) -> bool:
    return bool(_COMPLETE.fullmatch(listing.name.lower()))


def _names_audio(path: Path, audio: Files, encoding: str) -> bool:
    """Whether a third of the first lines name a recording."""
    lines = [] if is_ours(path.parent) else _head(path, encoding)
    if lines[:1] == [",".join(WORD_COLUMNS)]:
        return False
    rows = map(_possible_names, lines)
    hits = sum(any(is_audio(Path(name)) or audio.find(name) for name in names) for names in rows)
    return hits > 0 and (3 * (hits + 1) >= len(lines) or _is_complete(path))


def _head(path: Path, encoding: str) -> list[str]:
    """The first lines, well enough decoded to find names in them."""
    text = ""
    if path.is_file():
        with contextlib.suppress(OSError, InputError), path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            if len(head) == _HEAD_BYTES and b"\0" not in head:  # It may end inside a letter.
                head = head.rpartition(b" ")[0] or head
            text = head.decode(errors="replace")  # Stands if the next line fails.
            text = decode(head, str(path), encoding)
    is_json = "json" in path.suffix.lower()  # Then an object may take many lines.
    lines = text.replace("\\/", "/").split("}") if is_json else text.splitlines()
    return [line.strip() for line in lines if line.strip().strip(",;|\t ]")][:100]


def _possible_names(line: str) -> list[str]:
    """What may be a recording's name, in a line that holds something else too."""
    fields = list(filter(None, map(str.strip, re.split(r'[|\t;,"]|^\(', line, maxsplit=50))))
    names = [*fields, *line.split()[:1]] if len(fields) > 1 else line.split()[:-1][:1]
    return [name for name in names if len(name) <= LONGEST_PATH]


def _exact_file(name: str, bases: Sequence[Path], audio: Files) -> Path | None:
    """The file that a row's path leads to. It may lie outside the corpus."""
    written = Path(name.replace("\\", "/"))
    if not is_audio(written) and not (written.parent.parts and written.suffix):
        return None
    for base in bases:
        path = Path(os.path.normpath(base / written))
        if path in audio.keys:
            return path
        if os.path.isfile(base / written):  # noqa: PTH113 (`Path` raises on a name that is too long.)
            real, namesakes = (base / written).resolve(), audio.named(name)[:1000]
            return next((other for other in namesakes if other.resolve() == real), path)
    return None


def _group_by_id(paths: Sequence[Path], audio: Files) -> dict[str, list[Path]]:
    """Ids start from the corpus's folder, or from the one that holds all the files outside it."""
    outside = {path: Path(os.path.abspath(path)) for path in paths if path not in audio.keys}  # noqa: PTH100
    root = Path(os.path.abspath(audio.root))  # noqa: PTH100 (A link keeps the name that it has here.)
    if not all(path.is_relative_to(root) for path in outside.values()):
        root = Path(os.path.commonpath([path.parent for path in outside.values()]))
    keys = {path: clip_key(full.relative_to(root).as_posix()) for path, full in outside.items()}
    by_id = collections.defaultdict(list)
    for path in paths:
        by_id[keys.get(path) or audio.keys.get(path, path.name)].append(path)
    return by_id


def _expected_path(entry: Entry) -> Path:
    """Where a missing recording would lie, by the custom of its kind of list."""
    folder, name = entry.listing.parent, entry.row.name[:200].replace("\\", "/")
    if "/" in name and is_audio(Path(name)):
        return folder / name
    if entry.listing.name.endswith(CHAPTER_LISTS):
        return folder / f"{name}.{'flac' if entry.listing.suffix == '.txt' else 'wav'}"
    subfolder = "clips" if entry.listing.name == "validated.tsv" else "wavs"
    folder = folder.parent / "wav" if folder.name == "etc" else folder / subfolder
    return folder / (name if is_audio(Path(name)) else f"{clip_key(name)}.wav")


def _clip(key: str, path: Path, entries: list[Entry]) -> Item:
    """The clip of one recording, if all the rows that name it are sound and agree."""
    first, last = entries[0], entries[-1]
    if faulty := next((entry for entry in entries if entry.row.fault), None):
        return faulty.skip(key, str(faulty.row.fault))
    if earlier := [str(entry.row.line) for entry in entries[:-1] if entry.listing == last.listing]:
        place = f"{last.listing}, line {some(earlier, 20)} and {last.row.line}"
        reason = f"{place}: the id is repeated. Keep one of the lines."
        return Skip(key, reason, str(last.listing), last.row.line)
    if other := next((entry for entry in entries if entry.row.text != first.row.text), None):
        place = f"{first.listing}, line {first.row.line}"
        return other.skip(key, f"{place} has another text. Give the right list as the corpus")
    row = first.row
    if not row.text:
        return first.skip(key, "the text is empty. Write it")
    clip = Clip(key, row.speaker or folder_speaker(key), path, row.text, text_file=first.listing)
    return dataclasses.replace(clip, line=row.line, is_named=bool(row.speaker), group=row.group)
