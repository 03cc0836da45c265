"""A task that fits a line, and a clock for runs that are given minutes."""

import types

import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

import jaxtts
from jaxtts.training import budget, loop, run_writer
from jaxtts.training.sources import open_model
from jaxtts.training.step import Update

X = np.random.RandomState(0).normal(size=(16, 3)).astype(np.float32)
SLOPE = np.array([1.0, -2.0, 3.0], np.float32)


def line_task(spoil=lambda error, step: error, width=1, **fields):
    def loss(networks, batch, mode):
        error = jnp.square(networks["line"](batch["x"])[:, 0] - batch["y"])
        error = spoil(error, mode.step) if mode.training else error
        return {"error": jaxtts.Term.mean(error, batch["index"] >= 0)}

    examples = jaxtts.Examples(
        list("abcdefghijklmnop"), lambda i: {"x": X[i], "y": X[i] @ SLOPE, "none": X[i, :0]}
    )
    networks = {"line": nnx.Linear(3, width, rngs=nnx.Rngs(0))}
    phases = [jaxtts.Phase(loss, {"line": optax.adam(1.0)})]
    return jaxtts.Task(networks, phases, examples, examples, **fields)


def config(**changes):
    defaults = {"batch_size": 4, "learning_rate": 0.1, "steps_per_update": 4, "log_every": 1}
    return jaxtts.TrainConfig(**defaults | changes)


def kernel(source):
    return open_model(source).bundle.weights["kernel"][:, 0]


def fake_clock(monkeypatch, seconds):
    """Stops the clock. An update then moves it on by `seconds(first_step, steps)`."""
    clock, update = types.SimpleNamespace(now=0.0), Update.__call__

    def timed(self, state, first, batches, rates):
        clock.now += seconds(first, len(rates))
        return update(self, state, first, batches, rates)

    monkeypatch.setattr(Update, "__call__", timed)
    for module in (loop, budget, run_writer):
        monkeypatch.setattr(module, "time", types.SimpleNamespace(monotonic=lambda: clock.now))
    return clock
