"""Real training on real speech, judged by a recogniser. Steps are fixed, so time plays no part."""

import json

import pytest

from jaxtts.corpus.textgrid import read_textgrid, write_textgrid
from tests.support import ROOT, python, shared

pytestmark = pytest.mark.slow

SENTENCES = ROOT / "benchmarks" / "sentences_development.txt"


def score(*voice):
    done = python("-m", "jaxtts", "evaluate", *voice, "--lines", SENTENCES, "--json")
    print(done.stdout)
    return json.loads(done.stdout)


def test_a_voice_from_home_recordings_is_understood_and_sounds_good(tmp_path):
    settings = ["--preset=small", "--parallel.steps=500"]
    python("-m", "jaxtts", "voice", shared("speech/kathleen"), "--out", tmp_path / "v", *settings)
    found = score(tmp_path / "v")
    assert found["word_error_rate"] <= 0.1  # espeak-ng itself scores about 0.3.
    assert found["dnsmos_p808"] >= 3.5


def test_the_bundled_voice_is_as_good_as_the_docs_say():
    found = score()
    assert found["word_error_rate"] <= 0.045 and found["dnsmos_p808"] >= 3.8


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
