"""Non-Attentive Tacotron and its duration model, in the form that vietTTS gave them.

Shen et al., "Non-Attentive Tacotron" (2020), arXiv:2010.04301.
Shen et al., "Natural TTS synthesis by conditioning WaveNet on mel spectrogram predictions" (2018).

The two models share a design of encoder, but no weights. The configs' defaults are vietTTS's.
With `speakers`, each call needs the `speaker` of every example, whose vector is added to what the
encoder makes of each token.
"""

import dataclasses
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxtts.config import Config, fraction
from jaxtts.layers import LSTM, BatchNorm, BiLSTM, Conv, Mode
from jaxtts.layers.conv import dense
from jaxtts.layers.lstm import Drive, input_drive
from jaxtts.layers.norm import MelScale
from jaxtts.layers.precision import product
from jaxtts.layers.remat import recomputable
from jaxtts.layers.speakers import SpeakerVectors
from jaxtts.layers.upsample import gaussian_weights, place_in_token, span_weights

_SPEAKER_SPREAD = 0.3  # About that of the encoder's outputs, so the decoder uses it at once.


@dataclasses.dataclass(frozen=True)
class DurationConfig(Config):
    vocab_size: int = 256
    encoder_width: int = 256
    encoder_dropout: float = fraction(0.5)


@dataclasses.dataclass(frozen=True)
class TacotronConfig(DurationConfig):
    # "gaussian" has one width for all tokens. "span" follows each token's duration, and also
    # tells the decoder where in the token it is.
    upsampling: Literal["gaussian", "span"] = "gaussian"
    frames_per_step: int = 1
    prenet_width: int = 256
    prenet_dropout: float = fraction(0.5)
    decoder_width: int = 512
    zoneout: float = fraction(0.1)
    postnet_width: int = 512
    postnet_dropout: float = fraction(0.5)


class Encoder(nnx.Module):
    """An embedding, three convolutions and a bidirectional LSTM."""

    def __init__(self, config: DurationConfig, *, rngs: nnx.Rngs) -> None:
        width, self.dropout = config.encoder_width, config.encoder_dropout
        start = nnx.initializers.normal(1.0)
        self.embedding = nnx.Embed(config.vocab_size, width, embedding_init=start, rngs=rngs)
        self.convs = nnx.data(
            [Conv(width, width, 3, before_norm=True, rngs=rngs) for _ in range(3)]
        )
        self.norms = nnx.data([BatchNorm(width) for _ in range(3)])
        self.lstm = BiLSTM(width, width, rngs=rngs)

    def __call__(
        self, tokens: Int[Array, "batch tokens"], mask: Bool[Array, "batch tokens"], mode: Mode
    ) -> Float[Array, "batch tokens channels"]:
        x = self.embedding(tokens)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = mode.dropout(nnx.relu(norm(conv(x, mask), mask, mode)), self.dropout)
        return self.lstm(x, mask, mode)


def _speaker_vectors(count: int, config: DurationConfig, rngs: nnx.Rngs) -> SpeakerVectors | None:
    width = 2 * config.encoder_width
    return SpeakerVectors(count, width, _SPEAKER_SPREAD, rngs=rngs) if count else None


class DurationModel(nnx.Module):
    """Predicts each token's duration in seconds."""

    def __init__(self, config: DurationConfig, *, speakers: int = 0, rngs: nnx.Rngs) -> None:
        self.encoder = Encoder(config, rngs=rngs)
        self.hidden = dense(2 * config.encoder_width, config.encoder_width, rngs=rngs)
        self.output = dense(config.encoder_width, 1, rngs=rngs)
        self.output.bias = nnx.Param(jnp.full(1, -2.5))  # Start at 80 ms, about one phone.
        self.speakers = _speaker_vectors(speakers, config, rngs)

    def __call__(
        self,
        tokens: Int[Array, "batch tokens"],
        mask: Bool[Array, "batch tokens"],
        mode: Mode,
        speaker: Int[Array, "batch"] | None = None,
    ) -> Float[Array, "batch tokens"]:
        encoded = self.encoder(tokens, mask, mode)
        if self.speakers:
            encoded += self.speakers(speaker)
        hidden = nnx.gelu(self.hidden(encoded), approximate=True)
        return jnp.where(mask, nnx.softplus(self.output(hidden))[..., 0], 0.0)


class Postnet(nnx.Module):
    """Five convolutions that see the frames on both sides, and return a correction."""

    def __init__(self, n_mels: int, width: int, dropout: float, *, rngs: nnx.Rngs) -> None:
        self.dropout = dropout
        sizes = [n_mels, width, width, width]
        self.convs = nnx.data([Conv(n, width, 5, before_norm=True, rngs=rngs) for n in sizes])
        self.norms = nnx.data([BatchNorm(width) for _ in sizes])
        self.output = Conv(width, n_mels, 5, rngs=rngs)

    @recomputable
    def __call__(
        self, x: Float[Array, "batch frames mels"], mask: Bool[Array, "batch frames"], mode: Mode
    ) -> Float[Array, "batch frames mels"]:
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = mode.dropout(jnp.tanh(norm(conv(x, mask), mask, mode)), self.dropout)
        return mode.dropout(self.output(x, mask), self.dropout)


class Mels(NamedTuple):
    before_postnet: Float[Array, "batch frames mels"]
    after_postnet: Float[Array, "batch frames mels"]
    weights: Float[Array, "batch steps tokens"]  # The upsampling, a row for each decoder step.


class _Context(NamedTuple):
    """What the decoder reads of the text: `weights @ encoded`, and then `place`."""

    weights: Float[Array, "batch steps tokens"]
    encoded: Float[Array, "batch tokens channels"]
    place: Float[Array, "batch steps _"]

    def concatenated(self) -> Float[Array, "batch steps channels"]:
        return jnp.concatenate([self.weights @ self.encoded, self.place], axis=-1)

    def drive(self, parts: list[Array], mask: Bool[Array, "batch steps"]) -> Drive:
        """With these parts after it. Few tokens are cheaper to multiply than their many steps."""
        steps, (_, tokens, channels) = mask.shape[1], self.encoded.shape
        if 4 * tokens * (channels + steps) > 3 * channels * steps:
            return input_drive(jnp.concatenate([self.concatenated(), *parts], axis=-1), mask)
        rest = input_drive(jnp.concatenate([self.place, *parts], axis=-1), mask)

        def drive(kernel: Array) -> Array:
            by_token = product(self.encoded.reshape(-1, channels), kernel[:channels])
            by_step = product(self.weights, by_token.reshape(len(mask), tokens, -1))
            return by_step.swapaxes(0, 1) + rest(kernel[channels:])

        return drive


class Tacotron(nnx.Module):
    """Turns tokens with durations, in frames, into a log-mel, one decoder step after another."""

    def __init__(
        self, config: TacotronConfig, n_mels: int, *, speakers: int = 0, rngs: nnx.Rngs
    ) -> None:
        self.config, self.n_mels = config, n_mels
        width, prenet = config.decoder_width, config.prenet_width
        place = 4 * config.frames_per_step if config.upsampling == "span" else 0
        inputs = 2 * config.encoder_width + place + prenet
        self.scale = MelScale(n_mels)
        self.encoder = Encoder(config, rngs=rngs)
        self.prenet = nnx.data([dense(n, prenet, bias=False, rngs=rngs) for n in (n_mels, prenet)])
        self.lower = LSTM(inputs, width, zoneout=config.zoneout, rngs=rngs)
        self.upper = LSTM(inputs + width, width, zoneout=config.zoneout, rngs=rngs)
        self.projection = dense(2 * width, config.frames_per_step * n_mels, rngs=rngs)
        self.postnet = Postnet(n_mels, config.postnet_width, config.postnet_dropout, rngs=rngs)
        self.speakers = _speaker_vectors(speakers, config, rngs)

    def __call__(
        self,
        tokens: Int[Array, "batch tokens"],
        token_mask: Bool[Array, "batch tokens"],
        durations: Float[Array, "batch tokens"],
        mel: Float[Array, "batch frames mels"],
        frame_mask: Bool[Array, "batch frames"],
        mode: Mode,
        speaker: Int[Array, "batch"] | None = None,
    ) -> Mels:
        """Teacher forcing: each step reads the true frame before it, so all can run at once."""
        stride = self.config.frames_per_step
        step_mask = frame_mask[:, ::stride]
        context = self._context(tokens, token_mask, durations, step_mask.shape[1], mode, speaker)
        previous = previous_frames(self.scale(mel))[:, ::stride]
        prenet = self._prenet(previous, self._prenet_gains(step_mask.shape, mode))
        lower = self.lower._driven(context.drive([prenet], step_mask), step_mask, mode)
        upper = self.upper._driven(context.drive([prenet, lower], step_mask), step_mask, mode)
        steps = self.projection(jnp.concatenate([lower, upper], axis=-1))
        return self._finish(steps, context.weights, frame_mask, mode)

    def generate(
        self,
        tokens: Int[Array, "batch tokens"],
        token_mask: Bool[Array, "batch tokens"],
        durations: Float[Array, "batch tokens"],
        frame_mask: Bool[Array, "batch frames"],
        mode: Mode,
        speaker: Int[Array, "batch"] | None = None,
    ) -> Mels:
        """Free running: each step reads the last frame of the step before."""
        batch, count = frame_mask[:, :: self.config.frames_per_step].shape
        context = self._context(tokens, token_mask, durations, count, mode, speaker)
        gains = self._prenet_gains((batch, count), mode)

        def step(carry: tuple, inputs: tuple[Array, Array]) -> tuple[tuple, Array]:
            previous, lower_state, upper_state = carry
            x = jnp.concatenate([inputs[0], self._prenet(previous, inputs[1])], axis=-1)
            lower_state, lower = self.lower.step(lower_state, x)
            upper_state, upper = self.upper.step(upper_state, jnp.concatenate([x, lower], axis=-1))
            frames = self.projection(jnp.concatenate([lower, upper], axis=-1))
            return (frames[:, -self.n_mels :], lower_state, upper_state), frames

        start = jnp.zeros((batch, self.n_mels)), self.lower.start(batch), self.upper.start(batch)
        inputs = context.concatenated().swapaxes(0, 1), gains.swapaxes(0, 1)
        _, steps = jax.lax.scan(step, start, inputs)
        return self._finish(steps.swapaxes(0, 1), context.weights, frame_mask, mode)

    def _context(
        self,
        tokens: Array,
        token_mask: Array,
        durations: Array,
        steps: int,
        mode: Mode,
        speaker: Array | None,
    ) -> _Context:
        encoded = self.encoder(tokens, token_mask, mode)
        if self.speakers:
            encoded += self.speakers(speaker)
        stride = self.config.frames_per_step
        frames, place = steps * stride, jnp.zeros((len(tokens), steps, 0))
        if self.config.upsampling == "gaussian":
            weights = gaussian_weights(durations, token_mask, frames)
        else:
            times = jnp.arange(frames) + 0.5
            weights = span_weights(durations, token_mask, times, blur=1.0)
            place = place_in_token(weights, durations, times).reshape(len(tokens), steps, -1)
        weights = weights.reshape(len(tokens), steps, stride, -1).mean(axis=2)
        return _Context(weights, encoded, place)

    def _prenet_gains(self, shape: tuple[int, ...], mode: Mode) -> Float[Array, "batch steps 2 _"]:
        """The prenet's dropout, which stays on outside training."""
        rate = self.config.prenet_dropout
        return ~mode.chance(rate, (*shape, 2, self.config.prenet_width)) / (1 - rate)

    def _prenet(self, x: Float[Array, "... mels"], gains: Array) -> Float[Array, "... channels"]:
        for index, layer in enumerate(self.prenet):
            x = nnx.relu(layer(x)) * gains[..., index, :]
        return x

    def _finish(self, steps: Array, weights: Array, frame_mask: Array, mode: Mode) -> Mels:
        before = steps.reshape(len(steps), -1, self.n_mels)[:, : frame_mask.shape[1]]
        after = before + self.postnet(before, frame_mask, mode)
        return Mels(self.scale.undo(before), self.scale.undo(after), weights)


def previous_frames(mel: Float[Array, "batch frames mels"]) -> Float[Array, "batch frames mels"]:
    """The frame before each frame, with zeros before the first."""
    return jnp.pad(mel, ((0, 0), (1, 0), (0, 0)))[:, :-1]
