"""A source-filter vocoder whose filters are set by a small network at the mel's frame rate.

Engel et al., "DDSP: differentiable digital signal processing" (2020). Agrawal et al., "Ultra-
lightweight neural differential DSP vocoder for high quality speech synthesis" (2024).

No layer runs at the sample rate, so it is cheap, and its pitch is exactly the one that it is given.
`audio/shaping.py` has the signal path. A voice speaks through `source_filter_numpy.py`.
"""

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxtts.audio import shaping
from jaxtts.audio.spec import AudioSpec
from jaxtts.layers import Mode
from jaxtts.layers.block import Blocks, rms_norm
from jaxtts.layers.conv import dense
from jaxtts.models.gan import Wave
from jaxtts.models.source_filter_numpy import KERNEL_SIZE, SourceFilterConfig


class SourceFilter(nnx.Module):
    def __init__(self, config: SourceFilterConfig, spec: AudioSpec, *, rngs: nnx.Rngs) -> None:
        self.spec = spec
        self.input = dense(shaping.feature_count(spec.n_mels), config.width, rngs=rngs)
        self.blocks = Blocks(config.blocks, config.width, KERNEL_SIZE, rngs=rngs)
        self.output = dense(config.width, shaping.control_count(config.points), 0.05, rngs=rngs)
        # Of its training examples. Above 0, it has learned to add the detail that they lack.
        self.predicted_share = nnx.BatchStat(jnp.zeros(()))

    def __call__(
        self,
        mel: Float[Array, "batch frames mels"],
        octaves: Float[Array, "batch frames"],
        is_smooth: Bool[Array, "batch"],
        mask: Bool[Array, "batch frames"],
        sources: shaping.Sources,
        mode: Mode,
    ) -> Wave:
        """`mel` is a natural logarithm, and `octaves` the log2 of the pitch."""
        pitch = octaves, sources.voiced
        features, gains = shaping.analyse(mel, *pitch, is_smooth, sources.noise, self.spec)
        controls = self.output(rms_norm(self.blocks(self.input(features), mask, mode)))
        return shaping.synthesize(controls, gains, sources, self.spec)
