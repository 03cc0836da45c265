"""Phases that join late or take batches of their own, on a task that counts what it sees."""

import dataclasses
import functools
import json
import re

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import jaxtts
from jaxtts.training import run
from jaxtts.training.checkpoints import Checkpoints
from tests.support import metrics
from tests.training import line


class Tally(nnx.Module):
    def __init__(self):
        self.value = nnx.Param(jnp.zeros(()))
        self.seen = nnx.BatchStat(jnp.zeros(12))


def tally_task(own_batches=0, late_loss=1.0):
    def loss_of(name):
        def loss(networks, batch, mode):
            network, joined = networks[name], "late" in networks
            network.seen[...] += jnp.zeros(12).at[batch["index"]].add(1)
            terms = {name: jaxtts.Term(-network.value[...], 1)}
            return terms | ({"joined": jaxtts.Term(late_loss, 1)} if joined else {})

        return loss

    phases = [
        jaxtts.Phase(loss_of("early"), {"early": optax.sgd(1.0)}),
        jaxtts.Phase(loss_of("late"), {"late": optax.sgd(1.0)}, late=True, own_batches=own_batches),
    ]
    examples = jaxtts.Examples(list("abcdefghijkl"), lambda index: {})
    return jaxtts.Task({"early": Tally(), "late": Tally()}, phases, examples, examples)


config = functools.partial(line.config, learning_rate=0.01)


def steps_taken(folder, step):
    arrays = Checkpoints(folder).restore(step)
    return [round(float(arrays[f"weights/{name}/value"]) * 100) for name in ("early", "late")]


@pytest.mark.parametrize("when", [{"join_step": 6}, {"join_share": 0.3}])
def test_a_late_phase_joins_at_its_step_whose_checkpoint_is_kept(tmp_path, when):
    task = tally_task(late_loss=500.0)  # A new term is no explosion.
    jaxtts.train(task, config(steps=20, save_every=7, keep_last=1, **when), tmp_path)
    assert Checkpoints(tmp_path).steps() == [6, 20]
    assert (steps_taken(tmp_path, 6), steps_taken(tmp_path, 20)) == ([6, 0], [20, 14])
    assert min(metrics(tmp_path, "train/joined")) == 7 and 6 in metrics(tmp_path, "validation/loss")
    if "join_share" in when:  # A longer run would have joined later.
        jaxtts.train(task, config(steps=30, **when), tmp_path)
        assert steps_taken(tmp_path, 30) == [30, 24]
        jaxtts.train(task, config(steps=110, **when), tmp_path / "on", continue_from=tmp_path)
        assert steps_taken(tmp_path / "on", 110) == [110, 104]


def test_with_minutes_it_joins_by_the_clock_and_anneals_only_after(tmp_path, monkeypatch):
    line.fake_clock(monkeypatch, lambda first, steps: steps * (3 if first >= 120 else 1))
    settings = config(steps=None, minutes=4, join_share=0.5, anneal=0.9)
    last = jaxtts.train(tally_task(), settings, tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["joined_at"] == 120
    assert 155 <= last <= 160
    rates = metrics(tmp_path, "train/learning_rate")
    assert rates[120] == pytest.approx(0.01) and rates[last] < 0.002


def test_each_repeat_has_a_batch_of_its_own(tmp_path):
    jaxtts.train(tally_task(own_batches=2), config(steps=1), tmp_path)
    arrays = Checkpoints(tmp_path).restore(1)
    early, late = (arrays[f"weights/{name}/seen"] for name in ("early", "late"))
    assert (early.sum(), late.sum(), steps_taken(tmp_path, 1)) == (4, 8, [1, 2])
    np.testing.assert_array_equal(early + late, 1)


def test_a_phase_differentiates_only_its_networks_and_a_bad_one_takes_back_the_step(tmp_path):
    def early(networks, batch, mode):  # A callback has no gradient, and asking for one would raise.
        other = networks["late"].value[...]
        opaque = jax.pure_callback(np.abs, other, other, vmap_method="sequential")
        return {"early": jaxtts.Term(opaque - networks["early"].value[...], 1)}

    def late(networks, batch, mode):
        value = networks["late"].value[...]
        return {"late": jaxtts.Term(jnp.where(mode.step == 1, jnp.nan, -value), 1)}

    phases = [jaxtts.Phase(loss, {loss.__name__: optax.sgd(1.0)}) for loss in (early, late)]
    jaxtts.train(dataclasses.replace(tally_task(), phases=phases), config(steps=3), tmp_path)
    assert steps_taken(tmp_path, 3) == [2, 2]


def test_the_rate_falls_after_each_epoch(tmp_path):
    jaxtts.train(tally_task(), config(steps=7, steps_per_update=1, epoch_decay=0.5), tmp_path)
    rates = list(metrics(tmp_path, "train/learning_rate").values())
    assert rates == pytest.approx([0.01] * 3 + [0.005] * 3 + [0.0025])


def test_a_resume_warns_of_other_code_and_needs_no_git(tmp_path, monkeypatch, caplog):
    jaxtts.train(tally_task(), config(steps=1), tmp_path)
    record = run.Run.load(tmp_path)
    record.starts[0]["revision"] = "abc"
    for revision in ("abc", "def", None, None):
        monkeypatch.setattr(run, "_revision", lambda revision=revision: revision)
        record.begin(1, config())
    changes = re.findall(r"code has changed from (\S+) to (\S+)", caplog.text)
    assert changes == [("abc", "def"), ("def", run.VERSION)]
