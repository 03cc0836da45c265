"""One network family a file. Models read no files and compute no losses."""

from jaxtts.models.aligner import Aligner, AlignerConfig, TinyTTS, TinyTTSConfig
from jaxtts.models.dvae import Dvae, DvaeConfig
from jaxtts.models.gpt import Gpt, GptConfig
from jaxtts.models.hifigan import (
    HifiGan,
    HifiGanConfig,
    HifiGanDiscriminator,
    HifiGanDiscriminatorConfig,
)
from jaxtts.models.melgan import (
    MelGan,
    MelGanConfig,
    MelGanDiscriminator,
    MelGanDiscriminatorConfig,
)
from jaxtts.models.parallel import ParallelConfig, ParallelModel
from jaxtts.models.pitch import PitchConfig, PitchExtractor
from jaxtts.models.tacotron import DurationConfig, DurationModel, Tacotron, TacotronConfig

__all__ = [
    "Aligner",
    "AlignerConfig",
    "DurationConfig",
    "DurationModel",
    "Dvae",
    "DvaeConfig",
    "Gpt",
    "GptConfig",
    "HifiGan",
    "HifiGanConfig",
    "HifiGanDiscriminator",
    "HifiGanDiscriminatorConfig",
    "MelGan",
    "MelGanConfig",
    "MelGanDiscriminator",
    "MelGanDiscriminatorConfig",
    "ParallelConfig",
    "ParallelModel",
    "PitchConfig",
    "PitchExtractor",
    "Tacotron",
    "TacotronConfig",
    "TinyTTS",
    "TinyTTSConfig",
]
