import shutil

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from benchmarks.boundaries import boundary_errors
from jaxtts.alignment.hmm.train import train_hmm
from jaxtts.corpus.textgrid import read_textgrid
from tests.support import shared


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--model", "default"], []], ids=["shipped", "learned"])
def test_word_boundaries_are_near_montreal_forced_aligners(cli, tmp_path, flags):
    """The shipped aligner never heard this speaker. Plain CTC is about 50 ms off."""
    corpus = shared("speech/ljspeech")
    assert cli("align", corpus, "--out", tmp_path, *flags).code == 0
    assert (tmp_path / "aligner").exists() == (not flags)
    errors = [
        error
        for path in (corpus / "TextGrid").iterdir()
        for error in boundary_errors(
            *(read_textgrid(p).words for p in (path, tmp_path / path.name))
        )
    ]
    assert len(errors) > 1000 and np.mean(errors) <= 0.025
    assert np.mean(np.array(errors) <= 0.05) >= 0.9


@pytest.fixture(scope="module")
def learned(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned") / "aligner"
    train_hmm(data).save(folder)
    return folder


@pytest.mark.parametrize("is_shipped", [True, False])
def test_textgrids_have_written_words_in_the_time_of_the_original_file(
    cli, corpus, data, learned, tmp_path, is_shipped
):
    """A second of silence and a pause without punctuation are put into a known recording."""
    before = read_textgrid(data.folder.parent / "textgrids" / "practice_004.TextGrid").words
    wave, rate = soundfile.read(corpus / "wavs" / "practice_004.wav")
    room = np.random.RandomState(0).normal(0, 3e-4, rate)
    cut = round(before[2][1] * rate)
    (tmp_path / "in").mkdir()
    edited = np.concatenate([room, wave[:cut], room[: rate // 2], wave[cut:]])
    soundfile.write(tmp_path / "in" / "a.flac", edited, rate)
    (tmp_path / "in" / "a.txt").write_text("“Please bring 5 fresh figs from the shop.”")

    model = "default" if is_shipped else learned
    cli("align", tmp_path / "in", "--out", tmp_path / "out", "--model", model)

    grid = textgrid.openTextgrid(str(tmp_path / "out" / "a.TextGrid"), includeEmptyIntervals=True)
    assert grid.tierNames == ("words", "phones")
    assert grid.maxTimestamp == pytest.approx(len(edited) / rate)
    words = grid.getTier("words").entries
    assert "|".join(word.label for word in words).startswith("|Please|bring|5||fresh|figs|")
    assert words[1].start == pytest.approx(before[0][0] + 1, abs=0.04)
    assert words[-2].end == pytest.approx(before[-1][1] + 1.5, abs=0.06)
    assert "ˈaɪ" in [phone.label for phone in grid.getTier("phones").entries]


def test_a_trained_ctc_aligner_gives_prepared_data_its_times(cli, refused, runs, corpus, tmp_path):
    few, data = shutil.copytree(corpus, tmp_path / "few"), tmp_path / "data"
    rows = (few / "metadata.csv").read_text().splitlines()
    (few / "metadata.csv").write_text("\n".join(rows[:4]))
    cli("prepare", few, "--out", data)
    assert f"`jaxtts align {data} --out" in refused(
        "train", "duration", data, "--out", tmp_path / "r"
    )
    assert cli("align", data, "--out", tmp_path / "grids", "--model", runs("aligner")).code == 0
    assert len(read_textgrid(tmp_path / "grids" / "practice_001.TextGrid").words) == 8
    assert (tmp_path / "grids" / "words.csv").read_text().splitlines()[1].endswith(",")
    assert (data / "annotations" / "alignment.json").exists()
    wrong = refused("align", data, "--out", tmp_path / "grids", "--model", runs("duration"))
    assert "holds a model of kind duration" in wrong
