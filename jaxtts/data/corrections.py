"""Reads a `--lexicon` before there is a voice, whose symbols would say which phones it may use."""

import collections
import dataclasses
import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.textgrid import TextGrid
from jaxtts.errors import InputError
from jaxtts.text.lexicon import Entry, read_entries
from jaxtts.text.pronouncing import Pronouncer
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Tokenizer

_log = logging.getLogger(__name__)

SAMPLE_SIZE = 300  # Of texts or TextGrids: enough to show the language and the phones.
_MAX_LETTERS = 48
_MIN_DICTIONARY_ENTRIES = 20  # A shorter lexicon cannot be meant as a whole dictionary.


def with_corrections(
    tokenizer: Tokenizer,
    path: Path,
    encoding: str,
    texts: Sequence[str],
    grids: Sequence[TextGrid] = (),
) -> Tokenizer:
    """Adds a `--lexicon`. No voice lists its phones yet, so `texts` and `grids` show them."""
    entries, sample = read_entries(path, encoding), texts[:: len(texts) // SAMPLE_SIZE + 1]
    if grids and tokenizer.kind == "espeak":
        pronouncer = Pronouncer(Tokenizer("lexicon"), Symbols.of(_grid_phones(grids, entries)))
    else:
        pronouncer = Pronouncer(tokenizer, Symbols.of(_all_phones(tokenizer, sample, entries)))
    hint = f"To train on the file's own phones, give it as --dictionary {path}."
    try:
        corrections = pronouncer.corrections(entries)
    except InputError as error:
        raise InputError(f"{error} {hint}") from None
    words = [word for text in sample for word in text.lower().split() if word.isalpha()]
    covers_most = 2 * sum(word in corrections for word in words) > len(words)
    looks_whole = covers_most or len(entries) >= _MIN_DICTIONARY_ENTRIES
    if looks_whole and tokenizer.kind == "espeak" and not grids:
        _log.info("%s corrects espeak-ng's reading of its words. %s", path, hint)
    return dataclasses.replace(tokenizer, corrections=corrections)


def _all_phones(tokenizer: Tokenizer, texts: Sequence[str], entries: Sequence[Entry]) -> set[str]:
    """All that the front end can make. A small corpus lacks many, so pairs of letters add more."""
    if tokenizer.kind == "lexicon":
        return {phone for phones in tokenizer.lexicon.values() for phone in phones}
    if tokenizer.kind == "espeak" and tokenizer.language == "en-us":
        return set(Bundle.load(shipped.VOICE / "acoustic").symbols.names)
    words = [entry.word for entry in entries[:SAMPLE_SIZE]]
    counts = collections.Counter(filter(str.isalpha, "".join(texts).lower()))
    block = ord(max(counts, key=counts.__getitem__, default="a")) // 128 * 128  # In Unicode.
    counts.update(filter(str.isalpha, "".join(map(chr, range(block, block + 128))).lower()))
    letters = [letter for letter, _ in counts.most_common(_MAX_LETTERS)]
    pairs = [f"{a}{b} {a}{b}{a}" for a, b in itertools.product(letters, repeat=2)]
    plain = dataclasses.replace(tokenizer, corrections={})
    return {token for text in (*texts, *words, *pairs) for token in plain(text).tokens}


def _grid_phones(grids: Sequence[TextGrid], entries: Sequence[Entry]) -> set[str]:
    """The TextGrids' phones, and the lexicon's too if it is clearly in the same phone set."""
    known = {phone for grid in grids for _, _, phone in grid.phones}
    listed = [phone for entry in entries for phone in entry.phones]
    return known | set(listed) if 2 * sum(p in known for p in listed) > len(listed) else known
