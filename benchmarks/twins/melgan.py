"""MelGAN: the generator learns, and then the discriminator, on a batch of its own."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins.gan import Verdict, WaveConv, WaveUpsample, fooling_terms, joined, judging_terms
from twins.mel import Mel
from twins.twin import Batch, Settings, Terms, Twin, Weights, adamw, learn

_SLOPE = 0.2
_STRIDES = 1, 4, 4, 4, 4, 1


class Stage(nn.Module):
    def __init__(self, weights: Weights, rate: int) -> None:
        super().__init__()
        self.upsample = WaveUpsample(weights / "upsample", rate)
        self.dilated = nn.ModuleList(
            WaveConv(own, dilation=3**n, reflect=True)
            for n, own in enumerate(weights.members("dilated"))
        )
        self.mixers = weights.each("mixers", WaveConv)
        self.shortcuts = weights.each("shortcuts", WaveConv)

    def forward(self, x: Tensor) -> Tensor:
        x = self.upsample(F.leaky_relu(x, _SLOPE))
        for dilated, mixer, shortcut in zip(self.dilated, self.mixers, self.shortcuts, strict=True):
            x = shortcut(x).add_(mixer(F.leaky_relu_(dilated(F.leaky_relu(x, _SLOPE)), _SLOPE)))
        return x


class Generator(nn.Module):
    def __init__(self, weights: Weights, config: Settings) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            WaveConv(weights / "input", reflect=True),
            *map(Stage, weights.members("stages"), config.rates),
            nn.LeakyReLU(_SLOPE, inplace=True),
            WaveConv(weights / "output", reflect=True),
        )

    def forward(self, mel: Tensor) -> Tensor:
        return self.layers((mel + 5) / 5).tanh()


class Scale(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            WaveConv(weights / "convs" / n, stride, reflect=n == 0)
            for n, stride in enumerate(_STRIDES)
        )
        self.output = WaveConv(weights / "output")

    def forward(self, x: Tensor) -> Verdict:
        features = []
        for conv in self.convs:
            x = F.leaky_relu_(conv(x), _SLOPE)
            features.append(x)
        return self.output(x)[:, 0], features


class Discriminator(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.scales = weights.each("scales", Scale)

    def forward(self, wave: Tensor) -> list[Verdict]:
        waves = [wave]
        for _ in range(len(self.scales) - 1):
            waves.append(F.avg_pool1d(waves[-1], 4, 2, 1, count_include_pad=False))
        return [scale(own) for scale, own in zip(self.scales, waves, strict=True)]


class Step(Twin):
    def __init__(self, weights: Weights, settings: Settings, wrap: Callable) -> None:
        self.settings, self.mel = settings, Mel(settings.audio)
        self.generator = Generator(weights / "generator", settings.model)
        self.discriminator = Discriminator(weights / "discriminator")
        self.fooling, self.judging = wrap(self._fooling), wrap(self._judging)
        self.learners = {
            "generator": adamw(self.generator, settings),
            "discriminator": adamw(self.discriminator, settings),
        }

    def __call__(self, batch: Batch, number: int) -> Terms:
        mels = self.mel.of_padded(batch["context"]).chunk(2)
        waves = batch["wave"][:, None, : batch["wave"].shape[1] - self.settings.segment_cut].chunk(
            2
        )
        self.discriminator.requires_grad_(False)
        fooled = learn(lambda: self.fooling(mels[0], waves[0]), self.learners["generator"])
        self.discriminator.requires_grad_(True)
        judged = learn(lambda: self.judging(mels[1], waves[1]), self.learners["discriminator"])
        return joined(fooled, judged)

    def _fooling(self, mel: Tensor, real: Tensor) -> Terms:
        fake, weight = self.generator(mel)[..., : real.shape[2]], self.settings.feature_weight
        return fooling_terms(self.discriminator, real, fake, weight, torch.sum)

    def _judging(self, mel: Tensor, real: Tensor) -> Terms:
        with torch.no_grad():
            fake = self.generator(mel)[..., : real.shape[2]]
        verdicts = self.discriminator(torch.cat([real, fake]))
        return judging_terms([scores.chunk(2) for scores, _ in verdicts], torch.sum)
