"""How GPT reads text: with the tokenizer of prepared data, or one chosen for a `path|text` list."""

import dataclasses
from pathlib import Path
from typing import Any

from jaxtts.bundle.bundle import Bundle
from jaxtts.config import flatten
from jaxtts.data.code_files import CodeList, open_clips
from jaxtts.data.corrections import with_corrections
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import choose_tokenizer
from jaxtts.errors import InputError
from jaxtts.io.paths import absolute, as_path
from jaxtts.io.textfile import AUTO, encoding_for
from jaxtts.recipes.speakers import SpeakerSettings
from jaxtts.text.detection import DetectedLanguages
from jaxtts.text.language_choice import check_inherited
from jaxtts.text.numbers import is_english
from jaxtts.text.tokenizer import Tokenizer


@dataclasses.dataclass(frozen=True)
class TextSettings(SpeakerSettings):
    english_cleaner: bool = False  # Read English as the original did: letters and {ARPAbet}.
    language: str = "en-us"  # These six are for a list. Prepared data has its own.
    force_language: bool = False
    encoding: str = AUTO
    lexicon: str | None = None
    dictionary: str | None = None
    characters: bool = False


def tokenizer_for(settings: TextSettings, data: PreparedData) -> Tokenizer:
    if isinstance(data, CodeList):
        return _list_tokenizer(settings, data)
    tokenizer = data.tokenizer
    if (
        settings.language not in (TextSettings.language, tokenizer.language)
        or (settings.characters and tokenizer.kind != "characters")
        or settings.lexicon
        or settings.dictionary
    ):
        raise InputError(
            f"{data.folder} was prepared with {tokenizer.kind} symbols in {tokenizer.language}. "
            "Give --language, --lexicon, --dictionary and --characters to `jaxtts prepare`."
        )
    is_plain = tokenizer.kind == "espeak" and not tokenizer.corrections
    if settings.english_cleaner and is_english(tokenizer.language) and is_plain:
        return Tokenizer("english")
    return tokenizer


def _list_tokenizer(settings: TextSettings, data: CodeList) -> Tokenizer:
    language, texts = settings.language, [clip.text for clip in data.clips]
    if not (settings.force_language or settings.characters or settings.dictionary):
        check_inherited(DetectedLanguages(texts), language, f"{data.folder} would be read as")
    is_plain = not (settings.lexicon or settings.dictionary or settings.characters)
    if settings.english_cleaner and is_english(language) and is_plain:
        return Tokenizer("english")
    encoding = encoding_for(settings.encoding, language)
    dictionary = as_path(settings.dictionary) if settings.dictionary else None
    tokenizer = choose_tokenizer(language, dictionary, settings.characters, encoding)
    lexicon = as_path(settings.lexicon) if settings.lexicon else None
    if not lexicon or (dictionary and absolute(lexicon) == absolute(dictionary)):
        return tokenizer
    return with_corrections(tokenizer, lexicon, encoding, texts)


def open_data(path: Path, settings: TextSettings) -> PreparedData:
    return open_clips(path, encoding_for(settings.encoding, settings.language))


def inherited_settings(bundle: Bundle) -> dict[str, Any]:
    """A new run reads text as the earlier model did. Its codes bring the audio settings."""
    kind, language = bundle.tokenizer.kind, bundle.tokenizer.language
    text = {"english_cleaner": kind == "english", "characters": kind == "characters"}
    return flatten({"model": bundle.card.model}) | text | {"language": language}
