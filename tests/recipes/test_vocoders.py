import json
import shutil
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest
import soundfile
from flax import nnx

from jaxtts.audio.mel import compute_mels
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.layers import Mode
from jaxtts.recipes.catalog import configure, find_recipe, make_training_data
from jaxtts.recipes.inspection import export_gta
from jaxtts.recipes.vocoder import discriminator_loss, input_mel
from jaxtts.training.checkpoints import Checkpoints
from tests.support import TINY, buzz, flags, metrics

both = pytest.mark.parametrize("name", ["hifigan", "melgan"])


def task_of(name, data, **changes):
    settings = configure(find_recipe(name), None, TINY[name] | changes)
    return find_recipe(name).task(settings, make_training_data(data)), settings


def changed_networks(run, first, last):
    before, after = (Checkpoints(run).restore(step) for step in (first, last))
    return {k.split("/")[1] for k in before if k[0] == "w" and (before[k] != after[k]).any()}


def test_the_discriminator_waits_and_then_learns(runs):
    run = runs("melgan")
    assert changed_networks(run, 0, 4) == {"generator"}
    assert changed_networks(run, 4, 8) == {"generator", "discriminator"}
    assert min(metrics(run, "train/adversarial")) == min(metrics(run, "train/judging_fake")) == 5
    # Muon has two counts, and this discriminator has two updates in each of its four steps.
    end = Checkpoints(run).restore(8)
    assert [int(x) for key, x in end.items() if key.endswith("count")] == [8, 8, 8, 8]


def test_hifigan_updates_its_discriminator_first(data):
    phases = task_of("hifigan", data)[0].phases
    assert [(*p.optimizers, p.late) for p in phases] == [
        ("discriminator", True),
        ("generator", False),
    ]


def test_init_takes_the_sizes_of_both_networks(cli, data, runs, tmp_path):
    plan = {k: v for k, v in TINY["melgan"].items() if "." not in k}
    plan |= {"steps": 1, "steps_per_update": 1}
    done = cli(
        "train", "melgan", data.folder, "-o", tmp_path, "--init", runs("melgan"), *flags(plan)
    )
    assert "Starting fresh: the step, the schedule" in done.err and done.code == 0


def test_new_betas_and_rates_take_effect_on_a_resume(cli, data, runs, tmp_path):
    run = shutil.copytree(
        runs("melgan"), tmp_path / "run", ignore=lambda *_: ["4", "6", "8", "bundle"]
    )
    changes = {"steps": 3, "beta1": 0, "beta2": 0, "learning_rate": 0.01}
    done = cli("train", "melgan", data.folder, "-o", run, *flags(changes))
    assert "beta1 is 0.0 against 0.8" in done.err and "resumed from step 2" in done.err
    before, after = (
        Checkpoints(run).restore(step)["weights/generator/input/bias"] for step in (2, 3)
    )
    np.testing.assert_allclose(np.abs(after - before), 0.01, rtol=1e-2)  # Adam with no memory.


@pytest.mark.parametrize(("summed", "ratio"), [(True, 2), (False, 1)])
def test_only_summed_scores_grow_with_the_segment(summed, ratio):
    settings = configure(find_recipe("melgan"), "small", {"sum_over_time": summed})
    networks = {
        "generator": lambda mel: mel[..., 0],
        "discriminator": SimpleNamespace(_batched_scores=lambda waves, _: [jnp.concatenate(waves)]),
    }
    batches = [{"mel": np.ones((2, n, 1)), "wave": np.zeros((2, n))} for n in (5, 10)]
    short, long = (discriminator_loss(networks, b, None, settings=settings) for b in batches)
    assert [long[name].total / short[name].total for name in long] == [ratio] * 2


@both
def test_a_segment_is_a_cut_from_the_whole_mel_and_its_own_samples(name, data):
    task, settings = task_of(name, data, gain_db=0, dither=False)
    spec, clip = settings.audio, data.split("train")[0]
    wave, batch = (
        data.wave(clip, 22050),
        task.training.batch([0] * 4, task.training.sizes([0]), [0]),
    )
    (mel,) = compute_mels([wave], spec)
    hops = wave[: len(wave) // 256 * 256].reshape(-1, 256)
    firsts = [np.abs(hops - row[:256]).sum(axis=1).argmin() for row in batch["wave"]]
    assert len(set(firsts)) > 2
    for first, cut in zip(firsts, input_mel(batch, spec), strict=True):
        np.testing.assert_allclose(cut[2:-2], mel[first + 2 : first + 4], atol=1e-2)


def test_audio_alone_and_clips_of_any_length_are_used(tmp_path):
    (tmp_path / "corpus").mkdir()
    for name, seconds in (("long", 50), ("short", 0.12)):
        soundfile.write(tmp_path / "corpus" / f"{name}.wav", buzz(seconds), 22050)
    data = prepare(Source([tmp_path / "corpus"]), tmp_path / "data")
    task, _ = task_of("hifigan", data, segment_frames=32)
    assert task.training.ids == ["long"] * 4 + ["short"]
    short = task.training.load(4)["wave"]
    assert len(short) == 8192 and short[:2600].any() and not short[2700:].any()


@both
def test_padding_changes_no_validation_figure(name, data):
    task, _ = task_of(name, data)
    sizes = task.validation.sizes([0])
    loose = task.validation.batch([0], {key: size + 2560 for key, size in sizes.items()})
    for key, size in sizes.items():
        loose[key][:, size:] = 0.5
    error = nnx.jit(lambda networks, batch: task.validation_loss(networks, batch, Mode.seeded(0)))
    terms = [
        error(task.networks, batch)["mel"] for batch in (task.validation.batch([0], sizes), loose)
    ]
    np.testing.assert_allclose(*terms, rtol=1e-4)


@pytest.fixture(scope="module")
def gta(runs, data, tmp_path_factory):
    out = tmp_path_factory.mktemp("gta")
    export_gta(find_recipe("parallel"), runs("parallel"), data, data.clips, out)
    return out


def test_fine_tuning_takes_predicted_mels_with_the_true_audio(gta, data, cli, tmp_path):
    task, settings = task_of("hifigan", data, gta=str(gta))
    clip, example = data.split("train")[0], task.training.load(0)
    np.testing.assert_array_equal(example["mel"], np.load(gta / f"{clip.id}.npy").T[:6])
    np.testing.assert_allclose(example["wave"], data.wave(clip, 22050)[: 6 * 256], atol=1e-4)
    plan = TINY["hifigan"] | {"gta": gta, "steps": 2, "steps_per_update": 1, "join_step": 0}
    assert cli("train", "hifigan", data.folder, "--out", tmp_path, *flags(plan)).code == 0
    assert changed_networks(tmp_path, 0, 2) == {"generator", "discriminator"}
    assert json.loads((tmp_path / "run.json").read_text())["data"] == task.data != data.identity


def test_gta_mels_that_do_not_fit_are_named(gta, data, refused, tmp_path):
    folder, name = shutil.copytree(gta, tmp_path / "gta"), data.split("train")[0].id

    def line(recipe="hifigan"):
        return refused("train", recipe, data.folder, "--out", tmp_path / "run", "--gta", folder)

    assert "padding is hop against center" in line("melgan")
    mel = np.load(folder / f"{name}.npy")
    np.save(folder / f"{name}.npy", mel[:, :-9])
    assert f"{name}.npy is damaged" in line()
    (folder / "checksums.json").unlink()
    assert f"{name}.wav has {mel.shape[1]} frames" in line()
    (folder / f"{name}.wav").unlink()
    assert f"{name}.wav is missing" in line()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (
            ["melgan", "--model.rates=8,8,2"],
            "8 x 8 x 2 make 128 samples a frame, but the hop is 256",
        ),
        (["melgan", "--model.rates=8;8"], "must be a list such as"),
        (["melgan", "--model.rates=8,0"], "rates is 0"),
        (["melgan", "--model.width=8"], "Give at least 16"),
        (["melgan", "--audio.peak=1"], "keeps the level"),
        (["melgan", "--mel_weight=0", "--stft_weight=0"], "warm-up has no loss"),
        (["hifigan", "--model.block_kernels=3,4,5"], "an odd kernel"),
        (["hifigan", "--model.upsample_kernels=16,16"], "Give each rate a kernel"),
        (["hifigan", "--segment_cut=8000"], "shorter than one window"),
        (["duration", "--join_step=5"], "No phase of this model joins late"),
    ],
)
def test_settings_that_cannot_work_are_refused(data, refused, tmp_path, words, cause):
    assert cause in refused("train", words[0], data.folder, "--out", tmp_path / "run", *words[1:])
