"""Files of words and their phones, as Montreal Forced Aligner has them or as people type them."""

import collections
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from jaxtts.errors import InputError, some
from jaxtts.io.textfile import TABLE_MB, TextFileError, read_lines

Lexicon = Mapping[str, tuple[str, ...]]

_LONGEST_LINE, _LONGEST_PHONE = 2000, 4  # Characters.
_PROBABILITY = re.compile(r"\d*\.\d+(e-?\d+)?|[01]")
_WORD = r"[^\W\d_][\w'’.-]++"
_FORMS = [  # Each splits a line into the word and the rest. The first that fits is taken.
    re.compile(r'"([^"]+)"\s*[,;:=|\s](.*)'),
    re.compile(r"([^\t ]+?)[,;:=|]? *+\t(.*)"),
    re.compile(
        rf"((?:{_WORD}[^\S\t]){{1,9}}{_WORD})\s?(?:[=|→;,]|->|:\s)(\s*+[^,;].*)"
    ),  # A phrase.
    re.compile(r"(\S+?)(?:[,;:=|]\s|\s+[,;:=]|\s+(?:[|–—→-]|->)\s)>?(.*)"),
    re.compile(r"([^\s,;=|]+)(?:[;=|]|,(?!\d{3})|:(?=\S+$))(.*)"),  # "1,000" and "10:30" are words.
    re.compile(r"([^\t]+)\t(.*)"),
    re.compile(r"(\S+)(.*)"),
]
_HEADINGS = r"(head)?words?|spelling|graphemes?", r"pronunciations?|phone(me)?s?|ipa|arpabet"


class Entry(NamedTuple):
    word: str
    phones: tuple[str, ...]
    place: str  # For errors.
    is_enclosed: bool = False  # In slashes, so that they are no respelling.


def headword(word: str) -> str:
    """The form under which a word is looked up."""
    return word.lower().replace("’", "'")


def read_lexicon(path: Path, encoding: str | None = None) -> Lexicon:
    return {word: phones for word, phones, *_ in read_entries(path, encoding)}


def read_entries(lexicon: Path | Mapping[str, str], encoding: str | None = None) -> list[Entry]:
    """From lines of a word, up to four probabilities, and phones.

    Of a word's several pronunciations the likeliest is kept, and of equals the first.
    """
    if isinstance(lexicon, Mapping):
        return [
            Entry(word, (text,), f"The lexicon's {word!r}", text.startswith("/"))
            for word, text in lexicon.items()
        ]
    best: dict[str, tuple[float, Entry]] = {}
    without_phones = []
    for number, word, written in _rows(lexicon, encoding):
        fields, is_enclosed = _fields(written)
        weights: list[float] = []
        while len(weights) < 4 and len(fields) > 1 and _PROBABILITY.fullmatch(fields[0]):
            weights.append(float(fields.pop(0)))
        if not fields:
            without_phones.append(str(number))
        word = headword(re.sub(r"(?<=.)\(\d+\)$", "", word))  # "read(2)".
        probability = weights[0] if weights else 1.0
        if word not in best or probability > best[word][0]:
            place = f"{lexicon}, line {number}"
            best[word] = probability, Entry(word, tuple(fields), place, is_enclosed)
    cure = "Write a word, then its phones with spaces between them, on each line."
    if without_phones:
        raise InputError(f"{lexicon}, line {some(without_phones)}: a word has no phones. {cure}")
    if not best:
        raise InputError(f"{lexicon} is empty. {cure}")
    return [entry for _, entry in best.values()]


def _rows(path: Path, encoding: str | None) -> Iterator[tuple[int, str, str]]:
    """Each line's number, word and other fields. A spreadsheet's header says where they are."""
    lines = []
    for number, line in read_lines(path, encoding, TABLE_MB):
        if len(line) > _LONGEST_LINE:
            cause = f"it is over the limit of {_LONGEST_LINE:,} characters. Give each word a line."
            raise TextFileError(path, number, cause)
        if line.strip(",;") and not line.startswith((";;;", "# ", "sep=")):  # CMUdict's comments.
            lines.append((number, line.partition(" # ")[0]))
    for (at, (_, header)), delimiter in itertools.product(enumerate(lines[:10]), ",;\t|"):
        names = [name.strip('" ') for name in header.lower().split(delimiter)]
        columns = [[i for i, name in enumerate(names) if re.fullmatch(h, name)] for h in _HEADINGS]
        if all(columns):
            for number, line in lines[at + 1 :]:
                cells = next(csv.reader([line], delimiter=delimiter)) + [""] * len(names)
                yield number, cells[columns[0][0]].strip(), cells[columns[1][0]]
            return
    for number, line in lines:
        word, rest = next(filter(None, (form.fullmatch(line) for form in _FORMS))).groups()
        yield number, word.strip(), rest


def _fields(written: str) -> tuple[list[str], bool]:
    """Without a spreadsheet's quotes and notes, or slashes, and whether there were slashes."""
    written = re.sub(r"(?<=[^\s,;])[,;]+$", "", written.strip())
    cells = list(filter(None, written.split("\t")))
    at = next((n for n, cell in enumerate(cells) if not _PROBABILITY.match(cell)), 0)
    if any(len(cell) > _LONGEST_PHONE for cell in cells[at:]):  # Or else tabs separate the phones.
        written = " ".join(cells[: at + 1])
    if enclosed := re.fullmatch(r'"([^"]*)"|/([^/]*)/', written):
        written = enclosed[1] or enclosed[2] or ""
    return written.split(), bool(enclosed and enclosed[2])


def build_lexicon(readings: Iterable[tuple[str, tuple[str, ...]]]) -> Lexicon:
    """A lexicon of each word's most frequent pronunciation."""
    lexicon: dict[str, tuple[str, ...]] = {}
    counts = collections.Counter((headword(word), phones) for word, phones in readings)
    for (word, phones), _ in counts.most_common():
        lexicon.setdefault(word, phones)
    return dict(sorted(lexicon.items()))
