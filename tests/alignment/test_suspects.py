import shutil

import pytest

from jaxtts.alignment.suspects import find_suspects
from jaxtts.corpus.layouts import read_corpora
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.training.run import Run
from tests.support import TINY, flags, shared, write_corpus


def write_bdl(folder, count, change):
    """A corpus of real clips with their texts changed. Returns their ids."""
    clips = read_corpora([shared("speech/arctic/bdl")], None)[:count]
    for clip in clips:
        (folder / clip.audio.name).symlink_to(clip.audio)
    texts = change([clip.text for clip in clips])
    rows = (f"{clip.id}|{text}\n" for clip, text in zip(clips, texts, strict=True))
    (folder / "metadata.csv").write_text("".join(rows))
    return [clip.id for clip in clips]


def suspects_in(folder):
    return find_suspects(prepare(Source([folder]), folder / ".data"), None, None)


def test_swapped_halved_and_extended_transcripts_head_the_list(tmp_path, caplog):
    def spoil(texts):
        texts[10], texts[20] = texts[20], texts[10]
        texts[30] = " ".join(texts[30].split()[: len(texts[30].split()) // 2])
        texts[40] += " And then they left."
        texts[50] = " ".join(texts[50:55])  # Too long to be aligned at all.
        return texts

    ids = write_bdl(tmp_path, 90, spoil)
    listed = list(map(ids.index, suspects_in(tmp_path)))
    assert listed[0] == 50 and set(listed[:5]) == {10, 20, 30, 40, 50} and len(listed) <= 6
    assert "Most transcripts" not in caplog.text


def test_a_list_that_has_slipped_by_a_line_is_suspect_as_a_whole(tmp_path, caplog):
    ids = write_bdl(tmp_path, 60, lambda texts: texts[1:] + texts[:1])
    assert set(suspects_in(tmp_path)) == set(ids)
    assert "Most transcripts seem not to match" in caplog.text


@pytest.mark.parametrize("is_aligned", [True, False])
def test_train_leaves_out_swapped_transcripts(cli, corpus, tmp_path, monkeypatch, is_aligned):
    shutil.copytree(corpus, tmp_path / "corpus")
    rows = [row.split("|") for row in (corpus / "metadata.csv").read_text().splitlines()]
    (first, second), trained_on = rows[10:12], []
    first[1:], second[1:] = second[1:], first[1:]
    (tmp_path / "corpus/metadata.csv").write_text("\n".join(map("|".join, rows)))
    cli("prepare", tmp_path / "corpus", "--out", tmp_path / "data")
    if is_aligned:
        assert "suspect.txt" in cli("align", tmp_path / "data", "--out", tmp_path / "grids").err
        assert {first[0], second[0]} <= set((tmp_path / "grids/suspect.txt").read_text().split())

    def record_alone(task, settings, out, *_):
        trained_on.append(set(task.training.ids))
        Run.new(out, task, settings).begin(0, settings)

    def train(out, *more):
        settings = *flags(TINY["aligner"]), *more
        assert cli("train", "aligner", tmp_path / "data", "--out", out, *settings).code == 0

    monkeypatch.setattr("jaxtts.recipes.catalog.run_task", record_alone)
    files = set((tmp_path / "data").rglob("*"))
    train(tmp_path / "run")
    train(tmp_path / "all", "--keep_suspects")
    monkeypatch.delattr("jaxtts.recipes.catalog.find_suspects")  # A run has its own list.
    train(tmp_path / "run")

    assert trained_on[1] - trained_on[0] >= {first[0], second[0]} and len(trained_on[0]) > 30
    assert trained_on[2] == trained_on[0] and set((tmp_path / "data").rglob("*")) == files


def test_a_few_clips_are_not_checked(cli, tmp_path):
    corpus = write_corpus(tmp_path / "corpus", {"a": "One.", "b": "Two."})
    assert "too little speech to tell" in cli("align", corpus, "--out", tmp_path / "out").err
    assert (tmp_path / "out" / "suspect.txt").read_text() == ""
