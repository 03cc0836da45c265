"""Pairs each clip's text with its codes, for prepared data and for lists alike."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from jaxtts.data.alignments import Alignments, timed_tokens
from jaxtts.data.code_files import CodeList, check_codes
from jaxtts.data.codes import Codes
from jaxtts.data.collation import Line
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.io.storage import digest
from jaxtts.models.gpt import GptConfig
from jaxtts.text import gpt_cleaner
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Notes, Tokenizer


@dataclasses.dataclass(frozen=True)
class Lines:
    clips: Mapping[str, Line]  # By clip id. A clip with no text, codes or times has none.
    symbols: Symbols
    config: GptConfig  # Fitted to the symbols and codes.
    coded: Codes | None  # Of a list, nothing is known but the codes.
    identity: str


def lines_of(
    data: PreparedData,
    clips: Sequence[PreparedClip],
    tokenizer: Tokenizer,
    known: Symbols,
    config: GptConfig,
    *,
    learns_symbols: bool,
) -> Lines:
    """Only the data's own tokens have times, so with any others the model is not guided."""
    coded = None if isinstance(data, CodeList) else Codes.load(data)
    has_own_tokens = coded is not None and tokenizer == data.tokenizer
    alignments = Alignments.load(data) if config.guided and has_own_tokens else None
    notes = Notes()
    texts = {c.id: c.utterance if has_own_tokens else tokenizer(c.text, notes) for c in clips}
    symbols = known
    if tokenizer.kind == "english":
        symbols = Symbols(gpt_cleaner.SYMBOLS)
    elif learns_symbols and not has_own_tokens:
        tokens = (token for c in clips if c.split == "train" for token in texts[c.id].tokens)
        symbols = Symbols.of(tokens, known.names)
        notes.stand_ins = symbols.stand_ins(t for text in texts.values() for t in text.tokens)
    notes.report()

    room = max(config.vocab_size, len(symbols))
    config = dataclasses.replace(config, vocab_size=room, guided=alignments is not None)
    codes = coded.clips if coded else _listed_codes(data, config)
    if coded:
        config = dataclasses.replace(config, codebook_size=len(coded.codebook), dvae=coded.dvae)

    lines = {}
    for clip in (clip for clip in clips if clip.id in codes and texts[clip.id].tokens):
        own, ends = codes[clip.id], None
        if alignments and coded:
            if clip.id not in alignments.clips:
                continue
            ids, seconds = timed_tokens(alignments.clips[clip.id], symbols)
            ends = np.minimum(coded.audio.seconds_to_frames(seconds) / coded.stride, len(own))
        else:
            found = map(symbols.id_of, texts[clip.id].tokens)
            ids = np.array([symbol for symbol in found if symbol is not None], np.int32)
        lines[clip.id] = Line(clip.id, ids, own, ends, clip.speaker)
    identity = digest((alignments or data).identity, coded and coded.dvae)
    return Lines(lines, symbols, config, coded, identity)


def _listed_codes(data: PreparedData, config: GptConfig) -> Mapping[str, np.ndarray]:
    assert isinstance(data, CodeList)
    for name, codes in data.codes.items():
        cure = "Give its true size with --model.codebook_size."
        check_codes(codes, config.codebook_size, data.files[name], cure)
    return data.codes
