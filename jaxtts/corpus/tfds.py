"""Public corpora by their names in tensorflow-datasets, such as `tfds:libritts/dev_clean@84`.

| Name | Source | Licence |
|---|---|---|
| `ljspeech` | keithito.com/LJ-Speech-Dataset | Public domain |
| `libritts` | openslr.org/60 | CC BY 4.0 |
| `librispeech` | openslr.org/12 | CC BY 4.0 |
| `vctk` | doi.org/10.7488/ds/2645 | CC BY 4.0 |

A set that is not built yet is listed by its builder's generator, and read from the unpacked
archives. To build it would fetch every split, store the audio again, and need ffmpeg or Beam.
"""

import dataclasses
import importlib
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from jaxtts.corpus.clips import ONLY_SPEAKER, Clip, Item, Skip
from jaxtts.corpus.files import last_part
from jaxtts.corpus.tfrecords import Record, built_examples
from jaxtts.errors import InputError, JaxttsError, some, suggest
from jaxtts.io.paths import as_path, is_remote
from jaxtts.workarounds import quiet_tensorflow

_log = logging.getLogger(__name__)

_PREFIX = "tfds:"
_MODULES = {
    name: f"datasets.{name}.{name}_dataset_builder"
    for name in ("ljspeech", "libritts", "librispeech")
} | {"vctk": "audio.vctk"}
_LIBRI = re.compile(r"(?P<name>(?P<speaker>\d+)[-_]\d+[-_][\d_]+)")
_LIBRI_TEXTS = (".trans.txt", ".trans.tsv", ".normalized.txt", ".original.txt")
_VCTK = re.compile(r"(?P<name>(?P<speaker>[ps]\d+)_\d+)(?P<microphone>_mic[12])?")

_Example = Mapping[str, Any]


def is_tfds(corpus: Path) -> bool:
    return str(corpus).startswith(_PREFIX)


def tfds_label(corpus: Path) -> str:
    """What stands for a folder's name among several corpora."""
    return "-".join(corpus.parts).removeprefix(_PREFIX)


def read_tfds(corpus: Path) -> list[Item]:
    """`tfds:NAME[/CONFIG][/SPLIT+SPLIT][@SPEAKER+SPEAKER]`. The default is all there is."""
    choice, _, speakers = corpus.as_posix().removeprefix(_PREFIX).partition("@")
    name, *parts = choice.replace("+", "/").split("/")
    if name not in _MODULES:
        raise InputError(f"There is no corpus {_PREFIX}{name}. {suggest(name, _MODULES, _PREFIX)}")
    module = _module(name)
    builder, splits = _builder(name, module, parts)
    examples: Iterable[_Example]
    if builder.data_path.exists() and builder.is_prepared():
        _log.info("Reading %s from %s.", corpus, builder.data_dir)
        examples = (example for split in splits for example in built_examples(builder, split))
    else:
        examples = _downloaded_examples(corpus, module, builder, splits)
    clips = [_clip(example, name) for example in examples]
    if speakers:
        known, wanted = {clip.speaker for clip in clips}, speakers.split("+")
        if unknown := [speaker for speaker in wanted if speaker not in known]:
            raise InputError(
                f"{_PREFIX}{choice} has no speaker {unknown[0]!r}. "
                f"Choose from: {some(sorted(known), 20)}."
            )
        clips = [clip for clip in clips if clip.speaker in wanted]
    lack = f"has no transcript in {_PREFIX}{name}. The other clips do not need it."
    return [clip if clip.text else Skip.about(clip.id, clip.audio, lack) for clip in clips]


def with_public_id(clip: Clip) -> Clip:
    """Gives a clip from a folder of LibriSpeech, LibriTTS or VCTK what its `tfds:` name would.

    The folders alone would mislead: the first is `wav48` in VCTK, and `dev-clean` in LibriSpeech.
    """
    if not clip.text_file or not clip.text or not isinstance(clip.audio, Path):
        return clip
    name, text, match = last_part(clip.id), clip.text, None
    if clip.text_file.name.endswith(_LIBRI_TEXTS):
        match = _LIBRI.fullmatch(name)
        if text.isupper() and clip.text_file.name.endswith(".trans.txt"):
            text = text.lower()
    elif clip.line is None and ("_mic" in name or re.search("(^|/)wav48[^/]*/", clip.id)):
        match = _VCTK.fullmatch(name)
    if not match:
        return clip
    speaker, name = match["speaker"], f"{match['speaker']}/{match['name']}"
    return dataclasses.replace(clip, id=name, speaker=speaker, text=text, is_named=True)


def _clip(example: _Example, name: str) -> Clip:
    speaker, speech = example.get("speaker", example.get("speaker_id")), example["speech"]
    text = example.get("text_normalized") or example.get("text") or example.get("text_original")
    text = " ".join((text or "").split())
    if name == "librispeech":
        text = text.lower()  # It is all capitals, and a lone "IT" would be spelled out.
    audio = speech if isinstance(speech, Record) else Path(speech)
    if speaker is None:
        return Clip(example["id"], ONLY_SPEAKER, audio, text)
    return Clip(f"{speaker}/{example['id']}", str(speaker), audio, text, is_named=True)


def _module(name: str) -> ModuleType:
    """The builder's module, with TFDS and TensorFlow quiet and not looking for a cloud."""
    quiet_tensorflow()
    os.environ.setdefault("EPATH_USE_TF", "false")
    if not os.environ.get("TFDS_DATA_DIR", "").startswith("gs://"):
        os.environ.setdefault("NO_GCE_CHECK", "true")
    try:
        import importlib_resources  # noqa: F401 (TFDS needs it, and does not say so.)
        from tensorflow_datasets.core.utils import gcs_utils, tqdm_utils

        gcs_utils._is_gcs_disabled = True
        tqdm_utils.display_progress_bar(sys.stderr.isatty() and _log.isEnabledFor(logging.INFO))
        return importlib.import_module(f"tensorflow_datasets.{_MODULES[name]}")
    except ImportError as error:
        raise InputError(
            f"{_PREFIX}{name} needs tensorflow-datasets ({_first_line(error)}). "
            "Run `pip install 'tensorflow-datasets~=4.9.10' importlib_resources`."
        ) from None


def _builder(name: str, module: ModuleType, parts: Sequence[str]) -> tuple[Any, list[str]]:
    """The builder of the config that `parts` name, and the splits that they name."""
    kind = module.Vctk if name == "vctk" else module.Builder
    configs, splits = list(kind.builder_configs), list(getattr(module, "_DL_URLS", ["train"]))
    for part in parts:
        if part not in configs + splits:
            hint = suggest(part, configs + splits)
            raise InputError(f"{_PREFIX}{name} has no split or config {part!r}. {hint}")
    config, *others = [part for part in configs if part in parts] or [None]
    if others:
        raise InputError(f"{config} and {others[0]} are two configs of {_PREFIX}{name}. Name one.")
    root = as_path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets")
    try:
        builder = kind(data_dir=root, config=config)
    except Exception as error:  # It reads a built set's JSON files, with several libraries.
        cure = "Delete it, or set TFDS_DATA_DIR to another folder."
        raise InputError(f"Cannot read {root / name}: {_first_line(error)}. {cure}") from None
    return builder, [split for split in splits if split in parts] or splits


def _downloaded_examples(
    corpus: Path, module: ModuleType, builder: Any, splits: Sequence[str]
) -> list[_Example]:
    """Downloads and unpacks what is missing, and lists the clips."""
    from tensorflow_datasets.core.download import DownloadConfig

    downloads = as_path(builder.data_dir_root) / "downloads"
    if is_remote(downloads):
        raise InputError(f"{builder.data_dir} is not built. Set TFDS_DATA_DIR to a local folder.")
    # LibriTTS and LibriSpeech give their archives the same names.
    unpacked = downloads / "extracted" / builder.name

    def fetch(urls: str | Mapping[str, str]) -> Any:
        wanted = {"train": urls} if isinstance(urls, str) else {s: urls[s] for s in splits}
        try:
            manager = builder._make_download_manager(None, DownloadConfig(extract_dir=unpacked))
            size = sum(manager._url_infos[url].size for url in wanted.values()) / 1e9
            _log.info("%s is %.1f GB. What %s lacks will be downloaded.", corpus, size, downloads)
            folders = manager.download_and_extract(wanted)
        except Exception as error:  # The network, the disk, the checksum or the archive.
            raise InputError(
                f"Cannot fetch {corpus}: {_first_line(error)}. Check the network and the disk, or "
                f"download {some(wanted.values(), 1)} into {downloads / 'manual'}."
            ) from None
        return folders["train"] if isinstance(urls, str) else folders

    try:
        examples = list(_generate(module, builder, fetch))
    except JaxttsError:
        raise
    except Exception as error:
        cure = "Delete it, and run again."
        raise InputError(f"{unpacked} is damaged: {_first_line(error)}. {cure}") from None
    if not examples:
        raise InputError(f"{unpacked} holds no clips. Delete it, and run again.")
    return examples


def _generate(module: ModuleType, builder: Any, fetch: Callable[[Any], Any]) -> Iterator[_Example]:
    if builder.name == "libritts":
        for folder in fetch(module._DL_URLS).values():
            yield from _libritts(module, Path(folder))
        return
    splits = builder._split_generators(SimpleNamespace(download_and_extract=fetch))
    if isinstance(splits, list):  # The older form.
        splits = {split.name: builder._generate_examples(**split.gen_kwargs) for split in splits}
    yield from (example for pairs in splits.values() for _, example in pairs)


def _libritts(module: ModuleType, folder: Path) -> Iterator[_Example]:
    """Joins the builder's transcripts with their audio, which it leaves to Beam."""
    for chapter in sorted(folder.glob("LibriTTS/*/*/*/")):
        speaker = chapter.parent.name
        examples = {p.stem: {"id": p.stem, "speaker_id": speaker} for p in chapter.glob("*.wav")}
        for listing in chapter.glob("*.trans.tsv"):
            with listing.open("rb") as lines:
                examples.update(module._generate_transcripts(lines))
        yield from (row | {"speech": chapter / f"{key}.wav"} for key, row in examples.items())


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".:") or type(error).__name__
