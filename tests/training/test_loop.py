"""The loop, on a task of its own."""

import dataclasses
import json
import shutil

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import jaxtts
from jaxtts.bundle.bundle import Bundle
from jaxtts.training.checkpoints import Checkpoints
from jaxtts.training.sources import open_model
from tests.support import metrics
from tests.training.line import SLOPE, X, config, fake_clock, kernel, line_task


def test_it_learns_and_stops_at_the_exact_step(tmp_path, caplog):
    assert jaxtts.train(line_task(), config(steps=203, log_every=50, anneal=0.5), tmp_path) == 203
    np.testing.assert_allclose(
        Bundle.load(tmp_path / "bundle").weights["kernel"][:, 0], SLOPE, 1e-2
    )
    assert list(metrics(tmp_path, "train/error")) == [52, 100, 152, 200, 203]  # On crossing.
    assert list(metrics(tmp_path, "validation/error")) == [0, 203]
    assert Checkpoints(tmp_path).restore(203)["moments/0/line/0/count"] == 203
    assert "on 1 cpu device" in caplog.text


def test_the_last_few_every_kth_and_the_best_are_kept_and_each_exports(tmp_path):
    task = line_task(spoil=lambda error, step: jnp.where(step < 15, error, -error))
    keep = {"validate_every": 5, "save_every": 10, "keep_every": 40, "keep_last": 2}
    jaxtts.train(task, config(steps=70, explosion=1e6, **keep), tmp_path)
    errors = metrics(tmp_path, "validation/loss")
    best = min(errors, key=errors.get)
    assert 0 < best < 40 and Checkpoints(tmp_path).steps() == [best, 40, 60, 70]
    for name, step in [("best", best), ("40", 40)]:
        model = open_model(tmp_path / "checkpoints" / name).bundle.weights
        error = np.mean((X @ model["kernel"][:, 0] + model["bias"] - X @ SLOPE) ** 2)
        assert error == pytest.approx(errors[step], rel=1e-4)
    with pytest.raises(jaxtts.InputError, match=f"Choose from: {best}, 40, 60, 70, best"):
        open_model(tmp_path / "checkpoints" / "50")


def test_a_bad_step_never_reaches_the_weights(tmp_path, caplog):
    def spoil(error, step):
        """Step 2's loss is NaN, step 3's explodes, and in step 4 only the gradient is NaN."""
        error *= jnp.select([step == 1, step == 2], [jnp.nan, 1e5], 1)
        return error + jnp.sqrt(error * 0 + (step != 3)) - (step != 3)

    jaxtts.train(line_task(spoil), config(steps=5, save_every=1, keep_last=9), tmp_path)
    before, skipped, after = (Checkpoints(tmp_path).restore(step) for step in (1, 4, 5))
    changed = {name for name in before if not np.array_equal(before[name], skipped[name])}
    assert changed == {"skips", "skips_in_a_row"}
    assert (after["weights/line/kernel"] != skipped["weights/line/kernel"]).all()
    assert metrics(tmp_path, "train/skipped_steps")[5] == 3
    assert all(f"Skipped step {step}" in caplog.text for step in (2, 3, 4))


def test_several_bad_steps_in_a_row_stop_the_run(tmp_path):
    task = line_task(spoil=lambda error, step: error * jnp.where(step >= 6, jnp.inf, 1))
    with pytest.raises(
        jaxtts.TrainingError, match=r"3 times in a row up to step 9.*checkpoints/5\."
    ):
        jaxtts.train(task, config(steps=50, max_skips=3, save_every=5), tmp_path)
    assert np.isfinite(kernel(tmp_path)).all() and not (tmp_path / "bundle").exists()
    assert jaxtts.train(line_task(), config(steps=12), tmp_path) == 12


@pytest.mark.parametrize("steps", [3, 50])
def test_weights_that_one_long_step_ruined_are_neither_kept_nor_exported(tmp_path, steps):
    with pytest.raises(jaxtts.TrainingError, match=r"last good checkpoint is .*checkpoints/0\."):
        jaxtts.train(line_task(), config(steps=steps, learning_rate=1e9, save_every=1), tmp_path)
    assert Checkpoints(tmp_path).steps() == [0] and not (tmp_path / "bundle").exists()
    if steps == 50:
        jaxtts.train(line_task(), config(steps=150, anneal=0.5), tmp_path)
        np.testing.assert_allclose(kernel(tmp_path), SLOPE, rtol=0.05)


def test_a_used_folder_finishes_goes_on_or_refuses(tmp_path, caplog):
    jaxtts.train(line_task(), config(steps=4), tmp_path)
    assert jaxtts.train(line_task(), config(steps=4), tmp_path) == 4
    assert "is finished at step 4" in caplog.text
    assert jaxtts.train(line_task(), config(steps=8, learning_rate=0.5), tmp_path) == 8
    assert metrics(tmp_path, "train/learning_rate") == {4: 0.1, 8: 0.5}
    recorded = json.loads((tmp_path / "run.json").read_text())["starts"][-1]["changes"]
    assert recorded == ["steps is 8 against 4", "learning_rate is 0.5 against 0.1"]
    with pytest.raises(jaxtts.InputError, match="the data is new against"):
        jaxtts.train(line_task(data="new"), config(steps=12), tmp_path)
    with pytest.raises(jaxtts.InputError, match=r"has shape \(1,\), not \(2,\)"):
        jaxtts.train(line_task(width=2), config(steps=12), tmp_path)
    shutil.rmtree(tmp_path / "checkpoints")
    with pytest.raises(jaxtts.InputError, match="no checkpoints, so it cannot resume"):
        jaxtts.train(line_task(), config(steps=12), tmp_path)


def test_init_takes_weights_alone_and_continue_from_takes_everything(tmp_path):
    old, task = tmp_path / "old", line_task()
    jaxtts.train(task, config(steps=8, save_every=4), old)
    jaxtts.train(task, config(steps=8), tmp_path / "on", continue_from=old / "checkpoints" / "4")
    np.testing.assert_array_equal(kernel(tmp_path / "on"), kernel(old))
    jaxtts.train(task, config(steps=1), tmp_path / "new", init=old / "bundle")
    start = Checkpoints(tmp_path / "new").restore(0)
    np.testing.assert_array_equal(start["weights/line/kernel"][:, 0], kernel(old))
    assert not start["moments/0/line/0/mu/kernel"].any()
    with pytest.raises(jaxtts.InputError, match="holds no optimiser moments"):
        jaxtts.train(task, config(steps=9), tmp_path / "x", continue_from=old / "bundle")


def test_phases_run_in_order_and_move_only_their_own_networks(tmp_path):
    def towards(name, target):
        def loss(networks, batch, mode):
            gap = networks[name].bias[...] - target(networks)
            return {name: jaxtts.Term(jnp.square(gap).sum() / 2, 1)}

        return jaxtts.Phase(loss, {name: optax.sgd(1.0)})

    phases = [towards("a", lambda _: 5.0), towards("b", lambda nets: nets["a"].bias[...] + 1)]
    networks = {name: nnx.Linear(1, 1, rngs=nnx.Rngs(0)) for name in "ab"}
    task = dataclasses.replace(line_task(), networks=networks, phases=phases)
    jaxtts.train(task, config(steps=1, learning_rate=1.0), tmp_path)
    arrays = Checkpoints(tmp_path).restore(1)
    assert (arrays["weights/a/bias"], arrays["weights/b/bias"]) == (5, 6)


def test_minutes_become_a_plan_that_ends_on_time_when_the_machine_slows(tmp_path, monkeypatch):
    def seconds(first, steps):
        return steps * (0.2 if first < 100 else 0.4) + 5 * (first == 0)

    clock = fake_clock(monkeypatch, seconds)
    settings = config(steps=None, minutes=1.5, anneal=0.5)
    last = jaxtts.train(line_task(), settings, tmp_path)
    plans = json.loads((tmp_path / "run.json").read_text())["plans"]
    assert 85 < clock.now <= 90 and plans[0]["steps"] > plans[-1]["steps"] == last
    assert metrics(tmp_path, "train/learning_rate")[last] < 0.005
    assert jaxtts.train(line_task(), settings, tmp_path) == last
    assert jaxtts.train(line_task(), dataclasses.replace(settings, minutes=2), tmp_path) > last + 50


def test_a_run_with_minutes_resumes_on_its_recorded_plan(tmp_path):
    settings = config(steps=None, minutes=600, anneal=0.5)
    jaxtts.train(line_task(), dataclasses.replace(settings, steps=8), tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    record |= {"plans": [{"from_step": 4, "steps": 12}], "finished_at": None}
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert jaxtts.train(line_task(), settings, tmp_path) == 12
    assert metrics(tmp_path, "train/learning_rate")[12] == pytest.approx(0.1 * 2.5 / 6)


def test_the_schedule_warms_up_halves_and_anneals():
    settings = config(learning_rate=1, warmup_steps=3, half_life_steps=50, anneal=0.2)
    rates = [settings.rate(step, 100) for step in (0, 3, 49, 50, 80, 90)]
    assert rates == [0.25, 1, 1, 0.5, 0.5, 0.25]
