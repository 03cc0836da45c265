"""Reads a model from wherever one is kept, and starts a run from it."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
import optax

from jaxtts.bundle.arrays import Arrays, first_mismatch, strip_prefix
from jaxtts.bundle.bundle import Bundle, Moments, Training
from jaxtts.errors import InputError
from jaxtts.io.paths import fetched, is_remote
from jaxtts.legacy.convert import convert
from jaxtts.training.checkpoints import Checkpoints, from_arrays, to_arrays
from jaxtts.training.run import Run
from jaxtts.training.step import State
from jaxtts.training.task import Task
from jaxtts.training.warm_start import extend_weights

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """A model, and whatever training state was stored with it."""

    bundle: Bundle
    run: Run | None = None
    step: int = 0
    arrays: Arrays = dataclasses.field(default_factory=dict)  # All of a run's checkpoint.
    training: Training = Training()  # From a PyTorch checkpoint.

    @property
    def helper_names(self) -> list[str]:
        in_run = {key.split("/")[1] for key in self.arrays if key.startswith("weights/")}
        return sorted({*self.training.helpers, *in_run} - {self.run.network if self.run else ""})

    def helper(self, name: str) -> Arrays:
        """The weights of a network that only training needs. They may be missing."""
        return self.training.helpers.get(name) or strip_prefix(f"weights/{name}/", self.arrays)


def open_model(path: Path, whole: bool = True) -> SavedModel:
    """`path` is a bundle, a run, `RUN/checkpoints/STEP` or `best`, or a PyTorch file.

    Without `whole`, what only training needs may be left unread.
    """
    if path.is_file():
        bundle, training = convert(fetched(path), whole=whole)
        return SavedModel(bundle, step=training.step or 0, training=training)
    if (path / "bundle.json").exists() or (path / "weights.safetensors").exists():
        training = (whole and Training.find(path)) or Training()
        return SavedModel(Bundle.load(path), step=training.step or 0, training=training)
    if run := Run.find(path):
        newest = Checkpoints(path).newest()
        if newest is None:  # Checkpoints are large, and get deleted.
            return SavedModel(Bundle.load(path / "bundle"))
        step, arrays = newest
    elif run := Run.find((path if is_remote(path) else path.absolute()).parent.parent):
        checkpoints = Checkpoints(run.folder)
        steps = {str(step): step for step in checkpoints.steps()}
        steps |= {"best": run.best["step"]} if run.best else {}
        if path.name not in steps:
            raise InputError(f"There is no checkpoint {path}. Choose from: {', '.join(steps)}.")
        step, arrays = steps[path.name], checkpoints.restore(steps[path.name])
    else:
        problem = "holds no model" if path.exists() else "does not exist"
        raise InputError(
            f"{path} {problem}. Give a bundle, a run, RUN/checkpoints/STEP or a PyTorch file."
        )
    return SavedModel(run.bundle(step, arrays), run, step, arrays)


def init_state(saved: SavedModel, task: Task, fresh: State) -> State:
    """A fresh state with the saved weights, for `--init`."""
    state, new = _with_weights(saved, task, fresh)
    fresh_parts = ", ".join([*new, "the step", "the schedule"])
    _log.info("Took the weights of %s. Starting fresh: %s.", saved.bundle.source, fresh_parts)
    return state


def continue_state(saved: SavedModel, task: Task, fresh: State) -> State:
    """The saved weights and moments, for `--continue-from`."""
    source = saved.bundle.source
    if saved.run is None and saved.training.step is None:
        raise InputError(
            f"{source} holds no optimiser moments and no step. "
            "Give its run or its whole checkpoint, or use --init."
        )
    _check_compatible(saved.bundle, task)
    if task.card.speakers != saved.bundle.card.speakers:
        blend = "" if saved.bundle.card.speakers else ", or --blend=true to take them for one"
        raise InputError(f"{source} has other speakers than this run. Use --init{blend}.")
    _log.info("Continuing from step %d of %s.", saved.step, source)
    if saved.run:
        return restore_state(saved.arrays, fresh, source)
    state, new = _with_weights(saved, task, fresh)
    moments = [dict(by_network) for by_network in state.moments]
    for by_network in moments:
        for name in by_network:
            stored = None if name in new else saved.training.moments.get(name)
            if stored and (filled := _with_moments(by_network[name], stored)):
                by_network[name] = filled
            else:
                new.append(f"the moments of {name}")
    if names := ", ".join(new):
        _log.warning("%s has nothing that fits these, which start fresh: %s.", source, names)
    return state._replace(moments=moments)


def _with_moments(fresh: optax.OptState, stored: Moments) -> optax.OptState | None:
    """None unless the optimiser is a plain Adam or RAdam over these parameters."""
    mus = [moment for _, moment in optax.tree.get_all_with_path(fresh, "mu")]
    if len(mus) != 1 or not _is_subset(stored.first, mus[0]):
        return None
    first, second = mus[0] | stored.first, mus[0] | stored.second
    return optax.tree.set(fresh, count=np.int32(stored.updates), mu=first, nu=second)


def _with_weights(saved: SavedModel, task: Task, fresh: State) -> tuple[State, list[str]]:
    """Also returns the names of the networks and arrays that keep their fresh values."""
    _check_compatible(saved.bundle, task)
    main, *helpers = task.networks
    stored = extend_weights(saved.bundle, task, fresh.weights[main])
    _check_shapes(stored, fresh.weights[main], saved.bundle.source)
    taken = {n: x for n, x in stored.items() if not n.startswith(task._measured)}
    weights, new = fresh.weights | {main: fresh.weights[main] | taken}, []
    for name in helpers:
        # Toucan's TinyTTS is given speaker vectors, so it lacks the table that ours learns.
        if (stored := saved.helper(name)) and _is_subset(stored, weights[name]):
            new += [f"{name}/{key}" for key in weights[name] if key not in stored]
            weights[name] = weights[name] | stored
        else:
            new.append(name)
    return fresh._replace(weights=weights), new


def _is_subset(stored: Arrays, wanted: Arrays) -> bool:
    return first_mismatch(stored, {name: wanted[name] for name in stored if name in wanted}) is None


def restore_state(arrays: Arrays, fresh: State, source: str) -> State:
    _check_shapes(arrays, to_arrays(fresh), source)
    return from_arrays(arrays, fresh)._replace(skips_in_a_row=fresh.skips_in_a_row)


def _check_shapes(stored: Arrays, wanted: Arrays, source: str) -> None:
    if misfit := first_mismatch(stored, wanted):
        raise InputError(f"{source} has another size: {misfit}. Use its settings.")


def _check_compatible(bundle: Bundle, task: Task) -> None:
    """Weights of the right shape may still be for other mels, or for other symbols."""
    old, new = bundle.card, task.card
    bundle.check_kind(new.kind)
    if old.audio and new.audio:
        new.audio.check_same(old.audio, f"This run and {bundle.source}")
    if old.symbols and new.symbols and new.symbols.names[: len(old.symbols)] != old.symbols.names:
        raise InputError(f"{bundle.source} numbers its symbols differently. Use its table.")
