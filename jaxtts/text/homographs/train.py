"""Trains the homograph classifier. `train_classifier` shows both steps."""

import csv
import dataclasses
import difflib
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.optimize
import scipy.sparse

from jaxtts.errors import InputError
from jaxtts.io.textfile import read_lines
from jaxtts.text import espeak
from jaxtts.text.homographs.classifier import (
    TABLE_SIZE,
    Classifier,
    Context,
    contexts,
    slots,
    word_slots,
)
from jaxtts.text.homographs.readings import ROLES, Reading, homographs
from jaxtts.text.homographs.word_classes import one_role
from jaxtts.text.normalize import normalize

EVERYDAY = Path(__file__).with_name("everyday.txt")

_ROLE_PENALTY, _WORD_PENALTY = 2.0, 0.5  # On the squared weights.
_EVIDENCE_SCALE = 10.0  # So that the penalty hardly holds back those two weights.
_COMMANDS_A_WORD = 4
_MARKED = re.compile(r"\[(\w+)=([\w-]+)\]")


class Example(NamedTuple):
    sentence: str
    start: int  # Of the homograph.
    reading: str

    @property
    def tenth(self) -> int:
        return zlib.crc32(self.sentence.encode()) % 10

    def context(self) -> Context | None:
        """None if the word is not read as itself, as in a web address."""
        words = normalize(self.sentence, "en-us").words
        for index, _, context in contexts(words):
            names = [reading.name for reading in homographs().get(context.word, [])]
            if self.reading in names and self.start < words[index].span[1]:
                return context if words[index].span[0] <= self.start else None
        return None


def read_labelled(path: Path, encoding: str = "auto") -> list[Example]:
    """A table as in WikipediaHomographData, whose `start` counts bytes."""
    numbers, lines = zip(*read_lines(path, encoding) or [(1, "")], strict=True)
    rows, examples = csv.DictReader(lines, delimiter="\t"), []
    for row in rows:
        if not (row.get("sentence") and row.get("wordid") and (row.get("start") or "").isdecimal()):
            raise InputError(
                f"{path}, line {numbers[rows.line_num - 1]}: it lacks a sentence, a wordid or a "
                "start. Give WikipediaHomographData's table, with tabs between its columns."
            )
        head = row["sentence"].encode()[: int(row["start"])].decode(errors="ignore")
        examples.append(Example(row["sentence"], len(head), row["wordid"]))
    if not examples:
        raise InputError(f"{path} has no sentence. Give WikipediaHomographData's table.")
    return examples


def read_marked(path: Path) -> list[Example]:
    """Lines such as "[Close=close_vrb] the door."."""
    return [
        Example(_MARKED.sub(r"\1", line), len(_MARKED.sub(r"\1", line[: mark.start()])), mark[2])
        for _, line in read_lines(path)
        for mark in _MARKED.finditer(line)
    ]


def train_classifier(examples: Sequence[Example], plain_sentences: Iterable[str]) -> Classifier:
    sentences = dict.fromkeys([*plain_sentences, *(example.sentence for example in examples)])
    choices, answers, commands = [], [], []
    for sentence in sentences:
        for *_, context in contexts(normalize(sentence, "en-us").words):
            if role := _known_role(context):
                choices.append(slots(context.grammar(), ROLES))
                answers.append(ROLES.index(role))
                commands += [context] * (role == "verb" and context.is_like_a_command)
    untrained = np.zeros(TABLE_SIZE), np.zeros(2)
    model = Classifier(_fit(choices, answers, _ROLE_PENALTY), *untrained)

    choices, answers, evidence = [], [], []
    labelled = [(example.context(), example.reading) for example in examples]
    for found, reading in [*labelled, *_as_commands(commands)]:
        if found:
            choices.append(word_slots(found))
            answers.append([r.name for r in homographs()[found.word]].index(reading))
            evidence.append(model.evidence(found) * _EVIDENCE_SCALE)
    weights = _fit(choices, answers, _WORD_PENALTY, np.concatenate(evidence))
    return dataclasses.replace(
        model,
        word_weights=weights[:TABLE_SIZE],
        evidence_weights=weights[TABLE_SIZE:] * _EVIDENCE_SCALE,
    )


def _as_commands(commands: Sequence[Context]) -> Iterator[tuple[Context, str]]:
    """Puts each homograph that can be a verb in the place of the verb of some real commands."""
    turns = itertools.cycle(commands)
    for word, readings in homographs().items():
        if len(verbs := [reading for reading in readings if "verb" in reading.roles]) == 1:
            for context in itertools.islice(turns, _COMMANDS_A_WORD):
                yield context._replace(written=word.title()), verbs[0].name


def _known_role(context: Context) -> str | None:
    role = one_role().get(context.word)
    return "name" if role and context.is_capitalised else role


def _fit(
    choices: Sequence[np.ndarray],
    answers: Sequence[int],
    penalty: float,
    evidence: np.ndarray | None = None,
) -> np.ndarray:
    """Logistic regression. Each example has the slots of each of its choices, and one is right."""
    rows = [row for example in choices for row in example]
    columns, ends = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    inputs = scipy.sparse.csr_array((np.ones(len(columns)), columns, ends), (len(rows), TABLE_SIZE))
    if evidence is not None:
        inputs = scipy.sparse.hstack([inputs, evidence], "csr")
    counts = np.array(list(map(len, choices)))
    firsts = counts.cumsum() - counts

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = inputs @ weights
        log_chances = scores - np.logaddexp.reduceat(scores, firsts).repeat(counts)
        errors = np.exp(log_chances)
        errors[firsts + answers] -= 1
        loss = penalty * weights @ weights / 2 - log_chances[firsts + answers].sum()
        return loss, penalty * weights + errors @ inputs

    start, options = np.zeros(inputs.shape[1]), {"maxiter": 200}
    return scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options
    ).x


def espeak_reading(context: Context) -> Reading:
    """The reading that is nearest to what espeak-ng says there by itself, to compare with."""
    before, after = (
        list(itertools.takewhile(lambda word: word[0] != "<", side))
        for side in (context.before[::-1], context.after)
    )
    clause = [*before[::-1], context.written, *after]
    said = espeak.pronounce([word.replace("0", "ten") for word in clause], "en-us")[len(before)]

    def likeness(reading: Reading) -> float:
        [own] = espeak.pronounce([reading.for_espeak(is_american=True)], "en-us")
        return difflib.SequenceMatcher(None, said, own).ratio()

    return max(homographs()[context.word], key=likeness)
