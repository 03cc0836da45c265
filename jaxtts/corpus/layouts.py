"""The corpus layouts that jaxtts reads, and `read_corpora`, which reads any of them into clips.

To add a layout, write a function like `_standard_list` and put it first in `LAYOUTS`. It gets a
`Folder`, and returns its clips, or None if the folder has another layout. A list of transcripts
with a new file name needs no function: add the name in `lists.py`. A new row format goes in
`list_formats.py`.
"""

import dataclasses
import functools
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from jaxtts.corpus import lists, subtitles
from jaxtts.corpus.clips import ONLY_SPEAKER, Clip, Item, Skip, prefix_ids, skip_invalid_ids
from jaxtts.corpus.files import Files, is_audio, is_ours, last_part, subfolders, walk
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.sidecars import Sidecars
from jaxtts.corpus.speaker_names import is_split
from jaxtts.corpus.speakers import assign_speakers
from jaxtts.corpus.tfds import is_tfds, read_tfds, tfds_label, with_public_id
from jaxtts.corpus.transcripts import clean_transcripts
from jaxtts.errors import InputError
from jaxtts.io.paths import is_remote

_log = logging.getLogger(__name__)

_LIST_FOLDERS = {"etc", "filelist", "filelists", "lists", "manifests"}  # They lie beside the audio.


class Folder:
    """A corpus folder, with every file below it."""

    def __init__(self, path: Path, hints: Hints) -> None:
        self.path, self.hints = path, hints
        self.files = list(walk(path))
        self.audio = Files(path, filter(is_audio, self.files))
        self.textgrids = Files(path, filter(_is_textgrid, self.files))

    @functools.cached_property
    def sidecars(self) -> Sidecars:
        return Sidecars(self.files, self.audio)


def _standard_list(folder: Folder) -> Iterable[Item] | None:
    """One list with a known name, such as `metadata.csv`: LJ Speech, Piper, Coqui, Festvox."""
    if not (listing := lists.main_list(folder.path)):
        return None
    entries = lists.read_entries(listing, folder.audio, folder.hints)
    return lists.listed_clips(entries, folder.audio, is_complete=True)


def _text_beside_audio(folder: Folder) -> Iterable[Item] | None:
    """Most recordings have a transcript file each, as `a.txt` for `a.wav`: LibriTTS, VCTK."""
    if 2 * folder.sidecars.count_transcribed() <= len(folder.audio.by_id):
        return None
    return folder.sidecars.clips(folder.hints.encoding)


def _other_lists(folder: Folder) -> Iterable[Item] | None:
    """Lists under any name: file lists, NeMo, Hugging Face, Common Voice, LibriSpeech."""
    # TextGrids take precedence, unless `align` wrote them: those were made from the lists.
    has_textgrids = any(not any(map(is_ours, path.parents[:3])) for path in folder.textgrids.keys)
    entries = []
    for listing in lists.find_lists(folder.files, folder.audio, folder.hints.encoding):
        if not has_textgrids or listing.name.endswith(lists.CHAPTER_LISTS):
            entries += lists.read_if_transcripts(listing, folder.audio, folder.hints)
    if not entries:
        return None
    _log.info("The transcripts are in %s.", lists.list_names(entries, 3))
    return map(_speaker_below_splits, lists.listed_clips(entries, folder.audio, is_complete=True))


def _audio_alone(folder: Folder) -> Iterable[Item]:
    """Any other folder: each recording is a clip, with its subtitles or transcript if any."""
    return folder.sidecars.clips(folder.hints.encoding)


# The first that does not return None reads the folder. TextGrids are attached afterwards.
LAYOUTS: list[Callable[[Folder], Iterable[Item] | None]] = [
    _standard_list,
    _text_beside_audio,
    _other_lists,
    _audio_alone,  # It takes any folder, so it stays last.
]


def read_corpora(
    folders: Sequence[Path], textgrids: Path | None, hints: Hints | None = None
) -> list[Item]:
    """All that the folders hold, sorted by id. With several, each folder's name starts its ids.

    A list of recordings counts as a folder, and so does a name such as `tfds:ljspeech`.
    """
    hints = hints or Hints()
    _check_paths(folders, textgrids)
    listings = [path for path in folders if not is_tfds(path) and not path.is_dir()]
    corpora: dict[Path, list[Path]] = {path: [] for path in folders if path not in listings}
    for listing in listings:  # Those in one folder, as `train.txt` and `val.txt`, are one corpus.
        corpora.setdefault(_list_root(listing), []).append(listing)
    items: list[Item] = []
    for root, name in zip(corpora, _corpus_names(list(corpora)), strict=True):
        if is_tfds(root):
            corpus = list(_read_public(root, textgrids))
        elif corpora[root]:
            corpus = list(_read_lists(root, corpora[root], textgrids, hints))
        else:
            corpus = list(_read_folder(root, textgrids, hints))
        if not corpus:
            raise InputError(f"{root} holds no audio. Put its recordings in {root}/wavs.")
        items += prefix_ids(name, corpus) if len(corpora) > 1 else corpus
    items = sorted(skip_invalid_ids(items), key=lambda item: item.id)
    items = list(clean_transcripts(items, hints))
    # An aligner is fitted to each speaker's sound, so it gains when sessions stay apart.
    return (
        items if hints.is_for_aligning else assign_speakers(items, hints.speakers, len(corpora) > 1)
    )


def corpus_name(path: Path) -> str:
    """What the speaker of this corpus or list is called beside others."""
    return _corpus_names([path if is_tfds(path) or path.is_dir() else _list_root(path)])[0]


def _check_paths(folders: Sequence[Path], textgrids: Path | None) -> None:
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


def _corpus_names(roots: Sequence[Path]) -> list[str]:
    """Each one's name, or as much of its path as tells `ann/day1` from `bob/day1`."""
    paths = [(tfds_label(root),) if is_tfds(root) else root.resolve().parts[1:] for root in roots]
    for depth in range(1, max(map(len, paths)) + 2):
        names = ["/".join(path[-depth:]) or "root" for path in paths]
        if len(set(names)) == len(names):
            return names
    raise InputError("One corpus is given twice. Give it once.")


def _list_root(listing: Path) -> Path:
    folder = listing.parent
    return folder.parent if folder.name.lower() in _LIST_FOLDERS else folder


def _read_folder(path: Path, textgrids: Path | None, hints: Hints) -> Iterator[Item]:
    """By the first of `LAYOUTS` that fits. Subfolders with a metadata file are each a corpus."""
    textgrids = _corpus_subfolder(textgrids, path.name)
    if not lists.main_list(path) and any(map(lists.main_list, subfolders(path))):
        for child in subfolders(path):
            clips = _read_folder(child, textgrids, hints)
            yield from prefix_ids(child.name, clips, keep_speakers=is_split(child.name))
        for stray in filter(is_audio, sorted(path.glob("[!.]*"))):
            yield Skip.about(stray.stem, stray, "is in no speaker's folder. Move it into one.")
        return
    folder = Folder(path, hints)
    attempts = (layout(folder) for layout in LAYOUTS)
    items = list(next(clips for clips in attempts if clips is not None))
    fallback = folder.textgrids if folder.textgrids.keys and not _has_text(items) else None
    yield from _attach_labels(items, _find_textgrids(textgrids) or fallback)


def _read_lists(
    root: Path, listings: Sequence[Path], textgrids: Path | None, hints: Hints
) -> Iterator[Item]:
    """Lists that the user named. Their folder may be vast, so it is searched only at need."""
    for path in listings:
        if is_audio(path):
            raise InputError(
                f"{path} is one recording, not a corpus. Give its folder, or cut it with "
                "`jaxtts split AUDIO --out CORPUS`, adding its text file if you have one."
            )
        if path.suffix[1:].lower() in subtitles.SUFFIXES:
            raise InputError(
                f"{path} holds subtitles, and is no list of recordings. Give its recording, "
                "which finds the subtitles beside it by its own name."
            )
    has_paths = all(lists.has_working_paths(path, root, hints.encoding) for path in listings)
    audio = Files(root, [] if has_paths else filter(is_audio, walk(root)))
    entries = [entry for path in listings for entry in lists.read_entries(path, audio, hints)]
    items = list(lists.listed_clips(entries, audio, is_complete=False))
    return _attach_labels(items, _find_textgrids(_corpus_subfolder(textgrids, root.name)))


def _read_public(corpus: Path, textgrids: Path | None) -> Iterator[Item]:
    grids = _find_textgrids(_corpus_subfolder(textgrids, tfds_label(corpus)))
    for item in read_tfds(corpus):
        if grids and isinstance(item, Clip):  # Its name is unique without the speaker.
            item = _with_textgrid(item, grids.find(last_part(item.id)), grids.root)
        yield item


def _speaker_below_splits(item: Item) -> Item:
    """The speaker of `train/ann/a` is `ann`."""
    if isinstance(item, Skip) or item.is_named:
        return item
    folders = itertools.dropwhile(is_split, item.id.split("/")[:-1])
    return dataclasses.replace(item, speaker=next(folders, ONLY_SPEAKER))


def _attach_labels(items: Sequence[Item], grids: Files | None) -> Iterator[Item]:
    """Adds the TextGrids, and skips a clip that lacks the labels that the other clips have."""
    has_text = _has_text(items)
    for item in items:
        if isinstance(item, Skip):
            yield item
        elif grids:
            clip = with_public_id(item)
            name = item.id if clip is item else last_part(clip.id)
            yield _with_textgrid(clip, grids.find(item.id) or grids.find(name), grids.root)
        elif item.text or not has_text:
            yield with_public_id(item)
        elif item.text_file:
            yield Skip.about(item.id, item.text_file, "is empty. Write the transcript in it.")
        else:
            cure = f"Write one in {last_part(item.id)}.txt."
            yield Skip.about(item.id, item.audio, f"has no transcript. {cure}")


def _has_text(items: Iterable[Item]) -> bool:
    return any(isinstance(item, Clip) and item.text for item in items)


def _is_textgrid(path: Path) -> bool:
    return path.suffix.lower() == ".textgrid"


def _corpus_subfolder(textgrids: Path | None, corpus: str) -> Path | None:
    """A folder of TextGrids may have a subfolder for each corpus."""
    return textgrids / corpus if textgrids and (textgrids / corpus).is_dir() else textgrids


def _find_textgrids(folder: Path | None) -> Files | None:
    return Files(folder, filter(_is_textgrid, walk(folder))) if folder else None


def _with_textgrid(clip: Clip, paths: list[Path], folder: Path) -> Item:
    if len(paths) == 1:
        return dataclasses.replace(clip, textgrid=paths[0])
    if paths:
        return Skip.ambiguous(clip.id, paths)
    return Skip.about(clip.id, clip.audio, f"has no TextGrid in {folder}. Align it, or remove it.")
