"""Turns down a room's echo and steady noise, which a voice would otherwise learn as its own.

Late echo is modelled as a sum of the sound before it, fading exponentially (Lebart, Boucher and
Denbigh, 2001). Each bin of the spectrogram then gets a Wiener gain, with the speech in it estimated
mostly from the frame before (Ephraim and Malah, 1984). That leaves faint warbles, but they differ
from clip to clip, so training averages them away.
"""

import numpy as np
import scipy.ndimage
import scipy.signal
from jaxtyping import Float

from jaxtts.audio.quality import FALL_SECONDS

_Power = Float[np.ndarray, "frames bins"]

_HOP_SECONDS, _HOPS_IN_WINDOW = 0.008, 4
# These were chosen with `slt`, in simulated rooms.
_ECHO_SHARE = 0.5  # Of a held sound's power.
_LEAST_FALL_DB = 10.0
_NOISE_OVER_FLOOR = 1.5
_MEMORY = 0.9
_LEAST_GAIN = 0.125


def dereverberate(
    wave: Float[np.ndarray, "samples"], sample_rate: int, fall_db: float
) -> Float[np.ndarray, "samples"]:
    """`fall_db` is that of the recording's `Clarity`. The speech keeps its times."""
    hop = round(_HOP_SECONDS * sample_rate)
    window = scipy.signal.windows.hann(_HOPS_IN_WINDOW * hop, sym=False)
    transform = scipy.signal.ShortTimeFFT(window, hop, sample_rate)
    spectra = transform.stft(wave).T
    power = np.abs(spectra) ** 2
    unwanted = _late_echo(power, fall_db) + _steady_noise(power) + 1e-20
    gains, speech = np.empty_like(power), np.zeros(power.shape[1])
    for frame, (heard, room) in enumerate(zip(power, unwanted, strict=True)):
        expected = _MEMORY * speech + (1 - _MEMORY) * np.maximum(heard - room, 0)
        gains[frame] = np.maximum(expected / (expected + room), _LEAST_GAIN)
        speech = gains[frame] ** 2 * heard
    return transform.istft((spectra * gains).T, k1=len(wave)).astype(wave.dtype)


def _late_echo(power: _Power, fall_db: float) -> _Power:
    """What comes within a window of the sound only colours it, and stays."""
    left = 10 ** (-max(fall_db, _LEAST_FALL_DB) / 10) / _ECHO_SHARE
    decay = left ** (_HOP_SECONDS / FALL_SECONDS)  # From one frame to the next.
    delayed = [*[0] * _HOPS_IN_WINDOW, _ECHO_SHARE * decay**_HOPS_IN_WINDOW * (1 - decay)]
    return scipy.signal.lfilter(delayed, [1, -decay], power, axis=0)


def _steady_noise(power: _Power) -> Float[np.ndarray, "bins"]:
    floor = np.percentile(scipy.ndimage.uniform_filter(power, (9, 5)), 5, axis=0)
    return _NOISE_OVER_FLOOR * floor.clip(0)
