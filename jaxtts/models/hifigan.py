"""HiFi-GAN. The configs' defaults are V1's.

Kong, Kim and Bae, "HiFi-GAN: generative adversarial networks for efficient and high fidelity
speech synthesis" (2020).
"""

import dataclasses
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxtts.config import Config, at_least
from jaxtts.errors import InputError
from jaxtts.layers import Mode
from jaxtts.layers.remat import recomputable
from jaxtts.layers.wave_conv import (
    FrameMask,
    Signal,
    SpectralConv,
    WaveConv,
    WaveUpsample,
    leaky_relu,
)
from jaxtts.models.gan import DiscriminatorOutput, Wave, check_width, rescale_layers, sums_of_four
from jaxtts.models.spectrogram_discriminator import WINDOWS, SpectrogramDiscriminator

_SLOPE = 0.1
_LAST_SLOPE = 0.01
# The discriminators' layers at full width: outputs, kernel size, stride and groups.
_PERIOD_LAYERS = (32, 5, 3, 1), (128, 5, 3, 1), (512, 5, 3, 1), (1024, 5, 3, 1), (1024, 5, 1, 1)
_SCALE_LAYERS = (
    *((128, 15, 1, 1), (128, 41, 2, 4), (256, 41, 2, 16), (512, 41, 4, 16)),
    *((1024, 41, 4, 16), (1024, 41, 1, 16), (1024, 5, 1, 1)),
)


@dataclasses.dataclass(frozen=True)
class HifiGanConfig(Config):
    width: int = 512  # Each stage halves it.
    rates: tuple[int, ...] = (8, 8, 2, 2)
    upsample_kernels: tuple[int, ...] = (16, 16, 4, 4)
    block_kernels: tuple[int, ...] = (3, 7, 11)
    block_dilations: tuple[tuple[int, ...], ...] = ((1, 3, 5),) * 3
    paired: bool = True  # Whether a plain convolution follows each dilated one.

    def __post_init__(self) -> None:
        super().__post_init__()
        check_width(self.width, self.rates)
        kernels, rates = self.upsample_kernels, self.rates
        if len(kernels) != len(rates) or any(k < r for k, r in zip(kernels, rates, strict=True)):
            raise InputError(
                f"upsample_kernels is {kernels}, and rates {rates}. "
                "Give each rate a kernel that is at least as long."
            )
        sizes = self.block_kernels
        if len(sizes) != len(self.block_dilations) or not all(size % 2 for size in sizes):
            raise InputError(
                f"block_kernels is {sizes}, and block_dilations {self.block_dilations}. "
                "Give an odd kernel for each list of dilations."
            )

    def _reaches(self) -> tuple[float, float]:
        """The receptive fields of `_early` and `_late`, to each side, in steps of their inputs."""
        blocks = zip(self.block_kernels, self.block_dilations, strict=True)
        plain = 1 if self.paired else 0
        steps = max(size // 2 * sum(d + plain for d in dilations) for size, dilations in blocks)
        late = 3.0
        for stage in reversed(range(1, len(self.rates))):
            late = (late + self.upsample_kernels[stage] / 2 + steps) / self.rates[stage]
        return 3 + (self.upsample_kernels[0] / 2 + steps) / self.rates[0], late


class HifiGan(nnx.Module):
    """The generator."""

    _closing_silence = 0

    def __init__(self, config: HifiGanConfig, n_mels: int, *, rngs: nnx.Rngs) -> None:
        self.config, stages = config, len(config.rates)
        self.input = WaveConv(n_mels, config.width, 7, rngs=rngs)
        self.stages = nnx.data([_Stage(config, stage, rngs) for stage in range(stages)])
        self.output = WaveConv(config.width >> stages, 1, 7, rngs=rngs)

    def __call__(self, mel: Float[Array, "batch frames mels"], mask: FrameMask = None) -> Wave:
        return self._late(self._early(mel, mask), mask)

    def _early(self, mel: Signal, mask: FrameMask) -> Signal:
        """The first stage. Synthesis runs it and the later ones in separate chunks."""
        return self.stages[0](self.input(mel, mask), mask)

    def _late(self, x: Signal, mask: FrameMask) -> Wave:
        for stage in self.stages[1:]:
            x = stage(x, mask)
        return jnp.tanh(self.output(leaky_relu(x, _LAST_SLOPE), mask))[..., 0]

    def _start_open(self) -> None:
        """Nothing needs rescaling: the residual connections carry the signal already."""


class _Stage(nnx.Module):
    def __init__(self, config: HifiGanConfig, stage: int, rngs: nnx.Rngs) -> None:
        inputs, size = config.width >> stage, config.upsample_kernels[stage]
        width = inputs // 2
        self.upsample = WaveUpsample(inputs, width, size, config.rates[stage], rngs=rngs)
        shapes = zip(config.block_kernels, config.block_dilations, strict=True)
        self.blocks = nnx.data([_Block(width, *shape, config.paired, rngs) for shape in shapes])

    def __call__(self, x: Signal, mask: FrameMask) -> Signal:
        x = self.upsample(leaky_relu(x, _SLOPE), mask)
        return sum(block(x, mask) for block in self.blocks) / jnp.float32(len(self.blocks))


class _Block(nnx.Module):
    def __init__(
        self, width: int, size: int, dilations: Sequence[int], paired: bool, rngs: nnx.Rngs
    ) -> None:
        self.dilated = nnx.data(
            [WaveConv(width, width, size, dilation=d, rngs=rngs) for d in dilations]
        )
        self.plain = nnx.data(
            [WaveConv(width, width, size, rngs=rngs) for _ in dilations if paired]
        )

    @recomputable
    def __call__(self, x: Signal, mask: FrameMask) -> Signal:
        for index, dilated in enumerate(self.dilated):
            change = dilated(leaky_relu(x, _SLOPE), mask)
            x += self.plain[index](leaky_relu(change, _SLOPE), mask) if self.plain else change
        return x


@dataclasses.dataclass(frozen=True)
class HifiGanDiscriminatorConfig(Config):
    width: int = 1024  # Of the widest layers. The others keep their share of it.
    periods: tuple[int, ...] = (2, 3, 5, 7, 11)
    scales: int = at_least(0, 3)
    spectra: bool = False  # Adds spectrogram discriminators, which the paper lacks.


class HifiGanDiscriminator(nnx.Module):
    """Gives an output for each period, then for each scale, then for any spectrograms."""

    def __init__(self, config: HifiGanDiscriminatorConfig, *, rngs: nnx.Rngs) -> None:
        self.config, width = config, config.width
        self.periods = nnx.data([_ConvStack(_PERIOD_LAYERS, width, rngs) for _ in config.periods])
        self.scales = nnx.data(
            [_ConvStack(_SCALE_LAYERS, width, rngs, spectral=n == 0) for n in range(config.scales)]
        )
        self.spectra = nnx.data(
            [SpectrogramDiscriminator(n, rngs=rngs) for n in WINDOWS if config.spectra]
        )

    def __call__(self, wave: Wave, mode: Mode) -> list[DiscriminatorOutput]:
        return self._outputs(wave, 1, mode)

    def _batched_scores(self, waves: Sequence[Wave], mode: Mode) -> list[Array]:
        """As one batch, which is quicker than one after the other."""
        return [output.scores for output in self._outputs(jnp.concatenate(waves), len(waves), mode)]

    def _outputs(self, wave: Wave, batches: int, mode: Mode) -> list[DiscriminatorOutput]:
        outputs, spectrogram_outputs = [], [discriminator(wave) for discriminator in self.spectra]
        for period, stack in zip(self.config.periods, self.periods, strict=True):
            padded = jnp.pad(wave, ((0, 0), (0, -wave.shape[1] % period)), "reflect")
            outputs.append(stack(padded.reshape(len(wave), -1, period), mode))
        for stack in self.scales:
            # Spectral norm takes a step with each call, so there each batch gets its own call.
            calls = batches if isinstance(stack.output, SpectralConv) else 1
            parts = [stack(part[..., None], mode) for part in jnp.split(wave, calls)]
            outputs.append(jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *parts))
            wave = sums_of_four(wave, 2) / 4
        return outputs + spectrogram_outputs

    def _start_open(self) -> None:
        for stack in [*self.periods, *self.scales]:  # Spectral norm has no gains to set.
            rescale_layers([conv for conv in stack.convs if isinstance(conv, WaveConv)])


class _ConvStack(nnx.Module):
    """A sub-discriminator. It reads each column as a separate signal."""

    def __init__(
        self, layers: Sequence[tuple[int, ...]], width: int, rngs: nnx.Rngs, spectral: bool = False
    ) -> None:
        kind, convs, inputs = SpectralConv if spectral else WaveConv, [], 1
        for outputs, size, stride, groups in layers:
            outputs = max(outputs * width // 1024, 1)
            groups = math.gcd(groups, inputs, outputs)
            convs.append(kind(inputs, outputs, size, stride=stride, groups=groups, rngs=rngs))
            inputs = outputs
        self.convs = nnx.data(convs)
        self.output = kind(inputs, 1, 3, stride=1, groups=1, rngs=rngs)

    @recomputable
    def __call__(
        self, columns: Float[Array, "batch time columns"], mode: Mode
    ) -> DiscriminatorOutput:
        batch, time, count = columns.shape
        x, features = columns.swapaxes(1, 2).reshape(-1, time, 1), []
        for conv in [*self.convs, self.output]:
            x = conv(x, mode) if isinstance(conv, SpectralConv) else conv(x)
            x = x if conv is self.output else leaky_relu(x, _SLOPE)
            features.append(x.reshape(batch, count, *x.shape[1:]))
        return DiscriminatorOutput(features[-1][..., 0].swapaxes(1, 2).reshape(batch, -1), features)
