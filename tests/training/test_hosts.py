"""Two real processes on loopback, with two virtual devices each."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from jaxtts.bundle.arrays import under
from jaxtts.io.outputs import claim_folder
from jaxtts.training.checkpoints import Checkpoints
from jaxtts.training.history import read_metrics
from tests.support import ROOT, TINY, assert_same_checkpoint, flags, metrics, python

STEPS = 24
# The extractor has batch norm and dropout, and crops and distorts its clips at random.
SETTINGS = TINY["pitch"] | {"batch_size": 8, "accumulate": 2, "learning_rate": 1e-3}
SETTINGS |= {"steps": STEPS, "steps_per_update": 2, "save_every": 4, "keep_last": 9}

# The command, with a second process that is slow to end. It must not be aborted meanwhile.
LAGGING = """
import signal, sys, time
from jaxtts.cli import main, runner
def late(end):
    return lambda *given: (time.sleep(2 * ("--process=1" in sys.argv)), end(*given))
signal.raise_signal, runner._fail = late(signal.raise_signal), late(runner._fail)
main.main()
"""


@pytest.fixture(scope="module")
def command(data):
    return ["-c", LAGGING, "train", "pitch", str(data.folder)]


@contextlib.contextmanager
def pair(command, out, second=None, **changes):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    shared = SETTINGS | {"out": out, "coordinator": address, "processes": 2} | changes
    processes = [
        subprocess.Popen(
            [sys.executable, *command, *flags(own | {"process": number})],
            cwd=ROOT,
            env=os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        for number, own in enumerate([shared, shared | (second or {})])
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def ended(processes, code=0):
    said = [process.communicate(timeout=600)[1] for process in processes]
    assert [process.returncode for process in processes] == [code] * len(processes), said
    assert not any("Traceback" in text for text in said), said
    return said


def wait_for(step, run, processes):
    while max([0, *(row["step"] for row in read_metrics(run))]) < step:
        assert all(process.poll() is None for process in processes), processes[0].stderr.read()
        time.sleep(0.002)


@pytest.fixture(scope="module")
def whole(command, tmp_path_factory):
    run = tmp_path_factory.mktemp("whole")
    with pair(command, run) as processes:
        assert all("4 cpu devices in 2 processes" in text for text in ended(processes))
    return run


def assert_close(found, wanted):
    first, ours, theirs = (
        under("weights/", Checkpoints(run).restore(step))
        for run, step in [(wanted, 0), (found, STEPS), (wanted, STEPS)]
    )
    assert max(np.abs(first[key] - theirs[key]).max() for key in first) > 0.01
    for key in theirs:
        np.testing.assert_allclose(ours[key], theirs[key], atol=1e-4, rtol=1e-4, err_msg=key)
    for figure in ("train/loss", "validation/loss"):
        assert metrics(found, figure) == pytest.approx(metrics(wanted, figure), rel=1e-4)


@pytest.mark.slow
def test_they_match_one_process_with_four_devices(command, whole, tmp_path):
    python(*command, *flags(SETTINGS | {"out": tmp_path}), JAX_NUM_CPU_DEVICES="4")
    assert_close(whole, tmp_path)
    assert len(read_metrics(whole)) == len(read_metrics(tmp_path))  # One writes the logs...
    for process in range(2):  # ...and both the checkpoints.
        assert any((whole / "checkpoints" / str(STEPS) / f"ocdbt.process_{process}").iterdir())


@pytest.mark.slow
def test_killing_or_stopping_one_and_restarting_both_changes_no_bit(command, whole, tmp_path):
    with pair(command, tmp_path) as (first, second):
        wait_for(6, tmp_path, [first, second])
        second.kill()
        said = first.communicate(timeout=600)[1]
        # If it was waiting for the other in a save, JAX ends it before we can.
        assert first.returncode == (1 if "Another process has stopped" in said else -signal.SIGABRT)
    with pair(command, tmp_path) as processes:
        wait_for(14, tmp_path, processes)
        processes[1].terminate()
        assert all("Stopped and saved" in text for text in ended(processes, -signal.SIGTERM))
    with pair(command, tmp_path) as processes:
        assert all("resumed from step" in text for text in ended(processes))
    assert_same_checkpoint(tmp_path, whole, STEPS)


def test_a_run_goes_from_one_device_to_four_and_back(command, cli, tmp_path):
    alone = [*command[2:], *flags(SETTINGS | {"out": tmp_path / "a", "steps": 10})]
    assert cli(*alone).code == 0
    run = shutil.copytree(tmp_path / "a", tmp_path / "b", ignore=lambda *_: ["8", "10", "bundle"])
    with pair(command, run, steps=8, minutes=600, save_minutes=1e-9) as processes:
        assert "resumed from step 4" in ended(processes)[1]
    assert Checkpoints(run).steps() == [0, 4, 6, 8]  # By the first process's clock.
    assert "resumed from step 8" in cli(*command[2:], "--out", run, "--steps=10").err
    starts = json.loads((run / "run.json").read_text())["starts"]
    assert [start["devices"][:5] for start in starts] == ["1 cpu", "4 cpu", "1 cpu"]
    losses = [metrics(folder, "train/loss") for folder in (run, tmp_path / "a")]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["seed", "out"])
def test_processes_that_differ_are_both_refused(command, tmp_path, name):
    own = {"seed": 1, "out": tmp_path / "other"}[name]
    said = {"seed": "differ in their settings", "out": "not the folder that process 0 sees"}[name]
    with pair(command, tmp_path / "run", {name: own}) as processes:
        assert all(said in text for text in ended(processes, 2))


@pytest.mark.slow
def test_a_disk_fault_of_the_first_is_one_line_in_both(command, tmp_path):
    claim_folder(tmp_path, "run")
    (tmp_path / "metrics.jsonl").mkdir()
    with pair(command, tmp_path) as processes:
        assert all("metrics.jsonl" in text.splitlines()[-1] for text in ended(processes, 1))


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"processes": 2}, "together"),
        ({"coordinator": "auto", "process": 0}, "together"),
        ({"coordinator": "localhost", "processes": 2, "process": 0}, "HOST:PORT"),
        ({"coordinator": "localhost:1", "processes": 2, "process": 2}, "below --processes"),
    ],
)
def test_wrong_flags_are_refused_before_any_connection(refused, tmp_path, given, said):
    assert said in refused("train", "pitch", "data", "--out", tmp_path, *flags(given))
