"""`jaxtts align` on single recordings, and its choice of an aligner."""

import csv
import shutil

import numpy as np
import pytest
import soundfile

from jaxtts.alignment.align import choose_aligner, is_shipped_aligner
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.layouts import read_corpora
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.pipeline import models
from jaxtts.text.tokenizer import Tokenizer
from tests.support import buzz, shared, write_corpus


@pytest.fixture(scope="module")
def clips():
    return read_corpora([shared("speech/kathleen")], None)[1:60:3]


@pytest.fixture
def aligned(cli, tmp_path):
    """Aligns one wave, and returns its words, their starts and ends, and their confidences."""

    def call(wave, text):
        soundfile.write(tmp_path / "one.wav", wave, 22050)
        (tmp_path / "one.lab").write_text(text)
        done = cli("align", tmp_path / "one.wav", "--out", tmp_path / "out")
        assert done.code == 0 and "shipped English aligner" in done.err
        with (tmp_path / "out" / "words.csv").open() as file:
            rows = list(csv.DictReader(file))
        spans = [(float(row["start"]), float(row["end"]), row["word"]) for row in rows]
        assert spans == read_textgrid(tmp_path / "out" / "one.TextGrid").words
        confidences = np.array([float(row["confidence"]) for row in rows])
        return [word for *_, word in spans], np.array([own[:2] for own in spans]), confidences

    return call


def sound(clip):
    return soundfile.read(clip.audio)[0]


def test_boundaries_follow_a_delay_of_less_than_a_frame(aligned, clips):
    """On a grid of 10 ms, each would move by 0 or by 10."""
    wave, text = sound(clips[0]), clips[0].text
    before, after = (aligned(np.pad(wave, (n, 0), "reflect"), text)[1] for n in (0, 88))
    assert np.median(np.abs(after - before - 0.004)) < 0.002


def test_a_pause_is_found_where_no_punctuation_marks_it(aligned, clips):
    """A quarter of a second of the room is put between two words that were said as one."""
    found = []
    for clip in clips[:6]:
        wave = sound(clip)
        _, before, _ = aligned(wave, clip.text)
        word = np.flatnonzero(before[:-1, 1] == before[1:, 0])[2]
        quietest = np.convolve(wave**2, np.ones(1800), "valid").argmin()
        room = np.pad(wave[quietest : quietest + 1800], (0, 3700), "reflect")
        _, after, _ = aligned(np.insert(wave, round(before[word, 1] * 22050), room), clip.text)
        found.append(after[word + 1, 0] - after[word, 1])
    assert min(found) > 0.1 and np.median(found) == pytest.approx(0.25, abs=0.05)


def test_a_word_that_was_not_said_has_little_confidence(aligned, clips):
    wrong, right = [], []
    for clip in clips[:6]:
        words = clip.text.split()
        found, _, scores = aligned(sound(clip), " ".join([*words[:2], "sheepish", *words[3:]]))
        wrong.append(scores[found.index("sheepish")])
        right += np.delete(scores, found.index("sheepish")).tolist()
    assert min(wrong) >= 0 and np.median(wrong) < 0.5 and max(wrong) < np.percentile(right, 10)
    assert 0.9 < np.median(right) <= max(right) <= 1


def test_a_long_recording_has_each_word_in_its_own_sentence(aligned, clips):
    """The text lacks the middle sentence, which becomes a pause."""
    waves = list(map(sound, clips))
    edges = np.cumsum([0, *map(len, waves)]) / 22050
    told = [number for number in range(len(clips)) if number != 10]
    _, spans, _ = aligned(np.concatenate(waves), " ".join(clips[n].text for n in told))
    owners = np.repeat(told, [len(Tokenizer()(clips[n].text).words) for n in told])
    assert edges[-1] > 50
    np.testing.assert_array_equal(np.searchsorted(edges, spans.mean(axis=1)) - 1, owners)


def test_another_accent_keeps_its_own_phones(cli, tmp_path):
    corpus = write_corpus(tmp_path / "in", {"a": "Not so."})
    cli("align", corpus, "--out", tmp_path / "out", "--model", "default", "--language", "en-gb")
    phones = read_textgrid(tmp_path / "out" / "a.TextGrid").phones
    assert "".join(label.lstrip("ˈˌ") for *_, label in phones) == "nɒtsəʊ"


def test_english_is_learned_from_once_there_is_enough_of_it(monkeypatch, tmp_path):
    data = prepare(Source([write_corpus(tmp_path / "in", {"a": "One."})]), tmp_path / "data")
    assert choose_aligner(data, 0).identity == Bundle.load(shipped.ALIGNER).identity
    monkeypatch.setattr("jaxtts.alignment.align._ENOUGH_TO_LEARN_SECONDS", 0.5)
    assert choose_aligner(data, 0).origin == {"data": data.identity}


def test_other_languages_and_symbols_never_get_the_shipped_aligner(cli, refused, tmp_path):
    corpus, out = write_corpus(tmp_path / "in", {"a": "Eins."}), ["--out", tmp_path / "out"]
    cli("prepare", corpus, "--out", tmp_path / "data", "--language", "de")
    assert "is in de" in refused("align", tmp_path / "data", *out, "--model", "default")
    assert "is in de" in refused("voice", corpus, *out, "--aligner", "default", "--language", "de")
    assert "characters" in refused("align", corpus, *out, "--model", "default", "--characters")
    assert not (tmp_path / "out").exists()
    assert "too little to learn" in cli("align", corpus, *out, "--language", "de").err
    assert Bundle.load(tmp_path / "out" / "aligner").tokenizer.language == "de"


def test_a_folder_named_default_is_reached_by_its_path(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(shipped.ALIGNER, "default")
    found = [models.open_aligner(name, None, Tokenizer()) for name in ("default", "./default")]
    assert list(map(is_shipped_aligner, found)) == [True, False]


def test_a_recording_that_cannot_be_aligned_is_refused(refused, monkeypatch, tmp_path):
    soundfile.write(tmp_path / "a.wav", buzz(35, 8000), 8000)
    (tmp_path / "ab.txt").write_text("That of another recording.")
    command = "align", tmp_path / "a.wav", "--out", tmp_path / "out"
    assert f"Write one in {tmp_path / 'a.txt'}" in refused(*command)
    (tmp_path / "a.txt").write_text(" \n")
    assert "a.txt is empty" in refused(*command)
    (tmp_path / "a.txt").write_text("One, two.")
    assert "jaxtts split" in refused(*command, "--language", "de")
    monkeypatch.setattr("jaxtts.pipeline.align.LONGEST_TO_ALIGN_SECONDS", 32)
    assert "limit is 32 s. Cut it into sentences with `jaxtts split" in refused(*command)


def test_the_table_of_words_is_not_taken_for_transcripts(cli, tmp_path):
    corpus = write_corpus(tmp_path / "in", {"a": "One two.", "b": "Three four."})
    (corpus / "metadata.csv").rename(corpus / "lines.csv")
    assert cli("align", corpus, "--out", corpus).code == 0
    for grid in corpus.glob("*.TextGrid"):
        grid.unlink()
    assert [clip.text for clip in read_corpora([corpus], None)] == ["One two.", "Three four."]
