"""Guesses the phones of a word that a lexicon lacks, from how it spells the words it has."""

import collections
import contextlib
import math
from collections.abc import Callable, Iterator

from jaxtts.errors import InputError
from jaxtts.text import espeak
from jaxtts.text.lexicon import Lexicon

_Sound = tuple[str, ...]  # What one letter stands for: no phone, one or two.

_MOST_WORDS = 4000  # Learning from more takes longer than a user should wait.
_ROUNDS = 3
# Letters of context to the left and right, from the most telling to none.
_WINDOWS = [(3, 3), (2, 3), (2, 2), (1, 2), (2, 1), (1, 1), (0, 2), (0, 1), (1, 0), (0, 0)]


def learn_guesser(lexicon: Lexicon, language: str) -> Callable[[str], _Sound]:
    """A function from a word to its likeliest phones.

    Where spelling is irregular, espeak's IPA is a better "spelling" to learn from than the
    letters. Both are tried, and a tenth of the lexicon decides between them.
    """
    words = [word for word in lexicon if word[:1].isalpha()]
    words = words[:: max(1, math.ceil(len(words) / _MOST_WORDS))]
    held_out = set(words[9::10])
    spellings: list[Callable[[str], str]] = [str]
    with contextlib.suppress(InputError):  # espeak lacks the language.
        code = espeak.language_code(language)
        spellings.append(lambda word: espeak.transcribe(word, code))

    def learn(spell: Callable[[str], str]) -> Callable[[str], _Sound]:
        speller = _Speller([(spell(w), lexicon[w]) for w in words if w not in held_out])
        return lambda word: speller.guess(spell(word))

    return max(
        map(learn, spellings), key=lambda guess: sum(guess(w) == lexicon[w] for w in held_out)
    )


class _Speller:
    """Gives each letter the sound that it most often has among the same neighbours."""

    def __init__(self, entries: list[tuple[str, _Sound]]) -> None:
        counts = _first_counts(entries)
        for _ in range(_ROUNDS):
            score = _scorer(counts)
            pairs = [(word, _pair_up(word, phones, score)) for word, phones in entries]
            counts = collections.Counter(
                pair for word, sounds in pairs for pair in zip(word, sounds, strict=False)
            )
        self._votes: dict[tuple[str, str], collections.Counter[_Sound]] = {}
        for word, sounds in pairs:
            for place, sound in enumerate(sounds):
                for context in _contexts(word, place):
                    self._votes.setdefault(context, collections.Counter())[sound] += 1

    def guess(self, word: str) -> tuple[str, ...]:
        """The likeliest phones. Letters that the lexicon never uses give none."""
        phones: list[str] = []
        for place in range(len(word)):
            known = (self._votes[key] for key in _contexts(word, place) if key in self._votes)
            for votes in known:
                phones += votes.most_common(1)[0][0]
                break
        return tuple(phones)


def _contexts(word: str, place: int) -> Iterator[tuple[str, str]]:
    padded, middle = f"   {word}   ", place + 3
    for left, right in _WINDOWS:
        yield padded[middle - left : middle], padded[middle : middle + right + 1]


def _first_counts(entries: list[tuple[str, _Sound]]) -> collections.Counter[tuple[str, _Sound]]:
    """Pairs each letter with the phone at the same point of the word."""
    return collections.Counter(
        (letter, (phones[int((place + 0.5) * len(phones) / len(word))],))
        for word, phones in entries
        for place, letter in enumerate(word)
    )


def _scorer(counts: collections.Counter[tuple[str, _Sound]]) -> Callable[[str, _Sound], float]:
    totals: collections.Counter[str] = collections.Counter()
    for (letter, _), count in counts.items():
        totals[letter] += count
    unseen = {0: 0.05, 1: 1e-3, 2: 1e-4}  # By the number of phones.
    return lambda letter, sound: math.log(
        counts[letter, sound] / max(totals[letter], 1) + unseen[len(sound)]
    )


def _pair_up(word: str, phones: _Sound, score: Callable[[str, _Sound], float]) -> list[_Sound]:
    """The best way to share the phones out among the letters, or nothing if there is none."""
    best: dict[int, tuple[float, list[_Sound]]] = {0: (0.0, [])}  # By the phones used so far.
    for letter in word:
        reached: dict[int, tuple[float, list[_Sound]]] = {}
        for used, (total, sounds) in best.items():
            for end in range(used, min(used + 2, len(phones)) + 1):
                value = total + score(letter, phones[used:end])
                if end not in reached or value > reached[end][0]:
                    reached[end] = value, [*sounds, phones[used:end]]
        best = reached
    return best.get(len(phones), (0.0, []))[1]
