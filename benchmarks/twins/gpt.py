"""GPT over mel codes, as the `paper` preset has it: causal, unguided, and reading its padding."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins.layers import Dense, Embedding, LayerNorm, length_mask, masked_mean
from twins.twin import Batch, Settings, Terms, Twin, Weights, adamw, learn


class Block(nn.Module):
    def __init__(self, weights: Weights, heads: int) -> None:
        super().__init__()
        self.heads, self.attention_norm = heads, LayerNorm(weights / "attention_norm")
        self.project, self.merge = Dense(weights / "project"), Dense(weights / "merge")
        self.attention_scale = weights.parameter("attention_scale")
        self.gate_norm = LayerNorm(weights / "gate_norm")
        self.widen, self.narrow = Dense(weights / "widen"), Dense(weights / "narrow")
        self.gate_scale = weights.parameter("gate_scale")

    def forward(self, x: Tensor) -> Tensor:
        projected = self.project(self.attention_norm(x)).unflatten(2, (3, self.heads, -1))
        queries, keys, values = (part.transpose(1, 2) for part in projected.unbind(2))
        heard = F.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        x = torch.addcmul(x, self.attention_scale, self.merge(heard.transpose(1, 2).flatten(2)))
        signal, gate = self.widen(self.gate_norm(x)).chunk(2, 2)
        gated = signal * F.gelu(gate, approximate="tanh")
        return torch.addcmul(x, self.gate_scale, self.narrow(gated))


class Gpt(nn.Module):
    def __init__(self, weights: Weights, heads: int) -> None:
        super().__init__()
        self.text_embed = Embedding(weights / "text_embed")
        self.code_embed = Embedding(weights / "code_embed")
        self.text_position = weights.parameter("text_position/embedding")
        self.code_position = weights.parameter("code_position/embedding")
        self.blocks = nn.Sequential(*weights.each("blocks", partial(Block, heads=heads)))
        self.norm = LayerNorm(weights / "norm")
        self.text_head, self.code_head = Dense(weights / "text_head"), Dense(weights / "code_head")

    def forward(self, text: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of each id of the text after its start, and of the code after each code."""
        texts = text.shape[1]
        read = self.text_embed(text) + self.text_position[:texts]
        spoken = self.code_embed(codes) + self.code_position[: codes.shape[1]]
        x = self.norm(self.blocks(torch.cat([read, spoken], 1)))
        return self.text_head(x[:, : texts - 1]), self.code_head(x[:, texts:])


class Step(Twin):
    def __init__(self, weights: Weights, settings: Settings, wrap: Callable) -> None:
        self.settings, self.terms = settings, wrap(self._terms)
        self.network = Gpt(weights / "gpt", settings.model.heads)
        self.learners = {"gpt": adamw(self.network, settings, kernels_only=True)}

    def __call__(self, batch: Batch, number: int) -> Terms:
        return learn(lambda: self.terms(batch), self.learners["gpt"])

    def _terms(self, batch: Batch) -> Terms:
        text, codes = batch["padded_text"], batch["padded_qmel"]
        text_logits, code_logits = self.network(text, codes[:, :-1])
        terms = {
            "text": _surprise(text_logits, text[:, 1:], batch["input_lengths"]),
            "codes": _surprise(code_logits, codes[:, 1:], batch["output_lengths"]),
        }
        return terms | {"loss": terms["codes"] + self.settings.text_weight * terms["text"]}


def _surprise(logits: Tensor, wanted: Tensor, lengths: Tensor) -> Tensor:
    values = F.cross_entropy(logits.flatten(0, 1), wanted.flatten(), reduction="none")
    return masked_mean(values.view(wanted.shape), length_mask(lengths - 1, wanted.shape[1]))
