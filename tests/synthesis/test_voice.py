import dataclasses
import io
import json
import shutil
import sys

import numpy as np
import pytest
import soundfile

import jaxtts
from jaxtts.bundle import fixed_shapes
from jaxtts.bundle.bundle import Bundle
from jaxtts.text.tokenizer import Tokenizer
from tests.support import mel_of, python, synthesizer_of


@pytest.fixture(scope="module")
def speaker(voice):
    return jaxtts.load_voice(voice)


@pytest.mark.parametrize("fixture", ["speaker", "bundled"])
def test_the_seed_fixes_the_audio_and_the_speed_its_length(request, fixture):
    speaker = request.getfixturevalue(fixture)
    speech = speaker.say("Hello, world.")
    assert speech.wave.dtype == np.float32 and 0 < np.abs(speech.wave).max() <= 1
    assert speech.wave[0] == speech.wave[-1] == 0
    np.testing.assert_array_equal(speaker.say("Hello, world.").wave, speech.wave)
    assert not np.array_equal(speaker.say("Hello, world.", seed=1).wave, speech.wave)
    fast = speaker.say("Hello, world.", speed=2)
    assert len(fast.wave) / len(speech.wave) == pytest.approx(0.5, abs=0.02)


def test_sentences_share_compiled_code_and_padding_changes_no_mel(voice, monkeypatch):
    speaker = jaxtts.load_voice(voice)
    for text in ("A", "Good morning.", "One. Two words."):
        assert len(speaker.say(text).wave) > 0.2 * speaker.sample_rate
    parts = vars(synthesizer_of(speaker).acoustic).values()
    assert [part.func._cache_size() for part in parts if hasattr(part, "func")] == [1, 1]
    padded = mel_of(speaker, "Good morning.")
    monkeypatch.setattr(fixed_shapes, "padded_size", lambda length, _: length)
    np.testing.assert_allclose(padded, mel_of(speaker, "Good morning."), atol=1e-3)


def test_the_bundled_voice_speaks_with_either_vocoder(cli, tmp_path):
    assert cli("say", "Hello", "--out", tmp_path / "a.wav").err == ""
    assert cli("say", "Hello", "--out", tmp_path / "b.wav", "--vocoder", "griffin-lim").code == 0
    a, b = (soundfile.read(tmp_path / f"{name}.wav")[0] for name in "ab")
    assert len(a) == len(b) > 10_000 and a.std() == pytest.approx(b.std(), rel=0.2)
    assert 0.03 < a.std() < 0.2 and not np.allclose(a, b, atol=0.01)


def test_each_voice_holds_just_the_parts_that_it_needs(cli, refused, runs, tmp_path):
    def parts(*words):
        shutil.rmtree(tmp_path / "v", ignore_errors=True)
        assert cli("assemble", "--out", tmp_path / "v", *words).code == 0
        stored = json.loads((tmp_path / "v" / "voice.json").read_text())
        assert {path.name for path in tmp_path.glob("v/*/")} == set(stored["parts"])
        return stored["vocoder"], *stored["parts"][1:]

    tacotron = "--acoustic", runs("tacotron"), "--duration", runs("duration")
    found = parts(*tacotron, "--pitch", runs("pitch"))
    assert found == ("source-filter", "duration", "pitch", "vocoder")
    assert Bundle.load(tmp_path / "v" / "pitch").origin["step"] == 8
    assert parts(*tacotron, "--vocoder", "griffin-lim") == ("griffin-lim", "duration")
    assert parts("--acoustic", runs("parallel")) == ("source-filter", "vocoder")
    assert np.isfinite(jaxtts.load_voice(tmp_path / "v").say("Hello.").wave).all()

    words = "assemble", "--out", tmp_path / "x"
    assert "needs no duration model" in refused(
        *words, "--acoustic", runs("parallel"), *tacotron[2:]
    )
    assert "Add --duration" in refused(*words, *tacotron[:2])
    bundle = Bundle.load(runs("pitch") / "bundle")
    card = dataclasses.replace(bundle.card, audio=jaxtts.AudioSpec(fmax=7600.0))
    dataclasses.replace(bundle, card=card).save(tmp_path / "other")
    assert "fmax is 8000.0 against 7600" in refused(
        *words, *tacotron, "--pitch", tmp_path / "other"
    )


def test_what_the_voice_cannot_say_is_reported_once_and_the_rest_is_spoken(speaker, caplog):
    assert len(speaker.say("Loch 😀. Loch 😀.").wave)
    assert caplog.text.count("😀") == caplog.text.count("x (as k)") == 1


@pytest.mark.parametrize("text", ["Hello, world", "42", "1e3", "-5 degrees", "[True]", "None"])
def test_text_arrives_as_typed(cli, bundled, tmp_path, text):
    assert cli("say", text, "--out", tmp_path / "new/x.wav").code == 0
    wave, rate = soundfile.read(tmp_path / "new/x.wav")
    assert rate == bundled.sample_rate
    np.testing.assert_allclose(wave, bundled.say(text).wave, atol=1e-4)


def test_files_lines_and_standard_input(cli, refused, bundled, tmp_path, monkeypatch):
    content = "One.\r\n\r\nTwo.\r\n".encode("utf-16")
    (tmp_path / "text").write_bytes(content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    cli("say", "--file", "-", "--out", tmp_path / "all.flac")
    cli("say", "--lines", tmp_path / "text", "--out", tmp_path / "each")
    assert sorted(path.name for path in tmp_path.glob("each/*.wav")) == ["0001.wav", "0002.wav"]
    for name, text in [("all.flac", "One. Two."), ("each/0002.wav", "Two.")]:
        wave = soundfile.read(tmp_path / name)[0]
        np.testing.assert_allclose(wave, bundled.say(text).wave, atol=1e-4)
    (tmp_path / "text").write_text("One.\n...\n")
    words = ["say", "--lines", tmp_path / "text", "--out", tmp_path / "none"]
    assert "line 2, has nothing" in refused(*words) and not (tmp_path / "none").exists()


@pytest.mark.parametrize("text", ["", "  ", "?!", "😀"])
def test_nothing_to_say_is_an_error_and_writes_no_file(refused, tmp_path, text):
    assert "nothing that this voice" in refused("say", text, "--out", tmp_path / "x.wav")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "part", ["voice.json", "acoustic/bundle.json", "duration/weights.safetensors"]
)
def test_a_missing_or_damaged_part_is_named(refused, voice, tmp_path, part):
    copy = shutil.copytree(voice, tmp_path / "voice")
    words = ["say", "Hi", "--voice", copy, "--out", tmp_path / "x.wav"]
    (copy / part).write_bytes((copy / part).read_bytes()[:60])
    assert f"{part} is damaged" in refused(*words)
    (copy / part).unlink()
    assert f"{part} is missing" in refused(*words)


def test_assemble_takes_kept_steps_and_refuses_parts_that_disagree(cli, refused, runs, tmp_path):
    def words(duration):
        acoustic = runs("tacotron") / "checkpoints" / "4"
        return ["assemble", "--acoustic", acoustic, "--duration", duration, "--out", tmp_path / "v"]

    assert cli(*words(runs("duration") / "checkpoints" / "best")).code == 0
    assert Bundle.load(tmp_path / "v" / "acoustic").origin["step"] == 4
    assert "Give one of kind duration" in refused(*words(runs("tacotron")))
    bundle = Bundle.load(runs("duration") / "bundle")
    card = dataclasses.replace(bundle.card, tokenizer=Tokenizer("characters"))
    dataclasses.replace(bundle, card=card).save(tmp_path / "letters")
    assert "espeak symbols in en-us and characters symbols" in refused(*words(tmp_path / "letters"))


def test_speaking_loads_no_heavy_library(tmp_path):
    program = f"""
import sys, jaxtts
assert "jax" not in sys.modules
from jaxtts.cli.main import main
main(["say", "Hi", "--out", {str(tmp_path / "x.wav")!r}])
print(sorted({{"jax", "tensorflow", "torch", "librosa", "matplotlib"}} & set(sys.modules)))
"""
    done = python("-c", program)
    assert done.stdout.endswith("[]\n") and done.stderr == ""


def test_a_voice_of_one_speaker_refuses_a_name(refused, voice, tmp_path):
    words = "say", "Hi", "--voice", voice, "--speaker=sue", "--out", tmp_path / "x.wav"
    assert "has one speaker" in refused(*words)
