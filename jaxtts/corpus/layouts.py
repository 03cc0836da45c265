"""Finds the clips of a corpus, with their transcripts and TextGrids."""

import collections
import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from jaxtts.corpus.beside import Transcripts
from jaxtts.corpus.clips import ONLY_SPEAKER, Clip, Skip, storable
from jaxtts.corpus.columns import NoTextError
from jaxtts.corpus.files import Files, is_audio, is_ours, last_part, subfolders, walk
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.listed import Entry, listed_clips, read_entries
from jaxtts.corpus.lists import leads_to_audio, main_list, other_lists
from jaxtts.corpus.names import is_split
from jaxtts.corpus.people import with_people
from jaxtts.corpus.published import as_published
from jaxtts.corpus.speaker_column import are_names
from jaxtts.corpus.subtitles import SUFFIXES
from jaxtts.corpus.tfds import is_tfds, read_tfds, tfds_label
from jaxtts.corpus.transcripts import as_spoken
from jaxtts.errors import InputError, some
from jaxtts.io.paths import is_remote
from jaxtts.io.records import Name

_log = logging.getLogger(__name__)

_LIST_FOLDERS = {"etc", "filelist", "filelists", "lists", "manifests"}  # They lie beside the audio.

_Item = Clip | Skip


def read_corpora(
    folders: Sequence[Path], textgrids: Path | None, hints: Hints | None = None
) -> list[_Item]:
    """All that the folders hold, by id. With several, each folder's name starts its ids.

    A list of recordings counts as a folder, and so does a name such as `tfds:ljspeech`.
    """
    hints = hints or Hints()
    if not folders:
        raise InputError("No corpus was given. Name a folder of recordings.")
    for folder in itertools.filterfalse(is_tfds, folders):
        if is_remote(folder):
            raise InputError(f"{folder} is in a bucket. Copy the recordings to a local folder.")
        if not folder.exists():
            raise InputError(f"{folder} does not exist. Give the path of a folder or a list.")
    if textgrids and not textgrids.is_dir():
        problem = "is a file" if textgrids.exists() else "does not exist"
        raise InputError(f"{textgrids} {problem}. Give the path of a folder.")
    lists = [folder for folder in folders if not is_tfds(folder) and not folder.is_dir()]
    corpora: dict[Path, list[Path]] = {folder: [] for folder in folders if folder not in lists}
    for listing in lists:  # Those in one folder are one corpus, as `train.txt` and `val.txt` are.
        corpora.setdefault(_root_of(listing), []).append(listing)
    found: list[_Item] = []
    for (folder, own), name in zip(corpora.items(), _labels(list(corpora)), strict=True):
        if is_tfds(folder):
            items = list(_read_public(folder, textgrids))
        elif own:
            items = list(_read_lists(folder, own, textgrids, hints))
        else:
            items = list(_read_folder(folder, textgrids, hints))
        if not items:
            raise InputError(f"{folder} holds no audio. Put its recordings in {folder}/wavs.")
        found += _under(name, items) if len(corpora) > 1 else items
    found = list(as_spoken(sorted(_with_sound_ids(found), key=lambda item: item.id), hints))
    # An aligner is fitted to each speaker's sound, so it gains when sessions stay apart.
    return found if hints.is_for_aligning else with_people(found, hints.speakers, len(corpora) > 1)


def corpus_name(path: Path) -> str:
    """What the speaker of this corpus or list is called beside others."""
    return _labels([path if is_tfds(path) or path.is_dir() else _root_of(path)])[0]


def _labels(folders: Sequence[Path]) -> list[str]:
    """Each one's name, or as much of its path as tells `ann/day1` from `bob/day1`."""
    paths = [(tfds_label(own),) if is_tfds(own) else own.resolve().parts[1:] for own in folders]
    for depth in range(1, max(map(len, paths)) + 2):
        names = ["/".join(path[-depth:]) or "root" for path in paths]
        if len(set(names)) == len(names):
            return names
    raise InputError("One corpus is given twice. Give it once.")


def _root_of(listing: Path) -> Path:
    folder = listing.parent
    return folder.parent if folder.name.lower() in _LIST_FOLDERS else folder


def _with_sound_ids(items: Sequence[_Item]) -> Iterator[_Item]:
    """An id must be text that can be stored, one clip's alone, and a path that leads only down."""
    paths = collections.defaultdict(list)
    for clip in (item for item in items if isinstance(item, Clip)):
        paths[clip.id].append(clip.audio)
    for item in items:
        if isinstance(item, Clip) and storable(item.id) != item.id:
            yield Skip.about(item.id, item.audio, "has a name that is not UTF-8. Rename it.")
        elif isinstance(item, Clip) and not _is_name(item.id):
            cause = "has a drive, a backslash or only dots in its path"
            yield Skip.about(item.id, item.audio, f"{cause}. Rename that part.")
        elif isinstance(item, Clip) and len(paths[item.id]) > 1:
            yield Skip.ambiguous(item.id, [Path(str(path)) for path in paths[item.id][:4]])
        else:
            yield item


def _is_name(clip_id: str) -> bool:
    try:
        return bool(msgspec.convert(clip_id, Name))
    except msgspec.ValidationError:
        return False


def _under(name: str, items: Sequence[_Item], keep_speakers: bool = False) -> Iterator[_Item]:
    for item in items:
        if isinstance(item, Clip) and not keep_speakers:
            speaker = name if item.speaker == ONLY_SPEAKER else f"{name}/{item.speaker}"
            item = dataclasses.replace(item, speaker=speaker)
        yield dataclasses.replace(item, id=f"{name}/{item.id}")


def _read_public(corpus: Path, textgrids: Path | None) -> Iterator[_Item]:
    grids = _textgrids(textgrids, tfds_label(corpus))
    for item in read_tfds(corpus):
        if grids and isinstance(item, Clip):  # Its name is unique without the speaker.
            item = _with_textgrid(item, grids.find(last_part(item.id)), grids.root)
        yield item


def _read_lists(
    root: Path, lists: Sequence[Path], textgrids: Path | None, hints: Hints
) -> Iterator[_Item]:
    """Lists that the user named. Their folder may be vast, so it is searched only at need."""
    if recording := next(filter(is_audio, lists), None):
        raise InputError(
            f"{recording} is one recording, not a corpus. Give its folder, or cut it with "
            "`jaxtts split AUDIO TEXT --out CORPUS`."
        )
    if subtitles := next((own for own in lists if own.suffix[1:].lower() in SUFFIXES), None):
        raise InputError(
            f"{subtitles} holds subtitles, and is no list of recordings. Give its recording, "
            "which finds the subtitles beside it by its own name."
        )
    is_direct = all(leads_to_audio(listing, root, hints.encoding) for listing in lists)
    audio = Files(root, [] if is_direct else filter(is_audio, walk(root)))
    entries = [entry for listing in lists for entry in read_entries(listing, audio, hints)]
    items = list(listed_clips(entries, audio, is_whole=False))
    return _labelled(items, _textgrids(textgrids, root.name))


def _read_folder(folder: Path, textgrids: Path | None, hints: Hints) -> Iterator[_Item]:
    listing = main_list(folder)
    children = subfolders(folder)
    if textgrids and (textgrids / folder.name).is_dir():
        textgrids /= folder.name
    if listing is None and any(map(main_list, children)):  # A corpus for each speaker.
        for child in children:
            items = list(_read_folder(child, textgrids, hints))
            yield from _under(child.name, items, keep_speakers=is_split(child.name))
        for path in filter(is_audio, sorted(folder.glob("[!.]*"))):
            yield Skip.about(path.stem, path, "is in no speaker's folder. Move it into one.")
        return
    paths = list(walk(folder))
    audio = Files(folder, filter(is_audio, paths))
    own_grids = Files(folder, filter(_is_textgrid, paths))
    if listing:
        items = list(listed_clips(read_entries(listing, audio, hints), audio, is_whole=True))
    else:
        # The TextGrids that `align` wrote here do not displace the list that they came from.
        ours = [path for path in own_grids.keys if any(map(is_ours, path.parents[:3]))]
        items = list(_unnamed(paths, audio, hints, is_gridded=len(own_grids.keys) > len(ours)))
    has_text = any(isinstance(item, Clip) and item.text for item in items)
    fallback = own_grids if own_grids.keys and not has_text else None
    yield from _labelled(items, _textgrids(textgrids) or fallback)


def _unnamed(paths: list[Path], audio: Files, hints: Hints, is_gridded: bool) -> Iterator[_Item]:
    """With no `metadata.csv`: a transcript for each recording, or else lists under any name."""
    transcripts = Transcripts(paths, audio)
    entries: list[Entry] = []
    if 2 * len(transcripts) <= len(audio.by_id):
        for listing in other_lists(paths, audio, hints.encoding):
            if not is_gridded or listing.name.endswith((".trans.txt", ".trans.tsv")):
                entries += _transcribing(listing, audio, hints)
    if not entries:
        yield from transcripts.clips(hints.encoding)
        return
    lists = dict.fromkeys(entry.listing for entry in entries)
    _log.info("The transcripts are in %s.", some(map(str, lists), 3))
    for item in listed_clips(entries, audio, is_whole=True):
        if isinstance(item, Clip) and not item.is_named:
            folders = itertools.dropwhile(is_split, item.id.split("/")[:-1])
            item = dataclasses.replace(item, speaker=next(folders, ONLY_SPEAKER))
        yield item


def _transcribing(listing: Path, audio: Files, hints: Hints) -> list[Entry]:
    """The list's entries, unless it gives only the recordings' lengths, speakers or the like."""
    try:
        entries = read_entries(listing, audio, hints)
    except NoTextError:
        entries = []
    texts = [entry.row.text for entry in entries if entry.row.text]
    has_words = any(letter.isalpha() for text in texts for letter in text)
    are_files = all(is_audio(Path(text)) for text in texts)
    if (entries and hints.columns) or (has_words and not are_files and not are_names(texts)):
        return entries
    _log.info("%s seems to hold no transcripts. If it does, give it as the corpus.", listing)
    return []


def _labelled(items: Sequence[_Item], grids: Files | None) -> Iterator[_Item]:
    """Adds the TextGrids, and skips what lacks the labels that the other clips have."""
    has_text = any(isinstance(item, Clip) and item.text for item in items)
    for item in items:
        if isinstance(item, Skip):
            yield item
        elif grids:
            clip = as_published(item)
            name = item.id if clip is item else last_part(clip.id)
            yield _with_textgrid(clip, grids.find(item.id) or grids.find(name), grids.root)
        elif item.text_file and not item.text and has_text:
            yield Skip.about(item.id, item.text_file, "is empty. Write the transcript in it.")
        elif has_text and not item.text:
            cure = f"Write one in {last_part(item.id)}.txt."
            yield Skip.about(item.id, item.audio, f"has no transcript. {cure}")
        else:
            yield as_published(item)


def _is_textgrid(path: Path) -> bool:
    return path.suffix.lower() == ".textgrid"


def _textgrids(folder: Path | None, corpus: str = "") -> Files | None:
    if folder and corpus and (folder / corpus).is_dir():
        folder /= corpus
    return Files(folder, filter(_is_textgrid, walk(folder))) if folder else None


def _with_textgrid(clip: Clip, paths: list[Path], folder: Path) -> _Item:
    if not paths:
        cure = "Align it, or remove it."
        return Skip.about(clip.id, clip.audio, f"has no TextGrid in {folder}. {cure}")
    if len(paths) > 1:
        return Skip.ambiguous(clip.id, paths)
    return dataclasses.replace(clip, textgrid=paths[0])
