"""Our side of `training_speed.py`. It also writes the job that a twin is built from."""

import dataclasses
import math
import operator
import os
import pickle
import time
import types
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from workbench import RATE, Stepper

from jaxtts.audio.spec import AudioSpec, filterbank
from jaxtts.bundle.networks import get_weights
from jaxtts.config import flatten
from jaxtts.data.examples import Examples
from jaxtts.data.prepared import PreparedData
from jaxtts.data.table import Batch
from jaxtts.recipes.catalog import configure, find_recipe, make_training_data
from jaxtts.training import devices
from jaxtts.training.feed import Feed, first_updates
from jaxtts.training.step import without_weights

_FIRST_STEP = 3000  # At step 0, the aligner's reconstruction has no weight.
_FED_UPDATES = 200  # In a round: as many as are planned at a time.
_HISS = 1e-3
# With the presets' own, a step or two would show next to nothing of the decay, of a
# discriminator's first layers, or of the gradient that TinyTTS passes back.
_REVEALING: dict[str, Any] = {"weight_decay": 10.0, "start_open": True}
_REVEALING |= {"reconstruction": 50.0, "reconstruction_steps": 100}


class Side:
    """For a `check`, nothing is left to chance, and the weights are made to show mistakes."""

    def __init__(self, model: str, data: Path, batch_size: int, steps: int, check: bool) -> None:
        recipe = find_recipe(model)
        changes = {"batch_size": batch_size, "steps_per_update": steps, "learning_rate": RATE}
        if check:
            names = flatten(recipe.presets["paper"])
            changes |= {name: 0.0 for name in names if name.endswith(("dropout", "zoneout"))}
            changes |= {name: value for name, value in _REVEALING.items() if name in names}
        self._settings = configure(recipe, "paper", changes)
        self._task = recipe.task(self._settings, make_training_data(PreparedData(data)))
        if check:
            self._task = dataclasses.replace(self._task, training=_hissing(self._task.training))
            for network in self._task.networks.values():
                _unsettle(network)
        self._steps, self._stepper = steps, Stepper(self._task, self._settings, steps, _FIRST_STEP)
        if not check:  # As the loop does.
            self._task = without_weights(self._task)

    def write_job(self, folder: Path) -> None:
        """It must come before the first round."""
        networks = devices.unreplicate(self._stepper.state.weights).items()
        weights = {f"{name}/{key}": x for name, own in networks for key, x in own.items()}
        np.savez(folder / "weights.npz", **weights)
        (raw,) = first_updates(self._task, self._settings, self._steps)
        rows = raw.arrays["index"].size // self._steps
        by_step = jax.tree.map(lambda x: x.reshape(self._steps, rows, *x.shape[5:]), raw)
        finish = jax.jit(jax.vmap(self._task.training._on_device, (0, None)))
        steps = (jax.tree.map(operator.itemgetter(n), by_step) for n in range(self._steps))
        batches = [jax.tree.map(np.array, finish(step, jax.random.key(0))) for step in steps]
        job = _plain(self._settings), dict(enumerate(batches, _FIRST_STEP))
        (folder / "job.pickle").write_bytes(pickle.dumps(job))

    def round(self) -> dict[str, list[float]]:
        """Each figure in each step."""
        updates = self._stepper.figures()
        return {name: [float(x) for own in updates for x in own[name]] for name in updates[0]}

    def traces(self) -> dict[str, float]:
        """What the steps so far have done to each network and its optimiser, as norms."""
        state, found = devices.unreplicate(self._stepper.state), {}
        for name, moments in (pair for phase in state.moments for pair in phase.items()):
            first = get_weights(self._task.networks[name], nnx.Param)
            trees = {
                "change": [state.weights[name][key] - np.asarray(x) for key, x in first.items()],
                "first moment": optax.tree.get(moments, "mu").values(),
                "second moment": optax.tree.get(moments, "nu").values(),
            }
            for kind, arrays in trees.items():
                squares = sum(np.square(x, dtype="f8").sum() for x in arrays)
                found[f"{name}'s {kind}"] = math.sqrt(squares)
        return found

    def multiply(self, size: int, times: int) -> None:
        x = y = jnp.full((size, size), 1 / size)
        for _ in range(times):
            y = x @ y
        jax.block_until_ready(y)


class Input:
    """A `paper` preset's input, from disk to the device, for a step that does nothing."""

    def __init__(self, model: str, data: Path, batch_size: int, cores: int) -> None:
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setaffinity(int(thread.name), sorted(os.sched_getaffinity(0))[:cores])
        # One bucket, since the FLOPs are counted at the largest shape.
        settings = configure(find_recipe(model), "paper", {"batch_size": batch_size, "buckets": 1})
        task = find_recipe(model).task(settings, make_training_data(PreparedData(data)))
        self._feed, self._step = Feed(task, settings, 0), 0

    def round(self) -> tuple[float, float]:
        """The wall and CPU seconds of a step."""
        first, wall, cpu = self._step, time.perf_counter(), time.process_time()
        for _ in range(_FED_UPDATES):
            batches = jax.block_until_ready(self._feed.take(self._step))
            self._step += len(batches.padding_shares)
        steps = self._step - first
        return (time.perf_counter() - wall) / steps, (time.process_time() - cpu) / steps


def _hissing(examples: Examples) -> Examples:
    """The logarithm of a band that the recording leaves empty would be that of rounding errors."""

    def vary(index: int, random: np.random.RandomState) -> Batch:
        example = dict(examples.load(index))
        if "wave" in example:
            noise = random.normal(0, _HISS, len(example["wave"]))
            example["wave"] = example["wave"] + noise.astype("f4")
        return example

    return dataclasses.replace(examples, vary=vary)


def _unsettle(network: nnx.Module) -> None:
    """Fresh biases are 0 and fresh gains 1, which would hide a twin's mistakes with them."""
    random = np.random.RandomState(0)
    for path, variable in nnx.iter_graph(network):
        if isinstance(variable, nnx.Param) and variable.ndim == 1:
            gains, shifts = random.normal([[1], [0]], [[0.1], [0.01]], (2, variable.size))
            variable[...] = jnp.asarray((np.asarray(variable[...]) * gains + shifts).astype("f4"))
        elif path == ("codebook", "shares"):  # A dead code would start again at random.
            variable[...] += 1
        elif path == ("codebook", "vectors"):  # Near enough to the encoder's for many to be used.
            variable[...] /= 100


def _plain(config: Any) -> Any:
    """Settings that can be read without JAX."""
    if not dataclasses.is_dataclass(config):
        return config
    names = [field.name for field in dataclasses.fields(config)]
    names += [name for name in ("loss_audio", "pad_length", "log_unit") if hasattr(config, name)]
    extra = {"filterbank": filterbank(config)} if isinstance(config, AudioSpec) else {}
    return types.SimpleNamespace(**{name: _plain(getattr(config, name)) for name in names}, **extra)
