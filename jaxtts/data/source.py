"""A corpus, how its text is to be read, and which of its clips are used."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from pathlib import Path

from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.files import is_audio
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.layouts import read_corpora
from jaxtts.corpus.sidecars import read_single_clip
from jaxtts.data.prepared import LONGEST_SECONDS
from jaxtts.data.splits import read_splits, split_by_name
from jaxtts.errors import InputError
from jaxtts.io.privacy import without_folders
from jaxtts.text import espeak
from jaxtts.text.lexicon import read_lexicon
from jaxtts.text.numbers import has_rules
from jaxtts.text.tokenizer import Tokenizer

_log = logging.getLogger(__name__)

TWO_SYMBOL_SETS = "--dictionary and --characters each define the symbols. Give only one."


@dataclasses.dataclass(frozen=True)
class Source:
    folders: Sequence[Path]  # Or lists, or names such as `tfds:ljspeech`.
    tokenizer: Tokenizer = Tokenizer()
    textgrids: Path | None = None
    splits: Path | None = None
    sample_rate: int = 22050
    hints: Hints = Hints()
    longest_seconds: float = LONGEST_SECONDS  # Of a clip with text. Only `align` takes more.
    may_be_one_recording: bool = False
    read: list[Clip | Skip] | None = dataclasses.field(default=None, repr=False)  # Its `items`.

    @functools.cached_property
    def items(self) -> list[Clip | Skip]:
        if self.read is not None:
            return self.read
        hints = dataclasses.replace(
            self.hints,
            takes_ipa=self.tokenizer.kind == "characters",
            is_for_aligning=self.may_be_one_recording,
        )
        if self.may_be_one_recording and is_audio(self.folders[0]) and self.folders[0].is_file():
            return [read_single_clip(self.folders[0], hints)]
        return [
            dataclasses.replace(item, encoding=hints.encoding)
            if isinstance(item, Clip) and item.textgrid
            else item
            for item in read_corpora(self.folders, self.textgrids, hints)
        ]

    def relative(self, text: str) -> str:
        """The text with its paths made relative to the corpus, so that it can be shared."""
        named = [path for path in (*self.folders, self.textgrids, self.splits) if path]
        roots = [path.parent if path.is_file() else path for path in named]
        return without_folders(text, [root.parent for root in roots] if self.folders[1:] else roots)


def choose_tokenizer(
    language: str, dictionary: Path | None, characters: bool, encoding: str | None = None
) -> Tokenizer:
    if dictionary and characters:
        raise InputError(TWO_SYMBOL_SETS)
    code = language.lower().replace("_", "-")
    if dictionary:
        return Tokenizer("lexicon", code, read_lexicon(dictionary, encoding))
    if characters:
        return Tokenizer("characters", code)
    return Tokenizer("espeak", espeak.language_code(language))


def select_clips(source: Source) -> tuple[list[Clip], dict[str, str], list[Skip]]:
    """The clips to clean, their splits, and what is skipped before any audio is read."""
    items = source.items
    ids = {item.id for item in items}
    if source.splits:
        splits = read_splits(source.splits, ids, source.hints.encoding)
    else:
        splits = {clip_id: split_by_name(clip_id) for clip_id in ids}
    skipped = [item for item in items if isinstance(item, Skip)]
    clips = [item for item in items if isinstance(item, Clip)]
    skipped += [
        Skip.about(clip.id, clip.audio, f"is in no list in {source.splits}. Add it to one.")
        for clip in clips
        if clip.id not in splits
    ]
    clips = [clip for clip in clips if clip.id in splits]
    by_labelling = {(bool(clip.textgrid), bool(clip.text or clip.textgrid)): clip for clip in clips}
    if len(by_labelling) > 1:
        examples = " and ".join(str(clip.audio) for clip in by_labelling.values())
        cure = "Give all the corpora transcripts, or all TextGrids, or prepare them apart."
        raise InputError(f"{examples} are labelled in different ways. {cure}")
    language = source.tokenizer.language
    if not has_rules(language) and any(c.isdigit() for clip in clips for c in clip.text or ""):
        _log.warning("There are no number rules for %s. Write numbers out in words.", language)
    return clips, splits, skipped
