"""From a text to the pieces that a model speaks one at a time, in tokens that it knows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.text import english
from jaxtts.text.normalize import normalize
from jaxtts.text.pieces import fitted, pieces
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Notes
from jaxtts.text.tokens import SILENCE, is_pause, is_phone


class Piece(NamedTuple):
    text: str  # The sentence that it is, or is part of.
    tokens: list[str]


def script_of(text: str, model: Bundle, notes: Notes, name: str = "The text") -> list[Piece]:
    script = list(_sentences(text, model, notes))
    if model.card.kind == "gpt":  # It has learned no position beyond those of its training lines.
        most = int(model.weights["breath"])
        script = [Piece(said, part) for said, tokens in script for part in fitted(tokens, most)]
    sounds = english.is_spoken if model.tokenizer.kind == "english" else is_phone
    script = [piece for piece in script if any(map(sounds, piece.tokens))]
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
    normalized = normalize(text, tokenizer.language)
    notes.left_out.update(normalized.left_out)
    for words in pieces(normalized.words):
        tokens = _known(tokenizer.tokenize(words, notes).tokens, model.symbols, notes)
        yield Piece(" ".join(word.text for word in words), tokens)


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
            known.append(nearest)
    return known
