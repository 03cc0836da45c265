"""The fast vocoder: harmonics and noise, shaped frame by frame until their mel is the one given.

Griffin-Lim starts from random phases, and never finds the steady ones of a voiced sound. Here
the pitch gives them. It learns nothing, so it costs a voice none of its minutes.
"""

import functools
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from jaxtts.audio.bands import band_centres, filterbank
from jaxtts.audio.contour import bridged
from jaxtts.audio.source_filter import istft, least_phases, polar, pulses, stft
from jaxtts.audio.spec import AudioSpec
from jaxtts.blas import one_thread

_HALF_NOISE_HZ = 2000.0  # In a voiced frame, harmonics lead below this, and noise above.
_ROUNDS = 2  # More would iron the noise out: it has to flicker about its mel.
_ENVELOPE_HZ = 120.0  # How much the envelope is smoothed.
_FALL_A_KHZ = 0.2  # Above the mel's top, in nepers.
_PIECE_FRAMES = 2048
_CONTEXT_FRAMES = 24
_MOST_NOISE_SAMPLES = 1 << 21  # Then it repeats.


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
    hop, frames = spec.hop_length, len(mel)
    octaves = bridged(np.log2(np.clip(hz, 20, spec.sample_rate / 4)), hz > 0, 7.0)
    size = min(frames * hop + spec.n_fft, _MOST_NOISE_SAMPLES)
    noise, cycles = np.random.RandomState(seed).standard_normal(size).astype(np.float32), 0.0
    for start in range(0, frames, _PIECE_FRAMES):
        first = max(start - _CONTEXT_FRAMES, 0)
        last = min(start + _PIECE_FRAMES + _CONTEXT_FRAMES, frames)
        places = np.arange(first * hop, (last - 1) * hop + spec.n_fft)
        near = np.arange(max(first - 8, 0), min(last + 8, frames))
        pitch = np.exp2(np.interp(places, near * hop + spec.n_fft // 2, octaves[near]))
        sources = pulses(pitch, spec.sample_rate, cycles), noise.take(places, mode="wrap")
        wave = _shaped(*sources, mel[first:last], hz[first:last] > 0, spec)
        next_first = start + _PIECE_FRAMES - _CONTEXT_FRAMES
        cycles += pitch[: (next_first - first) * hop].sum() / spec.sample_rate
        kept = min(_PIECE_FRAMES, frames - start) * hop
        yield wave[spec.pad_length + (start - first) * hop :][:kept]


@one_thread()
def _shaped(
    harmonics: np.ndarray, noise: np.ndarray, mel: np.ndarray, voiced: np.ndarray, spec: AudioSpec
) -> np.ndarray:
    window, hop = spec.window, spec.hop_length
    to_bands, to_bins, to_phases, smooth, periodic_share, falling = _tables(spec)
    wanted = np.exp(np.asarray(mel, np.float32) * np.float32(spec.log_unit))

    spectra = stft(noise, window, hop)
    spectra[voiced] *= np.sqrt(1 - periodic_share)
    spectra[voiced] += stft(harmonics, window, hop)[voiced] * np.sqrt(periodic_share)
    powers = [np.square(x) @ smooth + 1e-20 for x in (wanted, np.abs(spectra) @ to_bands)]
    gains = 0.5 * np.log(powers[0] / powers[1])
    spectra *= polar(gains @ to_bins + falling, gains @ to_phases + least_phases(falling))
    wave = istft(spectra, window, hop)
    for _ in range(_ROUNDS):
        spectra = stft(wave, window, hop)
        gains = np.log((wanted + 1e-10) / (np.abs(spectra) @ to_bands + 1e-10)) @ to_bins
        wave = istft(spectra * np.exp(gains), window, hop)
    return wave


@functools.cache
def _tables(spec: AudioSpec) -> tuple[np.ndarray, ...]:
    centres, bins = band_centres(spec), np.fft.rfftfreq(spec.n_fft, 1 / spec.sample_rate)
    used = filterbank(spec).any(axis=1)  # A narrow band can fall between two bins.
    to_bins = np.array([np.interp(bins, centres[used], row[used]) for row in np.eye(spec.n_mels)])
    smooth = np.exp(-0.5 * np.square((centres[:, None] - centres) / _ENVELOPE_HZ))
    periodic_share = 0.9999 / (1 + (bins / _HALF_NOISE_HZ) ** 4)
    falling = -_FALL_A_KHZ * np.maximum(bins - centres.max(), 0) / 1000
    matrices = filterbank(spec).T, to_bins, least_phases(to_bins), smooth * (smooth > 1e-12)
    return tuple(np.ascontiguousarray(x, np.float32) for x in (*matrices, periodic_share, falling))
