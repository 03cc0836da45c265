"""A second run of a command, or a slip in an output flag, costs nobody's work."""

import csv
import shutil

import numpy as np
import pytest
import soundfile

from jaxtts.audio.loudness import limit_peaks, limit_pieces
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.io.results import Results
from jaxtts.io.spreadsheet import csv_row
from jaxtts.segmentation.chapters import Chapter


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return path.read_text()


@pytest.fixture
def clip(corpus, tmp_path):
    """Copies a recording of the practice corpus, and puts its transcript beside it."""
    rows = (corpus / "metadata.csv").read_text().splitlines()

    def copy(number, name):
        path = tmp_path / f"{name}.wav"
        path.parent.mkdir(exist_ok=True)
        source, text = rows[number].split("|")
        shutil.copy(corpus / "wavs" / f"{source}.wav", path)
        path.with_suffix(".txt").write_text(text)
        return path

    return copy


def table(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))[1:]


def test_align_keeps_edits_and_the_results_of_other_recordings(cli, refused, clip, tmp_path):
    a, b, out = clip(0, "a"), clip(1, "b"), tmp_path / "out"
    assert cli("align", a, "--out", out).code == 0
    grid = edit(out / "a.TextGrid", 'text = ""', 'text = "breath"')
    (out / "suspect.txt").write_text("a\n")
    rows_of_a = table(out / "words.csv")
    assert cli("align", b, "--out", out).code == 0
    assert table(out / "words.csv")[: len(rows_of_a)] == rows_of_a
    assert (out / "suspect.txt").read_text() == "a\n"

    edit(out / "words.csv", f"a,{rows_of_a[0][1]},", "a,mended,")
    word = b.with_suffix(".txt").read_text().split()[1]
    edit(b.with_suffix(".txt"), word, word.upper() + "S")
    assert "a.TextGrid, a in words.csv" in cli("align", a, "--out", out).err
    assert "Kept" not in cli("align", b, "--out", out).err
    assert (out / "a.TextGrid").read_text() == grid
    assert word.upper() + "S" in (out / "b.TextGrid").read_text()
    rows = table(out / "words.csv")
    assert rows[0][1] == "mended" and rows[len(rows_of_a) + 1][1] == word.upper() + "S"

    before = contents(out)
    assert "made from other input" in refused("align", clip(2, "more/b"), "--out", out)
    assert contents(out) == before


def test_no_cell_of_the_table_of_words_is_a_formula(cli, clip, tmp_path):
    assert csv_row(["+a", "-a", " @a", "a-", "=b,c"]) == "'+a,'-a,' @a,a-,\"'=b,c\""
    path = clip(0, "=1+1")
    path.with_suffix(".txt").write_text("@" + path.with_suffix(".txt").read_text())
    for _ in range(2):
        assert cli("align", path, "--out", tmp_path / "out").code == 0
    rows = table(tmp_path / "out" / "words.csv")
    assert rows[0][0] == "'=1+1" and len({row[2] for row in rows}) == len(rows)
    assert not any(cell[:1] in tuple("=+-@") for row in rows for cell in row)


def test_pitch_keeps_an_edited_file_and_writes_the_rest(cli, refused, clip, tmp_path):
    a, b = clip(0, "a"), clip(1, "b")
    assert cli("pitch", a, b, "--out", tmp_path).code == 0
    edited, first = edit(tmp_path / "a.csv", ",0", ",99"), (tmp_path / "b.csv").read_text()
    assert cli("pitch", a, clip(2, "b"), "--out", tmp_path).code == 0
    assert (tmp_path / "a.csv").read_text() == edited
    assert (tmp_path / "b.csv").read_text() != first
    assert "made from other input" in refused("pitch", clip(3, "more/b"), "--out", tmp_path)
    (tmp_path / "c.csv").write_text("mine")
    assert "c.csv exists already" in refused("pitch", clip(3, "c"), "--out", tmp_path)


def test_a_folder_with_no_record_of_its_files_keeps_those_that_differ(tmp_path):
    (tmp_path / ".jaxtts").write_text("pitch")
    (tmp_path / "same").write_text("first")
    (tmp_path / "edited").write_text("mine")
    for text in ("first", "second"):
        with Results(tmp_path, "pitch", {"same": ["x"], "edited": ["y"]}) as results:
            for name in ("same", "edited"):
                with results.writing(name) as path:
                    path.write_text(text)
    assert [(tmp_path / name).read_text() for name in ("same", "edited")] == ["second", "mine"]


def test_a_second_split_keeps_edited_and_deleted_rows_or_stops(clip, tmp_path):
    audio, out = clip(0, "talk"), tmp_path / "corpus"

    def split(*texts, step=0.4):
        clips = [(n * step, (n + 1) * step, text) for n, text in enumerate(texts)]
        Chapter(audio, out, []).write(clips, {})
        return (out / "metadata.csv").read_text().splitlines()

    split("One.", "Two.", "Three.", "Four.", step=0.3)
    assert split("One.", 'The "two".', "=3")[1:] == ['talk_0002|The "two".', "talk_0003|'=3"]
    assert not (out / "wavs/talk_0004.wav").exists()
    edit(out / "metadata.csv", "One.", "Won.")
    edit(out / "metadata.csv", 'talk_0002|The "two".\n', "")
    (out / "wavs/talk_0002.wav").unlink()
    soundfile.write(out / "wavs/talk_0003.wav", np.zeros(99), 8000)
    assert split("One.", "Two.", "Three.") == ["talk_0001|Won.", "talk_0003|Three."]
    assert soundfile.info(out / "wavs/talk_0003.wav").frames == 99
    assert not (out / "wavs/talk_0002.wav").exists()
    before = contents(out)
    with pytest.raises(InputError, match="talk_0001 in .* seems edited"):
        split("One.", "Two.", "Three.", step=0.5)
    assert contents(out) == before


def test_no_output_flag_lands_on_a_voice_on_data_or_on_a_corpus(
    refused, corpus, data, clip, tmp_path
):
    voice = shutil.copytree(shipped.VOICE, tmp_path / "voice")
    corpus = shutil.copytree(corpus, tmp_path / "corpus")
    (voice / "report.html").write_text("The voice's own.")
    beside, wav = clip(0, "beside/a"), tmp_path / "x.wav"
    before = contents(tmp_path)
    for record in ("voice.json", "acoustic/bundle.json", "acoustic/training.json"):
        assert "is part of the" in refused("say", "Hi", "--out", wav, "--timings", voice / record)
    assert "data folder" in refused(
        "say", "Hi", "--out", wav, "--timings", data.folder / "data.json"
    )
    assert "voice folder" in refused("check", corpus, "--report", voice / "report.html")
    for path in (corpus / "wavs/practice_001.wav", corpus / "wavs/practice_001.flac", beside):
        assert "a corpus" in refused("say", "Hi", "--out", path)
    flac = beside.rename(beside.with_suffix(".flac"))
    assert "could be taken for" in refused("vocode", flac, "--out", flac.parent)
    flac.rename(beside)
    assert contents(tmp_path) == before


def test_say_replaces_its_own_files_but_not_once_they_are_edited(cli, refused, tmp_path):
    flags = "--out", tmp_path / "x.wav", "--timings", tmp_path / "x.srt"
    assert cli("say", "One.", *flags).code == cli("say", "Two.", *flags).code == 0
    edit(tmp_path / "x.srt", "Two", "2")
    before = contents(tmp_path)
    assert "x.srt has changed since jaxtts wrote it" in refused("say", "Three.", *flags)
    assert contents(tmp_path) == before and len(before) == 2


def test_the_lines_of_another_text_do_not_replace_the_first(cli, refused, tmp_path):
    for name, text in [("a", "One."), ("a", "Won it."), ("b", "Two.")]:
        (tmp_path / name).write_text(text)
        before = contents(tmp_path / "out")
        outcome = cli("say", "--lines", tmp_path / name, "--out", tmp_path / "out")
        assert (outcome.code, contents(tmp_path / "out") == before) == (
            2 * (name == "b"),
            name == "b",
        )


def test_prepare_leaves_the_data_of_another_corpus_alone(cli, refused, clip, tmp_path):
    out = tmp_path / "data"
    assert cli("prepare", clip(0, "first/a").parent, "--out", out).code == 0
    before = contents(out)
    assert "another corpus" in refused("prepare", clip(1, "second/b").parent, "--out", out)
    assert contents(out) == before
    assert cli("prepare", clip(1, "first/b").parent, "--out", out).code == 0


def test_assemble_replaces_a_model_only_with_a_later_step_of_its_own_run(
    cli, refused, runs, data, tmp_path
):
    run, out = shutil.copytree(runs("parallel"), tmp_path / "run"), tmp_path / "voice"
    for vocoder in ("harmonic", "griffin-lim"):
        assert cli("assemble", "--acoustic", run, "--vocoder", vocoder, "--out", out).code == 0
    before = contents(out)
    for other in (shipped.VOICE / "acoustic", run / "checkpoints/2"):
        assert "would be lost" in refused("assemble", "--acoustic", other, "--out", out)
    assert contents(out) == before
    assert cli("train", "parallel", data.folder, "--out", run, "--steps=9").code == 0
    assert cli("assemble", "--acoustic", run, "--out", out).code == 0
    assert Bundle.load(out / "acoustic").origin["step"] == 9


def test_the_report_of_a_check_names_files_from_the_corpus(cli, clip, tmp_path):
    folder = clip(0, "corpus/a").parent
    (folder / "metadata.csv").write_text("a|The first one.\nlost|It has no recording.\nb|Broken.")
    (folder / "b.wav").write_text("not audio")
    assert cli("check", folder, "--report", tmp_path / "r.html").code == 0
    page = (tmp_path / "r.html").read_text()
    assert "lost" in page and "b.wav" in page and tmp_path.name not in page


def test_vocode_limits_the_peaks_of_a_loud_recording(cli, clip, tmp_path):
    path = clip(0, "loud")
    wave, rate = soundfile.read(path)
    soundfile.write(path, np.clip(3 * wave / abs(wave).max(), -0.99, 0.99), rate)
    outcome = cli("vocode", path, "--out", tmp_path / "out")
    assert outcome.code == 0 and "warning" not in outcome.err
    assert 0.8 < abs(soundfile.read(tmp_path / "out/loud.wav")[0]).max() < 0.9


@pytest.mark.parametrize("size", [7, 161, 500, 9000])
def test_a_wave_is_limited_alike_whole_and_in_pieces(size):
    wave = np.random.default_rng(0).normal(0, 0.3, 4000).astype(np.float32)
    pieces = limit_pieces((wave[at : at + size] for at in range(0, len(wave), size)), 8000)
    np.testing.assert_allclose(np.concatenate(list(pieces)), limit_peaks(wave, 8000), atol=1e-6)
