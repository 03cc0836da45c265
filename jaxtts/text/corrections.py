"""Gives words the sounds that a user chose for them, in training and in speaking alike."""

import dataclasses
from collections.abc import Mapping

from jaxtts.text.alphabets import readable
from jaxtts.text.arpabet import from_arpabet
from jaxtts.text.languages.generic import language_for
from jaxtts.text.lexicon import headword
from jaxtts.text.tokens import is_phone
from jaxtts.text.words import WrittenWord

Sounds = tuple[str, ...]  # The phones and marks of one spoken word.
Corrections = Mapping[str, tuple[Sounds, ...]]  # By headword. "SQL" may be three spoken words.

VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻ"


@dataclasses.dataclass(frozen=True)
class Corrector:
    """`kind` and `language` are the tokeniser's."""

    kind: str
    language: str
    corrections: Corrections

    def given(
        self, word: WrittenWord, sounds: tuple[Sounds, ...], is_possessive: bool
    ) -> WrittenWord:
        """The word, to be said with these sounds."""
        if is_possessive:
            sounds = *sounds[:-1], sounds[-1] + self._possessive(sounds[-1][-1])
        return dataclasses.replace(word, plain=tuple(map(_like, sounds)), sounds=sounds)

    def looked_up(self, word: WrittenWord, left_out: set[str]) -> WrittenWord:
        """With the corrected sounds for the whole word, or for any of its parts."""
        if not self.corrections:
            return word
        if (whole := self._find(word.text, word)) is not word:
            return whole
        word = readable(word, self.language, left_out) if self.kind == "espeak" else word
        parts = [self._find(part, word) for part in word.plain]
        if all(part is word for part in parts):
            return word
        sounds = tuple(() if part is word else sum(part.sounds, ()) for part in parts)
        plain = (_like(own) if own else part for own, part in zip(sounds, word.plain, strict=True))
        return dataclasses.replace(word, plain=tuple(plain), sounds=sounds)

    def _find(self, text: str, word: WrittenWord) -> WrittenWord:
        key, listed = headword(text), self.corrections
        base = key if key in listed else key.removesuffix(language_for(self.language).possessive)
        return self.given(word, listed[base], base != key) if base in listed else word

    def _possessive(self, last: str) -> Sounds:
        ipa = from_arpabet(last)
        ending = "IH0 Z" if ipa[-1] in "szʃʒ" else "S" if ipa[-1] in "ptkfθ" else "Z"
        phones = map(from_arpabet, ending.split()) if self.kind == "espeak" else ending.split()
        return ("s",) if self.kind == "characters" else tuple(phones)


def _like(sounds: Sounds) -> str:
    """A word that starts as these sounds do, so that espeak reads a "the" before it rightly."""
    return "ama" if next(filter(is_phone, sounds), "m")[0] in VOWELS else "mama"
