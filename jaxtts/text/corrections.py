"""Gives words the sounds that a user chose for them, in training and in speaking alike."""

import dataclasses
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from jaxtts.text.espeak import readable
from jaxtts.text.languages.generic import language_for
from jaxtts.text.languages.rule import table
from jaxtts.text.lexicon import headword
from jaxtts.text.tokens import is_phone
from jaxtts.text.words import WrittenWord

Sounds = tuple[str, ...]  # The phones and marks of one spoken word.
Corrections = Mapping[str, tuple[Sounds, ...]]  # By headword. "SQL" may be three spoken words.

VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻ"
_ARPABET = table(
    """AA: ɑː; AE: æ; AH: ʌ; AH0: ə; AO: ɔː; AW: aʊ; AY: aɪ; EH: ɛ; ER: ɜː; ER0: ɚ; EY: eɪ; IH: ɪ;
    IY: iː; IY0: i; OW: oʊ; OY: ɔɪ; UH: ʊ; UW: uː; B: b; CH: tʃ; D: d; DH: ð; F: f; G: ɡ; HH: h;
    JH: dʒ; K: k; L: l; M: m; N: n; NG: ŋ; P: p; R: ɹ; S: s; SH: ʃ; T: t; TH: θ; V: v; W: w; Y: j;
    Z: z; ZH: ʒ"""
)


def from_arpabet(phone: str) -> str:
    """A phone of the CMU dictionary in espeak's IPA. Any other phone stays as it is."""
    stress = {"1": "ˈ", "2": "ˌ"}.get(phone[-1], "")
    return stress + (_ARPABET.get(phone) or _ARPABET.get(phone.rstrip("012"), phone))


def phrase_of(words: Sequence[WrittenWord]) -> str:
    """As a lexicon lists them. It keeps their pauses, since "no, one" is not "no one"."""
    inner = (word.text + (word.pause or "").strip("<>") for word in words[:-1])
    return " ".join([*inner, words[-1].text])


def join_phrases(words: Iterable[WrittenWord], headwords: Collection[str]) -> Iterator[WrittenWord]:
    """Makes one word of each run that is listed as a phrase, the longest first."""
    phrases = {key for key in headwords if " " in key}
    longest = max((phrase.count(" ") + 1 for phrase in phrases), default=1)
    ahead: list[WrittenWord] = []
    words = iter(words)
    while ahead := ahead + list(itertools.islice(words, longest - len(ahead))):
        runs = (ahead[:count] for count in range(len(ahead), 1, -1))
        run = next((run for run in runs if _is_listed(run, phrases)), ahead[:1])
        first, last, ahead = run[0], run[-1], ahead[len(run) :]
        yield (
            first
            if first is last
            else dataclasses.replace(
                last,
                text=phrase_of(run),
                plain=tuple(part for word in run for part in word.plain),
                span=(first.span[0], last.span[1]),
                core=(first.core[0], last.core[1]),
            )
        )


def _is_listed(run: Sequence[WrittenWord], phrases: Collection[str]) -> bool:
    key = headword(phrase_of(run))
    return key in phrases or key.removesuffix("'s") in phrases


@dataclasses.dataclass(frozen=True)
class Corrector:
    """`kind` and `language` are the tokeniser's."""

    kind: str
    language: str
    corrections: Corrections

    def given(
        self, word: WrittenWord, sounds: tuple[Sounds, ...], is_possessive: bool = False
    ) -> WrittenWord:
        """The word, to be said with these sounds."""
        sounds = self._possessive(sounds) if is_possessive else sounds
        return dataclasses.replace(word, plain=tuple(map(_placeholder, sounds)), sounds=sounds)

    def correct(self, word: WrittenWord, left_out: set[str]) -> WrittenWord:
        """The word with any corrections for the whole of it, or for its parts."""
        if not self.corrections:
            return word
        if sounds := self._find(word.text):
            return self.given(word, sounds)
        word = readable(word, self.language, left_out) if self.kind == "espeak" else word
        parts = tuple(sum(self._find(part), ()) for part in word.plain)
        if not any(parts):
            return word
        pairs = zip(parts, word.plain, strict=True)
        plain = tuple(_placeholder(phones) if phones else part for phones, part in pairs)
        return dataclasses.replace(word, plain=plain, sounds=parts)

    def _find(self, text: str) -> tuple[Sounds, ...]:
        if (key := headword(text)) in self.corrections:
            return self.corrections[key]
        sounds = self.corrections.get(key.removesuffix(language_for(self.language).possessive))
        return self._possessive(sounds) if sounds else ()

    def _possessive(self, sounds: tuple[Sounds, ...]) -> tuple[Sounds, ...]:
        last = from_arpabet(sounds[-1][-1])[-1]
        ending = "IH0 Z" if last in "szʃʒ" else "S" if last in "ptkfθ" else "Z"
        phones = map(from_arpabet, ending.split()) if self.kind == "espeak" else ending.split()
        return *sounds[:-1], sounds[-1] + (("s",) if self.kind == "characters" else tuple(phones))


def _placeholder(sounds: Sounds) -> str:
    """A word that starts as these sounds do, so that espeak reads a "the" before it rightly."""
    return "ama" if next(filter(is_phone, sounds), "m")[0] in VOWELS else "mama"
