"""The verbs of the VAE and GPT, as users run them."""

import json
import runpy
import shutil
import sys

import numpy as np
import pytest
import soundfile
import torch

from jaxtts.audio.spec import HIFIGAN
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.codes import Codes, SyntheticSpeech
from jaxtts.data.gpt_examples import build_lines
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source, choose_tokenizer
from jaxtts.errors import InputError
from jaxtts.models import GptConfig
from jaxtts.pipeline.models import open_bundle
from jaxtts.recipes import gpt
from jaxtts.recipes.catalog import configure, make_training_data
from jaxtts.recipes.gpt_data import encode_data
from jaxtts.synthesis.voice import Voice
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.text.tokens import is_mark
from tests.support import ROOT, TINY, compiling_quickly, flags, metrics, script_of, write_corpus


@pytest.fixture
def verb(monkeypatch, capsys):
    """Runs a script in `experiments/`, and returns its output, or its error with `fails`."""

    def call(script, *words, fails=False):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", [script, *map(str, words)])
        code = 0
        try:
            runpy.run_path(str(ROOT / "experiments" / f"{script}.py"), run_name="__main__")
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert code == 2 * fails, err
        return err.splitlines()[-1] if fails else out + err

    return call


@pytest.fixture
def own_data(data, runs, tmp_path):
    runs("gpt")
    return PreparedData(shutil.copytree(data.folder, tmp_path / "data"))


@pytest.fixture
def listing(tmp_path):
    """Codes of a VAE that we do not have, and no audio."""
    (tmp_path / "quantized_mels").mkdir()
    texts = [f"Line {n} is {{HH IY1 R}}." for n in range(6)] + ["oh " * 70, "Slow."]
    for n, count in enumerate([5, 6, 7, 8, 9, 10, 5, 224]):
        torch.save(torch.arange(count) % 7 * 100, tmp_path / "quantized_mels" / f"c{n}.wav.pth")
    rows = (f"wavs/c{n}.wav|{text}\n" for n, text in enumerate(texts))
    (tmp_path / "list.txt").write_text("".join(rows))
    return tmp_path / "list.txt"


def test_encoding_writes_no_code_for_padding_and_decoding_gives_mels(
    verb, own_data, runs, tmp_path
):
    codes, mels = tmp_path / "codes", tmp_path / "mels"
    assert "of 16 in use" in verb("dvae", "encode", runs("dvae"), own_data.folder, "--out", codes)
    stored = Codes.load(own_data).clips
    for clip in own_data.clips:
        assert len(stored[clip.id]) == np.ceil(HIFIGAN.frame_count(clip.samples) / 4)
        assert np.load(codes / f"{clip.id}.npy").tolist() == stored[clip.id].tolist()
    verb("dvae", "decode", runs("dvae"), codes / f"{clip.id}.npy", "--out", mels)
    assert np.load(mels / f"{clip.id}.npy").shape == (80, 4 * len(stored[clip.id]))
    np.save(tmp_path / "big.npy", [3, 16])
    error = verb("dvae", "decode", runs("dvae"), tmp_path / "big.npy", "--out", mels, fails=True)
    assert "big.npy has code 16, but the codebook has 16" in error
    assert 0 < metrics(runs("dvae"), "validation/usage")[8] <= 1
    assert 1 < metrics(runs("dvae"), "validation/perplexity")[8] <= 16


def test_a_list_trains_with_only_the_size_of_its_codebook(verb, listing, runs, tmp_path):
    paper, run = ["--preset=paper", "--model.codebook_size=601"], tmp_path / "run"
    assert "c0.wav.pth has code 400" in verb(
        "gpt", "stats", listing, "--model.codebook_size=64", fails=True
    )
    report = verb("gpt", "stats", listing, *paper).splitlines()
    assert report[2].split() == ["codes", "5", "8", "10", "224", "224", "223", "1"]
    assert report[3:6] == [
        "6 of 8 clips fit.",
        "c6 is too long: 209 symbols, 5 codes.",
        "c7 is too long: 5 symbols, 224 codes.",
    ]
    tiny = flags(TINY["gpt"] | {"steps": 1, "model.speaker_prefix": False})
    log = verb("gpt", "train", listing, "--out", run, *paper, *tiny)
    assert "Skipped 2 clips with over 198 symbols or 223 codes" in log and "c6, c7" in log

    words = "generate", run, "One {T UW1}. Three.", "--out", tmp_path / "out"
    assert "1 line," in verb("gpt", *words, "--beams=2")
    assert np.load(tmp_path / "out" / "0001.npy").max() < 601
    assert "601 codes of another VAE" in verb("gpt", *words, "--dvae", runs("dvae"), fails=True)
    assert "no speaker prefix" in verb("gpt", *words, "--reference", listing, fails=True)
    assert "Did you mean --top_k" in verb("gpt", *words, "--topk=3", fails=True)


def test_the_english_cleaner_is_for_english_alone(data, listing, tmp_path):
    corpus = write_corpus(tmp_path / "de", {"a": "Drei Äpfel."})
    german = prepare(Source([corpus], choose_tokenizer("de", None, False)), tmp_path / "de-data")

    def front_end(clips, **changes):
        found = gpt.tokenizer_for(configure(gpt.RECIPE, "paper", changes), clips)
        return found.kind, found.language

    rows = gpt.RECIPE.open(listing, gpt.GptSettings())
    assert front_end(data) == front_end(rows) == ("english", "en-us")
    assert front_end(german) == front_end(rows, language="de") == ("espeak", "de")
    assert front_end(rows, characters=True) == ("characters", "en-us")
    (words := tmp_path / "words").write_text("slow S L OW1", "utf-8")
    assert front_end(rows, lexicon=str(words)) == ("espeak", "en-us")
    assert front_end(rows, **gpt.upgrade_settings({"lexicon": str(words)})) == ("lexicon", "en-us")
    listing.write_text("wavs/c0.wav|Niemand wusste, wo die Kinder geblieben waren.", "utf-16")
    with pytest.raises(InputError, match="but the text is in German"):
        front_end(gpt.RECIPE.open(listing, gpt.GptSettings()))
    with pytest.raises(InputError, match="prepared with espeak symbols in de"):
        front_end(german, language="fr")


def test_made_speech_is_timed_as_recordings_are_and_takes_its_share(verb, own_data, runs):
    models = "--teacher", runs("parallel"), "--dvae", runs("dvae")
    assert "12 made lines" in verb("gpt", "augment", own_data.folder, *models, "--count=12")
    made, material = (
        SyntheticSpeech.find(own_data, Codes.load(own_data).dvae),
        make_training_data(own_data),
    )
    texts = own_data.clips, own_data.tokenizer, material.symbols
    real = build_lines(own_data, *texts, GptConfig(), learns_symbols=False).clips.values()
    # The teacher left its suspects out, so its table may lack a symbol of theirs.
    tables = [made.symbols] * len(made.lines) + [material.symbols] * len(real)
    for line, symbols in zip([*made.lines, *real], tables, strict=True):
        marks = [is_mark(symbols.names[symbol]) for symbol in line.symbols]
        assert len(line.codes) - 1.5 < line.ends[-1] <= len(line.codes)
        assert np.diff(line.ends).min() == 0 and not np.diff(line.ends, prepend=0)[marks].any()

    task = gpt.task(configure(gpt.RECIPE, None, TINY["gpt"] | {"made_share": 0.8}), material)
    assert np.mean([name.startswith("made-") for name in task.training.ids]) == pytest.approx(
        0.8, 0.05
    )
    encode_data(open_bundle(runs("dvae") / "checkpoints" / "6"), own_data)
    assert "codes of another VAE" in verb("gpt", "train", own_data.folder, "-o", "x", fails=True)


def test_gpt_speaks_only_through_its_own_vae(cli, refused, verb, corpus, runs, tmp_path):
    words, old = ("assemble", "--out", tmp_path / "voice"), runs("dvae") / "checkpoints" / "6"
    assert "Add --dvae" in refused(*words, "--acoustic", runs("gpt"))
    error = refused(*words, "--acoustic", runs("gpt"), "--dvae", old)
    assert str(runs("gpt")) in error and str(runs("dvae")) in error
    assert "needs no dvae" in refused(*words, "--acoustic", runs("parallel"), "--dvae", old)
    assert cli(*words, "--acoustic", runs("gpt"), "--dvae", runs("dvae")).code == 0

    (tmp_path / "lines.txt").write_text("Good day.\n\nHow are you?\n")
    clip, out = corpus / "wavs" / "practice_001.wav", tmp_path / "out"
    verb(
        "gpt",
        "generate",
        words[2],
        "--lines",
        tmp_path / "lines.txt",
        "-o",
        out,
        "--reference",
        clip,
    )
    assert soundfile.info(out / "0002.wav").frames == 1024 * len(np.load(out / "0002.npy"))


def test_a_voice_that_never_stops_is_cut_off_and_names_the_sentence(runs, caplog):
    bundle, dvae = (Bundle.load(runs(name) / "bundle") for name in ("gpt", "dvae"))
    bias = bundle.weights["code_head/bias"] - 1e4 * (np.arange(19) == 17).astype("f4")
    endless = Bundle(bundle.card, {**bundle.weights, "code_head/bias": bias}, {})
    voice = Voice(VoiceModels({"acoustic": endless, "dvae": dvae}).with_vocoder(None))
    speech, tokens = voice.say("Go on."), len(bundle.tokenizer("Go on.").tokens)
    assert "no stop token, and was cut off in 'Go on" in caplog.text and not speech._stopped
    assert len(speech.wave) == 1024 * int(2 * bundle.weights["pace"] * tokens + 20)
    assert len(voice.say("Go on.", speed=2).wave) == len(speech.wave) / 2
    go, on = voice.say('Go <break time="1s"/> on.', ssml=True, pitch=2).words
    assert (go.word, on.start - go.end) == ("Go", pytest.approx(1, abs=0.001))
    long = script_of(voice, "and on " * 22)
    assert len(long) > 1 and max(len(piece.tokens) for piece in long) <= bundle.weights["breath"]


@pytest.mark.slow
@pytest.mark.long
@compiling_quickly()
def test_a_gpt_voice_from_a_corpus_keeps_its_vae_when_it_trains_on(cli, refused, corpus, tmp_path):
    words = ["voice", corpus, "--out", tmp_path, "--recipe=gpt"]
    for stage, name in [("dvae", "dvae"), ("teacher", "parallel"), ("gpt", "gpt")]:
        words += flags(TINY[name] | {"steps": 4}, f"{stage}.")
    first = cli(*words)
    assert first.code == 0 and "16 made ones" in first.err
    assert json.loads((tmp_path / "voice.json").read_text())["parts"] == ["acoustic", "dvae"]
    identity = Bundle.load(tmp_path / "dvae").identity

    assert "gpt: resumed from step 4" in cli(*words[:4], "--gpt.steps=6", "--minutes=60").err
    assert Bundle.load(tmp_path / "dvae").identity == identity
    assert "gpt has begun to learn from" in refused(*words[:4], "--dvae.steps=9")
    assert cli("say", "Hello.", "--voice", tmp_path, "--out", tmp_path / "a.wav").code == 0
