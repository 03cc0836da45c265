"""From a text to the pieces that a model speaks one at a time, in tokens that it knows."""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.text import english
from jaxtts.text.normalize import written_words
from jaxtts.text.pieces import fitted, pieces
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Notes
from jaxtts.text.tokens import SILENCE, is_pause, is_phone

_MOST_CHARACTERS = 5_000_000  # War and Peace has 3,200,000.
_MOST_TOKENS = 400  # Some sentences cannot be cut between words, such as one of 5,000 digits.


class Piece(NamedTuple):
    text: str  # The sentence that it is, or is part of.
    tokens: list[str]


def script_of(text: str, model: Bundle, notes: Notes, name: str = "The text") -> list[Piece]:
    if len(text) > _MOST_CHARACTERS:
        raise InputError(
            f"{name} has {len(text):,} characters, and the limit is {_MOST_CHARACTERS:,}. "
            "Speak it in parts."
        )
    # GPT has learned no position beyond those of its training lines.
    most = int(model.weights["breath"]) if model.card.kind == "gpt" else _MOST_TOKENS
    sounds = english.is_spoken if model.tokenizer.kind == "english" else is_phone
    script = [
        Piece(said, part)
        for said, tokens in _sentences(text, model, notes)
        for part in fitted(tokens, most)
        if any(map(sounds, part))
    ]
    if not script:
        raise InputError(
            f"{name} has nothing that this voice can say: {text[:40]!r}. "
            f"Give it words in {model.tokenizer.language}."
        )
    return script


def _sentences(text: str, model: Bundle, notes: Notes) -> Iterator[Piece]:
    tokenizer = model.tokenizer
    if tokenizer.kind == "english":
        for symbols in english.sentences(tokenizer(text, notes).tokens):
            yield Piece("".join(symbols), symbols)
        return
    left_out: list[str] = []
    for words in pieces(written_words(text, tokenizer.language, left_out)):
        notes.check_digits(words, tokenizer.language)
        tokens = _known(tokenizer.tokenize(words, notes).tokens, model.symbols, notes)
        yield Piece(" ".join(word.text for word in words), tokens)
    notes.left_out.update(left_out)


def _known(tokens: Sequence[str], symbols: Symbols, notes: Notes) -> list[str]:
    """Puts stand-ins in place of tokens that the voice never saw, and notes them."""
    # A voice that learned from TextGrids alone knows no punctuation, and is meant to pause at it.
    punctuated = any(is_pause(name) and name != SILENCE for name in symbols.names)
    known: list[str] = []
    for token in tokens:
        nearest = symbols.nearest(token)
        if nearest != token and (punctuated or not is_pause(token)):
            notes.stand_ins[token] = nearest
        if nearest and not (nearest == SILENCE and known[-1:] == [SILENCE]):
            known.append(sys.intern(nearest))  # A book then holds each name once.
    return known
