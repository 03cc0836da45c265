"""The losses that compare a generated wave with a recording: spectral and adversarial."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array

from jaxtts.audio.mel import log_mel, power_spectra
from jaxtts.audio.spec import AudioSpec
from jaxtts.layers import Mode
from jaxtts.models.gan import Wave
from jaxtts.training.task import Term

_TINY_POWER = 1e-9  # A square root has no gradient at 0.
_QUIET_MAGNITUDE = 1e-4  # For each sample of the window's root. Less is not worth matching.


def full_band(spec: AudioSpec, top_hz: float | None = None) -> AudioSpec:
    """The mel for a loss. Without `top_hz`, it reaches half the sample rate."""
    return dataclasses.replace(spec, fmax=top_hz or spec.sample_rate / 2, power_offset=_TINY_POWER)


def mel_term(real: Wave, fake: Wave, spec: AudioSpec, weight: float) -> Term:
    lengths = jnp.full(len(real), real.shape[1])
    true, generated = (log_mel(wave, lengths, spec) for wave in (real, fake))
    return Term(jnp.abs(true - generated).sum(), true.size, weight)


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
