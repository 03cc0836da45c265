"""What a recipe hands to the training loop."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool

from jaxtts.bundle.bundle import Card
from jaxtts.config import Config, at_least, fraction
from jaxtts.data.examples import Examples
from jaxtts.data.table import Batch
from jaxtts.errors import InputError
from jaxtts.layers import Mode
from jaxtts.layers.precision import Precision

Networks = Mapping[str, Any]


class Term(NamedTuple):
    """One part of a loss, as a sum and a count, so that a mean over devices is a true mean.

    With a weight of 0 it is only logged.
    """

    total: ArrayLike
    size: ArrayLike
    weight: ArrayLike = 1.0

    @classmethod
    def mean(cls, values: Array, mask: Bool[Array, "..."], weight: ArrayLike = 1.0) -> "Term":
        """The mean of `values` where `mask`, which has the same shape, is true."""
        return cls(jnp.where(mask, values, 0.0).sum(), mask.sum(), weight)


Loss = Callable[[Networks, Batch, Mode], Mapping[str, Term]]


@dataclasses.dataclass(frozen=True)
class Phase:
    """A loss, and the optimiser of each network that it updates.

    Build the optimisers with a learning rate of 1. The loop multiplies their updates by the
    scheduled rate, so that a new plan for the time left needs no new compilation.

    A `late` phase joins when `join_step` or `join_share` says. Until then, the other losses do not
    get the networks that only it updates. With `own_batches`, a phase runs that many times in a
    step, each time on a batch that no other phase sees.
    """

    loss: Loss
    optimizers: Mapping[str, optax.GradientTransformation]
    late: bool = False
    own_batches: int = 0


@dataclasses.dataclass(frozen=True)
class Task:
    """Networks by name, and the phases that each step runs in order. The first network is exported.

    `predict` runs on the devices with each validation batch. `present` gets the first clip's id,
    and its rows of the batch and the prediction, and returns plots and recordings by name.
    """

    networks: Mapping[str, nnx.Module]
    phases: Sequence[Phase]
    training: Examples
    validation: Examples
    card: Card = Card("custom", {})
    data: str = ""  # An identity for the data. A run refuses to resume on another.
    watch: str = "loss"  # The validation metric whose lowest value marks the best checkpoint.
    predict: Callable[[Networks, Batch, Mode], Mapping[str, Array]] | None = None
    present: Callable[[str, Batch], Mapping[str, Any]] | None = None
    validation_loss: Loss | None = None  # In place of the phases' losses.
    # Name prefixes of the first network's arrays that are measured on the data. `init` skips them.
    _measured: tuple[str, ...] = ()
    _symbol_table: str = ""  # Its array with a row for each symbol. `init` adds rows to it.
    _absent: tuple[str, ...] = ()  # Speakers with no clips. The model of `init` is kept for them.
    _keeps_init: bool = False  # That model is kept in any case.
    _suspects: list[str] | None = None  # The clips that were left out, for the run's record.


@dataclasses.dataclass(frozen=True)
class TrainConfig(Config):
    """The settings that every experiment has. See docs/training.md."""

    steps: int | None = 1000
    minutes: float | None = None
    seed: int = at_least(0, 0)
    batch_size: int = 16  # Over all devices.
    keep_suspects: bool = False  # Recipes leave out the clips that seem not to say their text.
    steps_per_update: int = 10
    buckets: int = 4
    precision: Precision = "device"
    accumulate: int = 1  # The batch passes through the devices in this many parts.
    remat: bool = False  # Blocks are computed again for their gradients, which saves memory.
    profile: bool = False

    learning_rate: float = 1e-3
    warmup_steps: int = at_least(0, 0)
    half_life_steps: int | None = None
    epoch_decay: float = 1.0  # The rate is multiplied by this after each epoch...
    epoch_steps: int | None = None  # ...which is this long, or else one pass over the data.
    anneal: float = fraction(0.0)  # The last share of the run, in which the rate falls to 0.

    join_step: int | None = at_least(0, None)  # Late phases join at this step, or else...
    join_share: float = fraction(0.0)  # ...after this share of the run's steps or minutes.

    log_every: int = 20
    validate_every: int = 1000
    save_every: int = 200
    save_minutes: float = 10.0
    keep_last: int = 3
    keep_every: int = 10_000

    explosion: float = 100.0  # A loss this many times the recent one, or than 1, is skipped.
    max_skips: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps is None and self.minutes is None:
            raise InputError("The run has no end. Give --steps or --minutes.")
        if self.seed >= 2**31:
            raise InputError(f"seed is {self.seed}, but must be below {2**31}.")
        if self.epoch_decay > 1:
            raise InputError(f"epoch_decay is {self.epoch_decay}, but must be at most 1.")

    def rate(self, step: int, planned: float) -> float:
        """The learning rate at `step`, counted from 0, in a run of `planned` steps."""
        rate = self.learning_rate * min((step + 1) / (self.warmup_steps + 1), 1.0)
        if self.half_life_steps:
            rate *= 0.5 ** (step // self.half_life_steps)
        if self.epoch_steps:
            rate *= self.epoch_decay ** (step // self.epoch_steps)
        # Steps slow down when late phases join, so the end cannot be foreseen before they have.
        anneal_from = max(planned * (1 - self.anneal), self.warmup_steps, self.join_step or 0)
        return rate if step <= anneal_from else rate * (planned - step) / (planned - anneal_from)
