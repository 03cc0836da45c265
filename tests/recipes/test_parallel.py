import math

import jax
import numpy as np
import pytest

from jaxtts.audio.comb import Frames
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.source_filter import pulses
from jaxtts.audio.spec import HIFIGAN
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import load_network
from jaxtts.data.mel_examples import token_means
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.layers import Mode
from jaxtts.layers.norm import CepstralSpread
from jaxtts.pipeline.align import align
from jaxtts.recipes import parallel
from jaxtts.recipes.catalog import configure, make_training_data
from jaxtts.text.folding import fold_marks
from jaxtts.text.symbols import Symbols
from jaxtts.training.sources import init_state, open_model
from jaxtts.training.step import first_state
from tests.support import TINY, write_corpus


@pytest.fixture(scope="module")
def model(runs):
    return load_network(Bundle.load(runs("parallel") / "bundle"), "parallel")


def test_marks_join_their_phones():
    tokens = ["<sil>", "m", "<stress>", "a", "<tone3>", "<end>", "<,>", "a", "<end>", "<sil>"]
    symbols = Symbols.of(tokens)
    rows, places = fold_marks(list(map(symbols.id_of, tokens)), symbols)
    assert [" ".join(symbols.names[i] for i in row if i) for row in rows] == [
        *("<sil>", "m", "a <stress> <tone3> <end>", "<,>", "a <end>", "<sil>")
    ]
    assert places.tolist() == [0, 1, 3, 6, 7, 9]


def test_token_means_share_frames_and_cover_tokens_without_time():
    means = token_means(np.array([1.0, 3.0, 5.0, 9.0]), np.array([0, 1.5, 0, 2.5, 0]))
    assert means == pytest.approx([1, 2.5 / 1.5, 3, 15.5 / 2.5, 9], abs=1e-3)


def test_a_window_is_the_same_as_that_part_of_the_whole_clip(data, model):
    def examples(frames):
        settings = configure(parallel.RECIPE, None, TINY["parallel"] | {"window_frames": frames})
        return parallel.task(settings, make_training_data(data)).training

    forced = jax.jit(lambda batch: parallel.teacher_forced(model, batch, Mode.seeded(0)))
    whole, windows = examples(9999), examples(40)
    rows = windows.batch([0] * 9, windows.sizes([0]), seed=[0])
    batch = {name: values[[rows["first"].argmax()]] for name, values in rows.items()}
    first, wanted = batch["first"][0], forced(whole.batch([0], whole.sizes([0])))
    assert len(set(rows["first"])) > 4
    window = forced(batch)
    np.testing.assert_allclose(window.true_mel, wanted.true_mel[:, first : first + 40], atol=1e-3)
    np.testing.assert_allclose(
        window.mel[0, 3:-3], wanted.mel[0, first + 3 : first + 37], atol=1e-3
    )


def test_init_takes_what_was_learned_and_measures_the_new_speaker(runs, tmp_path):
    corpus = write_corpus(tmp_path / "in", {"a": "Hello.", "b": "Low."}, pitch=300, silence=0.3)
    data = prepare(Source([corpus]), tmp_path / "data")
    align(Source([data.folder]), tmp_path / "grids", None, math.inf)
    saved = open_model(runs("parallel"))
    settings = configure(parallel.RECIPE, None, TINY["parallel"])
    task = parallel.task(settings, make_training_data(data, saved.bundle.symbols.names))
    old, new = (
        saved.bundle.weights,
        init_state(saved, task, first_state(task)).weights["parallel"],
    )
    np.testing.assert_array_equal(new["out/kernel"], old["out/kernel"])
    assert 2 ** new["usual_octaves"] == pytest.approx(300, rel=0.02) and new["spread/updates"] == 0
    assert np.abs(new["room"] - old["room"]).max() > 0.5


def test_the_comb_is_the_mel_of_a_pulse_train(model):
    (true,) = compute_mels([pulses(np.full(9000, 217.0), 22050)], HIFIGAN)
    frames = Frames(np.zeros((1, 1, 80)), np.ones((1, 1, 80)), None, None)
    comb = model.mel(frames, np.log2([[217.0]]))[0, 0]
    assert np.corrcoef(np.exp(comb), np.exp(true[10]))[0, 1] > 0.99


def test_the_spread_follows_training_and_ignores_validation():
    true = np.random.RandomState(0).normal(0, 2, (1, 4000, 4)).astype("f4")
    spread, mask = CepstralSpread(4), np.ones((1, 4000), bool)
    spread.observe(true, true / 4, mask, Mode.seeded(0, training=True))
    spread.observe(true, true, mask, Mode.seeded(0))
    for kept, variance in [(spread.true, 4), (spread.predicted, 0.25), (spread.error, 2.25)]:
        assert np.asarray(kept[...]) == pytest.approx(variance, rel=0.1)


def test_quick_dropout_keeps_the_mean():
    kept = Mode.seeded(0, 2, training=True)._quick_dropout(np.ones((2, 2000, 7), "f4"), 0.25)
    assert [float((kept == 0).mean()), float(kept.mean())] == pytest.approx([0.25, 1], abs=0.015)
