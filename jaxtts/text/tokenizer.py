"""The one way from text to tokens, for training and for speaking."""

import dataclasses
import functools
import itertools
import logging
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NotRequired, TypedDict

from jaxtts.errors import some
from jaxtts.text import espeak, gpt_cleaner
from jaxtts.text.corrections import Corrections, Corrector, join_phrases
from jaxtts.text.g2p import learn_guesser
from jaxtts.text.languages.generic import language_for
from jaxtts.text.lexicon import Lexicon, headword
from jaxtts.text.normalize import normalize
from jaxtts.text.tokens import NO_WORD, Utterance, Word
from jaxtts.text.words import WrittenWord

_log = logging.getLogger(__name__)

_Reading = tuple[tuple[str, ...], ...]
Kind = Literal["espeak", "characters", "lexicon", "english"]


class StoredTokenizer(TypedDict):
    """A key that is not named here is dropped on reading."""

    kind: Kind
    language: str
    lexicon: dict[str, str]
    corrections: NotRequired[dict[str, list[str]]]


@dataclasses.dataclass
class TextWarnings:
    """What could not be read as written. It is collected, so that each is reported once."""

    left_out: set[str] = dataclasses.field(default_factory=set)
    guessed: set[str] = dataclasses.field(default_factory=set)
    stand_ins: dict[str, str | None] = dataclasses.field(default_factory=dict)
    no_number_rules: str | None = None  # The language, if it met digits.
    ignored_tag: str | None = None  # The first that looked like SSML, in a plain text.

    def check_digits(self, words: Iterable[WrittenWord], language: str) -> None:
        digits = (letter.isdecimal() for word in words for part in word.plain for letter in part)
        if not language_for(language).reads_numbers and any(digits):
            self.no_number_rules = language

    def report(self) -> None:
        if self.no_number_rules:
            _log.warning(
                "There are no number rules for %s, so digits may be misread. Write them as words.",
                self.no_number_rules,
            )
        if self.ignored_tag:
            _log.warning("%s is read as text. Add --ssml to have it obeyed.", self.ignored_tag)
        if self.left_out:
            _log.warning("Left out what has no reading: %s", _summary(self.left_out))
        if self.guessed:
            _log.warning("Guessed words that the lexicon lacks: %s", _summary(self.guessed))
        if pairs := sorted(self.stand_ins.items()):
            outcomes = [f"{old} (as {new})" if new else f"{old} (skipped)" for old, new in pairs]
            _log.warning("The model never saw these symbols: %s", some(outcomes, 40))


def _summary(items: Iterable[str]) -> str:
    short = (item if len(item) <= 40 else f"{item[:40]}…" for item in sorted(items))
    return some((item if item.isprintable() else repr(item) for item in short), 40)


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """Turns text into espeak's phonemes, plain characters, or the phones of a lexicon.

    The `corrections` override all three. The kind `english` is for GPT alone: its symbols are
    not phones, marks and pauses.
    """

    kind: Kind = "espeak"
    language: str = "en-us"
    lexicon: Lexicon = dataclasses.field(default_factory=dict, repr=False)
    corrections: Corrections = dataclasses.field(default_factory=dict, repr=False)

    def __call__(self, text: str, warnings: TextWarnings | None = None) -> Utterance:
        warnings = warnings or TextWarnings()
        if self.kind == "english":
            symbols = gpt_cleaner.text_to_symbols(text, warnings.left_out)
            return Utterance(tuple(symbols), (NO_WORD,) * len(symbols), ())
        normalized = normalize(text, self.language)
        warnings.left_out.update(normalized.left_out)
        return self.tokenize(normalized.words, warnings)

    def tokenize(self, written: Sequence[WrittenWord], warnings: TextWarnings) -> Utterance:
        corrector = Corrector(self.kind, self.language, self.corrections)
        joined = join_phrases(written, self.corrections)
        written = [corrector.correct(word, warnings.left_out) for word in joined]
        return Utterance.of(list(self.words(written, warnings).values()))

    def words(self, written: Sequence[WrittenWord], warnings: TextWarnings) -> dict[int, Word]:
        """The words that have a sound, by their index in `written`."""
        if self.kind == "espeak":
            readable = [espeak.readable(word, self.language, warnings.left_out) for word in written]
            readings = self._phonemes(readable)
        elif self.kind == "lexicon":
            readings = [self._look_up(word, warnings) for word in written]
        else:
            readings = [tuple(map(_characters, word.plain)) for word in written]
        words: dict[int, Word] = {}
        for index, (word, reading) in enumerate(zip(written, readings, strict=True)):
            pairs = itertools.zip_longest(word.sounds, reading)
            if spoken := tuple(given or default for given, default in pairs if given or default):
                words[index] = Word(word.text, spoken, word.pause)
                continue
            warnings.left_out.add(word.text)
            if words and word.pause:
                words[max(words)] = dataclasses.replace(words[max(words)], pause=word.pause)
        return words

    def to_json(self) -> StoredTokenizer:
        lexicon = {word: " ".join(phones) for word, phones in self.lexicon.items()}
        stored: StoredTokenizer = {"kind": self.kind, "language": self.language, "lexicon": lexicon}
        if self.corrections:  # The data's identity is a hash of this, so an empty key is left out.
            stored["corrections"] = {
                word: [" ".join(sounds) for sounds in spoken]
                for word, spoken in self.corrections.items()
            }
        return stored

    @classmethod
    def from_json(cls, stored: StoredTokenizer) -> "Tokenizer":
        lexicon = {word: tuple(phones.split(" ")) for word, phones in stored["lexicon"].items()}
        corrections = {
            word: tuple(tuple(sounds.split(" ")) for sounds in spoken)
            for word, spoken in stored.get("corrections", {}).items()
            if spoken and all(spoken)
        }
        return cls(stored["kind"], stored["language"], lexicon, corrections)

    def _phonemes(self, written: Sequence[WrittenWord]) -> list[_Reading]:
        readings: list[_Reading] = []
        written = language_for(self.language).disambiguate(written)
        for end, last in enumerate(written, start=1):
            if last.pause or end == len(written):
                clause = written[len(readings) : end]
                plain = [part for word in clause for part in word.plain]
                sounds = iter(espeak.pronounce(plain, self.language))
                readings += [tuple(next(sounds) for _ in word.plain) for word in clause]
        return readings

    def _look_up(self, word: WrittenWord, warnings: TextWarnings) -> _Reading:
        # The lexicon's "no" is not that of "No. 5".
        is_short_form = word.text.isalpha() and all(headword(p) in self.lexicon for p in word.plain)
        if headword(word.text) in self.lexicon and not is_short_form and not word.sounds:
            return (self.lexicon[headword(word.text)],)
        spoken = []
        for part, given in itertools.zip_longest(map(headword, word.plain), word.sounds):
            if not given and part not in self.lexicon:
                warnings.guessed.add(part)
            spoken.append(given or self.lexicon.get(part) or self._guess(part))
        return tuple(spoken)

    @functools.cached_property
    def _guess(self) -> Callable[[str], tuple[str, ...]]:
        return learn_guesser(self.lexicon, self.language)


def _characters(word: str) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", word.lower().replace("'", "")))
