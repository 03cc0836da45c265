"""Text-to-speech in JAX.

    voice = jaxtts.load_voice("my-voice")
    voice.say("Hello, world.").save("hello.wav")

What `__all__` lists here, in `jaxtts.models` and in `jaxtts.layers` is public. The rest may change.
"""

import importlib
from typing import TYPE_CHECKING, Any

from jaxtts.errors import InputError, JaxttsError, TrainingError

if TYPE_CHECKING:
    from jaxtts.audio.spec import AudioSpec
    from jaxtts.synthesis.voice import Speech, Voice, load_voice
    from jaxtts.training.loop import train
    from jaxtts.training.task import Phase, Task, Term, TrainConfig

__version__ = "0.1.0"

__all__ = [
    "AudioSpec",
    "InputError",
    "JaxttsError",
    "Phase",
    "Speech",
    "Task",
    "Term",
    "TrainConfig",
    "TrainingError",
    "Voice",
    "load_voice",
    "train",
]

# Imported on first use, so that nobody waits for training code in order to speak.
_HOMES = {
    "AudioSpec": "audio.spec",
    "train": "training.loop",
    **dict.fromkeys(["Speech", "Voice", "load_voice"], "synthesis.voice"),
    **dict.fromkeys(["Phase", "Task", "Term", "TrainConfig"], "training.task"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxtts' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxtts.{_HOMES[name]}"), name)
