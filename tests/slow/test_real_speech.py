"""Real training on real speech, judged by a recogniser. Steps are fixed, so time plays no part."""

import json

import pytest

from jaxtts.corpus.textgrid import read_textgrid, write_textgrid
from tests.support import ROOT, python, shared

pytestmark = pytest.mark.slow

SENTENCES = ROOT / "benchmarks" / "sentences_development.txt"


def word_error_rate(voice):
    done = python("-m", "jaxtts", "evaluate", voice, "--lines", SENTENCES, "--json")
    print(done.stdout)
    return json.loads(done.stdout)["word_error_rate"]


def test_a_voice_from_home_recordings_is_understood(tmp_path):
    stages = ["--duration.steps=600", "--tacotron.steps=800", "--tacotron.buckets=3"]
    python("-m", "jaxtts", "voice", shared("speech/kathleen"), "--out", tmp_path / "v", *stages)
    assert word_error_rate(tmp_path / "v") <= 0.2  # espeak-ng itself scores about 0.3.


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
    assert word_error_rate(tmp_path / "v") <= 0.3
