"""Times a training step of each `paper` preset beside its PyTorch twin.

python benchmarks/training_speed.py [MODEL...] [--batch_size N] [--rounds N] [--eager] [--check]
python benchmarks/training_speed.py [MODEL...] --input

Each twin is first checked against ours. Then ours, eager PyTorch and `torch.compile` take turns,
each in a process of its own, and the peer is the faster of those two. `torch.compile` needs g++.
The compilers' caches start empty, unless JAX_COMPILATION_CACHE_DIR or TORCHINDUCTOR_CACHE_DIR
names one.
"""

import contextlib
import math
import os
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from race import heading, note, ratio_cells, show
from worker import Worker

from jaxtts.cli.runner import run
from jaxtts.errors import InputError, JaxttsError, suggest

Figures = dict[str, float]

# The presets' batches, but a quarter for GPT and HiFi-GAN, whose steps take too long on two cores.
BATCHES = {"aligner": 32, "tacotron": 64, "pitch": 32, "dvae": 64}
BATCHES |= {"gpt": 16, "melgan": 16, "hifigan": 4}
STEPS = 2  # In a round. XLA would take the loop out of a scan of one.
CHECK_BATCH = 2
# Relative, for the first step and the last. Adam follows the sign of a gradient that is only
# rounding, and that alone moves the pitch extractor's next gradient by up to 0.5%.
TOLERANCES = 1e-3, 2e-2
MATRIX_SIZE, MATRIX_PRODUCTS = 2048, 4
POD_FLOPS = 0.4 * 8 * 197e12  # Eight v5e chips, at a share of their peak that good code reaches.
COLUMNS = (
    *("Model", "Batch", "Ours, s", "Eager, s", "Compiled, s", "Speed ratio", "Range"),
    *("Ours, MB", "Peer, MB", "Memory ratio", "Our GFLOPS", "Peak GFLOPS"),
    *("Our compilation, s", "`torch.compile`, s"),
)
INPUT_COLUMNS = "Model", "Batch", "Batches a second", "Two cores over one", "Cores for eight v5e"


class Timing(NamedTuple):
    steps: list[float]  # The seconds of a step, in each round.
    first_round: float
    peak_bytes: int

    @property
    def step(self) -> float:
        return statistics.median(self.steps)

    @property
    def compilation(self) -> float:
        return max(self.first_round - STEPS * self.step, 0)


class Race(NamedTuple):
    timings: dict[str, Timing]  # By side.
    peak_flops: float  # Of a large matrix product, on the quickest side.


def check_twin(model: str, data: Path, job: Path) -> float:
    """Refuses a twin that does other work than ours. Returns a step's FLOPs for one example."""
    with Worker() as worker:
        worker.hold("our_side", "Side", model, data, CHECK_BATCH, STEPS, check=True)
        worker.call("write_job", job)
        ours = first_and_last(worker.call("round"), worker.call("traces"))
    with Worker() as worker:
        worker.hold("twins.side", "Side", model, job, check=True)
        theirs = first_and_last(worker.call("round"), worker.call("traces"))
        flops = worker.call("flops_a_step")
    first, last = (gap(model, *both) for both in zip(ours, theirs, TOLERANCES, strict=True))
    note(f"{model}: the twin is within {first:.0e} in the first step, and {last:.0e} in the last.")
    return flops / CHECK_BATCH


def first_and_last(steps: Mapping[str, Sequence[float]], traces: Figures) -> list[Figures]:
    first, last = ({name: values[n] for name, values in steps.items()} for n in (0, -1))
    return [first, last | traces]


def gap(model: str, ours: Figures, theirs: Figures, tolerance: float) -> float:
    """The furthest that a figure of the twin's is from ours. Ours logs some more."""
    gaps = {name: abs(value / ours[name] - 1) for name, value in theirs.items()}
    if wrong := [name for name, own in gaps.items() if not own <= tolerance]:
        found = "; ".join(f"{name} is {theirs[name]:g} against {ours[name]:g}" for name in wrong)
        raise JaxttsError(f"The twin of {model} differs from ours: {found}. Mend the twin.")
    return max(gaps.values())


def race(model: str, data: Path, job: Path, batch_size: int, rounds: int, eager: bool) -> Race:
    with contextlib.ExitStack() as stack:
        sides = {name: stack.enter_context(Worker()) for name in ("ours", "eager", "compiled")}
        sides["ours"].hold("our_side", "Side", model, data, batch_size, STEPS, check=False)
        sides["ours"].call("write_job", job)
        sides["eager"].hold("twins.side", "Side", model, job)
        compiled = sides.pop("compiled")
        first = {name: seconds_a_round(side) for name, side in sides.items()}
        try:
            if not eager:
                compiled.hold("twins.side", "Side", model, job, compiled=True)
                first["compiled"], sides["compiled"] = seconds_a_round(compiled), compiled
        except RuntimeError as error:
            note(f"{model}: torch.compile failed. {str(error).splitlines()[0]}")
        times = [{n: seconds_a_round(side) for n, side in sides.items()} for _ in range(rounds)]
        timings = {
            name: Timing([own[name] / STEPS for own in times], first[name], side.peak_bytes())
            for name, side in sides.items()
        }
        products = [sides["ours"], sides["eager"]] * 4
        least = min(side.timed("multiply", MATRIX_SIZE, MATRIX_PRODUCTS)[0] for side in products)
    return Race(timings, 2 * MATRIX_SIZE**3 * MATRIX_PRODUCTS / least)


def seconds_a_round(side: Worker) -> float:
    seconds, figures = side.timed("round")
    if not all(map(math.isfinite, figures["loss"])) or not all(figures.get("taken", ())):
        raise RuntimeError(f"A step went wrong, with losses of {figures['loss']}.")
    return seconds


def cells(found: Race, flops: float, eager: bool) -> list[str]:
    timings = found.timings
    ours, compiled = timings["ours"], timings.get("compiled")
    peer = min(timings["eager"], compiled or timings["eager"], key=lambda timing: timing.step)
    absent = "not tried" if eager else "failed"
    return [
        *(f"{timings[name].step:.2f}" for name in ("ours", "eager")),
        f"{compiled.step:.2f}" if compiled else absent,
        *ratio_cells(ours.steps, peer.steps),
        *(f"{side.peak_bytes / 1e6:.0f}" for side in (ours, peer)),
        f"{ours.peak_bytes / peer.peak_bytes:.2f}",
        *(f"{rate / 1e9:.0f}" for rate in (flops / ours.step, found.peak_flops)),
        f"{ours.compilation:.0f}",
        f"{compiled.compilation:.0f}" if compiled else absent,
    ]


def input_cells(model: str, data: Path, batch_size: int, flops: float, rounds: int) -> list[str]:
    """Eight chips would take `flops / POD_FLOPS` for a step, in which the cores must give one."""
    with Worker() as one, Worker() as two:
        one.hold("our_side", "Input", model, data, batch_size, cores=1)
        two.hold("our_side", "Input", model, data, batch_size, cores=2)
        times = [[side.call("round") for side in (one, two)] for _ in range(rounds)]
    (alone, _), (wall, cpu) = np.median(times, axis=0)
    return [f"{1 / wall:.0f}", f"{alone / wall:.2f}", f"{cpu * POD_FLOPS / flops:.1f}"]


def count_flops(model: str, data: Path, job: Path) -> float:
    """For one example in a step, without checking the twin."""
    with Worker() as worker:
        worker.hold("our_side", "Side", model, data, CHECK_BATCH, STEPS, check=False)
        worker.call("write_job", job)
    with Worker() as worker:
        return worker.hold("twins.side", "Side", model, job).call("flops_a_step") / CHECK_BATCH


def compare(
    *models: str,
    batch_size: int | None = None,
    rounds: int = 3,
    data: str | None = None,
    eager: bool = False,
    check: bool = False,
    input: bool = False,
) -> None:
    """Checks the twins, and prints a table. A speed ratio above 1 means that ours is faster.

    Args:
        models: Any of aligner, tacotron, pitch, dvae, gpt, melgan and hifigan. The default is all.
        batch_size: For every model.
        rounds: How many turns each side takes after its first, which compiles.
        data: Data with alignments and codes. The default is the practice corpus.
        eager: Leaves torch.compile out.
        check: Checks the twins, and times nothing.
        input: Times only the input pipelines. The second table, which needs Linux, is theirs.
    """
    if unknown := [model for model in models if model not in BATCHES]:
        raise InputError(f"There is no twin of {unknown[0]!r}. {suggest(unknown[0], BATCHES)}")
    if rounds < 1 or (batch_size is not None and batch_size < 1):
        raise InputError("--rounds and --batch_size must be at least 1.")
    with tempfile.TemporaryDirectory() as scratch:
        job = Path(scratch)
        folder = Path(data) if data else job / "data"
        if not data:
            with Worker() as worker:
                worker.hold("workbench", "ready_data", job)
        count = count_flops if input else check_twin
        flops = {model: count(model, folder, job) for model in models or BATCHES}
        if check:
            return
        sizes = {model: batch_size or BATCHES[model] for model in flops}
        if not input:
            heading(*COLUMNS)
            for model, size in sizes.items():
                found = race(model, folder, job, size, rounds, eager)
                show([model, str(size), *cells(found, size * flops[model], eager)])
            print()
        heading(*INPUT_COLUMNS)
        for model, size in sizes.items():
            show([model, str(size), *input_cells(model, folder, size, size * flops[model], rounds)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as caches:
        for variable in "JAX_COMPILATION_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR":
            os.environ.setdefault(variable, str(Path(caches, variable)))
        os.environ["JAX_PLATFORMS"] = "cpu"  # The twins run there.
        run([compare], "training_speed.py", ["compare", *sys.argv[1:]])
