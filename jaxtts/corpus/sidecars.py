"""Sidecar transcripts: a text or subtitle file for each recording, as `a.txt` for `a.wav`."""

import collections
import dataclasses
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxtts.corpus.clips import Clip, Item, Skip, storable
from jaxtts.corpus.files import Files, clip_key, folder_speaker, last_part
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.subtitles import SUFFIXES
from jaxtts.corpus.transcripts import clean_transcripts, read_transcript
from jaxtts.errors import InputError, counted

_log = logging.getLogger(__name__)

# LibriTTS has `a.normalized.txt` and `a.original.txt`. The first form that exists is used.
_FORMS = ("", ".normalized", ".original")
_SUBTITLES = rf"(\.[a-z]{{2}}(-\w{{2,4}})?)?\.({'|'.join(SUFFIXES)})"  # As in `a.en-US.vtt`.
_ENDING = re.compile(rf"((\.normalized|\.original)?\.(txt|lab)|{_SUBTITLES})$", re.IGNORECASE)
_MICROPHONE = re.compile(r"(?<=\d)_mic[12]$")  # VCTK 0.92 has each sentence twice.
_NOTES = re.compile(
    r"readme|licen[cs]e|copying|notes?|changelog|speaker|train|val|dev|test$|suspect|.*\.trans$",
    re.IGNORECASE,
)


class Sidecars:
    """The `.txt`, `.lab` and subtitle files of a corpus, by the ids of their recordings."""

    def __init__(self, paths: Iterable[Path], audio: Files) -> None:
        self._audio = audio
        self._files: dict[str, list[Path]] = collections.defaultdict(list)
        for path in paths:
            if _ENDING.search(path.name):
                name = _ENDING.sub("", path.relative_to(audio.root).as_posix())
                self._files[clip_key(name)].append(path)
        # In a folder without audio, a transcript goes by its name alone, if that leaves no doubt.
        folders = {key.rpartition("/")[0] for key in audio.by_id}
        by_name: dict[str, list[str]] = collections.defaultdict(list)
        for key in self._files:
            if key not in audio.by_id and key.rpartition("/")[0] not in folders:
                by_name[last_part(key).casefold()].append(key)
        by_folded_id = {key.casefold(): key for key in self._files if key not in audio.by_id}
        self._matches: dict[str, str] = {}  # For each recording's id, its key in `_files`.
        for key in audio.by_id:
            bare = _MICROPHONE.sub("", key)
            names = by_name.get(last_part(bare).casefold(), [])
            if key in self._files:
                self._matches[key] = key
            elif bare.casefold() in by_folded_id:
                self._matches[key] = by_folded_id[bare.casefold()]
            elif len(names) == 1 and len(audio.named(f"{key}.wav")) == 1:
                self._matches[key] = names[0]

    def count_transcribed(self) -> int:
        """Subtitles do not count, since a list takes precedence over them."""
        ranks = (min(map(_rank, self._files[key])) for key in self._matches.values())
        return sum(rank < len(_FORMS) for rank in ranks)

    def clips(self, encoding: str) -> Iterator[Item]:
        spare = 0
        for key, paths in self._audio.by_id.items():
            first = _MICROPHONE.sub("_mic1", key)
            is_second = first != key and first in self._audio.by_id
            if is_second and self._matches and key not in self._files:
                spare += 1
            elif len(paths) > 1:
                yield Skip.ambiguous(key, paths)
            else:
                yield self._clip(key, paths[0], encoding)
        if spare:
            _log.info("mic2 repeats mic1 in %s, and is not used there.", counted(spare, "clip"))
        yield from self._orphans()

    def _clip(self, key: str, path: Path, encoding: str) -> Item:
        files = self._files[self._matches[key]] if key in self._matches else []
        best = min(map(_rank, files), default=0)
        files = [file for file in files if _rank(file) == best]
        try:
            texts = [read_transcript(file, encoding).strip() for file in files]
        except InputError as error:
            return Skip.of(key, error, files[0])
        if len({tuple(text.split()) for text in texts}) > 1:
            return Skip.ambiguous(key, files)
        text, file = (texts[0], files[0]) if files else (None, None)
        return Clip(key, folder_speaker(key), path, text, text_file=file)

    def _orphans(self) -> Iterator[Skip]:
        """The files that lie among transcripts, and have no recording."""
        used = set(self._matches.values())
        folders = {path.parent for key in used for path in self._files[key]}
        for key, (path, *_) in self._files.items():
            if key not in used and path.parent in folders and not _NOTES.match(path.stem):
                yield Skip.about(key, path, "has no recording. Add it, or remove the file.")


def read_single_clip(audio: Path, hints: Hints) -> Clip:
    """One recording, with the transcript that lies beside it."""
    name = clip_key(audio.name).casefold()
    siblings = filter(Path.is_file, sorted(audio.parent.iterdir()))
    files = [path for path in siblings if clip_key(_ENDING.sub("", path.name)).casefold() == name]
    (item, *_) = Sidecars(files, Files(audio.parent, [audio])).clips(hints.encoding)
    (item,) = clean_transcripts([item], hints)
    if isinstance(item, Skip):
        raise InputError(item.reason)
    if item.text_file is None:
        raise InputError(f"{audio} has no transcript. Write one in {audio.with_suffix('.txt')}.")
    if not item.text:
        raise InputError(f"{item.text_file} is empty. Write the transcript in it.")
    return dataclasses.replace(item, id=storable(item.id))


def _rank(path: Path) -> int:
    """A recording's transcript of the lowest rank is used. Subtitles come last."""
    form = Path(path.stem).suffix.lower()
    if path.suffix[1:].lower() in SUFFIXES:
        return len(_FORMS) + SUFFIXES.index(path.suffix[1:].lower())
    return _FORMS.index(form) if form in _FORMS else 0
