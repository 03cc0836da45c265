"""A discriminator of spectrograms, for runs that are too short to train one of waves.

A mel loss cannot tell noise from a steady tone in the same band, so a generator learns to whistle.
This one has a channel for each frequency, and finds such a tone within a few hundred steps.
After Jang et al., "UnivNet" (2021), whose discriminators also slide along the frequencies.
"""

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array

from jaxtts.audio.mel import power_spectra
from jaxtts.layers.wave_conv import WaveConv, leaky_relu
from jaxtts.models.gan import LAYER_GAIN, DiscriminatorOutput, Wave

WINDOWS = 256, 1024, 2048

_WIDTH = 128
_SLOPE = 0.2
_QUIET_POWER = 5e-8  # Or the logarithm's gradient in empty bands would drown all the others.
_MEAN_LOG_POWER = -14.0
_LOG_POWER_SPREAD = 4.0


def scaled_log_power(power: Array) -> Array:
    return (jnp.log(power + _QUIET_POWER) - _MEAN_LOG_POWER) / _LOG_POWER_SPREAD


class SpectrogramDiscriminator(nnx.Module):
    """Scores each frame of an STFT with this window."""

    def __init__(self, window: int, *, rngs: nnx.Rngs) -> None:
        self.window = window
        inputs = window // 2 + 1, _WIDTH, _WIDTH
        self.convs = nnx.data([WaveConv(width, _WIDTH, 3, rngs=rngs) for width in inputs])
        self.output = WaveConv(_WIDTH, 1, 3, rngs=rngs)
        for conv in self.convs:
            conv.gain[...] *= LAYER_GAIN

    def __call__(self, wave: Wave) -> DiscriminatorOutput:
        x, features = scaled_log_power(power_spectra(wave, self.window)), []
        for conv in self.convs:
            x = leaky_relu(conv(x), _SLOPE)
            features.append(x)
        return DiscriminatorOutput(self.output(x)[..., 0], features)
