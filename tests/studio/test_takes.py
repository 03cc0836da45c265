import contextlib
import itertools
import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxtts.audio.recording import Recording
from jaxtts.corpus.layouts import read_corpora
from jaxtts.errors import InputError
from jaxtts.studio.notes import Notes, TakeNote
from jaxtts.studio.takes import Takes
from tests.support import write_corpus


def opened(corpus):
    return Takes(corpus, Notes.load(corpus), "auto")


def add(takes, text, samples):
    """A take is known by its length."""
    wave = np.random.RandomState(0).randint(-(2**23), 2**23, samples) / np.float32(2**23)
    return takes.add(Recording(wave, 48000), text, TakeNote(str(samples), text))


def as_training_reads(corpus):
    return {soundfile.info(clip.audio).frames: clip.text for clip in read_corpora([corpus], None)}


def test_a_take_keeps_all_24_bits(tmp_path):
    takes = opened(tmp_path)
    stored, rate = soundfile.read(takes.audio(add(takes, "One.", 500)), dtype="int32")
    assert rate == 48000
    assert np.array_equal(stored >> 8, np.random.RandomState(0).randint(-(2**23), 2**23, 500))


def test_a_redo_and_a_deletion_can_be_undone_until_the_bin_is_emptied(tmp_path):
    takes = opened(tmp_path)
    first, second = add(takes, "One.", 100), add(takes, "Two.", 200)
    takes.correct(first, "Won.", [])
    redo = add(takes, "One.", 101)
    takes.delete(second)
    assert as_training_reads(tmp_path) == {101: "One."}
    (takes := opened(tmp_path)).restore(second)
    takes.restore(first)
    assert as_training_reads(tmp_path) == {100: "Won.", 200: "Two."}
    takes.empty_bin()
    assert not (tmp_path / ".studio" / "bin").exists()
    with pytest.raises(InputError, match="not in the corpus"):
        takes.restore(redo)
    assert add(takes, "Three.", 300) == "take_0004"


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("change", "after"),
    [
        (lambda takes: add(takes, "One.", 101), {101: "One.", 200: "Two."}),
        (lambda takes: takes.delete("take_0001"), {200: "Two."}),
    ],
)
def test_a_kill_at_any_step_leaves_the_old_corpus_or_the_new(tmp_path, monkeypatch, change, after):
    for steps in itertools.count():
        takes, renames = opened(corpus := tmp_path / str(steps)), itertools.count()
        add(takes, "One.", 100), add(takes, "Two.", 200)

        def dying(rename, renames=renames, steps=steps):
            def call(*paths):
                if next(renames) >= steps:
                    raise Killed
                return rename(*paths)

            return call

        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            for name in "rename", "replace":
                patch.setattr(f"os.{name}", dying(getattr(os, name)))
            change(takes)
        takes = opened(corpus)
        assert as_training_reads(corpus) in ({100: "One.", 200: "Two."}, after)
        assert soundfile.info(takes.audio("take_0001")).frames == 100
        if next(renames) <= steps:
            break
    assert steps >= 3 and as_training_reads(corpus) == after


PIECES = (
    "text",
    "id",
    "Ann",
    ",",
    ";",
    '"',
    "'",
    "=",
    "-",
    "#",
    "\\",
    "{",
    "(",
    "1",
    "é",
    " ",
    "a.wav",
)


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5), min_size=1, max_size=3))
def test_no_text_upsets_the_list(pieces):
    texts = [" ".join(f"{''.join(parts)} word{n}".split()) for n, parts in enumerate(pieces)]
    with tempfile.TemporaryDirectory() as folder:
        takes = opened(Path(folder))
        names = [add(takes, text, 100 + n) for n, text in enumerate(texts)]
        rows = opened(Path(folder)).rows()
        assert [rows[name].text.lstrip("'") for name in names] == [t.lstrip("'") for t in texts]
        assert not any(row.text.startswith(("=", "-")) for row in rows.values())


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        (b"a|It is 1.|It is one.\nb|Go, now.|Go, now.\n", "a|It is 1.|It is one."),
        ("a|It is one.\r\n\r\nb|Go, now.".encode("utf-16"), "a|It is one."),
        ('id,text\r\na,It is one.\r\nb,"Go, now."\r\n'.encode("utf-8-sig"), "a|It is one."),
    ],
)
def test_a_list_that_was_saved_elsewhere_is_added_to(tmp_path, content, kept):
    write_corpus(tmp_path, {"a": "", "b": ""}, seconds=0.1)
    takes = opened(tmp_path)
    (tmp_path / "metadata.csv").write_bytes(content)  # While the studio is open.
    add(takes, "Three.", 300)
    texts = [clip.text for clip in read_corpora([tmp_path], None)]
    assert texts == ["It is one.", "Go, now.", "Three."]
    assert (tmp_path / "metadata.csv").read_text().startswith(f"{kept}\n")
    copies = [path.read_bytes() for path in (tmp_path / ".studio").glob("*.csv")]
    assert copies == [content] * (b"id," in content)
