"""From a text to the phrases that a model speaks one at a time, in tokens that it knows."""

import collections
import dataclasses
import functools
import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.io.textfile import AUTO, check_length, encoding_for
from jaxtts.synthesis.acoustic.base import acoustic_class
from jaxtts.synthesis.options import Controls, SynthesisOptions
from jaxtts.text import gpt_cleaner
from jaxtts.text.corrections import Corrector, Sounds
from jaxtts.text.languages.generic import language_for
from jaxtts.text.lexicon import read_entries
from jaxtts.text.marked import Bookmark, MarkedText, MarkedWord, SourceText, Style, Substitution
from jaxtts.text.parse import parse_markup
from jaxtts.text.phrases import split_phrases, split_to_fit
from jaxtts.text.pronouncing import Pronouncer
from jaxtts.text.questions import EXCLAMATION, QUESTION, Tune, tune_of
from jaxtts.text.ssml import MeanHz
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import NO_WORD, SILENCE, WORD_END, Utterance, is_pause, is_phone
from jaxtts.text.words import HAN, Span, WrittenWord


class NothingToSay(InputError):
    """No fault, where the text is only one part of a book or a stream."""

    @classmethod
    def of(cls, name: str, text: str, language: str) -> "NothingToSay":
        cause = f"{name} has nothing that this voice can say: {text[:40]!r}"
        return cls(f"{cause}. Give it words in {language}.")


class Phrase(NamedTuple):
    text: str  # The sentence that it is, or is part of.
    tokens: list[str]
    owners: list[int]  # For each token, the index of its word in `marked_words`, or `NO_WORD`.
    marked_words: Sequence[MarkedWord]  # The words, with their markup.
    pauses: Mapping[int, float]  # The seconds of silence asked for after a phone, by its index.
    pause_before: float | None = None
    tune: Tune = Tune.PLAIN
    speaker: str | None = None  # If the text names one.
    bookmarks: Sequence[Bookmark] = ()
    offset: int = 0  # Of its text, if that is part of a longer one.

    def controls(self, style: Style, seed: int, speaker: int) -> Controls:
        """What lies between two words takes the style of the first."""
        owners = np.maximum.accumulate(self.owners)
        owners[owners == NO_WORD] = min(owners[owners != NO_WORD], default=NO_WORD)
        styles = np.array([*(marked.style for marked in self.marked_words), style])[owners]
        pauses = np.full(len(self.tokens), np.nan)
        for place, seconds in self.pauses.items():
            if (gap := self.gap_after(place)).stop < len(self.tokens):
                pause_tokens = [at for at in gap if is_pause(self.tokens[at])]
                pauses[pause_tokens] = seconds / max(len(pause_tokens), 1)
        return Controls(styles, pauses, seed, speaker, self.tune)

    @property
    def span(self) -> Span:
        """Where its words are in the text."""
        words = [self.marked_words[owner].word for owner in self.owners if owner != NO_WORD]
        return words[0].core[0], words[-1].core[1]

    def gap_after(self, place: int) -> range:
        """The places of the tokens between this one and the next phone."""
        rest = itertools.takewhile(lambda token: not is_phone(token), self.tokens[place + 1 :])
        return range(place + 1, place + 1 + len(list(rest)))


def with_lexicon(
    model: Bundle, lexicon: Path | Mapping[str, str] | None, encoding: str
) -> Tokenizer:
    """The model's tokeniser, with these corrections over its own."""
    tokenizer = model.tokenizer
    if not lexicon:
        return tokenizer
    if tokenizer.kind == "english":
        raise InputError(f"{model.source} takes no lexicon. Write {{AA1 R P AH0}} in the text.")
    entries = read_entries(lexicon, encoding_for(encoding, tokenizer.language))
    added = Pronouncer(tokenizer, model.symbols).corrections(entries)
    return dataclasses.replace(tokenizer, corrections={**tokenizer.corrections, **added})


class Frontend:
    """Makes phrases for one model."""

    def __init__(
        self, model: Bundle, lexicon: Path | Mapping[str, str] | None = None, encoding: str = AUTO
    ) -> None:
        self._tokenizer, self._symbols = with_lexicon(model, lexicon, encoding), model.symbols
        self._pronouncer = Pronouncer(model.tokenizer, model.symbols)
        kind, language = self._tokenizer.kind, self._tokenizer.language
        self._corrector = Corrector(kind, language, self._tokenizer.corrections)
        self._max_tokens = acoustic_class(model).max_tokens(model)
        self._draws_tunes = "tune" in acoustic_class(model).applies

    def phrases(
        self,
        source: SourceText,
        options: SynthesisOptions,
        notes: TextWarnings,
        mean_hz: MeanHz = lambda speaker: None,
    ) -> Iterator[Phrase]:
        """Any fault is raised at once. Phrases after the first are made as they are needed."""
        check_length(source.text, source.name)
        if self._tokenizer.kind == "english":
            phrases = self._letter_phrases(source.text, notes)
        else:
            language = self._tokenizer.language
            markup = parse_markup(source, options.ssml, options.style, language, notes, mean_hz)
            phrases = self._word_phrases(source, markup, options, notes)
            phrases = _with_bookmarks(phrases, markup.bookmarks) if markup.bookmarks else phrases
        if HAN.search(source.text):  # One that has no reading is a fault.
            phrases = iter(list(phrases))
        if (first := next(phrases, None)) is None:
            name = f"{source.name}, line {source.line}," if source.line else source.name
            raise NothingToSay.of(name, source.text, self._tokenizer.language)
        return itertools.chain([first], phrases)

    def phrases_by_line(
        self,
        lines: Sequence[tuple[int, str]],
        name: str,
        options: SynthesisOptions,
        mean_hz: MeanHz = lambda speaker: None,
    ) -> list[list[Phrase]]:
        """The phrases of each numbered line of the file called `name`."""
        if not lines:
            raise InputError(f"{name} is empty. Write one sentence on each line.")
        notes, sources = TextWarnings(), (SourceText(line, name, number) for number, line in lines)
        by_line = [list(self.phrases(source, options, notes, mean_hz)) for source in sources]
        notes.report()
        return by_line

    def known_tokens(self, phrase: Phrase) -> list[str]:
        """With stand-ins, one for one, for a phrase that was made for another model."""
        return [self._symbols.nearest(token) or WORD_END for token in phrase.tokens]

    def _letter_phrases(self, text: str, notes: TextWarnings) -> Iterator[Phrase]:
        """GPT's original front end, which keeps no track of words."""
        for symbols in gpt_cleaner.sentences(self._tokenizer(text, notes).tokens):
            for places in split_to_fit(symbols, self._max_tokens):
                part = [symbols[place] for place in places]
                if any(map(gpt_cleaner.is_spoken, part)):
                    yield Phrase("".join(symbols), part, [NO_WORD] * len(part), (), {})

    def _word_phrases(
        self, source: SourceText, markup: MarkedText, options: SynthesisOptions, notes: TextWarnings
    ) -> Iterator[Phrase]:
        language = self._tokenizer.language
        left_out: list[str] = []
        sounds = {s: self._sounds(source, s) for s in markup.substitutions.values() if s.phonemes}
        waiting: collections.deque[MarkedWord] = collections.deque()

        def words() -> Iterator[WrittenWord]:
            marked_words = markup.marked_words(language, left_out, self._corrector.corrections)
            for marked in _add_pauses(marked_words, options):
                waiting.append(marked)
                if marked.substitution in sounds:
                    yield self._corrector.given(
                        marked.word,
                        sounds[marked.substitution],
                        marked.substitution.is_possessive,
                    )
                else:
                    yield self._corrector.correct(marked.word, notes.left_out)

        pause_before = None
        turns = itertools.groupby(words(), lambda _: waiting[-1].speaker)
        sentences = (sentence for _, turn in turns for sentence in split_phrases(turn))
        for number, sentence in enumerate(sentences):
            marked_words = [waiting.popleft() for _ in sentence]
            if number == 0:
                pause_before = markup.pause_before(marked_words[0])
            notes.check_digits(sentence, language)
            spoken = self._tokenizer.words(sentence, notes)
            # A word that has no sound hands its pause to the one before.
            bounds = itertools.pairwise([0, *spoken, len(marked_words)])
            first, *pauses = (_longest_pause(marked_words[start:end]) for start, end in bounds)
            if first is not None:
                pause_before = (pause_before or 0) + first
            marked_words = [
                marked_words[at]._replace(pause_seconds=s)
                for at, s in zip(spoken, pauses, strict=True)
            ]
            for phrase in self._split_to_fit(
                Utterance.of(list(spoken.values())), marked_words, notes
            ):
                yield phrase._replace(pause_before=pause_before, speaker=marked_words[0].speaker)
                pause_before = None
        notes.left_out.update(left_out)

    def _sounds(self, source: SourceText, substitution: Substitution) -> tuple[Sounds, ...]:
        return self._pronouncer.read(
            substitution.phonemes, lambda at, why: source.fault(substitution.at + at, why)
        )

    def _split_to_fit(
        self, utterance: Utterance, marked_words: Sequence[MarkedWord], notes: TextWarnings
    ) -> Iterator[Phrase]:
        tokens, owners = self._in_vocabulary(utterance, notes)
        last_phones = {owners[at]: at for at, token in enumerate(tokens) if is_phone(token)}
        pauses = {at: marked_words[word].pause_seconds for word, at in last_phones.items()}
        text = " ".join(marked.written for marked in marked_words)
        spoken = [(marked.word.text, marked.word.pause) for marked in marked_words]
        tune = tune_of(spoken, language_for(self._tokenizer.language)) if spoken else Tune.PLAIN
        parts = split_to_fit(tokens, self._max_tokens)
        for places in parts:
            part = [tokens[place] for place in places]
            if any(map(is_phone, part)):
                asked = {at: s for at, s in enumerate(map(pauses.get, places)) if s is not None}
                phrase = Phrase(text, part, [owners[at] for at in places], marked_words, asked)
                yield phrase._replace(tune=tune) if places is parts[-1] else phrase

    def _in_vocabulary(
        self, utterance: Utterance, notes: TextWarnings
    ) -> tuple[list[str], list[int]]:
        """Puts stand-ins in place of tokens that the voice never saw, and notes them."""
        tokens: list[str] = []
        owners = []
        for token, owner in zip(utterance.tokens, utterance.owners, strict=True):
            nearest = self._symbols.nearest(token)
            is_drawn = self._draws_tunes and token in (QUESTION, EXCLAMATION)
            if nearest != token and not is_drawn and (self._is_punctuated or not is_pause(token)):
                notes.stand_ins[token] = nearest
            if nearest and not (nearest == SILENCE and tokens[-1:] == [SILENCE]):
                tokens.append(sys.intern(nearest))  # A book then holds each name once.
                owners.append(owner)
        return tokens, owners

    @functools.cached_property
    def _is_punctuated(self) -> bool:
        """A voice that learned from TextGrids alone knows no punctuation, and pauses at it."""
        return any(is_pause(name) and name != SILENCE for name in self._symbols.names)


def _with_bookmarks(phrases: Iterable[Phrase], bookmarks: Sequence[Bookmark]) -> Iterator[Phrase]:
    """Gives each to the phrase that has its word."""
    waiting = collections.deque(bookmarks)
    for phrase, following in itertools.pairwise(itertools.chain(phrases, [None])):
        assert phrase
        own: list[Bookmark] = []
        end, next_start = phrase.span[1], following.span[0] if following else 0
        while waiting and (
            not following or waiting[0].at < (next_start if waiting[0].follows_word else end)
        ):
            own.append(waiting.popleft())
        yield phrase._replace(bookmarks=own)


def _add_pauses(
    marked_words: Iterable[MarkedWord], options: SynthesisOptions
) -> Iterator[MarkedWord]:
    """Puts `comma_pause` and the like between words, unless a `<break>` is there."""
    for marked, following in itertools.pairwise(itertools.chain(marked_words, [None])):
        assert marked
        is_open = following and marked.pause_seconds is None
        yield (
            marked._replace(pause_seconds=options.pause_after(marked.word)) if is_open else marked
        )


def _longest_pause(marked_words: Sequence[MarkedWord]) -> float | None:
    return max(
        (marked.pause_seconds for marked in marked_words if marked.pause_seconds is not None),
        default=None,
    )
