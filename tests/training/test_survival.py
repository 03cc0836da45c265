"""Signals, full disks and damaged files cost at most the steps since the last good checkpoint."""

import contextlib
import os
import resource
import shutil
import signal

import numpy as np
import pytest

import jaxtts
from jaxtts.training import checkpoints, loop
from jaxtts.training.checkpoints import Checkpoints
from jaxtts.training.logs import Logs
from tests.support import metrics
from tests.training.line import config, fake_clock, kernel, line_task

SETTINGS = config(steps=12, save_every=4, anneal=0.9)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    jaxtts.train(line_task(), SETTINGS, folder)
    return folder


def assert_ends_as(whole, run):
    jaxtts.train(line_task(), SETTINGS, run)
    np.testing.assert_array_equal(kernel(run), kernel(whole))
    assert metrics(run, "train/loss") == metrics(whole, "train/loss")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_and_frees_the_folder_before_it_takes_effect(
    whole, tmp_path, monkeypatch, caplog, number
):
    def ending(*_):
        raise SystemExit((Checkpoints(tmp_path).steps(), (tmp_path / ".lock").exists()))

    before = signal.signal(number, ending)
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(loop.Budget, "record_update", lambda *_: os.kill(os.getpid(), number))
        jaxtts.train(line_task(), config(steps=12, anneal=0.9), tmp_path)
    signal.signal(number, before)
    assert stop.value.code == ([0, 4], False) and "Stopped and saved at step 4" in caplog.text
    if number == signal.SIGINT:  # They all leave the same folder.
        assert_ends_as(whole, tmp_path)
        assert "resumed from step 4" in caplog.text and "were lost" not in caplog.text


def truncate(folder):
    for path in folder.rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:20])


def change_a_weight(folder):
    """As a flipped bit would, which Orbax reads without complaint."""
    saved = Checkpoints(folder.parent.parent)
    arrays = saved.restore(12)
    true = checkpoints._checksum(arrays)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checkpoints, "_checksum", lambda _: true)
        saved.save(12, arrays | {"weights/line/bias": arrays["weights/line/bias"] + 1})


def test_a_damaged_newest_checkpoint_costs_only_its_steps(whole, tmp_path, caplog):
    for name, damage in enumerate([truncate, lambda at: shutil.rmtree(at / "d"), change_a_weight]):
        run = shutil.copytree(whole, tmp_path / str(name))
        damage(run / "checkpoints" / "12")
        assert Checkpoints(run).newest()[0] == 8
    with (run / "metrics.jsonl").open("a") as file:
        file.write('\0\0\0\n{"step": 1')
    assert_ends_as(whole, run)
    for message in (
        "12 is damaged",
        "resumed from step 8",
        "Steps 9 to 12 were lost",
        "is left out",
    ):
        assert message in caplog.text


def test_checkpoints_whose_record_is_lost_are_not_overwritten(whole, tmp_path):
    run = shutil.copytree(whole, tmp_path / "run", ignore=lambda *_: ["run.json"])
    with pytest.raises(jaxtts.InputError, match="has checkpoints but no run.json"):
        jaxtts.train(line_task(), SETTINGS, run)
    assert Checkpoints(run).steps() == Checkpoints(whole).steps()


@contextlib.contextmanager
def no_room():
    """The system refuses to let any file grow, whichever library or thread writes it."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("owner", "method"),
    [(Checkpoints, "save"), (Logs, "write_metrics"), (loop.RunWriter, "save_record")],
)
def test_a_full_disk_names_the_last_good_step(whole, tmp_path, monkeypatch, owner, method):
    original = getattr(owner, method)

    def filling(*arguments, **named):
        with no_room() if 4 in Checkpoints(tmp_path).steps() else contextlib.nullcontext():
            original(*arguments, **named)

    with monkeypatch.context() as patch, pytest.raises(jaxtts.JaxttsError) as failure:
        patch.setattr(owner, method, filling)
        jaxtts.train(line_task(), SETTINGS, tmp_path)
    assert "File too large. The run is kept up to step 4," in str(failure.value)
    assert_ends_as(whole, tmp_path)
    assert not list(tmp_path.rglob("*tmp*"))


def test_a_save_is_also_due_by_the_time(tmp_path, monkeypatch):
    fake_clock(monkeypatch, lambda first, steps: 25)
    jaxtts.train(line_task(), config(steps=32, save_minutes=1, keep_last=9), tmp_path)
    assert Checkpoints(tmp_path).steps() == [0, 12, 24, 32]
