"""The signal path of the learned source-filter vocoder: what its network reads, and what it moves.

The sources are a pulse train at the given pitch, steady noise, and noise whose level can follow the
pulses or jump in a burst. Twice in each mel frame, each source passes through a filter of its own.
The mel gives those filters a first shape, and the network only corrects it.

It works on JAX's arrays in training, on NumPy's in speaking, and on those of `piper/`.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxtts.audio.comb import comb_at
from jaxtts.audio.source_filter import hann, istft, min_phase_angles, polar, pulse_shape, stft
from jaxtts.audio.spec import AudioSpec, band_centres, filterbank

STEPS = 2  # Of the filters, in a mel frame. Their window is four steps long.
NOISE_STEPS = 4  # Of the noise's level, in a step of the filters.
LOWEST_HZ = 30.0

_RANDOM_FEATURES = 8  # From these the network can draw the detail that a prediction lacks.
_ENVELOPE_HZ = 120.0  # How much the envelope is smoothed.
_GRID_CORNER_HZ = 700.0  # The network's points are evenly spaced below this, and by ratio above.
_MOST_NOISE_SWING = 2.0  # In nepers.
_START_NEPERS = -0.7  # Of each source below the mel, so that together they are about as loud.
_MOST_NEPERS = 12.0  # Above the mel.
_MUTE_NEPERS = -20.0


class Analysis(NamedTuple):
    features: Float[Any, "... frames features"]
    gains: Float[Any, "... frames mels"]  # The log gains that would give the sources this mel.


class Sources(NamedTuple):
    """For `source_length` samples, which start `source_lead` before the first frame's centre."""

    phase: Float[Any, "... samples"]  # In cycles, within half of one from a pulse.
    cycles: Float[Any, "... samples"]  # The pitch, in cycles a sample.
    noise: Float[Any, "... samples"]
    voiced: Bool[Any, "... frames"]  # The pulses sound in these frames, and in those beside them.


def feature_count(n_mels: int) -> int:
    return 3 * n_mels + 4 + _RANDOM_FEATURES


def control_count(points: int) -> int:
    """In a frame: three gains and a phase at each point, and three parts of the noise's level."""
    return STEPS * (4 * points + 3 * NOISE_STEPS)


def source_length(frames: int, spec: AudioSpec) -> int:
    return (STEPS * frames + 3) * (spec.hop_length // STEPS)


def source_lead(spec: AudioSpec) -> int:
    return 5 * spec.hop_length // 4


def analyse(
    mel: Float[Any, "... frames mels"],
    octaves: Float[Any, "... frames"],
    voiced: Bool[Any, "... frames"],
    is_smooth: Bool[Any, "..."],
    noise: Float[Any, "... samples"],
    spec: AudioSpec,
) -> Analysis:
    """`mel` is a natural logarithm, and `is_smooth` if an acoustic model predicted it.

    Only one feature depends on how loud it is.
    """
    xp, tables = mel.__array_namespace__(), _mel_tables(spec)
    power = xp.exp(2 * (mel - tables.white))
    comb = xp.where(voiced[..., None], comb_at(octaves, spec), 1).astype(np.float32)
    envelope = (power @ tables.smooth) / (comb @ tables.smooth + 0.01) + 1e-20
    log_envelope = xp.log(envelope) / 2
    level, detail = log_envelope.mean(axis=-1), mel - tables.white - log_envelope
    smooth = xp.broadcast_to(xp.asarray(is_smooth, np.float32)[..., None], level.shape)
    scalars = level / 2 + 2, octaves - 7.5, 2 * voiced.astype(np.float32) - 1, smooth
    draws = noise[..., : level.shape[-1] * spec.hop_length].reshape(*level.shape, -1)
    draws = draws[..., :_RANDOM_FEATURES] * smooth[..., None]
    by_band = (log_envelope - level[..., None]) / 2, detail, xp.log(comb + 0.1) / 2
    features = xp.concatenate([*by_band, 2 * xp.stack(scalars, axis=-1), draws], axis=-1)
    # At a harmonic, the mel tells its strength. Between two, only the envelope can.
    return Analysis(features, xp.log((power + envelope) / (comb + 1)) / 2)


def pitch_by_sample(
    octaves: Float[Any, "... frames"], spec: AudioSpec
) -> Float[Any, "... samples"]:
    """In cycles a sample, under the sources, on straight lines between the frames' centres."""
    xp, hop, frames = octaves.__array_namespace__(), spec.hop_length, octaves.shape[-1]
    cycles = xp.clip(xp.exp2(octaves), LOWEST_HZ, spec.sample_rate / 4) / spec.sample_rate
    knots = cycles[..., xp.clip(xp.arange(frames + 4) - 2, 0, frames - 1)]
    lines = knots[..., :-1, None] + xp.diff(knots)[..., None] * (np.arange(hop, dtype="f4") / hop)
    start = 2 * hop - source_lead(spec)
    return lines.reshape(*octaves.shape[:-1], -1)[..., start : start + source_length(frames, spec)]


def synthesize(
    controls: Float[Any, "... frames controls"],
    gains: Float[Any, "... frames mels"],
    sources: Sources,
    spec: AudioSpec,
) -> Float[Any, "... samples"]:
    """A wave of `hop_length` samples a frame."""
    xp, (*batch, frames, _) = controls.__array_namespace__(), controls.shape
    step = spec.hop_length // STEPS
    controls = controls.reshape(*batch, STEPS * frames, -1)
    levels, curves = controls[..., : 3 * NOISE_STEPS], controls[..., 3 * NOISE_STEPS :]
    *corrections, phases = xp.split(curves, 4, axis=-1)
    tables, from_grid = _mel_tables(spec), _grid_to_bins(phases.shape[-1], spec)
    harmonic, steady, shaped = (xp.minimum(x, _MOST_NEPERS) for x in corrections)

    # The pulses' filter has the least phase for its gains, as a throat has, and then the network's.
    angles = xp.repeat(gains @ tables.to_phases, STEPS, axis=-2)
    angles += harmonic @ _grid_to_phases(phases.shape[-1], spec) + phases @ from_grid
    # The losses would otherwise prefer pulses for a breath, as they vary less than noise does.
    voiced = xp.pad(sources.voiced, [(0, 0)] * len(batch) + [(1, 1)])
    may_sound = voiced[..., :-2] | voiced[..., 1:-1] | voiced[..., 2:]
    harmonic = xp.where(xp.repeat(may_sound, STEPS, axis=-1)[..., None], harmonic, _MUTE_NEPERS)

    window, noise = hann(4 * step), sources.noise
    spectra = stft(pulse_shape(sources.phase, sources.cycles), window, step)
    spectra *= polar(harmonic @ from_grid, angles)
    spectra += stft(noise, window, step) * xp.exp(steady @ from_grid)
    noise = noise * _noise_level(levels, sources.phase, step)
    spectra += stft(noise, window, step) * xp.exp(shaped @ from_grid)
    spectra *= xp.repeat(xp.exp(gains @ tables.to_bins + _START_NEPERS), STEPS, axis=-2)
    start = source_lead(spec) - (spec.n_fft // 2 - spec.pad_length)
    return istft(spectra, window, step)[..., start : start + frames * spec.hop_length]


def _noise_level(levels: Any, phase: Any, step: int) -> Any:
    """It has a part that follows each pulse, as breath does, and a part for bursts."""
    xp, batch = levels.__array_namespace__(), levels.shape[:-2]
    margin = 3 * NOISE_STEPS // 2  # The sources reach a step and a half beyond the frames.
    levels = xp.pad(levels.reshape(*batch, -1, 3), [(0, 0)] * len(batch) + [(margin,) * 2, (0, 0)])
    burst, with_pulse, after_pulse = xp.split(xp.tanh(levels), 3, axis=-1)
    angles = (2 * np.pi * phase).astype(np.float32).reshape(*batch, -1, step // NOISE_STEPS)
    swing = burst + with_pulse * xp.cos(angles) + after_pulse * xp.sin(angles)
    return xp.exp(_MOST_NOISE_SWING * swing).reshape(phase.shape)


class _MelTables(NamedTuple):
    white: Float[np.ndarray, "mels"]  # About the log-mel of unit white noise.
    smooth: Float[np.ndarray, "mels mels"]
    to_bins: Float[np.ndarray, "mels bins"]
    to_phases: Float[np.ndarray, "mels bins"]


@functools.cache
def _mel_tables(spec: AudioSpec) -> _MelTables:
    centres, widths = band_centres(spec), filterbank(spec).sum(axis=1)
    white = np.log(np.where(widths > 0, widths, widths.max()) * np.linalg.norm(spec.window))
    smooth = np.exp(-0.5 * np.square((centres[:, None] - centres) / _ENVELOPE_HZ))
    smooth = smooth * (smooth > 1e-6) / smooth.sum(axis=0)
    to_bins = _interpolation(centres, spec)
    tables = white, smooth, to_bins, min_phase_angles(to_bins)
    return _MelTables(*(np.ascontiguousarray(table, np.float32) for table in tables))


@functools.cache
def _grid_to_bins(points: int, spec: AudioSpec) -> Float[np.ndarray, "points bins"]:
    top = np.log1p(spec.sample_rate / 2 / _GRID_CORNER_HZ)
    return _interpolation(_GRID_CORNER_HZ * np.expm1(np.linspace(0, top, points)), spec)


@functools.cache
def _grid_to_phases(points: int, spec: AudioSpec) -> Float[np.ndarray, "points bins"]:
    return np.ascontiguousarray(min_phase_angles(_grid_to_bins(points, spec)))


def _interpolation(hz: np.ndarray, spec: AudioSpec) -> np.ndarray:
    """The matrix that draws straight lines through values at these frequencies."""
    bins = np.fft.rfftfreq(4 * spec.hop_length // STEPS, 1 / spec.sample_rate)
    return np.array([np.interp(bins, hz, row) for row in np.eye(len(hz))], np.float32)
