"""A converted checkpoint carries on as torch would have."""

import dataclasses

import jax
import numpy as np
import optax
import pytest
import torch

from jaxtts.legacy.checkpoint import to_ours
from jaxtts.recipes import catalog
from jaxtts.training.sources import continue_state
from jaxtts.training.step import first_state
from tests.legacy.originals import LAYOUTS, checkpoint, content, save
from tests.support import metrics

_BUFFERS = "running_mean", "running_var", "num_batches_tracked", "weight_u"


def parameters(state):
    """In the state dict's order, which is the original module's."""
    return {
        key: tensor.requires_grad_()
        for key, tensor in state.items()
        if not key.endswith(_BUFFERS) and not (key.endswith("weight_v") and tensor.ndim == 1)
    }


def step(optimizer, tensors, seed):
    """Small enough that clipping leaves them alone."""
    generator = torch.Generator().manual_seed(seed)
    for tensor in tensors:
        tensor.grad = 1e-4 * (torch.rand(tensor.shape, generator=generator) + 0.2 * (-1) ** seed)
    optimizer.step()


@pytest.fixture
def start(cli, data, tmp_path, monkeypatch):
    """Converts a file, and gives what `train --continue-from` would begin its loop with."""

    def call(path, kind, *flags):
        arguments = []
        monkeypatch.setattr(catalog, "run_task", lambda *parts: arguments.extend(parts))
        assert cli("convert", path, "--out", tmp_path / "b", *flags).code == 0
        words = "train", kind, data.folder, "-o", tmp_path / "run"
        assert cli(*words, "--continue-from", tmp_path / "b").code == 0
        task, settings, _, saved = arguments[:4]
        return task, settings, saved, continue_state(saved, task, first_state(task))

    return call


CASES = {
    "aligner": ("toucan_aligner", torch.optim.RAdam, {"lr": 3e-4}),
    "melgan": ("melgan", torch.optim.Adam, {"lr": 3e-4, "betas": (0.5, 0.9)}),
    "hifigan": ("hifigan_v2", torch.optim.AdamW, {"lr": 1.5e-4, "betas": (0.8, 0.99)}),
}
OPTIMIZERS = {
    "aligner": {"aligner": ("optimizer", ["asr_model"]), "tts": ("tts_optimizer", ["tts_model"])},
    "melgan": {"generator": ("optim_g", ["model_g"]), "discriminator": ("optim_d", ["model_d"])},
    "hifigan": {
        "generator": ("optim_g", ["generator"]),
        "discriminator": ("optim_d", ["msd", "mpd"]),
    },
}


@pytest.mark.parametrize(
    ("kind", "updates"),
    [
        ("aligner", 3000),
        pytest.param("aligner", 2, marks=pytest.mark.slow),
        pytest.param("melgan", 20_000, marks=pytest.mark.slow),
        pytest.param("hifigan", 5000, marks=[pytest.mark.slow, pytest.mark.long]),
    ],
)
def test_one_update_from_non_zero_moments_equals_torchs(kind, updates, start, tmp_path):
    name, optimizer_class, options = CASES[kind]
    held = content(name) | (content("hifigan_discriminators") if kind == "hifigan" else {})
    theirs = {}
    for network, (key, parts) in OPTIMIZERS[kind].items():
        named = {(part, k): x for part in parts for k, x in parameters(held[part]).items()}
        optimizer = optimizer_class(named.values(), **options)
        for seed in (0, 1):
            step(optimizer, named.values(), seed)
        for state in optimizer.state.values():
            state["step"].fill_(updates)
        held[key], theirs[network] = optimizer.state_dict(), (optimizer, named)
    if kind == "melgan":  # As torch wrote it before 1.6: by address, and with plain counts.
        stored = held["optim_g"]
        stored["state"] = {9**12 - n: s | {"step": updates} for n, s in stored["state"].items()}
        stored["param_groups"][0]["params"] = list(stored["state"])
    if kind == "hifigan":
        generator = {"generator": held.pop("generator")}
        save("hifigan_discriminators", held, tmp_path)
        held = generator

    flags = ["--phones=v2.1"] * (kind == "aligner")
    task, settings, saved, state = start(save(name, held, tmp_path), kind, *flags)
    assert saved.step == {"aligner": 3000, "melgan": 20_000, "hifigan": 5000}[kind]
    rate = settings.rate(saved.step, settings.steps)
    assert rate == pytest.approx(options["lr"])
    for phase, moments in zip(task.phases, state.moments, strict=True):
        for network, ours in phase.optimizers.items():
            optimizer, named = theirs[network]
            names = {(p, e.theirs): e.ours for p, layout in LAYOUTS.items() for e in layout}
            weights = {k: state.weights[network][k] for k in optax.tree.get(moments[network], "mu")}

            def converted(of, weights=weights, named=named, names=names):
                arrays = {names[key]: of(x).detach().numpy() for key, x in named.items()}
                return {
                    k: to_ours(arrays[k], x.shape) if k in arrays else 0 * x
                    for k, x in weights.items()
                }

            step(optimizer, named.values(), 2)
            changes, _ = jax.jit(ours.update)(
                converted(lambda x: x.grad), moments[network], weights
            )
            after = converted(lambda x: x)
            for key in (names[key] for key in named):
                wanted, rounding = after[key] - weights[key], np.spacing(np.abs(after[key]).max())
                assert np.abs(wanted).max() > 0 or updates < 5
                np.testing.assert_allclose(
                    rate * np.asarray(changes[key]),
                    wanted,
                    rtol=2e-3,
                    atol=2 * rounding,
                    err_msg=key,
                )


def test_what_the_file_lacks_is_named(start, tmp_path, capsys):
    held = content("toucan_aligner")
    _, settings, _, _ = start(save("toucan_aligner", held, tmp_path), "aligner", "--phones=v2.4")
    assert (
        "fresh: tts/speakers/embedding, the moments of aligner, the moments of tts"
        in capsys.readouterr().err
    )
    assert dataclasses.replace(settings.model, phones=None) == type(settings.model)()
    bare = save("toucan_aligner", {"asr_model": held["asr_model"], "step_counter": 7}, tmp_path)
    task, _, saved, _ = start(bare, "aligner", "--phones=v2.4")
    assert (list(task.networks), saved.step) == (["aligner"], 7)


@pytest.mark.slow
def test_training_goes_on_from_the_file_itself_at_its_step(cli, data, tmp_path):
    path, run = checkpoint("toucan_aligner", tmp_path), tmp_path / "run"
    words = "train", "aligner", data.folder, "-o", run, "--batch_size=1", "--buckets=1"
    done = cli(*words, "--continue-from", path, "--model.phones=v2.1", "--steps=3002")
    assert done.code == 0 and "Continuing from step 3000" in done.err
    assert list(metrics(run, "validation/ctc")) == [3000, 3002]
    assert cli("export", run, "--out", tmp_path / "back.pt").code == 0
