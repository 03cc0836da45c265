"""Text-to-speech in JAX.

    voice = jaxtts.load_voice("my-voice")
    voice.say("Hello, world.").save("hello.wav")

What `__all__` lists here and in `jaxtts.models`, `jaxtts.layers`, `jaxtts.experiment` and
`jaxtts.notebook` is public. The rest may change.
"""

import importlib
from typing import TYPE_CHECKING, Any

from jaxtts import workarounds as _workarounds
from jaxtts.errors import InputError, JaxttsError, TrainingError
from jaxtts.version import VERSION as _VERSION

if TYPE_CHECKING:
    from jaxtts.audio.spec import AudioSpec
    from jaxtts.data.examples import Examples
    from jaxtts.synthesis.speech import Speech
    from jaxtts.synthesis.timings import Mark, Word
    from jaxtts.synthesis.voice import Voice, load_voice
    from jaxtts.training.loop import train
    from jaxtts.training.task import Phase, Task, Term, TrainConfig

__version__ = _VERSION
_workarounds.apply()

__all__ = [
    "AudioSpec",
    "Examples",
    "InputError",
    "JaxttsError",
    "Mark",
    "Phase",
    "Speech",
    "Task",
    "Term",
    "TrainConfig",
    "TrainingError",
    "Voice",
    "Word",
    "load_voice",
    "train",
]

# Imported on first use, so that nobody waits for training code in order to speak.
_HOMES = {
    "AudioSpec": "audio.spec",
    "Examples": "data.examples",
    "Speech": "synthesis.speech",
    "train": "training.loop",
    **dict.fromkeys(["Mark", "Word"], "synthesis.timings"),
    **dict.fromkeys(["Voice", "load_voice"], "synthesis.voice"),
    **dict.fromkeys(["Phase", "Task", "Term", "TrainConfig"], "training.task"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxtts' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxtts.{_HOMES[name]}"), name)
