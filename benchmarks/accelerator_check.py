"""Checks each recipe on this machine's TPU or GPU against the CPU, and times it.

python benchmarks/accelerator_check.py [RECIPE…] [--precision bfloat16] [--preset paper]

Both take the same steps from the same weights. The CPU works in float32, in a process of its own.
"""

import concurrent.futures
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from workbench import Stepper, ready_data

from jaxtts.cli import runner
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import JaxttsError
from jaxtts.recipes.catalog import all_recipes, configure, find_recipe, make_training_data
from jaxtts.training import devices

STEPS = 4
LINES = 24
TIMING_SECONDS = 1.5
# How far the losses, and the first gradient's norm, may be from the CPU's.
TOLERANCES = {"float32": (0.002, 0.01), "bfloat16": (0.03, 0.1), "device": (0.03, 0.1)}
COLUMNS = (
    "Recipe",
    "Loss off by",
    "Gradient off by",
    "Agrees",
    "Batch",
    "Steps a second",
    "Clips a second",
)


def stepper(name: str, data: Path, preset: str, changes: Mapping[str, Any]) -> Stepper:
    config = configure(find_recipe(name), preset, changes)
    return Stepper(
        find_recipe(name).task(config, make_training_data(PreparedData(data))), config, STEPS
    )


def on_the_cpu(name: str, data: Path, preset: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    jax.config.update("jax_disable_most_optimizations", True)  # It takes so few steps.
    return stepper(name, data, preset, {**changes, "precision": "float32"}).figures()[0]


def pace(steps: Stepper) -> float:
    times, end = [steps.seconds_a_step()], time.monotonic() + TIMING_SECONDS
    while time.monotonic() + STEPS * times[0] < end:
        times.append(steps.seconds_a_step())
    return 1 / float(np.median(times))


def check(
    *recipes: str,
    preset: str = "small",
    minutes: float = 5.0,
    data: str | None = None,
    **settings: str,
) -> None:
    """Prints a row for each recipe. It fails if one disagrees, or is not reached in time.

    Args:
        recipes: The default is all that have the preset.
        preset: small or paper.
        minutes: When to stop waiting for compilations.
        data: Made by `python benchmarks/workbench.py FOLDER`, where the speech libraries are.
        settings: Such as --precision or --batch_size.
    """
    names = [find_recipe(name).name for name in recipes]
    names = names or [name for name, recipe in all_recipes().items() if preset in recipe.presets]
    names.sort(key=lambda name: name == "hifigan")  # It compiles longest, so none waits for it.
    deadline = runner.BEGAN + 60 * minutes - 2 * TIMING_SECONDS * len(names)
    print(f"jax {jax.__version__}, {preset} presets, on {devices.describe()}")
    if jax.default_backend() == "cpu":
        print("No accelerator was found, so this compares the CPU with itself.")
    os.environ["JAX_PLATFORMS"] = "cpu"  # For the workers, which then also avoid faulty kernels.
    workers = min(max((os.cpu_count() or 1) // 4, 1), len(names))
    with (
        tempfile.TemporaryDirectory() as scratch,
        multiprocessing.get_context("spawn").Pool(workers) as processes,
    ):
        folder = Path(data) if data else ready_data(Path(scratch), lines=LINES).folder
        threads = concurrent.futures.ThreadPoolExecutor(workers)
        started, finished = {}, {}
        for name in names:
            rows = devices.whole_rows(find_recipe(name).presets[preset].batch_size)
            changes = {"batch_size": rows, **settings, "steps_per_update": STEPS}
            steps = stepper(name, folder, preset, changes)  # First, as it labels the data.
            wanted = processes.apply_async(on_the_cpu, (name, folder, preset, changes))
            started[name] = steps, threads.submit(steps.figures), wanted
        for name, (steps, found, wanted) in started.items():
            try:
                ours = found.result(max(deadline - time.monotonic(), 0))[0]
                finished[name] = steps, ours, wanted.get(max(deadline - time.monotonic(), 0))
            except (TimeoutError, multiprocessing.TimeoutError):
                found.cancel()
    threads.shutdown()  # So that nothing else runs while the steps are timed.

    print("\n| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|")
    wrong = [name for name, results in finished.items() if not report(name, *results)]
    if wrong:
        raise JaxttsError(f"{', '.join(wrong)}: not as on the CPU. Try --precision float32.")
    if late := [name for name in names if name not in finished]:
        raise JaxttsError(f"{', '.join(late)}: not reached. Name them, or give more --minutes.")


def report(name: str, steps: Stepper, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> bool:
    loss, norm = (np.abs(ours[key] / theirs[key] - 1) for key in ("loss", "gradient_norm"))
    most_loss, most_norm = TOLERANCES[steps.config.precision]
    agrees = bool(ours["taken"].all() and loss.max() <= most_loss and norm[0] <= most_norm)
    rate, batch = pace(steps), steps.config.batch_size
    gaps = f"{loss.max():.3%} | {norm[0]:.3%} | {'yes' if agrees else 'NO'}"
    print(f"| {name} | {gaps} | {batch} | {rate:.3g} | {rate * batch:.0f} |", flush=True)
    return agrees


if __name__ == "__main__":
    runner.run([check], "accelerator_check.py", ["check", *sys.argv[1:]])
