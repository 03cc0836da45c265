"""A small phone recogniser, which gives the DVAE a perceptual loss.

It learns phones from true mels. The distance between its features of two mels is the
loss, as in Johnson et al., "Perceptual losses for real-time style transfer" (2016).
"""

from typing import NamedTuple

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxtts.layers import Mode
from jaxtts.layers.block import Blocks, rms_norm
from jaxtts.layers.conv import dense

PHONES = 128  # Rarer ones are not told apart.

_DROPOUT = 0.2


class RecognizerOutput(NamedTuple):
    """For every other frame."""

    logits: Float[Array, "batch steps phones"]
    features: Float[Array, "batch steps channels"]


class PhoneRecognizer(nnx.Module):
    def __init__(self, n_mels: int, width: int, *, rngs: nnx.Rngs) -> None:
        self.frames_in = dense(2 * n_mels, width, rngs=rngs)
        self.near = Blocks(1, width, 3, dropout=_DROPOUT, rngs=rngs)
        self.far = Blocks(1, width, 5, dropout=_DROPOUT, rngs=rngs)
        self.out = dense(width, PHONES, rngs=rngs)

    def __call__(
        self,
        scaled: Float[Array, "batch frames mels"],
        mask: Bool[Array, "batch frames"],
        mode: Mode,
    ) -> RecognizerOutput:
        x = jnp.where(mask[..., None], scaled, 0.0)
        x, mask = jnp.pad(x, ((0, 0), (0, x.shape[1] % 2), (0, 0))), mask[:, ::2]
        near = self.near(self.frames_in(x.reshape(*mask.shape, -1)), mask, mode)
        far = rms_norm(self.far(near, mask, mode))
        return RecognizerOutput(self.out(far), jnp.concatenate([rms_norm(near), far], axis=-1))
