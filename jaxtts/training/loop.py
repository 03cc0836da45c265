"""The one training loop. It knows no model's name."""

import contextlib
import dataclasses
import logging
import math
import os
import time
from pathlib import Path
from typing import NoReturn

import numpy as np

from jaxtts.data.order import BLOCK_STEPS
from jaxtts.data.stream import stream
from jaxtts.errors import InputError, TrainingError, some
from jaxtts.progress import progress
from jaxtts.storage import claim_folder
from jaxtts.training import devices, sources
from jaxtts.training.budget import Budget
from jaxtts.training.checkpoints import Checkpoints, to_arrays
from jaxtts.training.logs import Logs
from jaxtts.training.run import Run
from jaxtts.training.signals import deferred_signals
from jaxtts.training.step import Figures, State, Update, batch_order, first_state
from jaxtts.training.task import Task, TrainConfig
from jaxtts.training.validation import Validator, means

_log = logging.getLogger(__name__)

_Path = str | os.PathLike[str]


def train(
    task: Task,
    config: TrainConfig,
    out: _Path,
    *,
    init: _Path | None = None,
    continue_from: _Path | None = None,
) -> int:
    """Trains in the run folder `out`, or resumes there, and returns the last step.

    The model ends up in `out/bundle`. `init` starts a new run from a model's weights.
    `continue_from` also takes the step and the optimisers' moments.

    Raises:
        TrainingError: if `config.max_skips` updates in a row had to be skipped.
    """
    saved = open_start(Path(out), init, continue_from)
    return run_task(task, config, Path(out), saved, bool(continue_from), time.monotonic())


def open_start(out: Path, init: _Path | None, continue_from: _Path | None) -> sources.Saved | None:
    """The model that a new run starts from. A run that resumes needs none."""
    if init and continue_from:
        raise InputError("--init and --continue-from both say where to start. Give only one.")
    source = init or continue_from
    return sources.open_model(Path(source)) if source and not Checkpoints(out).steps() else None


def run_task(
    task: Task,
    config: TrainConfig,
    out: Path,
    saved: sources.Saved | None,
    with_moments: bool,
    began: float,
) -> int:
    """`train`, for a command whose minutes started to count at `began` on the monotonic clock."""
    devices.check_batch_size(config.batch_size)
    if not len(task.training) or not len(task.validation):
        raise InputError("The task has no examples to train or validate on. Give it some.")
    if (config.join_step or config.join_share) and not any(phase.late for phase in task.phases):
        raise InputError(
            "No phase of this model joins late. Leave out --join_step and --join_share."
        )
    claim_folder(out, "run")
    run, old = Run.of(out, task, config), Run.find(out)
    state, step = first_state(task), 0
    newest = Checkpoints(out).newest() if old else None
    if old and newest:
        old.check_same_model(run)
        run, (step, arrays) = old, newest
        state = sources.restored(arrays, state, str(out))
        if _is_finished(run, step, config):
            run.bundle(step, arrays).save(out / "bundle")
            _log.info("%s is finished at step %d. Give more --steps or --minutes.", out, step)
            return step
        _log.info("%s: resumed from step %d.", task.card.kind, step)
    elif old and (out / "bundle").exists():
        raise InputError(
            f"{out} has a model but no checkpoints, so it cannot resume. "
            f"Choose a new --out, and add --init {out}."
        )
    elif saved and with_moments:
        state, step = sources.continued_from(saved, task, state), saved.step
        run.joined_at = saved.run.joined_at if saved.run else None
        if config.steps is not None and config.steps <= step:
            raise InputError(f"{saved.bundle.source} is at step {step}. Give more --steps.")
    elif saved:
        state = sources.started_from(saved, task, state)
    run.begin(step, config)
    with contextlib.closing(Logs(out, step if newest else None)) as logs:
        return _Loop(task, config, run, logs, state, step, began - run.seconds).go(not newest)


def _is_finished(run: Run, step: int, config: TrainConfig) -> bool:
    if config.steps is not None and step >= config.steps:
        return True
    spent = run.config["minutes"] or run.seconds / 60
    return run.finished_at == step and config.minutes is not None and config.minutes <= spent


def _join_step(run: Run, config: TrainConfig) -> float:
    """When the late phases join. It is infinite while only the clock can tell."""
    for step in (config.join_step, run.joined_at):
        if step is not None:
            return step
    if not config.join_share:
        return 0
    return round(config.join_share * config.steps) if config.steps else math.inf


class _Loop:
    def __init__(
        self,
        task: Task,
        config: TrainConfig,
        run: Run,
        logs: Logs,
        state: State,
        step: int,
        origin: float,  # When the run would have started, had it never stopped.
    ) -> None:
        self.task, self.config, self.run, self.logs = task, config, run, logs
        self.state, self.step, self.origin = devices.replicate(state), step, origin
        self.length = min(config.steps_per_update, BLOCK_STEPS)
        self.order, self.join = batch_order(task, config), _join_step(run, config)
        self.update = Update(task, config, self.length, joined=step > self.join)
        self.validator = Validator(task, task.validation, config.batch_size)
        self.checkpoints = Checkpoints(run.folder)
        self.budget = Budget(origin + 60 * (config.minutes or math.inf), len(self.order.sizes))
        self.most: float = config.steps or math.inf
        self.planned = min(run.plans[-1]["steps"], self.most) if run.plans else self.most
        if config.minutes is None or self.planned <= step:
            self.planned = self.most
        self.proven_at = step  # The last step from whose weights a sound step was taken.
        self.unlogged: list[Figures] = []
        self.logged_at, self.saved_at, self.note = time.monotonic(), step, ""

    def go(self, is_new: bool) -> int:
        self._announce()
        self.checkpoints.drop_after(self.step)
        if self.run.best and self.run.best["step"] not in self.checkpoints.steps():
            self.run.best = None
        if is_new:
            self._note_best(self._validate())
            self._save()
        batches = stream(self.task.training, self.order, self.step, ahead=self.length)
        with (
            contextlib.closing(batches),
            deferred_signals() as signals,
            progress(self.task.card.kind) as show,
        ):
            while self.step < self.planned and not signals:
                if self.step == self.join:
                    self._let_late_phases_join()
                self._advance([next(batches) for _ in range(self._steps_to_take())])
                self._replan()
                self._chores(last=self.step >= self.planned, stopping=bool(signals))
                if math.isfinite(self.planned):  # With minutes, not until the speed is known.
                    show(self.step, int(self.planned), self.note)
            if signals:
                self._chores(last=False, stopping=True)
                _log.warning("Stopped and saved at step %d. Run it again to resume.", self.step)
        self.run.bundle(self.step, self._arrays()).save(self.run.folder / "bundle")
        return self.step

    def _announce(self) -> None:
        config, clips = self.config, len(self.task.training)
        _log.info(
            "Training %s on %s, with %d clips.", self.task.card.kind, devices.describe(), clips
        )
        if clips < config.batch_size:
            _log.warning("Clips repeat to fill each batch of %d.", config.batch_size)
        if config.steps_per_update > self.length:
            _log.warning("An update runs at most %d steps: one length bucket's turn.", self.length)

    def _steps_to_take(self) -> int:
        """An update stops where the bucket changes, where a chore is due, and at the end."""
        config = self.config
        periods = BLOCK_STEPS, config.validate_every, config.save_every, config.keep_every
        room = (period - self.step % period for period in periods)
        end = min(self.planned, self.join) if self.step < self.join else self.planned
        return int(min(self.length, end - self.step, *room))

    def _let_late_phases_join(self) -> None:
        self.update = Update(self.task, self.config, self.length)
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

    def _advance(self, batches: list) -> None:
        first, began = self.step, time.monotonic()
        schedule = self._schedule()
        rates = [schedule.rate(first + n, self.planned) for n in range(len(batches))]
        self.state, figures = self.update(self.state, first, batches, rates)
        self.budget.note_update(self.order.bucket(first), len(batches), time.monotonic() - began)
        self.step += len(batches)
        self.unlogged.append(figures | {"learning_rate": np.array(rates)})
        for n in np.flatnonzero(figures["skipped"]):
            clips = some(dict.fromkeys(self.task.training.ids[i] for i in batches[n]["index"]), 4)
            values = first + n + 1, figures["loss"][n], figures["gradient_norm"][n], clips
            _log.warning("Skipped step %d: loss %.3g, gradient %.3g, on %s.", *values)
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
        if self._has_exploded(validation):
            self.checkpoints.drop_after(max(self.proven_at, self.checkpoints.steps()[0]))
        self._record()
        good = self.checkpoints.path(self.checkpoints.steps()[-1])
        raise TrainingError(
            f"{cause}. The last good checkpoint is {good}. Run again with a lower --learning_rate."
        )

    def _replan(self) -> None:
        if self.config.minutes is None or self.step >= self.most:
            return
        is_open = self.config.join_step is None and self.run.joined_at is None
        waited = (time.monotonic() - self.origin) / (60 * self.config.minutes)
        if is_open and self.step < self.join and waited >= self.config.join_share:
            self.join = self.run.joined_at = self.step
        planned = min(self.budget.replan(self.step, self.planned), self.most)
        if planned != self.planned:
            self.planned = planned
            self.run.plans.append({"from_step": self.step, "steps": int(planned)})

    def _chores(self, *, last: bool, stopping: bool) -> None:
        config = self.config
        since = self.step - sum(len(figures["taken"]) for figures in self.unlogged)
        crossed = self.step // config.log_every > since // config.log_every
        turning = last or self.step == self.join
        if self.unlogged and (turning or stopping or crossed):
            self._log_figures()
        if self.step == self.saved_at:
            return
        is_best = False
        if turning or self.step % config.validate_every == 0:
            validation = self._validate()
            if last and self._has_exploded(validation):
                self._give_up(f"The run ended at a validation loss of {validation:.3g}", validation)
            is_best = self._note_best(validation)
        if last:
            self.run.finished_at = self.step
        is_due = self.step % config.save_every == 0 or self.step % config.keep_every == 0
        if turning or stopping or is_best or is_due:
            self._save()

    def _log_figures(self) -> None:
        """The means since the last line, over the steps that were taken."""
        rows = {name: np.concatenate([f[name] for f in self.unlogged]) for name in self.unlogged[0]}
        taken, _ = rows.pop("taken"), rows.pop("skipped")
        values = {name: row[taken].mean() for name, row in rows.items() if taken.any()}
        values["skipped_steps"] = devices.unreplicate(self.state.skips)
        values["steps_per_second"] = len(taken) / (time.monotonic() - self.logged_at)
        self.logs.figures(self.step, "train", values)
        self.note = f"loss {values.get('loss', math.nan):.4f}"
        self.unlogged, self.logged_at = [], time.monotonic()
        self._record()

    def _validate(self) -> float:
        """Logs the validation figures and plots, and returns the figure that is watched."""
        began = time.monotonic()
        results = self.validator(self.state.weights, self.step)
        first = next(results)
        figures = means([first.terms, *(result.terms for result in results)])
        self.logs.figures(self.step, "validation", figures)
        value = figures[self.task.watch]
        if self.task.present and math.isfinite(value) and not self._has_exploded(value):
            self.logs.media(self.step, self.task.present(first.id, first.arrays))
        # The first validation is mostly compilation, and says little about the later ones.
        share = 1.0 if self.step > self.saved_at else 0.25
        self.budget.note_chore(
            "validate", self.config.validate_every, share * (time.monotonic() - began)
        )
        return value

    def _note_best(self, value: float) -> bool:
        """Returns whether this step is the best so far."""
        if not value < (self.run.best["value"] if self.run.best else math.inf):
            return False
        self.run.best = {"step": self.step, "value": value}
        return True

    def _arrays(self) -> dict[str, np.ndarray]:
        return to_arrays(devices.unreplicate(self.state))

    def _save(self) -> None:
        began, config, best = time.monotonic(), self.config, self.run.best
        self.checkpoints.save(self.step, self._arrays())
        self.saved_at = self.step
        self.logs.flush()
        self._record()
        marked = best["step"] if best else None, self.run.joined_at
        self.checkpoints.prune(config.keep_last, config.keep_every, marked)
        self.budget.note_chore("save", config.save_every, time.monotonic() - began)

    def _record(self) -> None:
        self.run.seconds = time.monotonic() - self.origin
        self.run.save()
