"""Phonemes from espeak-ng, word by word."""

import difflib
import functools
import re
import threading
from collections.abc import Sequence
from typing import Any

from jaxtts.errors import InputError, suggest
from jaxtts.text.tokens import SIGNS, STRESS, TONES, is_phone

_ALIASES = {"en": "en-us", "fr": "fr-fr", "zh": "cmn", "no": "nb"}
_WITHOUT_DICTIONARY = {"fo", "kaa", "xex"}  # Listed by the wheel, which cannot read them.
_LANGUAGE_FLAG = re.compile(r"\([a-zA-Z0-9-]+\)")
_LONGEST_CLAUSE = 40  # Words. espeak cuts longer ones where it likes.
_MOST_LETTERS = 400
_lock = threading.Lock()  # espeak keeps its state in globals.


def language_code(language: str) -> str:
    """espeak's code for a language given as `en`, `en_US` or `en-us`."""
    if voice := _voice(language):
        return voice.language
    raise InputError(
        f"espeak-ng has no language {language!r}. {suggest(language.lower(), _voices())} "
        "For another language, add --characters or --dictionary."
    )


def language_name(language: str) -> str | None:
    """Such as "German", if espeak reads it."""
    voice = _voice(language)
    return voice.name.partition("(")[0].strip() if voice else None


def _voice(language: str) -> Any:
    code = language.lower().replace("_", "-")
    base = code.partition("-")[0]
    choices = code, _ALIASES.get(code), base, _ALIASES.get(base)
    return next((_voices()[choice] for choice in choices if choice in _voices()), None)


@functools.cache
def _voices() -> dict[str, Any]:
    known = {voice.language.lower(): voice for voice in _library().available_voices()}
    return {code: voice for code, voice in known.items() if code not in _WITHOUT_DICTIONARY}


def version() -> str:
    return ".".join(map(str, _library().version))


def transcribe(word: str, language: str) -> str:
    """One word in IPA."""
    return "".join(SIGNS.get(token, token) for token in pronounce([word], language)[0])


def pronounce(words: Sequence[str], language: str) -> list[tuple[str, ...]]:
    """Phones and marks for each word of one clause.

    A word's sound depends on its neighbours ("the end"), so espeak reads the whole clause. But
    it then joins some words and splits others, so each word read alone shows where to cut.
    """
    if len(words) > _LONGEST_CLAUSE or len(words) > 1 and sum(map(len, words)) > _MOST_LETTERS:
        half = len(words) // 2
        return pronounce(words[:half], language) + pronounce(words[half:], language)
    alone = [_read(word, language) for word in words]
    groups = _read(" ".join(words), language)
    together = [phone for group in groups for phone in group]
    if [len(group) for group in groups] == [sum(map(len, word)) for word in alone]:
        owners = [index for index, group in enumerate(groups) for _ in group]
    else:
        owners = _owners(groups, [[phone for group in word for phone in group] for word in alone])
    sounds: list[list[str]] = [[] for _ in words]
    for owner, phone in zip(owners, together, strict=True):
        sounds[owner] += phone
    return [
        tuple(found or [token for group in word for phone in group for token in phone])
        for found, word in zip(sounds, alone, strict=True)
    ]


_Phone = tuple[str, ...]  # With its stress and tone.


def _owners(groups: Sequence[Sequence[_Phone]], alone: Sequence[Sequence[_Phone]]) -> list[int]:
    """For each phone of the clause, the word whose lone reading it lines up with."""

    def spell(runs: Sequence[Sequence[_Phone]]) -> list[tuple[str, int]]:
        return [
            (name, index)
            for index, run in enumerate(runs)
            for name in [*(next(filter(is_phone, phone)) for phone in run), " "]
        ]

    clause, lone = spell(groups), spell(alone)
    names = [name for name, _ in clause], [name for name, _ in lone]
    owners = []
    for _, start, end, low, high in difflib.SequenceMatcher(None, *names, False).get_opcodes():
        matches = [word for name, word in lone[low:high] if name != " "]
        matches = matches or [lone[min(low, len(lone) - 1)][1]]
        count = sum(name != " " for name, _ in clause[start:end])
        owners += [matches[place * len(matches) // count] for place in range(count)]
    return owners


@functools.lru_cache(maxsize=4096)
def _read(text: str, language: str) -> tuple[tuple[_Phone, ...], ...]:
    """espeak's reading, in its own groups of phones."""
    with _lock:
        reading = _reader(language).text_to_phonemes(text)
    groups = []
    for group in _LANGUAGE_FLAG.sub("", reading).split():
        phones = [phone for name in group.split("_") if (phone := _split_marks(name))]
        if phones:
            groups.append(tuple(phones))
    return tuple(groups)


def _split_marks(name: str) -> _Phone:
    name = re.sub(r"(?<=[^ˈˌ])ɜ$", "3", name)  # espeak takes tone 3 for a vowel's name.
    bare = re.sub(r"[ˈˌ0-9-]", "", name)
    if not bare:
        return ()
    stress = [STRESS[sign] for sign in name if sign in STRESS]
    return (*stress, bare, *(TONES[sign] for sign in name if sign in TONES))


@functools.cache
def _reader(language: str) -> Any:
    reader = type(_library())()  # Each has its own copy of the library, and so its own language.
    reader.set_voice(language_code(language))
    return reader


@functools.cache
def _library() -> Any:
    import espeakng_loader
    from phonemizer.backend.espeak.wrapper import EspeakWrapper

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    return EspeakWrapper()
