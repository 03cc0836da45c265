"""Chooses a sequence one token at a time, in one compiled loop: by sampling, or by beam search.

It knows no model. `step(state, tokens, number)` takes each row's last token, and returns the new
state and the logits of the next. In every array of the state, the first axis runs through the rows
in order, and may have several entries for each.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxtts.config import Config, at_least
from jaxtts.errors import InputError

Rows = Int[Array, "batch"]
Scores = Float[Array, "batch ids"]  # Logarithms.
Step = Callable[[Any, Rows, Array], tuple[Any, Scores]]


@dataclasses.dataclass(frozen=True)
class Sampling(Config):
    temperature: float = at_least(0, 1.0)  # 0 takes the likeliest token.
    top_k: int | None = None  # Draws from this many tokens, the likeliest...
    top_p: float = 1.0  # ...and of those, from the fewest that hold this much probability.
    repetition_penalty: float = 1.0  # A repeated token's probability goes to this power.
    beams: int = 1  # With more, nothing is drawn.
    length_penalty: float = at_least(0, 1.0)  # A beam's score is divided by its length to this.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.top_p > 1:
            raise InputError(f"top_p is {self.top_p}, but must be at most 1.")


class Search(NamedTuple):
    step: Step
    start: int
    stop: int
    ids: int  # How many there are.
    size: int  # The most tokens that any row may have, without its stop.


class Hypotheses(NamedTuple):
    tokens: Int[Array, "batch size"]  # Only the first `lengths` of each row mean anything.
    lengths: Rows
    stopped: Bool[Array, "batch"]  # Or else the row was cut at its limit.


def decode(search: Search, state: Any, limits: Rows, keys: Array, sampling: Sampling) -> Hypotheses:
    """Each row has a limit and its own random key, so its batch does not change it."""
    if sampling.beams > 1:
        return _beam_search(search, state, limits, sampling)
    return _sample(search, state, limits, keys, sampling)


def process_logits(logits: Scores, seen: Bool[Array, "batch ids"], sampling: Sampling) -> Scores:
    """Each token's log-probability, after the penalty, the temperature and the cuts."""
    scores = jax.nn.log_softmax(logits)
    scores *= jnp.where(seen, sampling.repetition_penalty, 1.0)
    scores = (scores - scores.max(axis=-1, keepdims=True)) / (sampling.temperature or 1.0)
    if sampling.top_k or sampling.top_p < 1:
        best = jax.lax.top_k(scores, min(sampling.top_k or 2**31, scores.shape[-1]))[0]
        if sampling.top_p < 1:
            probs = jax.nn.softmax(best)
            best = jnp.where(jnp.cumsum(probs, axis=-1) - probs < sampling.top_p, best, 0.0)
        scores = jnp.where(scores >= best.min(axis=-1, keepdims=True), scores, -jnp.inf)
    return jax.nn.log_softmax(scores)


class _Rows(NamedTuple):
    """Unfinished sequences."""

    state: Any
    last: Rows
    tokens: Int[Array, "batch size"]
    seen: Bool[Array, "batch ids"]

    @classmethod
    def empty(cls, search: Search, state: Any, count: int) -> "_Rows":
        tokens, seen = jnp.zeros((count, search.size), int), jnp.zeros((count, search.ids), bool)
        return cls(state, jnp.full(count, search.start, int), tokens, seen)

    def score(self, search: Search, number: Array, sampling: Sampling) -> tuple["_Rows", Scores]:
        state, logits = search.step(self.state, self.last, number)
        return self._replace(state=state), process_logits(logits, self.seen, sampling)

    def extend(self, token: Rows, number: Array) -> "_Rows":
        seen = self.seen | (token[:, None] == jnp.arange(self.seen.shape[1]))
        return _Rows(self.state, token, self.tokens.at[:, number].set(token, mode="drop"), seen)


def _sample(
    search: Search, state: Any, limits: Rows, keys: Array, sampling: Sampling
) -> Hypotheses:
    def draw(key: Array, scores: Array, number: Array) -> Array:
        if sampling.temperature == 0:
            return scores.argmax()
        return jax.random.categorical(jax.random.fold_in(key, number), scores)

    def advance(carry: tuple) -> tuple:
        number, active, rows, lengths, stopped = carry
        rows, scores = rows.score(search, number, sampling)
        token = jax.vmap(draw, (0, 0, None))(keys, scores, number)
        stopped |= active & (token == search.stop)
        active &= ~stopped & (number < limits)
        return number + 1, active, rows.extend(token, number), lengths + active, stopped

    count = len(limits)
    none, rows = jnp.zeros(count, bool), _Rows.empty(search, state, count)
    first = jnp.int32(0), ~none, rows, jnp.zeros(count, int), none
    *_, rows, lengths, stopped = jax.lax.while_loop(lambda c: c[1].any(), advance, first)
    return Hypotheses(rows.tokens, lengths, stopped)


def _beam_search(search: Search, state: Any, limits: Rows, sampling: Sampling) -> Hypotheses:
    """A beam that stops leaves the search. It ends when no other can overtake the best of those."""
    count, width = len(limits), sampling.beams
    offsets = width * jnp.arange(count)[:, None]

    def normalize(total: Array, length: Array) -> Array:
        return total / (length + 1.0) ** sampling.length_penalty

    def advance(carry: tuple) -> tuple:
        number, active, rows, totals, done, best = carry
        rows, scores = rows.score(search, number, sampling)
        totals = totals[..., None] + scores.reshape(count, width, -1)

        # A stop counts only if it would have earned a beam, or any sequence could claim to end.
        least = jax.lax.top_k(totals.reshape(count, -1), width)[0][:, -1:]
        stops = jnp.where(totals[..., search.stop] >= least, totals[..., search.stop], -jnp.inf)
        stop_scores = normalize(stops.max(axis=1), number)
        better = active & (stop_scores > best)
        cut = active & (number >= limits) & ~done.stopped & ~better
        beam = jnp.where(cut, 0, stops.argmax(axis=1)) + offsets[:, 0]
        done = Hypotheses(
            jnp.where((better | cut)[:, None], rows.tokens[beam], done.tokens),
            jnp.where(better | cut, number, done.lengths),
            done.stopped | better,
        )
        best = jnp.where(better, stop_scores, best)

        totals = totals.at[..., search.stop].set(-jnp.inf)
        totals, choices = jax.lax.top_k(totals.reshape(count, -1), width)
        parents = (choices // search.ids + offsets).ravel()
        rows = _take_rows(rows, parents, len(parents))
        active &= (number < limits) & (normalize(totals[:, 0], limits) > best)
        rows = rows.extend((choices % search.ids).ravel(), number)
        return number + 1, active, rows, totals, done, best

    state = _take_rows(state, jnp.arange(count).repeat(width), count)
    rows = _Rows.empty(search, state, count * width)
    totals = jnp.full((count, width), -jnp.inf, float).at[:, 0].set(0.0)  # The beams start as one.
    none = jnp.zeros(count, bool)
    done = Hypotheses(rows.tokens[:count], jnp.zeros(count, int), none)
    first = jnp.int32(0), ~none, rows, totals, done, jnp.full(count, -jnp.inf, float)
    return jax.lax.while_loop(lambda carry: carry[1].any(), advance, first)[4]


def _take_rows(tree: Any, rows: Array, count: int) -> Any:
    """These `rows`, of the `count` that each array has."""

    def take(x: Array) -> Array:
        each = len(x) // count
        return x[(each * rows[:, None] + jnp.arange(each)).ravel()]

    return jax.tree.map(take, tree)
