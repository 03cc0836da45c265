"""The discrete VAE: from a mel to a code for every few frames, and back.

Van den Oord et al., "Neural discrete representation learning" (2017). The `conv` design is
DL-Art-School's, after Ramesh et al., "Zero-shot text-to-image generation" (2021).

The `comb` design is for little data and few codes. Its decoder does not paint harmonics (see
`audio/comb.py`), so the codes are spent on what is said and not on where each harmonic lies.
"""

import dataclasses
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxtts.audio.comb import Frames, apply_comb
from jaxtts.audio.spec import AudioSpec
from jaxtts.config import Config, at_least, fraction
from jaxtts.layers import Conv, Mode
from jaxtts.layers.block import Blocks, rms_norm
from jaxtts.layers.codebook import Codebook, Vectors
from jaxtts.layers.conv import dense, uniform
from jaxtts.layers.cpu.kernels import convolve
from jaxtts.layers.norm import CepstralSpread, MelScale
from jaxtts.layers.remat import recomputable

Mel = Float[Array, "batch frames mels"]  # Always a natural logarithm here.
FrameMask = Bool[Array, "batch frames"]

_PITCH_UNIT = 0.25  # Octaves.


@dataclasses.dataclass(frozen=True)
class DvaeConfig(Config):
    design: Literal["comb", "conv"] = "comb"
    codebook_size: int = 4096
    code_width: int = 8
    halvings: int = 2  # Of the frame rate.
    width: int = 192
    encoder_blocks: int = at_least(0, 4)
    decoder_blocks: int = at_least(0, 4)
    dropout: float = fraction(0.05)  # In the `comb` design.

    @property
    def stride(self) -> int:
        """Frames a code."""
        return 2**self.halvings

    @property
    def feature_width(self) -> int:
        """Of the decoder's last layer, which runs on every frame."""
        return -(-self.width // 2) if self.design == "comb" else self.width


class Decoded(NamedTuple):
    mel: Mel
    frames: Frames | None = None  # Its parts, in the `comb` design.


class Dvae(nnx.Module):
    """A mel may have any length. Its last code stands for the frames that are left."""

    def __init__(self, config: DvaeConfig, spec: AudioSpec, *, rngs: nnx.Rngs) -> None:
        self.config, self.spec = config, spec
        is_comb = config.design == "comb"
        self.encoder = (_BlockEncoder if is_comb else _ConvEncoder)(config, spec.n_mels, rngs)
        self.codebook = Codebook(config.codebook_size, config.code_width, rngs=rngs)
        self.decoder = (_BlockDecoder if is_comb else _ConvDecoder)(config, rngs)
        outputs = 2 * spec.n_mels + 2 if is_comb else spec.n_mels
        self.out = dense(config.feature_width, outputs, 0.3, rngs=rngs)

        # Statistics of the corpus.
        self.scale = MelScale(spec.n_mels)
        self.room = nnx.BatchStat(jnp.zeros(spec.n_mels))  # The mel of a pause.
        self.usual_octaves = nnx.BatchStat(jnp.full((), 7.5, jnp.float32))
        self.spread = CepstralSpread(spec.n_mels)

    def encode(
        self, mel: Mel, mask: FrameMask, mode: Mode
    ) -> tuple[Int[Array, "batch codes"], Vectors]:
        """The codes, and the vectors that they are nearest to."""
        stride = self.config.stride
        x = jnp.where(mask[..., None], self.scale(mel), 0.0)
        x = jnp.pad(x, ((0, 0), (0, -mel.shape[1] % stride), (0, 0)))
        vectors = self.encoder(x, mask[:, ::stride], mode)
        return self.codebook(vectors, mask[:, ::stride], mode), vectors

    def decode(
        self,
        vectors: Vectors,
        mask: FrameMask,
        mode: Mode,
        octaves: Float[Array, "batch frames"] | None = None,
    ) -> Decoded:
        """From `codebook.look_up(codes)`. Training lays the comb at the true `octaves`."""
        features = self.decoder(vectors, mask[:, :: self.config.stride], mode)[:, : mask.shape[1]]
        outputs, n_mels = self.out(features), self.spec.n_mels
        smooth = self.scale.undo(outputs[..., :n_mels])
        if self.config.design == "conv":
            return Decoded(smooth)
        pitch = outputs[..., -2] * _PITCH_UNIT + self.usual_octaves[...]
        frames = Frames(smooth, nnx.sigmoid(outputs[..., n_mels:-2]), pitch, outputs[..., -1])
        mel = apply_comb(frames, pitch if octaves is None else octaves, self.spec)
        return Decoded(mel, frames)


class _BlockEncoder(nnx.Module):
    def __init__(self, config: DvaeConfig, n_mels: int, rngs: nnx.Rngs) -> None:
        width = config.width
        self.frames_in = dense(config.stride * n_mels, width, rngs=rngs)
        self.blocks = Blocks(config.encoder_blocks, width, 3, dropout=config.dropout, rngs=rngs)
        self.out = dense(width, config.code_width, rngs=rngs)

    def __call__(self, x: Array, mask: Array, mode: Mode) -> Vectors:
        x = self.blocks(self.frames_in(x.reshape(*mask.shape, -1)), mask, mode)
        return rms_norm(self.out(rms_norm(x)))


class _BlockDecoder(nnx.Module):
    def __init__(self, config: DvaeConfig, rngs: nnx.Rngs) -> None:
        width, narrow, self.stride = config.width, config.feature_width, config.stride
        self.codes_in = dense(config.code_width, width, rngs=rngs)
        self.blocks = Blocks(config.decoder_blocks, width, 5, dropout=config.dropout, rngs=rngs)
        self.unfold = dense(width, config.stride * narrow, rngs=rngs)
        self.smooth = Blocks(1, narrow, 5, rngs=rngs)

    def __call__(self, vectors: Vectors, mask: Array, mode: Mode) -> Array:
        x = self.unfold(rms_norm(self.blocks(self.codes_in(vectors), mask, mode)))
        mask = mask.repeat(self.stride, axis=1)
        return rms_norm(self.smooth(x.reshape(*mask.shape, -1), mask, mode))


class _ConvEncoder(nnx.Module):
    def __init__(self, config: DvaeConfig, n_mels: int, rngs: nnx.Rngs) -> None:
        width = config.width
        widths = [n_mels] + [width] * (config.halvings - 1)
        self.down = nnx.data([_Downsample(inputs, width, rngs) for inputs in widths])
        self.blocks = nnx.data([_Residual(width, rngs) for _ in range(config.encoder_blocks)])
        self.out = Conv(width, config.code_width, 1, rngs=rngs)

    def __call__(self, x: Array, mask: Array, mode: Mode) -> Vectors:
        for layer in self.down:
            x = nnx.relu(layer(_masked(x, mask)))
        for block in self.blocks:
            x = block(x, mask)
        return self.out(x, mask)


class _ConvDecoder(nnx.Module):
    def __init__(self, config: DvaeConfig, rngs: nnx.Rngs) -> None:
        width, count = config.width, config.decoder_blocks
        self.codes_in = Conv(config.code_width, width, 1, rngs=rngs) if count else None
        self.blocks = nnx.data([_Residual(width, rngs) for _ in range(count)])
        widths = [width if count else config.code_width] + [width] * (config.halvings - 1)
        self.up = nnx.data([_Upsample(inputs, width, rngs) for inputs in widths])

    def __call__(self, vectors: Vectors, mask: Array, mode: Mode) -> Array:
        x = self.codes_in(vectors, mask) if self.codes_in else vectors
        for block in self.blocks:
            x = block(x, mask)
        for layer in self.up:
            x = nnx.relu(layer(_masked(x, mask)))
        return x


class _Residual(nnx.Module):
    def __init__(self, width: int, rngs: nnx.Rngs) -> None:
        self.convs = nnx.data([Conv(width, width, size, rngs=rngs) for size in (3, 3, 1)])

    @recomputable
    def __call__(self, x: Array, mask: Array) -> Array:
        first, second, third = self.convs
        return x + third(nnx.relu(second(nnx.relu(first(x, mask)), mask)), mask)


class _Downsample(nnx.Module):
    """A convolution with four taps and a stride of two."""

    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.kernel = uniform(rngs, (4, inputs, outputs), 4 * inputs)
        self.bias = nnx.Param(jnp.zeros(outputs))

    def __call__(self, x: Array) -> Array:
        return convolve(_pad_ends(x), self.kernel[...], stride=2) + self.bias[...]


class _Upsample(_Downsample):
    """The transposed convolution. The even steps and the odd ones each see two of the taps."""

    def __call__(self, x: Array) -> Array:
        x, taps = _pad_ends(x), jax.lax.rev(self.kernel[...], [0])
        even, odd = convolve(x[:, :-1], taps[::2]), convolve(x[:, 1:], taps[1::2])
        return jnp.stack([even, odd], axis=2).reshape(len(x), -1, even.shape[-1]) + self.bias[...]


def _pad_ends(x: Array) -> Array:
    return jnp.pad(x, ((0, 0), (1, 1), (0, 0)))


def _masked(x: Array, code_mask: Array) -> Array:
    mask = code_mask.repeat(x.shape[1] // code_mask.shape[1], axis=1)
    return jnp.where(mask[..., None], x, 0.0)
