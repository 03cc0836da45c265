"""The pitch extractor: from a mel to F0 and voicing.

Liu et al., "DiffSinger: singing voice synthesis via shallow diffusion mechanism" (2022).
Kim et al., "CREPE: a convolutional representation for pitch estimation" (2018), for `bins`.

Unlike in DiffSinger, every layer and statistic is masked.
"""

import dataclasses
import functools
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxtts.config import Config, at_least, fraction
from jaxtts.errors import InputError
from jaxtts.layers import BatchNorm, Conv, Mode
from jaxtts.layers.conv import dense
from jaxtts.layers.norm import GroupNorm

_GROUP_CHANNELS = 16
_NEARBY_FRAMES = 65  # Levels are relative to the loudest band in this many frames.
_DEPTH = 10.0  # How far below that the input is cut off, in the mel's own unit.
_BINS_TO_AVERAGE = 3  # On each side of the best one.


@dataclasses.dataclass(frozen=True)
class PitchConfig(Config):
    """The defaults are DiffSinger's."""

    width: int = 256
    kernel_size: int = 5
    prenet_layers: int = 3
    encoder_blocks: int = at_least(0, 2)
    predictor_layers: int = 5
    dropout: float = fraction(0.1)
    positions: bool = True
    relative_level: bool = False  # Makes the answer the same at any loudness.
    voicing: bool = True  # Without it, every frame gets a pitch.
    normalization: Literal["log", "standard"] = "log"
    # With bins, the pitch is chosen from that many, not regressed. A regression that is torn
    # between two octaves answers in between.
    bins: int = at_least(0, 0)
    low_hz: float = 45.0  # Of the first and the last bin.
    high_hz: float = 1280.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % 2 or (self.encoder_blocks and self.width % _GROUP_CHANNELS):
            step = _GROUP_CHANNELS if self.encoder_blocks else 2
            raise InputError(f"width is {self.width}, but must be a multiple of {step}.")
        if self.high_hz <= self.low_hz:
            raise InputError(f"high_hz is {self.high_hz:g}, but must be above {self.low_hz:g}.")

    @property
    def bin_octaves(self) -> np.ndarray:
        """The log2 of each bin's pitch."""
        return np.linspace(np.log2(self.low_hz), np.log2(self.high_hz), self.bins, dtype="f4")


class Pitch(NamedTuple):
    value: Float[Array, "batch frames"]  # Normalised.
    unvoiced_logit: Float[Array, "batch frames"]
    bin_logits: Float[Array, "batch frames bins"]


class PitchScale(nnx.Module):
    """Hz to log2 Hz, or to spreads from the corpus's mean, which is kept with the weights."""

    def __init__(self, normalization: str) -> None:
        self.is_log = normalization == "log"
        self.mean = nnx.BatchStat(jnp.asarray(0.0, jnp.float32))
        self.spread = nnx.BatchStat(jnp.asarray(1.0, jnp.float32))

    def fit(self, hz: np.ndarray) -> None:
        if hz.any():
            self.mean[...] = jnp.float32(hz[hz > 0].mean())
            self.spread[...] = jnp.float32(max(hz[hz > 0].std(), 1.0))

    def __call__(self, hz: ArrayLike) -> Array:
        return jnp.log2(hz) if self.is_log else (hz - self.mean[...]) / self.spread[...]

    def undo(self, value: Array) -> Array:
        return jnp.exp2(value) if self.is_log else value * self.spread[...] + self.mean[...]

    def target(
        self, hz: Float[Array, "batch frames"], mask: Bool[Array, "batch frames"]
    ) -> Float[Array, "batch frames"]:
        """Normalised, with lines across unvoiced gaps. A wholly unvoiced row is all zeros."""
        voiced, places = mask & (hz > 0), jnp.arange(hz.shape[1])
        values = jnp.where(voiced, self(jnp.maximum(hz, 1.0)), 0.0)
        before = jax.lax.cummax(jnp.where(voiced, places, -1), axis=1)
        after = jax.lax.cummin(jnp.where(voiced, places, len(places)), axis=1, reverse=True)
        first = jnp.where(before < 0, after, before)
        last = jnp.where(after == len(places), first, after)
        a, b = (jnp.take_along_axis(values, i, axis=1, mode="clip") for i in (first, last))
        return a + (b - a) * (places - first) / jnp.maximum(last - first, 1)


class PitchExtractor(nnx.Module):
    def __init__(self, config: PitchConfig, n_mels: int, *, rngs: nnx.Rngs) -> None:
        self.config, self.scale = config, PitchScale(config.normalization)
        width, size = config.width, config.kernel_size

        def convs(count: int, inputs: int = width) -> list[Conv]:
            widths = [inputs] + [width] * count
            return nnx.data([Conv(widths[n], width, size, rngs=rngs) for n in range(count)])

        self.prenet = convs(config.prenet_layers, n_mels)
        self.prenet_norms = nnx.data([BatchNorm(width, like_torch=True) for _ in self.prenet])
        self.prenet_out = dense(width, width, rngs=rngs)
        if config.encoder_blocks:
            self.encoder_in = dense(width, width, rngs=rngs)
            self.encoder = convs(config.encoder_blocks)
            groups = width // _GROUP_CHANNELS
            self.encoder_norms = nnx.data([GroupNorm(width, groups) for _ in self.encoder])
            self.encoder_out = dense(width, width, rngs=rngs)
        if config.positions:
            self.position_scale = nnx.Param(jnp.ones(1))
        self.predictor = convs(config.predictor_layers)
        layer_norm = functools.partial(nnx.LayerNorm, epsilon=1e-12, use_fast_variance=False)
        self.predictor_norms = nnx.data([layer_norm(width, rngs=rngs) for _ in self.predictor])
        self.out = dense(width, max(config.bins, 1) + 1, rngs=rngs)

    def __call__(
        self, mel: Float[Array, "batch frames mels"], mask: Bool[Array, "batch frames"], mode: Mode
    ) -> Pitch:
        config = self.config
        x = _relative_levels(mel, mask) if config.relative_level else mel
        for conv, norm in zip(self.prenet, self.prenet_norms, strict=True):
            x = norm(nnx.relu(conv(x, mask)), mask, mode)
        x = self.prenet_out(x)
        if config.encoder_blocks:
            x = self.encoder_in(x)
            for conv, group_norm in zip(self.encoder, self.encoder_norms, strict=True):
                x += nnx.relu(group_norm(conv(x, mask), mask))
            x = self.encoder_out(x)
        if config.positions:
            x += self.position_scale[...] * sinusoids(x.shape[1], config.width)
        for conv, layer_norm in zip(self.predictor, self.predictor_norms, strict=True):
            x = mode.dropout(layer_norm(nnx.relu(conv(x, mask))), config.dropout)
        outputs = self.out(x)
        if not config.bins:
            return Pitch(outputs[..., 0], outputs[..., 1], outputs[..., :0])
        logits = outputs[..., :-1]
        near = jnp.abs(jnp.arange(config.bins) - logits.argmax(-1)[..., None]) <= _BINS_TO_AVERAGE
        shares = jax.nn.softmax(jax.lax.stop_gradient(logits), where=near)
        octaves = jnp.matmul(shares, config.bin_octaves, precision="highest")
        return Pitch(self.scale(jnp.exp2(octaves)), outputs[..., -1], logits)

    def hz(self, pitch: Pitch, mask: Bool[Array, "batch frames"]) -> Float[Array, "batch frames"]:
        """0 at unvoiced and padded frames."""
        voiced = mask & (pitch.unvoiced_logit <= 0) if self.config.voicing else mask
        return jnp.where(voiced, jnp.maximum(self.scale.undo(pitch.value), 0.0), 0.0)


def sinusoids(frames: int, width: int) -> Float[np.ndarray, "frames channels"]:
    """Sines and then cosines of the position, which starts at 1."""
    angles = np.outer(np.arange(1, frames + 1), np.geomspace(1, 1e-4, width // 2))
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=1).astype(np.float32)


def _relative_levels(mel: Array, mask: Array) -> Array:
    peaks = jnp.where(mask, mel.max(axis=-1), -1e3)
    nearby = jax.lax.reduce_window(
        peaks, -jnp.inf, jax.lax.max, (1, _NEARBY_FRAMES), (1, 1), "SAME"
    )
    levels = jnp.maximum(mel - nearby[..., None], -_DEPTH)
    # Most of a frame's level is taken out of it, so that loud and quiet frames look alike.
    return levels - 0.7 * levels.mean(axis=-1, keepdims=True) + 1.5
