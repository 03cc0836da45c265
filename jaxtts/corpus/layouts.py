"""Finds the clips of a corpus, with their transcripts and TextGrids."""

import collections
import dataclasses
import itertools
import os
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from jaxtts.audio.files import AUDIO_SUFFIXES
from jaxtts.corpus.clips import ONLY_SPEAKER, Clip, Skip
from jaxtts.corpus.metadata import Row, read_festvox, read_table
from jaxtts.corpus.tfds import is_tfds, read_tfds, tfds_label
from jaxtts.errors import InputError
from jaxtts.textfile import read_text

_LISTS = ("metadata.csv", "metadata.tsv", "metadata.txt", "etc/txt.done.data", "txt.done.data")
# Folders that sort files by type, and so are no part of a clip's id.
_TYPE_FOLDERS = {"wav", "wavs", "audio", "clips", "flac", "txt", "textgrid", "textgrids"}


def read_corpora(folders: Sequence[Path], textgrids: Path | None) -> list[Clip | Skip]:
    """All that the folders hold, by id. With several, each folder's name starts its ids.

    A name such as `tfds:ljspeech` counts as a folder.
    """
    if not folders:
        raise InputError("No corpus was given. Name a folder of recordings.")
    for folder in [*itertools.filterfalse(is_tfds, folders), *filter(None, [textgrids])]:
        if not folder.is_dir():
            problem = "is a file" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {problem}. Give the path of a folder.")
    names = [tfds_label(folder) if is_tfds(folder) else folder.resolve().name for folder in folders]
    if len(set(names)) < len(names):
        raise InputError("Two corpus folders have one name, so their ids would clash. Rename one.")
    found: list[Clip | Skip] = []
    for folder, name in zip(folders, names, strict=True):
        items = list((_read_public if is_tfds(folder) else _read_folder)(folder, textgrids))
        if not items:
            raise InputError(f"{folder} holds no audio. Put WAV or FLAC files in {folder}/wavs.")
        found += _under(name, items) if len(folders) > 1 else items
    return sorted(found, key=lambda item: item.id)


def clip_key(name: str) -> str:
    """The id in `a`, `a.WAV` or `wavs\\a.wav`."""
    path = PurePosixPath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/"))
    stem = path.stem if path.suffix.lower() in AUDIO_SUFFIXES else path.name
    folders = [part for part in path.parts[:-1] if part.lower() not in _TYPE_FOLDERS]
    return "/".join([*folders, stem])


class _Files:
    """The files of some types below a folder, by id."""

    def __init__(self, root: Path, suffixes: Collection[str]) -> None:
        self.by_id: dict[str, list[Path]] = collections.defaultdict(list)
        self._by_name: dict[str, list[str]] = collections.defaultdict(list)
        for path in _walk(root):
            if path.suffix.lower() in suffixes:
                key = clip_key(path.relative_to(root).with_suffix(".wav").as_posix())
                self.by_id[key].append(path)
        for key in self.by_id:
            self._by_name[_last_part(key)].append(key)

    def find(self, name: str) -> list[Path]:
        """The files with this id. Failing that, with more or fewer folders, in any letter case."""
        key = clip_key(name)
        near = (other for other in self._by_name.get(_last_part(key), []) if _agree(key, other))
        keys = [key] if key in self.by_id else near
        return [path for key in keys for path in self.by_id[key]]


def _last_part(key: str) -> str:
    return key.rpartition("/")[2].casefold()


def _agree(first: str, second: str) -> bool:
    """Whether one id ends with the other, as `ann/a` does with `a` but not with `bob/a`."""
    shorter, longer = sorted((f"/{key.casefold()}" for key in (first, second)), key=len)
    return longer.endswith(shorter)


def _walk(root: Path) -> Iterator[Path]:
    seen = set()
    for place, folders, files in os.walk(root, followlinks=True):
        real = Path(place).resolve()
        # A link may loop, and a voice or run that was saved inside its corpus holds audio too.
        if real in seen or {"voice.json", "run.json"} & set(files):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f != "__MACOSX")
        yield from (Path(place, file) for file in sorted(files) if not file.startswith("."))


def _find_list(folder: Path) -> Path | None:
    near = [*sorted(folder.glob("*")), *sorted(folder.glob("etc/*"))]
    files = {path.relative_to(folder).as_posix().lower(): path for path in near}
    return next((files[name] for name in _LISTS if name in files), None)


def _under(name: str, items: Sequence[Clip | Skip]) -> Iterator[Clip | Skip]:
    for item in items:
        if isinstance(item, Clip):
            speaker = name if item.speaker == ONLY_SPEAKER else f"{name}/{item.speaker}"
            item = dataclasses.replace(item, speaker=speaker)
        yield dataclasses.replace(item, id=f"{name}/{item.id}")


def _read_public(corpus: Path, textgrids: Path | None) -> Iterator[Clip | Skip]:
    if textgrids and (textgrids / tfds_label(corpus)).is_dir():
        textgrids /= tfds_label(corpus)
    grids = _Files(textgrids, {".textgrid"}) if textgrids else None
    for item in read_tfds(corpus):
        if (
            textgrids and grids and isinstance(item, Clip)
        ):  # Its name is unique without the speaker.
            yield _with_textgrid(item, grids.find(_last_part(item.id)), textgrids)
        else:
            yield item


def _read_folder(folder: Path, textgrids: Path | None) -> Iterator[Clip | Skip]:
    listing = _find_list(folder)
    children = [path for path in sorted(folder.glob("[!.]*")) if path.is_dir()]
    if textgrids and (textgrids / folder.name).is_dir():
        textgrids /= folder.name
    if listing is None and any(map(_find_list, children)):  # A corpus for each speaker.
        for child in children:
            yield from _under(child.name, list(_read_folder(child, textgrids)))
        for path in sorted(folder.glob("[!.]*")):
            if path.suffix.lower() in AUDIO_SUFFIXES:
                yield Skip(path.stem, f"{path} is in no speaker's folder. Move it into one.")
        return
    audio = _Files(folder, AUDIO_SUFFIXES)
    grids = _Files(textgrids or folder, {".textgrid"})
    items = list(_listed(listing, audio) if listing else _unlisted(folder, audio))
    has_text = any(isinstance(item, Clip) and item.text for item in items)
    for item in items:
        if isinstance(item, Skip):
            yield item
        elif textgrids or (grids.by_id and not has_text):
            yield _with_textgrid(item, grids.find(item.id), textgrids or folder)
        elif has_text and not item.text:
            yield Skip(item.id, f"{item.audio} has no transcript. Write one in {item.id}.txt.")
        else:
            yield item


def _with_textgrid(clip: Clip, paths: list[Path], folder: Path) -> Clip | Skip:
    if not paths:
        return Skip(clip.id, f"{clip.audio} has no TextGrid in {folder}. Align it, or remove it.")
    if len(paths) > 1:
        return _ambiguous(clip.id, paths)
    return dataclasses.replace(clip, textgrid=paths[0])


def _ambiguous(key: str, paths: list[Path]) -> Skip:
    return Skip(key, f"{' and '.join(map(str, paths))} have the same id. Keep only one.")


def _speaker_of(key: str) -> str:
    return key.partition("/")[0] if "/" in key else ONLY_SPEAKER


def _unlisted(folder: Path, audio: _Files) -> Iterator[Clip | Skip]:
    """Audio alone, or with a `.txt` or `.lab` file for each recording."""
    texts = _Files(folder, {".txt", ".lab"}).by_id
    for key, paths in audio.by_id.items():
        if len(paths) > 1:
            yield _ambiguous(key, paths)
            continue
        try:
            readings = {" ".join(read_text(path).split()) for path in texts.get(key, [])}
        except InputError as error:
            yield Skip(key, str(error))
            continue
        if len(readings) > 1:
            yield _ambiguous(key, texts[key])
        else:
            yield Clip(key, _speaker_of(key), paths[0], next(iter(readings), None))


def _listed(listing: Path, audio: _Files) -> Iterator[Clip | Skip]:
    if listing.suffix.lower() == ".data":
        rows = read_festvox(listing)
    else:
        rows = read_table(listing, lambda name: bool(audio.find(name)))
    keys = {path: key for key, paths in audio.by_id.items() for path in paths}
    claims: dict[str, list[Row]] = collections.defaultdict(list)
    for row in rows:
        if paths := audio.find(row.name):
            if len(paths) == 1:
                claims[keys[paths[0]]].append(row)
                continue
            yield _ambiguous(row.name, paths)
            for path in paths:
                claims.setdefault(keys[path], [])
        else:
            tried = listing.parent.parent / "wav" if listing.parent.name == "etc" else None
            tried = (tried or listing.parent / "wavs") / f"{clip_key(row.name)[:80]}.wav"
            fault = row.fault or f"there is no audio such as {tried}. Add it, or remove the line"
            yield Skip(row.name[:80], f"{listing}, line {row.line}: {fault}.")
    for key, paths in audio.by_id.items():
        if key not in claims:
            yield Skip(key, f"{paths[0]} has no line in {listing}. Add one, or remove the file.")
        elif claims[key]:
            yield _claimed(key, paths[0], claims[key], listing)


def _claimed(key: str, path: Path, rows: list[Row], listing: Path) -> Clip | Skip:
    fault = rows[0].fault or (None if rows[0].text else "the text is empty. Write it")
    if len(rows) > 1:
        fault = "the id is repeated. Keep one of the lines"
    if fault:
        return Skip(key, f"{listing}, line {' and '.join(str(r.line) for r in rows)}: {fault}.")
    return Clip(key, rows[0].speaker or _speaker_of(key), path, rows[0].text)
