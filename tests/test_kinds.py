"""Each toy in `tests/toys` is one file, and one entry in `kinds.py` makes it work everywhere."""

import json
import shutil

import numpy as np
import pytest
import soundfile

import jaxtts
from jaxtts import kinds
from jaxtts.audio.espeak_speech import espeak_speech
from jaxtts.data.prepared import PreparedData
from jaxtts.kinds import KINDS, LANGUAGES, Kind
from jaxtts.synthesis.acoustic.base import Acoustic
from jaxtts.synthesis.vocoders.base import Vocoder
from jaxtts.text.languages.generic import Language
from tests.support import compiling_quickly, metrics, write_corpus

TABLE = Kind(*(f"tests.toys.acoustic:{name}" for name in ("Table", "RECIPE", "TableAcoustic")))


@pytest.fixture(autouse=True)
def toys(monkeypatch):
    monkeypatch.setitem(KINDS, "table", TABLE)
    monkeypatch.setitem(KINDS, "whistle", Kind(vocoder="tests.toys.vocoder:Whistle"))
    monkeypatch.setitem(LANGUAGES, "eo", "tests.toys.language:Esperanto")


@pytest.fixture
def toy_voice(cli, corpus, data, tmp_path):
    shutil.copytree(data.folder, tmp_path / "v.work" / "data")
    (tmp_path / "v.work" / ".jaxtts").write_text("work")
    words = "--recipe=table", "--vocoder=whistle", "--table.steps=40", "--table.log_every=10"
    with compiling_quickly():
        done = cli("voice", corpus, "--out", tmp_path / "v", *words)
    assert done.code == 0, done.err
    return tmp_path / "v"


def test_every_entry_can_be_imported_and_meets_its_contract():
    for name, kind in KINDS.items():
        network, recipe, acoustic, vocoder = (entry and kinds.imported(entry) for entry in kind[:4])
        assert not network or isinstance(network, type)
        assert not recipe or recipe.name == name and bool(recipe.stages) == bool(acoustic)
        assert not acoustic or issubclass(acoustic, Acoustic)
        assert not vocoder or issubclass(vocoder, Vocoder)
    assert all(issubclass(kinds.imported(entry), Language) for entry in LANGUAGES.values())


def test_a_new_acoustic_model_and_a_new_vocoder_make_a_voice_that_speaks(
    cli, corpus, toy_voice, tmp_path
):
    assert "is finished" in cli("voice", corpus, "--out", toy_voice).err  # It recalls both.
    stored = json.loads((toy_voice / "voice.json").read_text())
    assert (stored["recipe"], stored["vocoder"]) == ("table", "whistle")
    assert stored["parts"] == [
        "acoustic",
        "pitch",
    ]  # The vocoder needs a pitch that the model lacks.
    losses = list(metrics(tmp_path / "v.work" / "table", "train/loss").values())
    assert losses[-1] < losses[0] / 2

    words = "say", "Good morning.", "--voice", toy_voice, "--timings", tmp_path / "a.json"
    assert cli(*words, "--out", tmp_path / "a.wav").code == 0
    assert "morning" in (tmp_path / "a.json").read_text()
    quick = jaxtts.load_voice(toy_voice).say("Good morning.", speed=2).wave
    assert len(quick) == pytest.approx(soundfile.info(tmp_path / "a.wav").frames / 2, rel=0.05)


def test_a_new_vocoder_serves_the_bundled_voice(cli, tmp_path):
    assert cli("say", "Ah.", "--vocoder=whistle", "--out", tmp_path / "a.wav").code == 0
    wave, rate = soundfile.read(tmp_path / "a.wav")
    power = np.abs(np.fft.rfft(wave)) ** 2
    assert power[np.fft.rfftfreq(len(wave), 1 / rate) < 400].sum() > 0.95 * power.sum()


def test_a_new_language_is_read_alike_in_training_and_in_speaking(cli, tmp_path):
    corpus = write_corpus(tmp_path / "corpus", {"a": "Nur 5 %.", "b": "Nur kvin procentoj."})
    (speech,) = espeak_speech(["Nur kvin procentoj."], "eo")
    for path in corpus.glob("wavs/*"):
        soundfile.write(path, speech.wave, speech.sample_rate)
    assert cli("normalize", "Nur 5 %.", "--language=eo").out == "nur kvin procentoj.\n"
    assert cli("prepare", corpus, "--language=eo", "--out", tmp_path / "data").code == 0
    with_sign, in_words = PreparedData(tmp_path / "data").clips
    assert with_sign.utterance.phones == in_words.utterance.phones

    words = "--recipe=table", "--vocoder=griffin-lim", "--table.steps=1", "--language=eo"
    assert cli("voice", corpus, "--out", tmp_path / "v", *words).code == 0
    said = [jaxtts.load_voice(tmp_path / "v").say(text).wave for text in ("5%", "kvin procentoj")]
    np.testing.assert_array_equal(*said)


@pytest.mark.slow
def test_a_toy_voice_can_be_evaluated(cli, toy_voice, tmp_path):
    (tmp_path / "lines").write_text("Nobody could understand this whistling.\n")
    done = cli("evaluate", toy_voice, "--lines", tmp_path / "lines", "--json")
    assert json.loads(done.out)["word_error_rate"] > 0.5
