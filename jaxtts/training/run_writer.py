"""Everything that a running loop writes. Of several processes, the first does it for all."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax

from jaxtts.bundle.bundle import save_kept
from jaxtts.errors import InputError, JaxttsError
from jaxtts.io.lock import Lock, locked
from jaxtts.io.outputs import LOCK, claim_folder
from jaxtts.training import hosts
from jaxtts.training.checkpoints import Checkpoints, to_arrays
from jaxtts.training.logs import Logs
from jaxtts.training.start import Start
from jaxtts.training.step import State
from jaxtts.training.task import TrainConfig

_SIGNS_OF_LOSS = "Gloo", "NCCL", "UNAVAILABLE", "DEADLINE_EXCEEDED"


@contextlib.contextmanager
def holding(out: Path) -> Iterator[Lock | None]:
    """Claims and locks the run folder. Only the first process gets the lock."""
    with contextlib.ExitStack() as stack:
        lock = None
        with hosts.together():
            if hosts.is_first():
                claim_folder(out, "run")
                lock = stack.enter_context(locked(out))
        with hosts.together():
            if not (out / LOCK).exists():
                raise InputError(
                    f"{out} is not the folder that process 0 sees. "
                    "Give --out a gs:// path, or a disk that all the hosts share."
                )
        yield lock


def export(start: Start, step: int, state: State) -> None:
    """Writes the run's bundle. `state` is on the host."""
    with hosts.together():
        if hosts.is_first():
            start.run.bundle(step, to_arrays(state)).save(start.run.folder / "bundle")


class RunWriter:
    def __init__(self, start: Start, config: TrainConfig, lock: Lock | None, began: float) -> None:
        self.run, self._config, self._lock = start.run, config, lock
        self.origin = began - self.run.seconds  # When it would have started, had it never stopped.
        self.checkpoints = Checkpoints(self.run.folder)
        self.saved_at, self._saved_when = start.step, time.monotonic()
        self._logs: Logs | None = None
        with hosts.together():
            if lock:
                self.checkpoints.drop_after(start.step)  # First, since it may free the disk.
                save_kept(self.run.folder, start.kept)
                self.run.begin(start.step, config)
                self._logs = Logs(self.run.folder, start.step if start.resumes else None)

    def figures(self, step: int, group: str, values: Mapping[str, float]) -> None:
        if self._logs:
            self._logs.figures(step, group, values)

    def media(self, step: int, draw: Callable[[], Mapping[str, Any]]) -> None:
        if self._logs:
            self._logs.media(step, draw())

    def tracing(self, wanted: bool) -> contextlib.AbstractContextManager[None]:
        return self._logs.tracing() if wanted and self._logs else contextlib.nullcontext()

    def note_best(self, step: int, value: float) -> bool:
        """Returns whether this step is the best so far."""
        if not value < (self.run.best["value"] if self.run.best else math.inf):
            return False
        self.run.best = {"step": step, "value": value}
        return True

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() - self._saved_when >= 60 * self._config.save_minutes

    def save(self, step: int, state: State) -> None:
        """`state` is on the host. Old checkpoints go only once the new one is whole."""
        with hosts.together():
            if self._lock and self._logs:
                self._lock.check()
                self._logs.flush()
        self.checkpoints.save(step, to_arrays(state))
        self.saved_at, self._saved_when = step, time.monotonic()
        self.record()
        if self._lock:
            config, best = self._config, self.run.best
            marked = best["step"] if best else None, self.run.joined_at
            self.checkpoints.prune(config.keep_last, config.keep_every, marked)

    def record(self, *, now: bool = True) -> None:
        """Without `now`, only if the logs have been written too, which in a bucket is seldom."""
        self.run.seconds = time.monotonic() - self.origin
        if self._lock and self._logs and (now or self._logs.is_flushed):
            self._lock.check()
            self._logs.flush()
            self.run.save()

    def discard_after(self, step: int) -> Path:
        """Drops checkpoints that have diverged, and returns the last one that is left."""
        with hosts.together():
            if self._lock:
                self.checkpoints.drop_after(max(step, self.checkpoints.steps()[0]))
                self.record()
        return self.checkpoints.path(self.checkpoints.steps()[-1])


@contextlib.contextmanager
def explaining(out: Path) -> Iterator[None]:
    """Says what a full disk, a full device or a lost host has cost, and how to go on."""
    try:
        yield
    except OSError as error:
        hosts.desert(error)
        cause = f"{error.filename or out}: {error.strerror or error}."
        raise JaxttsError(f"{cause} {_what_is_kept(out)} Check the disk, and run again.") from None
    except JaxttsError as error:
        if type(error) is JaxttsError:  # Such as a folder that was taken over.
            hosts.desert(error)
        raise
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        hosts.desert(error)
        if "RESOURCE_EXHAUSTED" in str(error):
            raise JaxttsError(
                f"The device ran out of memory. {_what_is_kept(out)} "
                "Run again with --remat, or with a larger --accumulate."
            ) from None
        if jax.process_count() > 1 and any(word in str(error) for word in _SIGNS_OF_LOSS):
            raise JaxttsError(
                f"Another process has stopped. {_what_is_kept(out)} Start them all again."
            ) from None
        raise


def _what_is_kept(out: Path) -> str:
    with contextlib.suppress(OSError):
        if steps := Checkpoints(out).steps():
            return f"The run is kept up to step {steps[-1]}, and only later steps are lost."
    return "No checkpoint was found."
