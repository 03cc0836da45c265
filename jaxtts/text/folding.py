"""Puts each mark with the phone that it belongs to, so that every token takes time."""

from collections.abc import Sequence

import numpy as np

from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import STRESS, WORD_END, is_mark

_TONE, _END = 2, 3


def fold_marks(ids: Sequence[int] | np.ndarray, symbols: Symbols) -> tuple[np.ndarray, np.ndarray]:
    """A row for each phone and pause, and its index in `ids`.

    A row holds the ids of the sound, its stress, its tone and a word end, or 0 for none.
    """
    rows: list[list[int]] = []
    indices, stress = [], 0
    for index, token in enumerate(ids):
        name = symbols.names[token]
        if name in STRESS.values():
            stress = token
        elif not is_mark(name):
            rows.append([token, stress, 0, 0])
            indices.append(index)
            stress = 0
        elif rows:
            rows[-1][_END if name == WORD_END else _TONE] = token
    return np.array(rows, np.int32), np.array(indices)
