"""A new acoustic model: convolutions over the tokens, and then over the frames.

python experiments/new_model.py train DATA --out RUN --minutes 3 --model.width 96
jaxtts assemble --acoustic RUN --out VOICE
jaxtts say "Hello there." --voice VOICE --code experiments/new_model.py --out hello.wav
"""

import dataclasses
import functools

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxtts import AudioSpec, Term, experiment
from jaxtts.layers import Conv, Mode


@dataclasses.dataclass(frozen=True)
class Sizes(experiment.Config):  # The voice keeps these beside its weights.
    width: int = 96
    depth: int = 3


@dataclasses.dataclass(frozen=True)
class Settings(experiment.AcousticSettings):
    model: Sizes = Sizes()


def residual(convs: list[Conv], x: Array, mask: Array, mode: Mode) -> Array:
    for conv in convs:
        x += mode.dropout(nnx.relu(conv(nnx.standardize(x), mask)), 0.1)
    return nnx.standardize(x)


class ConvModel(experiment.AcousticModel):
    def __init__(self, config: Sizes, vocab_size: int, audio: AudioSpec, *, rngs: nnx.Rngs) -> None:
        width, layers = config.width, range(config.depth)
        self.embed = nnx.Embed(vocab_size, width, rngs=rngs)
        self.encoder = nnx.data([Conv(width, width, 5, rngs=rngs) for _ in layers])
        self.length = nnx.Linear(width, 1, rngs=rngs)
        self.place = nnx.Linear(2, width, rngs=rngs)
        self.decoder = nnx.data([Conv(width, width, 5, rngs=rngs) for _ in layers])
        self.bands = nnx.Linear(width, audio.n_mels, rngs=rngs)

    def durations(self, tokens: Array, mask: Array, mode: Mode) -> Array:
        x = residual(self.encoder, self.embed(tokens), mask, mode)
        return nnx.softplus(4 * self.length(x)[..., 0] + 4)  # In frames.

    def mel(self, batch: dict, mode: Mode) -> Array:
        x = residual(self.encoder, self.embed(batch["tokens"]), batch["token_mask"], mode)
        # Each frame gets the token that it lies in, and how far it is from that token's two ends.
        left = batch["durations"].cumsum(axis=1)[:, None] - 0.5
        left -= jnp.arange(batch["frame_mask"].shape[1])[:, None]  # [batch, frames, tokens]
        gone = batch["durations"][:, None] - left
        inside = (left > 0) & (gone >= 0)
        place = jnp.stack([(inside * side).sum(axis=-1) for side in (gone, left)], axis=-1)
        x = inside.astype(x.dtype) @ x + self.place(jnp.log1p(place))
        x = residual(self.decoder, x, batch["frame_mask"], mode)
        return self.bands(x) - 5  # Start near a log-mel's usual level.

    def loss(self, batch: dict, mode: Mode) -> dict[str, Term]:
        mask, true = batch["token_mask"], batch["durations"]
        slip = jnp.log1p(self.durations(batch["tokens"], mask, mode)) - jnp.log1p(true)
        error = jnp.abs(self.mel(batch, mode) - batch["mel"]).mean(axis=-1)
        return {"mel": Term.mean(error, batch["frame_mask"]), "duration": Term.mean(slip**2, mask)}


if __name__ == "__main__":
    experiment.main(functools.partial(experiment.acoustic_task, ConvModel), Settings)
