"""Japanese. espeak-ng reads only kana, so Janome's dictionary gives those of the kanji."""

import dataclasses
import functools
import threading
from typing import Any

from jaxtts.errors import InputError
from jaxtts.text.languages.generic import Language
from jaxtts.text.words import HAN, WrittenWord

_lock = threading.Lock()


class Japanese(Language):
    def respell(self, word: WrittenWord) -> WrittenWord:
        if not any(map(HAN.search, word.plain)):
            return word
        text = "".join(f" {part} " if part.isascii() else part for part in word.plain)
        with _lock:
            tokens = [token for token in _dictionary().tokenize(text) if token.surface.strip()]
        parts: list[str] = []
        for token in tokens:
            is_known = token.phonetic != "*" and not token.surface.isascii()
            if not is_known and HAN.search(token.surface):
                raise InputError(
                    f"There is no reading for {token.surface[:20]} in {word.text[:20]!r}. "
                    "Write it in kana."
                )
            kana = token.phonetic if is_known else token.surface
            if parts and token.part_of_speech.startswith("助"):  # A particle or an ending.
                parts[-1] += kana
            else:
                parts.append(kana)
        return dataclasses.replace(word, plain=tuple(parts))


@functools.cache
def _dictionary() -> Any:
    try:
        from janome.tokenizer import Tokenizer
    except ImportError:
        raise InputError(
            'Kanji need a dictionary. In the jaxtts folder, run `pip install ".[japanese]"`.'
        ) from None
    return Tokenizer()
