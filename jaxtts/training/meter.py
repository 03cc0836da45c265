"""What a line of the log says of the steps since the last one: their figures, and their pace."""

import math
import time
from collections.abc import Sequence

import numpy as np

from jaxtts.data.examples import Batch, Examples
from jaxtts.training.step import Figures


class Meter:
    def __init__(self, examples: Examples) -> None:
        self._padded = next(iter(examples.lengths), None)  # What the buckets are formed on.
        self.note = ""  # The last line, in brief.
        self._reset()

    def _reset(self) -> None:
        self._figures: list[Figures] = []
        self._began, self._waited = time.monotonic(), 0.0
        self.steps = 0

    def add(self, figures: Figures, batches: Sequence[Batch], waited: float) -> None:
        padding = np.array([self._padding(batch) for batch in batches])
        self._figures.append(figures | {"padding_share": padding})
        self._waited += waited
        self.steps += len(batches)

    def _padding(self, batch: Batch) -> float:
        if self._padded is None or self._padded not in batch:
            return 0.0
        return 1 - batch[f"{self._padded}_length"].mean() / max(batch[self._padded].shape[1], 1)

    def read(self) -> dict[str, float]:
        """The means over the steps that were taken. It then starts again."""
        rows = {name: np.concatenate([f[name] for f in self._figures]) for name in self._figures[0]}
        taken, _ = rows.pop("taken"), rows.pop("skipped")
        values = {name: row[taken].mean() for name, row in rows.items() if taken.any()}
        seconds = max(time.monotonic() - self._began, 1e-9)
        values["padding_share"] = rows["padding_share"].mean()
        values["steps_per_second"] = self.steps / seconds
        values["input_wait_share"] = self._waited / seconds
        self.note = (
            f"loss {values.get('loss', math.nan):.4f}, {values['steps_per_second']:.3g} steps/s, "
            f"{values['input_wait_share']:.0%} waiting, {values['padding_share']:.0%} padding"
        )
        self._reset()
        return values
