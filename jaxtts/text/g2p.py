"""Grapheme-to-phoneme guesses for words that a lexicon lacks, learned from those that it has."""

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from jaxtts.errors import InputError
from jaxtts.text import espeak
from jaxtts.text.lexicon import Lexicon

_Phones = tuple[str, ...]
_Counts = defaultdict[str, Counter[_Phones]]  # How often each letter stands for which phones.

_MOST_WORDS = 4000  # Learning from more takes longer than a user should wait.
_ROUNDS = 3
_SMOOTHING = 0.05, 1e-3, 1e-4  # For a letter that stands for no phone, for one and for two.
# Letters of context to the left and right, from the most specific to none.
_WINDOWS = [(3, 3), (2, 3), (2, 2), (1, 2), (2, 1), (1, 1), (0, 2), (0, 1), (1, 0), (0, 0)]


def learn_guesser(lexicon: Lexicon, language: str) -> Callable[[str], _Phones]:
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

    def learn(spell: Callable[[str], str]) -> Callable[[str], _Phones]:
        rules = _train([(spell(word), lexicon[word]) for word in words if word not in held_out])
        return lambda word: _guess(spell(word), rules)

    guessers = map(learn, spellings)
    return max(guessers, key=lambda guess: sum(guess(word) == lexicon[word] for word in held_out))


def _train(entries: list[tuple[str, _Phones]]) -> dict[tuple[str, str], _Phones]:
    """Viterbi training. Gives the phones that a letter most often has in each context."""
    counts: _Counts = defaultdict(Counter)
    for word, phones in entries:  # At first, a letter has the phone at the same point of the word.
        for index, letter in enumerate(word):
            counts[letter][(phones[int((index + 0.5) * len(phones) / len(word))],)] += 1
    for _ in range(_ROUNDS):
        totals = Counter({letter: sounds.total() for letter, sounds in counts.items()})
        aligned = [(word, _align(word, phones, counts, totals)) for word, phones in entries]
        counts = defaultdict(Counter)
        for word, sounds in aligned:
            for letter, sound in zip(word, sounds, strict=False):
                counts[letter][sound] += 1
    votes: dict[tuple[str, str], Counter[_Phones]] = defaultdict(Counter)
    for word, sounds in aligned:
        for index, sound in enumerate(sounds):
            for context in _contexts(word, index):
                votes[context][sound] += 1
    return {context: max(tally, key=tally.__getitem__) for context, tally in votes.items()}


def _guess(word: str, rules: dict[tuple[str, str], _Phones]) -> _Phones:
    """Letters that the lexicon never uses give no phone."""
    phones: _Phones = ()
    for index in range(len(word)):
        phones += next((rules[key] for key in _contexts(word, index) if key in rules), ())
    return phones


def _contexts(word: str, index: int) -> Iterator[tuple[str, str]]:
    padded, middle = f"   {word}   ", index + 3
    for left, right in _WINDOWS:
        yield padded[middle - left : middle], padded[middle : middle + right + 1]


def _align(word: str, phones: _Phones, counts: _Counts, totals: Counter[str]) -> list[_Phones]:
    """The likeliest phones of each letter, at most two. Empty if they cannot all be placed."""
    best: dict[int, tuple[float, list[_Phones]]] = {0: (0.0, [])}  # By the phones used so far.
    for letter in word:
        reached: dict[int, tuple[float, list[_Phones]]] = {}
        for used, (score, sounds) in best.items():
            for end in range(used, min(used + 2, len(phones)) + 1):
                share = counts[letter][phones[used:end]] / max(totals[letter], 1)
                total = score + math.log(share + _SMOOTHING[end - used])
                if end not in reached or total > reached[end][0]:
                    reached[end] = total, [*sounds, phones[used:end]]
        best = reached
    return best.get(len(phones), (0.0, []))[1]
