"""Examples for GPT, and how they are laid out in a batch. The names are DL-Art-School's."""

import collections
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxtts.data.examples import Batch, Examples
from jaxtts.models.gpt import REFERENCE_CODES, GptConfig

_JITTER = 0.5  # In codes. A model that was told a wrong place now and then learns to put it right.
_WITHOUT_REFERENCE = 0.1  # This share of the time, so that the model can also speak with none.


class Line(NamedTuple):
    """A text and the codes that say it."""

    id: str
    symbols: np.ndarray  # Ids, without start and stop.
    codes: np.ndarray
    ends: np.ndarray | None = None  # When each symbol ends, in codes.
    speaker: str | None = None


def fits(line: Line, config: GptConfig) -> bool:
    return len(line.symbols) <= config.most_symbols and len(line.codes) <= config.most_codes


def line_examples(
    lines: Sequence[Line], config: GptConfig, speakers: Sequence[str] = ()
) -> Examples:
    """Training takes the reference from another clip by the speaker, or the prefix would cheat."""
    by_speaker: dict[str | None, dict[str, np.ndarray]] = collections.defaultdict(dict)
    for line in lines if config.speaker_prefix else ():
        by_speaker[line.speaker][line.id] = line.codes[:REFERENCE_CODES]
    names = {speaker: list(clips) for speaker, clips in by_speaker.items() if speaker is not None}

    def reference(line: Line, random: np.random.RandomState | None) -> np.ndarray:
        own = names.get(line.speaker or "", [])
        if len(own) < 2 or (random and random.uniform() < _WITHOUT_REFERENCE):
            return np.zeros(0, np.int32)
        pick = random.randint(len(own)) if random else 0
        return by_speaker[line.speaker][own[pick - (own[pick] == line.id)]]

    def load(index: int, random: np.random.RandomState | None = None) -> Batch:
        line = lines[index]
        example = {"codes": line.codes, "text": line.symbols, "reference": reference(line, random)}
        example["places"], example["moves"] = _places(line, random)
        if speakers:
            example["speaker_index"] = np.array(speakers.index(line.speaker))
        return {name: np.asarray(values, np.int32) for name, values in example.items()}

    codes = [len(line.codes) for line in lines]
    lengths = {"codes": codes, "text": [len(line.symbols) for line in lines]}
    lengths |= dict.fromkeys(["places", "moves"], [count + 1 for count in codes])
    lengths["reference"] = [REFERENCE_CODES if config.speaker_prefix else 0] * len(lines)
    ids = [line.id for line in lines]
    return Examples(ids, load, lengths, load, functools.partial(collate, config=config))


def _places(line: Line, random: np.random.RandomState | None) -> tuple[np.ndarray, np.ndarray]:
    """For start and each code, its place in the text as it begins, and the move to its end."""
    times = np.arange(len(line.codes) + 1, dtype=float)
    if line.ends is None:
        return 0 * times, 0 * times
    noise = random.normal(0, _JITTER, len(times)) if random else 0
    began, ended = (np.searchsorted(line.ends, t, "right") + 1 for t in (times - 1 + noise, times))
    began[0] = 0
    return began, np.maximum(ended - began, 0)


def collate(batch: Batch, config: GptConfig) -> Batch:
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
