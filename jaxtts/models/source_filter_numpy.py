"""The sizes of `source_filter.py`'s network, and its forward pass in NumPy, for speaking."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from jaxtts.audio.shaping import control_count, feature_count
from jaxtts.config import Config, at_least
from jaxtts.models.blocks_numpy import NumpyLayers, blanks, block_shapes, dense_shapes, rms_norm

KERNEL_SIZE = 5


@dataclasses.dataclass(frozen=True)
class SourceFilterConfig(Config):
    width: int = 256
    blocks: int = 4
    points: int = at_least(2, 64)  # The frequencies at which it sets each filter.

    @property
    def reach(self) -> int:
        """A sample depends on the frames that are this near."""
        return self.blocks * (KERNEL_SIZE // 2) + 2


def controls(
    features: Float[np.ndarray, "frames features"],
    config: SourceFilterConfig,
    weights: Mapping[str, np.ndarray],
) -> Float[np.ndarray, "frames controls"]:
    layers = NumpyLayers(weights)
    hidden = layers.blocks("blocks", config.blocks, layers.dense("input", features))
    return layers.dense("output", rms_norm(hidden))


def blank_weights(config: SourceFilterConfig, n_mels: int) -> dict[str, np.ndarray]:
    """An array of the right shape under each name that the network stores."""
    return blanks(
        dense_shapes("input", feature_count(n_mels), config.width)
        | block_shapes("blocks", config.blocks, config.width, KERNEL_SIZE)
        | dense_shapes("output", config.width, control_count(config.points))
        | {"predicted_share": ()}
    )
