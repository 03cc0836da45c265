"""Where a run begins: fresh, from another model, or at its last good checkpoint."""

import dataclasses
import logging
import os
from pathlib import Path
from typing import NamedTuple

from jaxtts.bundle.bundle import Bundle
from jaxtts.config import parse
from jaxtts.errors import InputError
from jaxtts.io.paths import as_path
from jaxtts.io.storage import digest
from jaxtts.training import devices, hosts
from jaxtts.training.checkpoints import Checkpoints
from jaxtts.training.run import Run
from jaxtts.training.sources import (
    SavedModel,
    continue_state,
    init_state,
    open_model,
    restore_state,
)
from jaxtts.training.step import State, first_state
from jaxtts.training.task import Task, TrainConfig
from jaxtts.training.warm_start import kept_models

_log = logging.getLogger(__name__)

AnyPath = str | os.PathLike[str]


class Start(NamedTuple):
    run: Run
    state: State
    step: int
    resumes: bool
    kept: tuple[Bundle, ...] = ()  # The earlier models that a new run is to store.


def open_initial_model(
    out: Path, init: AnyPath | None, continue_from: AnyPath | None
) -> SavedModel | None:
    """The model that a new run starts from. A run that resumes needs none."""
    if init and continue_from:
        raise InputError("--init and --continue-from both say where to start. Give only one.")
    source = init or continue_from
    return open_model(as_path(source)) if source and not Checkpoints(out).steps() else None


def check_task(task: Task, config: TrainConfig) -> None:
    devices.check_batch_size(config.batch_size, config.accumulate)
    if not len(task.training) or not len(task.validation):
        raise InputError("The task has no examples to train or validate on. Give it some.")
    if (config.join_step or config.join_share) and not any(phase.late for phase in task.phases):
        raise InputError(
            "No phase of this model joins late. Leave out --join_step and --join_share."
        )


def find_start(
    task: Task, config: TrainConfig, out: Path, saved: SavedModel | None, continues: bool
) -> Start:
    """It writes nothing, and returns only when every process has found the same."""
    with hosts.barrier():
        start = _read_start(task, config, out, saved, continues)
    summary = {
        "settings": digest(dataclasses.asdict(config)),
        "data": digest(task.data),
        "last checkpoint": start.step,
    }
    summaries = hosts.all_gather(summary)
    if differing := [key for key in summary if any(s[key] != summary[key] for s in summaries)]:
        raise InputError(
            f"The processes differ in their {' and '.join(differing)}. "
            "Give each the same command, on the same folders."
        )
    return start


def _read_start(
    task: Task, config: TrainConfig, out: Path, saved: SavedModel | None, continues: bool
) -> Start:
    run, old, checkpoints = Run.new(out, task, config), Run.find(out), Checkpoints(out)
    state, step = first_state(task), 0
    if old and (newest := checkpoints.newest()):
        old.check_same_model(run)
        step, arrays = newest
        if old.best and (old.best["step"] > step or old.best["step"] not in checkpoints.steps()):
            old.best = None
        return Start(old, restore_state(arrays, state, str(out)), step, True)
    if old and (out / "bundle").exists():
        raise InputError(
            f"{out} has a model but no checkpoints, so it cannot resume. "
            f"Choose a new --out, and add --init {out}."
        )
    if not old and checkpoints.steps():
        raise InputError(
            f"{out} has checkpoints but no run.json. Put it back, or choose a new --out."
        )
    if saved and continues:
        state, step = continue_state(saved, task, state), saved.step
        run.joined_at = saved.run.joined_at if saved.run else None
        if config.steps is not None and config.steps <= step:
            raise InputError(f"{saved.bundle.source} is at step {step}. Give more --steps.")
    elif saved:
        state = init_state(saved, task, state)
    kept = kept_models(saved.bundle, task) if saved else ()
    run.kept = len(kept)
    return Start(run, state, step, False, kept)


def is_finished(start: Start, config: TrainConfig) -> bool:
    run, step = start.run, start.step
    if not start.resumes:
        return False
    if config.steps is not None and step >= config.steps:
        return True
    spent = parse("minutes", run.config.get("minutes"), float | None) or run.seconds / 60
    return run.finished_at == step and config.minutes is not None and config.minutes <= spent
