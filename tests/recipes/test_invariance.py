"""What must not change a result, with dropout and batch norm on.

Each recipe shows this of its own losses. The loop is shared, so only a few are trained here.
"""

import gc
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np
import pytest
from flax import nnx

from jaxtts.audio.mel import excerpt_length
from jaxtts.bundle.arrays import strip_prefix
from jaxtts.bundle.networks import get_weights
from jaxtts.cli.main import main
from jaxtts.layers import Mode
from jaxtts.recipes.catalog import all_recipes, configure, find_recipe, make_training_data
from jaxtts.training import devices
from jaxtts.training.checkpoints import Checkpoints
from jaxtts.training.step import networks_with
from tests.support import TINY, assert_same_checkpoint, flags, metrics

# MelGAN has no padding, and is divided among real devices below.
PRESETS = [(name, "small") for name in all_recipes() if name != "melgan"]
# With the tiny sizes, only these paper presets are another network than the small one.
PRESETS += [(name, "paper") for name in ("dvae", "gpt", "pitch", "tacotron")]


@pytest.mark.parametrize(("name", "preset"), PRESETS)
def test_padding_and_dividing_the_batch_change_no_loss_or_statistic(name, preset, request):
    recipe, data = find_recipe(name), request.getfixturevalue("coded" if name == "gpt" else "data")
    task = recipe.task(configure(recipe, preset, TINY[name]), make_training_data(data))
    random = np.random.RandomState(0)
    weights = jax.tree.map(  # Fresh biases are zero, and would hide a leak.
        lambda x: np.asarray(x) + random.uniform(0, 0.1, x.shape).astype(x.dtype),
        {key: get_weights(network) for key, network in task.networks.items()},
    )

    def on_one_device(weights, batch, keys):
        networks, sums = networks_with(task, weights), {}
        mode = Mode(keys, training=True, step=100, _axis=devices.AXIS)
        for phase in task.phases:
            for key, term in phase.loss(networks, batch, mode).items():
                if key not in ("usage", "perplexity"):  # These describe the codebook, not a batch.
                    sums[key] = mode.total((term.total, term.size))
        return sums, {key: get_weights(net, nnx.BatchStat) for key, net in networks.items()}

    def divided(batch, count):
        """`vmap` stands in for `count` devices."""
        shares = jax.tree.map(
            lambda x: x.reshape(count, 2 // count, *x.shape[1:]), (batch, Mode.seeded(0, 2).keys)
        )
        on_all = jax.vmap(on_one_device, (None, 0, 0), axis_name=devices.AXIS)
        return jax.tree.leaves_with_path(jax.jit(on_all)(weights, *shares))

    sizes = task.training.sizes([0, 1])
    tight = task.training.batch([0, 1], sizes, seed=(0, 0))
    if name in ("hifigan", "source-filter"):  # Their segments all have one length.
        sizes, loose = {}, tight
    else:
        more = {key: size * 4 // 3 for key, size in sizes.items()}
        if "hz" in more:
            more["wave"] = excerpt_length(more["hz"], task.card.audio)
        loose = task.training.batch([0, 1], more, seed=(0, 0))
    for key in sizes:
        if name != "pitch":  # Its random changes fill the padded length.
            np.testing.assert_allclose(loose[key][:, : sizes[key]], tight[key], atol=1e-5)
        loose[key][:, : sizes[key]] = tight[key]
        for row, length in zip(loose[key], loose[f"{key}_length"], strict=True):
            row[length:] = 5
    for (path, whole), (_, halves) in zip(divided(tight, 1), divided(loose, 2), strict=True):
        whole, halves = np.asarray(whole), np.asarray(halves)
        assert np.abs(halves - whole).max() <= 1e-6 + 1e-4 * np.abs(whole).max(), path


def rms(array):
    return np.sqrt(np.mean(np.square(array)))


def assert_same_run(run, wanted, last, atol, rel):
    """Within rounding: the weights, the batch statistics, and the losses of the last steps."""
    first, ours, theirs = (
        strip_prefix("weights/", Checkpoints(folder).restore(step))
        for folder, step in [(wanted, 0), (run, last), (wanted, last)]
    )
    for network in {key.partition("/")[0] for key in first}:
        moves = (rms(first[k] - theirs[k]) for k in first if k.startswith(network))
        assert max(moves) > 10 * atol
    for key in theirs:
        # Not weight by weight: Adam magnifies a unit that rounding tips over a ReLU's corner.
        assert rms(ours[key] - theirs[key]) <= atol + 1e-5 * rms(theirs[key]), key
    found, validation = (metrics(folder, "validation/loss") for folder in (run, wanted))
    both = found.keys() & validation.keys()
    assert len(both) > 1 and all(found[s] == pytest.approx(validation[s], rel=1e-4) for s in both)
    for figure in ("train/loss", "train/gradient_norm"):
        steps = [metrics(wanted, figure)[step] for step in range(5, last + 1)]
        assert metrics(run, figure)[last] == pytest.approx(np.mean(steps), rel=rel)


@pytest.fixture(scope="module")
def four_devices():
    """A process of its own, since the number of devices is fixed when JAX starts."""
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, gc.set_threshold, gc.get_threshold()) as process:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JAX_NUM_CPU_DEVICES", "4")
            assert process.submit(devices.describe).result() == "4 cpu devices"
        yield process


# Between them: a late phase with its own batches, running statistics, and a codebook.
# Once a discriminator joins, at step 4, rounding grows about tenfold in each step.
@pytest.mark.parametrize(
    ("name", "last", "atol", "rel"),
    [
        pytest.param("melgan", 6, 3e-4, 3e-3, marks=[pytest.mark.slow, pytest.mark.long]),
        ("dvae", 8, 3e-5, 1e-4),
    ],
)
def test_four_devices_and_four_steps_an_update_equal_one_of_each(
    name, last, atol, rel, four_devices, data, runs, tmp_path
):
    wanted = runs(name)
    settings = flags(TINY[name] | {"steps": last, "steps_per_update": 4, "out": tmp_path})
    four_devices.submit(main, ["train", name, str(data.folder), *settings]).result()
    assert_same_run(tmp_path, wanted, last, atol, rel)


def test_stopping_and_resuming_equals_not_stopping_bit_for_bit(cli, data, runs, tmp_path):
    whole = runs("melgan")
    run = shutil.copytree(whole, tmp_path / "moved", ignore=lambda *_: ["8", "bundle"])
    assert "resumed from step 6" in cli("train", "melgan", data.folder, "--out", run).err
    assert_same_checkpoint(run, whole, 8)
    assert metrics(run, "train/loss") == metrics(whole, "train/loss")
