"""Converted models in the commands."""

import json

import numpy as np
import pytest
import soundfile

import jaxtts
from jaxtts.alignment import phone_table
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.errors import InputError
from jaxtts.legacy.convert import convert
from jaxtts.text import toucan
from tests.legacy.originals import checkpoint, tiny_generator
from tests.support import ROOT, TINY, flags, write_corpus

FIXTURES = ROOT / "tests" / "fixtures" / "v2"


@pytest.fixture(scope="module")
def aligner(tmp_path_factory):
    return checkpoint("toucan_aligner", tmp_path_factory.mktemp("toucan"))


@pytest.fixture
def tiny(tmp_path):
    return write_corpus(tmp_path / "corpus", {"a": "Hi, Joe.", "b": "Go home."})


@pytest.mark.parametrize("release", ["v2.1", "v2.5"])
def test_the_table_is_chosen_by_ctc_loss(aligner, tmp_path, monkeypatch, caplog, release):
    data = prepare(Source([write_corpus(tmp_path / "c", {"a": "Hi, Joe."})]), tmp_path / "d")
    ids = toucan.spell(data.clips[0].utterance, release).ids
    logits = 8 * np.eye(145, dtype=np.float32)[np.repeat(ids, 4)]
    monkeypatch.setattr(phone_table, "CtcAligner", lambda bundle: lambda wave: logits)
    chosen = phone_table.infer_phone_table(convert(aligner, whole=False)[0], data)
    assert (chosen.card.model["phones"], chosen.symbols) == (
        release,
        toucan.release_symbols(release),
    )
    assert f"took --phones {release}, since its CTC loss is" in caplog.text
    with pytest.raises(InputError, match=f"has the phones of {release}"):
        phone_table.with_phones(chosen, "v2.0" if release == "v2.5" else "v2.2")


def test_it_never_guesses(aligner, tiny, cli, refused, tmp_path):
    assert "which of two phone tables" in cli("convert", aligner, "--out", tmp_path / "b").err
    words = "align", tiny, "--out", tmp_path / "out", "--model", tmp_path / "b"
    assert "neither clearly fits" in refused(*words)
    assert "Choose from: v2.0, v2.1" in refused(*words, "--phones=2")
    assert "rules of its own for Vietnamese" in refused(*words, "--phones=v2.4", "--language=vi")
    assert "not letters" in refused(*words, "--phones=v2.4", "--characters")
    assert "no aligner of IMS-Toucan" in refused(
        *words[:-1], FIXTURES / "../v1/ctc", "--phones=v2.4"
    )


def test_align_takes_the_file_and_the_users_own_phones(aligner, tiny, cli, refused, tmp_path):
    lexicon = tmp_path / "lexicon.txt"
    lexicon.write_text("hi h aɪ\njoe dʒ oʊ\ngo G OW\nhome HH OW M\n", encoding="utf-8")
    words = "align", tiny, "-o", tmp_path / "out", "--model", aligner, "--phones=v2.5"
    done = cli(*words, "--language=vi", "--dictionary", lexicon)
    assert "Skipped 1 clip, as Toucan v2.5 lacks G, H, M, O, W: b" in done.err
    grid = read_textgrid(tmp_path / "out" / "a.TextGrid")
    assert [label for *_, label in grid.phones] == ["h", "aɪ", "dʒ", "oʊ"]
    assert all(end - start > 0.031 for start, end, _ in grid.phones[1:])  # A frame for each letter.
    lexicon.write_text("hi HH AY\njoe JH OW\ngo G OW\nhome HH OW M\n")
    assert "Every clip has phones that" in refused(*words, "--dictionary", lexicon)


def test_one_voice_from_a_16_khz_aligner_and_a_24_khz_vocoder(
    aligner, tiny, cli, refused, tmp_path
):
    vocoder = tiny_generator(tmp_path / "g", sample_rate=24000, window_length=800)
    out = tmp_path / "voice"
    words = "voice", tiny, "--out", out, *flags(TINY["parallel"] | {"steps": 1}, "parallel.")
    done = cli(*words, "--aligner", aligner, "--phones=v2.1", "--vocoder", vocoder)
    assert done.code == 0, done.err
    assert Bundle.load(out / "acoustic").audio == convert(vocoder)[0].audio != jaxtts.AudioSpec()
    assert PreparedData(tmp_path / "voice.work" / "data").sample_rate == 24000
    vocoder.unlink()
    (out / "voice.json").unlink()  # As if it had been stopped.
    assert cli(*words).code == 0
    assert json.loads((out / "voice.json").read_text())["vocoder"] == "hifigan"
    voice = jaxtts.load_voice(out)
    assert voice.sample_rate == 24000 and np.ptp(voice.say("Go, Joe.").wave) > 0
    assert "padding is hop against center" in refused(*words, "--vocoder", FIXTURES / "melgan")


def test_say_and_assemble_take_a_generator_with_the_same_mels(cli, refused, tmp_path):
    tiny_generator(tmp_path / "g")
    voice = shipped.VOICE
    parts = "--acoustic", voice / "acoustic", "--vocoder", tmp_path / "g"
    cli("assemble", *parts, "-o", tmp_path / "v")
    choices = {
        "default": [voice],
        "file": [voice, "--vocoder", tmp_path / "g"],
        "kept": [tmp_path / "v"],
    }
    for name, words in choices.items():
        assert cli("say", "Ab ba.", "--out", tmp_path / f"{name}.wav", "--voice", *words).code == 0
    default, file, kept = (soundfile.read(tmp_path / f"{name}.wav")[0] for name in choices)
    assert len(default) == len(file) and (file == kept).all() and (default != file).any()
    words = "say", "Hi.", "--out", tmp_path / "a.wav", "--vocoder"
    assert "padding is hop against center" in refused(*words, FIXTURES / "melgan")
    assert "of kind pitch" in refused(*words, FIXTURES / "pitch")
    assert "Did you mean harmonic" in refused(*words, "harmonics")


def test_a_converted_generator_keeps_its_size_under_any_preset_and_reopens(
    data, cli, refused, tmp_path
):
    tiny_generator(tmp_path / "g")
    words = "train", "hifigan", data.folder, "--out", tmp_path / "run", "--preset=paper"
    assert "use --init" in refused(*words, "--continue-from", tmp_path / "g")
    small = ["--batch_size=2", "--join_step=9", "--validation_frames=8", "--discriminator.width=8"]
    small += ["--discriminator.periods=2", "--discriminator.scales=0", "--segment_frames=6"]
    words = *words, *small, "--init", tmp_path / "g"
    assert "Starting fresh: discriminator, the step" in cli(*words, "--steps=1").err
    assert "is finished at step 1" in cli(*words, "--steps=1").err  # Its settings still fit.
