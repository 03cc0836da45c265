"""The layers that twins share. A mask is 1 at real steps and 0 at padding, as floats."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins.twin import Weights

_EPSILON = 1e-5
_MOMENTUM = 0.1


def length_mask(lengths: Tensor, size: int) -> Tensor:
    return (torch.arange(size) < lengths[:, None]).float()


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


class Dense(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.kernel = weights.parameter("kernel", 1, 0)
        self.bias = weights.parameter("bias") if "bias" in weights else None

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.kernel, self.bias)


class Embedding(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.table = weights.parameter("embedding")

    def forward(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.table)


class Conv(nn.Module):
    """The caller masks its input. A bias `before_norm` is cancelled there, so it is left out."""

    def __init__(self, weights: Weights, stride: int = 1, *, before_norm: bool = False) -> None:
        super().__init__()
        self.kernel, self.stride = weights.parameter("kernel", 2, 1, 0), stride
        self.bias = weights.parameter("bias") if "bias" in weights and not before_norm else None

    def forward(self, x: Tensor) -> Tensor:
        return F.conv1d(x, self.kernel, self.bias, self.stride, (self.kernel.shape[2] - 1) // 2)


class LayerNorm(nn.Module):
    def __init__(self, weights: Weights, epsilon: float = _EPSILON) -> None:
        super().__init__()
        self.scale, self.bias = weights.parameter("scale"), weights.parameter("bias")
        self.epsilon = epsilon

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, self.scale.shape, self.scale, self.bias, self.epsilon)


class BatchNorm(nn.Module):
    """Over the real steps, which torch's own cannot do. Padding comes out as zeros."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.scale, self.bias = weights.parameter("scale"), weights.parameter("bias")
        self.mean, self.variance = nn.Buffer(weights["mean"]), nn.Buffer(weights["variance"])

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        centred, mean, variance = moments(x, mask, (0, 2), mask.sum())
        self.mean.lerp_(mean.detach().flatten(), _MOMENTUM)
        self.variance.lerp_(variance.detach().flatten(), _MOMENTUM)
        gain = self.scale[:, None] * torch.rsqrt(variance + _EPSILON)
        return torch.addcmul(self.bias[:, None] * mask, centred, gain)


class GroupNorm(nn.Module):
    """Over an example's real steps. Padding comes out as zeros."""

    def __init__(self, weights: Weights, group_channels: int) -> None:
        super().__init__()
        self.scale, self.bias = weights.parameter("scale"), weights.parameter("bias")
        self.shape = -1, group_channels

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        count = mask.sum(2)[..., None, None] * self.shape[1]
        centred, _, variance = moments(x.unflatten(1, self.shape), mask[:, None], (2, 3), count)
        gain = self.scale.view(*self.shape, 1) * torch.rsqrt(variance + _EPSILON)
        return torch.addcmul(self.bias[:, None] * mask, centred.flatten(1, 2), gain.flatten(1, 2))


def moments(
    x: Tensor, mask: Tensor, axes: tuple[int, ...], count: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The masked distance from the mean, the mean and the variance."""
    mean = (x * mask).sum(axes, keepdim=True) / count
    centred = (x - mean) * mask
    return centred, mean, centred.square().sum(axes, keepdim=True) / count


def forget_bias(width: int) -> Tensor:
    """What Haiku's LSTM adds to its gates, in place of a second bias."""
    return torch.tensor([0.0, 1.0, 0.0, 0.0]).repeat_interleave(width)


class BiLSTM(nn.Module):
    """Time comes first, then the batch. What it gives at padding has no meaning.

    Packed sequences would leave torch's fused kernel, and take several times as long on a CPU. So
    the backward direction reads each example turned round within its own length.
    """

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.ahead, self.back = _lstm(weights / "forward"), _lstm(weights / "backward")

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        time, batch, _ = x.shape
        steps = torch.arange(time)[:, None]
        rows = torch.where(steps < lengths, lengths - 1 - steps, steps) * batch
        rows = (rows + torch.arange(batch)).flatten()

        def turned(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, rows).view(time, batch, -1)

        x = x.contiguous()
        return torch.cat([self.ahead(x)[0], turned(self.back(turned(x))[0])], 2)


def _lstm(weights: Weights) -> nn.LSTM:
    inputs, gates = weights["input_kernel"].shape
    lstm, has_two_biases = nn.LSTM(inputs, gates // 4), "hidden_bias" in weights
    arrays = {
        "weight_ih_l0": weights["input_kernel"].T,
        "weight_hh_l0": weights["hidden_kernel"].T,
        "bias_ih_l0": weights["bias"],
        "bias_hh_l0": weights["hidden_bias"] if has_two_biases else forget_bias(gates // 4),
    }
    lstm.load_state_dict(arrays)
    lstm.bias_hh_l0.requires_grad_(has_two_biases)
    return lstm
