"""Real commands, killed at random moments. `KILLS=20` gives the long version, on three recipes."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

from jaxtts.training.history import read_metrics
from tests.support import ROOT, TINY, assert_same_checkpoint, flags, metrics

KILLS = int(os.environ.get("KILLS", "2"))
NAMES = ["aligner", "melgan", "gpt"] if "KILLS" in os.environ else ["gpt"]


def is_saving(run):
    return any((run / "checkpoints").glob("*tmp*"))


@pytest.mark.parametrize("name", NAMES)
def test_kills_change_no_bit(name, cli, data, runs, tmp_path):
    if name == "gpt":
        runs(name)  # It leaves codes in the data.
    steps, chance, run = 8 * KILLS + 12, random.Random(name), tmp_path / "killed"
    settings = {"steps": steps, "steps_per_update": 1, "save_every": 3, "anneal": 0.5}
    settings |= {"join_step": steps // 2} if name == "melgan" else {}
    words = ["train", name, str(data.folder), *flags(TINY[name] | settings)]
    assert cli(*words, "--out", tmp_path / "whole").code == 0
    command, in_a_save = [sys.executable, "-m", "jaxtts", *words, f"--out={run}"], 0

    for kill, step in enumerate(sorted(chance.sample(range(1, steps - 10), KILLS))):
        with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
            assert any(line.startswith("Training") for line in process.stderr)
            while process.poll() is None and (
                max([0, *(row["step"] for row in read_metrics(run))]) < step
                or (kill % 2 and not is_saving(run))
            ):
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.003 if kill % 2 else 0.05))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        in_a_save += is_saving(run)

    print(f"{name}: {in_a_save} of {KILLS} kills left half a checkpoint")
    assert in_a_save >= KILLS // 4
    done = cli(*words, "--out", run)
    assert done.code == 0 and "resumed from step" in done.err
    assert_same_checkpoint(run, tmp_path / "whole", steps)
    assert metrics(run, "train/loss") == metrics(tmp_path / "whole", "train/loss")
