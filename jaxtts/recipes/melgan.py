"""MelGAN: `jaxtts train melgan DATA --out RUN`. Its losses are in `vocoder.py`."""

import dataclasses

from jaxtts.audio.spec import MELGAN, AudioSpec
from jaxtts.config import at_least, fraction
from jaxtts.models import MelGan, MelGanConfig, MelGanDiscriminator, MelGanDiscriminatorConfig
from jaxtts.recipes.recipe import Recipe, TrainingData
from jaxtts.recipes.vocoder import (
    VocoderSettings,
    discriminator_phase,
    generator_phase,
    vocoder_task,
)
from jaxtts.training.task import Task


@dataclasses.dataclass(frozen=True)
class MelGanSettings(VocoderSettings):
    model: MelGanConfig = MelGanConfig()
    discriminator: MelGanDiscriminatorConfig = MelGanDiscriminatorConfig()
    audio: AudioSpec = MELGAN
    rep_discriminator: int = 1  # Its updates in a step, each on a batch of its own.

    segment_frames: int = at_least(4, 64)
    segment_cut: int = at_least(0, 384)  # Which leaves 16,000 samples.
    dither: bool = True
    keep_spectral: bool = False
    feature_weight: float = at_least(0, 10.0)
    sum_over_time: bool = True

    steps: int | None = 2_500_000
    learning_rate: float = 1e-4
    beta1: float = fraction(0.5)
    beta2: float = fraction(0.9)
    validate_every: int = 5000
    save_every: int = 1000
    keep_every: int = 100_000


PRESETS = {
    "paper": MelGanSettings(),
    "small": MelGanSettings(
        model=MelGanConfig(width=256),
        discriminator=MelGanDiscriminatorConfig(first_width=8, width=128),
        segment_frames=24,
        segment_cut=0,
        gain_db=6.0,
        stft_weight=20.0,
        keep_spectral=True,
        feature_weight=2.0,
        sum_over_time=False,
        steps=6000,
        join_share=0.6,
        batch_size=8,
        start_open=True,
        muon=True,
        learning_rate=4e-3,
        warmup_steps=50,
        anneal=0.9,
        beta1=0.8,
        beta2=0.99,
        clip_norm=100.0,
        validate_every=1000,
        save_every=250,
    ),
}


def task(settings: MelGanSettings, dataset: TrainingData) -> Task:
    phases = [generator_phase(settings), discriminator_phase(settings, settings.rep_discriminator)]
    return vocoder_task("melgan", MelGan, MelGanDiscriminator, phases, settings, dataset)


RECIPE = Recipe("melgan", PRESETS, task, needs_text=False)
