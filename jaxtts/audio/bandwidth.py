"""Recordings that were made at 16 kHz, and so lack the top of the spectrum.

A mel hardly shows that. A vocoder that was taught to leave their top out would switch it on and off
in other speech too, so its losses do not hear that band in them.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

_WINDOW = 256
_BELOW_HZ, _ABOVE_HZ = (6000, 7500), (8500, 10000)
_MOST_SHARE = 0.003  # Of the power below, that the band above may have.
_FADE_HZ = 6200, 6700  # Such a recording is whole below here, even when it is played slower.


def is_narrow(wave: Float[np.ndarray, "samples"], sample_rate: int) -> np.bool_:
    frames = wave[: len(wave) - len(wave) % _WINDOW].reshape(-1, _WINDOW) * np.blackman(_WINDOW)
    power = np.square(np.abs(np.fft.rfft(frames))).sum(axis=0)
    hz = np.fft.rfftfreq(_WINDOW, 1 / sample_rate)
    below, above = (power[(low < hz) & (hz < high)].sum() for low, high in (_BELOW_HZ, _ABOVE_HZ))
    return np.bool_(hz[-1] > _ABOVE_HZ[1] and above < _MOST_SHARE * below)


def narrowed(
    waves: Float[Array, "batch samples"], chosen: Bool[Array, "batch"], sample_rate: int
) -> Float[Array, "batch samples"]:
    """The chosen waves lose their top."""
    fade = np.interp(np.fft.rfftfreq(waves.shape[1], 1 / sample_rate), _FADE_HZ, [1, 0])
    lowered = jnp.fft.irfft(jnp.fft.rfft(waves) * fade.astype(np.float32), waves.shape[1])
    return jnp.where(chosen[:, None], lowered, waves)
