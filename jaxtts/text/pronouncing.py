"""Pronunciations that a user gives a voice: phonemes in the text, and a lexicon."""

import dataclasses
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.text.alphabets import readable
from jaxtts.text.lexicon import headword, lexicon_lines
from jaxtts.text.normalize import Written
from jaxtts.text.numbers import is_english
from jaxtts.text.rules.rule import table
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import STRESS, TONES, is_phone
from jaxtts.text.typography import folded

Sounds = tuple[str, ...]  # The phones and marks of one spoken word.
Fault = Callable[[int, str], InputError]  # From a place in the phonemes and a cause.

_VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻ"
_STRESS = STRESS | {"'": STRESS["ˈ"]}
_SILENT = ".‿/[]"  # They part syllables or enclose a word.
_TIES = "\u0361\u035c"
# Dictionaries write some of espeak's sounds in other ways. These count if the voice lacks them.
_ALSO = {
    "any": table("g: ɡ; ʧ: tʃ; ʤ: dʒ"),
    "en": table("r: ɹ; ɝ ɝː ɜɹ ɜːɹ ɜr ɜːr: ɜː; ər: ɚ; e: ɛ; əʊ o: oʊ; ɒ: ɑː; ɫ: l; l̩: əl; t̬: ɾ"),
}
_ARPABET = table(
    """AA: ɑː; AE: æ; AH: ʌ; AH0: ə; AO: ɔː; AW: aʊ; AY: aɪ; EH: ɛ; ER: ɜː; ER0: ɚ; EY: eɪ; IH: ɪ;
    IY: iː; IY0: i; OW: oʊ; OY: ɔɪ; UH: ʊ; UW: uː; B: b; CH: tʃ; D: d; DH: ð; F: f; G: ɡ; HH: h;
    JH: dʒ; K: k; L: l; M: m; N: n; NG: ŋ; P: p; R: ɹ; S: s; SH: ʃ; T: t; TH: θ; V: v; W: w; Y: j;
    Z: z; ZH: ʒ"""
)
_ARPABET_WORD = re.compile(r"\s*(?:[A-Z]{1,2}[012]?(?:\s+|\Z))+")


class Pronouncer:
    """Reads phonemes as one voice's symbols, and refuses those that it lacks."""

    def __init__(
        self, tokenizer: Tokenizer, symbols: Symbols, lexicon: Path | Mapping[str, str] | None
    ) -> None:
        self._tokenizer, self._symbols = tokenizer, symbols
        self._is_ipa, self._is_english = tokenizer.kind == "espeak", is_english(tokenizer.language)
        phones = list(filter(is_phone, symbols.names))
        self._spellings = {phone: phone for phone in phones}
        if self._is_ipa:
            self._spellings = _spellings(phones, self._is_english)
        self._longest = max(map(len, self._spellings), default=1)
        self._lexicon = dict(self._entries(lexicon or {}))

    def read(self, phonemes: str, fault: Fault) -> tuple[Sounds, ...]:
        """The sounds of each word. Spaces part words, unless there is one after every phone."""
        runs = [(found.start(), found[0]) for found in re.finditer(r"\S+", phonemes)]
        if self._is_ipa and _ARPABET_WORD.fullmatch(phonemes):
            runs = [(at, _from_arpabet(run)) for at, run in runs]
            return self._checked([self._word(runs, fault)], fault)
        words = [self._word([run], fault) for run in runs]
        if all(sum(map(is_phone, word)) <= 1 for word in words):
            words = [self._word(runs, fault)]
        if self._is_ipa and len(words) == 1 and STRESS["ˈ"] in self._symbols.names:
            words = [_stressed(words[0])]
        return self._checked(words, fault)

    def given(self, word: Written, sounds: tuple[Sounds, ...], is_possessive: bool) -> Written:
        """The word, to be said with these sounds."""
        if is_possessive:
            sounds = *sounds[:-1], sounds[-1] + self._possessive(sounds[-1][-1])
        return dataclasses.replace(word, plain=tuple(map(_like, sounds)), sounds=sounds)

    def looked_up(self, word: Written, left_out: set[str]) -> Written:
        """With the lexicon's sounds for the whole word, or for any of its parts."""
        if not self._lexicon:
            return word
        if (whole := self._find(word.text, word)) is not word:
            return whole
        word = readable(word, self._tokenizer.language, left_out) if self._is_ipa else word
        parts = [self._find(part, word) for part in word.plain]
        if all(part is word for part in parts):
            return word
        sounds = tuple(() if part is word else sum(part.sounds, ()) for part in parts)
        plain = (_like(own) if own else part for own, part in zip(sounds, word.plain, strict=True))
        return dataclasses.replace(word, plain=tuple(plain), sounds=sounds)

    def _find(self, text: str, word: Written) -> Written:
        key = headword(text)
        base = key.removesuffix("'s") if self._is_english and key not in self._lexicon else key
        return self.given(word, self._lexicon[base], base != key) if base in self._lexicon else word

    def _entries(
        self, lexicon: Path | Mapping[str, str]
    ) -> Iterable[tuple[str, tuple[Sounds, ...]]]:
        if isinstance(lexicon, Mapping):
            rows = [(word, said, f"The lexicon's {word!r}") for word, said in lexicon.items()]
        else:
            lines = lexicon_lines(lexicon).items()
            rows = [(word, " ".join(said), f"{lexicon}, line {n}") for word, (n, said) in lines]
        for word, said, place in rows:
            if not word.startswith(("<", "[")):  # An aligner's lexicon also lists noises.
                yield headword(folded(word)), self.read(said, _fault_in(place))

    def _checked(self, words: list[Sounds], fault: Fault) -> tuple[Sounds, ...]:
        if not (spoken := tuple(word for word in words if any(map(is_phone, word)))):
            raise fault(0, "there is no phoneme here. Write some, as in həlˈoʊ.")
        return spoken

    def _word(self, runs: list[tuple[int, str]], fault: Fault) -> Sounds:
        """A dictionary marks stress before a syllable, but a voice learned it before the vowel."""
        tokens: list[str] = []
        stress = None
        for start, run in runs:
            at = 0
            while at < len(run):
                size, token = self._next(run, at)
                if token is None and run[at] not in _SILENT:
                    raise fault(start + at, self._lacks(run, at))
                if token in STRESS.values():
                    stress = token
                elif token:
                    if stress and (token[0] in _VOWELS or "\u0329" in token):
                        tokens, stress = [*tokens, stress], None
                    tokens.append(token)
                at += size
        return tuple(tokens)

    def _next(self, run: str, at: int) -> tuple[int, str | None]:
        """The longest phone that is written here, or else a mark, and its length."""
        if self._tokenizer.kind == "lexicon":
            return len(run), self._spellings.get(run)
        for end in range(min(at + self._longest + 2, len(run)), at, -1):
            written = unicodedata.normalize("NFC", re.sub(f"[{_TIES}]", "", run[at:end]))
            rest = run[end:].lstrip("".join(_STRESS))
            if (phone := self._spellings.get(written.replace(":", "ː"))) is None:
                continue
            # "ɛɹ" is one sound in "fair", but in "ferry" its consonant starts the next syllable.
            is_mixed = len(written) > 1 and written[0] in _VOWELS and written[-1] in "ɹrl"
            if not (is_mixed and rest[:1] and rest[0] in _VOWELS):
                return end - at, phone
        return 1, (_STRESS | TONES).get(run[at]) if self._is_ipa else None

    def _lacks(self, run: str, at: int) -> str:
        sound = run if self._tokenizer.kind == "lexicon" else run[at]
        known = " ".join(sorted(filter(is_phone, self._symbols.names)))
        near = self._symbols.nearest(sound) if is_phone(sound) else None
        cure = f"The nearest is {near}." if near else f"It has: {known}"
        return f"this voice has no phoneme {sound[:20]!r}. {cure}"

    def _possessive(self, last: str) -> Sounds:
        ipa = _ARPABET.get(last, last)
        ending = "IH0 Z" if ipa[-1] in "szʃʒ" else "S" if ipa[-1] in "ptkfθ" else "Z"
        phones = map(_from_arpabet, ending.split()) if self._is_ipa else ending.split()
        return ("s",) if self._tokenizer.kind == "characters" else tuple(phones)


def _fault_in(place: str) -> Fault:
    return lambda _, cause: InputError(f"{place}: {cause}")


def _spellings(phones: list[str], english: bool) -> dict[str, str]:
    """Each way to write a phone that the voice has. A length sign may be added or left out."""
    found = {unicodedata.normalize("NFC", phone): phone for phone in phones}
    found = {name.replace("ɹ", "r"): phone for name, phone in found.items() if english} | found
    also = _ALSO["any"] | (_ALSO["en"] if english else {})
    found = {name: found[own] for name, own in also.items() if own in found} | found
    short = {name.replace("ː", ""): phone for name, phone in found.items()}
    return {f"{name}ː": phone for name, phone in short.items() if len(name) == 1} | short | found


def _from_arpabet(phone: str) -> str:
    stress = {"1": "ˈ", "2": "ˌ"}.get(phone[-1], "")
    return stress + (_ARPABET.get(phone) or _ARPABET.get(phone.rstrip("012"), phone))


def _stressed(sounds: Sounds) -> Sounds:
    """Dictionaries mark no stress in a word of one syllable, though it has it."""
    vowels = [at for at, token in enumerate(sounds) if token[0] in _VOWELS]
    if len(vowels) != 1 or sounds[vowels[0]][0] in "əɚɐᵻ" or set(sounds) & set(STRESS.values()):
        return sounds
    return *sounds[: vowels[0]], STRESS["ˈ"], *sounds[vowels[0] :]


def _like(sounds: Sounds) -> str:
    """A word that starts as these sounds do, so that espeak reads a "the" before it rightly."""
    return "ama" if next(filter(is_phone, sounds))[0] in _VOWELS else "mama"
