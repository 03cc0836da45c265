"""One network family a file. Models read no files and compute no losses."""

import importlib
from typing import TYPE_CHECKING, Any

# ruff: noqa: F401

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

# Each module imports JAX, so it is loaded only when one of its names is first used.
_MODULES = {
    "aligner": ["Aligner", "AlignerConfig", "TinyTTS", "TinyTTSConfig"],
    "dvae": ["Dvae", "DvaeConfig"],
    "gpt": ["Gpt", "GptConfig"],
    "hifigan": ["HifiGan", "HifiGanConfig", "HifiGanDiscriminator", "HifiGanDiscriminatorConfig"],
    "melgan": ["MelGan", "MelGanConfig", "MelGanDiscriminator", "MelGanDiscriminatorConfig"],
    "parallel": ["ParallelConfig", "ParallelModel"],
    "pitch": ["PitchConfig", "PitchExtractor"],
    "tacotron": ["DurationConfig", "DurationModel", "Tacotron", "TacotronConfig"],
}
__all__ = sorted(name for names in _MODULES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"jaxtts.models.{module}"), name)
    raise AttributeError(f"module 'jaxtts.models' has no attribute {name!r}")
