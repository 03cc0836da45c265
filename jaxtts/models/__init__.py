"""One network family a file. Models read no files and compute no losses."""

from jaxtts.models.aligner import Aligner, AlignerConfig, TinyTTS, TinyTTSConfig
from jaxtts.models.tacotron import DurationConfig, DurationModel, Tacotron, TacotronConfig

__all__ = [
    "Aligner",
    "AlignerConfig",
    "DurationConfig",
    "DurationModel",
    "Tacotron",
    "TacotronConfig",
    "TinyTTS",
    "TinyTTSConfig",
]
