"""How large a parallel model the minutes, the machine and the corpus are worth."""

import jax

from jaxtts.data.prepared import PreparedData

# The least work and speech that each preset needs. Work is in minutes on two CPU cores.
_NEEDS = {"large": (240, 120), "medium": (20, 30), "small": (0, 0)}
_ACCELERATOR_WORTH = 20  # Pairs of cores. It is a cautious guess.
_MOST_CORES = 8  # Models this small gain little from more.


def machine_worth() -> float:
    """How many pairs of CPU cores this machine is worth."""
    if jax.default_backend() != "cpu":
        return _ACCELERATOR_WORTH
    import joblib

    return min(joblib.cpu_count(), _MOST_CORES) / 2  # Unlike `os`, it sees a container's limit.


def choose_preset(minutes: float, data: PreparedData) -> str:
    return preset_for(minutes * machine_worth(), sum(map(data.seconds, data.clips)) / 60)


def preset_for(work_minutes: float, speech_minutes: float) -> str:
    return next(
        name
        for name, (work, speech) in _NEEDS.items()
        if work_minutes >= work and speech_minutes >= speech
    )
