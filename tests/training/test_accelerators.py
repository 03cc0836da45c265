"""What an accelerator's machine needs: few packages, one host of a slice, and room on Drive."""

import dataclasses
import os
import re
import shutil
import sysconfig
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxtts import slices
from jaxtts.recipes.catalog import configure, find_recipe
from jaxtts.training import checkpoints
from jaxtts.training.checkpoints import Checkpoints
from tests.support import TINY, assert_same_checkpoint, flags, python

ABSENT = (
    *("tensorflow", "torch", "fire", "matplotlib", "tensorboardX", "jinja2", "joblib"),
    *("av", "soundfile", "soxr", "parselmouth", "praatio", "librosa"),
    *("phonemizer", "espeakng", "num2words", "anyascii", "py3langid", "charset"),
)


def test_training_with_no_tensorflow_or_speech_library_ends_in_the_same_weights(
    data, runs, tmp_path
):
    (packages := tmp_path / "packages").mkdir()
    for path in Path(sysconfig.get_path("platlib")).iterdir():
        if re.split("[-_.]", path.name)[0] not in ABSENT:
            (packages / path.name).symlink_to(path)
    plan = {"steps": 8, "steps_per_update": 1, "out": tmp_path / "run"}
    program = """
import sys, jaxtts.experiment, jaxtts.cli.main, jaxtts.recipes.catalog as catalog
catalog.all_recipes()
jaxtts.cli.main.main(sys.argv[1:])
"""
    wanted, words = (
        runs("parallel"),
        ["train", "parallel", data.folder, *flags(TINY["parallel"] | plan)],
    )

    done = python("-S", "-c", program, *words, PYTHONPATH=str(packages))  # `-S` hides the rest.

    assert_same_checkpoint(tmp_path / "run", wanted, 8)
    assert "matplotlib is not installed" in done.stderr


@pytest.fixture
def host(monkeypatch, tmp_path):
    """The first of two hosts, with so many chips. It gives the settings that a command leaves."""
    (tmp_path / "libtpu.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(slices, "_DEVICES", tmp_path)
    slice_of_two = {"TPU_WORKER_HOSTNAMES": "a,b", "TPU_PROCESS_BOUNDS": "1,2,1"}
    monkeypatch.setattr(os, "environ", {**os.environ, **slice_of_two, "JAX_PLATFORMS": "tpu"})

    def with_chips(count):
        for chip in range(count):
            (tmp_path / f"accel{chip}").touch()
        return os.environ

    return with_chips


@pytest.mark.parametrize("command", ["prepare", "align", "voice", "say"])
def test_a_command_makes_its_hosts_chips_a_slice_of_their_own(host, cli, command):
    settings = host(4)
    cli(command)
    assert (settings["TPU_PROCESS_BOUNDS"], settings["JAX_PLATFORMS"]) == ("1,1,1", "tpu")
    assert settings["TPU_VISIBLE_CHIPS"] == "0,1,2,3"
    assert "," not in settings["TPU_WORKER_HOSTNAMES"]


def test_a_host_of_another_shape_uses_its_cpu_and_joined_hosts_keep_their_slice(host, cli):
    before = dict(settings := host(2))
    cli("train", "--coordinator=auto")
    assert settings == before
    cli("say")
    assert settings == before | {"JAX_PLATFORMS": "cpu"}


@pytest.mark.parametrize(
    ("name", "devices", "given", "rows", "parts"),
    [
        ("gpt", 1, {}, 64, 2),
        ("gpt", 8, {}, 64, 1),
        ("gpt", 1, {"batch_size": 3}, 3, 1),
        ("gpt", 8, {"accumulate": 4}, 64, 4),
        ("melgan", 6, {}, 18, 1),
    ],
)
def test_a_preset_fits_any_number_of_devices(monkeypatch, name, devices, given, rows, parts):
    monkeypatch.setattr(jax, "device_count", lambda: devices)
    settings = configure(find_recipe(name), "paper", given)
    assert (settings.batch_size, settings.accumulate) == (rows, parts)


def test_a_users_own_settings_are_not_fitted_to_the_devices(monkeypatch):
    monkeypatch.setattr(jax, "device_count", lambda: 8)
    own = dataclasses.replace(find_recipe("gpt"), is_custom=True)
    assert configure(own, "paper", {}).accumulate == 2


def test_a_pruned_checkpoint_reaches_the_trash_empty_and_a_linked_backup_stays_whole(
    tmp_path, monkeypatch
):
    run, weights = Checkpoints(tmp_path), {"w": np.random.RandomState(0).rand(1000)}
    for step in (1, 2, 3):
        run.save(step, weights)
    backup = Checkpoints(tmp_path / "backup")
    shutil.copytree(run.path(2), backup.path(2), copy_function=os.link)
    (trash := tmp_path / "trash").mkdir()
    monkeypatch.setattr(checkpoints, "remove", lambda path: path.rename(trash / path.name))

    run.prune(last=1, every=100, protected=[2])
    sizes = [path.stat().st_size for path in trash.rglob("*") if path.is_file()]
    run.prune(last=1, every=100, protected=[])

    assert len(sizes) > 3 and not any(sizes) and run.steps() == [3]
    np.testing.assert_array_equal(backup.restore(2)["w"], weights["w"])
