"""Reads `--lexicon` for training, before there is a voice to say which phonemes it knows."""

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

_MOST_TEXTS = 300
_MOST_LETTERS = 48
_WHOLE_DICTIONARY = 20  # Entries. With fewer, nobody can have meant the file as one.


def with_corrections(
    tokenizer: Tokenizer,
    path: Path,
    encoding: str,
    texts: Sequence[str],
    grids: Sequence[TextGrid] = (),
) -> Tokenizer:
    """`texts` and `grids` are the corpus's, or some of them."""
    entries, sample = read_entries(path, encoding), texts[:: len(texts) // _MOST_TEXTS + 1]
    if grids and tokenizer.kind == "espeak":
        pronouncer = Pronouncer(Tokenizer("lexicon"), Symbols.of(_grid_phones(grids, entries)))
    else:
        pronouncer = Pronouncer(tokenizer, Symbols.of(_phones(tokenizer, sample, entries)))
    other = f"To train on the file's own phones, give it as --dictionary {path}."
    try:
        corrections = pronouncer.corrections(entries)
    except InputError as error:
        raise InputError(f"{error} {other}") from None
    words = [word for text in sample for word in text.lower().split() if word.isalpha()]
    is_whole = 2 * sum(word in corrections for word in words) > len(words)
    if (is_whole or len(entries) >= _WHOLE_DICTIONARY) and tokenizer.kind == "espeak" and not grids:
        _log.info("%s corrects espeak-ng's reading of its words. %s", path, other)
    return dataclasses.replace(tokenizer, corrections=corrections)


def _phones(tokenizer: Tokenizer, texts: Sequence[str], entries: Sequence[Entry]) -> set[str]:
    """All that the front end can make. A small corpus lacks many, so pairs of letters add more."""
    if tokenizer.kind == "lexicon":
        return {phone for phones in tokenizer.lexicon.values() for phone in phones}
    if tokenizer.kind == "espeak" and tokenizer.language == "en-us":
        return set(Bundle.load(shipped.VOICE / "acoustic").symbols.names)
    words = [entry.word for entry in entries[:_MOST_TEXTS]]
    counts = collections.Counter(filter(str.isalpha, "".join(texts).lower()))
    block = ord(max(counts, key=counts.__getitem__, default="a")) // 128 * 128  # Its alphabet's.
    counts.update(filter(str.isalpha, "".join(map(chr, range(block, block + 128))).lower()))
    letters = [letter for letter, _ in counts.most_common(_MOST_LETTERS)]
    pairs = [f"{a}{b} {a}{b}{a}" for a, b in itertools.product(letters, repeat=2)]
    plain = dataclasses.replace(tokenizer, corrections={})
    return {token for text in (*texts, *words, *pairs) for token in plain(text).tokens}


def _grid_phones(grids: Sequence[TextGrid], entries: Sequence[Entry]) -> set[str]:
    """With the lexicon's rarer ones, if it is plainly in the same phone set."""
    known = {phone for grid in grids for _, _, phone in grid.phones}
    listed = [phone for entry in entries for phone in entry.phones]
    return known | set(listed) if 2 * sum(p in known for p in listed) > len(listed) else known
