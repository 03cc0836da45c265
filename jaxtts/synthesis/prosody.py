"""Changes the speed or the pitch of a finished mel, for models that take no such controls."""

import numpy as np
from jaxtyping import Float

from jaxtts.audio.comb import comb_at
from jaxtts.audio.contour import interpolate_unvoiced
from jaxtts.audio.spec import AudioSpec, band_centres
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.options import Controls

_HALF_PERIODIC_HZ = 3000.0
_MOST_PERIODIC = 0.98
_STEP_HZ = 10.0


def with_speed(output: AcousticOutput, controls: Controls) -> AcousticOutput:
    mel, hz, ends, *_ = output
    assert ends is not None
    new_ends = np.cumsum(np.diff(ends, prepend=0) / controls.speeds).round(6)
    places = source_frames(ends, new_ends)
    hz = None if hz is None else hz[places.round().astype(int)]
    return output._replace(mel=interpolate(mel, places), hz=hz, ends=new_ends)


def with_pitch(
    output: AcousticOutput, hz: Float[np.ndarray, "frames"], controls: Controls, spec: AudioSpec
) -> AcousticOutput:
    """`hz` is the pitch that the mel has now."""
    if not (voiced := hz > 0).any():
        return output
    assert output.ends is not None
    octaves = interpolate_unvoiced(np.log2(np.maximum(hz, 1)), voiced)
    median = float(np.median(octaves[voiced]))
    new_hz = voiced * 2 ** controls.apply_to_pitch(octaves, median, output.ends)
    return output._replace(mel=move_harmonics(output.mel, hz, new_hz, spec), hz=new_hz)


def source_frames(
    ends: Float[np.ndarray, "tokens"], new_ends: Float[np.ndarray, "tokens"]
) -> Float[np.ndarray, "frames"]:
    """For tokens that are to end at other times, where each new frame lies among the old."""
    times = ends.__array_namespace__().arange(np.maximum(new_ends[-1].astype(int), 1)) + 0.5
    places = np.interp(times, np.append(0, new_ends), np.append(0, ends)) - 0.5
    return np.clip(places, 0, np.maximum(ends[-1].astype(int) - 1, 0))


def interpolate(
    values: Float[np.ndarray, "old ..."], places: Float[np.ndarray, "new"]
) -> np.ndarray:
    """Rows at places that need not be whole."""
    low, share = places.astype(int), (places % 1).astype(np.float32)
    high = np.minimum(low + 1, values.shape[0] - 1)
    return (values[low].T * (1 - share) + values[high].T * share).T


def move_harmonics(
    mel: Float[np.ndarray, "frames mels"],
    hz: Float[np.ndarray, "frames"],
    new_hz: Float[np.ndarray, "frames"],
    spec: AudioSpec,
) -> Float[np.ndarray, "frames mels"]:
    """Smooths the old harmonics out of the voiced frames, and lays a comb of new ones over them."""
    changed = np.flatnonzero((hz > 0) & (np.abs(new_hz - hz) > 1e-3 * hz))
    centres = band_centres(spec)
    periodic = _MOST_PERIODIC / (1 + (centres / _HALF_PERIODIC_HZ) ** 4)
    combs = 1 + periodic * (comb_at(np.log2(new_hz[changed]), spec) - 1)
    mel = mel.copy()
    for frame, comb in zip(changed, combs, strict=True):
        power = _envelope(np.exp(2 * spec.log_unit * mel[frame]), centres, hz[frame])
        power *= comb / _envelope(comb, centres, new_hz[frame])
        mel[frame] = np.log(power + spec.floor**2) / (2 * spec.log_unit)
    return mel


def _envelope(power: np.ndarray, centres: np.ndarray, hz: float) -> np.ndarray:
    """The mean over one harmonic's spacing. Below the first harmonic, it is as at that one."""
    middles = np.maximum(centres, hz)
    offsets = np.linspace(-0.5, 0.5, max(round(hz / _STEP_HZ), 2), endpoint=False) * hz
    return np.interp(middles[:, None] + offsets, centres, power).mean(axis=1)
