"""A mel as a smooth envelope, with the comb of a voice's harmonics laid over it.

A decoder that paints harmonics blurs them wherever it is unsure of the pitch. One that gives these
parts does not: the comb is the one that a pulse train at the frame's pitch would show.

It works on JAX's arrays in training, and on NumPy's in speaking.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxtts.audio.source_filter import pulses, stft
from jaxtts.audio.spec import AudioSpec, filterbank

_COMB_OCTAVES = np.linspace(np.log2(45), np.log2(1280), 768)


class Frames(NamedTuple):
    envelope: Float[Any, "batch frames mels"]  # A natural logarithm.
    periodic: Float[Any, "batch frames mels"]  # The share of the band's power.
    octaves: Float[Any, "batch frames"]
    voiced_logit: Float[Any, "batch frames"]

    @property
    def hz(self) -> Float[Any, "batch frames"]:
        """0 at unvoiced frames."""
        return (self.voiced_logit > 0) * 2**self.octaves


def apply_comb(
    frames: Frames, octaves: Float[Any, "batch frames"], spec: AudioSpec
) -> Float[Any, "batch frames mels"]:
    """The natural-log mel of these frames at this pitch, which in training is the true one."""
    power = 1 + frames.periodic * (comb_at(octaves, spec) - 1) + 1e-4
    return frames.envelope + 0.5 * power.__array_namespace__().log(power)


def comb_at(octaves: Any, spec: AudioSpec) -> Any:
    """The power in each band of a pulse train at each pitch."""
    table = octaves.__array_namespace__().asarray(_comb_power(spec))
    low, high = _COMB_OCTAVES[[0, -1]].tolist()
    position = ((octaves - low) / (high - low)).clip(0, 0.9999) * (len(table) - 1)
    row, fraction = position.astype(int), (position % 1)[..., None]
    return table[row] * (1 - fraction) + table[row + 1] * fraction


@functools.cache
def _comb_power(spec: AudioSpec) -> Float[np.ndarray, "pitches mels"]:
    """The squared mel of a pulse train at each pitch, where white noise would give about 1."""
    filters, rows = filterbank(spec), []
    for hz in 2**_COMB_OCTAVES:
        step = max(round(spec.sample_rate / hz / 4), 1)  # Four places in the period.
        wave = pulses(np.full(spec.n_fft + 3 * step, hz), spec.sample_rate)
        rows.append(np.abs(stft(wave, spec.window, step)).mean(axis=0))
    white = np.maximum(filters.sum(axis=1), 1e-9) * np.linalg.norm(spec.window)
    return np.square(np.array(rows) @ filters.T / white).astype(np.float32)
