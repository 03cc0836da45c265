"""What the MelGAN and HiFi-GAN recipes share: settings, losses, validation and data."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array

from jaxtts.audio.mel import log_mel, log_mel_of_padded
from jaxtts.audio.recording import Recording
from jaxtts.audio.spec import HIFIGAN, AudioSpec
from jaxtts.bundle.bundle import Card
from jaxtts.config import at_least, fraction
from jaxtts.data.table import Batch
from jaxtts.data.vocoder_examples import GtaFolder, Segments
from jaxtts.errors import InputError
from jaxtts.io.paths import as_path
from jaxtts.io.storage import digest
from jaxtts.layers import Mode, length_mask
from jaxtts.models.gan import Wave, check_rates
from jaxtts.recipes import plots, wave_losses
from jaxtts.recipes.optimizers import clipped
from jaxtts.recipes.recipe import TrainingData, initialized, mel_and_mask
from jaxtts.training.task import Networks, Phase, Task, Term, TrainConfig

_STFT_SIZES = 256, 512, 2048  # Beside the mel's own.
_LEAST_MUON_WIDTH = 32


@dataclasses.dataclass(frozen=True)
class VocoderSettings(TrainConfig):
    model: Any = None  # Each recipe gives these two their types.
    discriminator: Any = None
    audio: AudioSpec = HIFIGAN

    gta: str | None = None  # A folder of predicted mels, to take the place of the true ones.
    segment_frames: int = at_least(4, 32)
    segment_cut: int = at_least(0, 0)  # Samples at a segment's end that no loss sees.
    gain_db: float = at_least(0, 0.0)  # Segments are up to this much louder or softer.
    dither: bool = False  # Noise of one 16-bit step in the real audio.
    validation_frames: int = 400  # From the start of each clip.

    mel_weight: float = at_least(0, 45.0)
    mel_fmax: float | None = None  # The top of the loss's mel. Without it, half the rate.
    stft_weight: float = at_least(0, 0.0)
    keep_spectral: bool = True  # Whether those two losses stay once the discriminator joins.
    feature_weight: float = at_least(0, 2.0)
    sum_over_time: bool = False  # The scores' errors are summed, not averaged.

    start_open: bool = False  # Fresh weights are scaled to pass the signal on, unlike PyTorch's.
    muon: bool = False  # For the wider kernels, in place of Adam.
    beta1: float = fraction(0.8)
    beta2: float = fraction(0.99)
    weight_decay: float = at_least(0, 0.0)
    clip_norm: float | None = None
    discriminator_rate: float = 1.0  # As a multiple of the learning rate.
    buckets: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_rates(self.model.rates, self.audio)
        _ = self.loss_audio  # Building it checks `mel_fmax`.
        if self.audio.peak is not None:
            raise InputError("A vocoder keeps the level of its mel. Set --audio.peak=none.")
        if self.segment_frames * self.audio.hop_length - self.segment_cut < self.audio.n_fft:
            raise InputError(
                f"{self.segment_frames} frames less {self.segment_cut} samples are shorter than "
                f"one window of {self.audio.n_fft}. Raise --segment_frames."
            )
        warms_up = self.join_share if self.join_step is None else self.join_step
        if warms_up and not (self.mel_weight or self.stft_weight):
            raise InputError("The warm-up has no loss. Give --mel_weight or --stft_weight.")

    @property
    def loss_audio(self) -> AudioSpec:
        return wave_losses.full_band(self.audio, self.mel_fmax)

    def optimizer(self, rate: float = 1.0) -> optax.GradientTransformation:
        if not self.muon:
            adam = optax.adamw(rate, self.beta1, self.beta2, weight_decay=self.weight_decay)
            return clipped(adam, self.clip_norm)
        muon = optax.contrib.muon(
            rate,
            ns_steps=4,
            beta=0.9,
            weight_decay=self.weight_decay,
            adam_b1=self.beta1,
            adam_b2=self.beta2,
            muon_weight_dimension_numbers=_wide_kernels,
            consistent_rms=0.2,
        )
        return clipped(muon, self.clip_norm)


def _wide_kernels(weights: Mapping[str, Any]) -> dict[str, Any]:
    def is_wide(shape: tuple[int, ...]) -> bool:
        return len(shape) == 3 and min(shape[0] * shape[1], shape[2]) >= _LEAST_MUON_WIDTH

    axes = optax.contrib.MuonDimensionNumbers((0, 1), 2)
    # optax asks again with stand-ins, which have no shape, for those that were left to Adam.
    return {name: axes if is_wide(getattr(x, "shape", ())) else None for name, x in weights.items()}


def input_mel(batch: Batch, spec: AudioSpec) -> Array:
    if "mel" in batch:
        return batch["mel"]
    return log_mel_of_padded(batch["context"], batch["wave"].shape[1] // spec.hop_length, spec)


def real_and_fake(networks: Networks, batch: Batch, settings: VocoderSettings) -> tuple[Wave, Wave]:
    fake = networks["generator"](input_mel(batch, settings.audio))
    kept = fake.shape[1] - settings.segment_cut
    return batch["wave"][:, :kept], fake[:, :kept]


def generator_loss(
    networks: Networks, batch: Batch, mode: Mode, *, settings: VocoderSettings
) -> dict[str, Term]:
    real, fake = real_and_fake(networks, batch, settings)
    if "discriminator" not in networks:  # It has not joined yet.
        return spectral_terms(real, fake, settings)
    weights = settings.feature_weight, settings.sum_over_time
    terms = wave_losses.generator_terms(networks["discriminator"], real, fake, mode, *weights)
    return terms | (spectral_terms(real, fake, settings) if settings.keep_spectral else {})


def discriminator_loss(
    networks: Networks, batch: Batch, mode: Mode, *, settings: VocoderSettings
) -> dict[str, Term]:
    discriminator, waves = networks["discriminator"], real_and_fake(networks, batch, settings)
    return wave_losses.discriminator_terms(discriminator, *waves, mode, settings.sum_over_time)


def spectral_terms(real: Wave, fake: Wave, settings: VocoderSettings) -> dict[str, Term]:
    terms = {}
    if settings.mel_weight:
        terms["mel"] = wave_losses.mel_term(real, fake, settings.loss_audio, settings.mel_weight)
    if settings.stft_weight:
        terms |= wave_losses.stft_terms(real, fake, _STFT_SIZES, settings.stft_weight)
    return terms


def predict(networks: Networks, batch: Batch, mode: Mode, *, spec: AudioSpec) -> dict[str, Any]:
    mel, lengths = input_mel(batch, spec), batch["wave_length"]
    fake = networks["generator"](mel, length_mask(lengths // spec.hop_length, mel.shape[1]))
    true_mel, mask = mel_and_mask(batch, spec)
    fake_mel = log_mel(fake, lengths, spec)
    return {"fake": fake, "fake_mel": fake_mel, "true_mel": true_mel, "mask": mask}


def mel_error(networks: Networks, batch: Batch, mode: Mode, *, spec: AudioSpec) -> dict[str, Term]:
    """What validation watches. A discriminator's scores say little: it changes too."""
    outputs = predict(networks, batch, mode, spec=spec)
    errors = jnp.abs(outputs["fake_mel"] - outputs["true_mel"]).mean(axis=-1)
    return {"mel": Term.mean(errors, outputs["mask"])}


def present(clip_id: str, arrays: Batch, *, spec: AudioSpec) -> Mapping[str, Any]:
    generated, true = (arrays[name][arrays["mask"]] for name in ("fake_mel", "true_mel"))
    fake, real = (arrays[name][: arrays["wave_length"]] for name in ("fake", "wave"))
    figure, axes = plots.compare_mels(clip_id, generated, true, 3, "Mel of the generated wave")
    plots.waves(axes[2], {"recording": real, "generated": fake}, spec.hop_length)
    rate = spec.sample_rate
    return {"mel": figure, "speech": Recording(fake, rate), "recording": Recording(real, rate)}


def generator_phase(settings: VocoderSettings) -> Phase:
    loss = functools.partial(generator_loss, settings=settings)
    return Phase(loss, {"generator": settings.optimizer()})


def discriminator_phase(settings: VocoderSettings, own_batches: int = 0) -> Phase:
    loss = functools.partial(discriminator_loss, settings=settings)
    optimizer = settings.optimizer(settings.discriminator_rate)
    return Phase(loss, {"discriminator": optimizer}, late=True, own_batches=own_batches)


def vocoder_task(
    kind: str,
    generator_class: Callable[..., Any],
    discriminator_class: Callable[..., Any],
    phases: Sequence[Phase],
    settings: VocoderSettings,
    dataset: TrainingData,
) -> Task:
    spec = settings.audio

    def build(rngs: nnx.Rngs) -> tuple[nnx.Module, nnx.Module]:
        generator = generator_class(settings.model, spec.n_mels, rngs=rngs)
        discriminator = discriminator_class(settings.discriminator, rngs=rngs)
        if settings.start_open:
            generator._start_open()
            discriminator._start_open()
        return generator, discriminator

    segments, dataset, identity = _segments(settings, dataset)
    augmentation = settings.gain_db, settings.dither
    generator, discriminator = initialized(build, settings.seed)
    return Task(
        networks={"generator": generator, "discriminator": discriminator},
        phases=phases,
        training=segments.at_random(dataset.training, settings.segment_frames, *augmentation),
        validation=segments.from_the_start(dataset.validation, settings.validation_frames),
        card=Card(kind, dataclasses.asdict(settings.model), spec),
        data=identity,
        watch="mel",
        validation_loss=functools.partial(mel_error, spec=spec),
        predict=functools.partial(predict, spec=spec),
        present=functools.partial(present, spec=spec),
    )


def _segments(
    settings: VocoderSettings, dataset: TrainingData
) -> tuple[Segments, TrainingData, str]:
    """The source of segments, the clips that it has, and the data's identity."""
    data, spec = dataset.data, settings.audio
    if settings.gta is None:
        frames = {c.id: data.samples(c, spec.sample_rate) // spec.hop_length for c in data.clips}
        return Segments(data, spec, frames), dataset, data.identity
    gta = GtaFolder(as_path(settings.gta), spec)
    gta.check()
    dataset = dataset.filter(lambda clip: gta.has(clip.id), f"no mel in {gta.folder}")
    surveys = {clip.id: gta.survey(clip.id) for clip in dataset.clips}
    frames = {name: count for name, (count, _) in surveys.items()}
    return Segments(data, spec, frames, gta), dataset, digest(data.identity, surveys)
