"""Times a training step with `steps_per_update` 10 against 1, for every recipe.

python benchmarks/steps_per_update.py [--preset paper --batch_size 2] [--data DATA]
"""

import dataclasses
import statistics
import sys
import tempfile
from pathlib import Path

from workbench import Stepper, ready_data

from jaxtts.cli.runner import run
from jaxtts.data.prepared import PreparedData
from jaxtts.recipes.catalog import all_recipes, configure, make_training_data
from jaxtts.training import devices

STEPS = 10


def compare(
    *, data: str | None = None, preset: str = "small", rounds: int = 7, **settings: str
) -> None:
    """Alternates the two, and prints the medians and the range of the rounds' ratios.

    Args:
        data: Data with alignments and codes. The default is the practice corpus.
        preset: small or paper.
        rounds: How many times to run each.
        settings: Such as --batch_size.
    """
    with tempfile.TemporaryDirectory() as scratch:
        prepared = PreparedData(Path(data)) if data else ready_data(Path(scratch))
        print(f"{preset} presets on {devices.describe()}\n")
        print("| Recipe | 1 a call, ms | 10 a call, ms | Ratio | Range |\n|---|---|---|---|---|")
        for recipe in (recipe for recipe in all_recipes().values() if preset in recipe.presets):
            config = configure(recipe, preset, settings)
            task = recipe.task(config, make_training_data(prepared))
            configs = (dataclasses.replace(config, steps_per_update=n) for n in (1, STEPS))
            both = [Stepper(task, own, STEPS) for own in configs]
            pairs = [[one.seconds_a_step() for one in both] for _ in range(1 + rounds)][1:]
            one, ten = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
            ratios = [scanned / single for single, scanned in pairs]
            spread = f"{statistics.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f}"
            print(f"| {recipe.name} | {one:.1f} | {ten:.1f} | {spread} |", flush=True)


if __name__ == "__main__":
    run([compare], "steps_per_update.py", ["compare", *sys.argv[1:]])
