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
from jaxtts.training import devices, hosts
from jaxtts.training.budget import Budget
from jaxtts.training.feed import Feed, update_length
from jaxtts.training.interruptions import deferred_signals, explain_failures
from jaxtts.training.logs import Meter
from jaxtts.training.run import Run
from jaxtts.training.run_writer import RunWriter, export_bundle, lock_run_folder
from jaxtts.training.sources import SavedModel
from jaxtts.training.start import (
    AnyPath,
    Start,
    check_task,
    find_start,
    is_finished,
    open_initial_model,
)
from jaxtts.training.step import Metrics, Update, without_weights
from jaxtts.training.task import Task, TrainConfig
from jaxtts.training.validation import Validator, mean_terms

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
    saved = open_initial_model(as_path(out), init, continue_from)
    return run_task(task, config, as_path(out), saved, bool(continue_from), time.monotonic())


def run_task(
    task: Task,
    config: TrainConfig,
    out: Path,
    saved: SavedModel | None,
    continues: bool,
    began: float,
) -> int:
    """`train`, for a command whose minutes started to count at `began` on the monotonic clock."""
    check_task(task, config)
    # Signals are held on the outer stack, so that one takes effect when the folder is free again.
    with contextlib.ExitStack() as outer, explain_failures(out), lock_run_folder(out) as lock:
        start = find_start(task, config, out, saved, continues)
        if is_finished(start, config):
            export_bundle(start.run, start.step, start.state)
            _log.info("%s is finished at step %d. Give more --steps or --minutes.", out, start.step)
            return start.step
        if start.resumes:
            _log.info("%s: resumed from step %d.", task.card.kind, start.step)
        start = start._replace(state=devices.replicate(start.state))  # The host's copy can go.
        task = without_weights(task)
        loop = _Loop(task, config, start, RunWriter(start, config, lock, began))
        with contextlib.closing(Feed(task, config, start.step)) as feed:
            loop.train(feed, outer.enter_context(deferred_signals()))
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
    def __init__(self, task: Task, config: TrainConfig, start: Start, writer: RunWriter) -> None:
        self.task, self.config, self.writer, self.logs = task, config, writer, writer.logs
        self.run, self.state, self.step = start.run, start.state, start.step
        self.join_step = _join_step(self.run, config)
        self.update = Update(task, config, joined=self.step > self.join_step)
        self.validator = Validator(task, task.validation, config.batch_size // config.accumulate)
        self.budget = Budget(writer.start_time + 60 * (config.minutes or math.inf))
        self.meter, self.wants_trace = Meter(), config.profile
        self.max_steps: float = config.steps or math.inf
        self.end_step = self.max_steps  # With minutes, it follows the clock.
        if config.minutes and self.run.plans and self.run.plans[-1]["steps"] > self.step:
            self.end_step = min(self.run.plans[-1]["steps"], self.max_steps)
        self.last_good_step = self.step  # The last whose weights gave a step that was not skipped.
        self._announce()
        if not start.resumes:
            self.run.update_best(self.step, self._validate())
            self._save()

    def train(self, feed: Feed, signals: list[int]) -> None:
        with progress(self.task.card.kind) as show:
            while self.step < self.end_step:
                if self.step == self.join_step:
                    self._join_late_phases()
                self._run_update(feed)
                stopping, is_save_due = self._synchronize(signals, len(feed.order.sizes))
                self._log_validate_and_save(stopping, is_save_due)
                if stopping:
                    _log.warning("Stopped and saved at step %d. Run it again to resume.", self.step)
                    return
                if math.isfinite(self.end_step):  # With minutes, not until the speed is known.
                    show(self.step, int(self.end_step), self.meter.summary)
        if self.wants_trace:
            _log.warning("No trace was made, as every update had to compile. Give more --steps.")
        export_bundle(self.run, self.step, devices.unreplicate(self.state))

    def _announce(self) -> None:
        config, clips = self.config, len(self.task.training)
        details = self.task.card.kind, devices.describe(), counted(clips, "example")
        _log.info("Training %s on %s, with %s.", *details)
        if clips < config.batch_size:
            _log.warning("Clips repeat to fill each batch of %d.", config.batch_size)
        if config.steps_per_update > (length := update_length(config)):
            _log.warning("An update runs at most %d steps: one length bucket's turn.", length)

    def _join_late_phases(self) -> None:
        self.update = Update(self.task, self.config)
        if self.step:
            late = (name for phase in self.task.phases if phase.late for name in phase.optimizers)
            _log.info("From step %d on, also training: %s.", self.step, some(late))
            self.run.joined_at = self.step
            self.budget.step_seconds.clear()
            unknown = np.full(len(self.task.phases), np.inf, np.float32)  # The losses gain terms.
            self.state = self.state._replace(usual_loss=devices.replicate(unknown))

    def _learning_rates(self, count: int) -> list[float]:
        """For the next steps. The data and the clock fill in what the settings leave open."""
        config, join_step = self.config, int(min(self.join_step, 2**62))
        epoch_steps = config.epoch_steps or max(len(self.task.training) // config.batch_size, 1)
        schedule = dataclasses.replace(config, epoch_steps=epoch_steps, join_step=join_step)
        return [schedule.rate(self.step + n, self.end_step) for n in range(count)]

    def _run_update(self, feed: Feed) -> None:
        first, began, bucket = self.step, time.monotonic(), feed.order.bucket(self.step)
        end = min(self.end_step, self.join_step) if first < self.join_step else self.end_step
        on_devices, padding_shares = feed.take(first)
        count = int(min(end - first, len(padding_shares)))
        waited, rates = time.monotonic() - began, self._learning_rates(count)
        is_traced = self.wants_trace and bucket in self.budget.step_seconds
        with self.logs.tracing() if is_traced and self.logs else contextlib.nullcontext():
            self.state, metrics = self.update(self.state, first, on_devices, rates)
        if is_traced:
            self.wants_trace = False
        else:
            self.budget.record_update(bucket, count, time.monotonic() - began)
        self.step += count
        metrics |= {"learning_rate": np.array(rates), "padding_share": padding_shares[:count]}
        self.meter.add(metrics, waited)
        self._check_skips(first, metrics, feed)

    def _check_skips(self, first: int, metrics: Metrics, feed: Feed) -> None:
        """Reports each skipped step of the update that began at `first`, and ends a lost run."""
        skipped = np.flatnonzero(metrics["skipped"]).tolist()
        for n in skipped:
            ids = (self.task.training.ids[i] for i in feed.order.indices(first + n))
            values = first + n + 1, metrics["loss"][n], metrics["gradient_norm"][n]
            clips = some(dict.fromkeys(ids), 4)
            _log.warning("Skipped step %d: loss %.3g, gradient %.3g, on %s.", *values, clips)
        if metrics["taken"].any():
            self.last_good_step = first + int(np.flatnonzero(metrics["taken"])[-1])
        if devices.unreplicate(self.state.skips_in_a_row) >= self.config.max_skips:
            cause = f"The loss was not finite, or exploded, {self.config.max_skips} times in a row"
            self._give_up(f"{cause} up to step {first + skipped[-1] + 1}", self._validate())

    def _has_exploded(self, validation: float) -> bool:
        """A step can pass the guard, yet be so long that it ruins the weights."""
        best = self.run.best
        return bool(best and not validation < self.config.explosion * max(abs(best["value"]), 1))

    def _give_up(self, cause: str, validation: float) -> NoReturn:
        step = self.last_good_step if self._has_exploded(validation) else self.step
        good = self.writer.discard_after(step)
        raise TrainingError(
            f"{cause}. The last good checkpoint is {good}. Run again with a lower --learning_rate."
        )

    def _synchronize(self, signals: list[int], buckets: int) -> tuple[bool, bool]:
        """Every process follows the first one's clock, and gets any process's signals.

        Returns whether to stop, and whether the clock asks for a save.
        """
        votes = hosts.all_gather([*self._replan(buckets), self.writer.is_save_due, list(signals)])
        end_step, join_step, is_save_due, _ = votes[0]
        if end_step != self.end_step:
            self.end_step = end_step
            self.run.plans.append({"from_step": self.step, "steps": int(end_step)})
        if join_step != self.join_step:
            self.join_step = self.run.joined_at = join_step
        caught = [number for *_, numbers in votes for number in numbers]
        signals.extend(caught)
        return bool(caught), is_save_due

    def _replan(self, buckets: int) -> tuple[float, float]:
        """The last step, and the step at which late phases join, by this process's clock."""
        config = self.config
        if config.minutes is None or self.step >= self.max_steps:
            return self.end_step, self.join_step
        is_undecided = config.join_step is None and self.run.joined_at is None
        share_spent = (time.monotonic() - self.writer.start_time) / (60 * config.minutes)
        joins_now = is_undecided and self.step < self.join_step and share_spent >= config.join_share
        end_step = min(self.budget.replan(self.step, self.end_step, buckets), self.max_steps)
        return end_step, self.step if joins_now else self.join_step

    def _log_validate_and_save(self, stopping: bool, is_save_due: bool) -> None:
        """Does whichever is due. All three are, at the end and before late phases join."""
        config, step, is_last = self.config, self.step, self.step >= self.end_step
        all_due = is_last or step == self.join_step
        is_log_due = step // config.log_every > (step - self.meter.steps) // config.log_every
        if all_due or stopping or is_log_due:
            metrics = self.meter.read() | {"skipped_steps": devices.unreplicate(self.state.skips)}
            if self.logs:
                self.logs.write_metrics(step, "train", metrics)
                if self.logs.is_flushed:  # In a bucket, that is seldom.
                    self.writer.save_record()
        is_best = False
        if all_due or step % config.validate_every == 0:
            validation = self._validate()
            if is_last and self._has_exploded(validation):
                self._give_up(f"The run ended at a validation loss of {validation:.3g}", validation)
            is_best = self.run.update_best(step, validation)
        if is_last:
            self.run.finished_at = step
        is_save_due |= step % config.save_every == 0 or step % config.keep_every == 0
        if all_due or stopping or is_best or is_save_due:
            self._save()

    def _validate(self) -> float:
        """Logs the validation metrics and plots, and returns the metric that is watched."""
        began = time.monotonic()
        results = self.validator(self.state.weights, self.step)
        first = next(results)
        metrics = mean_terms([first.terms, *(result.terms for result in results)])
        value = metrics[self.task.watch]
        if self.logs:
            self.logs.write_metrics(self.step, "validation", metrics)
            is_sound = math.isfinite(value) and not self._has_exploded(value)
            if self.task.present and self.logs.has_plots and is_sound:
                self.logs.write_media(self.step, self.task.present(first.id, first.arrays))
        # The first validation is mostly compilation, and says little about the later ones.
        seconds = (time.monotonic() - began) * (1 if self.step > self.writer.saved_step else 0.25)
        self.budget.record_overhead("validate", self.config.validate_every, seconds)
        return value

    def _save(self) -> None:
        began = time.monotonic()
        self.writer.save(self.step, devices.unreplicate(self.state))
        self.budget.record_overhead("save", self.config.save_every, time.monotonic() - began)
