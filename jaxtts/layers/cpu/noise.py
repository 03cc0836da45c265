"""Random bits for dropout, just as `jax.random.bits` gives them.

Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011). On a CPU, JAX runs Threefry's
rounds as a loop, each turn of which goes over the whole array. Written out, they are one pass.
"""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, UInt32

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = 0x1BD11BDA
_MANY = 2**13  # Fewer are not worth the longer compilation.


def drawn(
    keys: Array, shape: tuple[int, ...], use: Callable[[UInt32[Array, "..."]], Array]
) -> Array:
    """For each key, what `use` makes of bits of this shape."""

    def together(keys: Array) -> Array:
        found = jax.vmap(lambda key: use(jax.random.bits(key, shape, jnp.uint32)))(keys)
        return jax.lax.optimization_barrier(found)  # Or XLA would draw again for each use.

    def in_turns(keys: Array) -> Array:
        # Only a loop keeps the rounds out of their users' code, where LLVM can take hours on them.
        return jax.lax.map(lambda key: use(_threefry(key, shape)), keys)

    if len(keys) == 1 or math.prod(shape) < _MANY or jax.random.key_impl(keys) != "threefry2x32":
        return together(keys)
    return jax.lax.platform_dependent(keys, cpu=in_turns, default=together)


@functools.partial(jax.jit, static_argnums=1)
def _threefry(key: Array, shape: tuple[int, ...]) -> Array:
    first, second = jax.random.key_data(key)
    words = first, second, first ^ second ^ jnp.uint32(_PARITY)
    x, y = first, jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape) + second
    for turn in range(1, 6):
        for rotation in _ROTATIONS[(turn - 1) % 2]:
            x += y
            y = x ^ ((y << rotation) | (y >> (32 - rotation)))
        x, y = x + words[turn % 3], y + (words[(turn + 1) % 3] + turn)
    return x ^ y
