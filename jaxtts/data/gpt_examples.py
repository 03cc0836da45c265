"""Examples for GPT: each clip's text with its codes. A batch's names are DL-Art-School's."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxtts.data.annotations import Alignments, timed_tokens
from jaxtts.data.code_files import CodeList, check_codes
from jaxtts.data.codes import Codes, Line
from jaxtts.data.columns import Column
from jaxtts.data.examples import Examples
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.table import Batch, Draws, Indices, Plan, Sizes, Table, Window, zero_outside
from jaxtts.io.storage import digest
from jaxtts.models.gpt import REFERENCE_CODES, GptConfig
from jaxtts.text import gpt_cleaner
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import TextWarnings, Tokenizer

_JITTER = 0.5  # In codes. Noise on the text positions teaches the model to correct a wrong one.
_WITHOUT_REFERENCE = 0.1  # This share of the time, so that the model can also speak with none.


@dataclasses.dataclass(frozen=True)
class Lines:
    clips: Mapping[str, Line]  # By clip id. A clip with no text, codes or times has none.
    symbols: Symbols
    config: GptConfig  # Fitted to the symbols and codes.
    coded: Codes | None  # None for a list, which has codes but no codebook.
    identity: str


def build_lines(
    data: PreparedData,
    clips: Sequence[PreparedClip],
    tokenizer: Tokenizer,
    known: Symbols,
    config: GptConfig,
    *,
    learns_symbols: bool,
) -> Lines:
    """Only the prepared tokens are aligned, so with another tokeniser the model is not guided."""
    coded = None if isinstance(data, CodeList) else Codes.load(data)
    has_prepared_tokens = coded is not None and tokenizer == data.tokenizer
    alignments = Alignments.load(data) if config.guided and has_prepared_tokens else None
    notes = TextWarnings()
    texts = {c.id: c.utterance if has_prepared_tokens else tokenizer(c.text, notes) for c in clips}
    symbols = known
    if tokenizer.kind == "english":
        symbols = Symbols(gpt_cleaner.SYMBOLS)
    elif learns_symbols and not has_prepared_tokens:
        tokens = (token for c in clips if c.split == "train" for token in texts[c.id].tokens)
        symbols = Symbols.of(tokens, known.names)
        notes.stand_ins = symbols.stand_ins(t for text in texts.values() for t in text.tokens)
    notes.report()

    vocab_size = max(config.vocab_size, len(symbols))
    config = dataclasses.replace(config, vocab_size=vocab_size, guided=alignments is not None)
    if coded:
        config = dataclasses.replace(config, codebook_size=len(coded.codebook), dvae=coded.dvae)
        clip_codes = coded.clips
    else:
        assert isinstance(data, CodeList)
        clip_codes, cure = data.codes, "Give its true size with --model.codebook_size."
        for name, codes in clip_codes.items():
            check_codes(codes, config.codebook_size, data.files[name], cure)

    lines = {}
    for clip in clips:
        if clip.id not in clip_codes or not texts[clip.id].tokens:
            continue
        codes = clip_codes[clip.id]
        if not (alignments and coded):
            ids = [i for i in map(symbols.id_of, texts[clip.id].tokens) if i is not None]
            lines[clip.id] = Line(clip.id, np.array(ids, np.int32), codes, None, clip.speaker)
        elif clip.id in alignments.clips:
            timed_ids, seconds = timed_tokens(alignments.clips[clip.id], symbols)
            ends = np.minimum(coded.audio.seconds_to_frames(seconds) / coded.stride, len(codes))
            lines[clip.id] = Line(clip.id, timed_ids, codes, ends, clip.speaker)
    identity = digest((alignments or data).identity, coded.dvae if coded else None)
    return Lines(lines, symbols, config, coded, identity)


def fits(line: Line, config: GptConfig) -> bool:
    return len(line.symbols) <= config.most_symbols and len(line.codes) <= config.most_codes


def line_examples(
    lines: Sequence[Line], config: GptConfig, speakers: Sequence[str] = ()
) -> Examples:
    if not all(fits(line, config) for line in lines):  # JAX would reuse the last position.
        raise ValueError("Some lines do not fit in the model's positions.")
    table = _LineTable(lines, config)
    if speakers:
        table = table.with_values(
            speaker_index=[np.int32(speakers.index(x.speaker)) for x in lines]
        )
    return Examples._of([line.id for line in lines], table)


class _LineTable(Table):
    """Training takes the reference from another clip by the speaker, or the prefix would cheat."""

    def __init__(self, lines: Sequence[Line], config: GptConfig) -> None:
        super().__init__()
        self._config, codes = config, Column.of([line.codes for line in lines], np.int32)
        self.columns = {
            "codes": codes,
            "text": Column.of([line.symbols for line in lines], np.int32),
            "ends": Column.of([() if x.ends is None else x.ends for x in lines], np.float32),
            "reference": codes,
        }
        self.lengths = {name: self.columns[name].lengths.tolist() for name in ("codes", "text")}
        self.lengths |= dict.fromkeys(["places", "moves"], (codes.lengths + 1).tolist())
        self.lengths["reference"] = [REFERENCE_CODES if config.speaker_prefix else 0] * len(lines)
        by_speaker: dict[str | None, dict[str, int]] = collections.defaultdict(dict)
        for index, line in enumerate(lines):
            if config.speaker_prefix and line.speaker is not None:
                by_speaker[line.speaker][line.id] = index
        # Every speaker's distinct lines in turn. Each line notes where its speaker's start, how
        # many they are, and which of them it is.
        self._choices = np.array([*(i for own in by_speaker.values() for i in own.values()), 0])
        starts = dict(zip(by_speaker, np.cumsum([0, *map(len, by_speaker.values())]), strict=False))
        groups = ((starts.get(x.speaker, 0), by_speaker.get(x.speaker, {}), x.id) for x in lines)
        notes = [(start, len(own), own.get(name, 0)) for start, own, name in groups]
        self._groups = np.array(notes, np.int64).reshape(-1, 3)

    def plan(self, indices: Indices, draws: Draws | None) -> Plan:
        start, count, itself = self._groups[indices].T
        pick = 0 if draws is None else (draws[0] * count).astype(np.int64)
        pick = pick - (self._choices[start + pick] == itself)
        other = self._choices[start + pick % np.maximum(count, 1)]
        has_one = (count >= 2) & (draws is None or draws[1] >= _WITHOUT_REFERENCE)
        length = has_one * np.minimum(self.columns["codes"].lengths[other], REFERENCE_CODES)
        return {"reference": Window(other, 0, length)}

    def room(self, sizes: Sizes) -> Sizes:
        return {**sizes, "ends": sizes["text"]}

    def finish(self, example: Batch, sizes: Sizes, key: Array | None) -> Batch:
        config, length, text_length = self._config, example["codes_length"], example["text_length"]
        ends = example.pop("ends"), example.pop("ends_length")
        places, moves = _text_positions(*ends, sizes["places"], key)
        padded = config.framed_codes(example["codes"][None], length[None])[0]
        return example | {
            "places": zero_outside(places, 0, length + 1),
            "moves": zero_outside(moves, 0, length + 1),
            **dict.fromkeys(["places_length", "moves_length"], length + 1),
            "padded_text": config.framed_text(example["text"][None], text_length[None])[0],
            "input_lengths": text_length + 2,
            "padded_qmel": padded,
            "padded_qmel_gt": zero_outside(padded[1:-1], 0, length),  # 0 is a code too.
            "output_lengths": length + 2,
        }


def _text_positions(ends: Array, count: Array, size: int, key: Array | None) -> tuple[Array, Array]:
    """For the start token and each code: its position in the text, and how far it advances.

    Only the first `count` of the symbols' `ends` are real. A line that has none gets zeros.
    """
    times, ends = jnp.arange(size), jnp.where(jnp.arange(len(ends)) < count, ends, jnp.inf)
    noise = 0 if key is None else _JITTER * jax.random.normal(key, (size,))
    began, ended = ((ends <= t[:, None]).sum(axis=1) + 1 for t in (times - 1 + noise, times))
    began = began.at[0].set(0)
    return (count > 0) * began, (count > 0) * jnp.maximum(ended - began, 0)
