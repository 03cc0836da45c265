"""Non-Attentive Tacotron, teacher-forced."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins.layers import (
    BatchNorm,
    BiLSTM,
    Conv,
    Dense,
    Embedding,
    forget_bias,
    length_mask,
    masked_mean,
)
from twins.mel import Mel
from twins.twin import Batch, Settings, Terms, Twin, Weights, adamw, learn

_GAUSSIAN_WIDTH = 10.0


class Stack(nn.Module):
    """Convolutions, each followed by a norm, the activation and dropout."""

    def __init__(self, weights: Weights, activation: Callable, dropout: float) -> None:
        super().__init__()
        self.convs = weights.each("convs", partial(Conv, before_norm=True))
        self.norms = weights.each("norms", BatchNorm)
        self.activation, self.dropout = activation, dropout

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x * mask
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = F.dropout(self.activation(norm(conv(x), mask)), self.dropout)
        return x


def cell(
    drive: Tensor, kept: Tensor, hidden: Tensor, memory: Tensor, kernel: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The output, and the two states to carry."""
    admit, forget, candidate, emit = torch.addmm(drive, hidden, kernel).chunk(4, 1)
    new_memory = torch.addcmul(forget.sigmoid() * memory, admit.sigmoid(), candidate.tanh())
    output = emit.sigmoid() * new_memory.tanh()
    return output, torch.lerp(output, hidden, kept[0]), torch.lerp(new_memory, memory, kept[1])


class ZoneoutLSTM(nn.Module):
    """`nn.LSTM` has no zoneout, so this is a loop, with the inputs' product before it.

    Time comes first. The cell is compiled alone, or the compiler would unroll the loop.
    """

    def __init__(self, weights: Weights, zoneout: float, wrap: Callable) -> None:
        super().__init__()
        self.input_kernel = weights.parameter("input_kernel", 1, 0)
        self.hidden_kernel = weights.parameter("hidden_kernel")
        self.bias = weights.parameter("bias")
        self.zoneout, self.cell = zoneout, wrap(cell)

    @torch.compiler.disable
    def forward(self, x: Tensor) -> Tensor:
        (time, batch, _), width = x.shape, len(self.hidden_kernel)
        drives = F.linear(x, self.input_kernel, self.bias + forget_bias(width))
        kept = torch.empty(time, 2, batch, width).bernoulli_(self.zoneout)
        hidden, memory, outputs = torch.zeros(batch, width), torch.zeros(batch, width), []
        for drive, own in zip(drives.unbind(), kept.unbind(), strict=True):
            output, hidden, memory = self.cell(drive, own, hidden, memory, self.hidden_kernel)
            outputs.append(output)
        return torch.stack(outputs)


class Tacotron(nn.Module):
    def __init__(self, weights: Weights, config: Settings, wrap: Callable) -> None:
        super().__init__()
        self.config, encoder = config, weights / "encoder"
        self.embedding, self.lstm = Embedding(encoder / "embedding"), BiLSTM(encoder / "lstm")
        self.encoder = Stack(encoder, torch.relu_, config.encoder_dropout)
        self.prenet = weights.each("prenet", Dense)
        self.lower = ZoneoutLSTM(weights / "lower", config.zoneout, wrap)
        self.upper = ZoneoutLSTM(weights / "upper", config.zoneout, wrap)
        self.projection = Dense(weights / "projection")
        self.postnet = Stack(weights / "postnet", torch.tanh_, config.postnet_dropout)
        self.output = Conv(weights / "postnet" / "output")

    def forward(self, batch: Batch, mel: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The mel before the postnet and after it."""
        context = self._upsampled(batch, mel.shape[2])
        x = F.pad(mel, (1, -1)).permute(2, 0, 1)
        for layer in self.prenet:
            x = F.dropout(layer(x).relu(), self.config.prenet_dropout)
        x = torch.cat([context.transpose(0, 1), x], 2)
        lower = self.lower(x)
        upper = self.upper(torch.cat([x, lower], 2))
        before = self.projection(torch.cat([lower, upper], 2)).permute(1, 2, 0).contiguous()
        change = self.output(self.postnet(before, mask[:, None]))
        return before, before + F.dropout(change, self.config.postnet_dropout)

    def _upsampled(self, batch: Batch, frames: int) -> Tensor:
        tokens, lengths, durations = batch["tokens"], batch["tokens_length"], batch["durations"]
        mask = length_mask(lengths, tokens.shape[1])[:, None]
        x = self.encoder(self.embedding(tokens).transpose(1, 2), mask)
        encoded = self.lstm(x.permute(2, 0, 1), lengths).transpose(0, 1)
        centres = (durations.cumsum(1) - durations / 2)[:, None]
        scores = (torch.arange(frames)[:, None] - centres).square() / -_GAUSSIAN_WIDTH
        return scores.masked_fill(mask == 0, -torch.inf).softmax(2) @ encoded


class Step(Twin):
    def __init__(self, weights: Weights, settings: Settings, wrap: Callable) -> None:
        self.mel, self.terms = Mel(settings.audio), wrap(self._terms)
        self.network = Tacotron(weights / "tacotron", settings.model, wrap)
        self.learners = {"tacotron": adamw(self.network, settings)}

    def __call__(self, batch: Batch, number: int) -> Terms:
        mel, _, mask = self.mel.of_clips(batch["wave"], batch["wave_length"])
        return learn(lambda: self.terms(batch, mel, mask), self.learners["tacotron"])

    def _terms(self, batch: Batch, mel: Tensor, mask: Tensor) -> Terms:
        terms = {}
        for name, made in zip(["decoder", "postnet"], self.network(batch, mel, mask), strict=True):
            off = made - mel
            terms[f"{name}_squared"] = masked_mean(off.square().mean(1), mask)
            terms[f"{name}_absolute"] = masked_mean(off.abs().mean(1), mask)
        return terms | {"loss": sum(terms.values()) / 4}
