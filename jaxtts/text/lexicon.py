"""Files of words and their phones, as Montreal Forced Aligner has them or as people type them."""

import collections
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from jaxtts.errors import InputError, some
from jaxtts.textfile import TABLE_MB, read_lines

Lexicon = Mapping[str, tuple[str, ...]]

_PROBABILITY = re.compile(r"\d*\.\d+(e-?\d+)?|[01]")
_FORMS = [  # Of a word and the rest. The first that fits a line is taken.
    re.compile(pattern)
    for pattern in (
        r'"([^"]+)"\s*[,;:=|\s](.*)',
        r"([^\t ]+?)[,;:=|]? *+\t(.*)",
        r"(\S+?)(?:[,;:=|]\s|\s+[,;:=]|\s+(?:[|–—→-]|->)\s)>?(.*)",
        r"([^\s,;=|]+)(?:[;=|]|,(?!\d{3})|:(?=\S+$))(.*)",  # But "1,000" and "10:30" are words.
        r"([^\t]+)\t(.*)",
        r"(\S+)(.*)",
    )
]
_HEADER = re.compile(r"sep=.|\W*(words?|spelling|grapheme)\W+(pronunciation|phone(me)?|ipa)s?\W*")


class Entry(NamedTuple):
    word: str
    phones: tuple[str, ...]
    place: str  # For errors.


def headword(word: str) -> str:
    """The form under which a word is looked up."""
    return word.lower().replace("’", "'")


def read_lexicon(path: Path, encoding: str | None = None) -> Lexicon:
    return {word: phones for word, phones, _ in read_entries(path, encoding)}


def read_entries(lexicon: Path | Mapping[str, str], encoding: str | None = None) -> list[Entry]:
    """From lines of a word, up to four probabilities, and phones.

    Of a word's several pronunciations the likeliest is kept, and of equals the first.
    """
    if isinstance(lexicon, Mapping):
        return [Entry(word, (said,), f"The lexicon's {word!r}") for word, said in lexicon.items()]
    best: dict[str, tuple[float, Entry]] = {}
    bare = []
    for number, line in read_lines(lexicon, encoding, TABLE_MB):
        is_comment = line.startswith((";;;", "# "))  # As in CMUdict.
        if is_comment or not line.strip(",;") or not best and _HEADER.fullmatch(line.lower()):
            continue
        word, fields = _fields(line.partition(" # ")[0])
        odds: list[float] = []
        while len(odds) < 4 and len(fields) > 1 and _PROBABILITY.fullmatch(fields[0]):
            odds.append(float(fields.pop(0)))
        if not fields:
            bare.append(str(number))
        word, chance = headword(re.sub(r"(?<=.)\(\d+\)$", "", word)), (odds or [1.0])[0]
        if word not in best or chance > best[word][0]:
            best[word] = chance, Entry(word, tuple(fields), f"{lexicon}, line {number}")
    cure = "Write a word, then its phones with spaces between them, on each line."
    if bare:
        raise InputError(f"{lexicon}, line {some(bare)}: a word has no phones. {cure}")
    if not best:
        raise InputError(f"{lexicon} is empty. {cure}")
    return [entry for _, entry in best.values()]


def _fields(line: str) -> tuple[str, list[str]]:
    """The word, and what follows it, without a spreadsheet's quotes or a dictionary's slashes."""
    word, rest = next(found for form in _FORMS if (found := form.fullmatch(line))).groups()
    rest = re.sub(r"(?<=[^\s,;])[,;]+$", "", rest.strip())
    if enclosed := re.fullmatch(r'"([^"]*)"|/([^/]*)/', rest):
        rest = enclosed[1] or enclosed[2] or ""
    return word.strip(), rest.split()


def commonest(readings: Iterable[tuple[str, tuple[str, ...]]]) -> Lexicon:
    """A lexicon of the way that each word was most often said."""
    lexicon: dict[str, tuple[str, ...]] = {}
    counts = collections.Counter((headword(word), phones) for word, phones in readings)
    for (word, phones), _ in counts.most_common():
        lexicon.setdefault(word, phones)
    return dict(sorted(lexicon.items()))
