"""From tokens to frames: how much of each token goes into each frame.

Durations are in frames, and need not be whole.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

_GAUSSIAN_WIDTH = 10.0  # Twice the variance, in squared frames.


def gaussian_weights(
    durations: Float[Array, "batch tokens"], token_mask: Bool[Array, "batch tokens"], frames: int
) -> Float[Array, "batch frames tokens"]:
    """vietTTS's upsampling: a Gaussian of fixed width at each token's centre.

    Tokens without duration get weight too, but padding gets none.
    """
    durations = jnp.where(token_mask, durations, 0.0)
    centres = jnp.cumsum(durations, axis=1) - durations / 2
    scores = -jnp.square(jnp.arange(frames)[:, None] - centres[:, None]) / _GAUSSIAN_WIDTH
    return jax.nn.softmax(scores, axis=-1, where=token_mask[:, None])


def span_weights(
    durations: Float[Array, "batch tokens"],
    token_mask: Bool[Array, "batch tokens"],
    times: Float[Array, "frames"],
    blur: float,
) -> Float[Array, "batch frames tokens"]:
    """The share of a Gaussian around each time, `blur` frames wide, that each token covers.

    So a token's width follows its duration. With one width for all, tokens change over midway
    between their centres, and a short phone takes frames from a long pause beside it.
    """
    durations = jnp.where(token_mask, durations, 0.0)
    edges = jnp.pad(jnp.cumsum(durations, axis=1), ((0, 0), (1, 0)))
    shares = jnp.diff(jax.scipy.special.erf((edges[:, None] - times[:, None]) / (blur * 2**0.5)))
    return shares / jnp.maximum(shares.sum(axis=-1, keepdims=True), 1e-3)


def place_in_token(
    weights: Float[Array, "batch frames tokens"],
    durations: Float[Array, "batch tokens"],
    times: Float[Array, "frames"],
) -> Float[Array, "batch frames 4"]:
    """How far through its token each frame is, how long that is, and how near its two ends."""
    ends = jnp.cumsum(durations, axis=1)[:, None]
    durations = durations[:, None]
    elapsed = jnp.clip(times[:, None] - (ends - durations), 0.0, durations)
    features = (
        2 * elapsed / jnp.maximum(durations, 1.0) - 1,
        jnp.log1p(durations) - 2,
        2 / (1 + elapsed / 2) - 1,
        2 / (1 + (durations - elapsed) / 2) - 1,
    )
    return jnp.stack([(weights * feature).sum(axis=-1) for feature in features], axis=-1)
