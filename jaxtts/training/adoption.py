"""Makes room in a trained model for the symbols and speakers of the run that starts from it."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import some
from jaxtts.training.task import Task

_log = logging.getLogger(__name__)

_BY_SPEAKER = "speakers/"


def adopted(old: Bundle, task: Task, fresh: Mapping[str, Any]) -> dict[str, Any]:
    """The old weights, with a row for each new symbol and speaker. Old rows stay as they are."""
    weights = {name: x for name, x in old.weights.items() if not name.startswith(_BY_SPEAKER)}
    if task._symbol_table in weights:
        name = task._symbol_table
        weights[name] = _symbol_rows(old, task, weights[name], np.array(fresh[name]))
    kept = len(old.card.speakers)  # They come first among the new.
    for name in (name for name in fresh if name.startswith(_BY_SPEAKER)):
        rows = old.weights.get(name, fresh[name])
        fits = rows.shape[1:] == fresh[name].shape[1:]
        weights[name] = np.concatenate([rows[:kept], fresh[name][kept:]]) if fits else rows
    return weights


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
