"""What a network needs to know about the call that it is in."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Int


@dataclasses.dataclass
class Mode:
    """Whether this is training, at which step, and where random numbers come from.

    Each example has a key of its own, so what it draws depends neither on the device that it
    lands on nor on the padding after it.
    """

    keys: Array  # One for each example.
    training: bool = False
    step: ArrayLike = 0
    _axis: str | None = None  # The devices' axis, inside the training loop.
    _draws: int = 0

    @classmethod
    def seeded(cls, seed: ArrayLike, batch: int = 1, *, training: bool = False) -> "Mode":
        """A mode for calling a network outside the training loop."""
        return cls(jax.random.split(jax.random.key(seed), batch), training)

    def chance(self, probability: ArrayLike, shape: tuple[int, ...]) -> Bool[Array, "batch ..."]:
        """A fresh mask that is true with this probability. `shape` starts with the batch."""
        threshold = jnp.ceil(jnp.float32(probability) * 2**23).astype(jnp.uint32)  # As JAX does.
        return self._draw(shape[1:], lambda bits: bits >> 9 < threshold)

    def _draw(self, shape: tuple[int, ...], use: Callable[[Array], Array]) -> Array:
        """For each example, what `use` makes of fresh random bits of this shape."""
        drawn = jax.vmap(lambda key: use(jax.random.bits(key, shape, jnp.uint32)))
        return jax.lax.optimization_barrier(drawn(self._fresh_keys()))  # Or XLA draws for each use.

    def _fresh_keys(self) -> Array:
        self._draws += 1
        return jax.vmap(lambda key: jax.random.fold_in(key, self._draws))(self.keys)

    def dropout(self, x: Array, rate: float) -> Array:
        if not self.training or rate == 0:
            return x
        return jnp.where(self.chance(rate, x.shape), 0.0, x / (1 - rate))

    def _quick_dropout(self, x: Array, rate: float) -> Array:
        """Dropout with `rate` rounded down to 256ths, which needs a quarter of the random bits."""
        if not self.training or (dropped := int(256 * rate)) == 0:
            return x
        bits = self._draw((*x.shape[1:-1], -(-x.shape[-1] // 4)), lambda x: x)
        octets = jax.lax.bitcast_convert_type(bits, jnp.uint8).reshape(*x.shape[:-1], -1)
        return jnp.where(octets[..., : x.shape[-1]] < dropped, 0.0, x * (256 / (256 - dropped)))

    def total(self, values: Any) -> Any:
        """Sums over the devices that share the batch."""
        return values if self._axis is None else jax.lax.psum(values, self._axis)


def length_mask(lengths: Int[ArrayLike, "batch"], size: int) -> Bool[Array, "batch time"]:
    """True at real steps, and false at padding."""
    return jnp.arange(size) < jnp.asarray(lengths)[:, None]
