"""The CTC aligner with its TinyTTS."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins.layers import BatchNorm, BiLSTM, Conv, Dense, Embedding
from twins.mel import Mel
from twins.twin import Batch, Learner, Settings, Terms, Twin, Weights, learn


class Aligner(nn.Module):
    def __init__(self, weights: Weights, dropout: float) -> None:
        super().__init__()
        self.convs, self.norms = weights.each("convs", Conv), weights.each("norms", BatchNorm)
        self.lstm, self.output = BiLSTM(weights / "lstm"), Dense(weights / "output")
        self.dropout = dropout

    def forward(self, mel: Tensor, frames: Tensor, mask: Tensor) -> Tensor:
        """Logits, with time first."""
        x = mel * mask
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = F.dropout(norm(conv(x).relu_(), mask), self.dropout)
        return self.output(self.lstm(x.permute(2, 0, 1), frames))


class TinyTTS(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.speakers, self.input = Embedding(weights / "speakers"), Dense(weights / "input")
        self.lower, self.upper = BiLSTM(weights / "lower"), BiLSTM(weights / "upper")
        self.output = Dense(weights / "output")

    def forward(self, logits: Tensor, frames: Tensor, speaker: Tensor) -> Tensor:
        voice = F.normalize(self.speakers(speaker)).expand(len(logits), -1, -1)
        x = self.input(torch.cat([logits, voice], 2))
        return self.output(self.upper(self.lower(x, frames), frames))


class Step(Twin):
    def __init__(self, weights: Weights, settings: Settings, wrap: Callable) -> None:
        self.settings, self.mel, self.terms = settings, Mel(settings.audio), wrap(self._terms)
        self.aligner = Aligner(weights / "aligner", settings.model.dropout)
        self.tts = TinyTTS(weights / "tts")
        networks: dict[str, nn.Module] = {"aligner": self.aligner, "tts": self.tts}
        self.learners = {
            name: Learner(
                torch.optim.RAdam(network.parameters(), settings.learning_rate, foreach=True),
                settings.clip_norm,
            )
            for name, network in networks.items()
        }

    def __call__(self, batch: Batch, number: int) -> Terms:
        settings, heard = self.settings, self.mel.of_clips(batch["wave"], batch["wave_length"])
        weight = torch.tensor(min(settings.reconstruction, number / settings.reconstruction_steps))
        return learn(lambda: self.terms(batch, *heard, weight), *self.learners.values())

    def _terms(
        self, batch: Batch, mel: Tensor, frames: Tensor, mask: Tensor, weight: Tensor
    ) -> Terms:
        logits = self.aligner(mel, frames, mask[:, None])
        text = batch["tokens"], frames, batch["tokens_length"]
        ctc = F.ctc_loss(logits.log_softmax(2), *text, blank=logits.shape[2] - 1)
        off = self.tts(logits, frames, batch["speaker"]) - mel.permute(2, 0, 1)
        errors = (off.abs() + off.square()).mean(2).T
        reconstruction = ((errors * mask).sum(1) / frames).mean()
        return {"ctc": ctc, "reconstruction": reconstruction, "loss": ctc + weight * reconstruction}
