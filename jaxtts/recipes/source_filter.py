"""The learned source-filter vocoder: `jaxtts train source-filter DATA --out RUN`."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array

from jaxtts.audio import shaping
from jaxtts.audio.bandwidth import is_narrow, narrowed
from jaxtts.audio.mel import log_mel, log_mel_of_padded
from jaxtts.audio.phase_lock import locked_phase
from jaxtts.audio.spec import HIFIGAN, AudioSpec
from jaxtts.bundle.bundle import Card
from jaxtts.config import at_least, fraction
from jaxtts.data.annotations import Contours
from jaxtts.data.examples import Examples
from jaxtts.data.mel_examples import pitch_by_frame
from jaxtts.data.pitch_examples import speaker_repeats
from jaxtts.data.predicted_windows import NO_PREDICTION, PredictedMels, PredictedWindows
from jaxtts.data.prepared import PreparedClip
from jaxtts.data.table import Batch
from jaxtts.data.windows import Windows
from jaxtts.errors import InputError
from jaxtts.io.paths import as_path
from jaxtts.io.storage import digest
from jaxtts.layers import Mode, length_mask
from jaxtts.models.gan import Wave
from jaxtts.models.patch_discriminator import (
    PATCH_BINS,
    PatchDiscriminator,
    PatchDiscriminatorConfig,
)
from jaxtts.models.source_filter import SourceFilter, SourceFilterConfig
from jaxtts.recipes import wave_losses
from jaxtts.recipes.corpus_statistics import median_octaves, pitch_contours
from jaxtts.recipes.optimizers import muon
from jaxtts.recipes.predicted_mels import predicted_mels
from jaxtts.recipes.recipe import Recipe, TrainingData, initialized
from jaxtts.recipes.vocoder import present
from jaxtts.training.sources import open_model
from jaxtts.training.task import Networks, Phase, Task, Term, TrainConfig

_HOP_UNIT = 2 * shaping.STEPS * shaping.NOISE_STEPS
_MOMENTUM = 0.8  # Less than usual, since each network's target moves.


@dataclasses.dataclass(frozen=True)
class SourceFilterSettings(TrainConfig):
    model: SourceFilterConfig = SourceFilterConfig()
    discriminator: PatchDiscriminatorConfig = PatchDiscriminatorConfig()
    audio: AudioSpec = HIFIGAN
    pitch: str | None = None  # The extractor that labels the data. Without it, the shipped one.
    acoustic: str | None = None  # A parallel model. Its mels of this data are learned too.

    segment_frames: int = at_least(4, 32)
    validation_frames: int = at_least(4, 200)  # From the start of each clip.
    gain_db: float = at_least(0, 10.0)  # Segments are up to this much louder or softer...
    speed_spread: float = fraction(0.15)  # ...and faster or slower, which makes new voices.

    mel_weight: float = at_least(0, 4.0)
    spread_weight: float = at_least(0, 4.0)
    stft_weight: float = at_least(0, 1.5)
    feature_weight: float = at_least(0, 3.0)
    discriminator_rate: float = 1.0  # As a multiple of the learning rate.
    weight_decay: float = at_least(0, 0.05)
    clip_norm: float = 100.0

    steps: int | None = 6000
    batch_size: int = 8
    buckets: int = 1
    learning_rate: float = 2e-3
    warmup_steps: int = at_least(0, 30)
    anneal: float = fraction(0.6)
    save_every: int = 250

    def __post_init__(self) -> None:
        super().__post_init__()
        spec = self.audio
        if spec.hop_length % _HOP_UNIT or spec.n_fft < 2 * shaping.source_lead(spec):
            raise InputError(
                f"The hop is {spec.hop_length}, but this vocoder needs a multiple of {_HOP_UNIT} "
                f"that is at most two fifths of n_fft ({spec.n_fft}). Change --audio.hop_length."
            )
        if spec.peak is not None:
            raise InputError("A vocoder keeps the level of its mel. Set --audio.peak=none.")


PRESETS = {
    "small": SourceFilterSettings(),
    "large": SourceFilterSettings(
        model=SourceFilterConfig(width=384, blocks=8),
        discriminator=PatchDiscriminatorConfig(width=192, layers=4),
        segment_frames=64,
        steps=200_000,
        batch_size=32,
        learning_rate=1e-3,
        warmup_steps=500,
        validate_every=5000,
        save_every=2000,
    ),
}


class Waves(NamedTuple):
    real: Wave
    fake: Wave
    true_mel: Array
    mask: Array
    is_locked: Array


def sources_for(
    excerpt: Wave, octaves: Array, voiced: Array, is_locked: Array, keys: Array, spec: AudioSpec
) -> shaping.Sources:
    """Locked pulses fall on the recording's. `excerpt` holds all that the frames see."""
    cycles = shaping.pitch_by_sample(octaves, spec)
    under = excerpt[:, spec.n_fft // 2 - shaping.source_lead(spec) :][:, : cycles.shape[1]]
    lock = jax.vmap(locked_phase, (0, 0, None, None))
    locked, turns = lock(under, cycles, spec.hop_length // 4, spec.sample_rate), cycles.cumsum(1)
    phase = jnp.where(is_locked[:, None], locked, turns - jnp.rint(turns))
    noise = jax.vmap(lambda key: jax.random.normal(key, cycles.shape[1:]))(keys)
    return shaping.Sources(phase, cycles, noise, voiced)


def resynthesize(networks: Networks, batch: Batch, mode: Mode, gain_db: float = 0.0) -> Waves:
    vocoder, (rows, frames) = networks["generator"], batch["hz"].shape
    spec, mask = vocoder.spec, length_mask(batch["hz_length"], frames)
    # The keys are not the phase's own. Both phases then make the same wave, and XLA makes it once.
    step_key = jax.random.fold_in(jax.random.key(0), mode.step if mode.training else 0)
    keys = jax.vmap(lambda i: jax.random.split(jax.random.fold_in(step_key, i), 3))(batch["index"])
    decibels = gain_db * (2 * jax.vmap(jax.random.uniform)(keys[:, 0]) - 1)
    excerpt = batch["wave"] * 10 ** (decibels[:, None] / 20)
    mel = log_mel_of_padded(excerpt, frames, spec)
    is_smooth, given = batch.get("is_predicted", jnp.zeros(rows, bool)), mel * spec.log_unit
    if "predicted" in batch:
        predicted = batch["predicted"] + decibels[:, None, None] * (math.log(10) / 20)
        given = jnp.where(is_smooth[:, None, None], predicted, given)
    given = jnp.where(mask[..., None], given, math.log(spec.floor))
    last = jnp.maximum(batch["hz_length"] - 1, 0)
    octaves = jnp.where(mask, batch["octaves"], batch["octaves"][jnp.arange(rows), last, None])
    # A lock also lends the source the recording's jitter, which speaking will lack. So the
    # discriminator must hear some sources that run free, as they do then.
    is_locked = jax.vmap(jax.random.bernoulli)(keys[:, 2]) & mode.training
    sources = sources_for(excerpt, octaves, batch["hz"] > 0, is_locked, keys[:, 1], spec)
    fake = vocoder(given, octaves, is_smooth, mask, sources, mode)
    real, is_real = excerpt[:, spec.pad_length :], jnp.repeat(mask, spec.hop_length, axis=1)
    real, fake = real[:, : fake.shape[1]] * is_real, fake * is_real
    if mode.training:
        real, fake = (narrowed(wave, batch["is_narrow"], spec.sample_rate) for wave in (real, fake))
    return Waves(real, fake, mel, mask, is_locked)


def generator_loss(
    networks: Networks, batch: Batch, mode: Mode, *, settings: SourceFilterSettings
) -> dict[str, Term]:
    real, fake, *_, is_locked = resynthesize(networks, batch, mode, settings.gain_db)
    # Only a locked source can match the recording in fine detail.
    locked = real * is_locked[:, None], fake * is_locked[:, None]
    terms = wave_losses.stft_terms(*locked, list(PATCH_BINS), settings.stft_weight)
    loss_spec = wave_losses.full_band(settings.audio)
    terms["mel"] = wave_losses.mel_term(real, fake, loss_spec, settings.mel_weight)
    if "is_predicted" in batch:
        restored = real * batch["is_predicted"][:, None], fake * batch["is_predicted"][:, None]
        terms["spread"] = wave_losses.spread_term(*restored, loss_spec, settings.spread_weight)
    if discriminator := networks.get("discriminator"):  # It may not have joined yet.
        terms |= wave_losses.generator_terms(
            discriminator, real, fake, mode, settings.feature_weight, is_aligned=is_locked
        )
    return terms


def discriminator_loss(
    networks: Networks, batch: Batch, mode: Mode, *, settings: SourceFilterSettings
) -> dict[str, Term]:
    real, fake, *_ = resynthesize(networks, batch, mode, settings.gain_db)
    return wave_losses.discriminator_terms(networks["discriminator"], real, fake, mode)


def predict(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
    spec = networks["generator"].spec
    real, fake, true_mel, mask, _ = resynthesize(networks, batch, mode)
    lengths = batch["hz_length"] * spec.hop_length
    fake_mel = log_mel(fake, lengths, spec)[:, : mask.shape[1]]
    waves = {"wave": real, "fake": fake, "wave_length": lengths}
    return waves | {"fake_mel": fake_mel, "true_mel": true_mel, "mask": mask}


def mel_error(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Term]:
    """What validation watches. A discriminator's scores say little: it changes too."""
    outputs = predict(networks, batch, mode)
    errors = jnp.abs(outputs["fake_mel"] - outputs["true_mel"]).mean(axis=-1)
    return {"mel": Term.mean(errors, outputs["mask"])}


def _predictions(
    settings: SourceFilterSettings, dataset: TrainingData, contours: Contours
) -> tuple[PredictedMels | None, str]:
    """The acoustic model's mels, if there is one, and the data's identity."""
    data, spec = dataset.data, settings.audio
    if settings.acoustic is None or not dataset.training:
        return None, data.identity
    model = open_model(as_path(settings.acoustic), whole=False).bundle
    model.check_kind("parallel")
    spec.check_same(model.audio, f"This run and {settings.acoustic}")
    mels = PredictedMels(predicted_mels(model, data, dataset.training, contours), spec.n_mels)
    return mels, digest(data.identity, model.identity)


def task(settings: SourceFilterSettings, dataset: TrainingData) -> Task:
    data, spec = dataset.data, settings.audio
    contours = pitch_contours(data, settings.pitch)
    octaves = median_octaves(contours, dataset.training or dataset.validation)
    mels, identity = _predictions(settings, dataset, contours)
    rate = spec.sample_rate
    narrow = {clip.id: is_narrow(data.wave(clip, rate), rate) for clip in dataset.clips}

    def segments(clips: Sequence[PreparedClip], frames: int, rows: Sequence[int] = ()) -> Examples:
        """Only training has `rows`, which are those of its clips' predicted mels."""
        fastest = 1 + settings.speed_spread if rows and settings.speed_spread else None
        parts = data, clips, spec, pitch_by_frame(data, clips, spec, contours, octaves), frames
        table: Windows
        if mels and rows:
            table = PredictedWindows(*parts, fastest, mels, rows)
        else:
            table = Windows(*parts, fastest)
        table = table.with_values(is_narrow=[narrow[clip.id] for clip in clips])
        return Examples._of([clip.id for clip in clips], table)

    def build(rngs: nnx.Rngs) -> tuple[SourceFilter, PatchDiscriminator]:
        generator = SourceFilter(settings.model, spec, rngs=rngs)
        return generator, PatchDiscriminator(settings.discriminator, rngs=rngs)

    repeats = zip(dataset.training, speaker_repeats(dataset.training), strict=True)
    balanced = [clip for clip, count in repeats for _ in range(count)]
    predicted = [clip for clip in balanced if mels and clip.id in mels.rows]
    # A third of the examples. With half, true mels came out worse.
    places = np.linspace(0, len(predicted), math.ceil(len(balanced) / 2), endpoint=False, dtype=int)
    predicted = [predicted[place] for place in places] if predicted else []
    rows = [NO_PREDICTION] * len(balanced) + [mels.rows[c.id] for c in predicted if mels]
    optimizer = functools.partial(muon, settings.weight_decay, settings.clip_norm, _MOMENTUM)
    generator, discriminator = initialized(build, settings.seed)
    generator.predicted_share[...] = jnp.float32(len(predicted) / max(len(rows), 1))
    return Task(
        networks={"generator": generator, "discriminator": discriminator},
        phases=[
            Phase(
                functools.partial(discriminator_loss, settings=settings),
                {"discriminator": optimizer(settings.discriminator_rate)},
                late=True,
            ),
            Phase(functools.partial(generator_loss, settings=settings), {"generator": optimizer()}),
        ],
        training=segments(balanced + predicted, settings.segment_frames, rows),
        validation=segments(dataset.validation, settings.validation_frames),
        card=Card("source-filter", dataclasses.asdict(settings.model), spec),
        data=identity,
        watch="mel",
        validation_loss=mel_error,
        predict=predict,
        present=functools.partial(present, spec=spec),
        _measured=("predicted_share",),
    )


RECIPE = Recipe("source-filter", PRESETS, task, needs_text=False)
