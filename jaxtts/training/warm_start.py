"""What a run takes from the trained model that it starts from.

It makes room for new symbols and speakers. Every weight then learns, which would change a speaker
who has no clips in the new data. So that speaker keeps the earlier model, whole. Freezing the
shared weights would hold them too, but would leave the others little to learn with.
"""

import dataclasses
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import some
from jaxtts.training.task import Task

_log = logging.getLogger(__name__)

_BY_SPEAKER = "speakers/"


def extend_weights(old: Bundle, task: Task, fresh: Mapping[str, Any]) -> dict[str, Any]:
    """The old weights, with a row for each new symbol and speaker. Old rows stay as they are."""
    weights = {name: x for name, x in old.weights.items() if not name.startswith(_BY_SPEAKER)}
    if task._symbol_table in weights:
        name = task._symbol_table
        weights[name] = _symbol_rows(old, task, weights[name], np.array(fresh[name]))
    for name in (name for name in fresh if name.startswith(_BY_SPEAKER)):
        rows = old.weights.get(name, fresh[name])
        weights[name] = _speaker_rows(old, task, rows, np.array(fresh[name]))
    return weights


def kept_models(old: Bundle, task: Task) -> tuple[Bundle, ...]:
    """Of `old` and those that it keeps, the models that the new one must keep."""
    kept = []
    for model in (*old.kept, old):
        speakers = [name for name in task._absent if old.for_speaker(name) is model]
        if speakers or task._keeps_init:
            kept.append(dataclasses.replace(model, kept=(), kept_for=tuple(speakers)))
    if task._absent:
        _log.info("With no recordings here, these stay as they are: %s.", some(task._absent, 20))
    return tuple(kept)


def _speaker_rows(old: Bundle, task: Task, rows: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    if rows.shape[1:] != fresh.shape[1:]:
        return rows  # It is another size of model, which the caller will say.
    for row, name in enumerate(old.card.speakers):
        if name in task.card.speakers:
            fresh[task.card.speakers.index(name)] = rows[row]
    return fresh


def _symbol_rows(old: Bundle, task: Task, rows: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """A new symbol starts as the most similar old one, since it may be too rare to learn much."""
    if rows.shape[1:] != fresh.shape[1:] or len(rows) > len(fresh):
        return rows  # It is another size of model, which the caller will say.
    assert task.card.symbols
    fresh[: len(rows)] = rows
    added = task.card.symbols.names[len(old.symbols) :]
    for row, name in enumerate(added, start=len(old.symbols)):
        if (nearest := old.symbols.id_of(name)) is not None:
            fresh[row] = rows[nearest]
    if added:
        _log.info("New symbols: %s.", some(added, 40))
    return fresh
