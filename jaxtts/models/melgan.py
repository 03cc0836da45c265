"""MelGAN, as in seungwonpark/melgan, whose sizes are the configs' defaults.

Kumar et al., "MelGAN: generative adversarial networks for conditional waveform synthesis" (2019).
"""

import dataclasses
import math
from collections.abc import Sequence

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxtts.config import Config
from jaxtts.layers import Mode
from jaxtts.layers.remat import recomputable
from jaxtts.layers.wave_conv import FrameMask, Signal, WaveConv, WaveUpsample, leaky_relu
from jaxtts.models.gan import (
    LAYER_GAIN,
    DiscriminatorOutput,
    Wave,
    check_width,
    rescale_layers,
    sums_of_four,
)

_SLOPE = 0.2
_DILATIONS = 1, 3, 9


@dataclasses.dataclass(frozen=True)
class MelGanConfig(Config):
    width: int = 512  # Each stage halves it.
    rates: tuple[int, ...] = (8, 8, 2, 2)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_width(self.width, self.rates)

    def _reaches(self) -> tuple[float, float]:
        """The receptive fields of `_early` and `_late`, to each side, in steps of their inputs."""
        late = 3.0
        for rate in reversed(self.rates[1:]):
            late = 1 + (late + sum(_DILATIONS)) / rate
        return 4 + sum(_DILATIONS) / self.rates[0], late


class MelGan(nnx.Module):
    """The generator. It reflects at the ends, so it needs four frames or more."""

    _closing_silence = 10  # Frames. The original ends a mel with these, or its end would buzz.

    def __init__(self, config: MelGanConfig, n_mels: int, *, rngs: nnx.Rngs) -> None:
        self.config, width = config, config.width
        self.input = WaveConv(n_mels, width, 7, edges="reflect", rngs=rngs)
        self.stages = nnx.data(
            [_Stage(width >> stage, rate, rngs) for stage, rate in enumerate(config.rates)]
        )
        self.output = WaveConv(width >> len(config.rates), 1, 7, edges="reflect", rngs=rngs)

    def __call__(self, mel: Float[Array, "batch frames mels"], mask: FrameMask = None) -> Wave:
        return self._late(self._early(mel, mask), mask)

    def _early(self, mel: Signal, mask: FrameMask) -> Signal:
        """The first stage. Synthesis runs it and the later ones in separate chunks."""
        return self.stages[0](self.input((mel + 5) / 5, mask), mask)

    def _late(self, x: Signal, mask: FrameMask) -> Wave:
        for stage in self.stages[1:]:
            x = stage(x, mask)
        return jnp.tanh(self.output(leaky_relu(x, _SLOPE), mask))[..., 0]

    def _start_open(self) -> None:
        """Rescales fresh weights so that the mel reaches the output from the first step.

        As PyTorch draws them, each layer in its way passes on only about half.
        """
        self.input.gain[...] *= 3
        for stage in self.stages:
            stage.upsample.gain[...] *= LAYER_GAIN * math.sqrt(stage.upsample.rate / 2)
            stage.upsample.bias[...] *= 0
            for dilated, shortcut in zip(stage.dilated, stage.shortcuts, strict=True):
                width = len(shortcut.gain[...])
                dilated.gain[...] *= LAYER_GAIN
                shortcut.direction[...], shortcut.gain[...] = jnp.eye(width)[None], jnp.ones(width)
                shortcut.bias[...] *= 0
        self.output.gain[...] *= 0.2  # Speech is far below full scale.
        self.output.bias[...] *= 0


class _Stage(nnx.Module):
    def __init__(self, inputs: int, rate: int, rngs: nnx.Rngs) -> None:
        width = inputs // 2
        self.upsample = WaveUpsample(inputs, width, 2 * rate, rate, rngs=rngs)
        self.dilated = nnx.data(
            [WaveConv(width, width, 3, dilation=d, edges="reflect", rngs=rngs) for d in _DILATIONS]
        )
        self.mixers = nnx.data([WaveConv(width, width, 1, rngs=rngs) for _ in _DILATIONS])
        self.shortcuts = nnx.data([WaveConv(width, width, 1, rngs=rngs) for _ in _DILATIONS])

    @recomputable
    def __call__(self, x: Signal, mask: FrameMask) -> Signal:
        x = self.upsample(leaky_relu(x, _SLOPE), mask)
        for dilated, mixer, shortcut in zip(self.dilated, self.mixers, self.shortcuts, strict=True):
            x = shortcut(x) + mixer(leaky_relu(dilated(leaky_relu(x, _SLOPE), mask), _SLOPE))
        return x


@dataclasses.dataclass(frozen=True)
class MelGanDiscriminatorConfig(Config):
    first_width: int = 16  # Each strided layer has four times the channels...
    width: int = 1024  # ...up to this many.
    scales: int = 3


class MelGanDiscriminator(nnx.Module):
    """Scores the wave at its own rate, then at half of it, and so on."""

    def __init__(self, config: MelGanDiscriminatorConfig, *, rngs: nnx.Rngs) -> None:
        self.scales = nnx.data([_ScaleDiscriminator(config, rngs) for _ in range(config.scales)])

    def __call__(self, wave: Wave, mode: Mode) -> list[DiscriminatorOutput]:
        outputs = []
        for scale in self.scales:
            outputs.append(scale(wave))
            wave = sums_of_four(wave, 1) / sums_of_four(jnp.ones_like(wave[:1]), 1)
        return outputs

    def _batched_scores(self, waves: Sequence[Wave], mode: Mode) -> list[Array]:
        """As one batch, which is quicker than one after the other."""
        return [output.scores for output in self(jnp.concatenate(waves), mode)]

    def _start_open(self) -> None:
        for scale in self.scales:
            rescale_layers(scale.convs)


class _ScaleDiscriminator(nnx.Module):
    def __init__(self, config: MelGanDiscriminatorConfig, rngs: nnx.Rngs) -> None:
        width = config.first_width
        convs = [WaveConv(1, width, 15, edges="reflect", rngs=rngs)]
        for _ in range(4):
            inputs, width = width, min(4 * width, config.width)
            groups = math.gcd(max(inputs // 4, 1), inputs, width)
            convs.append(WaveConv(inputs, width, 41, stride=4, groups=groups, rngs=rngs))
        self.convs = nnx.data([*convs, WaveConv(width, width, 5, rngs=rngs)])
        self.output = WaveConv(width, 1, 3, rngs=rngs)

    def __call__(self, wave: Wave) -> DiscriminatorOutput:
        x, features = wave[..., None], []
        for conv in self.convs:
            x = leaky_relu(conv(x), _SLOPE)
            features.append(x)
        return DiscriminatorOutput(self.output(x)[..., 0], features)
