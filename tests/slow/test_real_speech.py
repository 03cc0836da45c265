"""Real training on real speech, judged by a recogniser. Steps are fixed, so time plays no part."""

import json
import shutil

import numpy as np
import parselmouth
import pytest
import soundfile

import jaxtts
from jaxtts.audio.loudness import decibels, split_blocks
from jaxtts.corpus.textgrid import read_textgrid, write_textgrid
from tests.support import ROOT, python, shared

pytestmark = pytest.mark.slow

SENTENCES = ROOT / "benchmarks" / "sentences_development.txt"


def score(*voice):
    done = python("-m", "jaxtts", "evaluate", *voice, "--lines", SENTENCES, "--json")
    print(done.stdout)
    return json.loads(done.stdout)


@pytest.mark.long
def test_a_voice_from_home_recordings_is_understood_and_sounds_good(tmp_path):
    settings = ["--preset=small", "--parallel.steps=500"]
    python("-m", "jaxtts", "voice", shared("speech/kathleen"), "--out", tmp_path / "v", *settings)
    found = score(tmp_path / "v")
    assert found["word_error_rate"] <= 0.1  # espeak-ng itself scores about 0.3.
    assert found["dnsmos_p808"] >= 3.5


def test_the_bundled_voice_is_as_good_as_the_docs_say():
    found = score()
    assert found["word_error_rate"] <= 0.045 and found["dnsmos_p808"] >= 3.8
    assert found["distill_mos"] >= 4.4


def median_hz(waves):
    tracks = [parselmouth.Sound(wave.astype(float), rate).to_pitch() for wave, rate in waves]
    hz = np.concatenate([track.selected_array["frequency"] for track in tracks])
    return np.median(hz[hz > 0])


def semitones_off(voice, speaker, corpus):
    lines, loaded = SENTENCES.read_text().splitlines()[:20], jaxtts.load_voice(voice)
    spoken = [(loaded.say(line, speaker=speaker).wave, loaded.sample_rate) for line in lines]
    recorded = map(soundfile.read, sorted(corpus.rglob("*.flac"))[:100])
    return abs(12 * np.log2(median_hz(spoken) / median_hz(recorded)))


@pytest.mark.long
def test_the_bundled_voice_becomes_a_man_in_a_few_steps(tmp_path):
    corpus, source = tmp_path / "bdl", shared("speech/arctic/bdl")
    (corpus / "etc").mkdir(parents=True)
    rows = (source / "etc" / "txt.done.data").read_text().splitlines(keepends=True)[:40]
    (corpus / "etc" / "txt.done.data").write_text("".join(rows))
    for row in rows:
        shutil.copy(source / "wav" / f"{row.split()[1]}.flac", corpus)
    settings = ["--parallel.steps=40", "--parallel.warmup_steps=10"]
    python("-m", "jaxtts", "voice", corpus, "--out", tmp_path / "v", *settings)
    assert jaxtts.load_voice(tmp_path / "v").speakers == ()
    assert "That of the recordings" in (tmp_path / "v" / "report.html").read_text()
    assert semitones_off(tmp_path / "v", None, corpus) <= 1
    assert score(tmp_path / "v")["word_error_rate"] <= 0.12


def pauses_db(waves):
    """How far the quietest twentieth of each recording lies below its loud parts."""
    levels = [decibels(split_blocks(wave, rate).var(axis=1)) for wave, rate in waves]
    return np.mean([np.diff(np.quantile(level, [0.05, 0.9])) for level in levels])


@pytest.mark.long
def test_a_voice_from_a_humming_hissing_room_speaks_without_that_noise(tmp_path):
    (corpus := tmp_path / "noisy").mkdir()
    source, recorded = shared("speech/arctic/slt"), []
    for row in (source / "etc" / "txt.done.data").read_text().splitlines()[:40]:
        name, text = row.split()[1], row.split('"')[1]
        wave, rate = soundfile.read(source / "wav" / f"{name}.flac")
        hum = sum(np.sin(2 * np.pi * hz * np.arange(len(wave)) / rate) for hz in (50, 100, 150))
        noise = hum + np.random.RandomState(len(wave)).randn(len(wave))
        recorded.append((wave + 0.08 * wave.std() * noise / noise.std(), rate))
        soundfile.write(corpus / f"{name}.wav", *recorded[-1])
        (corpus / f"{name}.txt").write_text(text)
    settings = ["--parallel.steps=100", "--parallel.warmup_steps=10"]
    python("-m", "jaxtts", "voice", corpus, "--out", tmp_path / "v", *settings)
    speeches = map(jaxtts.load_voice(tmp_path / "v").say, SENTENCES.read_text().splitlines()[:20])
    assert pauses_db((s.wave, s.sample_rate) for s in speeches) > pauses_db(recorded) + 8


@pytest.mark.long
def test_one_voice_speaks_as_each_of_two_people(tmp_path):
    corpora = [shared(f"speech/arctic/{name}") for name in ("slt", "bdl")]
    settings = ["--preset=small", "--parallel.steps=1000"]
    python("-m", "jaxtts", "voice", *corpora, "--out", tmp_path / "v", *settings)
    for corpus in corpora:
        assert semitones_off(tmp_path / "v", corpus.name, corpus) <= 1
        assert score(tmp_path / "v", "--speaker", corpus.name)["word_error_rate"] <= 0.1


@pytest.mark.long
def test_stage_by_stage_from_audio_and_textgrids_whose_phones_are_not_ipa(tmp_path):
    """The phones are renamed to codes such as P7, and the corpus loses its transcripts."""
    source, corpus, data = shared("speech/arctic/slt"), tmp_path / "corpus", tmp_path / "data"
    python("-m", "jaxtts", "align", source, "--out", tmp_path / "ipa")
    codes = {}

    def renamed(phone):
        return codes.setdefault(phone.strip("ˈˌ"), f"P{len(codes)}")

    for path in sorted((tmp_path / "ipa").glob("*.TextGrid")):
        grid = read_textgrid(path)
        phones = [(start, end, renamed(phone)) for start, end, phone in grid.phones]
        write_textgrid(corpus / path.name, {"words": grid.words, "phones": phones}, grid.seconds)
    (corpus / "wav").symlink_to(source / "wav")

    python("-m", "jaxtts", "prepare", corpus, "--out", data)
    for name, steps in [("duration", 600), ("tacotron", 800)]:
        python(f"experiments/{name}.py", "train", data, "--out", tmp_path / name, "--steps", steps)
    parts = ["--acoustic", tmp_path / "tacotron", "--duration", tmp_path / "duration"]
    python("-m", "jaxtts", "assemble", *parts, "--out", tmp_path / "v")
    assert score(tmp_path / "v")["word_error_rate"] <= 0.3
