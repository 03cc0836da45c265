"""Compares time and memory on a corpus and on one ten times its size.

python benchmarks/corpus_scaling.py CORPUS [--rounds 3] [--recipes aligner,parallel]
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import soundfile

from jaxtts.cli.runner import run
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora
from jaxtts.errors import InputError
from jaxtts.io.storage import remove

BATCH_SIZE = 32
# Small networks: they are quick, and leave the data the largest share of the memory.
RECIPES = {
    "aligner": "--model.conv_layers=1 --model.conv_width=8 --model.lstm_width=8 "
    "--reconstruction=0 --buckets=1",
    "parallel": "--model.width=8 --model.prosody_width=8 --model.encoder_blocks=1 "
    "--model.decoder_blocks=1 --model.prosody_blocks=1 --window_frames=32",
}


class Cost(NamedTuple):
    wall: float  # Seconds.
    cpu: float
    peak: float  # Resident megabytes.


def cost(*words: object) -> Cost:
    """Of one `jaxtts` command, in a process of its own that compiles everything."""
    command = [sys.executable, "-m", "jaxtts", *map(str, words)]
    with tempfile.TemporaryDirectory() as scratch:
        log, began = Path(scratch, "log"), time.perf_counter()
        output = [
            (os.POSIX_SPAWN_OPEN, n, log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            for n in (1, 2)
        ]
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": scratch}
        process = os.posix_spawn(sys.executable, command, environment, file_actions=output)
        _, status, usage = os.wait4(process, 0)
        if status:
            raise SystemExit(log.read_text())
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes)


def write_copies(clips: list[Clip], folder: Path, copies: int) -> None:
    """Each copy has another gain, so that no wave serves twice."""
    (folder / "wavs").mkdir(parents=True)
    rows = []
    for number, clip in enumerate(clips):
        wave, rate = soundfile.read(str(clip.audio), dtype="float32")
        for copy in range(copies):
            name = f"{copy}-{number}"
            soundfile.write(folder / "wavs" / f"{name}.flac", wave * 0.99**copy, rate)
            rows.append(f"{name}|{clip.text}\n")
    (folder / "metadata.csv").write_text("".join(rows), encoding="utf-8")


def show(label: str, small: float, large: float) -> None:
    print(f"| {label} | {small:.1f} | {large:.1f} | {large / small:.2f} |", flush=True)


def compare(corpus: str, *, times: int = 10, rounds: int = 1, recipes: str = "aligner") -> None:
    """Prints the cost of `prepare`, and the memory of training for one pass over the data.

    Args:
        corpus: A folder of recordings with transcripts.
        times: How many times larger the other corpus is.
        rounds: How many times to prepare each. The medians are shown.
        recipes: Any of aligner and parallel, with commas. parallel first needs an alignment and
            the pitch, which takes much longer.
    """
    names = list(filter(None, recipes.split(",")))
    if not RECIPES.keys() >= set(names):
        raise InputError(f"--recipes is {recipes}. Choose from: {', '.join(RECIPES)}.")
    clips = [item for item in read_corpora([Path(corpus)], None) if isinstance(item, Clip)]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in ("small", "large")]
        for folder, copies in zip(folders, (1, times), strict=True):
            write_copies(clips, folder / "corpus", copies)

        def prepared(folder: Path) -> Cost:
            remove(folder / "data")
            return cost("prepare", folder / "corpus", "--out", folder / "data")

        print(f"| | {len(clips)} clips | {times * len(clips)} clips | Ratio |\n|---|---|---|---|")
        pairs = [list(map(prepared, folders)) for _ in range(rounds)]
        for place, label in enumerate(["wall time, s", "CPU time, s", "peak memory, MB"]):
            sides = zip(*pairs, strict=True)
            show(
                f"`prepare`: {label}", *(statistics.median(c[place] for c in own) for own in sides)
            )
        # Both take as many steps as the larger needs, so that only the data differs.
        steps = -(-times * len(clips) // BATCH_SIZE)
        for name in names:
            show(f"`train {name}`: peak memory, MB", *(trained(name, f, steps) for f in folders))


def trained(recipe: str, folder: Path, steps: int) -> float:
    data = folder / "data"
    if recipe == "parallel":  # Both take the small corpus's aligner.
        aligner = folder.parent / "small" / "grids" / "aligner"
        choice = ["--model", aligner] if aligner.exists() else ["--minutes", 0.3]
        cost("align", data, "--out", folder / "grids", *choice)
    flags = [f"--steps={steps}", f"--batch_size={BATCH_SIZE}", *RECIPES[recipe].split()]
    return cost("train", recipe, data, "--out", folder / recipe, *flags).peak


if __name__ == "__main__":
    run([compare], "corpus_scaling.py", ["compare", *sys.argv[1:]])
