"""`jaxtts pitch` and `jaxtts vocode`, with the shipped extractor."""

import numpy as np
import parselmouth
import pytest
import soundfile

from jaxtts.audio.contour import Contour, pitch_scores
from jaxtts.audio.files import read_audio
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.spec import HIFIGAN
from jaxtts.synthesis import pitch_tracker as analysis
from jaxtts.synthesis.pitch_tracker import PitchTracker
from tests.support import buzz, shared


@pytest.fixture(scope="module")
def tracker():
    return PitchTracker()


def rows(path):
    assert path.read_text().startswith("time,f0\n")
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2).T


def test_audio_at_any_rate_and_its_mel_give_the_pitch_at_the_right_time(cli, tmp_path):
    def sound(rate):
        return buzz(0.6, rate, pitch=233, silence=0.3)

    soundfile.write(tmp_path / "a.b.wav", sound(22050), 22050)
    soundfile.write(tmp_path / "quiet.flac", np.stack([sound(48000) / 50] * 2, axis=1), 48000)
    np.save(tmp_path / "mel.npy", next(compute_mels([sound(22050)], HIFIGAN)).T)
    assert cli("pitch", *tmp_path.iterdir(), "--out", tmp_path / "out").code == 0
    for name in ("a.b", "quiet", "mel"):
        times, hz = rows(tmp_path / "out" / f"{name}.csv")
        assert times[0] == pytest.approx(128 / 22050, abs=1e-5) and np.diff(times).max() <= 0.012
        assert times[hz > 0][[0, -1]] == pytest.approx([0.3, 0.9], abs=0.025)
        assert np.median(hz[hz > 0]) == pytest.approx(233, rel=0.01)


@pytest.mark.parametrize("harmonics", [1, 7])
def test_a_glide_over_the_whole_range(tracker, harmonics):
    hz = np.geomspace(65, 1100, 6 * 22050)
    phase = 2 * np.pi * np.cumsum(hz) / 22050
    wave = sum(np.sin(n * phase) / n for n in range(1, harmonics + 1)) / 5
    found = tracker.of_wave(wave.astype("f4"))
    scores = pitch_scores(found.hz, hz[(found.times * 22050).astype(int)])
    assert scores["within_50_cents"] >= 0.95


def test_an_unheard_speaker_agrees_with_praat_even_in_noise(tracker):
    files = sorted(shared("speech/librispeech/3080").rglob("*.flac"))[:3]
    wave = np.concatenate([read_audio(path, 22050).wave for path in files])
    praat = parselmouth.Sound(wave.astype(float), 22050).to_pitch_ac(0.01, 100, pitch_ceiling=400)
    noise = np.random.RandomState(0).normal(0, wave.std() * 10**-0.25, len(wave)).astype("f4")
    for sound in (wave, wave + noise):
        found = tracker.of_wave(sound)
        true = Contour(praat.xs(), praat.selected_array["frequency"]).at(found.times)
        assert min(pitch_scores(found.hz, true).values()) > 0.85


def test_silence_noise_and_tiny_files_have_no_pitch(cli, tmp_path):
    random = np.random.RandomState(0)
    sounds = {
        "silence": np.zeros(40000),
        "offset": np.full(40000, 0.01),
        "white": random.normal(0, 0.1, 200_000),
        "faint": random.normal(0, 1e-4, 40000),
        "tiny": buzz(0.01),
        "empty": np.zeros(0),
    }
    for name, wave in sounds.items():
        soundfile.write(tmp_path / f"{name}.wav", wave, 22050)
    assert cli("pitch", *tmp_path.iterdir(), "--out", tmp_path / "out").code == 0
    assert not [name for name in sounds if rows(tmp_path / "out" / f"{name}.csv")[1].any()]


def test_where_a_long_recording_is_cut_makes_no_difference(tracker, monkeypatch):
    wave = np.concatenate([buzz(0.9, pitch=100 + 30 * n, silence=0.1) / n for n in range(1, 14)])
    whole = tracker.of_wave(wave).hz
    monkeypatch.setattr(analysis, "_SIZES", (384, 384))
    np.testing.assert_allclose(tracker.of_wave(wave).hz, whole, rtol=1e-4)


@pytest.mark.parametrize("vocoder", ["harmonic", "griffin-lim"])
def test_vocode_keeps_the_level_and_the_length(cli, tmp_path, vocoder):
    wave = buzz(0.6, silence=0.2) / 10
    soundfile.write(tmp_path / "a.wav", wave, 22050, "FLOAT")
    np.save(tmp_path / "b.npy", next(compute_mels([wave], HIFIGAN)).T[None])
    assert (
        cli("vocode", *tmp_path.iterdir(), "-o", tmp_path / "out", "--vocoder", vocoder).code == 0
    )
    a, b = (soundfile.read(tmp_path / "out" / f"{name}.wav")[0] for name in "ab")
    assert len(a) == len(wave) // 256 * 256 and a.std() == pytest.approx(wave.std(), rel=0.1)
    np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize(
    ("mel", "words"),
    [
        (np.full((50, 80), -3.0), "must be [80, frames]. Transpose it"),
        (np.full((64, 50), -3.0), "has shape [64, 50]"),
        (np.zeros((80, 0)), "has shape [80, 0]"),
        (np.full((80, 50), np.nan), "not finite"),
        (np.linspace(-80, 0, 4000).reshape(80, 50), "not decibels"),
        (np.linspace(0, 2, 4000).reshape(80, 50), "no log-mel"),
        (np.array([{}]), "not a plain array"),
    ],
)
def test_a_wrong_mel_is_named_and_the_other_files_are_done(refused, tmp_path, mel, words):
    np.save(tmp_path / "bad.npy", mel)
    soundfile.write(tmp_path / "good.wav", buzz(0.01), 22050)
    error = refused("pitch", *sorted(tmp_path.iterdir()), "--out", tmp_path / "out")
    assert "bad.npy" in error and words in error and (tmp_path / "out" / "good.csv").exists()


def test_no_result_replaces_another_or_its_input(cli, refused, tmp_path):
    for name in ("a.wav", "A.flac"):
        soundfile.write(tmp_path / name, buzz(0.1), 22050)
    assert "would both give" in refused("pitch", *tmp_path.iterdir(), "--out", tmp_path / "out")
    assert "is also the input" in refused("vocode", tmp_path / "a.wav", "--out", tmp_path)
    assert "is a folder" in refused("pitch", tmp_path, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
