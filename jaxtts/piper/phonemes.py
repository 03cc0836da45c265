"""From the ids that Piper sends, one for each Unicode character, to the rows that a model reads.

Piper has dropped the borders between phones, so "aɪ" may be one phone or two. All of this runs
inside the graph, so it is written for whole arrays.
"""

import collections
import functools
import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from jaxtts.text import cldr, espeak
from jaxtts.text.corrections import VOWELS
from jaxtts.text.languages.generic import language_for
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import (
    PUNCTUATION,
    SILENCE,
    STRESS,
    TONES,
    WORD_END,
    is_pause,
    is_phone,
)

_PAD, _START, _STOP = "_^$"
_SIGNS = {_START: SILENCE, _STOP: SILENCE, " ": WORD_END, **PUNCTUATION, **STRESS, **TONES}
# Small letters, and the blocks of IPA, of its modifiers and of accents.
_IPA = "abcdefghijklmnopqrstuvwxyzæðøħŋœβθχᵝᵻⱱ" + "".join(map(chr, range(0x250, 0x370)))
_BEFORE_VOWELS = VOWELS + "".join(STRESS)
_ANY = -1  # In a pattern.
_ROUNDS = 4  # A chain of this many possible phones, each over the next one's start, is settled.


class Reading(NamedTuple):
    rows: Int[Any, "rows 4"]  # As `fold_marks` gives them.
    places: Int[Any, "rows"]  # Of each row's first id.
    rises: Bool[Any, ""]
    is_lively: Bool[Any, ""]


class PiperPhonemes:
    def __init__(self, symbols: Symbols, language: str) -> None:
        self._symbols, self._language = symbols, language
        sample = [espeak.pronounce([word], language)[0] for word in cldr.sample_words(language)]
        phones = {*symbols.names, *itertools.chain(*sample), *_IPA, *(f"{v}ː" for v in VOWELS)}
        tokens = {_spelling(p): symbols.id_of(p) for p in sorted(filter(is_phone, phones))}
        tokens |= {sign: symbols.id_of(token) for sign, token in _SIGNS.items()}
        if TONES["3"] in symbols.names:  # espeak takes that tone for a vowel's name.
            tokens["ɜ"] = symbols.id_of(TONES["3"])
        self._tokens = {spelling: token for spelling, token in tokens.items() if token}
        characters = [_PAD, _START, _STOP, *sorted("".join(tokens) + "-")]
        self.ids = {character: at for at, character in enumerate(dict.fromkeys(characters))}
        self._splits = _usual_splits(sample, [s for s in self._tokens if len(s) > 1])

    def ids_of(self, phonemes: str) -> Int[np.ndarray, "ids"]:
        """What Piper would send."""
        return np.array([self.ids[c] for c in _PAD.join([_START, *_spelling(phonemes), _STOP])])

    def __call__(self, ids: Int[Any, "ids"]) -> Reading:
        xp = ids.__array_namespace__()
        places = xp.arange(ids.shape[0])[ids != self.ids[_PAD]]
        ids = ids[places]
        is_lively, is_question = ((ids[-2:] == self.ids[mark]).any() for mark in "!?")
        rises = is_question & self._asks_yes_or_no(ids)
        ids = np.where((ids == self.ids["?"]) & ~rises, self.ids["."], ids)
        tokens = self._joined(ids)
        rows, is_row = self._folded(tokens[tokens > 0])
        return Reading(rows[is_row], places[tokens > 0][is_row], rises, is_lively)

    def _joined(self, ids: Any) -> Any:
        """The longest token that starts at each id, or 0 if an earlier one covers it."""
        xp, spellings = ids.__array_namespace__(), sorted(self._tokens, key=len, reverse=True)
        sizes = np.array(list(map(len, spellings)))
        ahead = _ahead(ids, sizes[0] + 1)
        is_vowel = xp.asarray([character in _BEFORE_VOWELS for character in self.ids])[ahead]
        joins = ([(s, vowel) not in self._splits for s in spellings] for vowel in (True, False))
        fits = self._matches(ahead, spellings) & np.where(is_vowel[:, sizes], *map(np.array, joins))
        best = fits.argmax(axis=1)
        tokens = xp.asarray([self._tokens[s] for s in spellings])[best] * fits.any(axis=1)

        at = xp.arange(ids.shape[0])
        reaches = at + xp.asarray(sizes)[best] * (tokens > 0)
        is_free = at >= 0
        for _ in range(_ROUNDS):
            earlier = (np.pad(reaches * is_free, [(n, 0)])[:-n] for n in range(1, sizes[0]))
            is_free = functools.reduce(np.maximum, earlier) <= at
        return tokens * is_free

    def _folded(self, tokens: Any) -> tuple[Any, Any]:
        """A row for every token, and which of them are phones or pauses."""
        xp, names = tokens.__array_namespace__(), self._symbols.names

        def among(tokens: Any, wanted: Iterable[str]) -> Any:
            return xp.asarray(np.isin(names, list(wanted)))[tokens]

        before, (_, after, second) = np.pad(tokens, [(1, 0)])[:-1], _ahead(tokens, 3).T
        phones, pauses = list(filter(is_phone, names)), list(filter(is_pause, names))
        has_tone = among(after, TONES.values())
        ends_word = among(np.where(has_tone, second, after), [WORD_END, *pauses])
        stress, tone = before * among(before, STRESS.values()), after * has_tone
        end = (ends_word & among(tokens, phones)) * names.index(WORD_END)
        return np.stack([tokens, stress, tone, end], axis=1), among(tokens, phones + pauses)

    def _asks_yes_or_no(self, ids: Any) -> Any:
        """The rule of `text/questions.py`, by the words' sounds."""
        xp, language = ids.__array_namespace__(), language_for(self._language)
        leads = ["", *(f"{sounds} " for sounds in self._sounds(language.lead_in_words))]
        asking = [s + end for s in self._sounds(language.question_words) for end in ("", "s", "z")]
        falling, rising = (
            [f"{lead}{word}" for lead in leads for word in words]
            for words in (asking, self._sounds(language.auxiliaries))
        )
        if not (openings := falling + rising):
            return True

        def among(ids: Any, characters: Iterable[str]) -> Any:
            return xp.asarray(np.isin(list(self.ids), list(characters)))[ids]

        ids = ids[~among(ids, STRESS)]
        ahead = _ahead(ids, max(map(len, openings)) + 3)[among(ids, f"{_START},;:")]
        ahead = np.where(ahead[:, 1:2] == self.ids[" "], ahead[:, 2:], ahead[:, 1:-1])
        ends_word = among(ahead, [" ", *PUNCTUATION])[:, np.array(list(map(len, openings)))]
        fits = self._matches(ahead, openings) & ends_word
        clauses = xp.arange(np.size(ahead, 0))[:, None] + 1
        last = (fits * clauses).max(axis=0)
        return ~(last[: len(falling)].max() > np.append(last[len(falling) :], 0).max())

    def _sounds(self, words: Iterable[str]) -> list[str]:
        """Without stress: each word alone, and before others, where it may be weaker."""
        clauses = ([word, *rest] for word in words for rest in ([], ["me"], ["it"]))
        readings = (espeak.pronounce(clause, self._language)[0] for clause in clauses)
        spellings = {_spelling("".join(filter(is_phone, reading))) for reading in readings}
        return sorted(s for s in spellings if s and set(s) <= self.ids.keys())

    def _matches(
        self, ahead: Int[Any, "places size"], spellings: Sequence[str]
    ) -> Bool[Any, "places spellings"]:
        patterns = np.full((ahead.shape[1], len(spellings)), _ANY)
        for column, spelling in enumerate(spellings):
            patterns[: len(spelling), column] = [self.ids[character] for character in spelling]
        # The squared differences, summed by matrix products. All are whole and small, so exact.
        ahead, counts = ahead.astype(np.float32), (patterns != _ANY).astype(np.float32)
        wanted = patterns.astype(np.float32) * counts
        return (ahead * ahead) @ counts - ahead @ (2 * wanted) + (wanted**2).sum(axis=0) < 0.5


def _ahead(ids: Int[Any, "places"], size: int) -> Int[Any, "places size"]:
    """What lies at each place and after it."""
    places = ids.__array_namespace__().arange(np.size(ids, 0))
    return np.pad(ids, [(0, size)])[places[:, None] + np.arange(size)]


def _usual_splits(
    words: Sequence[Sequence[str]], spellings: Iterable[str]
) -> set[tuple[str, bool]]:
    """The spellings that are more often several phones than one, and whether a vowel follows.

    English has one phone "ɛɹ" in "there", and two in "very".
    """
    wanted, votes = set(spellings), collections.Counter[tuple[str, bool]]()
    for word in words:
        parts = [_spelling(token) if is_phone(token) else "ˈ" for token in word] + [" "]
        for first, end in itertools.combinations(range(len(parts)), 2):
            if end - first <= 3 and (spelling := "".join(parts[first:end])) in wanted:
                votes[spelling, parts[end][0] in _BEFORE_VOWELS] += 1 if end - first > 1 else -1
    return {
        (spelling, vowel)
        for spelling, vowel in itertools.product(wanted, (False, True))
        if votes.get((spelling, vowel), votes[spelling, not vowel]) > 0
    }


def _spelling(phone: str) -> str:
    return unicodedata.normalize("NFD", phone)
