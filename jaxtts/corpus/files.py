"""Finds the files of a corpus by their ids, however an id is spelled."""

import collections
import contextlib
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from jaxtts.corpus.clips import ONLY_SPEAKER
from jaxtts.io.textfile import to_nfc

T = TypeVar("T")

_log = logging.getLogger(__name__)

LONGEST_PATH = 1024
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".wmv", ".flv", ".ogv", ".mpg", ".3gp"}
AUDIO_SUFFIXES = VIDEO_SUFFIXES | {
    *(".wav", ".wave", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".au", ".sph", ".wv"),
    *(".ape", ".ogg", ".oga", ".opus", ".spx", ".mp2", ".mp3", ".m4a", ".m4b", ".aac", ".ac3"),
    *(".wma", ".webm", ".weba", ".mka", ".amr", ".3ga"),
}

# Folders that sort files by type, and so are no part of a clip's id.
_TYPE_FOLDERS = {"wav", "wavs", "audio", "clips", "flac", "txt", "textgrid", "textgrids"}


def clip_key(name: str) -> str:
    """The id in `a`, `a.WAV` or `wavs\\a.wav`."""
    parts = to_nfc(name.strip()).replace("\\", "/").split("/")
    *folders, last = [part for part in parts if part not in ("", ".", "..")] or [""]
    stem, dot, suffix = last.rpartition(".")
    last = stem if stem and dot + suffix.lower() in AUDIO_SUFFIXES else last
    return "/".join([*(part for part in folders if part.lower() not in _TYPE_FOLDERS), last])


def last_part(key: str) -> str:
    return key.rpartition("/")[2]


def folder_speaker(key: str) -> str:
    return key.partition("/")[0] if "/" in key else ONLY_SPEAKER


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def is_ours(folder: Path) -> bool:
    """Whether a command of ours made the folder."""
    return (folder / ".jaxtts").exists()


def subfolders(folder: Path) -> list[Path]:
    """Those that may hold a part of the corpus."""
    return [path for path in sorted(folder.glob("*")) if path.is_dir() and not _is_excluded(path)]


def _is_excluded(folder: Path) -> bool:
    """Whether a system hid it here, or it holds our own output, such as a voice or its work."""
    if folder.name.startswith(".") or folder.name == "__MACOSX":
        return True
    with contextlib.suppress(OSError):  # `walk` reports a folder that cannot be read.
        if is_ours(folder):
            # Alignments hold no audio, and speech that was put in `wavs` is meant as a corpus.
            kind = (folder / ".jaxtts").read_bytes().strip()
            return kind not in (b"corpus", b"alignment") and folder.name not in ("wav", "wavs")
        return any((folder / name).exists() for name in ("voice.json", "run.json"))  # A copy.
    return False


def walk(root: Path) -> Iterator[Path]:
    """Every file below a folder, in a stable order, but for hidden ones and our own output."""

    def warn(error: OSError) -> None:
        _log.warning("Cannot list %s: %s. Its files are not used.", error.filename, error.strerror)

    seen = set()
    for place, folders, files in os.walk(root, onerror=warn, followlinks=True):
        real = Path(place).resolve()
        if real in seen:  # A link may loop.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _is_excluded(Path(place, name)))
        yield from (Path(place, file) for file in sorted(files) if not file.startswith("."))


class Index(Generic[T]):
    """Files or clips, by id."""

    def __init__(self, keys: Mapping[T, str]) -> None:
        self.keys = keys
        self.by_id: dict[str, list[T]] = collections.defaultdict(list)
        self._by_folded_id: dict[str, list[T]] = collections.defaultdict(list)
        self._by_ending: dict[str, list[T]] = collections.defaultdict(list)
        self._by_number: dict[str, list[T]] = collections.defaultdict(list)
        for item, key in self.keys.items():
            self.by_id[key].append(item)
            self._by_folded_id[key.casefold()].append(item)
            for ending in _endings(key):
                self._by_ending[ending].append(item)
            if last_part(key).isdecimal():
                self._by_number[last_part(key).lstrip("0") or "0"].append(item)

    def find(self, name: str) -> list[T]:
        """What has this id. Failing that, with more or fewer folders, in any letter case.

        `ann/a` finds `a`, and `a` finds `ann/a`, but `ann/a` never finds `bob/a`. Last of all,
        `7` finds `007`, whose zeros a spreadsheet drops.
        """
        if len(name) > LONGEST_PATH:
            return []
        key = clip_key(name)
        shorter = map(self._by_folded_id.get, _endings(key))
        items = self.by_id.get(key) or self._by_ending.get(key.casefold())
        return items or next(filter(None, shorter), None) or self._by_number.get(key, [])

    def named(self, name: str) -> list[T]:
        """What has this name, in whichever folder."""
        return self._by_ending.get(last_part(clip_key(name)).casefold(), [])


class Files(Index[Path]):
    """Some of the files below a folder."""

    def __init__(self, root: Path, paths: Iterable[Path]) -> None:
        keys = {p: clip_key(p.relative_to(root).with_suffix(".wav").as_posix()) for p in paths}
        # A video gives way to the sound that was taken from it.
        videos = {path for path in keys if path.suffix.lower() in VIDEO_SUFFIXES}
        taken = {key for path, key in keys.items() if path not in videos}
        super().__init__({p: key for p, key in keys.items() if p not in videos or key not in taken})
        self.root = root


def _endings(key: str) -> Iterator[str]:
    parts = key.casefold().split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))
