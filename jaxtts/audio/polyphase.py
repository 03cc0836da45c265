"""Resampling as one matrix product, so that it also runs on a device.

Every `down` input samples give `up` output samples, by the same windowed-sinc weights. `xp` is
`numpy` or `jax.numpy`.
"""

import fractions
import functools
import math
from types import ModuleType
from typing import Any

import numpy as np
from jaxtyping import Float

# Flat to 91% of the lower rate's Nyquist frequency, and 120 dB down above it, much as soxr is.
_ZERO_CROSSINGS = 100
_CUTOFF = 0.956
_WINDOW_SHAPE = 13.5
_LARGEST_UP = 1000


def rate_ratio(source_rate: int, target_rate: int) -> tuple[int, int]:
    """`down` and `up`. They are exact for all the usual rates."""
    ratio = fractions.Fraction(source_rate, target_rate).limit_denominator(_LARGEST_UP)
    factor = -(-_ZERO_CROSSINGS // ratio.denominator)  # A short period makes a slow product.
    return factor * ratio.numerator, factor * ratio.denominator


def filter_reach(down: int, up: int) -> int:
    """How many input samples an output sample sees on each side."""
    return math.ceil(_ZERO_CROSSINGS * max(down / up, 1))


def sinc_weights(
    down: Any, up: int, most_down: int, xp: ModuleType
) -> Float[np.ndarray, "inputs up"]:
    """From one period's inputs, with the filter's reach on each side. `down` may be traced."""
    reach, scale = filter_reach(most_down, up), xp.minimum(up / down, 1)
    distances = scale * (xp.arange(-reach, most_down + reach)[:, None] - xp.arange(up) * down / up)
    semicircle = xp.sqrt(xp.maximum(1 - (distances / _ZERO_CROSSINGS) ** 2, 0))
    window = xp.exp(_WINDOW_SHAPE * (semicircle - 1)) * (semicircle > 0)
    return (scale * _CUTOFF * xp.sinc(_CUTOFF * distances) * window).astype(np.float32)


def resample_padded(padded: Any, down: int, up: int, periods: int, xp: ModuleType) -> Any:
    """`periods * up` samples, from a wave that starts the filter's reach before the first."""
    weights = _fixed_weights(down, up)
    spans = -(-len(weights) // down)  # A period's inputs are a few whole rows side by side.
    size = (periods + spans) * down
    rows = xp.pad(padded, (0, max(size - len(padded), 0)))[:size].reshape(-1, down)
    inputs = xp.concatenate([rows[span : span + periods] for span in range(spans)], axis=1)
    return (inputs[:, : len(weights)] @ weights).ravel()


def resample_whole(wave: np.ndarray, source_rate: int, target_rate: int) -> np.ndarray:
    """The samples that a device would give. For other uses, `resampling.py` is quicker."""
    if source_rate == target_rate:
        return wave
    down, up = rate_ratio(source_rate, target_rate)
    length = resampled_length(len(wave), source_rate, target_rate)
    padded = np.pad(wave, (filter_reach(down, up), 0))
    return resample_padded(padded, down, up, -(-length // up), np)[:length]


def resampled_length(samples: int, source_rate: int, target_rate: int) -> int:
    return samples * target_rate // source_rate


@functools.cache
def _fixed_weights(down: int, up: int) -> np.ndarray:
    return sinc_weights(down, up, down, np)
