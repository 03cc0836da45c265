"""Reads the phonemes that a user writes, in a text or a lexicon, as a voice's symbols."""

import dataclasses
import re
import unicodedata
from collections.abc import Callable, Sequence

from jaxtts.errors import InputError
from jaxtts.text.cleanup import fold_unicode
from jaxtts.text.corrections import VOWELS, Corrections, Sounds, from_arpabet, phrase_of
from jaxtts.text.languages.generic import Language, language_for
from jaxtts.text.languages.rule import table
from jaxtts.text.lexicon import Entry, headword
from jaxtts.text.normalize import normalize
from jaxtts.text.respelling import is_spelling, respelled
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import STRESS, TONES, is_phone

_MakeError = Callable[[int, str], InputError]  # From an offset in the phonemes and a cause.

_STRESS = STRESS | {"'": STRESS["ˈ"]}
_SILENT = ".‿/[]"  # They separate syllables or enclose a word.
_TIES = "\u0361\u035c"
_IPA_VARIANTS = table("g: ɡ; ʧ: tʃ; ʤ: dʒ")  # In every language.
_ARPABET_WORD = re.compile(r"\s*(?:[A-Z]{1,2}[012]?(?:\s+|\Z))+")


class Pronouncer:
    """Reads phonemes as one voice's symbols, and refuses those that it lacks."""

    def __init__(self, tokenizer: Tokenizer, symbols: Symbols) -> None:
        self._tokenizer, self._symbols = tokenizer, symbols
        self._is_ipa = tokenizer.kind == "espeak"
        phones = list(filter(is_phone, symbols.names))
        self._spellings = {phone: phone for phone in phones}
        if self._is_ipa:
            self._spellings = _spellings(phones, language_for(tokenizer.language))
        self._longest = max(map(len, self._spellings), default=1)

    def read(self, phonemes: str, make_error: _MakeError) -> tuple[Sounds, ...]:
        """The sounds of each word. Spaces separate words, unless one follows every phone."""
        runs = [(match.start(), match[0]) for match in re.finditer(r"\S+", phonemes)]
        if self._is_ipa and _ARPABET_WORD.fullmatch(phonemes):
            words = [self._word([(at, from_arpabet(run)) for at, run in runs], make_error)]
        else:
            words = [self._word([run], make_error) for run in runs]
            if all(sum(map(is_phone, word)) <= 1 for word in words):
                words = [self._word(runs, make_error)]
            if self._is_ipa and len(words) == 1 and STRESS["ˈ"] in self._symbols.names:
                words = [_stress_monosyllable(words[0])]
        if not (spoken := tuple(word for word in words if any(map(is_phone, word)))):
            raise make_error(0, "there is no phoneme here. Write some, as in həlˈoʊ.")
        return spoken

    def corrections(self, entries: Sequence[Entry]) -> Corrections:
        """An entry for "Dr." also serves "Dr", unless that has its own."""
        exact: dict[str, tuple[Sounds, ...]] = {}
        near: dict[str, tuple[Sounds, ...]] = {}
        for word, phones, place, is_enclosed in entries:
            if not word.startswith(("<", "[")):  # An aligner's lexicon also lists noises.
                key = _lookup_key(word, self._tokenizer.language, place)
                target = exact if key == headword(fold_unicode(word)) else near
                written = " ".join(phones)
                sounds = () if is_enclosed else self._respelled(written)
                target[key] = sounds or self.read(written, _error_at(place))
        return near | exact

    def _respelled(self, written: str) -> tuple[Sounds, ...]:
        """The sounds of ordinary spelling, such as "win" or "KEEN-wah". None for phonemes."""
        runs = written.split()
        if self._tokenizer.kind == "lexicon":
            are_phones = 2 * sum(run in self._spellings for run in runs) >= len(runs)
        else:
            are_phones = not self._is_ipa or all(from_arpabet(run) != run for run in runs)
            are_phones |= len(runs) > 1 and all(run in self._spellings for run in runs)
        if are_phones or not is_spelling(written):
            return ()
        plain = dataclasses.replace(self._tokenizer, corrections={})
        words = (sounds for run in runs for sounds in respelled(run, written, plain))
        known = (tuple(filter(None, map(self._symbols.nearest, sounds))) for sounds in words)
        return tuple(filter(None, known))

    def _word(self, runs: list[tuple[int, str]], make_error: _MakeError) -> Sounds:
        """A dictionary marks stress before a syllable, but a voice learned it before the vowel."""
        tokens: list[str] = []
        stress = None
        for start, run in runs:
            at = 0
            while at < len(run):
                size, token = self._next_token(run, at)
                if token is None and run[at] not in _SILENT:
                    raise make_error(start + at, self._describe_unknown(run, at))
                if token in STRESS.values():
                    stress = token
                elif token:
                    if stress and (token[0] in VOWELS or "\u0329" in token):
                        tokens, stress = [*tokens, stress], None
                    tokens.append(token)
                at += size
        return tuple(tokens)

    def _next_token(self, run: str, at: int) -> tuple[int, str | None]:
        """The longest phone that is written here, or else a mark, and its length."""
        if self._tokenizer.kind == "lexicon":
            return len(run), self._spellings.get(run)
        for end in range(min(at + self._longest + 2, len(run)), at, -1):
            written = unicodedata.normalize("NFC", re.sub(f"[{_TIES}]", "", run[at:end]))
            rest = run[end:].lstrip("".join(_STRESS))
            if (phone := self._spellings.get(written.replace(":", "ː"))) is None:
                continue
            # "ɛɹ" is one sound in "fair", but in "ferry" its consonant starts the next syllable.
            is_mixed = len(written) > 1 and written[0] in VOWELS and written[-1] in "ɹrl"
            if not (is_mixed and rest[:1] and rest[0] in VOWELS):
                return end - at, phone
        return 1, (_STRESS | TONES).get(run[at]) if self._is_ipa else None

    def _describe_unknown(self, run: str, at: int) -> str:
        sound = run if self._tokenizer.kind == "lexicon" else run[at]
        known = " ".join(sorted(filter(is_phone, self._symbols.names)))
        near = self._symbols.nearest(sound) if is_phone(sound) else None
        cure = f"The nearest is {near}." if near else f"It has: {known}"
        return f"this voice has no phoneme {sound[:20]!r}. {cure}"


def _lookup_key(word: str, language: str, place: str) -> str:
    """The form in which a text would present the word. It refuses one that none could."""
    if word.isalpha():
        return headword(fold_unicode(word))
    if not (words := normalize(word, language).words):
        cause = f"a text never has {word[:40]!r} as a word, so it would correct nothing"
        raise InputError(f"{place}: {cause}. Write a word or a phrase, then how to say it.")
    return headword(phrase_of(words))


def _error_at(place: str) -> _MakeError:
    return lambda _, cause: InputError(f"{place}: {cause}")


def _spellings(phones: list[str], language: Language) -> dict[str, str]:
    """Each way to write a phone that the voice has. A length sign may be added or left out."""
    exact = {unicodedata.normalize("NFC", phone): phone for phone in phones}
    variants = {**_IPA_VARIANTS, **language.ipa_variants}
    if variants.get("r") in exact:  # espeak-ng has a trill in a few foreign names.
        exact.pop("r", None)
    known = {variant: exact[ipa] for variant, ipa in variants.items() if ipa in exact} | exact
    short = {name.replace("ː", ""): phone for name, phone in known.items()}
    return {f"{name}ː": phone for name, phone in short.items() if len(name) == 1} | short | known


def _stress_monosyllable(sounds: Sounds) -> Sounds:
    """Dictionaries mark no stress in a word of one syllable, though it has it."""
    vowels = [at for at, token in enumerate(sounds) if token[0] in VOWELS]
    if len(vowels) != 1 or sounds[vowels[0]][0] in "əɚɐᵻ" or set(sounds) & set(STRESS.values()):
        return sounds
    return *sounds[: vowels[0]], STRESS["ˈ"], *sounds[vowels[0] :]
