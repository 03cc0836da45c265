"""The discrete VAE, in its `conv` design."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins.layers import Conv, Dense, length_mask, masked_mean
from twins.mel import Mel
from twins.twin import Batch, Settings, Terms, Twin, Weights, adamw, learn

_DECAY = 0.99
_DEAD = 0.1


class Residual(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.convs = weights.each("convs", Conv)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        first, second, third = self.convs
        return x + third(second(first(x * mask).relu_() * mask).relu_())


class Double(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.kernel, self.bias = weights.parameter("kernel", 1, 2, 0), weights.parameter("bias")

    def forward(self, x: Tensor) -> Tensor:
        return F.conv_transpose1d(x, self.kernel, self.bias, stride=2, padding=1)


class Codebook(nn.Module):
    """Follows the data by moving averages, and starts dead codes again on the batch's vectors."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.vectors, self.shares = nn.Buffer(weights["vectors"]), nn.Buffer(weights["shares"])

    @torch.no_grad()
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """The nearest vectors, as they are once they have learned from `x`."""
        rows, real, size = x.mT.flatten(0, 1), mask.flatten(), len(self.vectors)
        drawn = (torch.rand(len(rows)) * real.sum().clamp(min=size)).long()
        counts, sums = self._totals(rows, drawn.clamp(max=size - 1), real * (drawn < size))
        restarted = (self.shares < _DEAD) & (counts == 1)
        self.vectors.copy_(torch.where(restarted[:, None], sums, self.vectors))
        self.shares.masked_fill_(restarted, 1.0)

        codes = F.linear(rows, self.vectors, self.vectors.square().sum(1) / -2).argmax(1)
        counts, sums = self._totals(rows, codes, real)
        rate = (1 - _DECAY) * size / real.sum()
        self.shares.mul_(_DECAY).add_(rate * counts)
        pull = rate * (sums - counts[:, None] * self.vectors)
        self.vectors.add_(pull / self.shares.clamp(min=1e-5)[:, None])
        return F.embedding(codes.view(len(x), -1), self.vectors).mT.contiguous()

    def _totals(self, rows: Tensor, codes: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        counts = torch.zeros_like(self.shares).index_add_(0, codes, real)
        return counts, torch.zeros_like(self.vectors).index_add_(0, codes, rows * real[:, None])


class Dvae(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        encoder, decoder = weights / "encoder", weights / "decoder"
        self.mean, self.spread = (weights[f"scale/{name}"][:, None] for name in ("mean", "spread"))
        self.down = encoder.each("down", partial(Conv, stride=2))
        self.encoder, self.codes_out = encoder.each("blocks", Residual), Conv(encoder / "out")
        self.codebook = Codebook(weights / "codebook")
        self.codes_in, self.decoder = Conv(decoder / "codes_in"), decoder.each("blocks", Residual)
        self.up, self.out = decoder.each("up", Double), Dense(weights / "out")

    def forward(self, mel: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The decoded mel, and the commitment loss."""
        stride = 2 ** len(self.down)
        x = F.pad((mel - self.mean) / self.spread * mask, (0, -mel.shape[2] % stride))
        mask = mask[..., ::stride]

        def masked(x: Tensor) -> Tensor:
            return x * mask.repeat_interleave(x.shape[2] // mask.shape[2], 2)

        for layer in self.down:
            x = layer(masked(x)).relu_()
        for block in self.encoder:
            x = block(x, mask)
        vectors = self.codes_out(x)
        off = vectors - self.codebook(vectors, mask)
        x = self.codes_in(vectors - off.detach())
        for block in self.decoder:
            x = block(x, mask)
        for layer in self.up:
            x = layer(masked(x)).relu_()
        decoded = self.out(x[..., : mel.shape[2]].mT).mT * self.spread + self.mean
        return decoded, masked_mean(off.square().mean(1, keepdim=True), mask)


class Step(Twin):
    def __init__(self, weights: Weights, settings: Settings, wrap: Callable) -> None:
        self.settings, self.mel, self.terms = settings, Mel(settings.audio), wrap(self._terms)
        self.network = Dvae(weights / "dvae")
        self.learners = {"dvae": adamw(self.network, settings, kernels_only=True)}

    def __call__(self, batch: Batch, number: int) -> Terms:
        mel = self.mel.of_padded(batch["wave"])
        return learn(lambda: self.terms(mel, batch["hz_length"]), self.learners["dvae"])

    def _terms(self, mel: Tensor, frames: Tensor) -> Terms:
        mask = length_mask(frames, mel.shape[2])
        decoded, commitment = self.network(mel, mask[:, None])
        error = masked_mean((decoded - mel).square().mean(1), mask)
        loss = error + self.settings.commitment_weight * commitment
        return {"mel": error, "commitment": commitment, "loss": loss}
