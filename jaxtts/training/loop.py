"""The one training loop. It knows no model's name."""

import contextlib
import dataclasses
import logging
import math
import time
from pathlib import Path
from typing import NoReturn

import numpy as np

from jaxtts.errors import TrainingError, counted, some
from jaxtts.io.paths import as_path
from jaxtts.progress import progress
from jaxtts.training import devices, hosts, sources
from jaxtts.training.budget import Budget
from jaxtts.training.feed import Feed, update_length
from jaxtts.training.meter import Meter
from jaxtts.training.run import Run
from jaxtts.training.run_writer import RunWriter, explaining, export, holding
from jaxtts.training.signals import deferred_signals
from jaxtts.training.start import AnyPath, Start, check_task, find_start, is_finished, open_start
from jaxtts.training.step import Update
from jaxtts.training.task import Task, TrainConfig
from jaxtts.training.validation import Validator, means

_log = logging.getLogger(__name__)


def train(
    task: Task,
    config: TrainConfig,
    out: AnyPath,
    *,
    init: AnyPath | None = None,
    continue_from: AnyPath | None = None,
) -> int:
    """Trains in the run folder `out`, or resumes there, and returns the last step.

    The model ends up in `out/bundle`. `init` starts a new run from a model's weights.
    `continue_from` also takes the step and the optimisers' moments. After
    `jax.distributed.initialize`, every process makes the same call.

    Raises:
        TrainingError: if `config.max_skips` updates in a row had to be skipped.
    """
    saved = open_start(as_path(out), init, continue_from)
    return run_task(task, config, as_path(out), saved, bool(continue_from), time.monotonic())


def run_task(
    task: Task,
    config: TrainConfig,
    out: Path,
    saved: sources.Saved | None,
    with_moments: bool,
    began: float,
) -> int:
    """`train`, for a command whose minutes started to count at `began` on the monotonic clock."""
    check_task(task, config)
    # A signal takes effect last, when the folder is free again.
    with contextlib.ExitStack() as outer, explaining(out), holding(out) as lock:
        start = find_start(task, config, out, saved, with_moments)
        if is_finished(start, config):
            export(start, start.step, start.state)
            _log.info("%s is finished at step %d. Give more --steps or --minutes.", out, start.step)
            return start.step
        if start.resumes:
            _log.info("%s: resumed from step %d.", task.card.kind, start.step)
        start = start._replace(state=devices.replicate(start.state))  # The host's copy can go.
        loop = _Loop(task, config, start, RunWriter(start, config, lock, began))
        with contextlib.closing(Feed(task, config, start.step)) as feed:
            loop.go(feed, outer.enter_context(deferred_signals()))
        return loop.step


def _join_step(run: Run, config: TrainConfig) -> float:
    """When the late phases join. It is infinite while only the clock can tell."""
    for step in (config.join_step, run.joined_at):
        if step is not None:
            return step
    if not config.join_share:
        return 0
    return round(config.join_share * config.steps) if config.steps else math.inf


class _Loop:
    def __init__(self, task: Task, config: TrainConfig, start: Start, keeper: RunWriter) -> None:
        self.task, self.config, self.start, self.keeper = task, config, start, keeper
        self.run, self.state, self.step = start.run, start.state, start.step
        self.join = _join_step(self.run, config)
        self.update = Update(task, config, joined=self.step > self.join)
        self.validator = Validator(task, task.validation, config.batch_size // config.accumulate)
        self.budget = Budget(keeper.origin + 60 * (config.minutes or math.inf))
        self.meter, self.wants_trace = Meter(task.training), config.profile
        self.most: float = config.steps or math.inf
        self.planned = min(self.run.plans[-1]["steps"], self.most) if self.run.plans else self.most
        if config.minutes is None or self.planned <= self.step:
            self.planned = self.most
        self.proven_at = self.step  # The last step from whose weights a sound step was taken.
        self._announce()
        if not start.resumes:
            keeper.note_best(self.step, self._validate())
            self._save()

    def go(self, feed: Feed, signals: list[int]) -> None:
        with progress(self.task.card.kind) as show:
            while self.step < self.planned:
                if self.step == self.join:
                    self._let_late_phases_join()
                self._advance(feed)
                stopping, is_overdue = self._confer(signals, len(feed.order.sizes))
                self._chores(self.step >= self.planned, stopping, is_overdue)
                if stopping:
                    _log.warning("Stopped and saved at step %d. Run it again to resume.", self.step)
                    return
                if math.isfinite(self.planned):  # With minutes, not until the speed is known.
                    show(self.step, int(self.planned), self.meter.note)
        if self.wants_trace:
            _log.warning("No trace was made, as every update had to compile. Give more --steps.")
        export(self.start, self.step, devices.unreplicate(self.state))

    def _announce(self) -> None:
        config, clips = self.config, len(self.task.training)
        details = self.task.card.kind, devices.describe(), counted(clips, "example")
        _log.info("Training %s on %s, with %s.", *details)
        if clips < config.batch_size:
            _log.warning("Clips repeat to fill each batch of %d.", config.batch_size)
        if config.steps_per_update > (length := update_length(config)):
            _log.warning("An update runs at most %d steps: one length bucket's turn.", length)

    def _let_late_phases_join(self) -> None:
        self.update = Update(self.task, self.config)
        if self.step:
            late = (name for phase in self.task.phases if phase.late for name in phase.optimizers)
            _log.info("From step %d on, also training: %s.", self.step, some(late))
            self.run.joined_at = self.step
            self.budget.forget_speeds()
            unknown = np.full(len(self.task.phases), np.inf, np.float32)  # The losses gain terms.
            self.state = self.state._replace(usual_loss=devices.replicate(unknown))

    def _schedule(self) -> TrainConfig:
        """The settings, with what they leave to the data and the clock filled in."""
        config = self.config
        epoch = config.epoch_steps or max(len(self.task.training) // config.batch_size, 1)
        return dataclasses.replace(config, epoch_steps=epoch, join_step=int(min(self.join, 2**62)))

    def _advance(self, feed: Feed) -> None:
        first, began, bucket = self.step, time.monotonic(), feed.order.bucket(self.step)
        end = min(self.planned, self.join) if first < self.join else self.planned
        placed, batches = feed.take(end - first)
        waited, schedule = time.monotonic() - began, self._schedule()
        rates = [schedule.rate(first + n, self.planned) for n in range(len(batches))]
        is_traced = self.wants_trace and self.budget.has_compiled(bucket)
        with self.keeper.tracing(is_traced):
            self.state, figures = self.update(self.state, first, placed, rates)
        if is_traced:
            self.wants_trace = False
        else:
            self.budget.note_update(bucket, len(batches), time.monotonic() - began)
        self.step += len(batches)
        self.meter.add(figures | {"learning_rate": np.array(rates)}, batches, waited)
        for n in np.flatnonzero(figures["skipped"]).tolist():
            ids = (self.task.training.ids[i] for i in feed.order.indices(first + n))
            values = first + n + 1, figures["loss"][n], figures["gradient_norm"][n]
            clips = some(dict.fromkeys(ids), 4)
            _log.warning("Skipped step %d: loss %.3g, gradient %.3g, on %s.", *values, clips)
        if figures["taken"].any():
            self.proven_at = first + int(np.flatnonzero(figures["taken"])[-1])
        if devices.unreplicate(self.state.skips_in_a_row) >= self.config.max_skips:
            self._give_up(
                f"The loss was not finite, or exploded, {self.config.max_skips} times in a row up "
                f"to step {first + np.flatnonzero(figures['skipped'])[-1] + 1}",
                self._validate(),
            )

    def _has_exploded(self, validation: float) -> bool:
        """One step can be sound, yet so long that it leaves weights with which no other is."""
        best = self.run.best
        return bool(best and not validation < self.config.explosion * max(abs(best["value"]), 1))

    def _give_up(self, cause: str, validation: float) -> NoReturn:
        good = self.keeper.discard_after(
            self.proven_at if self._has_exploded(validation) else self.step
        )
        raise TrainingError(
            f"{cause}. The last good checkpoint is {good}. Run again with a lower --learning_rate."
        )

    def _confer(self, signals: list[int], buckets: int) -> tuple[bool, bool]:
        """Settles what hangs on a clock or a signal. Returns whether to stop, and to save."""
        said = hosts.gathered([*self._replan(buckets), self.keeper.is_overdue, list(signals)])
        planned, join, is_overdue, _ = said[0]
        if planned != self.planned:
            self.planned = planned
            self.run.plans.append({"from_step": self.step, "steps": int(planned)})
        if join != self.join:
            self.join = self.run.joined_at = join
        caught = [number for *_, numbers in said for number in numbers]
        signals.extend(caught)
        return bool(caught), is_overdue

    def _replan(self, buckets: int) -> tuple[float, float]:
        """The last step, and the step at which late phases join, by this process's clock."""
        if self.config.minutes is None or self.step >= self.most:
            return self.planned, self.join
        is_open = self.config.join_step is None and self.run.joined_at is None
        waited = (time.monotonic() - self.keeper.origin) / (60 * self.config.minutes)
        joins = is_open and self.step < self.join and waited >= self.config.join_share
        planned = min(self.budget.replan(self.step, self.planned, buckets), self.most)
        return planned, self.step if joins else self.join

    def _chores(self, last: bool, stopping: bool, is_overdue: bool) -> None:
        config, step = self.config, self.step
        turning = last or step == self.join
        crossed = step // config.log_every > (step - self.meter.steps) // config.log_every
        is_due = is_overdue or step % config.save_every == 0 or step % config.keep_every == 0
        if turning or stopping or crossed:
            skips = {"skipped_steps": devices.unreplicate(self.state.skips)}
            self.keeper.figures(step, "train", self.meter.read() | skips)
            self.keeper.record(now=False)
        is_best = False
        if turning or step % config.validate_every == 0:
            validation = self._validate()
            if last and self._has_exploded(validation):
                self._give_up(f"The run ended at a validation loss of {validation:.3g}", validation)
            is_best = self.keeper.note_best(step, validation)
        if last:
            self.run.finished_at = step
        if turning or stopping or is_best or is_due:
            self._save()

    def _validate(self) -> float:
        """Logs the validation figures and plots, and returns the figure that is watched."""
        began = time.monotonic()
        results = self.validator(self.state.weights, self.step)
        first = next(results)
        figures = means([first.terms, *(result.terms for result in results)])
        self.keeper.figures(self.step, "validation", figures)
        value, present = figures[self.task.watch], self.task.present
        if present and math.isfinite(value) and not self._has_exploded(value):
            self.keeper.media(self.step, lambda: present(first.id, first.arrays))
        # The first validation is mostly compilation, and says little about the later ones.
        share = 1.0 if self.step > self.keeper.saved_at else 0.25
        self.budget.note_chore(
            "validate", self.config.validate_every, share * (time.monotonic() - began)
        )
        return value

    def _save(self) -> None:
        began = time.monotonic()
        self.keeper.save(self.step, devices.unreplicate(self.state))
        self.budget.note_chore("save", self.config.save_every, time.monotonic() - began)
