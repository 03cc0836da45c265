"""Phonemes from espeak-ng, word by word."""

import ctypes
import dataclasses
import difflib
import functools
import itertools
import re
import threading
import unicodedata
from collections.abc import Sequence
from typing import Any

from jaxtts.errors import InputError, suggest
from jaxtts.text import cldr
from jaxtts.text.languages.generic import language_for
from jaxtts.text.languages.rule import SPOKEN_SIGNS
from jaxtts.text.numbers import base_code
from jaxtts.text.tokens import SIGNS, STRESS, TONES, is_phone
from jaxtts.text.words import HAN, WrittenWord

_Phone = tuple[str, ...]  # With its stress and tone.

_ALIASES = {"en": "en-us", "fr": "fr-fr", "zh": "cmn", "no": "nb"}
_WITHOUT_DICTIONARY = {"fo", "kaa", "xex"}  # Listed by the wheel, which cannot read them.
_LANGUAGE_FLAG = re.compile(r"\([a-zA-Z0-9-]+\)")
_LONGEST_CLAUSE = 40  # Words. espeak cuts longer ones where it likes.
_MOST_LETTERS = 400
_WITH_PHONEMES = 0x101  # espeakPHONEMES and espeakCHARS_UTF8, of speak_lib.h.
_lock = threading.Lock()  # espeak keeps its state in globals.

# By the first word of Unicode's names for their letters. Every language reads Latin letters too.
_LANGUAGES = {
    "LATIN": """af an az bs ca cs cy da de en eo es et eu fi fr ga gd gn haw hr ht hu id is it kl la
    lb lt lv mi ms mt nl no pl pt ro sk sl sq sv sw tk tn tr vi""",
    "CYRILLIC": "ba be bg cv ky kz mk ru sr tt uk",
    "GREEK": "el grc",
    "ARABIC": "ar fa sd ug ur",
    "HEBREW": "he",
    "DEVANAGARI": "hi kok mr ne",
    "CJK IDEOGRAPHIC": "cmn hak yue zh",
    "HIRAGANA KATAKANA": "ja",
}
_SCRIPTS = {code: names for names, codes in _LANGUAGES.items() for code in codes.split()}
_LAST_COMMON_LATIN = "\u017f"


def language_code(language: str) -> str:
    """The usual form of a code such as `en`, `en_US` or `en-us`.

    A region that espeak lacks is kept, since it has its own dates and numbers.
    """
    if voice := _voice(language):
        code = language.lower().replace("_", "-")
        return code if code not in _voices() and cldr.has_region(code) else voice.language
    raise InputError(
        f"espeak-ng has no language {language!r}. {suggest(language.lower(), _voices())} "
        "For another language, add --characters or --dictionary."
    )


def voice_code(language: str) -> str:
    """That of espeak's nearest accent."""
    return _voice(language_code(language)).language


def voice_file(language: str) -> str:
    """The name of the accent's file, which is "fr" for fr-fr. Piper finds it by that."""
    return re.split(r"[/\\]", _voice(language_code(language)).identifier)[-1].lower()


def language_name(language: str) -> str | None:
    """Such as "German", if espeak reads it."""
    voice = _voice(language)
    return voice.name.partition("(")[0].strip() if voice else None


def _voice(language: str) -> Any:
    code = language.lower().replace("_", "-")
    base = code.partition("-")[0]
    if code in _voices():
        return _voices()[code]
    choices = cldr.nearest_accent(code), base, _ALIASES.get(base)
    return next((_voices()[choice] for choice in choices if choice in _voices()), None)


@functools.cache
def _voices() -> dict[str, Any]:
    known = {voice.language.lower(): voice for voice in _library().available_voices()}
    return {code: voice for code, voice in known.items() if code not in _WITHOUT_DICTIONARY}


def version() -> str:
    return ".".join(map(str, _library().version))


def readable(word: WrittenWord, language: str, left_out: set[str]) -> WrittenWord:
    """Moves parts in foreign scripts to `left_out`, and refuses what espeak would only name."""
    if all(part.isascii() and part not in SPOKEN_SIGNS for part in word.plain):
        return word
    code, word = base_code(language), language_for(language).respell(word)
    from anyascii import anyascii

    kept = []
    for part in word.plain:
        scripts = {_script(letter) for letter in part if unicodedata.category(letter) != "Lm"}
        if part in SPOKEN_SIGNS:
            kept.append(
                part if not _voice(language) or _read(part, language) else SPOKEN_SIGNS[part]
            )
        elif len(part) == 1 and _script(part) == "GREEK":  # "Alpha" is the right reading.
            kept.append(part)
        elif code in _SCRIPTS and scripts - {"", "LATIN", *_SCRIPTS[code].split()}:
            left_out.add(part)
        else:
            _check_han(part, language)
            is_rare = language_for(language).transliterates and max(part) > _LAST_COMMON_LATIN
            kept.append(anyascii(part) if is_rare else part)
    return dataclasses.replace(word, plain=tuple(filter(None, kept)))


def _check_han(part: str, language: str) -> None:
    for letter in HAN.findall(part) if _voice(language) else ():
        said = transcribe(letter, language).replace("ˈ", "")
        if not said or said.startswith("tʃaɪniːz"):
            cause = f"espeak-ng cannot read {letter} in {part[:20]!r} in {language_name(language)}"
            raise InputError(f"{cause}. Write it as it sounds, or list the word in a --lexicon.")


@functools.lru_cache(maxsize=4096)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "?").split()[0] if letter.isalpha() else ""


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
    lone = [sum(_read(word, language), ()) for word in words]
    groups = _read(" ".join(words), language)
    if list(map(len, groups)) == list(map(len, lone)):
        owners = [index for index, group in enumerate(groups) for _ in group]
    else:
        owners = _owners(groups, lone)
    sounds: list[tuple[str, ...]] = [() for _ in words]
    for owner, phone in zip(owners, itertools.chain(*groups), strict=True):
        sounds[owner] += phone
    return [in_clause or sum(alone, ()) for in_clause, alone in zip(sounds, lone, strict=True)]


def _owners(groups: Sequence[Sequence[_Phone]], alone: Sequence[Sequence[_Phone]]) -> list[int]:
    """For each phone of the clause, the word whose lone reading it lines up with."""

    def flatten(runs: Sequence[Sequence[_Phone]]) -> list[tuple[str, int]]:
        return [
            (name, index)
            for index, run in enumerate(runs)
            for name in [*(next(filter(is_phone, phone)) for phone in run), " "]
        ]

    clause, lone = flatten(groups), flatten(alone)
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
        reading = _phonemizer(language).text_to_phonemes(text)
    words = _LANGUAGE_FLAG.sub("", reading).split()
    groups = (tuple(filter(None, map(_split_marks, word.split("_")))) for word in words)
    return tuple(filter(None, groups))


def _split_marks(name: str) -> _Phone:
    name = re.sub(r"(?<=[^ˈˌ])ɜ$", "3", name)  # espeak takes tone 3 for a vowel's name.
    bare = re.sub(r"[ˈˌ0-9-]", "", name)
    if not bare:
        return ()
    stress = [STRESS[sign] for sign in name if sign in STRESS]
    return (*stress, bare, *(TONES[sign] for sign in name if sign in TONES))


@functools.cache
def _phonemizer(language: str) -> Any:
    wrapper = type(_library())()  # Each has its own copy of the library, and so its own language.
    wrapper.set_voice(voice_code(language))
    # It takes its own phonemes in double brackets only once it has been asked to speak some.
    wrapper._espeak._library.espeak_Synth(
        b"", ctypes.c_size_t(1), 0, 1, 0, _WITH_PHONEMES, None, None
    )
    return wrapper


@functools.cache
def _library() -> Any:
    import espeakng_loader
    from phonemizer.backend.espeak.wrapper import EspeakWrapper

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    return EspeakWrapper()
