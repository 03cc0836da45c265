"""The checks of a take, and the verdict on a corpus, on real speech that is then spoiled."""

import json

import numpy as np
import pytest

from benchmarks import spoiling
from jaxtts.alignment.hmm.reader import ReaderModel
from jaxtts.audio.files import read_audio
from jaxtts.audio.recording import Recording
from jaxtts.audio.resampling import resample
from jaxtts.check.take import Take
from jaxtts.text.tokenizer import Tokenizer
from tests.support import shared, write_corpus

RATE = 22050


@pytest.fixture(scope="module")
def clips():
    chosen = spoiling.clips_of(shared("speech/ws"))[4:10]
    return [(read_audio(clip.audio).wave, clip.text) for clip in chosen]


@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        (None, lambda wave, text, random: (wave, text)),
        ("other", lambda wave, text, random: (wave, " ".join(text.split()[::-1]))),
        ("unfinished", lambda wave, text, random: (wave, f"{text[:-1]} yesterday.")),
        ("skipped", lambda wave, text, random: (wave, text.replace(" ", " especially ", 1))),
        ("extra", lambda wave, text, random: (np.append(wave[: 2 * RATE], wave), text)),
        ("cut", lambda wave, text, random: (wave[: np.abs(wave).argmax() + 200], text)),
        ("quiet", lambda wave, text, random: (wave / 200, text)),
        ("clipped", lambda wave, text, random: (spoiling.clipped(wave, RATE, random), text)),
        ("noisy", lambda wave, text, random: (spoiling.noisy(wave, RATE, random) / 2, text)),
        ("reverberant", lambda wave, text, random: (spoiling.echoing(wave, RATE, random), text)),
    ],
)
def test_each_fault_of_a_take_is_named(clips, fault, spoil):
    reader, random, found = ReaderModel.adapted_to([]), np.random.RandomState(0), []
    for wave, text in (spoil(*clip, random) for clip in clips):
        take = Take(Recording(wave.astype(np.float32), RATE))
        found.append([fault.kind for fault in take.faults(text, Tokenizer(), reader)])
    assert found.count([fault] if fault else []) >= len(clips) - bool(fault), found


def test_an_ordinary_room_is_mentioned_in_the_room_check_and_not_of_each_take(clips):
    wave, text = clips[0]
    take = Take(Recording(spoiling.at_home(wave, RATE, spoiling.Random(0)).astype("f"), RATE))
    assert [fault.kind for fault in take.room_faults()] == ["room"]
    assert not take.faults(text, Tokenizer(), ReaderModel.adapted_to([]))


def test_a_headset_is_noticed_in_the_room_check(clips):
    for rate, faults in (RATE, []), (8000, ["muffled"]):
        wave = resample(resample(clips[0][0], RATE, rate), rate, 48000)
        assert [fault.kind for fault in Take(Recording(wave, 48000)).room_faults()] == faults


@pytest.mark.parametrize(
    ("fault", "named", "advice"),
    [
        ("none", "small", "4 more minutes"),
        ("noisy", "noisy", "fans off"),
        ("echoing", "reverberant", "softer room"),
        ("home", "room", "usable, but could be better"),
        ("clipped", "clipped", "Turn the microphone down"),
    ],
)
def test_the_verdict_names_the_fault_of_a_corpus(cli, tmp_path, fault, named, advice):
    spoiling.copy(shared("speech/ws"), tmp_path, fault=fault, minutes=0.7)
    verdict = json.loads(cli("check", tmp_path, "--json").out)["verdict"]
    assert verdict["fault"] == named and advice in verdict["text"]


def test_a_clean_corpus_has_no_fault(cli):
    assert cli("check", shared("speech/ws")).out.startswith(
        "These recordings are good: 7.1 minutes"
    )


def test_recordings_with_no_text_are_sent_to_split(cli, refused, tmp_path):
    (write_corpus(corpus := tmp_path / "memos", {"a": ""}) / "metadata.csv").unlink()
    assert "`jaxtts split`" in cli("check", corpus).out.partition("\n\n")[0]
    assert f"jaxtts split {corpus} --out" in refused("voice", corpus, "--out", tmp_path / "v")
    assert "jaxtts split AUDIO --out" in refused(
        "voice", corpus / "wavs/a.wav", "--out", tmp_path / "v"
    )
    assert not (tmp_path / "v").exists()
