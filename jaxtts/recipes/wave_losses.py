"""The losses that compare a generated wave with a recording: spectral and adversarial."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy.fft
from jaxtyping import Array

from jaxtts.audio.mel import log_mel, power_spectra
from jaxtts.audio.spec import AudioSpec
from jaxtts.layers import Mode
from jaxtts.models.gan import Wave
from jaxtts.training.task import Term

_TINY_POWER = 1e-9  # A square root has no gradient at 0.
_QUIET_MAGNITUDE = 1e-4  # For each sample of the window's root. Less is not worth matching.
_QUIET_NEPERS = -9.0
# As shares of the most that a mel can show. Its finest detail is harmonics, which the source sets.
_SPEED_EDGES = 0.03, 0.12, 0.3, 0.6
_FINENESS_EDGES = 0.0, 0.07, 0.17, 0.35, 0.62


def full_band(spec: AudioSpec, top_hz: float | None = None) -> AudioSpec:
    """The mel for a loss. Without `top_hz`, it reaches half the sample rate."""
    return dataclasses.replace(spec, fmax=top_hz or spec.sample_rate / 2, power_offset=_TINY_POWER)


def mel_term(real: Wave, fake: Wave, spec: AudioSpec, weight: float) -> Term:
    lengths = jnp.full(len(real), real.shape[1])
    true, generated = (log_mel(wave, lengths, spec) for wave in (real, fake))
    return Term(jnp.abs(true - generated).sum(), true.size, weight)


def spread_term(real: Wave, fake: Wave, spec: AudioSpec, weight: float) -> Term:
    """Compares how much each mel varies, at several speeds and finenesses, and not where it does.

    A distance alone is least for a muffled average, when the input leaves the details open. After
    Takamichi et al., "Postfilters to modify the modulation spectrum" (2016).
    """
    lengths = jnp.full(len(real), real.shape[1])

    def spreads(wave: Wave) -> Array:
        mel = jnp.logaddexp(log_mel(wave, lengths, spec) * spec.log_unit, _QUIET_NEPERS)
        (in_time, speeds), (in_frequency, finenesses) = map(
            _cosines_and_bands, mel.shape[1:], (_SPEED_EDGES, _FINENESS_EDGES)
        )
        power = jnp.square(in_time.T @ mel @ in_frequency)
        return jnp.log(speeds.T @ power @ finenesses + 1e-3)

    errors = jnp.abs(spreads(real) - spreads(fake))
    return Term(errors.sum(), errors.size, weight)


def _cosines_and_bands(size: int, edges: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The matrix of a cosine transform, and one that averages its outputs between the edges."""
    shares = np.arange(size)[:, None] / size
    is_inside = (edges[:-1] <= shares) & (shares < edges[1:])
    bands = is_inside / np.maximum(is_inside.sum(axis=0), 1)
    return scipy.fft.dct(np.eye(size, dtype=np.float32), norm="ortho"), bands.astype(np.float32)


def stft_terms(real: Wave, fake: Wave, windows: Sequence[int], weight: float) -> dict[str, Term]:
    """The STFT's error at several sizes (Yamamoto, Song and Kim, 2020)."""
    true, generated = _magnitudes(real, windows), _magnitudes(fake, windows)
    ratios = jnp.log((true + _QUIET_MAGNITUDE) / (generated + _QUIET_MAGNITUDE))
    return {
        "log_stft": Term(jnp.abs(ratios).sum(), true.size, weight),
        "stft": Term(jnp.abs(true - generated).sum(), true.sum(), weight),
    }


def generator_terms(
    discriminator: Any,
    real: Wave,
    fake: Wave,
    mode: Mode,
    feature_weight: float,
    sum_over_time: bool = False,
    is_aligned: Array | bool = True,
) -> dict[str, Term]:
    """The fake should score as real speech does. If it is aligned, so should each layer's map."""
    real_outputs, fake_outputs = (discriminator(wave, mode) for wave in (real, fake))
    distances = [
        jnp.abs(real_map - fake_map).reshape(len(real), -1).mean(axis=1)
        for real_output, fake_output in zip(real_outputs, fake_outputs, strict=True)
        for real_map, fake_map in zip(real_output.features, fake_output.features, strict=True)
    ]
    errors = [output.scores - 1 for output in fake_outputs]
    return {
        "adversarial": _least_squares(errors, sum_over_time),
        "features": Term((jnp.stack(distances) * is_aligned).sum(), len(real), feature_weight),
    }


def discriminator_terms(
    discriminator: Any, real: Wave, fake: Wave, mode: Mode, sum_over_time: bool = False
) -> dict[str, Term]:
    scores = [jnp.split(both, 2) for both in discriminator._batched_scores((real, fake), mode)]
    return {
        "judging_real": _least_squares([real - 1 for real, _ in scores], sum_over_time),
        "judging_fake": _least_squares([fake for _, fake in scores], sum_over_time),
    }


def _least_squares(errors: Sequence[Array], sum_over_time: bool) -> Term:
    over_time = jnp.sum if sum_over_time else jnp.mean
    by_part = jnp.stack([over_time(jnp.square(part), axis=1) for part in errors])
    return Term(by_part.sum(), by_part.shape[1])


def _magnitudes(wave: Wave, windows: Sequence[int]) -> Array:
    powers = (power_spectra(wave, size) + _TINY_POWER / size for size in windows)
    return jnp.sqrt(jnp.concatenate([power.reshape(len(wave), -1) for power in powers], axis=1))
