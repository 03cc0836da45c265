"""A run's metrics, plots and sounds: `metrics.jsonl`, TensorBoard events and PNG files."""

import contextlib
import functools
import importlib
import importlib.util
import json
import logging
import math
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxtts.audio.recording import Recording
from jaxtts.io.paths import is_remote, upload
from jaxtts.io.privacy import scrub_trace
from jaxtts.io.storage import append, replacing, write_text
from jaxtts.training.history import read_metrics

_log = logging.getLogger(__name__)

_SECONDS_BETWEEN_UPLOADS = 30.0
_EVENT_FILE_BYTES = 1 << 20  # In a bucket, where to append is to write it all again.


def media_suffix(item: Any) -> str:
    return ".wav" if isinstance(item, Recording) else ".png"


def save_media(item: Any, stem: Path) -> Path:
    """Writes a recording or a matplotlib figure, and returns its path."""
    path = stem.with_name(stem.name + media_suffix(item))
    with replacing(path) as partial:
        if isinstance(item, Recording):
            partial.write_bytes(Recording(np.nan_to_num(item.wave), item.sample_rate).wav_bytes())
        else:
            item.savefig(partial, format="png")
    return path


def _is_installed(package: str, product: str) -> bool:
    if not (is_installed := bool(importlib.util.find_spec(package))):
        _log.info("%s is not installed, so this run has no %s.", package, product)
    return is_installed


class Logs:
    """An accelerator's image may lack tensorboardX and matplotlib, and training goes on."""

    def __init__(self, run: Path, resumed_at: int | None) -> None:
        """Drops what was logged after the checkpoint that the run resumes from."""
        self._run, self._metrics = run, run / "metrics.jsonl"
        rows, last = read_metrics(run), -1 if resumed_at is None else resumed_at
        reached = max((row["step"] for row in rows), default=0)
        if resumed_at is not None and reached > resumed_at:
            _log.warning("Steps %d to %d were lost, and are taken again.", last + 1, reached)
        write_text(self._metrics, "".join(json.dumps(r) + "\n" for r in rows if r["step"] <= last))
        self._unwritten: dict[Path, bytes] = {}
        self._flushed_at = time.monotonic()
        self.has_plots = _is_installed("matplotlib", "plots or sounds")
        self._has_events = _is_installed("tensorboardX", "TensorBoard events")
        self._start_events()
        self._event("restart", last + 1)

    def write_metrics(self, step: int, group: str, values: Mapping[str, float]) -> None:
        named = {f"{group}/{name}": float(value) for name, value in values.items()}
        finite = {name: value for name, value in named.items() if math.isfinite(value)}
        line = json.dumps({"step": step} | dict.fromkeys(named) | finite) + "\n"
        self._buffer(self._metrics, line.encode())
        for name, value in finite.items():
            self._event("scalar", step, name, value)
        is_due = time.monotonic() - self._flushed_at > _SECONDS_BETWEEN_UPLOADS
        if is_due or not is_remote(self._run):
            self.flush()

    def write_media(self, step: int, items: Mapping[str, Any]) -> None:
        for name, item in items.items():
            path = save_media(item, self._run / "plots" / f"{name}-{step:07d}")
            if isinstance(item, Recording):
                self._event("audio", step, name, path.read_bytes(), item.sample_rate)
            else:
                self._event("image", step, name, path.read_bytes())

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        """Profiles what runs inside."""
        options = jax.profiler.ProfileOptions()
        options.python_tracer_level = 0
        # As it starts and ends, jax 0.7's profiler overwrites a function of TensorFlow's.
        module = sys.modules.get("tensorflow.python.profiler.trace")
        names = vars(module) if module else {}
        restore = functools.partial(names.update, enabled=names.get("enabled"))
        with tempfile.TemporaryDirectory() as scratch:
            with contextlib.ExitStack() as stack:
                stack.callback(restore)
                stack.enter_context(jax.profiler.trace(scratch, profiler_options=options))
                restore()
                yield
            for path in list(Path(scratch).glob("plugins/profile/*/*")):
                scrub_trace(path)
            upload(Path(scratch), self._run / "tensorboard")
        _log.info("The trace is in %s.", self._run / "tensorboard" / "plugins" / "profile")

    @property
    def is_flushed(self) -> bool:
        return not self._unwritten

    def flush(self) -> None:
        while self._unwritten:
            append(*self._unwritten.popitem())
        self._flushed_at = time.monotonic()
        if is_remote(self._run) and self._event_bytes > _EVENT_FILE_BYTES:
            self._start_events()

    def _start_events(self) -> None:
        self._events = self._run / "tensorboard" / f"events.out.tfevents.{time.time():.6f}"
        self._event_bytes = 0
        self._event("file_header")

    def _event(self, kind: str, *fields: Any) -> None:
        """`kind` names a function of `events.py`."""
        if self._has_events:
            record = getattr(importlib.import_module("jaxtts.training.events"), kind)(*fields)
            self._buffer(self._events, record)
            self._event_bytes += len(record)

    def _buffer(self, path: Path, data: bytes) -> None:
        self._unwritten[path] = self._unwritten.get(path, b"") + data


class Meter:
    """Averages the metrics and the speed of the steps between two lines of the log."""

    def __init__(self) -> None:
        self.summary = ""  # The last line, in brief.
        self._reset()

    def _reset(self) -> None:
        self._updates: list[dict[str, np.ndarray]] = []
        self._began, self._waited, self.steps = time.monotonic(), 0.0, 0

    def add(self, metrics: dict[str, np.ndarray], waited: float) -> None:
        self._updates.append(metrics)
        self._waited += waited
        self.steps += len(metrics["taken"])

    def read(self) -> dict[str, float]:
        """The means over the steps that were not skipped. It then starts again."""
        rows = {name: np.concatenate([u[name] for u in self._updates]) for name in self._updates[0]}
        taken, _ = rows.pop("taken"), rows.pop("skipped")
        means = {name: row[taken].mean() for name, row in rows.items() if taken.any()}
        seconds = max(time.monotonic() - self._began, 1e-9)
        means["padding_share"] = rows["padding_share"].mean()
        means["steps_per_second"] = self.steps / seconds
        means["input_wait_share"] = self._waited / seconds
        self.summary = (
            f"loss {means.get('loss', math.nan):.4f}, {means['steps_per_second']:.3g} steps/s, "
            f"{means['input_wait_share']:.0%} waiting, {means['padding_share']:.0%} padding"
        )
        self._reset()
        return means
