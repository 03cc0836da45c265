"""What jaxtts stores names no folder of the machine that made it."""

import dataclasses
import json
import shutil
import sys
from pathlib import Path

import pytest

import jaxtts
from jaxtts.corpus.textgrid import write_textgrid
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.io.privacy import without_folders, without_places
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.training.run import Run
from tests.support import write_corpus
from tests.training.line import line_task


def files_that_name(folder, *secrets):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path for path in files if any(str(x).encode() in path.read_bytes() for x in secrets)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("/home/ann/c/wavs/a.wav is damaged.", "wavs/a.wav is damaged."),
        ("/home/ann/c/a.wav and /home/ann/c/x/a.flac clash", "a.wav and x/a.flac clash"),
        ("/home/ann/c2/a.wav and b/a.wav clash", "a.wav and b/a.wav clash"),
        ("no audio such as /Users/Ann B. Li/my takes/a.wav. Add", "no audio such as a.wav. Add"),
        (r"'C:\Users\Ann Li\a.wav' or \\server\ann\b.wav", "'a.wav' or b.wav"),
        ("../../ann/a.wav, ~ann/b.wav, gs://ann/c.wav", "a.wav, b.wav, c.wav"),
        ("has no TextGrid in /home/ann/grids. Align it.", "has no TextGrid in grids. Align it."),
        ("ann/a has 3 / 4 and/or 1/2", "ann/a has 3 / 4 and/or 1/2"),
    ],
)
def test_paths_start_from_the_corpus_or_keep_only_a_name(text, wanted):
    assert without_folders(text, [Path("/home/ann/c")]) == wanted


def test_a_command_keeps_only_the_folders_below_the_working_one():
    typed = ["/env/bin/jaxtts", "data/a", "--out=/home/Ann Li/run/", "../ann/x", "--x=node.lab:80"]
    assert without_places(typed) == ["jaxtts", "data/a", "--out=run", "x", "--x=HOST:80"]


def test_prepared_data_names_files_from_its_corpus(tmp_path):
    corpus = write_corpus(tmp_path / "Ann Li" / "corpus", dict.fromkeys("abcd", "Ab."))
    (corpus / "wavs" / "b.wav").unlink()
    (corpus / "wavs" / "c.wav").write_text("not audio")
    rows = f"a|Ab.\nb|Ab.\nc|Ab.\n{tmp_path}/Ann Li/old/e.wav|Ab.\nC:\\Users\\Ann Li\\f.wav|Ab.\n"
    (corpus / "metadata.csv").write_text(rows)
    data = prepare(Source([corpus], Tokenizer("characters")), tmp_path / "data")
    reasons = {skip["id"]: skip["reason"] for skip in data.skipped}
    assert len(reasons) == 5 and reasons["c"].startswith("wavs/c.wav")
    assert reasons["b"].startswith("metadata.csv, line 2") and " wavs/b.wav" in reasons["b"]
    assert not files_that_name(data.folder, tmp_path.parent.name, "Ann")


@dataclasses.dataclass(frozen=True)
class WithPaths(jaxtts.TrainConfig):
    labels: str = ""
    lexicon: str = ""


def test_a_run_names_no_folder_and_still_finds_the_files_in_its_settings(tmp_path, monkeypatch):
    run, home = tmp_path / "project" / "run", tmp_path / "users" / "Ann Li"
    paths = {"labels": str(tmp_path / "project" / "labels"), "lexicon": str(home / "words.txt")}
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(sys, "argv", [str(home / "train.py"), "--out", str(run)])
    jaxtts.train(line_task(), WithPaths(steps=2, batch_size=4, **paths), run)
    assert paths.items() <= Run.load(run).config.items()
    paths["lexicon"] = str(home / "more.txt")
    jaxtts.train(line_task(), WithPaths(steps=4, batch_size=4, **paths), run)
    assert not files_that_name(run, tmp_path, "Ann")
    changes = json.loads((run / "run.json").read_text())["starts"][-1]["changes"]
    assert [change.split()[0] for change in changes] == ["steps", "lexicon"]
    moved = shutil.move(tmp_path / "project", tmp_path / "moved")
    assert Run.load(moved / "run").config["labels"] == str(moved / "labels")


def test_a_voice_gets_the_words_of_textgrids_but_not_their_sentences(tmp_path):
    corpus = write_corpus(tmp_path / "corpus", {"a": "Hi. My pin is one."})
    words = [(0.1, 0.4, "hi"), (0.4, 0.9, "my pin is one")]
    tiers = {"words": words, "phones": [(0.1, 0.4, "AY"), (0.4, 0.9, "M")]}
    write_textgrid(tmp_path / "grids" / "a.TextGrid", tiers, 1.0)
    data = prepare(Source([corpus], textgrids=tmp_path / "grids"), tmp_path / "data")
    assert data.tokenizer.lexicon == {"hi": ("AY",)}
