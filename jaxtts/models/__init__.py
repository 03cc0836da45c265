"""One network family a file. Models read no files and compute no losses."""

from jaxtts.models.aligner import Aligner, AlignerConfig, TinyTTS, TinyTTSConfig
from jaxtts.models.parallel import ParallelConfig, ParallelModel
from jaxtts.models.pitch import PitchConfig, PitchExtractor
from jaxtts.models.tacotron import DurationConfig, DurationModel, Tacotron, TacotronConfig

__all__ = [
    "Aligner",
    "AlignerConfig",
    "DurationConfig",
    "DurationModel",
    "ParallelConfig",
    "ParallelModel",
    "PitchConfig",
    "PitchExtractor",
    "Tacotron",
    "TacotronConfig",
    "TinyTTS",
    "TinyTTSConfig",
]
