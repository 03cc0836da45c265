import ast
import dataclasses
import importlib
import json
import runpy
import sys

import jax
import numpy as np
import pytest
import soundfile

import jaxtts
from jaxtts import experiment
from jaxtts.bundle.arrays import first_mismatch
from jaxtts.bundle.bundle import Bundle
from jaxtts.cli.main import main
from jaxtts.evaluation import score
from jaxtts.layers import Mode
from jaxtts.recipes import custom, tacotron
from jaxtts.recipes.catalog import configure, make_training_data
from tests.support import ROOT, TINY, flags, metrics

EXAMPLES = {
    name: ROOT / "experiments" / f"{name}.py"
    for name in ("added_loss", "clip_feature", "new_model")
}
CODE = EXAMPLES["new_model"]
SHORT = {"steps": 8, "steps_per_update": 1}  # As the plain Tacotron of `runs`.
SIZES = {"model.width": 8, "model.depth": 1, "batch_size": 4, "buckets": 1, "warmup_steps": 0}


def script(name, *words):
    """Runs an example as `python FILE` does, and returns its exit code."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [str(EXAMPLES[name]), *map(str, words)])
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
        except SystemExit as stop:
            return stop.code
    return 0


def train(name, data, out, settings):
    assert script(name, "train", data.folder, "--out", out, *flags(SHORT | settings)) == 0
    return out


@pytest.fixture(scope="module")
def moving(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("moving")
    return train("added_loss", data, out, TINY["tacotron"] | {"motion_weight": 20})


@pytest.fixture(scope="module")
def new_run(data, tmp_path_factory):
    return train("new_model", data, tmp_path_factory.mktemp("new"), SIZES | {"learning_rate": 0.02})


@pytest.fixture(scope="module")
def new_voice(new_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("voice") / "voice"
    main(["assemble", f"--acoustic={new_run}", f"--out={folder}"])
    return folder


@pytest.mark.parametrize("path", EXAMPLES.values())
def test_an_example_is_short_and_uses_only_public_names(path):
    source = path.read_text()
    assert len(source.splitlines()) < 80
    public = {"jaxtts": [*jaxtts.__all__, "experiment"]}
    for name in ("jaxtts.layers", "jaxtts.models"):
        public[name] = importlib.import_module(name).__all__
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("jaxtts") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("jaxtts"):
            assert {alias.name for alias in node.names} <= set(public[node.module])
        elif isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            assert getattr(node.value, "id", "") != "experiment" or node.attr in experiment.__all__


def test_the_manual_has_every_public_name():
    manual = (ROOT / "docs" / "experiments.md").read_text()
    assert [name for name in experiment.__all__ if f"`{name}" not in manual] == []


def test_the_added_loss_is_logged_and_changes_training(moving, runs):
    plain = runs("tacotron")
    loss, motion = (metrics(moving, f"train/{name}") for name in ("loss", "motion"))
    plain_loss = metrics(plain, "train/loss")
    assert loss[1] == pytest.approx(
        plain_loss[1] + 20 * motion[1], rel=1e-4
    )  # The same first step.
    ours, theirs = (Bundle.load(run / "bundle") for run in (moving, plain))
    assert ours.card == theirs.card and first_mismatch(ours.weights, theirs.weights) is None
    name = "postnet/output/kernel"
    assert np.abs(ours.weights[name] - theirs.weights[name]).max() > 2e-3  # Adam's step, or more.


def test_its_tacotron_makes_an_ordinary_voice_and_mels(cli, moving, runs, data, tmp_path):
    parts = {"acoustic": moving, "duration": runs("duration"), "vocoder": "griffin-lim"}
    assert cli("assemble", *flags(parts), "--out", tmp_path / "voice").code == 0
    assert script("added_loss", "gta", moving, data.folder, "--out", tmp_path / "m", "-l", 1) == 0
    assert len(list((tmp_path / "m").glob("*.npy"))) == 1


@pytest.mark.parametrize("preset", [[], ["--preset=small"]])
def test_plain_tacotron_does_not_resume_it_without_the_loss(refused, moving, data, preset):
    words = ["train", "tacotron", data.folder, "--out", moving, "--steps=9", *preset]
    assert "settings that tacotron lacks: motion_weight" in refused(*words)


def test_own_settings_are_checked_flags_and_own_defaults_beat_the_presets(capsys):
    assert script("added_loss", "train", "d", "--out=r", "--motion_wait=1") == 2
    assert script("added_loss", "train", "d", "--out=r", "--motion_weight=-1") == 2
    errors = capsys.readouterr().err
    assert "Did you mean --motion_weight?" in errors and "must be at least 0" in errors

    @dataclasses.dataclass(frozen=True)
    class Settings(experiment.TacotronSettings):
        batch_size: int = 3

    for name, preset in custom.custom_recipe("idea", None, Settings).presets.items():
        assert vars(preset) == vars(tacotron.PRESETS[name]) | {"batch_size": 3}


def test_the_feature_reaches_the_batch_and_the_model(data, runs):
    example = runpy.run_path(str(EXAMPLES["clip_feature"]))
    given = experiment.Data(make_training_data(data))
    recipe = custom.custom_recipe("idea", example["task"], example["Settings"])
    settings = configure(recipe, None, TINY["tacotron"] | {"split_hz": 3000})
    task = example["task"](settings, given)
    batch = task.training.batch([5, 2], task.training.sizes([5, 2]))
    rate = settings.audio.sample_rate
    waves = (given.wave(task.training.ids[index], rate) for index in (5, 2))
    brightness = [example["brightness"](wave, rate, 3000) for wave in waves]
    assert np.diff(batch["brightness"]) == pytest.approx(np.diff(brightness), rel=1e-4)

    @jax.jit
    def loss(colour):
        networks = {**task.networks, "colour": lambda brightness: colour * brightness}
        terms = task.phases[0].loss(networks, batch, Mode.seeded(0, 2))
        return sum(term.total for term in terms.values())

    assert float(loss(1.0)) != pytest.approx(float(loss(0.0)), rel=1e-3)
    assert list(task.networks) == list(task.phases[0].optimizers) == ["tacotron", "colour"]
    assert not task.networks["colour"](batch["brightness"][:, None]).any()  # It starts plain.
    assert task.card == Bundle.load(runs("tacotron") / "bundle").card


def toy_task():
    load, vary = (lambda i: {"x": np.float32(i)}), (lambda i, random: {"x": np.float32(-i)})
    return jaxtts.Task({}, [], jaxtts.Examples("ab", load, vary=vary), jaxtts.Examples("c", load))


def test_a_feature_that_varies_in_length_is_padded_and_survives_distortion():
    values = {"a": [1.0], "b": [2.0, 3.0], "c": [4]}
    task = experiment.with_feature(toy_task(), "f", values)
    batch = task.training.batch([1, 0], task.training.sizes([0, 1]), seed=[1])
    assert batch["f"].tolist() == [[2, 3], [1, 0]] and batch["f_length"].tolist() == [2, 1]
    assert batch["x"].tolist() == [-1, 0] and task.validation.load(0)["f"].dtype == np.float32


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("f", {"a": 1, "b": 2}, "no value for c"),
        ("f", {"a": 1, "b": np.nan, "c": 1}, "f of b is not all finite"),
        ("f", {"a": "one", "b": 1, "c": 1}, "f of a is not all finite"),
        ("f", {"a": [[1]], "b": [[1, 2]], "c": [[1]]}, "only the first axis"),
        ("x", dict.fromkeys("abc", 1), "has x already"),
    ],
)
def test_a_bad_feature_is_named(name, values, words):
    with pytest.raises(jaxtts.InputError, match=words):
        experiment.with_feature(toy_task(), name, values)


def test_the_new_model_learns_continues_and_evaluates(new_run, data, tmp_path, capsys, caplog):
    losses = metrics(new_run, "validation/loss")
    assert losses[8] < 0.9 * losses[0] and (new_run / "plots" / "mel-0000008.png").exists()
    run = train("new_model", data, tmp_path / "run", {"continue_from": new_run, "steps": 9})
    train("new_model", data, run, {"steps": 9})
    assert "is finished at step 9" in capsys.readouterr().err + caplog.text
    assert script("new_model", "evaluate", new_run, data.folder, "--out", tmp_path / "plots") == 0
    assert json.loads(capsys.readouterr().out)["loss"] == pytest.approx(losses[8], rel=1e-4)


def test_say_evaluate_and_load_voice_use_the_new_model(cli, new_voice, tmp_path, monkeypatch):
    out = tmp_path / "a.wav"
    assert cli("say", "Hello there.", "--voice", new_voice, "--code", CODE, "--out", out).code == 0
    voice = jaxtts.load_voice(new_voice, code=CODE)
    wave = voice.say("Hello there.").wave
    assert wave.any() and soundfile.read(out)[0] == pytest.approx(wave, abs=1e-4)
    assert len(voice.say("Hello there.", speed=2).wave) == pytest.approx(len(wave) / 2, rel=0.05)

    def judge(texts, spoken):  # In place of the recogniser, which is a download.
        return {"samples": len(spoken[0].wave)}

    monkeypatch.setattr(score, "Evaluator", lambda *_: judge)
    (tmp_path / "lines").write_text("Hello there.\n")
    outcome = cli("evaluate", new_voice, "--lines", tmp_path / "lines", "--code", CODE, "--json")
    assert json.loads(outcome.out)["samples"] == len(wave)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("class ConvModel", "class Other", "no acoustic model called ConvModel"),
        ("self.bands", "self.out", "it lacks out/"),
        ("    depth: int = 3\n", "", "no setting depth"),
        ("config: Sizes", "config", "does not say what its config is"),
        ("def durations", "def lengths", "lacks durations"),
        ("import functools", "import no_such_thing", "at line 9, with ModuleNotFoundError"),
        ("import functools", "what is this (", "SyntaxError"),
    ],
)
def test_a_changed_script_is_refused_in_a_line(refused, new_voice, tmp_path, old, new, words):
    (tmp_path / "idea.py").write_text(CODE.read_text().replace(old, new))
    command = ["say", "Hi.", "--voice", new_voice, "--out", tmp_path / "a.wav"]
    error = refused(*command, "--code", tmp_path / "idea.py")
    assert words in error


def test_no_code_runs_unless_it_is_named(refused, new_voice, new_run, corpus, runs, tmp_path):
    assert {path.suffix for path in new_voice.rglob("?*.*")} == {".json", ".safetensors"}
    say = ["say", "Hi.", "--out", tmp_path / "a.wav"]
    assert "needs the class ConvModel" in (error := refused(*say, "--voice", new_voice))
    assert "Add --code" in error
    assert "no file nowhere.py" in refused(*say, "--voice", new_voice, "--code", "nowhere.py")
    assert "Leave out --code" in refused(*say, "--code", CODE)
    out = "--out", tmp_path / "x"
    assert "with its script" in refused("voice", corpus, "--init", new_voice, *out)
    parts = "-a", new_run, "--duration", runs("duration")
    assert "needs no duration model" in refused("assemble", *parts, *out)


def test_a_start_from_another_kind_of_model_is_refused(runs, data, tmp_path, capsys):
    words = ["train", data.folder, "--out", tmp_path, "--init", runs("duration")]
    assert script("new_model", *words) == 2
    assert "kind duration. Give one of kind custom:ConvModel" in capsys.readouterr().err
