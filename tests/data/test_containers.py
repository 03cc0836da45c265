"""The same speech, however it is stored, gives the same prepared data."""

import functools

import numpy as np
import pytest
import soundfile
import soxr

from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from tests.corpus.making import make
from tests.support import shared

TEXT = "Not at this particular case, Tom, apologized Whittemore."


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    wave, _ = soundfile.read(shared("speech/kathleen/wavs/arctic_a0002.flac"), dtype="int16")
    wave = wave / 32768

    @functools.cache
    def original():
        return run()

    def run(kind="WAV", subtype="PCM_16", rate=22050, channels=1, gain=1, files=None):
        folder = make(tmp_path_factory.mktemp("in"), files or {"metadata.csv": f"a|{TEXT}"})
        mono = soxr.resample(wave, 22050, rate) if rate != 22050 else wave
        soundfile.write(
            folder / "a.wav", np.stack([mono * gain] * channels, 1), rate, subtype, format=kind
        )
        return prepare(Source([folder]), tmp_path_factory.mktemp("data"))

    return lambda **form: run(**form) if form else original()


@pytest.mark.parametrize(
    "form",
    [
        {"subtype": "PCM_24", "channels": 2},
        {"subtype": "PCM_32", "kind": "WAVEX", "channels": 4},
        {"subtype": "FLOAT", "kind": "RF64"},
        {"subtype": "DOUBLE"},
        {"kind": "FLAC", "files": {"a.lab": TEXT.encode("utf-16")}},
        {"kind": "AIFF", "files": {"m.jsonl": f'{{"file_name": "a.wav", "text": "{TEXT}"}}'}},
    ],
)
def test_lossless_forms_give_the_same_identity(prepared, form):
    assert prepared(**form).identity == prepared().identity


def band_levels(data, start, seconds):
    """In dB, for each 50 ms and each 500 Hz up to 3.5 kHz, in the time of the original file."""
    clip = data.clips[0]
    wave = data.wave(clip, 22050)[round((start - clip.trimmed_seconds) * 22050) :]
    frames = wave[: int(seconds * 20) * 1102].reshape(-1, 1102) * np.hanning(1102)
    power = np.abs(np.fft.rfft(frames)[:, :175]) ** 2
    return 10 * np.log10(power.reshape(len(frames), 7, 25).sum(axis=2))


@pytest.mark.parametrize(
    ("form", "decibels"),
    [
        ({"rate": 48000, "subtype": "PCM_24"}, 0.3),
        ({"rate": 16000}, 0.3),
        ({"rate": 8000}, 0.3),
        ({"subtype": "PCM_U8", "gain": 3}, 1),
        ({"kind": "MP3", "subtype": None, "rate": 44100, "channels": 2}, 1),
        ({"kind": "OGG", "subtype": "VORBIS"}, 1),
        ({"kind": "OGG", "subtype": "OPUS", "rate": 48000}, 1),
    ],
)
def test_lossy_and_resampled_forms_match_within_the_stated_tolerance(prepared, form, decibels):
    data, wanted = prepared(**form), prepared()
    (mine,), (clean,) = data.clips, wanted.clips
    assert (mine.id, mine.text, mine.utterance) == (clean.id, clean.text, clean.utterance)
    assert mine.trimmed_seconds == pytest.approx(clean.trimmed_seconds, abs=0.1)
    assert data.seconds(mine) == pytest.approx(wanted.seconds(clean), abs=0.1)
    span = clean.trimmed_seconds + 0.1, wanted.seconds(clean) - 0.3
    levels, reference = band_levels(data, *span), band_levels(wanted, *span)
    assert np.abs(levels - reference)[reference > reference.max() - 30].mean() < decibels
