"""The compiled update: `pmap(scan(step))` over a few batches."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array

from jaxtts.bundle.weights import weights_of, with_weights
from jaxtts.data.examples import Batch
from jaxtts.data.order import BatchOrder
from jaxtts.layers import Mode
from jaxtts.training import devices
from jaxtts.training.task import Networks, Phase, Task, TrainConfig

Weights = dict[str, dict[str, Any]]  # By network, then by name.
Figures = dict[str, Any]

_LARGEST_LOSS = 1e8


class State(NamedTuple):
    """All that training changes. Random keys and the data's position follow from the step."""

    weights: Weights
    moments: list[dict[str, Any]]  # By phase, then by network.
    usual_loss: Any  # A running mean for each phase. It is infinite until the first good step.
    skips_in_a_row: Any
    skips: Any


def first_state(task: Task) -> State:
    def moments(parameters: Weights) -> list[dict[str, Any]]:
        return [
            {name: optimizer.init(parameters[name]) for name, optimizer in phase.optimizers.items()}
            for phase in task.phases
        ]

    weights = {name: weights_of(network) for name, network in task.networks.items()}
    parameters = {name: weights_of(net, nnx.Param) for name, net in task.networks.items()}
    usual_loss = np.full(len(task.phases), np.inf, np.float32)
    state = State(weights, jax.jit(moments)(parameters), usual_loss, np.int32(0), np.int32(0))
    return jax.tree.map(np.asarray, state)


def networks_with(task: Task, weights: Weights) -> Networks:
    return {name: with_weights(task.networks[name], own) for name, own in weights.items()}


def batch_order(task: Task, config: TrainConfig) -> BatchOrder:
    """The rows of a step: the batch that phases share, and then those that are a phase's own."""
    rows = config.batch_size * (1 + sum(phase.own_batches for phase in task.phases))
    return BatchOrder(task.training, rows, config.buckets, config.seed)


def example_keys(seed: Any, step: Any, phase: int, places: Array) -> Array:
    key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), step), phase)
    return jax.vmap(jax.random.fold_in, (None, 0))(key, places)


class Update:
    """Runs up to `length` steps in one call. Fewer steps use the same compiled program.

    Without `joined`, it leaves the late phases out, and is a smaller program.
    """

    def __init__(self, task: Task, config: TrainConfig, length: int, joined: bool = True) -> None:
        self._task, self._config, self._length = task, config, length
        self._call = devices.parallel(self._scan, donate_first=True)
        self._phases = {n: phase for n, phase in enumerate(task.phases) if joined or not phase.late}
        running = {name for phase in self._phases.values() for name in phase.optimizers}
        self._waiting = {name for phase in task.phases for name in phase.optimizers} - running

    def __call__(
        self, state: State, first: int, batches: Sequence[Batch], rates: Sequence[float]
    ) -> tuple[State, Figures]:
        """The state after steps `first` and on, and each figure's value in each step."""
        count, idle = len(batches), self._length - len(batches)
        stacked = jax.tree.map(self._stacked, *batches, *[batches[0]] * idle)
        plan = {
            "step": np.arange(first, first + self._length, dtype=np.int32),
            "rate": np.array([*rates, *[0.0] * idle], np.float32),
            "seed": np.full(self._length, self._config.seed, np.int32),
            "active": np.arange(self._length) < count,
        }
        state, figures = self._call(state, devices.shard(stacked, axis=2), devices.copies(plan))
        return state, {name: row[:count] for name, row in devices.unreplicate(figures).items()}

    def _stacked(self, *steps: np.ndarray) -> np.ndarray:
        """By step, then by batch, then by row."""
        return np.stack(
            [np.stack(np.split(rows, len(rows) // self._config.batch_size)) for rows in steps]
        )

    def _scan(self, state: State, batches: Batch, plan: Figures) -> tuple[State, Figures]:
        step: Callable[..., Any] = jax.jit(self._step)  # So that it is traced only once.

        def rest(state: State, batch: Batch, plan: Figures) -> tuple[State, Figures]:
            shapes = jax.eval_shape(step, state, batch, plan)[1]
            return state, jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), shapes)

        def body(state: State, inputs: tuple[Batch, Figures]) -> tuple[State, Figures]:
            going = inputs[1]["active"] & (state.skips_in_a_row < self._config.max_skips)
            return jax.lax.cond(going, step, rest, state, *inputs)

        return jax.lax.scan(body, state, (batches, plan))

    def _step(self, state: State, batches: Batch, plan: Figures) -> tuple[State, Figures]:
        weights = {name: own for name, own in state.weights.items() if name not in self._waiting}
        moments, reports = list(state.moments), []
        places = devices.places(batches["index"].shape[1])
        turns, unused = itertools.count(), itertools.count(1)
        for index, phase in self._phases.items():
            repeats = []
            for draw in list(itertools.islice(unused, phase.own_batches)) or [0]:
                batch = {name: rows[draw] for name, rows in batches.items()}
                keys = example_keys(plan["seed"], plan["step"], next(turns), places)
                mode = Mode(keys, training=True, step=plan["step"], _axis=devices.AXIS)
                weights, moments[index], report = self._run_phase(
                    phase, weights, moments[index], batch, mode, plan["rate"]
                )
                repeats.append(report)
            reports.append(jax.tree.map(lambda *values: sum(values) / len(values), *repeats))

        # The guard. Comparisons with NaN are false, so those fail it too.
        running = np.array(list(self._phases))
        losses = jnp.stack([report["loss"] for report in reports])
        norms = jnp.stack([report["gradient_norm"] for report in reports])
        usual = state.usual_loss[running]
        limit = self._config.explosion * jnp.maximum(usual, 1.0)
        sound = (jnp.abs(losses) < jnp.minimum(limit, _LARGEST_LOSS)).all()
        sound &= jnp.isfinite(norms).all() & jnp.isfinite(optax.tree.norm(weights))
        usual = 0.9 * jnp.where(jnp.isinf(usual), losses, usual) + 0.1 * jnp.abs(losses)
        usual = state.usual_loss.at[running].set(usual)
        taken = State(state.weights | weights, moments, usual, 0, state.skips)
        skipped = state._replace(skips_in_a_row=state.skips_in_a_row + 1, skips=state.skips + 1)
        state = jax.tree.map(functools.partial(jnp.where, sound), taken, skipped)

        figures = {name: value for report in reports for name, value in report.items()}
        totals = {"loss": losses.sum(), "gradient_norm": jnp.linalg.norm(norms)}
        return state, figures | totals | {"taken": sound, "skipped": ~sound}

    def _run_phase(
        self,
        phase: Phase,
        weights: Weights,
        moments: Mapping[str, Any],
        batch: Batch,
        mode: Mode,
        rate: Array,
    ) -> tuple[Weights, dict[str, Any], Figures]:
        def local_loss(parameters: Weights) -> tuple[Array, tuple[Weights, Figures]]:
            """This device's share of the whole batch's loss. The shares' gradients add up."""
            merged = {name: weights[name] | parameters.get(name, {}) for name in weights}
            networks = networks_with(self._task, merged)
            terms = phase.loss(networks, batch, mode)
            sizes = mode.total({name: term.size for name, term in terms.items()})
            shares = {n: term.total / jnp.maximum(sizes[n], 1) for n, term in terms.items()}
            loss = jnp.asarray(sum(terms[name].weight * share for name, share in shares.items()))
            after = {name: weights_of(network) for name, network in networks.items()}
            return loss, (after, shares | {"loss": loss})

        parameters = {
            name: {key: weights[name][key] for key in weights_of(network, nnx.Param)}
            for name, network in self._task.networks.items()
            if name in phase.optimizers
        }
        gradients, (after, shares) = jax.grad(local_loss, has_aux=True)(parameters)
        gradients, figures = mode.total((gradients, shares))
        moved = {}
        for name, optimizer in phase.optimizers.items():
            changes, moved[name] = optimizer.update(
                gradients[name], moments[name], parameters[name]
            )
            after[name] |= optax.apply_updates(parameters[name], optax.tree.scale(rate, changes))
        return after, moved, figures | {"gradient_norm": optax.tree.norm(gradients)}
