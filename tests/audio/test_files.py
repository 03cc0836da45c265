import struct

import numpy as np
import pytest
import soundfile

from jaxtts.audio import files
from jaxtts.audio.files import audio_blocks, read_audio
from jaxtts.audio.level import normalize_level, speech_span
from jaxtts.audio.resampling import resample
from jaxtts.audio.writing import write_audio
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
    wanted = resample(buzz(rate=48000), 48000, 22050)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", 22050).wave, wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(b""), "the file is empty"),
        (lambda path: path.write_text("<html>"), "not audio"),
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


@pytest.mark.parametrize("kind", ["WAV", "AIFF", "FLAC", "OGG", "MP3"])
def test_a_file_of_any_format_that_was_cut_short_is_refused(tmp_path, kind):
    soundfile.write(path := tmp_path / "a", buzz(4.0), 22050, format=kind)
    assert read_audio(path).seconds == pytest.approx(4.0, abs=0.01)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="a: .*cut short"):
        read_audio(path)


def with_flac_length(raw, frames):
    (fields,) = struct.unpack(">Q", raw[18:26])
    return raw[:18] + struct.pack(">Q", fields >> 36 << 36 | frames) + raw[26:]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("a.flac", lambda raw: with_flac_length(raw, 0)),
        ("a.flac", lambda raw: with_flac_length(raw, 5000)),
        ("a.wav", lambda raw: raw[:40] + bytes(4) + raw[44:]),
        ("a.wav", lambda raw: raw[:40] + struct.pack("<I", 5000) + raw[44:]),
        ("a.wav", lambda raw: raw[:40] + struct.pack("<I", 0x7FFFF000) + raw[44:]),
        ("a.wav", lambda raw: raw + b"id3 \0\x10\0\0" + bytes(range(256)) * 16),
        ("a.wav", lambda raw: raw[:40] + b"\xff" * 4 + raw[44:]),
        ("a.wav", lambda raw: raw[:36] + b"JUNK\3\0\0\0abc\0" + raw[36:] + b"id3 \2\0\0\0ab"),
    ],
)
def test_a_file_that_was_piped_or_has_extra_chunks_is_read_whole(tmp_path, name, change):
    write_audio(path := tmp_path / name, buzz(), 22050)
    wanted = read_audio(path).wave
    path.write_bytes(change(path.read_bytes()))
    np.testing.assert_array_equal(read_audio(path).wave, wanted)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("a.wav", lambda raw: raw[:24] + struct.pack("<I", 1) + raw[28:], " 1 Hz is not a rate"),
        ("a.wav", lambda raw: raw[:24] + struct.pack("<I", 10**9) + raw[28:], "1,000,000,000 Hz"),
        ("a.flac", lambda raw: with_flac_length(raw, 2**36 - 1), "cut short"),
    ],
)
def test_a_header_that_cannot_be_true_is_refused(tmp_path, name, change, words):
    write_audio(path := tmp_path / name, buzz(), 22050)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=words):
        audio_blocks(path, 22050)


def test_an_mp3_has_no_glitch_where_its_blocks_meet(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.mp3", buzz(), 22050)
    monkeypatch.setattr(files, "_BLOCK_SAMPLES", 5000)
    wanted = soundfile.read(tmp_path / "a.mp3")[0]
    np.testing.assert_allclose(read_audio(tmp_path / "a.mp3").wave, wanted, atol=1e-5)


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
        normalize_level(buzz() / 50 + 0.1, 22050), normalize_level(buzz(), 22050), atol=1e-4
    )


def test_levelling_turns_a_thump_down_and_leaves_the_speech():
    wave = buzz(1.0, silence=0.5) / 10
    wanted = normalize_level(wave, 22050)
    wave[3000:4500] += 0.9 * np.sin(np.arange(1500) / 20)
    actual = normalize_level(wave, 22050)
    assert np.abs(actual).max() < 1.2 * np.abs(wanted).max()
    assert actual[11025:].std() == pytest.approx(wanted[11025:].std(), rel=0.05)
