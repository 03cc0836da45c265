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

from jaxtts.bundle.arrays import strip_prefix
from jaxtts.io.outputs import claim_folder
from jaxtts.training import devices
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
def pair(command, out, second=None, settings=SETTINGS):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    shared = settings | {"out": out, "coordinator": address, "processes": 2}
    processes = [
        subprocess.Popen(
            [sys.executable, *command, *flags(options | {"process": number})],
            cwd=ROOT,
            env=os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        for number, options in enumerate([shared, shared | (second or {})])
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def ended(processes, code=0):
    messages = [process.communicate(timeout=600)[1] for process in processes]
    assert [process.returncode for process in processes] == [code] * len(processes), messages
    assert not any("Traceback" in text for text in messages), messages
    return messages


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


def assert_close(actual, wanted):
    """The devices' sums round differently, by 1e-7 of the loss. Each step about doubles that."""
    first, ours, theirs = (
        strip_prefix("weights/", Checkpoints(run).restore(step))
        for run, step in [(wanted, 0), (actual, 4), (wanted, 4)]
    )
    assert max(np.abs(first[key] - theirs[key]).max() for key in first) > 0.003
    for key in theirs:
        np.testing.assert_allclose(ours[key], theirs[key], atol=1e-4, rtol=1e-4, err_msg=key)
    for figure in ("train/loss", "validation/loss"):
        found, right = metrics(actual, figure), metrics(wanted, figure)
        assert found.keys() == right.keys()
        for step, loss in right.items():
            assert found[step] == pytest.approx(loss, rel=2e-5 if step <= 4 else 2e-3)


@pytest.mark.slow
def test_they_match_one_process_with_four_devices(command, whole, tmp_path):
    python(*command, *flags(SETTINGS | {"out": tmp_path}), JAX_NUM_CPU_DEVICES="4")
    assert_close(whole, tmp_path)
    assert len(read_metrics(whole)) == len(read_metrics(tmp_path))  # One writes the logs...
    for process in range(2):  # ...and both the checkpoints.
        assert any((whole / "checkpoints" / str(STEPS) / f"ocdbt.process_{process}").iterdir())


@pytest.mark.slow
@pytest.mark.long
def test_killing_or_stopping_one_and_restarting_both_changes_no_bit(command, whole, tmp_path):
    with pair(command, tmp_path) as (first, second):
        wait_for(6, tmp_path, [first, second])
        second.kill()
        error = first.communicate(timeout=600)[1]
        # If it was waiting for the other in a save, JAX ends it before we can.
        assert first.returncode == (
            1 if "Another process has stopped" in error else -signal.SIGABRT
        )
    with pair(command, tmp_path) as processes:
        wait_for(14, tmp_path, processes)
        processes[1].terminate()
        assert all("Stopped and saved" in text for text in ended(processes, -signal.SIGTERM))
    with pair(command, tmp_path) as processes:
        assert all("resumed from step" in text for text in ended(processes))
    assert_same_checkpoint(tmp_path, whole, STEPS)


def test_a_run_goes_from_one_device_to_four_and_back(cli, data, runs, tmp_path):
    alone, words = runs("duration"), ["train", "duration", str(data.folder)]
    run = shutil.copytree(alone, tmp_path / "run", ignore=lambda *_: ["4", "6", "8", "bundle"])
    settings = {"steps": 5, "minutes": 600, "save_minutes": 1e-9}
    with pair(["-m", "jaxtts", *words], run, settings=settings) as processes:
        assert "resumed from step 2" in ended(processes)[1]
    assert Checkpoints(run).steps() == [0, 2, 3, 4, 5]  # By the first process's clock.
    assert "resumed from step 5" in cli(*words, "--out", run, "--steps=8").err
    starts = json.loads((run / "run.json").read_text())["starts"]
    assert [start["devices"][:5] for start in starts] == ["1 cpu", "4 cpu", "1 cpu"]
    assert metrics(run, "train/loss") == pytest.approx(metrics(alone, "train/loss"), rel=1e-4)


def test_a_process_reads_its_share_of_each_part_of_a_batch(monkeypatch):
    monkeypatch.setattr(devices.jax, "process_count", lambda: 2)
    monkeypatch.setattr(devices.jax, "process_index", lambda: 1)
    assert devices.process_rows(8, parts=2).tolist() == [[2, 3], [6, 7]]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["seed", "out"])
def test_processes_that_differ_are_both_refused(command, tmp_path, name):
    value = {"seed": 1, "out": tmp_path / "other"}[name]
    words = {"seed": "differ in their settings", "out": "not the folder that process 0 sees"}[name]
    with pair(command, tmp_path / "run", {name: value}) as processes:
        assert all(words in text for text in ended(processes, 2))


@pytest.mark.slow
def test_a_disk_fault_of_the_first_is_one_line_in_both(command, tmp_path):
    claim_folder(tmp_path, "run")
    (tmp_path / "metrics.jsonl").mkdir()
    with pair(command, tmp_path) as processes:
        assert all("metrics.jsonl" in text.splitlines()[-1] for text in ended(processes, 1))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"processes": 2}, "together"),
        ({"coordinator": "auto", "process": 0}, "together"),
        ({"coordinator": "localhost", "processes": 2, "process": 0}, "HOST:PORT"),
        ({"coordinator": "localhost:1", "processes": 2, "process": 2}, "below --processes"),
    ],
)
def test_wrong_flags_are_refused_before_any_connection(refused, tmp_path, given, words):
    assert words in refused("train", "pitch", "data", "--out", tmp_path, *flags(given))
