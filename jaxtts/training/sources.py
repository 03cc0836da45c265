"""Reads a model from wherever one is kept: a bundle, a run, or one of a run's checkpoints."""

import dataclasses
import logging
from pathlib import Path

from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.weights import first_misfit
from jaxtts.errors import InputError
from jaxtts.training.checkpoints import Arrays, Checkpoints, from_arrays, to_arrays, under
from jaxtts.training.run import Run
from jaxtts.training.step import State
from jaxtts.training.task import Task

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Saved:
    """A model. If it came from a run, also the run, the step, and all of its checkpoint."""

    bundle: Bundle
    run: Run | None = None
    step: int = 0
    arrays: Arrays = dataclasses.field(default_factory=dict)


def open_model(path: Path) -> Saved:
    """`path` is a bundle, a run, `RUN/checkpoints/STEP` or `RUN/checkpoints/best`."""
    if (path / "bundle.json").exists() or (path / "weights.safetensors").exists():
        return Saved(Bundle.load(path))
    if (path / "run.json").exists():
        run, newest = Run.load(path), Checkpoints(path).newest()
        if newest is None:  # Checkpoints are large, and get deleted.
            return Saved(Bundle.load(path / "bundle"))
        step, arrays = newest
    elif (path.absolute().parent.parent / "run.json").exists():
        run = Run.load(path.absolute().parent.parent)
        checkpoints = Checkpoints(run.folder)
        kept = {str(step): step for step in checkpoints.steps()}
        kept |= {"best": run.best["step"]} if run.best else {}
        if path.name not in kept:
            raise InputError(f"There is no checkpoint {path}. Choose from: {', '.join(kept)}.")
        step, arrays = kept[path.name], checkpoints.restore(kept[path.name])
    else:
        problem = "holds no model" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give a bundle, a run or RUN/checkpoints/STEP.")
    return Saved(run.bundle(step, arrays), run, step, arrays)


def started_from(saved: Saved, task: Task, fresh: State) -> State:
    """A fresh state with the saved weights, for `--init`."""
    _check_same_meaning(saved.bundle, task)
    main, *helpers = task.networks
    if misfit := first_misfit(saved.bundle.weights, fresh.weights[main]):
        raise InputError(f"{saved.bundle.source} has another size: {misfit}. Use its settings.")
    taken = {n: x for n, x in saved.bundle.weights.items() if not n.startswith(task._measured)}
    weights, new = fresh.weights | {main: fresh.weights[main] | taken}, []
    for name in helpers:
        found = under(f"weights/{name}/", saved.arrays)
        if first_misfit(found, weights[name]):
            new.append(name)
        else:
            weights[name] = found
    fresh_parts = ", ".join([*new, "the step", "the schedule"])
    _log.info("Took the weights of %s. Starting fresh: %s.", saved.bundle.source, fresh_parts)
    return fresh._replace(weights=weights)


def continued_from(saved: Saved, task: Task, fresh: State) -> State:
    """The saved weights and moments, for `--continue-from`."""
    source = saved.bundle.source
    if saved.run is None:
        raise InputError(f"{source} holds no optimiser moments. Give its run, or use --init.")
    _check_same_meaning(saved.bundle, task)
    _log.info("Continuing from step %d of %s.", saved.step, source)
    return restored(saved.arrays, fresh, source)


def restored(arrays: Arrays, fresh: State, source: str) -> State:
    if misfit := first_misfit(arrays, to_arrays(fresh)):
        raise InputError(f"{source} has another size: {misfit}. Use its settings.")
    return from_arrays(arrays, fresh)._replace(skips_in_a_row=fresh.skips_in_a_row)


def _check_same_meaning(bundle: Bundle, task: Task) -> None:
    """Weights of the right shape may still be for other mels, or for other symbols."""
    old, new = bundle.card, task.card
    bundle.check_kind(new.kind)
    if old.audio and new.audio:
        new.audio.check_same(old.audio, f"This run and {bundle.source}")
    if old.symbols and new.symbols and new.symbols.names[: len(old.symbols)] != old.symbols.names:
        raise InputError(f"{bundle.source} numbers its symbols differently. Use its table.")
