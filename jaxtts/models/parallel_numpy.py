"""The forward pass of `parallel.py` for one sentence, in NumPy.

The model is so small that importing JAX takes longer than speaking a paragraph. Here a sentence
needs no compilation and no padding either. A test holds the two forms to the same result.
A Piper voice is a recording of what this code does: see `piper/tensor.py`.
"""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float, Int

from jaxtts.audio.comb import Frames
from jaxtts.models.blocks_numpy import (
    NumpyLayers,
    Shapes,
    blanks,
    block_shapes,
    dense_shapes,
    rms_norm,
)
from jaxtts.models.parallel_config import (
    BLUR,
    MEAN_LOG_FRAMES,
    NEAR_TOKENS,
    PITCH_UNIT,
    ParallelConfig,
    Prosody,
)


class NumpyParallel:
    """The model, fixed to one of its speakers."""

    def __init__(
        self, config: ParallelConfig, weights: Mapping[str, np.ndarray], speaker: int = 0
    ) -> None:
        self._config, self._weights, self._layers = config, weights, NumpyLayers(weights)
        rows = np.zeros(config.width, "f4"), weights["scale/mean"], weights["usual_octaves"]
        if "speakers/vectors" in weights:
            rows = tuple(weights[f"speakers/{n}"][speaker] for n in ("vectors", "mel", "octaves"))
        self._vector, self._mean_mel, self.usual_octaves = rows

    def encode(
        self, tokens: Int[np.ndarray, "tokens parts"]
    ) -> tuple[Float[np.ndarray, "tokens channels"], Prosody]:
        x = (self._weights["embed/embedding"][tokens] * (tokens[..., None] > 0)).sum(axis=1)
        x = self._layers.blocks("encoder", self._config.encoder_blocks, x + self._vector)
        hidden = np.concatenate([rms_norm(x), _near_ends(x)], axis=1)
        hidden = self._layers.dense("prosody_in", hidden)
        hidden = self._layers.blocks("prosody", self._config.prosody_blocks, hidden)
        log_frames, pitch, energy = self._layers.dense("prosody_out", rms_norm(hidden)).T
        durations = np.expm1(log_frames + MEAN_LOG_FRAMES)
        return x, Prosody(durations, pitch * PITCH_UNIT + self.usual_octaves, energy)

    def decode(
        self, x: Float[np.ndarray, "tokens channels"], prosody: Prosody, count: int
    ) -> Frames:
        pitch, n_mels = (prosody.octaves - self.usual_octaves) / PITCH_UNIT, len(self._mean_mel)
        features = np.concatenate([pitch[:, None], prosody.energy[:, None], _near_ends(x)], axis=1)
        x = x + self._layers.dense("token_in", features)
        weights, places = _upsample(prosody.durations, count)
        hidden = weights @ x + self._layers.dense("frame_in", places)
        hidden = self._layers.blocks("decoder", self._config.decoder_blocks, hidden)
        outputs = self._layers.dense("out", rms_norm(hidden))
        return Frames(
            outputs[:, :n_mels] * self._weights["scale/spread"] + self._mean_mel,
            (1 + np.tanh(outputs[:, n_mels:-2] / 2)) / 2,
            (outputs[:, -2] + weights @ pitch) * PITCH_UNIT + self.usual_octaves,
            outputs[:, -1],
        )


def _near_ends(x: Float[np.ndarray, "tokens channels"]) -> Float[np.ndarray, "tokens 2"]:
    from_start = x.__array_namespace__().arange(x.shape[0], dtype=np.float32) + 1
    return 2 * np.exp(-np.stack([from_start, from_start[::-1]], axis=1) / NEAR_TOKENS)


def _upsample(
    durations: Float[np.ndarray, "tokens"], frames: int
) -> tuple[Float[np.ndarray, "frames tokens"], Float[np.ndarray, "frames 4"]]:
    """`span_weights` and `place_in_token`, of `layers/upsample.py`."""
    times = durations.__array_namespace__().arange(frames, dtype=np.float32) + 0.5
    since = times[:, None] - np.append(np.float32(0), durations.cumsum())
    weights = np.diff(_erf(since / -(BLUR * 2**0.5)))
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-3)
    elapsed = np.clip(since[:, :-1], 0, durations)
    features = (
        2 * elapsed / np.maximum(durations, 1) - 1,
        np.log1p(durations) - 2,
        2 / (1 + elapsed / 2) - 1,
        2 / (1 + (durations - elapsed) / 2) - 1,
    )
    return weights, np.stack([np.vecdot(weights, feature) for feature in features], axis=1)


def _erf(x: np.ndarray) -> np.ndarray:
    """Abramowitz and Stegun's 7.1.26, which is as exact as float32."""
    size = np.minimum(np.abs(x), 5)
    t = 1 / (1 + 0.3275911 * size)
    series = 0.254829592 + t * (
        -0.284496736 + t * (1.421413741 + t * (1.061405429 * t - 1.453152027))
    )
    return np.sign(x) * (1 - t * series * np.exp(-size * size))


def blank_weights(config: ParallelConfig, n_mels: int, speakers: int) -> dict[str, np.ndarray]:
    """An array of the right shape under each name that the model stores."""
    width, narrow = config.width, config.prosody_width
    dense = {"prosody_in": (width + 2, narrow), "prosody_out": (narrow, 3)}
    dense |= {"token_in": (4, width), "frame_in": (4, width), "out": (width, 2 * n_mels + 2)}
    shapes: Shapes = {"embed/embedding": (config.vocab_size, width)}
    shapes |= block_shapes("encoder", config.encoder_blocks, width, 5)
    shapes |= block_shapes("prosody", config.prosody_blocks, narrow, 7)
    shapes |= block_shapes("decoder", config.decoder_blocks, width, 7)
    for name, sizes in dense.items():
        shapes |= dense_shapes(name, *sizes)
    by_band = "room", "scale/mean", "scale/spread"
    spreads = "spread/true", "spread/predicted", "spread/error"
    shapes |= dict.fromkeys(by_band + spreads, (n_mels,))
    shapes |= {"usual_octaves": (), "spread/updates": ()}
    if speakers:
        rows = {"vectors": (width,), "mel": (n_mels,), "room": (n_mels,), "octaves": ()}
        shapes |= {f"speakers/{name}": (speakers, *row) for name, row in rows.items()}
    return blanks(shapes)
