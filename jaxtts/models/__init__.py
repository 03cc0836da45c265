"""One network family a file. Models read no files and compute no losses."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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
    from jaxtts.models.parallel import ParallelModel
    from jaxtts.models.parallel_config import ParallelConfig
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

# Each file, by how its classes' names start. It is imported on first use, as it imports JAX.
_HOMES = {
    name: name.lower() for name in ("Aligner", "Dvae", "Gpt", "HifiGan", "MelGan", "Parallel")
}
_HOMES |= {"Duration": "tacotron", "Pitch": "pitch", "Tacotron": "tacotron", "TinyTTS": "aligner"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'jaxtts.models' has no attribute {name!r}")
    (home,) = (file for start, file in _HOMES.items() if name.startswith(start))
    return getattr(importlib.import_module(f"jaxtts.models.{home}"), name)
