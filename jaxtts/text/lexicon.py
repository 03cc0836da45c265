"""Pronouncing dictionaries, in Montreal Forced Aligner's form."""

import collections
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from jaxtts.errors import InputError, some
from jaxtts.textfile import TABLE_MB, read_lines

Lexicon = Mapping[str, tuple[str, ...]]

_PROBABILITY = re.compile(r"\d*\.\d+(e-?\d+)?|[01]")


def headword(word: str) -> str:
    """The form under which a word is looked up."""
    return word.lower().replace("’", "'")


def read_lexicon(path: Path) -> Lexicon:
    return {word: phones for word, (_, phones) in lexicon_lines(path).items()}


def lexicon_lines(path: Path) -> dict[str, tuple[int, tuple[str, ...]]]:
    """Each word's line and phones, from lines of a word, up to four probabilities, and phones.

    Of a word's several pronunciations the likeliest is kept, and of equals the first.
    """
    best: dict[str, tuple[float, int, tuple[str, ...]]] = {}
    bare = []
    for number, line in read_lines(path, None, TABLE_MB):
        if line.startswith((";;;", "# ")):  # Comments, as in CMUdict.
            continue
        word, *fields = line.partition(" # ")[0].split()
        odds: list[float] = []
        while len(odds) < 4 and len(fields) > 1 and _PROBABILITY.fullmatch(fields[0]):
            odds.append(float(fields.pop(0)))
        if not fields:
            bare.append(str(number))
        word, chance = headword(re.sub(r"(?<=.)\(\d+\)$", "", word)), (odds or [1.0])[0]
        if word not in best or chance > best[word][0]:
            best[word] = chance, number, tuple(fields)
    cure = "Write a word, then its phones with spaces between them, on each line."
    if bare:
        raise InputError(f"{path}, line {some(bare)}: a word has no phones. {cure}")
    if not best:
        raise InputError(f"{path} is empty. {cure}")
    return {word: (number, phones) for word, (_, number, phones) in best.items()}


def commonest(readings: Iterable[tuple[str, tuple[str, ...]]]) -> Lexicon:
    """A lexicon of the way that each word was most often said."""
    lexicon: dict[str, tuple[str, ...]] = {}
    counts = collections.Counter((headword(word), phones) for word, phones in readings)
    for (word, phones), _ in counts.most_common():
        lexicon.setdefault(word, phones)
    return dict(sorted(lexicon.items()))
