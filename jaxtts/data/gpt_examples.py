"""Examples for GPT: each clip's text with its codes. A batch's names are DL-Art-School's."""

import collections
import dataclasses
import functools
from collections.abc import Mapping, Sequence

import numpy as np

from jaxtts.data.annotations import Alignments, timed_tokens
from jaxtts.data.code_files import CodeList, check_codes
from jaxtts.data.codes import Codes, Line
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.prepared import PreparedClip, PreparedData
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
    """Training takes the reference from another clip by the speaker, or the prefix would cheat."""
    by_speaker: dict[str, dict[str, np.ndarray]] = collections.defaultdict(dict)
    for line in lines:
        if config.speaker_prefix and line.speaker is not None:
            by_speaker[line.speaker][line.id] = line.codes[:REFERENCE_CODES]
    choices = {speaker: list(clips.items()) for speaker, clips in by_speaker.items()}

    def reference(line: Line, random: np.random.RandomState | None) -> np.ndarray:
        clips = choices.get(line.speaker or "", [])
        if len(clips) < 2 or (random and random.uniform() < _WITHOUT_REFERENCE):
            return np.zeros(0, np.int32)
        pick = random.randint(len(clips)) if random else 0
        name, codes = clips[pick]
        return codes if name != line.id else clips[pick - 1][1]

    def load(index: int, random: np.random.RandomState | None = None) -> Batch:
        line = lines[index]
        example = {"codes": line.codes, "text": line.symbols, "reference": reference(line, random)}
        example["places"], example["moves"] = _text_positions(line, random)
        if speakers:
            example["speaker_index"] = np.array(speakers.index(line.speaker))
        return {name: np.asarray(values, np.int32) for name, values in example.items()}

    codes = [len(line.codes) for line in lines]
    lengths = {"codes": codes, "text": [len(line.symbols) for line in lines]}
    lengths |= dict.fromkeys(["places", "moves"], [count + 1 for count in codes])
    lengths["reference"] = [REFERENCE_CODES if config.speaker_prefix else 0] * len(lines)
    ids = [line.id for line in lines]
    return Examples(ids, load, lengths, load, functools.partial(_collate, config=config))


def _text_positions(
    line: Line, random: np.random.RandomState | None
) -> tuple[np.ndarray, np.ndarray]:
    """For the start token and each code: its position in the text, and how far it advances."""
    times = np.arange(len(line.codes) + 1, dtype=float)
    if line.ends is None:
        return 0 * times, 0 * times
    noise = random.normal(0, _JITTER, len(times)) if random else 0
    began, ended = (np.searchsorted(line.ends, t, "right") + 1 for t in (times - 1 + noise, times))
    began[0] = 0
    return began, np.maximum(ended - began, 0)


def _collate(batch: Batch, config: GptConfig) -> Batch:
    """Adds the model's fields to a batch of `text` and `codes`, and of their lengths."""
    lengths = batch["codes_length"]
    padded = config.framed_codes(batch["codes"], lengths)
    is_code = np.arange(padded.shape[1] - 2) < lengths[:, None]
    return batch | {
        "padded_text": config.framed_text(batch["text"], batch["text_length"]),
        "input_lengths": batch["text_length"] + 2,
        "padded_qmel": padded,
        "padded_qmel_gt": np.where(is_code, padded[:, 1:-1], 0),  # 0 is a code too: trim by length.
        "output_lengths": lengths + 2,
    }
