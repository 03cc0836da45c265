"""Settles how a corpus's text is read, from the flags, from what came before, and from the text."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.textgrid import TextGrid, read_textgrid
from jaxtts.data.corrections import with_corrections
from jaxtts.data.prepared import Head
from jaxtts.data.source import Source, choose_tokenizer
from jaxtts.errors import InputError
from jaxtts.io.codepages import code_pages, encoding_for
from jaxtts.io.records import read_record
from jaxtts.io.textfile import TextFileError
from jaxtts.text import espeak
from jaxtts.text.detection import Survey, foreign_language
from jaxtts.text.language_choice import (
    ENGLISH,
    check_inherited,
    check_language,
    languages_beside,
    named,
    told_language,
)
from jaxtts.text.lexicon import read_lexicon
from jaxtts.text.tokenizer import Kind, Tokenizer

_MOST_TEXTGRIDS = 300  # Enough to show the language and the phones.


@dataclasses.dataclass(frozen=True)
class TextFlags:
    """The flags of these names."""

    language: str | None = None
    force_language: bool = False
    characters: bool = False
    lexicon: Path | None = None
    dictionary: Path | None = None

    def __post_init__(self) -> None:
        if self.dictionary and self.characters:
            raise InputError(
                "--dictionary and --characters each define the symbols. Give only one."
            )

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

    `earlier` is that of the command that this one repeats, whose language stays. `model` is that of
    a model to build on, which holds for whatever the flags leave open and the text allows.
    `origin` names `earlier` in an error.
    """
    language = flags.language or (earlier.language if earlier else None)
    kind = flags.kind(model)
    if flags.language and kind == "espeak" and not (flags.lexicon or source.textgrids):
        espeak.language_code(flags.language)  # A slip is named before the corpus is read.
    source = dataclasses.replace(source, tokenizer=Tokenizer(kind))  # Letters may be IPA's.
    source = _read_as(source, language or (model.language if model else None))
    clips = [item for item in source.items if isinstance(item, Clip)]
    grids = list(_some_textgrids(clips))
    texts = [clip.text for clip in clips if clip.text]
    texts = texts or [" ".join(word for _, _, word in grid.words) for grid in grids]
    if grids and model and model is earlier and model.kind == "lexicon":  # It is learned again.
        model = Tokenizer("espeak", model.language, {}, model.corrections)
    if earlier and _was_dictionary(flags, earlier, source.hints.encoding):
        flags = dataclasses.replace(flags, lexicon=None, dictionary=flags.lexicon)
    needs_espeak = flags.kind(model) == "espeak" and not grids

    survey = Survey([] if flags.force_language else texts, needs_espeak)
    if flags.language:
        check_language(survey, flags.language)
    elif language and needs_espeak:
        check_inherited(survey, language, origin)
    elif not language:
        language = model.language if model else ENGLISH
        language = told_language(survey, language) if any(texts) else language
        source = _read_as(source, language)
    assert language

    tokenizer = _tokenizer(flags, language, model, source.hints.encoding, bool(grids))
    if flags.lexicon:
        lexicon = flags.lexicon, source.hints.encoding
        tokenizer = with_corrections(tokenizer, *lexicon, texts, grids)
    items = source.items
    if others := languages_beside(survey, language):
        items = [_unless_foreign(item, language, others) for item in items]
    return dataclasses.replace(source, tokenizer=tokenizer, read=items)


def stored_tokenizer(data: Path) -> Tokenizer | None:
    """That of the prepared data in this folder, if there is any."""
    with contextlib.suppress(InputError):
        text = read_record(data / "data.json", "data", "", Head).text
        return Tokenizer.from_json(text) if text else None
    return None


def _tokenizer(
    flags: TextFlags, language: str, model: Tokenizer | None, encoding: str, is_gridded: bool
) -> Tokenizer:
    if model and not (flags.language or flags.characters or flags.dictionary):
        if model.language == language:
            return model
        if model.kind == "characters":
            return Tokenizer("characters", language)
    if is_gridded and not (flags.characters or flags.dictionary or espeak.language_name(language)):
        return Tokenizer("espeak", language.lower())  # The phone tier takes espeak's place.
    fresh = choose_tokenizer(language, flags.dictionary, flags.characters, encoding)
    is_alike = model and dataclasses.replace(model, corrections={}) == fresh
    return model if model and is_alike else fresh


def _was_dictionary(flags: TextFlags, earlier: Tokenizer, encoding: str) -> bool:
    """Data whose symbols came from this very file keeps them, so that its runs resume."""
    if not flags.lexicon or flags.dictionary or earlier.kind != "lexicon" or earlier.corrections:
        return False
    return read_lexicon(flags.lexicon, encoding) == earlier.lexicon


def _read_as(source: Source, language: str | None) -> Source:
    """Text that was read before its language was known is read again, if it could then differ."""
    before, encoding = source.hints.encoding, encoding_for(source.hints.encoding, language)
    changed = dataclasses.replace(
        source, hints=dataclasses.replace(source.hints, encoding=encoding)
    )
    if source.read is None:
        return dataclasses.replace(changed, read=changed.items)
    is_ascii = all(map(_is_plain_ascii, source.read))
    are_files = all(path.is_dir() or path.is_file() for path in source.folders)
    if is_ascii or not are_files or code_pages(before) == code_pages(encoding):
        return changed
    log = logging.getLogger("jaxtts.corpus")  # It has said all that it has to say.
    log.setLevel(logging.ERROR)
    try:
        return dataclasses.replace(changed, read=dataclasses.replace(changed, read=None).items)
    finally:
        log.setLevel(logging.NOTSET)


def _is_plain_ascii(item: Clip | Skip) -> bool:
    return isinstance(item, Clip) and not item.textgrid and (item.text or "").isascii()


def _some_textgrids(clips: Sequence[Clip]) -> Iterator[TextGrid]:
    for clip in clips[:: len(clips) // _MOST_TEXTGRIDS + 1]:
        with contextlib.suppress(InputError):  # Cleaning will name the file.
            if clip.textgrid:
                yield read_textgrid(clip.textgrid, clip.encoding)


def _unless_foreign(item: Clip | Skip, language: str, others: Sequence[str]) -> Clip | Skip:
    if isinstance(item, Skip) or not (found := foreign_language(item.text or "", language, others)):
        return item
    cause = f"the text is in {named([found])}, not {named([language])}"
    cure = "Prepare that language apart, or add --force_language."
    file = item.text_file or item.audio
    return Skip.of(item.id, TextFileError(file, item.line, f"{cause}. {cure}"), file)
