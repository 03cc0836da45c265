"""What the vocoders' twins share: normalised convolutions, and the adversarial losses."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins.twin import Terms, Weights

Verdict = tuple[Tensor, list[Tensor]]  # Scores and features, each with the batch first.


class Normalized(nn.Module):
    """A kernel under torch's fused weight norm."""

    fixed: Tensor | None = None  # The kernel, once the norm is removed for inference.

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.direction = weights.parameter("direction", 2, 1, 0)
        self.gain = nn.Parameter(weights["gain"][:, None, None])
        self.bias = weights.parameter("bias")

    def normalized(self) -> Tensor:
        if self.fixed is not None:
            return self.fixed
        return torch._weight_norm(self.direction, self.gain, 0)


class WaveConv(Normalized):
    def __init__(
        self, weights: Weights, stride: int = 1, dilation: int = 1, *, reflect: bool = False
    ) -> None:
        super().__init__(weights)
        self.stride, self.dilation, self.reflect = stride, dilation, reflect

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.normalized()
        padding, groups = kernel.shape[2] // 2 * self.dilation, x.shape[1] // kernel.shape[1]
        if self.reflect:
            x, padding = F.pad(x, (padding, padding), "reflect"), 0
        return F.conv1d(x, kernel, self.bias, self.stride, padding, self.dilation, groups)


class WaveUpsample(Normalized):
    def __init__(self, weights: Weights, rate: int) -> None:
        super().__init__(weights)
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        padding = (self.direction.shape[2] - self.rate) // 2
        return F.conv_transpose1d(x, self.normalized(), self.bias, self.rate, padding)


def judging_terms(scores: Sequence[Sequence[Tensor]], over_time: Callable) -> Terms:
    """From each judge's scores of the real wave and of the fake one."""
    real = _squares([own[0] - 1 for own in scores], over_time)
    fake = _squares([own[1] for own in scores], over_time)
    return {"judging_real": real, "judging_fake": fake, "loss": real + fake}


def fooling_terms(
    discriminator: nn.Module, real: Tensor, fake: Tensor, feature_weight: float, over_time: Callable
) -> Terms:
    """The caller freezes the discriminator, so the real wave's pass keeps nothing."""
    of_real, of_fake = discriminator(real), discriminator(fake)
    features = sum(
        F.l1_loss(made, true)
        for (_, trues), (_, mades) in zip(of_real, of_fake, strict=True)
        for true, made in zip(trues, mades, strict=True)
    )
    adversarial = _squares([scores - 1 for scores, _ in of_fake], over_time)
    loss = adversarial + feature_weight * features
    return {"adversarial": adversarial, "features": features, "loss": loss}


def joined(first: Terms, second: Terms) -> Terms:
    return first | second | {"loss": first["loss"] + second["loss"]}


def _squares(errors: Sequence[Tensor], over_time: Callable) -> Tensor:
    return sum(over_time(part.square(), 1).mean() for part in errors)
