"""Chooses a corpus's language, code page and tokeniser, from flags, earlier runs and its text."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.textgrid import TextGrid, read_textgrid
from jaxtts.data.corrections import SAMPLE_SIZE, with_corrections
from jaxtts.data.prepared import find_head
from jaxtts.data.source import TWO_SYMBOL_SETS, Source, choose_tokenizer
from jaxtts.errors import InputError
from jaxtts.io.textfile import TextFileError, code_pages, encoding_for
from jaxtts.text import espeak
from jaxtts.text.detection import DetectedLanguages, foreign_language
from jaxtts.text.language_choice import (
    ENGLISH,
    check_inherited,
    check_language,
    detect_language,
    excluded_languages,
    named,
)
from jaxtts.text.lexicon import read_lexicon
from jaxtts.text.tokenizer import Kind, Tokenizer

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TextFlags:
    """The command-line flags of these names."""

    language: str | None = None
    force_language: bool = False
    characters: bool = False
    lexicon: Path | None = None
    dictionary: Path | None = None

    def __post_init__(self) -> None:
        if self.dictionary and self.characters:
            raise InputError(TWO_SYMBOL_SETS)

    def kind(self, model: Tokenizer | None) -> Kind:
        """That of the model to build on, unless a flag chooses the front end."""
        if self.characters or self.dictionary:
            return "characters" if self.characters else "lexicon"
        return model.kind if model and not self.language else "espeak"


def with_front_end(
    source: Source,
    flags: TextFlags,
    earlier: Tokenizer | None = None,
    model: Tokenizer | None = None,
    origin: str = "The earlier command read",
) -> Source:
    """The source with its tokeniser, and with its text read in its language's code page.

    `earlier` is the tokeniser of an earlier run of this command, whose language is kept. `origin`
    names it in an error. `model` is the tokeniser of a model to build on. It decides what the
    flags leave open, if the text allows.
    """
    language = flags.language or (earlier.language if earlier else None)
    kind = flags.kind(model)
    if flags.language and kind == "espeak" and not (flags.lexicon or source.textgrids):
        espeak.language_code(flags.language)  # A typo is refused before the corpus is read.
    source = dataclasses.replace(source, tokenizer=Tokenizer(kind))  # Letters may be IPA's.
    source = _read_in_language(source, language or (model.language if model else None))
    clips = [item for item in source.items if isinstance(item, Clip)]
    grids = list(_sample_textgrids(clips))
    texts = [clip.text for clip in clips if clip.text]
    texts = texts or [" ".join(word for _, _, word in grid.words) for grid in grids]
    if grids and model and model is earlier and model.kind == "lexicon":  # It is learned again.
        model = Tokenizer("espeak", model.language, {}, model.corrections)
    if earlier and _was_dictionary(flags, earlier, source.hints.encoding):
        flags = dataclasses.replace(flags, lexicon=None, dictionary=flags.lexicon)
    needs_espeak = flags.kind(model) == "espeak" and not grids

    survey = DetectedLanguages([] if flags.force_language else texts, needs_espeak)
    if flags.language:
        check_language(survey, flags.language)
    elif language and needs_espeak:
        check_inherited(survey, language, origin)
    elif not language:
        language = model.language if model else ENGLISH
        language = detect_language(survey, language) if any(texts) else language
        source = _read_in_language(source, language)
    assert language

    tokenizer = _tokenizer(flags, language, model, source.hints.encoding, bool(grids))
    if flags.lexicon:
        tokenizer = with_corrections(tokenizer, flags.lexicon, source.hints.encoding, texts, grids)
    items = source.items
    if others := excluded_languages(survey, language):
        items = [_skip_if_foreign(item, language, others) for item in items]
    return dataclasses.replace(source, tokenizer=tokenizer, read=items)


def stored_tokenizer(data: Path) -> Tokenizer | None:
    """The tokeniser of the prepared data in this folder, if there is any."""
    with contextlib.suppress(InputError):
        if (head := find_head(data)) and head.text:
            return Tokenizer.from_json(head.text)
    return None


def _tokenizer(
    flags: TextFlags, language: str, model: Tokenizer | None, encoding: str, has_textgrids: bool
) -> Tokenizer:
    if model and not (flags.language or flags.characters or flags.dictionary):
        if model.language == language:
            return model
        if model.kind == "characters":
            return Tokenizer("characters", language)
    if has_textgrids and not (
        flags.characters or flags.dictionary or espeak.language_name(language)
    ):
        return Tokenizer("espeak", language.lower())  # The phone tier takes espeak's place.
    fresh = choose_tokenizer(language, flags.dictionary, flags.characters, encoding)
    return model if model and dataclasses.replace(model, corrections={}) == fresh else fresh


def _was_dictionary(flags: TextFlags, earlier: Tokenizer, encoding: str) -> bool:
    """Data whose symbols came from this very file keeps them, so that its runs resume."""
    if not flags.lexicon or flags.dictionary or earlier.kind != "lexicon" or earlier.corrections:
        return False
    return read_lexicon(flags.lexicon, encoding) == earlier.lexicon


def _read_in_language(source: Source, language: str | None) -> Source:
    """Text that was read before its language was known is read again, if it could then differ."""
    before, encoding = source.hints.encoding, encoding_for(source.hints.encoding, language)
    hints = dataclasses.replace(source.hints, encoding=encoding)
    changed = dataclasses.replace(source, hints=hints)
    if source.read is None:
        return dataclasses.replace(changed, read=changed.items)
    is_ascii = all(
        isinstance(item, Clip) and not item.textgrid and (item.text or "").isascii()
        for item in source.read
    )
    are_files = all(path.is_dir() or path.is_file() for path in source.folders)
    if is_ascii or not are_files or code_pages(before) == code_pages(encoding):
        return changed
    log = logging.getLogger("jaxtts.corpus")  # The first reading gave its warnings.
    log.setLevel(logging.ERROR)
    try:
        return dataclasses.replace(changed, read=dataclasses.replace(changed, read=None).items)
    finally:
        log.setLevel(logging.NOTSET)


def _sample_textgrids(clips: Sequence[Clip]) -> Iterator[TextGrid]:
    for clip in clips[:: len(clips) // SAMPLE_SIZE + 1]:
        with contextlib.suppress(InputError):  # Cleaning will name the file.
            if clip.textgrid:
                yield read_textgrid(clip.textgrid, clip.encoding)


def _skip_if_foreign(item: Clip | Skip, language: str, others: Sequence[str]) -> Clip | Skip:
    if isinstance(item, Skip) or not (other := foreign_language(item.text or "", language, others)):
        return item
    cause = f"the text is in {named([other])}, not {named([language])}"
    cure = "Prepare that language apart, or add --force_language."
    file = item.text_file or item.audio
    return Skip.of(item.id, TextFileError(file, item.line, f"{cause}. {cure}"), file)
