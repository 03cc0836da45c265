"""What must not change a result, for every recipe, with dropout and batch norm on."""

import gc
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np
import pytest
from flax import nnx

from jaxtts.bundle.arrays import under
from jaxtts.bundle.weights import weights_of
from jaxtts.cli.main import main
from jaxtts.layers import Mode
from jaxtts.recipes.catalog import all_recipes, configure, find_recipe, training_data_of
from jaxtts.training import devices
from jaxtts.training.checkpoints import Checkpoints
from jaxtts.training.step import networks_with
from tests.support import TINY, assert_same_checkpoint, flags, metrics

# Rounding flips the signs in their absolute errors. Their training batches have no padding.
VOCODERS = "hifigan", "melgan"


def assert_same_run(found, wanted, atol=1e-4, last_rel=1e-4):
    """Within rounding: the weights, the batch statistics, and the losses of the last steps."""
    first, ours, theirs = (
        under("weights/", Checkpoints(run).restore(step))
        for run, step in [(wanted, 0), (found, 8), (wanted, 8)]
    )
    assert max(np.abs(first[key] - theirs[key]).max() for key in first) > 0.01
    for key in theirs:
        np.testing.assert_allclose(ours[key], theirs[key], atol=atol, rtol=1e-4, err_msg=key)
    validation = [metrics(run, "validation/loss") for run in (found, wanted)]
    assert validation[0].pop(8) == pytest.approx(validation[1].pop(8), rel=last_rel)
    assert validation[0] == pytest.approx(validation[1], rel=1e-4)
    for figure in ("train/loss", "train/gradient_norm"):
        steps = [metrics(wanted, figure)[step] for step in (5, 6, 7, 8)]
        assert metrics(found, figure)[8] == pytest.approx(np.mean(steps), rel=1e-3)


@pytest.fixture(scope="module")
def four_devices():
    """A process of its own, since the number of devices is fixed when JAX starts."""
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, gc.set_threshold, gc.get_threshold()) as process:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JAX_NUM_CPU_DEVICES", "4")
            assert process.submit(devices.describe).result() == "4 cpu devices"
        yield process


@pytest.mark.parametrize("name", all_recipes())
def test_four_devices_and_four_steps_an_update_equal_one_of_each(
    name, four_devices, data, runs, tmp_path
):
    wanted = runs(name)
    settings = flags(TINY[name] | {"steps": 8, "steps_per_update": 4, "out": tmp_path})
    four_devices.submit(main, ["train", name, str(data.folder), *settings]).result()
    # Once a discriminator joins, 1e-6 in the weights can grow to 1e-3 of the loss, on one device.
    looser = {"atol": 5e-4, "last_rel": 5e-3} if name in VOCODERS else {}
    assert_same_run(tmp_path, wanted, **looser)


@pytest.mark.parametrize("name", all_recipes())
def test_stopping_and_resuming_equals_not_stopping_bit_for_bit(name, cli, data, runs, tmp_path):
    run = shutil.copytree(runs(name), tmp_path / "moved", ignore=lambda *_: ["6", "8", "bundle"])
    assert "resumed from step 4" in cli("train", name, data.folder, "--out", run).err
    assert_same_checkpoint(run, runs(name), 8)
    assert metrics(run, "train/loss") == metrics(runs(name), "train/loss")


@pytest.mark.parametrize("preset", ["small", "paper"])
@pytest.mark.parametrize("name", [name for name in all_recipes() if name not in VOCODERS])
def test_padding_changes_no_loss_gradient_or_statistic(name, preset, data, runs):
    recipe = find_recipe(name)
    if name == "gpt":
        runs(name)  # It leaves codes in the data.
    preset = preset if preset in recipe.presets else "large"
    task = recipe.task(configure(recipe, preset, TINY[name]), training_data_of(data))
    weights = {key: weights_of(network) for key, network in task.networks.items()}
    random = np.random.RandomState(0)  # Fresh biases are zero, and would hide a leak.
    weights = jax.tree.map(lambda x: x + random.uniform(0, 0.1, x.shape).astype(x.dtype), weights)

    def loss(weights, batch):
        networks, mode = networks_with(task, weights), Mode.seeded(0, 2, training=True)
        mode.step = 100
        terms = task.phases[0].loss(networks, batch, mode).values()
        statistics = [weights_of(network, nnx.BatchStat) for network in networks.values()]
        return sum(term.weight * term.total / term.size for term in terms), statistics

    sizes = task.training.sizes([0, 1])
    tight = task.training.batch([0, 1], sizes)
    loose = task.training.batch([0, 1], {key: size * 4 // 3 for key, size in sizes.items()})
    for key in sizes:
        for row, length in zip(loose[key], loose[f"{key}_length"], strict=True):
            row[length:] = 5
    results = map(jax.jit(jax.value_and_grad(loss, has_aux=True)), [weights] * 2, [tight, loose])
    for a, b in zip(*map(jax.tree.leaves, results), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5 + 1e-3 * np.abs(b).max())
