"""HiFi-GAN: `jaxtts train hifigan DATA --out RUN`. Its losses are in `vocoder.py`."""

import dataclasses

from jaxtts.config import at_least
from jaxtts.models import HifiGan, HifiGanConfig, HifiGanDiscriminator, HifiGanDiscriminatorConfig
from jaxtts.recipes.recipe import Recipe, TrainingData
from jaxtts.recipes.vocoder import (
    VocoderSettings,
    discriminator_phase,
    generator_phase,
    vocoder_task,
)
from jaxtts.training.task import Task


@dataclasses.dataclass(frozen=True)
class HifiGanSettings(VocoderSettings):
    model: HifiGanConfig = HifiGanConfig()
    discriminator: HifiGanDiscriminatorConfig = HifiGanDiscriminatorConfig()

    steps: int | None = 2_500_000
    learning_rate: float = 2e-4
    epoch_decay: float = 0.999
    weight_decay: float = at_least(0, 0.01)
    save_every: int = 5000
    keep_every: int = 100_000


_V2 = HifiGanConfig(width=128)
_V3 = HifiGanConfig(
    width=256,
    rates=(8, 8, 4),
    upsample_kernels=(16, 16, 8),
    block_kernels=(3, 5, 7),
    block_dilations=((1, 2), (2, 6), (3, 12)),
    paired=False,
)

PRESETS = {
    "paper": HifiGanSettings(),
    "v1": HifiGanSettings(),
    "v2": HifiGanSettings(model=_V2),
    "v3": HifiGanSettings(model=_V3),
    "small": HifiGanSettings(
        model=_V2,
        discriminator=HifiGanDiscriminatorConfig(width=128, periods=(2, 3), scales=0, spectra=True),
        gain_db=6.0,
        mel_weight=90.0,
        start_open=True,
        muon=True,
        steps=3000,
        batch_size=4,
        learning_rate=5e-4,
        discriminator_rate=2.0,
        epoch_decay=1.0,
        warmup_steps=50,
        anneal=0.9,
        save_every=250,
    ),
}


def task(settings: HifiGanSettings, dataset: TrainingData) -> Task:
    phases = [discriminator_phase(settings), generator_phase(settings)]
    return vocoder_task("hifigan", HifiGan, HifiGanDiscriminator, phases, settings, dataset)


RECIPE = Recipe("hifigan", PRESETS, task, needs_text=False)
