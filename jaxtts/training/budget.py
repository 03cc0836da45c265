"""Turns a deadline into a number of steps, so that the schedule ends when the time does."""

import collections
import math
import statistics
import time

_SAFETY = 0.98
_LEAST_CLOSING_SECONDS = 2.0


class Budget:
    """Watches how long steps and the work between them take, and says how many more fit."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self._step_seconds: dict[int, collections.deque[float]] = {}
        self._compile_seconds = 0.0
        self._chores: dict[str, tuple[int, float]] = {}

    def note_update(self, bucket: int, steps: int, seconds: float) -> None:
        if bucket in self._step_seconds:
            self._step_seconds[bucket].append(seconds / steps)
        else:  # The first update of each shape is mostly compilation.
            self._step_seconds[bucket] = collections.deque(maxlen=20)
            self._compile_seconds = seconds

    def has_compiled(self, bucket: int) -> bool:
        return bucket in self._step_seconds

    def forget_speeds(self) -> None:
        self._step_seconds.clear()

    def note_chore(self, name: str, every: int, seconds: float) -> None:
        """Validation or saving, which recurs `every` so many steps, and once more at the end."""
        self._chores[name] = every, seconds

    def replan(self, step: int, planned: float, buckets: int) -> float:
        """The step to end at. It is `planned` until that is too late, or a tenth too early."""
        left = self._deadline - time.monotonic()
        left -= _LEAST_CLOSING_SECONDS + sum(cost for _, cost in self._chores.values())
        speeds = [statistics.median(times) for times in self._step_seconds.values() if times]
        if not speeds:
            return planned if left > 0 else step
        per_step = statistics.mean(speeds) + sum(cost / n for n, cost in self._chores.values())
        compiling = (buckets - len(self._step_seconds)) * self._compile_seconds
        fit = max(left - min(compiling, left / 2), 0) / per_step
        if math.isfinite(planned) and planned - step <= fit <= 1.1 * (planned - step) + 10:
            return planned
        return step + int(_SAFETY * fit)
