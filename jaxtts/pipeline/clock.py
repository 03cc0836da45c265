"""The wall time that a voice has used, over all the commands that worked on it."""

import contextlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from jaxtts.io.records import Amount, read_record, write_record

_SECONDS_BETWEEN_WRITES = 2.0
_CLOSING_SECONDS = 15.0  # For assembling, the samples, their scores and the report.
_CLOSING_SHARE = 0.005  # A long run can spare more, which a slow machine or a GPT's samples need.


class _Stored(msgspec.Struct):
    seconds: Amount
    minutes: Amount
    finished: dict[str, Amount]  # The budget at the time, by stage.


class Clock:
    def __init__(self, path: Path, minutes: float | None, default: float, began: float) -> None:
        """Without `minutes`, the budget is the earlier command's, or else the default."""
        stored = _Stored(0.0, default, {})
        if path.exists():
            stored = read_record(path, "clock", "Delete it to count the minutes anew.", _Stored)
        self.minutes = minutes or stored.minutes
        self._path, self._origin, self._finished = path, began - stored.seconds, stored.finished
        self._lock = threading.Lock()

    @property
    def used(self) -> float:
        return time.monotonic() - self._origin

    @property
    def left(self) -> float:
        return 60 * self.minutes - self.used

    @property
    def left_to_train(self) -> float:
        return self.left - max(_CLOSING_SECONDS, _CLOSING_SHARE * 60 * self.minutes)

    def allow_more(self, minutes: float, began: float) -> None:
        """Whatever the budget was, this command has so many minutes."""
        self.minutes, self._finished = (began - self._origin) / 60 + minutes, {}

    def restart(self, minutes: float, began: float) -> None:
        self.minutes, self._origin, self._finished = minutes, began, {}
        self._write()

    def has_finished(self, stage: str) -> bool:
        """Whether the stage ran to its end, and no minutes were added since."""
        return self._finished.get(stage, 0) >= self.minutes

    def finish(self, stage: str) -> None:
        self._finished = self._finished | {stage: max(self.minutes, self._finished.get(stage, 0))}
        self._write()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Writes the time every few seconds, so that even a killed command's time counts."""
        stop = threading.Event()

        def keep_writing() -> None:
            while not stop.wait(_SECONDS_BETWEEN_WRITES):
                with contextlib.suppress(OSError):  # The stages will report a full disk.
                    self._write()

        thread = threading.Thread(target=keep_writing, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self._write()

    def _write(self) -> None:
        with self._lock:
            fields = {"seconds": self.used, "minutes": self.minutes, "finished": self._finished}
            write_record(self._path, "clock", fields)
