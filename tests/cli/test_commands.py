import pytest

import jaxtts
from jaxtts.cli import making
from jaxtts.cli.arguments import checked
from jaxtts.cli.main import COMMANDS
from jaxtts.config import flatten
from jaxtts.recipes.catalog import all_recipes
from jaxtts.training import devices
from tests.support import python


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sya hi", "Did you mean say?"),
        ("say hi --voice v --out x.wav --sped 2", "Did you mean --speed?"),
        ("say hi there --voice v --out x.wav", "Put text with spaces in quotes"),
        ("say --lines f", "Name one with --out"),
        ("say hi --out x.wav --out y.wav", "--out is given twice"),
        ("say hi --out x.wav --cues words", "Choose readable or word"),
        ("say --file x.epub --out x.m4b", "Cannot read x.epub"),
        ("serve --port 70000", "from 0 to 65535"),
        ("serve --voice default --voice default", "Two voices are called default"),
        ("info v.zip", "Cannot read v.zip"),
        ("export default --out x.pt", "End the name with .onnx or .zip"),
        ("export default --out x.onnx --speaker nobody", "no speaker 'nobody'"),
        ("voice . --out v --init x.zip", "Unzip it"),
        ("say hi --voice v --out", "--out needs a value"),
        ("say hi --out x.wav --vocoder harmonik", "Did you mean harmonic?"),
        ("pitch --out d", "No file is given"),
        ("pitch a.wav --out d", "a.wav does not exist"),
        ("vocode a.wav --out d --vocoder x", "no vocoder 'x'"),
        ("voice . --out v --vocoder x", "no vocoder 'x'"),
        ("voice . --out v --recipe tacotron --preset paper --vocoder harmonic", "different mels"),
        ("voice . --out v --tacotron.steps 3", "Add --recipe tacotron"),
        ("say hi --file f --voice v --out x.wav", "exactly one of"),
        ("say hi --voice v --out x.wav --speed 0", "from 0.25 to 4"),
        ("say hi --voice v --out x.wav --seed one", "must be a whole number"),
        ("say hi --voice v --out x.wav", "no voice folder v"),
        ("say --lines f --voice v --out d", "Cannot read f"),
        ("voice --out v", "No corpus"),
        ("voice c --out v", "c does not exist"),
        ("voice . --out v", "holds no audio"),
        ("voice . --out v --minuts 3", "Did you mean --minutes?"),
        ("voice . --out v --minutes -1", "above 0"),
        ("voice . --out v --recipe tacatron", "Did you mean tacotron?"),
        ("voice . --out v --preset big", "Choose from: large, medium, small"),
        ("voice . --out v --parallel.batch_sise 3", "Did you mean --parallel.batch_size?"),
        ("voice . --out v --recipe tacotron --steps 3", "--duration.steps or --tacotron.steps?"),
        ("voice . --out v --parallel.steps 0", "above 0"),
        ("voice . --out v --language xx", "no language 'xx'"),
        ("prepare . --out d --dictionary f --characters", "Give only one"),
        ("train tacatron d --out r", "Did you mean tacotron?"),
        ("train duration d --out r --stepz 3", "Did you mean --steps?"),
        ("train duration d --out r --model.width 3", "Did you mean --model.encoder_width?"),
        ("train duration d --out r", "jaxtts prepare"),
        ("train duration d --out r --init nowhere", "nowhere does not exist"),
        ("assemble --acoustic a --out v", "a does not exist"),
        ("demo --minutes 0", "above 0"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(refused, tmp_path, monkeypatch, line, words):
    monkeypatch.chdir(tmp_path)
    assert words in refused(*line.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(cli, command):
    outcome = cli(command.__name__, "--help")
    assert outcome.code == 0 and command.__doc__.split("\n")[0] in outcome.out + outcome.err


def test_paths_arrive_as_typed_and_no_command_overwrites_its_input(
    cli, refused, corpus, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1e3").symlink_to(corpus)
    assert cli("prepare", "--characters", "1e3", "-o", "007").out.startswith("007: 40 clips")
    assert "holds the input" in refused("prepare", "1e3", "--out", corpus)


def test_normalize_prints_a_line_for_each_line(cli, tmp_path):
    (tmp_path / "text").write_text("It is $2.\n\n3rd\n")
    assert cli("normalize", "--lines", tmp_path / "text").out == "it is two dollars.\n\nthird\n"


@pytest.mark.parametrize("recipe", all_recipes().values())
def test_no_setting_is_taken_for_a_misspelt_flag(recipe):
    names = flatten(recipe.presets["small"])
    words = [recipe.name, "data", "--out=run", *(f"--{name}=1" for name in names)]
    assert len(checked(making.train, words).keywords) == len(words) - 2


def test_a_terminal_that_lacks_a_letter_is_no_crash():
    assert (
        python("-m", "jaxtts", "normalize", "café", PYTHONIOENCODING="ascii").stdout == "caf\\xe9\n"
    )


def test_a_batch_must_divide_among_the_devices(monkeypatch):
    monkeypatch.setattr(devices.jax, "device_count", lambda: 4)
    with pytest.raises(jaxtts.InputError, match="--batch_size to 4 or 8"):
        devices.check_batch_size(6)


def test_everything_public_can_be_imported():
    assert all(callable(getattr(jaxtts, name)) for name in jaxtts.__all__)
