"""The fast vocoder: harmonics and noise, shaped frame by frame until their mel is the one given.

Griffin-Lim starts from random phases, and never finds the steady ones of a voiced sound. Here
the pitch gives them. It needs no training.
"""

import functools
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from jaxtts.audio.contour import interpolate_unvoiced
from jaxtts.audio.source_filter import istft, min_phase_angles, noise_from, polar, pulses, stft
from jaxtts.audio.spec import AudioSpec, band_centres, filterbank

_HALF_NOISE_HZ = 2000.0  # In a voiced frame, harmonics lead below this, and noise above.
_ROUNDS = 2  # More would flatten the noise, which has to vary about its mel.
_ENVELOPE_HZ = 120.0  # How much the envelope is smoothed.
_ROLLOFF_PER_KHZ = 0.2  # Above the mel's top, in nepers.
_PIECE_FRAMES = 2048


def harmonic_vocoder(
    mel: Float[np.ndarray, "frames mels"],
    hz: Float[np.ndarray, "frames"],
    spec: AudioSpec,
    seed: int = 0,
) -> Float[np.ndarray, "samples"]:
    """A wave of `hop_length` samples a frame. `hz` is 0 at unvoiced frames."""
    return np.concatenate(list(harmonic_pieces(mel, hz, spec, seed)))


def harmonic_pieces(
    mel: np.ndarray, hz: np.ndarray, spec: AudioSpec, seed: int = 0
) -> Iterator[np.ndarray]:
    """The same wave in pieces, so that an hour needs little more memory than a minute."""
    hop, frames, rate = spec.hop_length, len(mel), spec.sample_rate
    octaves = interpolate_unvoiced(np.log2(np.clip(hz, 20, rate / 4)), hz > 0, 7.0)
    reach = (_ROUNDS + 1) * (spec.n_fft // hop)  # A sample depends on the frames this near.

    first, cycles = 0, 0.0  # The phase at that frame.
    for start in range(0, frames, _PIECE_FRAMES):
        if (step := max(start - reach, 0) - first) > 0:
            cycles += _sample_f0(octaves, first, first + step, spec)[: step * hop].sum() / rate
        first, last = first + step, min(start + _PIECE_FRAMES + reach, frames)
        pitch = _sample_f0(octaves, first, last, spec)
        hiss = noise_from(seed, first * hop, len(pitch))
        wave = _filter(pulses(pitch, rate, cycles), hiss, mel[first:last], hz[first:last] > 0, spec)
        wave = wave[spec.pad_length :][: (last - first) * hop]
        yield wave[(start - first) * hop :][: _PIECE_FRAMES * hop]


def _sample_f0(octaves: np.ndarray, first: int, last: int, spec: AudioSpec) -> np.ndarray:
    """At each sample under these frames, on lines between the frames' centres."""
    hop, margin = spec.hop_length, spec.n_fft // spec.hop_length + 1
    knots = octaves.take(np.arange(first - margin, last + margin), mode="clip").astype(float)
    lines = knots[:-1, None] + np.diff(knots)[:, None] * (np.arange(hop) / hop)
    start = margin * hop - spec.n_fft // 2
    return np.exp2(lines.ravel()[start:][: (last - first - 1) * hop + spec.n_fft])


def _filter(
    harmonics: np.ndarray, noise: np.ndarray, mel: np.ndarray, voiced: np.ndarray, spec: AudioSpec
) -> np.ndarray:
    window, hop = spec.window, spec.hop_length
    to_bands, to_bins, to_phases, smooth, periodic_share, rolloff = _tables(spec)
    target = np.exp(np.asarray(mel, np.float32) * np.float32(spec.log_unit))

    spectra = stft(noise, window, hop)
    buzz = stft(harmonics, window, hop, voiced) * np.sqrt(periodic_share)
    spectra[voiced] = spectra[voiced] * np.sqrt(1 - periodic_share) + buzz
    powers = [np.square(x) @ smooth + 1e-20 for x in (target, np.abs(spectra) @ to_bands)]
    gains = 0.5 * np.log(powers[0] / powers[1])
    spectra *= polar(gains @ to_bins + rolloff, gains @ to_phases + min_phase_angles(rolloff))
    wave = istft(spectra, window, hop)
    for _ in range(_ROUNDS):
        spectra = stft(wave, window, hop)
        gains = np.log((target + 1e-10) / (np.abs(spectra) @ to_bands + 1e-10)) @ to_bins
        wave = istft(spectra * np.exp(gains), window, hop)
    return wave


@functools.cache
def _tables(spec: AudioSpec) -> tuple[np.ndarray, ...]:
    centres, bins = band_centres(spec), np.fft.rfftfreq(spec.n_fft, 1 / spec.sample_rate)
    used = filterbank(spec).any(axis=1)  # A narrow band can fall between two bins.
    to_bins = np.array([np.interp(bins, centres[used], row[used]) for row in np.eye(spec.n_mels)])
    smooth = np.exp(-0.5 * np.square((centres[:, None] - centres) / _ENVELOPE_HZ))
    periodic_share = 0.9999 / (1 + (bins / _HALF_NOISE_HZ) ** 4)
    rolloff = -_ROLLOFF_PER_KHZ * np.maximum(bins - centres.max(), 0) / 1000
    matrices = filterbank(spec).T, to_bins, min_phase_angles(to_bins), smooth * (smooth > 1e-12)
    return tuple(np.ascontiguousarray(x, np.float32) for x in (*matrices, periodic_share, rolloff))
