"""Your own idea in one file, with a command line, devices, checkpoints and logs.

docs/experiments.md explains these names, and `experiments/` has three examples.
"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from jaxtts.cli import runner
from jaxtts.cli.experiment import evaluate_command, gta_command, train_command
from jaxtts.config import Config, at_least
from jaxtts.recipes import custom
from jaxtts.recipes.custom import (
    AcousticSettings,
    Data,
    acoustic_task,
    tacotron_task,
    with_feature,
    with_mel,
)
from jaxtts.recipes.tacotron import TacotronSettings
from jaxtts.recipes.tacotron import mel_terms as tacotron_terms
from jaxtts.synthesis.acoustic.custom import AcousticModel
from jaxtts.training.task import Task, TrainConfig

__all__ = [
    "AcousticModel",
    "AcousticSettings",
    "Config",
    "Data",
    "TacotronSettings",
    "acoustic_task",
    "at_least",
    "main",
    "tacotron_task",
    "tacotron_terms",
    "with_feature",
    "with_mel",
]

_S = TypeVar("_S", bound=TrainConfig)


def main(
    task: Callable[[_S, Data], Task], settings: type[_S], argv: Sequence[str] | None = None
) -> None:
    """Runs the script's `train` or `evaluate` command. Each field of `settings` is a flag."""
    script = Path(sys.argv[0])
    recipe = custom.custom_recipe(script.stem, task, settings)
    verbs = [train_command, evaluate_command, *([gta_command] if recipe.gta else [])]
    runner.run([verb(recipe) for verb in verbs], script.name, argv)
