"""Two linear models choose a homograph's reading.

The first tells from the neighbours alone what role a word has there, such as noun or verb. All
words share it, so it serves words and kinds of sentence that have no labelled example. The second
weighs that guess against what is known of this word: its usual neighbours, and its cues.
Features are hashed into one table of weights (Weinberger et al., 2009).
"""

import dataclasses
import functools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from jaxtyping import Float, Int

from jaxtts.io.records import read_record, write_record
from jaxtts.io.storage import replacing
from jaxtts.text.homographs.readings import ROLES, Reading, homographs
from jaxtts.text.homographs.word_classes import class_of
from jaxtts.text.tokens import SENTENCE_ENDS
from jaxtts.text.words import WrittenWord

SHIPPED = Path(__file__).parents[2] / "shipped" / "homographs"
TABLE_SIZE = 200_003

_NEAR = 8  # Words on each side, which tell the topic.
_EDGE = "<>"
_OBJECTS = {"the", "a", "my", "her", "this", "these", "each", "it", "them", "something", "someone"}


class Context(NamedTuple):
    """A word, between `_NEAR` words and pauses on each side."""

    before: Sequence[str]
    written: str
    after: Sequence[str]

    @property
    def word(self) -> str:
        return self.written.lower()

    @property
    def is_capitalised(self) -> bool:
        return self.written.istitle() and self.before[-1] != _EDGE

    @property
    def is_like_a_command(self) -> bool:
        """As in "Take both"."""
        return self.before[-1] == _EDGE and class_of(self.after[0]) in _OBJECTS

    @property
    def near(self) -> set[str]:
        return {word.lower() for word in (*self.before, *self.after)}

    def grammar(self) -> list[str]:
        """The features of its place in the sentence. They do not tell which word it is."""
        five, is_name = [*self.before[-3:], *self.after[:2]], self.is_capitalised
        _, before2, before, after, after2 = map(str.lower, five)
        b3, b2, b, a, a2 = map(class_of, five)
        parts = [is_name, before, after, before2, after2, (before2, before), b, a, b2, a2]
        parts += [(b, a), (b2, b), (a, a2), (b3, b2, b), (b, a, a2), (b2, b, a), (is_name, b)]
        parts += [self.is_like_a_command]
        return [f"{place}:{part}" for place, part in enumerate([*parts, before[-2:], after[-2:]])]


def contexts(words: Sequence[WrittenWord]) -> Iterator[tuple[int, int, Context]]:
    """For each plain word: its written word's index, its own in that, and its context."""
    line, places = [_EDGE] * _NEAR, []
    for index, word in enumerate(words):
        for part, plain in enumerate(word.plain):
            is_number = word.text[:1].isdecimal() and plain.lower() not in homographs()
            if not (is_number and line[-1] == "0"):
                places.append((index, part, len(line)))
                line.append("0" if is_number else plain)
        if word.pause:
            line += [_EDGE] * _NEAR if word.pause in SENTENCE_ENDS else [word.pause]
    line += [_EDGE] * _NEAR
    for index, part, at in places:
        yield index, part, Context(line[at - _NEAR : at], line[at], line[at + 1 : at + 1 + _NEAR])


def slots(features: Iterable[str], owners: Iterable[str]) -> Int[np.ndarray, "owners features"]:
    """Where the weights lie that each of `owners` gives to these features."""
    rows, columns = (
        np.array([zlib.crc32(name.encode(errors="replace")) for name in names], np.uint64)
        for names in (owners, features)
    )
    return ((rows[:, None] | 1) * columns >> 20).astype(np.int64) % TABLE_SIZE


def word_slots(context: Context) -> Int[np.ndarray, "readings features"]:
    """A reading's own, and those that it shares with all readings of its first role."""
    readings, grammar = homographs()[context.word], context.grammar()
    own = slots(["bias", *grammar, *sorted(context.near)], (reading.name for reading in readings))
    return np.hstack([own, slots(grammar, (f"any {reading.roles[0]}" for reading in readings))])


@dataclasses.dataclass(frozen=True)
class Classifier:
    role_weights: Float[np.ndarray, "slots"]
    word_weights: Float[np.ndarray, "slots"]
    evidence_weights: Float[np.ndarray, "2"]

    def evidence(self, context: Context) -> Float[np.ndarray, "readings 2"]:
        """For each reading, the log-probability of its roles here, and whether cues are near."""
        scores = self.role_weights[slots(context.grammar(), ROLES)].sum(axis=1, dtype=np.float32)
        by_role = dict(zip(ROLES, scores - np.logaddexp.reduce(scores), strict=True))
        return np.array(
            [
                (
                    np.logaddexp.reduce([by_role[role] for role in reading.roles]),
                    len(reading.cues & context.near) ** 0.5,
                )
                for reading in homographs()[context.word]
            ]
        )

    def __call__(self, context: Context) -> Reading:
        scores = self.word_weights[word_slots(context)].sum(axis=1, dtype=np.float32)
        best = np.argmax(scores + self.evidence(context) @ self.evidence_weights)
        return homographs()[context.word][best]

    def save(self, folder: Path) -> None:
        with replacing(folder / "weights.safetensors") as partial:
            arrays = {name: array.astype(np.float16) for name, array in vars(self).items()}
            partial.write_bytes(safetensors.numpy.save(arrays))
        write_record(folder / "homographs.json", "homographs", {}, files=["weights.safetensors"])


@functools.cache
def load_classifier(folder: Path = SHIPPED) -> Classifier:
    read_record(folder / "homographs.json", "homographs", "Install jaxtts again.", dict)
    return Classifier(**safetensors.numpy.load_file(folder / "weights.safetensors"))
