"""The compiled update: `pmap(scan(step))` over a few batches."""

import dataclasses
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

from jaxtts.bundle.networks import get_weights, with_weights
from jaxtts.data.table import Batch, RawBatch
from jaxtts.layers import Mode
from jaxtts.layers.cpu.compiling import frugal
from jaxtts.layers.precision import computing_in
from jaxtts.layers.remat import recomputing
from jaxtts.training import devices
from jaxtts.training.task import Networks, Phase, Task, Term, TrainConfig

Weights = dict[str, dict[str, Any]]  # By network, then by name.
Metrics = dict[str, Any]
Part = tuple[Batch, Array]  # Some rows of a batch, and a random key for each.

_MAX_LOSS = 1e8
_DATA_KEYS = 1 << 16  # Augmentation has its keys from here on, beyond those of the phases.


class State(NamedTuple):
    """All that training changes. Random keys and the data's position follow from the step."""

    weights: Weights
    moments: list[dict[str, Any]]  # By phase, then by network.
    usual_loss: Any  # A running mean for each phase. It is infinite until the first good step.
    skips_in_a_row: Any
    skips: Any


class _Move(NamedTuple):
    """What a phase's optimisers get, by network."""

    gradients: Weights
    moments: dict[str, Any]
    parameters: Weights


def first_state(task: Task) -> State:
    def moments(parameters: Weights) -> list[dict[str, Any]]:
        return [
            {name: optimizer.init(parameters[name]) for name, optimizer in phase.optimizers.items()}
            for phase in task.phases
        ]

    weights = {name: get_weights(network) for name, network in task.networks.items()}
    parameters = {name: get_weights(net, nnx.Param) for name, net in task.networks.items()}
    usual_loss = np.full(len(task.phases), np.inf, np.float32)
    state = State(weights, jax.jit(moments)(parameters), usual_loss, np.int32(0), np.int32(0))
    return jax.tree.map(np.asarray, state)


def without_weights(task: Task) -> Task:
    """Once the state holds the weights, the task's own would only fill the first device."""
    weights = {name: get_weights(network) for name, network in task.networks.items()}
    shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), weights)
    return dataclasses.replace(task, networks=networks_with(task, shapes))


def networks_with(task: Task, weights: Weights) -> Networks:
    return {name: with_weights(task.networks[name], arrays) for name, arrays in weights.items()}


def example_keys(seed: Any, step: Any, phase: int, places: Array) -> Array:
    key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), step), phase)
    return jax.vmap(jax.random.fold_in, (None, 0))(key, places.ravel()).reshape(places.shape)


class Update:
    """Runs several steps in one call. Fewer steps use the same compiled program.

    Without `joined`, it leaves the late phases out, and is a smaller program.
    """

    def __init__(self, task: Task, config: TrainConfig, joined: bool = True) -> None:
        self._task, self._config = task, config
        self._compiled: dict[tuple, Callable[..., Any]] = {}  # By the batches' sizes.
        self.program = devices.pmap(self._scan, donate_first=True)
        self._phases = {n: phase for n, phase in enumerate(task.phases) if joined or not phase.late}
        running = {name for phase in self._phases.values() for name in phase.optimizers}
        self._not_joined = {name for phase in task.phases for name in phase.optimizers} - running

    def __call__(
        self, state: State, first: int, batches: RawBatch, rates: Sequence[float]
    ) -> tuple[State, Metrics]:
        """The state after a step for each rate, and each metric's value in each step."""
        inputs = state, batches, self.plan(first, batches, rates)
        if batches.sizes not in self._compiled:
            self._compiled[batches.sizes] = frugal(self.program, *inputs)
        state, metrics = self._compiled[batches.sizes](*inputs)
        count = len(rates)
        return state, {name: row[:count] for name, row in devices.unreplicate(metrics).items()}

    def plan(self, first: int, batches: RawBatch, rates: Sequence[float]) -> Metrics:
        """Each step's number, rate and seed, and its rows' places. See `row_layout`."""
        config, length = self._config, batches.arrays["index"].shape[1]
        plan = {
            "step": np.arange(first, first + length, dtype=np.int32),
            "rate": np.pad(np.array(rates, np.float32), (0, length - len(rates))),
            "seed": np.full(length, config.seed, np.int32),
            "active": np.arange(length) < len(rates),
        }
        places = devices.process_rows(config.batch_size, config.accumulate).astype(np.int32)
        return devices.broadcast(plan) | {"places": devices.shard(np.stack([places] * length), 2)}

    def _scan(self, state: State, batches: RawBatch, plan: Metrics) -> tuple[State, Metrics]:
        step: Callable[..., Any] = jax.jit(self._step)  # So that it is traced only once.

        def idle(state: State, batch: RawBatch, plan: Metrics) -> tuple[State, Metrics]:
            shapes = jax.eval_shape(step, state, batch, plan)[1]
            return state, jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), shapes)

        def body(state: State, inputs: tuple[RawBatch, Metrics]) -> tuple[State, Metrics]:
            is_active = inputs[1]["active"] & (state.skips_in_a_row < self._config.max_skips)
            return jax.lax.cond(is_active, step, idle, state, *inputs)

        return jax.lax.scan(body, state, (batches, plan))

    def _step(self, state: State, batches: RawBatch, plan: Metrics) -> tuple[State, Metrics]:
        weights = {name: x for name, x in state.weights.items() if name not in self._not_joined}
        moments, reports, moves = list(state.moments), [], {}
        key_indices, unused_batches = itertools.count(), itertools.count(1)

        @functools.cache
        def finished(batch: int) -> Batch:
            keys = example_keys(plan["seed"], plan["step"], _DATA_KEYS + batch, plan["places"])
            raw = jax.tree.map(lambda rows: rows[batch], batches)
            return jax.vmap(jax.vmap(self._task.training._on_device))(raw, keys)

        for index, phase in self._phases.items():
            repeats = []
            # Batch 0 is the one that the phases share.
            for batch in list(itertools.islice(unused_batches, phase.own_batches)) or [0]:
                keys = example_keys(plan["seed"], plan["step"], next(key_indices), plan["places"])
                weights, moves[index], report = self._run_phase(
                    phase, weights, moments[index], (finished(batch), keys), plan
                )
                moments[index] = _moved_moments(phase, moves[index])
                repeats.append(report)
            reports.append(jax.tree.map(lambda *values: sum(values) / len(values), *repeats))

        # The guard. Comparisons with NaN are false, so those fail it too.
        running = np.array(list(self._phases))
        losses = jnp.stack([report["loss"] for report in reports])
        norms = jnp.stack([report["gradient_norm"] for report in reports])
        mean_loss = state.usual_loss[running]
        limit = self._config.explosion * jnp.maximum(mean_loss, 1.0)
        is_good = (jnp.abs(losses) < jnp.minimum(limit, _MAX_LOSS)).all()
        is_good &= jnp.isfinite(norms).all() & jnp.isfinite(_norm(weights))
        mean_loss = 0.9 * jnp.where(jnp.isinf(mean_loss), losses, mean_loss) + 0.1 * jnp.abs(losses)
        mean_loss = state.usual_loss.at[running].set(mean_loss)
        # An earlier phase keeps its gradients until now, which is half as much as its new moments.
        for index in list(self._phases)[:-1]:
            held, is_good = jax.lax.optimization_barrier((moves[index].gradients, is_good))
            move = moves[index]._replace(gradients=held)
            moments[index] = _moved_moments(self._phases[index], move)
        taken = State(state.weights | weights, moments, mean_loss, 0, state.skips)
        skipped = state._replace(skips_in_a_row=state.skips_in_a_row + 1, skips=state.skips + 1)
        state = jax.tree.map(functools.partial(jnp.where, is_good), taken, skipped)

        metrics = {name: value for report in reports for name, value in report.items()}
        totals = {"loss": losses.sum(), "gradient_norm": jnp.linalg.norm(norms)}
        return state, metrics | totals | {"taken": is_good, "skipped": ~is_good}

    def _run_phase(
        self, phase: Phase, weights: Weights, moments: dict[str, Any], parts: Part, plan: Metrics
    ) -> tuple[Weights, _Move, Metrics]:
        parameters = {
            name: {key: weights[name][key] for key in get_weights(network, nnx.Param)}
            for name, network in self._task.networks.items()
            if name in phase.optimizers
        }

        def forward(weights: Weights, part: Part) -> tuple[Mapping[str, Term], Weights]:
            networks = networks_with(self._task, weights)
            mode = Mode(part[1], training=True, step=plan["step"], _axis=devices.AXIS)
            terms = phase.loss(networks, part[0], mode)
            return terms, {name: get_weights(network) for name, network in networks.items()}

        with computing_in(self._config.precision), recomputing(self._config.remat):
            gradients, updated, metrics = _gradients(forward, parameters, weights, parts)
        for name, optimizer in phase.optimizers.items():
            change, _ = optimizer.update(gradients[name], moments[name], parameters[name])
            change = optax.tree.scale(plan["rate"], change)
            updated[name] |= optax.apply_updates(parameters[name], change)
        move = _Move(gradients, moments, parameters)
        return updated, move, metrics | {"gradient_norm": _norm(gradients)}


def _moved_moments(phase: Phase, move: _Move) -> dict[str, Any]:
    optimizers = phase.optimizers.items()
    return {name: each.update(*(part[name] for part in move))[1] for name, each in optimizers}


def _norm(arrays: Any) -> Array:
    """Each array's product with itself, for which no array of squares is made."""
    leaves = jax.tree.leaves(arrays)
    vectors = jnp.hstack([jnp.zeros(0), *(x for x in leaves if x.ndim < 2)])  # Fewer to compile.
    parts = [vectors, *(x for x in leaves if x.ndim >= 2)]
    return jnp.sqrt(sum(jnp.vdot(x, x, precision="highest") for x in parts))


def _gradients(
    forward: Callable[[Weights, Part], tuple[Mapping[str, Term], Weights]],
    parameters: Weights,
    weights: Weights,
    parts: Part,
) -> tuple[Weights, Weights, Metrics]:
    """The whole batch's gradients, the weights with their new statistics, and the metrics."""

    def total_sizes(terms: Mapping[str, Term]) -> Metrics:
        return jax.lax.psum({name: term.size for name, term in terms.items()}, devices.AXIS)

    def share(
        parameters: Weights, weights: Weights, part: Part, sizes: Metrics | None
    ) -> tuple[Array, tuple[Weights, Metrics]]:
        """One part's share of the loss, on one device. The shares' gradients add up."""
        terms, updated = forward({n: weights[n] | parameters.get(n, {}) for n in weights}, part)
        sizes = sizes or total_sizes(terms)
        shares = {n: term.total / jnp.maximum(sizes[n], 1) for n, term in terms.items()}
        loss = jnp.asarray(sum(terms[name].weight * value for name, value in shares.items()))
        return loss, (updated, shares | {"loss": loss})

    gradient = jax.grad(share, has_aux=True)
    if len(parts[1]) == 1:
        part = jax.tree.map(lambda x: x[0], parts)
        gradients, (updated, shares) = gradient(parameters, weights, part, None)
    else:
        # Each share is of the whole batch's counts. These come from masks, so XLA drops the rest.
        sizes = jax.lax.map(lambda part: total_sizes(forward(weights, part)[0]), parts)
        sizes = jax.tree.map(jnp.sum, sizes)

        def add(carry: tuple[Weights, Weights], part: Part) -> tuple[tuple, Metrics]:
            gradients, (updated, shares) = gradient(parameters, carry[1], part, sizes)
            return (optax.tree.add(carry[0], gradients), updated), shares

        start = optax.tree.zeros_like(parameters), weights
        (gradients, updated), shares = jax.lax.scan(add, start, parts)
        shares = jax.tree.map(jnp.sum, shares)
    if jax.lax.axis_size(devices.AXIS) > 1:  # A sum over one device would only copy them.
        gradients, shares = jax.lax.psum((gradients, shares), devices.AXIS)
    return gradients, updated, shares
