"""A run's metrics, plots and sounds: `metrics.jsonl`, TensorBoard events and PNG files."""

import contextlib
import functools
import io
import json
import logging
import math
import struct
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxtts.audio.files import Recording
from jaxtts.audio.writing import write_audio
from jaxtts.data.examples import Batch, Examples
from jaxtts.io.paths import is_remote, upload
from jaxtts.io.privacy import scrub_trace
from jaxtts.io.storage import append, replacing, write_text
from jaxtts.training.history import read_metrics
from jaxtts.workarounds import without_torch

with without_torch():
    from tensorboardX import summary
    from tensorboardX.proto.event_pb2 import Event, SessionLog
    from tensorboardX.record_writer import masked_crc32c

_log = logging.getLogger(__name__)

_SECONDS_BETWEEN_UPLOADS = 30.0
_EVENT_FILE_BYTES = 1 << 20  # In a bucket, where to append is to write it all again.


def media_suffix(item: Any) -> str:
    return ".wav" if isinstance(item, Recording) else ".png"


def save_media(item: Any, stem: Path) -> Path:
    """Writes a recording or a matplotlib figure, and returns its path."""
    path = stem.with_name(stem.name + media_suffix(item))
    if isinstance(item, Recording):
        write_audio(path, item.wave, item.sample_rate)
    else:
        with replacing(path) as partial:
            item.savefig(partial, format="png")
    return path


class Logs:
    """It writes TensorBoard's records itself: tensorboardX's thread hangs on a full disk."""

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
        self._start_events()
        # This makes TensorBoard drop the later steps too.
        self._event(step=last + 1, session_log=SessionLog(status=SessionLog.START))

    def write_metrics(self, step: int, group: str, values: Mapping[str, float]) -> None:
        named = {f"{group}/{name}": float(value) for name, value in values.items()}
        finite = {name: value for name, value in named.items() if math.isfinite(value)}
        line = json.dumps({"step": step} | dict.fromkeys(named) | finite) + "\n"
        self._buffer(self._metrics, line.encode())
        for name, value in finite.items():
            self._event(step=step, summary=summary.scalar(name, value))
        is_due = time.monotonic() - self._flushed_at > _SECONDS_BETWEEN_UPLOADS
        if is_due or not is_remote(self._run):
            self.flush()

    def write_media(self, step: int, items: Mapping[str, Any]) -> None:
        from matplotlib.image import imread

        for name, item in items.items():
            path = save_media(item, self._run / "plots" / f"{name}-{step:07d}")
            if isinstance(item, Recording):
                wave = np.clip(np.nan_to_num(item.wave), -1, 1)
                entry = summary.audio(name, wave, item.sample_rate)
            else:
                pixels = imread(io.BytesIO(path.read_bytes()))[..., :3]
                entry = summary.image(name, pixels, dataformats="HWC")
            self._event(step=step, summary=entry)

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        """Profiles what runs inside."""
        options = jax.profiler.ProfileOptions()
        options.python_tracer_level = 0
        # As it starts and ends, jax 0.7's profiler overwrites a function of TensorFlow's.
        names = vars(sys.modules["tensorflow.python.profiler.trace"])
        restore = functools.partial(names.update, enabled=names["enabled"])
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
        self._event(file_version="brain.Event:2")

    def _event(self, **fields: Any) -> None:
        event = Event(wall_time=time.time(), **fields).SerializeToString()
        for part in (struct.pack("<Q", len(event)), event):
            self._buffer(self._events, part + struct.pack("<I", masked_crc32c(part)))
        self._event_bytes += len(event)

    def _buffer(self, path: Path, data: bytes) -> None:
        self._unwritten[path] = self._unwritten.get(path, b"") + data


class Meter:
    """Averages the metrics and the speed of the steps between two lines of the log."""

    def __init__(self, examples: Examples) -> None:
        self._padded = next(iter(examples.lengths), None)  # What the buckets are formed on.
        self.summary = ""  # The last line, in brief.
        self._reset()

    def _reset(self) -> None:
        self._updates: list[dict[str, np.ndarray]] = []
        self._began, self._waited, self.steps = time.monotonic(), 0.0, 0

    def add(self, metrics: dict[str, np.ndarray], batches: Sequence[Batch], waited: float) -> None:
        padding = np.array([self._padding_share(batch) for batch in batches])
        self._updates.append(metrics | {"padding_share": padding})
        self._waited += waited
        self.steps += len(batches)

    def _padding_share(self, batch: Batch) -> float:
        if self._padded is None or self._padded not in batch:
            return 0.0
        return 1 - batch[f"{self._padded}_length"].mean() / max(batch[self._padded].shape[1], 1)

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
