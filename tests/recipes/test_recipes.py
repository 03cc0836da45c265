import dataclasses
import json
import runpy
import sys

import numpy as np
import pytest
import soundfile
from flax import nnx
from tensorboardX.proto.event_pb2 import Event

from jaxtts.audio.mel import compute_mels
from jaxtts.audio.spec import HIFIGAN, TOUCAN
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.annotations import Alignments
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.layers import Mode
from jaxtts.recipes import aligner, duration, tacotron
from jaxtts.recipes.catalog import configure, make_training_data
from jaxtts.text.symbols import Symbols
from jaxtts.training.checkpoints import Checkpoints
from tests.support import ROOT, TINY, flags, metrics, write_corpus


@pytest.fixture
def script(monkeypatch, capsys):
    def call(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
        runpy.run_path(str(ROOT / "experiments" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out.splitlines()[-1]

    return call


def test_the_duration_loss_leaves_out_marks_padding_and_hidden_tokens():
    symbols = Symbols.of(["a", "<stress>"])
    tokens = [symbols.id_of(t) for t in ["<sil>", "<stress>", "a", "<end>", "a"]]
    batch = {"tokens": np.array([tokens] * 500), "tokens_length": np.full(500, 4)}
    batch["seconds"] = np.array([[0.3, 7, 0.1, 7, 7]] * 500)
    batch["speaker_index"] = np.zeros(500, int)
    networks = {"duration": lambda tokens, *_: np.zeros(tokens.shape)}
    plain, hidden = (
        duration.loss(networks, batch, mode, symbols=symbols, token_dropout=0.1)["error_seconds"]
        for mode in (Mode.seeded(0, 500), Mode.seeded(0, 500, training=True))
    )
    assert (plain.size, plain.total / plain.size) == (1000, pytest.approx(0.2))
    assert hidden.size == pytest.approx(900, abs=30)


@pytest.mark.parametrize("spec", [HIFIGAN, TOUCAN])
def test_durations_add_up_to_the_frames_and_pauses_are_zeroed(data, spec):
    settings = configure(tacotron.RECIPE, "small", TINY["tacotron"] | {"scale_mels": False})
    examples = tacotron.task(
        dataclasses.replace(settings, audio=spec), make_training_data(data)
    ).training
    example, alignment = examples.load(0), Alignments.load(data).clips[examples.ids[0]]
    assert len(example["tokens"]) == examples.lengths["tokens"][0] == len(alignment.ends)
    assert example["durations"].min() >= 0
    assert example["durations"].sum() == pytest.approx(spec.frame_count(len(example["wave"])))
    sound = np.flatnonzero(example["wave"])[[0, -1]] / spec.sample_rate
    assert sound == pytest.approx([alignment.ends[0], alignment.ends[-2]], abs=1e-3)


def test_text_that_ctc_cannot_fit_is_named_and_left_out(tmp_path, caplog):
    corpus = write_corpus(tmp_path / "in", {"fine": "A.", "crowded": "Seventeen strong men."})
    dataset = make_training_data(prepare(Source([corpus]), tmp_path / "data"))
    coarse = TINY["aligner"] | {"audio.n_fft": 4096, "audio.hop_length": 2048}
    task = aligner.task(configure(aligner.RECIPE, None, coarse), dataset)
    assert task.training.ids == ["fine"] and "too long for CTC: crowded" in caplog.text


def test_the_aligner_logs_each_term_and_exports_without_tinytts(runs):
    run = runs("aligner")
    ctc, rebuilt, total = (metrics(run, f"train/{n}")[7] for n in ("ctc", "reconstruction", "loss"))
    assert total == pytest.approx(ctc + 6 / 4 * rebuilt, rel=1e-5)
    before, after = (Checkpoints(run).restore(step) for step in (0, 8))
    assert after["moments/0/aligner/1/0/count"] == after["moments/0/tts/1/0/count"] == 8
    name = "weights/tts/speakers/embedding"
    assert (before[name] != after[name]).any()
    assert not any("lower" in name for name in Bundle.load(run / "bundle").weights)


def test_supplied_speaker_vectors_and_a_batch_of_one(refused, data, tmp_path):
    changes = {"speaker_vectors": str(tmp_path / "v.npz")}
    words = ["train", "aligner", data.folder, "--out", tmp_path / "run"]
    words += flags(TINY["aligner"] | changes)
    np.savez(tmp_path / "v.npz", practice_001=np.ones(5))
    assert "has no vector for practice_002" in refused(*words)
    np.savez(tmp_path / "v.npz", practice_001=np.ones(5), default=np.arange(5))
    settings = configure(aligner.RECIPE, None, TINY["aligner"] | changes)
    task = aligner.task(settings, make_training_data(data))
    tts, batch = task.networks["tts"], task.training.batch([1], task.training.sizes([1]))
    assert tts.speakers is None and tts.input.kernel.shape == (145 + 5, 8)
    assert batch["speaker"].tolist() == [[0, 1, 2, 3, 4]]
    terms = nnx.eval_shape(
        lambda networks: task.phases[0].loss(networks, batch, Mode.seeded(0, training=True)),
        task.networks,
    )
    assert terms.keys() == {"ctc", "reconstruction"}


def test_init_keeps_old_symbols_rows_and_the_models_size(cli, refused, runs, tmp_path):
    corpus = write_corpus(tmp_path / "in", {"a": "Loch Ness.", "b": "Bach."})
    cli("prepare", corpus, "--out", tmp_path / "data")
    assert "too little" in cli("align", tmp_path / "data", "--out", tmp_path / "grids").err
    words = ["train", "duration", tmp_path / "data", "--steps=1", "--init", runs("duration")]
    assert cli(*words, "--out", tmp_path / "run").code == 0
    old, new = (Bundle.load(run / "bundle") for run in (runs("duration"), tmp_path / "run"))
    assert new.symbols.names == (*old.symbols.names, "x") and new.card.model == old.card.model
    assert "another size" in refused(*words, "--out", tmp_path / "x", "--model.encoder_width=9")


def test_a_run_refuses_another_shape_and_a_diverged_one_exits_1(cli, refused, data, runs, tmp_path):
    words = ["train", "duration", data.folder, "--out"]
    clash = refused(*words, runs("duration"), "--model.encoder_width=9")
    assert "model.encoder_width is 9 against 8" in clash
    outcome = cli(*words, tmp_path, *flags(TINY["duration"]), "--learning_rate=1e12")
    assert outcome.code == 1 and f"last good checkpoint is {tmp_path}/checkpoints/0" in outcome.err


@pytest.mark.parametrize("name", ["tacotron", "melgan"])
def test_tensorboard_gets_scalars_plots_and_audio_from_step_0(runs, name):
    raw, tags = next((runs(name) / "tensorboard").iterdir()).read_bytes(), set()
    while raw:
        size = int.from_bytes(raw[:8], "little")
        event, raw = Event.FromString(raw[12 : 12 + size]), raw[16 + size :]
        tags |= {(event.step, v.tag, v.WhichOneof("value")) for v in event.summary.value}
    for step in (0, 8):
        kinds = {"validation/loss": "simple_value", "mel": "image", "speech": "audio"}
        assert {(step, *pair) for pair in kinds.items()} <= tags
        assert (runs(name) / "plots" / f"mel-{step:07d}.png").exists()


@pytest.mark.parametrize(
    ("name", "plot", "choice", "ids"),
    [
        ("aligner", "alignment", ["--split=train", "--limit=2"], ["practice_001", "practice_002"]),
        (
            "duration",
            "durations",
            ["--ids", "practice_009,practice_003"],
            ["practice_009", "practice_003"],
        ),
        ("tacotron", "mel", [], None),
        ("parallel", "mel", [], None),
        ("pitch", "pitch", [], None),
    ],
)
def test_each_script_evaluates_chosen_clips(script, runs, data, tmp_path, name, plot, choice, ids):
    printed = script(name, "evaluate", runs(name), data.folder, "--out", tmp_path, *choice)
    rows = [json.loads(line) for line in (tmp_path / "clips.jsonl").read_text().splitlines()]
    assert [row["id"] for row in rows] == (ids or [clip.id for clip in data.split("validation")])
    assert all((tmp_path / f"{row['id']}-{plot}.png").exists() and row["loss"] > 0 for row in rows)
    if ids is None:
        logged = metrics(runs(name), "validation/loss")[8]
        assert json.loads(printed)["loss"] == pytest.approx(logged, rel=1e-4)


def test_gta_writes_mels_that_match_their_audio_and_spares_the_data(script, runs, data, tmp_path):
    script("tacotron", "gta", runs("tacotron"), data.folder, "--out", tmp_path, "--limit", 9)
    assert len(list(tmp_path.glob("*.npy"))) == 9
    wave, rate = soundfile.read(tmp_path / "practice_009.wav", dtype="float32")
    assert rate == 22050 and not wave[:500].any()
    assert (
        np.load(tmp_path / "practice_009.npy").shape == next(compute_mels([wave], HIFIGAN)).T.shape
    )
    with pytest.raises(SystemExit, match="2"):
        script("tacotron", "gta", runs("tacotron"), data.folder, "--out", data.folder)
