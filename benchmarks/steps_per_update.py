"""Times a training step with `steps_per_update` 10 against 1, for every recipe.

python benchmarks/steps_per_update.py [--preset paper --batch_size 2] [--data DATA]
"""

import dataclasses
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from jaxtts.audio.spec import HIFIGAN
from jaxtts.cli.runner import run
from jaxtts.data.codes import Codes
from jaxtts.data.prepare import Source, prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.models import DvaeConfig
from jaxtts.pipeline.align import align
from jaxtts.pipeline.practice import practice_sentences, write_practice_corpus
from jaxtts.recipes.catalog import RECIPES, configure, material_of
from jaxtts.training import devices
from jaxtts.training.step import Update, batch_order, first_state
from jaxtts.training.task import Task, TrainConfig

STEPS = 10


def timer(task: Task, config: TrainConfig, length: int) -> Callable[[], float]:
    """A function that runs the same ten batches in updates of `length`, and times one step."""
    order = batch_order(task, dataclasses.replace(config, buckets=1))
    batches = [task.training.batch(order.indices(step), order.sizes[0]) for step in range(STEPS)]
    update, state = Update(task, config, length), devices.replicate(first_state(task))

    def seconds_a_step() -> float:
        nonlocal state
        began = time.perf_counter()
        for first in range(0, STEPS, length):  # Each call waits for its figures.
            state, _ = update(state, first, batches[first : first + length], [1e-4] * length)
        return (time.perf_counter() - began) / STEPS

    seconds_a_step()  # Compiles.
    return seconds_a_step


def practice_data(folder: Path) -> Path:
    write_practice_corpus(folder / "corpus", practice_sentences())
    data = prepare(Source([folder / "corpus"]), folder / "data")
    align(Source([folder / "data"]), folder / "textgrids", None, math.inf)
    zeros = {clip.id: np.zeros(clip.samples // 1024 + 1, np.int32) for clip in data.clips}
    Codes(zeros, "", np.zeros((DvaeConfig.codebook_size, 1)), 4, HIFIGAN).save(data)  # For GPT.
    return folder / "data"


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
        prepared = PreparedData(Path(data) if data else practice_data(Path(scratch)))
        print(f"{preset} presets on {devices.describe()}\n")
        print("| Recipe | 1 a call, ms | 10 a call, ms | Ratio | Range |\n|---|---|---|---|---|")
        for recipe in (recipe for recipe in RECIPES.values() if preset in recipe.presets):
            config = configure(recipe, preset, settings)
            task = recipe.task(config, material_of(prepared))
            timers = timer(task, config, 1), timer(task, config, STEPS)
            pairs = [[seconds() for seconds in timers] for _ in range(rounds)]
            one, ten = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
            ratios = [scanned / single for single, scanned in pairs]
            spread = f"{statistics.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f}"
            print(f"| {recipe.name} | {one:.1f} | {ten:.1f} | {spread} |", flush=True)


if __name__ == "__main__":
    run([compare], "steps_per_update.py", ["compare", *sys.argv[1:]])
