"""Turns a deadline into a number of steps, so that the schedule ends when the time does."""

import collections
import math
import statistics
import time

_SAFETY = 0.98
_MIN_CLOSING_SECONDS = 2.0


class Budget:
    """Times the steps and the work between them, and says how many more steps fit."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self.step_seconds: dict[int, collections.deque[float]] = {}  # For each compiled bucket.
        self._compile_seconds = 0.0
        self._overheads: dict[str, tuple[int, float]] = {}

    def record_update(self, bucket: int, steps: int, seconds: float) -> None:
        if bucket in self.step_seconds:
            self.step_seconds[bucket].append(seconds / steps)
        else:  # The first update of each shape is mostly compilation.
            self.step_seconds[bucket] = collections.deque(maxlen=20)
            self._compile_seconds = seconds

    def record_overhead(self, name: str, every: int, seconds: float) -> None:
        """Validation or saving, which recurs `every` so many steps, and once more at the end."""
        self._overheads[name] = every, seconds

    def replan(self, step: int, planned: float, buckets: int) -> float:
        """The step to end at. It is `planned` until that is too late, or a tenth too early."""
        overheads = self._overheads.values()
        left = self._deadline - time.monotonic()
        left -= _MIN_CLOSING_SECONDS + sum(seconds for _, seconds in overheads)
        medians = [statistics.median(times) for times in self.step_seconds.values() if times]
        if not medians:
            return planned if left > 0 else step
        per_step = statistics.mean(medians) + sum(seconds / every for every, seconds in overheads)
        compiling = (buckets - len(self.step_seconds)) * self._compile_seconds
        steps_left = max(left - min(compiling, left / 2), 0) / per_step
        if math.isfinite(planned) and planned - step <= steps_left <= 1.1 * (planned - step) + 10:
            return planned
        return step + int(_SAFETY * steps_left)
