import numpy as np
import pytest
import soundfile

from jaxtts.audio import files
from jaxtts.audio.files import read_audio, write_audio
from jaxtts.audio.level import levelled, speech_span
from jaxtts.errors import InputError
from tests.support import buzz


@pytest.mark.parametrize(
    ("kind", "subtype", "channels"),
    [("WAV", "PCM_16", 2), ("WAV", "PCM_24", 1), ("WAV", "FLOAT", 3), ("FLAC", "PCM_16", 1)],
)
def test_formats_are_decoded_by_content_and_mixed(tmp_path, kind, subtype, channels):
    wave = buzz(0.2)
    soundfile.write(tmp_path / "a.mp3", np.stack([wave] * channels, 1), 22050, subtype, format=kind)
    np.testing.assert_allclose(read_audio(tmp_path / "a.mp3").wave, wave, atol=1e-4)


def test_channels_that_cancel_are_reported(tmp_path, caplog):
    wave = np.clip(buzz(0.2) * 9, -1.5, 1.5)
    soundfile.write(tmp_path / "a.wav", np.stack([wave, -wave], 1), 22050, "FLOAT")
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav").wave, wave)
    assert "cancel out" in caplog.text


def test_resampling_block_by_block_equals_resampling_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_SAMPLES", 1000)
    soundfile.write(tmp_path / "a.wav", buzz(rate=48000), 48000, "FLOAT")
    wanted = files.resample(buzz(rate=48000), 48000, 22050)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", 22050).wave, wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(b""), "damaged, or not WAV"),
        (lambda path: path.write_text("<html>"), "ffmpeg"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "cut short"),
        (lambda path: soundfile.write(path, np.full(9000, np.nan), 22050, "FLOAT"), "not numbers"),
        (lambda path: path.unlink(), "No such file"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(tmp_path, spoil, words):
    write_audio(tmp_path / "a.wav", buzz(), 22050)
    spoil(tmp_path / "a.wav")
    with pytest.raises(InputError, match=f"a.wav: .*{words}"):
        read_audio(tmp_path / "a.wav")


def test_loud_samples_are_written_without_wrapping(tmp_path):
    write_audio(tmp_path / "a.wav", np.array([1.7, -1.7]), 8000)
    np.testing.assert_allclose(soundfile.read(tmp_path / "a.wav")[0], [1, -1], atol=1e-4)


@pytest.mark.parametrize("noise", [0, 0.004])
def test_speech_is_found_in_a_quiet_or_a_noisy_room(noise):
    wave = buzz(1.0, silence=0.8)
    wave += np.random.RandomState(1).normal(0, noise, len(wave))
    assert speech_span(wave, 22050) == pytest.approx((0.8, 1.8), abs=0.03)


def test_levelling_forgets_gain_and_offset():
    np.testing.assert_allclose(
        levelled(buzz() / 50 + 0.1, 22050), levelled(buzz(), 22050), atol=1e-4
    )
