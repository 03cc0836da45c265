"""Estimates what each `paper` preset's update needs of one TPU chip, with no TPU.

python benchmarks/tpu_memory.py [RECIPE…] [--corpus CORPUS] [--precision bfloat16] [--remat]

The update is lowered for a TPU, so it has that platform's kernels, and is then compiled by the
CPU's compiler, which reports its buffers.
"""

import sys
import tempfile
from pathlib import Path

from lowering import bytes_needed, lowered_for_tpu
from workbench import ready_data

from jaxtts.cli.runner import run
from jaxtts.recipes.catalog import all_recipes, configure, find_recipe, make_training_data

V5E_BYTES = 16e9


def estimate(*recipes: str, corpus: str | None = None, **settings: str) -> None:
    """Prints a row for each recipe.

    Args:
        recipes: The default is all that have a paper preset.
        corpus: Its longest clip sets the shapes. The default is the practice corpus.
        settings: Such as --batch_size, --precision, --accumulate or --remat.
    """
    chosen = list(map(find_recipe, recipes)) or [
        r for r in all_recipes().values() if "paper" in r.presets
    ]
    with tempfile.TemporaryDirectory() as scratch:
        data = ready_data(Path(scratch), corpus)
        print(f"The longest clip has {max(map(data.seconds, data.clips)):.1f} s.\n")
        print(
            "| Recipe | Batch | State and batches, GB | Working, GB | Of 16 GB |\n"
            + "|---" * 5
            + "|"
        )
        for recipe in chosen:
            config = configure(recipe, "paper" if "paper" in recipe.presets else "large", settings)
            exported = lowered_for_tpu(recipe.task(config, make_training_data(data)), config)
            held, working = bytes_needed(exported)
            sizes = f"{held / 1e9:.2f} | {working / 1e9:.2f} | {(held + working) / V5E_BYTES:.0%}"
            print(f"| {recipe.name} | {config.batch_size} | {sizes} |", flush=True)


if __name__ == "__main__":
    run([estimate], "tpu_memory.py", ["estimate", *sys.argv[1:]])
