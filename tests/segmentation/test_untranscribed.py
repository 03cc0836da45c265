"""`split` with no text. The quick tests have a stand-in for Whisper, which knows the words."""

import json
import re

import numpy as np
import pytest
import scipy.signal
import soundfile

from benchmarks import added_sound, spoiling
from jaxtts.audio.files import read_audio
from jaxtts.audio.writing import write_audio
from jaxtts.corpus.layouts import read_corpora
from jaxtts.evaluation.score import error_rates
from jaxtts.segmentation.main_voice import is_main_voice
from jaxtts.segmentation.stretches import LongRecording, find_stretches
from jaxtts.segmentation.whisper import Transcript
from tests.support import ROOT, python, shared

RATE = 16000
INVENTED = "Thanks for watching, and please subscribe to my channel."


@pytest.fixture(scope="module")
def speech():
    """Waves and their texts, by speaker."""
    chosen = {"slt": slice(600, 620), "bdl": slice(300, 304)}
    return {
        name: [
            (read_audio(clip.audio).wave, clip.text)
            for clip in read_corpora([shared(f"speech/arctic/{name}")], None)[part]
        ]
        for name, part in chosen.items()
    }


def joined(*waves):
    room = np.random.RandomState(0).normal(0, 3e-4, RATE // 4)
    return np.concatenate([part for wave in waves for part in (wave, room)]).astype(np.float32)


def music(seconds, kind="chords"):
    return 0.04 * added_sound.sound(kind, seconds, [], 0)


@pytest.fixture
def memo(speech, tmp_path):
    """One reader, with music and another reader in between."""
    own, other = ([wave for wave, _ in speech[name]] for name in ("slt", "bdl"))
    wave = joined(music(5), *own[:7], other[0], *own[7:14], music(4, "melody"), *own[14:])
    write_audio(path := tmp_path / "My memo.flac", wave, RATE)
    return path


@pytest.fixture
def whisper(speech, monkeypatch):
    class Whisper:
        calls, most, lies = 0, 99, {}

        def __init__(self, name):
            pass

        def language(self, waves):
            return "en"

        def __call__(self, wave, language):
            if Whisper.calls >= Whisper.most:
                raise KeyboardInterrupt
            Whisper.calls, found = Whisper.calls + 1, {}
            for own, text in (*speech["slt"], *speech["bdl"]):
                mark = own[np.abs(own).argmax() - 800 :][:1600]
                match = scipy.signal.correlate(wave, mark, "valid") / (mark @ mark)
                for place in np.flatnonzero(np.abs(match - 1) < 1e-3):
                    if np.allclose(wave[place:][:1600], mark, atol=1e-3):
                        found[place] = Whisper.lies.get(text, text)
            return Transcript(
                " ".join(found[place] for place in sorted(found)) or INVENTED, [(1, 0.3)]
            )

    monkeypatch.setattr("jaxtts.segmentation.transcriber.Whisper", Whisper)
    return Whisper


def texts_in(corpus):
    return [clip.text for clip in read_corpora([corpus], None)]


def test_only_the_main_voices_true_words_are_kept(cli, speech, memo, whisper, tmp_path):
    texts = [text for _, text in speech["slt"]]
    whisper.lies = {texts[3]: INVENTED}
    done = cli("split", memo, "--out", tmp_path / "c")
    kept = texts_in(tmp_path / "c")  # Invented words may take a neighbour with them.
    assert kept[:2] == texts[:2] and kept[2:] in (texts[4:], [texts[2], *texts[4:]])
    assert len(re.findall("Left out .* another voice, or no speech", done.err)) == 3
    assert re.search("do not fit the sound. Whisper wrote: .*Thanks for", done.err)
    record = json.loads((tmp_path / "c" / "cuts" / "My_memo.json").read_text())
    assert len(record["left_out"]) == 4 and record["doubts"][0]["text"] == texts[0]


def test_words_that_whisper_adds_with_confidence_are_not_kept(cli, speech, whisper, tmp_path):
    waves, texts = zip(*speech["slt"][:6], strict=True)
    whisper.lies = {texts[2]: f"Breaking news, {texts[2]}", texts[5]: f"{texts[5]} Thank you."}
    write_audio(tmp_path / "a.wav", joined(*waves), RATE)
    cli("split", tmp_path / "a.wav", "--out", tmp_path / "c")
    kept = texts_in(tmp_path / "c")
    assert len(kept) >= 3 and set(kept) <= set(texts)


def test_it_resumes_and_then_keeps_corrections(cli, memo, whisper, tmp_path):
    cli("split", memo, "--out", tmp_path / "whole")
    windows, whisper.calls, whisper.most = whisper.calls, 0, 2
    assert cli("split", memo, "--out", tmp_path / "c").code == 130
    whisper.most = 99
    assert cli("split", memo, "--out", tmp_path / "c").code == 0
    assert whisper.calls == windows > 2 and texts_in(tmp_path / "c") == texts_in(tmp_path / "whole")
    listing = tmp_path / "c" / "metadata.csv"
    listing.write_text(corrected := listing.read_text().replace("|", "|Well, ", 1))
    assert cli("split", memo, "--out", tmp_path / "c").code == 0
    assert whisper.calls == windows and listing.read_text() == corrected


def test_a_folder_of_memos_with_a_stranger_and_much_music(cli, speech, whisper, tmp_path):
    own, other = ([wave for wave, _ in speech[name]] for name in ("slt", "bdl"))
    chords = [music(4)] * 10
    memos = {"a": [*chords, *own[:8]], "b": own[8:9], "c": other, "d": [np.zeros(5)]}
    for name, waves in memos.items():
        write_audio(tmp_path / f"{name}.wav", joined(*waves), RATE)
    assert cli("split", tmp_path, "--out", tmp_path / "corpus").code == 0
    assert " ".join(texts_in(tmp_path / "corpus")) == " ".join(t for _, t in speech["slt"][:9])


def test_a_deep_voice_in_a_bare_room_is_not_taken_for_drums(tmp_path):
    clips = read_corpora([shared("speech/librispeech/2414")], None)
    own = joined(*(read_audio(clip.audio).wave for clip in clips))
    wave = joined(own, music(6, "drums"))
    write_audio(tmp_path / "a.wav", spoiling.echoing(wave, RATE, spoiling.Random(0)), RATE)
    stretches = find_stretches((recording := LongRecording.read(tmp_path / "a.wav")).levels)
    is_own = np.array([stretch.end < len(own) / 160 + 20 for stretch in stretches])
    is_kept = is_main_voice(recording, stretches)
    assert is_kept[is_own].mean() > 0.8 and not is_kept[~is_own].any() and not is_own.all()


def test_what_cannot_be_transcribed_is_refused(refused, whisper, tmp_path):
    for name, wave in {"silent": np.zeros(RATE), "tiny": np.ones(3), "music": music(8)}.items():
        soundfile.write(audio := tmp_path / f"{name}.wav", wave, RATE)
        assert "No clear speech" in refused("split", audio, "--out", tmp_path / name)
    soundfile.write(namesake := tmp_path / "music.flac", music(1), RATE)
    out = "--out", tmp_path / "c"
    assert "Rename" in refused("split", audio, namesake, *out)
    assert "does not exist" in refused("split", tmp_path / "gone.m4a", *out)
    assert "only one recording" in refused("split", audio, namesake, tmp_path / "book.txt", *out)


@pytest.mark.slow
def test_whisper_writes_the_words_of_a_memo(cli, refused, speech, memo, tmp_path):
    out = "--out", tmp_path / "c"
    assert "as Whisper" in refused("split", memo, *out, "--recognizer", tmp_path)
    assert cli("split", memo, *out, "--recognizer", "openai/whisper-tiny").code == 0
    said, heard = " ".join(text for _, text in speech["slt"]), " ".join(texts_in(tmp_path / "c"))
    assert error_rates([said], [heard], "en-us")["word_error_rate"] < 0.2


@pytest.mark.slow
@pytest.mark.long
def test_all_of_a_reader_with_intrusions(tmp_path):
    corpora = shared("speech/ws"), shared("speech/arctic/bdl")
    printed = python(ROOT / "benchmarks" / "transcribing.py", *corpora, tmp_path).stdout
    right, wrong = map(float, re.findall(r"(?:Right|Wrong): ([\d.]+)%", printed))
    assert right >= 80 and wrong <= 4 and "Intrusions kept: 0 of 8" in printed
