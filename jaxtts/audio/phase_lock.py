"""Finds where a recording's glottal pulses are, so that training can put its own pulses there.

A pitch contour is never exact, and a source that only followed it would drift from the recording
within a few periods. A loss would then prefer noise to harmonics that are slightly out of place.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

_WINDOW_SECONDS = 0.035  # Three periods of a low voice.
_RINGING_SECONDS = 0.0005  # A pulse's energy is this much later than the pulse.


def locked_phase(
    wave: Float[Array, "samples"], cycles: Float[Array, "samples"], block: int, sample_rate: int
) -> Float[Array, "samples"]:
    """In cycles, with 0 at each pulse. `cycles` is the rough pitch, and `block` divides both."""
    turns = jnp.cumsum(cycles)
    # Shifted down by the rough pitch, the fundamental turns slowly, by just what that pitch misses.
    shifted = (wave * jnp.exp(-2j * np.pi * turns)).reshape(-1, block).sum(axis=1)
    reach = round(_WINDOW_SECONDS * sample_rate / block / 2)
    padded, weights = jnp.pad(shifted, reach), np.hanning(2 * reach + 3)[1:-1].astype(np.float32)
    fundamental = sum(w * padded[at : at + len(shifted)] for at, w in enumerate(weights))
    missed = jnp.unwrap(jnp.angle(fundamental)) / (2 * np.pi)
    knots = jnp.pad(missed, 1, mode="edge")
    lines = knots[:-1, None] + jnp.diff(knots)[:, None] * (np.arange(block, dtype="f4") / block)
    turns += lines.ravel()[block // 2 :][: len(turns)]
    # The microphone decides where in the fundamental's cycle the pulse is. Its energy shows that.
    energy = jnp.square(jnp.pad(jnp.diff(wave, 2), 1))
    offset = jnp.angle((energy * jnp.exp(2j * np.pi * turns)).sum()) / (2 * np.pi)
    turns += _RINGING_SECONDS * sample_rate * cycles - offset
    return turns - jnp.rint(turns)
