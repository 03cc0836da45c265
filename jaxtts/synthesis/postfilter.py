"""Gives a predicted mel back the detail that averaging took out of it.

A model that is trained on a distance answers with the middle of all the ways that a sound could
be said. That is clear, but sounds muffled and buzzy. Training measures how much each cepstral
coefficient lost (`CepstralSpread`), and here it is put back in two ways: by stretching what the
model did predict (Toda and Tokuda's global variance, 2007), and as a random ripple in place of
what it could not. The ripple is too fine to change a vowel, so it costs no clarity.

This is for vocoders that learned only true mels, or nothing. The source-filter vocoder has learned
to restore a prediction, and needs only `denoise`.
"""

import dataclasses
import functools
import math

import numpy as np
from jaxtyping import Float

from jaxtts.audio.smoothing import gaussian
from jaxtts.audio.source_filter import white_noise
from jaxtts.audio.spec import AudioSpec, band_centres
from jaxtts.bundle.bundle import Bundle

Mel = Float[np.ndarray, "frames mels"]  # Always a natural logarithm here.

# These were chosen on the development sentences. Cepstra are given as shares of their number.
_STRETCH = 0.5  # The share of the lost spread, as a logarithm, that stretching puts back.
_MOST_LOST = 6.0  # Of the variance. A model that has hardly trained would be stretched into noise.
_FORMANT_GAIN = 0.3
_FORMANT_CEPSTRA = 0.075, 0.5
_ONSET_GAIN = 0.8
_ONSET_SECONDS = 0.0116
_RIPPLE_GAIN = 1.0
_RIPPLE_CEPSTRA = 0.11, 0.62
_RIPPLE_SECONDS = 0.023
_RIPPLE_HZ = 600, 1400  # It fades in here. Lower down, the harmonics are the detail.
_ROOM_CUT = 0.8  # The share of the room's amplitude that is taken out.
_ROOM_MARGIN = 0.3
_RUMBLE_CUT = 2.0
_RUMBLE_EDGE = 0.55, 0.75  # As shares of the pitch.


@dataclasses.dataclass(frozen=True)
class Postfilter:
    """What a model measured in training."""

    spec: AudioSpec
    mean: Float[np.ndarray, "mels"]
    room: Float[np.ndarray, "mels"]
    true_variance: Float[np.ndarray, "cepstra"]
    predicted_variance: Float[np.ndarray, "cepstra"]
    error_variance: Float[np.ndarray, "cepstra"]
    sharpens: bool = True  # Not after a VAE, whose discriminator has done that already.

    @classmethod
    def of(cls, bundle: Bundle, speaker: int = 0, sharpens: bool = True) -> "Postfilter":
        """From a parallel model or a VAE."""
        weights = bundle.weights
        mean, room = weights["scale/mean"], weights["room"]
        if bundle.card.speakers:
            mean, room = weights["speakers/mel"][speaker], weights["speakers/room"][speaker]
        true, predicted, error = (weights[f"spread/{n}"] for n in ("true", "predicted", "error"))
        return cls(bundle.audio, mean, room, true, predicted, error, sharpens)

    def __call__(
        self, mel: Mel, envelope: Mel, octaves: np.ndarray, seed: int, stays_smooth: bool
    ) -> Mel:
        """It `stays_smooth` for a vocoder that has learned to add the detail itself."""
        if stays_smooth:
            return self.denoise(mel, octaves)
        return self.restore(mel, envelope, octaves, seed)

    def restore(
        self, mel: Mel, envelope: Mel, octaves: Float[np.ndarray, "frames"], seed: int
    ) -> Mel:
        mel = self._sharpen(mel, envelope) if self.sharpens else mel
        return self.denoise(mel + self._ripple(len(mel), seed), octaves)

    def _sharpen(self, mel: Mel, envelope: Mel) -> Mel:
        lost = (self.true_variance + 1e-6) / (self.predicted_variance + 1e-6)
        mel = self.mean + _lifter(mel - self.mean, lost.clip(1, _MOST_LOST) ** (_STRETCH / 2))
        blurred = gaussian(mel, _ONSET_SECONDS * self.spec.frame_rate)
        formants = _lifter(envelope - self.mean, self._cepstral_band(_FORMANT_CEPSTRA))
        return mel + _ONSET_GAIN * (mel - blurred) + _FORMANT_GAIN * formants

    def _ripple(self, frames: int, seed: int) -> Mel:
        width = _RIPPLE_SECONDS * self.spec.frame_rate
        noise = white_noise(seed, frames * self.spec.n_mels).reshape(frames, -1)
        noise = gaussian(noise, width) * (4 * np.pi * width**2) ** 0.25
        ripple = _lifter(noise, np.sqrt(self.error_variance) * self._cepstral_band(_RIPPLE_CEPSTRA))
        fade = np.interp(band_centres(self.spec), _RIPPLE_HZ, [0, _RIPPLE_GAIN])
        return ripple * fade.astype(np.float32)

    def denoise(self, mel: Mel, octaves: np.ndarray) -> Mel:
        """The model learned the recordings' hiss and rumble along with the voice."""
        blurred = gaussian(mel @ _band_blur(self.spec.n_mels), 1)
        hiss = np.exp(np.minimum(self.room + _ROOM_MARGIN - blurred, 0))
        below = band_centres(self.spec).astype(np.float32) / np.exp2(octaves)[:, None]
        low, high = _RUMBLE_EDGE
        rumble = _RUMBLE_CUT * np.clip((high - below) / (high - low), 0, 1)
        return np.maximum(mel + np.log1p(-_ROOM_CUT * hiss) - rumble, math.log(self.spec.floor))

    def _cepstral_band(self, shares: tuple[float, float]) -> np.ndarray:
        places = np.arange(self.spec.n_mels) / self.spec.n_mels
        return (shares[0] <= places) & (places < shares[1])


@functools.cache
def _band_blur(mels: int) -> Float[np.ndarray, "mels mels"]:
    return gaussian(np.eye(mels, dtype=np.float32), 1)


def _lifter(mel: Mel, gains: Float[np.ndarray, "cepstra"]) -> Mel:
    cosines = _cosines(len(gains))
    return (mel @ cosines * gains.astype(np.float32)) @ cosines.T


@functools.cache
def _cosines(mels: int) -> Float[np.ndarray, "mels cepstra"]:
    """The orthonormal DCT."""
    cosines = np.cos(np.pi / mels * np.outer(np.arange(mels) + 0.5, np.arange(mels)))
    return (cosines / np.linalg.norm(cosines, axis=0)).astype(np.float32)
