"""Everything that a running loop writes. Of several processes, the first does it for all."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from jaxtts.bundle.bundle import save_kept
from jaxtts.errors import InputError
from jaxtts.io.lock import Lock, locked
from jaxtts.io.outputs import LOCK, claim_folder
from jaxtts.training import hosts
from jaxtts.training.checkpoints import Checkpoints, to_arrays
from jaxtts.training.logs import Logs
from jaxtts.training.run import Run
from jaxtts.training.start import Start
from jaxtts.training.step import State
from jaxtts.training.task import TrainConfig


@contextlib.contextmanager
def lock_run_folder(out: Path) -> Iterator[Lock | None]:
    """Claims and locks the run folder. Only the first process gets the lock."""
    with contextlib.ExitStack() as stack:
        lock = None
        with hosts.barrier():
            if hosts.is_first():
                claim_folder(out, "run")
                lock = stack.enter_context(locked(out))
        with hosts.barrier():
            if not (out / LOCK).exists():
                raise InputError(
                    f"{out} is not the folder that process 0 sees. "
                    "Give --out a gs:// path, or a disk that all the hosts share."
                )
        yield lock


def export_bundle(run: Run, step: int, state: State) -> None:
    """`state` is on the host."""
    with hosts.barrier():
        if hosts.is_first():
            run.bundle(step, to_arrays(state)).save(run.folder / "bundle")


class RunWriter:
    """Keeps the checkpoints, the logs and `run.json` in step with each other."""

    def __init__(self, start: Start, config: TrainConfig, lock: Lock | None, began: float) -> None:
        self._run, self._config, self._lock = start.run, config, lock
        self.start_time = began - self._run.seconds  # As if the run had never stopped.
        self._checkpoints = Checkpoints(self._run.folder)
        self.saved_step, self._saved_time = start.step, time.monotonic()
        self.logs: Logs | None = None  # Only the first process has them.
        with hosts.barrier():
            if lock:
                self._checkpoints.drop_after(start.step)  # First, since it may free the disk.
                save_kept(self._run.folder, start.kept)
                self._run.begin(start.step, config)
                self.logs = Logs(self._run.folder, start.step if start.resumes else None)

    @property
    def is_save_due(self) -> bool:
        return time.monotonic() - self._saved_time >= 60 * self._config.save_minutes

    def save(self, step: int, state: State) -> None:
        """`state` is on the host. Old checkpoints go only once the new one is whole."""
        with hosts.barrier():
            self._flush_logs()
        self._checkpoints.save(step, to_arrays(state))
        self.saved_step, self._saved_time = step, time.monotonic()
        self.save_record()
        if self._lock:
            config, best = self._config, self._run.best
            protected = best["step"] if best else None, self._run.joined_at
            self._checkpoints.prune(config.keep_last, config.keep_every, protected)

    def save_record(self) -> None:
        if self._lock:
            self._run.seconds = time.monotonic() - self.start_time
            self._flush_logs()
            self._run.save()

    def discard_after(self, step: int) -> Path:
        """Drops checkpoints that have diverged, and returns the last one that is left."""
        with hosts.barrier():
            if self._lock:
                self._checkpoints.drop_after(max(step, self._checkpoints.steps()[0]))
                self.save_record()
        return self._checkpoints.path(self._checkpoints.steps()[-1])

    def _flush_logs(self) -> None:
        if self._lock and self.logs:
            self._lock.check()
            self.logs.flush()
