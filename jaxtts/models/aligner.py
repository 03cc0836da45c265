"""The CTC aligner of IMS-Toucan, and the small synthesiser that sharpens it in training.

Lux, Koch and Vu, "Exact prosody cloning in zero-shot multispeaker text-to-speech" (2022).
Graves et al., "Connectionist temporal classification" (2006).

The configs' defaults are IMS-Toucan's.
"""

import dataclasses

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxtts.config import Config, fraction
from jaxtts.layers import BatchNorm, BiLSTM, Conv, Mode
from jaxtts.layers.conv import dense
from jaxtts.layers.lstm import input_drive
from jaxtts.layers.norm import MelScale
from jaxtts.layers.precision import product
from jaxtts.text.toucan import Phones


@dataclasses.dataclass(frozen=True)
class AlignerConfig(Config):
    vocab_size: int = 144  # The blank comes after these.
    conv_layers: int = 5
    conv_width: int = 512
    lstm_width: int = 512
    dropout: float = fraction(0.5)
    phones: Phones | None = None  # A release of Toucan whose table it uses, in place of its own.

    @property
    def blank(self) -> int:
        return self.vocab_size


class Aligner(nnx.Module):
    """Scores every symbol, and the blank, in every frame."""

    _leaks = False  # For tests against the original, whose convolutions and norms see the padding.

    def __init__(self, config: AlignerConfig, n_mels: int, *, rngs: nnx.Rngs) -> None:
        self.config, width = config, config.conv_width
        sizes = [n_mels] + [width] * (config.conv_layers - 1)
        self.scale = MelScale(n_mels)
        self.convs = nnx.data([Conv(size, width, 3, bias=False, rngs=rngs) for size in sizes])
        self.norms = nnx.data([BatchNorm(width, like_torch=True) for _ in sizes])
        self.lstm = BiLSTM(width, config.lstm_width, like_torch=True, rngs=rngs)
        self.output = dense(2 * config.lstm_width, config.vocab_size + 1, rngs=rngs)

    def __call__(
        self, mel: Float[Array, "batch frames mels"], mask: Bool[Array, "batch frames"], mode: Mode
    ) -> Float[Array, "batch frames symbols"]:
        x, conv_mask = self.scale(mel), mask | self._leaks
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(nnx.relu(conv(x, conv_mask)), conv_mask, mode)
            x = mode.dropout(x, self.config.dropout)
        return self.output(self.lstm(x, mask, mode))


@dataclasses.dataclass(frozen=True)
class TinyTTSConfig(Config):
    width: int = 512
    speaker_width: int = 192


class TinyTTS(nnx.Module):
    """Rebuilds the mel from the aligner's logits, so that they must describe each frame.

    It learns a vector for each of `speakers`. With none, it must be given vectors.
    """

    def __init__(
        self, config: TinyTTSConfig, symbols: int, n_mels: int, speakers: int, *, rngs: nnx.Rngs
    ) -> None:
        width = config.width
        self.speakers = nnx.Embed(speakers, config.speaker_width, rngs=rngs) if speakers else None
        self.input = dense(symbols + config.speaker_width, width, rngs=rngs)
        self.lower = BiLSTM(width, width, like_torch=True, rngs=rngs)
        self.upper = BiLSTM(2 * width, width, like_torch=True, rngs=rngs)
        self.output = dense(2 * width, n_mels, rngs=rngs)

    def __call__(
        self,
        logits: Float[Array, "batch frames symbols"],
        mask: Bool[Array, "batch frames"],
        speaker: Int[Array, "batch"] | Float[Array, "batch channels"],
        mode: Mode,
    ) -> Float[Array, "batch frames mels"]:
        if self.speakers is not None:
            speaker = self.speakers(speaker)
        speaker *= jax.lax.rsqrt(jnp.maximum(jnp.square(speaker).sum(-1, keepdims=True), 1e-24))
        weights, logit_drive = self.input.kernel[: logits.shape[-1]], input_drive(logits, mask)
        speaker_input = self.input(jnp.pad(speaker, ((0, 0), (len(weights), 0))))

        def drive(kernel: Array) -> Array:
            """`input` is linear, so it joins the LSTM's kernel, and is not run on each frame."""
            return logit_drive(product(weights, kernel)) + product(speaker_input, kernel)

        return self.output(self.upper(self.lower._driven(drive, mask, mode), mask, mode))
