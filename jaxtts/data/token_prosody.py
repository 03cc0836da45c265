"""The timing and pitch of a sentence that has no audio, and the files that hold them."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from jaxtts.io.records import read_record, write_record
from jaxtts.text.tokens import is_mark, is_phone

_LEAST_HZ = 50.0
_LOWEST_SHARE = 0.6  # Of the sentence's median pitch. Lower values only lead into a pause.


@dataclasses.dataclass(frozen=True)
class TokenProsody:
    tokens: list[str]
    ends: list[float]  # In seconds.
    hz: list[float]  # Each token's mean, or 0 unless it is a phone with a pitch all through.

    def __post_init__(self) -> None:
        if not len(self.tokens) == len(self.ends) == len(self.hz):
            raise ValueError("`ends` and `hz` must have a value for each of the `tokens`")

    @classmethod
    def measured(
        cls, tokens: Sequence[str], ends: np.ndarray, hz: np.ndarray, frame_rate: float
    ) -> "TokenProsody":
        """From a pitch for each frame."""
        lowest = _LOWEST_SHARE * np.median(hz[hz > _LEAST_HZ]) if hz.max() > _LEAST_HZ else np.inf
        means, start = [], 0
        for token, end in zip(tokens, np.rint(ends * frame_rate).astype(int), strict=True):
            span = hz[start:end]
            is_voiced = is_phone(token) and len(span) and span.min() > lowest
            means.append(round(float(np.exp(np.log(span).mean())), 1) if is_voiced else 0.0)
            start = start if is_mark(token) else end  # A mark's time is the next token's.
        return cls(list(tokens), np.round(ends.astype(float), 4).tolist(), means)


class _Stored(msgspec.Struct):
    sentences: list[TokenProsody]


def write_prosody(path: Path, sentences: Sequence[TokenProsody]) -> None:
    write_record(path, "prosody", {"sentences": list(map(dataclasses.asdict, sentences))})


def read_prosody(path: Path) -> list[TokenProsody]:
    return read_record(path, "prosody", "Delete it, and run again.", _Stored).sentences
