"""The parallel acoustic model: from tokens to prosody, and to every mel frame at once.

Ren et al., "FastSpeech 2" (2020), with pitch and energy for each token as in Łańcucki,
"FastPitch" (2020). It has no attention: an hour of speech is too little to learn that from.

The decoder does not paint harmonics: see `audio/comb.py`. A voice speaks through the same
network in NumPy, `parallel_numpy.py`, so a change here belongs there too.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxtts.audio.comb import Frames, apply_comb
from jaxtts.audio.spec import AudioSpec
from jaxtts.layers import Mode
from jaxtts.layers.block import Blocks, rms_norm
from jaxtts.layers.conv import dense
from jaxtts.layers.norm import CepstralSpread, MelScale
from jaxtts.layers.upsample import place_in_token, span_weights
from jaxtts.models.parallel_config import (
    BLUR,
    MEAN_LOG_FRAMES,
    NEAR_TOKENS,
    PITCH_UNIT,
    ParallelConfig,
    Prosody,
)


class SpeakerMeans(NamedTuple):
    """The means of a speaker's recordings. The model predicts only how a frame differs."""

    mel: Float[Array, "*batch mels"]
    room: Float[Array, "*batch mels"]  # The mel of a pause.
    octaves: Float[Array, "*batch"]


class Speakers(nnx.Module):
    """A row for each speaker: a vector that is added to every token, and the `SpeakerMeans`."""

    def __init__(self, count: int, width: int, n_mels: int, *, rngs: nnx.Rngs) -> None:
        self.vectors = nnx.Param(nnx.initializers.normal(0.1)(rngs.params(), (count, width)))
        self.mel = nnx.BatchStat(jnp.zeros((count, n_mels)))
        self.room = nnx.BatchStat(jnp.zeros((count, n_mels)))
        self.octaves = nnx.BatchStat(jnp.full(count, 7.5, jnp.float32))


class ParallelModel(nnx.Module):
    """Each of its tokens is a phone or pause together with its marks: see `fold_marks`.

    With `speakers`, each call needs the `speaker` of every example.
    """

    def __init__(
        self,
        config: ParallelConfig,
        spec: AudioSpec,
        *,
        speakers: int = 0,
        context_dropout: float = 0.0,
        rngs: nnx.Rngs,
    ) -> None:
        self.spec, self.context_dropout = spec, context_dropout
        width, narrow = config.width, config.prosody_width
        start = nnx.initializers.normal(0.5)
        self.embed = nnx.Embed(config.vocab_size, width, embedding_init=start, rngs=rngs)
        self.encoder = Blocks(
            config.encoder_blocks, width, 5, dropout=config.encoder_dropout, rngs=rngs
        )

        self.prosody_in = dense(width + 2, narrow, rngs=rngs)
        self.prosody = Blocks(
            config.prosody_blocks, narrow, 7, dropout=config.prosody_dropout, rngs=rngs
        )
        self.prosody_out = dense(narrow, 3, 0.1, rngs=rngs)

        self.token_in = dense(4, width, 0.3, rngs=rngs)
        self.frame_in = dense(4, width, 0.5, rngs=rngs)
        self.decoder = Blocks(
            config.decoder_blocks, width, 7, dropout=config.decoder_dropout, rngs=rngs
        )
        self.out = dense(width, 2 * spec.n_mels + 2, 0.3, rngs=rngs)

        # Statistics of the corpus. Mels here are natural logarithms.
        self.scale = MelScale(spec.n_mels)
        self.room = nnx.BatchStat(jnp.zeros(spec.n_mels))  # The mel of a pause.
        self.usual_octaves = nnx.BatchStat(jnp.full((), 7.5, jnp.float32))
        self.spread = CepstralSpread(spec.n_mels)
        self.speakers = Speakers(speakers, width, spec.n_mels, rngs=rngs) if speakers else None

    def usual(self, speaker: Int[ArrayLike, "*batch"] | None = None) -> SpeakerMeans:
        if self.speakers is None:
            return SpeakerMeans(self.scale.mean[...], self.room[...], self.usual_octaves[...])
        tables = self.speakers.mel, self.speakers.room, self.speakers.octaves
        return SpeakerMeans(*(table[...][speaker] for table in tables))

    def encode(
        self,
        tokens: Int[Array, "batch tokens parts"],
        mask: Bool[Array, "batch tokens"],
        mode: Mode,
        speaker: Int[Array, "batch"] | None = None,
    ) -> tuple[Float[Array, "batch tokens channels"], Prosody]:
        x = jnp.where(tokens[..., None] > 0, self.embed(tokens), 0.0).sum(axis=-2)
        if self.speakers is not None:
            x += self.speakers.vectors[...][speaker][:, None]
        x = self.encoder(x, self._context(mask, mode), mode)
        hidden = self.prosody_in(jnp.concatenate([rms_norm(x), _near_ends(mask)], axis=-1))
        hidden = self.prosody(hidden, self._context(mask, mode), mode)
        outputs = self.prosody_out(rms_norm(hidden))
        return x, Prosody(
            jnp.expm1(outputs[..., 0] + MEAN_LOG_FRAMES),
            outputs[..., 1] * PITCH_UNIT + self.usual(speaker).octaves[..., None],
            outputs[..., 2],
        )

    def _context(self, mask: Bool[Array, "batch tokens"], mode: Mode) -> Array:
        """A dozen tokens tell which clip this is, and a long run would learn each clip by heart."""
        if not (mode.training and self.context_dropout):
            return mask
        return mask & ~mode.chance(self.context_dropout, mask.shape)

    def decode(
        self,
        x: Float[Array, "batch tokens channels"],
        prosody: Prosody,
        token_mask: Bool[Array, "batch tokens"],
        first: Int[Array, "batch"],
        frame_mask: Bool[Array, "batch frames"],
        mode: Mode,
        speaker: Int[Array, "batch"] | None = None,
    ) -> Frames:
        """The frames from `first` on, so that training can take a window of each clip."""
        durations, octaves, energy = (jnp.where(token_mask, part, 0.0) for part in prosody)
        means = self.usual(speaker)
        pitch = jnp.where(token_mask, octaves - means.octaves[..., None], 0.0) / PITCH_UNIT
        x += self.token_in(
            jnp.concatenate([jnp.stack([pitch, energy], axis=-1), _near_ends(token_mask)], axis=-1)
        )

        def upsample(durations: Array, mask: Array, first: Array) -> tuple[Array, Array]:
            times = first + jnp.arange(frame_mask.shape[1]) + 0.5
            weights = span_weights(durations[None], mask[None], times, BLUR)
            return weights[0], place_in_token(weights, durations[None], times)[0]

        weights, places = jax.vmap(upsample)(durations, token_mask, first)
        hidden = self.decoder(weights @ x + self.frame_in(places), frame_mask, mode)
        outputs, n_mels = self.out(rms_norm(hidden)), self.spec.n_mels
        frame_pitch = outputs[..., -2] + (weights * pitch[:, None]).sum(axis=-1)
        return Frames(
            outputs[..., :n_mels] * self.scale.spread[...] + means.mel[..., None, :],
            nnx.sigmoid(outputs[..., n_mels:-2]),
            frame_pitch * PITCH_UNIT + means.octaves[..., None],
            outputs[..., -1],
        )

    def mel(
        self, frames: Frames, octaves: Float[Array, "batch frames"]
    ) -> Float[Array, "batch frames mels"]:
        """The natural-log mel of these frames at this pitch, which in training is the true one."""
        return apply_comb(frames, octaves, self.spec)


def _near_ends(mask: Bool[Array, "batch tokens"]) -> Float[Array, "batch tokens 2"]:
    """How near each token is to the sentence's start, and to its end."""
    from_start, to_end = jnp.cumsum(mask, axis=1), jnp.cumsum(mask[:, ::-1], axis=1)[:, ::-1]
    return 2 * jnp.exp(-jnp.stack([from_start, to_end], axis=-1) / NEAR_TOKENS)
