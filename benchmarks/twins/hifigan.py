"""HiFi-GAN: the discriminators learn, and then the generator, from one fake wave."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins.gan import Verdict, WaveConv, WaveUpsample, fooling_terms, joined, judging_terms
from twins.mel import Mel
from twins.twin import Batch, Settings, Terms, Twin, Weights, adamw, learn

_SLOPE = 0.1
_LAST_SLOPE = 0.01
_PERIOD_STRIDES = 3, 3, 3, 3, 1
_SCALE_STRIDES = 1, 2, 2, 4, 4, 1, 1


class Block(nn.Module):
    def __init__(self, weights: Weights, dilations: Sequence[int]) -> None:
        super().__init__()
        self.dilated = nn.ModuleList(
            WaveConv(weights / "dilated" / n, dilation=own) for n, own in enumerate(dilations)
        )
        self.plain = weights.each("plain", WaveConv)

    def forward(self, x: Tensor) -> Tensor:
        for dilated, plain in zip(self.dilated, self.plain, strict=True):
            x = plain(F.leaky_relu_(dilated(F.leaky_relu(x, _SLOPE)), _SLOPE)).add_(x)
        return x


class Stage(nn.Module):
    def __init__(self, weights: Weights, rate: int, config: Settings) -> None:
        super().__init__()
        self.upsample = WaveUpsample(weights / "upsample", rate)
        self.blocks = nn.ModuleList(map(Block, weights.members("blocks"), config.block_dilations))

    def forward(self, x: Tensor) -> Tensor:
        x = self.upsample(F.leaky_relu_(x, _SLOPE))
        first, *others = [block(x) for block in self.blocks]
        return sum(others, first) / len(self.blocks)


def generator_of(weights: Weights, config: Settings) -> nn.Module:
    return nn.Sequential(
        WaveConv(weights / "input"),
        *(Stage(weights / "stages" / n, rate, config) for n, rate in enumerate(config.rates)),
        nn.LeakyReLU(_LAST_SLOPE, inplace=True),
        WaveConv(weights / "output"),
        nn.Tanh(),
    )


class SpectralConv(nn.Module):
    """Each call takes one round of the power method, as under `nn.utils.spectral_norm`."""

    def __init__(self, weights: Weights, stride: int = 1) -> None:
        super().__init__()
        self.kernel, self.bias = weights.parameter("kernel", 2, 1, 0), weights.parameter("bias")
        self.left, self.stride = nn.Buffer(weights["left"]), stride

    def forward(self, x: Tensor) -> Tensor:
        matrix = self.kernel.flatten(1)
        with torch.no_grad():
            right = F.normalize(self.left @ matrix, dim=0)
        stretched = matrix @ right
        left = F.normalize(stretched.detach(), dim=0)
        self.left.copy_(left)
        kernel = self.kernel / (left @ stretched)
        padding, groups = kernel.shape[2] // 2, x.shape[1] // kernel.shape[1]
        return F.conv1d(x, kernel, self.bias, self.stride, padding, 1, groups)


class Judge(nn.Module):
    """Reads the wave after some `halvings` of its rate, as `period` signals side by side."""

    def __init__(
        self, weights: Weights, strides: Sequence[int], period: int = 1, halvings: int = 0
    ) -> None:
        super().__init__()
        self.is_spectral, self.period, self.halvings = "output/left" in weights, period, halvings
        kind: Callable = SpectralConv if self.is_spectral else WaveConv
        self.convs = nn.ModuleList(map(kind, weights.members("convs"), strides))
        self.output = kind(weights / "output")

    def forward(self, wave: Tensor) -> Verdict:
        for _ in range(self.halvings):
            wave = F.avg_pool1d(wave, 4, 2, 2)
        whole = F.pad(wave, (0, -wave.shape[2] % self.period), "reflect")
        x, features = whole.view(len(wave), -1, self.period).mT.flatten(0, 1)[:, None], []
        for conv in self.convs:
            x = F.leaky_relu_(conv(x), _SLOPE)
            features.append(x)
        scores = self.output(x).view(len(wave), -1)
        return scores, [*features, scores]

    def scores(self, real: Tensor, fake: Tensor) -> Sequence[Tensor]:
        """As one batch, which is quicker, unless the kernels move on between the two."""
        if self.is_spectral:
            return self(real)[0], self(fake)[0]
        return self(torch.cat([real, fake]))[0].chunk(2)


class Discriminator(nn.Module):
    def __init__(self, weights: Weights, config: Settings) -> None:
        super().__init__()
        periods, scales = enumerate(config.periods), range(config.scales)
        self.judges = nn.ModuleList(
            [Judge(weights / "periods" / n, _PERIOD_STRIDES, period) for n, period in periods]
            + [Judge(weights / "scales" / n, _SCALE_STRIDES, halvings=n) for n in scales]
        )

    def forward(self, wave: Tensor) -> list[Verdict]:
        return [judge(wave) for judge in self.judges]


class Step(Twin):
    def __init__(self, weights: Weights, settings: Settings, wrap: Callable) -> None:
        self.settings = settings
        self.mel, self.loss_mel = Mel(settings.audio), Mel(settings.loss_audio)
        generator = generator_of(weights / "generator", settings.model)
        self.discriminator = Discriminator(weights / "discriminator", settings.discriminator)
        self.generate, self.judging = wrap(generator), wrap(self._judging)
        self.fooling = wrap(fooling_terms)
        self.learners = {
            "generator": adamw(generator, settings),
            "discriminator": adamw(self.discriminator, settings),
        }

    def __call__(self, batch: Batch, number: int) -> Terms:
        real, fake = batch["wave"][:, None], self.generate(self.mel.of_padded(batch["context"]))
        self.discriminator.requires_grad_(True)
        judged = learn(lambda: self.judging(real, fake.detach()), self.learners["discriminator"])
        self.discriminator.requires_grad_(False)
        return joined(
            judged, learn(lambda: self._generating(real, fake), self.learners["generator"])
        )

    def _judging(self, real: Tensor, fake: Tensor) -> Terms:
        scores = [judge.scores(real, fake) for judge in self.discriminator.judges]
        return judging_terms(scores, torch.mean)

    def _generating(self, real: Tensor, fake: Tensor) -> Terms:
        settings = self.settings
        terms = self.fooling(self.discriminator, real, fake, settings.feature_weight, torch.mean)
        mel = F.l1_loss(self.loss_mel.of_whole(fake[:, 0]), self.loss_mel.of_whole(real[:, 0]))
        return terms | {"mel": mel, "loss": terms["loss"] + settings.mel_weight * mel}
