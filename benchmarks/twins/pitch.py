"""The pitch extractor."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins.layers import BatchNorm, Conv, Dense, GroupNorm, LayerNorm, length_mask, masked_mean
from twins.mel import Mel
from twins.twin import Batch, Settings, Terms, Twin, Weights, adamw, learn


class PitchExtractor(nn.Module):
    def __init__(self, weights: Weights, dropout: float) -> None:
        super().__init__()
        self.prenet = weights.each("prenet", Conv)
        self.prenet_norms = weights.each("prenet_norms", BatchNorm)
        self.prenet_out = Dense(weights / "prenet_out")
        self.encoder_in = Dense(weights / "encoder_in")
        self.encoder = weights.each("encoder", Conv)
        self.encoder_norms = weights.each("encoder_norms", partial(GroupNorm, group_channels=16))
        self.encoder_out = Dense(weights / "encoder_out")
        self.position_scale = weights.parameter("position_scale")
        self.predictor = weights.each("predictor", Conv)
        self.predictor_norms = weights.each("predictor_norms", partial(LayerNorm, epsilon=1e-12))
        self.out, self.dropout = Dense(weights / "out"), dropout

    def forward(self, mel: Tensor, mask: Tensor) -> Tensor:
        """For each frame, log2 Hz and the logit of its being unvoiced."""
        x = mel * mask
        for conv, norm in zip(self.prenet, self.prenet_norms, strict=True):
            x = norm(conv(x).relu_(), mask)
        x = self.encoder_in(self.prenet_out(x.mT)).mT.contiguous() * mask
        for conv, norm in zip(self.encoder, self.encoder_norms, strict=True):
            x = x + norm(conv(x), mask).relu_()
        x = self.encoder_out(x.mT)
        rates = torch.logspace(0, -4, x.shape[2] // 2)
        angles = torch.arange(1, x.shape[1] + 1)[:, None] * rates
        x = x + self.position_scale * torch.cat([angles.sin(), angles.cos()], 1)
        for conv, norm in zip(self.predictor, self.predictor_norms, strict=True):
            x = F.dropout(norm(conv(x.mT * mask).relu_().mT), self.dropout)
        return self.out(x)


class Step(Twin):
    def __init__(self, weights: Weights, settings: Settings, wrap: Callable) -> None:
        self.settings, self.mel, self.terms = settings, Mel(settings.audio), wrap(self._terms)
        self.network = PitchExtractor(weights / "pitch", settings.model.dropout)
        self.learners = {"pitch": adamw(self.network, settings)}

    def __call__(self, batch: Batch, number: int) -> Terms:
        mel = self.mel.of_padded(batch["wave"])
        return learn(lambda: self.terms(batch, mel), self.learners["pitch"])

    def _terms(self, batch: Batch, mel: Tensor) -> Terms:
        hz, mask = batch["hz"], length_mask(batch["hz_length"], mel.shape[2])
        octaves, logit = self.network(mel, mask[:, None]).unbind(2)
        voiced = (hz > 0).float()
        f0 = masked_mean((octaves - hz.clamp(min=1).log2()).abs(), voiced)
        surprise = F.binary_cross_entropy_with_logits(logit, 1 - voiced, reduction="none")
        voicing = masked_mean(surprise, mask)
        loss = self.settings.f0_weight * f0 + self.settings.voicing_weight * voicing
        return {"f0": f0, "voicing": voicing, "loss": loss}
