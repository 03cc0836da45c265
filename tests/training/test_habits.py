"""What an accelerator needs: precision, accumulation, rematerialisation, and a view of its pace."""

import dataclasses
import functools
import re
import time

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import tensorflow as tf
from flax import nnx
from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

import jaxtts
from benchmarks.lowering import lowered_for_tpu
from jaxtts.layers import BatchNorm, Conv, length_mask
from jaxtts.layers.conv import dense
from jaxtts.layers.remat import recomputable
from jaxtts.training import loop
from jaxtts.training.checkpoints import Checkpoints
from tests.support import ROOT, metrics
from tests.training.line import config, line_task

LENGTHS = [2 + 3 * index for index in range(16)]
WAVES = np.random.RandomState(0).normal(size=(16, 50, 3)).astype(np.float32)


class Network(nnx.Module):
    def __init__(self, has_norm):
        self.conv = Conv(3, 8, 3, bias=False, rngs=nnx.Rngs(0))
        self.norm = BatchNorm(8) if has_norm else None
        self.out = dense(8, 3, rngs=nnx.Rngs(1))

    @recomputable
    def __call__(self, x, mask, mode):
        x = self.conv(x, mask)
        return self.out(mode.dropout(jnp.tanh(self.norm(x, mask, mode) if self.norm else x), 0.3))


def ragged_task(has_norm=False):
    """Rows differ in length, and are varied at random, so a mean of means would show."""

    def loss(networks, batch, mode):
        mask = length_mask(batch["x_length"], batch["x"].shape[1])
        error = jnp.square(networks["net"](batch["x"], mask, mode) - batch["x"]).mean(axis=-1)
        return {"error": jaxtts.Term.mean(error, mask)}

    examples = jaxtts.Examples(
        list(map(str, range(16))),
        lambda index: {"x": WAVES[index, : LENGTHS[index]]},
        {"x": LENGTHS},
        lambda index, random: {"x": WAVES[index, : LENGTHS[index]] * np.float32(random.rand())},
    )
    phases = [jaxtts.Phase(loss, {"net": optax.sgd(1.0, 0.5)})]
    return jaxtts.Task({"net": Network(has_norm)}, phases, examples, examples)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Gives the last checkpoint of a run with these settings, and its losses."""

    @functools.cache
    def train(has_norm=False, **changes):
        folder = tmp_path_factory.mktemp("run")
        jaxtts.train(ragged_task(has_norm), config(steps=8, batch_size=8, **changes), folder)
        return Checkpoints(folder).restore(8), metrics(folder, "train/loss")

    return train


@pytest.mark.parametrize(
    ("change", "has_norm"), [({"accumulate": 4}, False), ({"remat": True}, True)]
)
def test_accumulation_and_rematerialisation_change_no_result(trained, change, has_norm):
    (plain, plain_losses), (arrays, losses) = trained(has_norm), trained(has_norm, **change)
    for name in plain:
        np.testing.assert_allclose(arrays[name], plain[name], atol=2e-6, err_msg=name)
    assert losses == pytest.approx(plain_losses, rel=1e-5)


def test_each_part_of_a_batch_updates_the_statistics(trained):
    assert trained(True, accumulate=2)[0]["weights/net/norm/updates"] == 16
    with pytest.raises(jaxtts.InputError, match=r"8 in 3 parts \(--accumulate\).* 6 or 9"):
        trained(accumulate=3)


def test_bfloat16_rounds_the_products_and_keeps_the_state_in_float32(trained):
    plain, half = trained(True)[0], trained(True, precision="bfloat16")[0]
    assert {name: x.dtype for name, x in half.items()} == {n: x.dtype for n, x in plain.items()}
    name = "weights/net/conv/kernel"
    assert 1e-5 < np.abs(half[name] - plain[name]).max() < 1e-2


@pytest.mark.parametrize(("precision", "operands"), [("bfloat16", "bf16"), ("float32", "f32")])
def test_a_tpu_gets_operands_of_the_precision_that_was_asked_for(precision, operands):
    text = lowered_for_tpu(ragged_task(), config(precision=precision)).mlir_module()
    for operation in ("convolution", "dot_general"):
        lines = re.findall(rf"stablehlo\.{operation}.*", text)
        lines = [line for line in lines if "-> tensor<f32>" not in line]  # The guard's norms.
        assert set(re.findall(r"x(b?f\d+)>", "".join(lines))) == {operands}
        assert all(("HIGHEST" in line) == (precision == "float32") for line in lines)


def test_each_bucket_compiles_once_and_an_update_takes_no_batch_from_the_host(
    tmp_path, monkeypatch
):
    shapes, scan, call = [], loop.Update._scan, loop.Update.__call__

    def tracing(self, state, batches, plan):
        shapes.append(batches.arrays["x"].shape)
        return scan(self, state, batches, plan)

    def checking(self, state, first, batches, rates):
        assert all(isinstance(x, jax.Array) for x in jax.tree.leaves((state, batches)))
        return call(self, state, first, batches, rates)

    monkeypatch.setattr(loop.Update, "_scan", tracing)
    monkeypatch.setattr(loop.Update, "__call__", checking)
    jaxtts.train(ragged_task(), config(steps=93, batch_size=2, save_every=37), tmp_path)
    assert sorted(shape[-2] for shape in shapes) == [LENGTHS[7], LENGTHS[15]]


def test_the_log_shows_the_pace_the_wait_and_the_padding(tmp_path):
    task = ragged_task()

    def slowly(index, random):
        time.sleep(0.005)
        return task.training.load(index)

    slow = dataclasses.replace(task, training=dataclasses.replace(task.training, vary=slowly))
    jaxtts.train(slow, config(steps=48, batch_size=16, log_every=24), tmp_path)
    padding, wait, pace = (
        metrics(tmp_path, f"train/{name}")[48]
        for name in ("padding_share", "input_wait_share", "steps_per_second")
    )
    assert padding == pytest.approx(1 - np.mean(LENGTHS) / max(LENGTHS))
    assert 0.5 < wait <= 1 and pace > 0


def test_tensorboard_reads_the_events_and_profile_writes_a_trace(tmp_path):
    jaxtts.train(line_task(), config(steps=12, profile=True), tmp_path)
    (trace,) = (tmp_path / "tensorboard" / "plugins" / "profile").glob("*/*.xplane.pb")
    space = XSpace.FromString(trace.read_bytes())
    assert "/host:CPU" in [plane.name for plane in space.planes]
    assert trace.name == "host.xplane.pb" and set("".join(space.hostnames)) <= {"_"}
    assert str(ROOT).encode() not in trace.read_bytes()
    (path,) = (tmp_path / "tensorboard").glob("events.*")
    events = map(
        tf.compat.v1.Event.FromString, tf.data.TFRecordDataset(str(path)).as_numpy_iterator()
    )
    losses = {
        e.step: v.simple_value for e in events for v in e.summary.value if v.tag == "train/loss"
    }
    assert losses == pytest.approx(metrics(tmp_path, "train/loss"))
