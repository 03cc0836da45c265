"""Sound that the text lacks, and text that the recording lacks."""

import json
import re

import numpy as np
import pytest
import soundfile

from jaxtts.alignment.hmm.spotting import spot_words
from jaxtts.alignment.hmm.train import drop_slow_clips
from jaxtts.alignment.hmm.trellis import SILENCE_PDF
from jaxtts.audio.files import read_audio
from jaxtts.corpus.layouts import read_corpora
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.data.annotations import Alignments
from jaxtts.data.prepared import PreparedData
from tests.support import shared

RATE = 16000


@pytest.fixture(scope="module")
def clips():
    return read_corpora([shared("speech/arctic/slt")], None)[100:120]


def speech(clips):
    return np.concatenate([soundfile.read(clip.audio)[0] for clip in clips])


def chords(seconds):
    time, roots = np.arange(RATE) / RATE, np.random.RandomState(0).uniform(130, 330, seconds)
    ratios = np.outer([1, 1.26, 1.5], [1, 2, 3]).reshape(-1, 1)
    notes = [np.sum(np.sin(2 * np.pi * root * ratios * time) / ratios, axis=0) for root in roots]
    return 0.05 * np.ravel(notes * np.exp(-time))


def write(folder, name, wave, clips):
    soundfile.write(folder / f"{name}.wav", wave, RATE)
    (folder / f"{name}.txt").write_text(" ".join(clip.text for clip in clips))
    return folder / f"{name}.wav"


def seconds_named(message):
    return [60 * int(m) + float(s) for m, s in re.findall(r"(\d+):(\d\d\.\d)", message)]


@pytest.fixture
def aligned(cli, tmp_path):
    def call(name, wave, clips):
        done = cli("align", write(tmp_path, name, wave, clips), "--out", tmp_path / "out")
        assert done.code == 0, done.err
        words = read_textgrid(tmp_path / "out" / f"{name}.TextGrid").words
        return np.array([word[:2] for word in words]), done.err

    return call


def test_a_word_is_spotted_and_is_unsure_if_it_is_heard_twice():
    def spotted(pdfs):
        costs = np.where(np.eye(5)[np.repeat(pdfs, 10)], 0.0, 20)
        return spot_words([np.array([1, 2]), np.array([0])], costs)

    once = spotted([4, 4, 4, 1, 2, SILENCE_PDF, SILENCE_PDF, 4])
    twice = spotted([1, 2, 0, 4, 4, 4, 1, 2, 0])
    assert once.edges[0].tolist() == [30, 50] and once.is_spoken.tolist() == [True, False]
    assert twice.far_leads.max() <= 0 < once.far_leads[0].min()


def test_twenty_seconds_of_other_sound_move_no_word(aligned, clips):
    wave, music, talk = speech(clips[:2]), chords(20), speech(clips[5:])[: 20 * RATE]
    before, _ = aligned("clean", wave, clips[:2])
    for at, added in (0, music), (len(speech(clips[:1])), talk), (len(wave), music):
        after, message = aligned(f"at{at}", np.insert(wave, at, added), clips[:2])
        is_later = before.mean(axis=1, keepdims=True) > at / RATE
        np.testing.assert_allclose(after, before + 20 * is_later, atol=0.1)
        assert seconds_named(message) == pytest.approx([at / RATE, at / RATE + 20], abs=0.5)


def test_a_passage_with_music_in_two_places_keeps_its_times(aligned, clips):
    clips = clips[:12]
    first, second, music = speech(clips[:7]), speech(clips[7:]), chords(35)
    before, _ = aligned("clean", np.append(first, second), clips)
    after, _ = aligned("spoiled", np.concatenate([music[: 3 * RATE], first, music, second]), clips)
    before[before.mean(axis=1) > len(first) / RATE] += 35
    np.testing.assert_allclose(after, before + 3, atol=0.1)


def test_a_sentence_that_is_said_twice_is_refused(refused, clips, tmp_path):
    path = write(tmp_path, "a", speech([clips[0], clips[0]]), clips[:1])
    assert "is not in the text. Cut it out" in refused("align", path, "--out", tmp_path / "out")
    assert not (tmp_path / "out" / "a.TextGrid").exists()


def test_a_sentence_that_is_not_said_is_refused_by_its_words(refused, clips, tmp_path):
    path = write(tmp_path, "a", speech([clips[0], clips[2]]), clips[:3])
    message = refused("align", path, "--out", tmp_path / "out")
    assert " ".join(clips[1].text.split()[1:3]) in message and "are not heard" in message
    assert seconds_named(message) == pytest.approx([len(speech(clips[:1])) / RATE], abs=0.5)


def test_a_small_corpus_goes_on_and_trains_on_its_clean_clips_alone(cli, clips, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    write(corpus, "clean", speech(clips[:1]), clips[:1])
    write(corpus, "music", np.append(chords(8) / 3, speech(clips[1:2])), clips[1:2])
    write(corpus, "unread", speech(clips[2:4]), clips[2:5])
    cli("prepare", corpus, "--out", tmp_path / "data")

    done = cli("align", tmp_path / "data", "--out", tmp_path / "out")

    assert done.code == 0 and "Skipped unread: the words" in done.err and "2 TextGrids" in done.out
    assert {path.stem for path in (tmp_path / "out").glob("*.TextGrid")} == {"clean", "music"}
    assert (tmp_path / "out" / "suspect.txt").read_text().split() == ["music", "unread"]
    data = PreparedData(tmp_path / "data")
    assert list(Alignments.load(data).clips) == ["clean"]
    assert "music" not in [clip.id for clip in drop_slow_clips(data, data.clips)]


def test_split_puts_no_music_in_a_clip(cli, tmp_path):
    """It lies before the first sentence, between two, and in the middle of a third."""
    clips = read_corpora([shared("speech/arctic/bdl")], None)[300:324]
    parts = np.split(
        speech(clips), [len(speech(clips[:8])), len(speech(clips[:16])) + round(1.2 * RATE)]
    )
    wave = np.concatenate([part for wave in parts for part in (chords(6), wave)])
    starts = np.cumsum([0, *(6 + len(wave) / RATE for wave in parts[:-1])])

    done = cli("split", write(tmp_path, "a", wave, clips), tmp_path / "a.txt", "-o", tmp_path / "c")

    cuts = np.array([*json.loads((tmp_path / "c/cuts/a.json").read_text())["clips"].values()])
    overlaps = np.minimum(cuts[:, 1:], starts + 6) - np.maximum(cuts[:, :1], starts)
    assert len(cuts) >= 21 and overlaps.max() < 0.1 and "sound from 0:00.0 to 0:0" in done.err


def test_no_aligner_is_learned_from_a_lone_recording_with_music(refused, tmp_path):
    clips = read_corpora([shared("speech/kerstin")], None)[:1]
    wave = np.append(chords(20), read_audio(clips[0].audio, RATE).wave)
    words = "align", write(tmp_path, "a", wave, clips), "--language=de", "-o", tmp_path / "out"
    assert seconds_named(refused(*words))[:2] == pytest.approx([0, 20.5], abs=1)
