"""A discriminator of small patches of three spectrograms, which is cheap enough for a CPU.

Every patch goes through the same layers, so what it learns of harmonics and noise in one band
serves in all. Short windows show each pulse and burst, and long ones the gaps between harmonics.
After Jang et al., "UnivNet" (2021), with matrix products in place of its 2-D convolutions.
"""

import dataclasses
from collections.abc import Sequence

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array

from jaxtts.audio.mel import power_spectra
from jaxtts.config import Config
from jaxtts.layers import Mode
from jaxtts.layers.conv import dense
from jaxtts.layers.wave_conv import leaky_relu
from jaxtts.models.gan import DiscriminatorOutput, Wave
from jaxtts.models.spectrogram_discriminator import scaled_log_power

PATCH_BINS = {128: 16, 512: 32, 2048: 64}  # By the STFT's window.

_PATCH_SIZE = 64  # Its bins times its frames.
_SLOPE = 0.2


@dataclasses.dataclass(frozen=True)
class PatchDiscriminatorConfig(Config):
    width: int = 96
    layers: int = 4


class PatchDiscriminator(nnx.Module):
    def __init__(self, config: PatchDiscriminatorConfig, *, rngs: nnx.Rngs) -> None:
        self.windows = nnx.data([_OneWindow(config, size, rngs=rngs) for size in PATCH_BINS])

    def __call__(self, wave: Wave, mode: Mode) -> list[DiscriminatorOutput]:
        return [part(wave) for part in self.windows]

    def _batched_scores(self, waves: Sequence[Wave], mode: Mode) -> list[Array]:
        by_wave = [[output.scores for output in self(wave, mode)] for wave in waves]
        return [jnp.concatenate(scores) for scores in zip(*by_wave, strict=True)]


class _OneWindow(nnx.Module):
    def __init__(self, config: PatchDiscriminatorConfig, window: int, *, rngs: nnx.Rngs) -> None:
        self.window, width = window, config.width
        self.bands = nnx.Param(jnp.zeros((window // 2 // PATCH_BINS[window], width)))
        sizes = [_PATCH_SIZE] + [width] * (config.layers - 1)
        self.project = nnx.data([dense(3 * size, width, 1.4, rngs=rngs) for size in sizes])
        self.output = dense(width, 1, 0.3, rngs=rngs)

    def __call__(self, wave: Wave) -> DiscriminatorOutput:
        x = self._patches(scaled_log_power(power_spectra(wave, self.window)))
        features: list[Array] = []
        for layer in self.project:
            padded = jnp.pad(x, ((0, 0), (1, 1), (0, 0), (0, 0)))
            nearby = jnp.concatenate([padded[:, :-2], x, padded[:, 2:]], axis=-1)
            x = layer(nearby.reshape(-1, nearby.shape[-1])).reshape(*x.shape[:3], -1)
            if not features:  # From here on, a patch knows its band, and what the others hold.
                x += self.bands[...] + x.mean(axis=2, keepdims=True) / 2
            x = leaky_relu(x, _SLOPE)
            features.append(x)
        return DiscriminatorOutput(self.output(x).reshape(len(wave), -1), features)

    def _patches(self, spectra: Array) -> Array:
        """By example, time and band. The last bin is left out, as are frames that fill no patch."""
        bins, (batch, frames, _) = PATCH_BINS[self.window], spectra.shape
        span = _PATCH_SIZE // bins
        grid = spectra[:, : frames - frames % span, :-1].reshape(
            batch, frames // span, span, -1, bins
        )
        return grid.swapaxes(2, 3).reshape(batch, frames // span, -1, _PATCH_SIZE)
