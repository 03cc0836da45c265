"""Real commands, killed in mid-run. `KILLS=20` gives the long version, on three recipes.

The first kill, and every second one after it, lands in a save. The others land at random.
"""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

from jaxtts.training.history import read_metrics
from tests.support import ROOT, TINY, assert_same_checkpoint, flags, metrics

KILLS = int(os.environ.get("KILLS", "1"))
NAMES = ["aligner", "melgan", "gpt"] if "KILLS" in os.environ else ["duration"]


def is_saving(run):
    return any((run / "checkpoints").glob("*tmp*"))


def freeze_in_a_save(process, run):
    """A save is brief, so this looks again once the process can no longer finish it."""
    while process.poll() is None:
        if is_saving(run):
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            if is_saving(run):
                return
            process.send_signal(signal.SIGCONT)
        time.sleep(0.001)


@pytest.mark.parametrize("name", NAMES)
def test_kills_change_no_bit(name, cli, data, request, tmp_path):
    if name == "gpt":
        request.getfixturevalue("coded")
    steps, chance, run = 8 * KILLS + 12, random.Random(name), tmp_path / "killed"
    settings = {"steps": steps, "steps_per_update": 1, "save_every": 3, "anneal": 0.5}
    settings |= {"join_step": steps // 2} if name == "melgan" else {}
    words = ["train", name, str(data.folder), *flags(TINY[name] | settings)]
    assert cli(*words, "--out", tmp_path / "whole").code == 0
    command = [sys.executable, "-m", "jaxtts", *words, f"--out={run}"]

    for kill, step in enumerate(sorted(chance.sample(range(4, steps - 10), KILLS))):
        in_a_save = kill % 2 == 0
        with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
            assert any(line.startswith("Training") for line in process.stderr)
            while process.poll() is None and all(row["step"] < step for row in read_metrics(run)):
                time.sleep(0.001)
            if in_a_save:
                freeze_in_a_save(process, run)
            else:
                time.sleep(chance.uniform(0, 0.05))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert is_saving(run) or not in_a_save

    done = cli(*words, "--out", run)
    assert done.code == 0 and "resumed from step" in done.err
    assert "damaged" not in done.err and not is_saving(run)  # Half a checkpoint is never read.
    assert_same_checkpoint(run, tmp_path / "whole", steps)
    assert metrics(run, "train/loss") == metrics(tmp_path / "whole", "train/loss")
