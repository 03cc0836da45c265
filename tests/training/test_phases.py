"""Phases that join late or take batches of their own, on a task that counts what it sees."""

import dataclasses
import json

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import jaxtts
from jaxtts.training import loop, run
from jaxtts.training.checkpoints import Checkpoints
from tests.support import metrics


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


def config(**changes):
    defaults = {"batch_size": 4, "learning_rate": 0.01, "steps_per_update": 4, "log_every": 1}
    return jaxtts.TrainConfig(**defaults | changes)


def steps_taken(folder, step):
    found = Checkpoints(folder).restore(step)
    return [round(float(found[f"weights/{name}/value"]) * 100) for name in ("early", "late")]


@pytest.mark.parametrize("when", [{"join_step": 6}, {"join_share": 0.3}])
def test_a_late_phase_joins_at_its_step_whose_checkpoint_is_kept(tmp_path, when):
    task = tally_task(late_loss=500.0)  # A new term is no explosion.
    jaxtts.train(task, config(steps=20, save_every=1, keep_last=1, **when), tmp_path)
    assert Checkpoints(tmp_path).steps() == [6, 20]
    assert (steps_taken(tmp_path, 6), steps_taken(tmp_path, 20)) == ([6, 0], [20, 14])
    assert min(metrics(tmp_path, "train/joined")) == 7 and 6 in metrics(tmp_path, "validation/loss")
    jaxtts.train(task, config(steps=100, **when), tmp_path)
    assert steps_taken(tmp_path, 100) == [100, 94]
    jaxtts.train(task, config(steps=400, **when), tmp_path / "on", continue_from=tmp_path)
    assert steps_taken(tmp_path / "on", 400) == [400, 394]


def test_with_minutes_it_joins_by_the_clock_and_anneals_only_after(tmp_path, monkeypatch):
    now, update = [0.0], loop.Update.__call__

    def timed(self, state, first, batches, rates):
        now[0] += len(rates) * (3 if first >= 120 else 1)
        return update(self, state, first, batches, rates)

    monkeypatch.setattr(loop.Update, "__call__", timed)
    monkeypatch.setattr(loop.time, "monotonic", lambda: now[0])
    settings = config(steps=None, minutes=4, join_share=0.5, anneal=0.9)
    last = jaxtts.train(tally_task(), settings, tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["joined_at"] == 120
    assert 155 <= last <= 160
    rates = metrics(tmp_path, "train/learning_rate")
    assert rates[120] == pytest.approx(0.01) and rates[last] < 0.002


def test_each_repeat_has_a_batch_of_its_own(tmp_path):
    jaxtts.train(tally_task(own_batches=2), config(steps=1), tmp_path)
    found = Checkpoints(tmp_path).restore(1)
    early, late = (found[f"weights/{name}/seen"] for name in ("early", "late"))
    assert (early.sum(), late.sum(), steps_taken(tmp_path, 1)) == (4, 8, [1, 2])
    np.testing.assert_array_equal(early + late, 1)


def test_a_bad_late_phase_takes_back_the_whole_step(tmp_path):
    task = tally_task()

    def spoiled(networks, batch, mode):
        value = networks["late"].value[...]
        return {"late": jaxtts.Term(jnp.where(mode.step == 1, jnp.nan, -value), 1)}

    phases = [task.phases[0], dataclasses.replace(task.phases[1], loss=spoiled)]
    jaxtts.train(dataclasses.replace(task, phases=phases), config(steps=3), tmp_path)
    assert steps_taken(tmp_path, 3) == [2, 2]


def test_a_phase_differentiates_only_its_own_networks(tmp_path):
    def loss(networks, batch, mode):  # A callback has no gradient, and asking for one would raise.
        other = networks["late"].value[...]
        return {
            "early": jaxtts.Term(
                jax.pure_callback(np.abs, other, other, vmap_method="sequential")
                - networks["early"].value[...],
                1,
            )
        }

    task = tally_task()
    phases = [dataclasses.replace(task.phases[0], loss=loss), task.phases[1]]
    jaxtts.train(dataclasses.replace(task, phases=phases), config(steps=2), tmp_path)
    assert steps_taken(tmp_path, 2) == [2, 2]


def test_the_rate_falls_after_each_epoch(tmp_path):
    jaxtts.train(tally_task(), config(steps=7, steps_per_update=1, epoch_decay=0.5), tmp_path)
    rates = list(metrics(tmp_path, "train/learning_rate").values())
    assert rates == pytest.approx([0.01] * 3 + [0.005] * 3 + [0.0025])


def test_a_resume_warns_of_other_code_and_needs_no_git(tmp_path, monkeypatch, caplog):
    for steps, revision in enumerate(["abc", "abc", "def", None, None], start=1):
        monkeypatch.setattr(run, "_revision", lambda revision=revision: revision)
        jaxtts.train(tally_task(), config(steps=steps), tmp_path)
    warnings = [message for message in caplog.messages if "code has changed" in message]
    assert [message.split()[5:8:2] for message in warnings] == [
        ["abc", "def"],
        ["def", run.VERSION],
    ]
