import dataclasses
import shutil

import numpy as np
import pytest

from jaxtts.bundle.bundle import Bundle
from jaxtts.evaluation.judges import DistillMos, Likeness
from jaxtts.evaluation.quality import MosPredictor
from jaxtts.evaluation.score import error_rates, read_recordings
from jaxtts.text.tokenizer import Tokenizer
from tests.support import buzz, shared


def test_errors_are_counted_over_all_words_after_normalising_both_sides():
    texts = ["Dr. Li paid $5.", "It's a red door", "Go"]
    score = error_rates(texts, ["DOCTOR LI PAID FIVE DOLLARS", "it's a bed door now", ""], "en-us")
    assert (score["words"], score["word_error_rate"]) == (10, pytest.approx(3 / 10))
    assert score["character_error_rate"] == pytest.approx(7 / 44)
    assert [row["text"] for row in score["worst"]] == ["Go", "It's a red door"]


def test_sound_quality_is_that_of_speechmos():
    from speechmos import dnsmos

    wave = buzz(4.7, 16000, silence=0.5)
    wanted = dnsmos.run(wave / abs(wave).max() * 0.7, 16000)["p808_mos"]
    assert MosPredictor()(wave / 3, 16000) == pytest.approx(wanted, abs=1e-3)


def test_the_judges_hear_noise_and_tell_two_speakers_apart():
    slt, bdl = (read_recordings(shared(f"speech/arctic/{name}"))[:4] for name in ("slt", "bdl"))
    (wave, rate), mos, likeness = (slt[0].wave, slt[0].sample_rate), DistillMos(), Likeness()
    noise = np.random.RandomState(0).normal(0, wave.std() / 3, len(wave)).astype("f4")
    assert mos(wave, rate) > 4 and mos(wave + noise, rate) < 3.3
    assert likeness(slt[:2], slt[2:]) > 0.85 and likeness(slt[:2], bdl[2:]) < 0.7


def test_likeness_needs_recordings(refused, tmp_path):
    (tmp_path / "lines").write_text("Good day.")
    words = "evaluate", "--lines", tmp_path / "lines", "--like"
    assert "holds no recordings" in refused(*words, tmp_path)
    assert "lost.wav" in refused(*words, tmp_path / "lost.wav")


def test_another_language_needs_its_own_recognizer(refused, voice, tmp_path):
    copy = shutil.copytree(voice, tmp_path / "voice")
    for part in ("acoustic", "duration"):
        bundle = Bundle.load(copy / part)
        card = dataclasses.replace(bundle.card, tokenizer=Tokenizer(language="de"))
        dataclasses.replace(bundle, card=card).save(copy / part)
    (tmp_path / "lines").write_text("Guten Tag.")
    assert "Add a --recognizer" in refused("evaluate", copy, "--lines", tmp_path / "lines")


def test_a_folder_that_holds_no_recognizer_is_one_line(refused, voice, tmp_path):
    (tmp_path / "lines").write_text("Good day.")
    words = ["evaluate", voice, "--lines", tmp_path / "lines", "--recognizer", tmp_path]
    assert "Cannot load the recogniser" in refused(*words)
