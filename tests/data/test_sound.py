"""Levels rest on the speech, noise is not speech, and unclear clips are result."""

import numpy as np
import pytest
import scipy.signal
import soundfile

from benchmarks import spoiling
from jaxtts.audio.dereverberation import dereverberate
from jaxtts.audio.files import read_audio
from jaxtts.audio.recording import Recording
from jaxtts.check.corpus import check_corpus
from jaxtts.corpus.clips import Clip
from jaxtts.data.cleaning import clean_recording
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.errors import InputError
from jaxtts.text.tokenizer import Tokenizer
from tests.support import shared

RATE = 22050
TIME = np.arange(3 * RATE) / RATE
NOISE = np.random.RandomState(0).randn(10 * RATE)


def sine(hz):
    return np.sin(2 * np.pi * hz * TIME)


@pytest.fixture(scope="module")
def waves():
    paths = sorted(shared("speech/kathleen/wavs").glob("*.flac"))[100:108]
    return [read_audio(path, RATE).wave for path in paths]


def cleaned(wave, rate=RATE):
    recording = Recording(wave.astype(np.float32), rate)
    return clean_recording(
        Clip("a", "ann", "a.wav", "Yes."), recording, RATE, Tokenizer("characters")
    )


BUMPS = {
    "click": np.array([0.99]),
    "soft click": np.array([0.04]),
    "clicks": 0.99 * (np.arange(9000) % 2000 == 0),
    "thump": (0.9 * sine(70) * np.exp(-TIME / 0.07))[:9000],
    "slam": (0.3 * NOISE[: len(TIME)] * np.exp(-TIME / 0.05))[:9000],
    "ringing knock": (0.45 * (sine(180) + sine(430)) * np.exp(-TIME / 0.03))[:9000],
}


@pytest.mark.parametrize("place", [0.1, 2.0])
@pytest.mark.parametrize("name", BUMPS)
def test_a_bump_changes_neither_the_level_nor_the_trim(waves, name, place):
    wave = np.pad(waves[0] * 0.03 / np.abs(waves[0]).max(), RATE)
    (wanted, wanted_pcm), start = cleaned(wave), round(place * RATE)
    wave[start : start + len(BUMPS[name])] += BUMPS[name]
    result, pcm = cleaned(wave)
    assert result.trimmed_seconds == pytest.approx(wanted.trimmed_seconds, abs=0.05)
    assert result.samples == pytest.approx(wanted.samples, abs=0.1 * RATE)
    assert pcm[: RATE // 2].std() == pytest.approx(wanted_pcm[: RATE // 2].std(), rel=0.12)
    assert pcm.max() < 2.3 * wanted_pcm.max() and pcm.std() < 1.6 * wanted_pcm.std()


def test_an_offset_changes_nothing_when_resampled(waves):
    wanted, result = (cleaned(waves[0] / 10 + offset, 24000)[1] for offset in (0, 0.4))
    np.testing.assert_allclose(result, wanted, atol=20)


def test_a_whisper_is_speech_and_is_kept_whole(waves):
    _, _, spectrum = scipy.signal.stft(waves[1], nperseg=128)
    phases = np.exp(2j * np.pi * np.random.RandomState(0).rand(*spectrum.shape))
    whisper = scipy.signal.istft(np.abs(spectrum) * phases, nperseg=128)[1]
    assert cleaned(whisper)[0].samples == pytest.approx(cleaned(waves[1])[0].samples, rel=0.05)


HUM = sum(sine(50 * n) / n for n in range(1, 9))
OTHER_SOUNDS = {
    "white noise": NOISE,
    "rumble": scipy.signal.lfilter([0.1], [1, -0.99], NOISE),
    "bursts of noise": np.pad(NOISE[: len(TIME)] * (sine(2) > 0), RATE),
    "hum": HUM,
    "hum in noise": HUM + 0.1 * NOISE[: len(TIME)],
    "faded hum": np.pad(HUM * np.minimum(1, 2 * np.minimum(TIME, 3 - TIME)), RATE),
    "beeps": sine(1000) * (sine(2) > 0),
    "sweep": scipy.signal.chirp(TIME, 100, 3, 3000),
}


@pytest.mark.parametrize("name", OTHER_SOUNDS)
def test_other_sound_is_not_speech_unless_speech_follows(waves, name):
    with pytest.raises(InputError, match="a.wav holds (noise|a hum|a tone), and no speech"):
        cleaned(OTHER_SOUNDS[name] / 20)
    both = np.concatenate([OTHER_SOUNDS[name] * waves[0].std(), waves[0]])
    assert cleaned(both)[0].samples >= cleaned(waves[0])[0].samples


def noisy(wave):
    return wave + NOISE[: len(wave)] * wave.std() * 10 ** (-5 / 20)


def reverberant(wave):
    room = NOISE[: 2 * RATE] * 10 ** (-3 * TIME[: 2 * RATE] / 2)
    room = np.append(1, room / np.linalg.norm(room))
    return scipy.signal.fftconvolve(wave, room)[: len(wave)] / 2


def corpus_of(folder, waves):
    folder.mkdir()
    for number, wave in enumerate(waves):
        soundfile.write(folder / f"{number}.wav", wave, RATE)
        (folder / f"{number}.txt").write_text("Some words are said here.")
    return Source([folder], Tokenizer("characters"))


def test_clips_far_worse_than_the_rest_are_left_out(waves, tmp_path):
    source = corpus_of(tmp_path / "in", [noisy(waves[0]), *waves[1:7], reverberant(waves[7])])
    data, findings = prepare(source, tmp_path / "data"), check_corpus(source)
    assert [clip.id for clip in data.clips] == [f.clip.id for f in findings.clips] == list("123456")
    first, second = (skip["reason"] for skip in data.skipped)
    assert "0.wav is noisy" in first and "7.wav is reverberant" in second
    assert [problem.id for problem in findings.by_kind()["skipped"]] == ["0", "7"]
    again = prepare(source, tmp_path / "data")
    assert (again.identity, again.skipped) == (data.identity, data.skipped)


@pytest.mark.parametrize("spoil", [noisy, reverberant])
def test_clips_that_are_all_unclear_are_each_listed_and_kept(waves, tmp_path, spoil):
    source = corpus_of(tmp_path / "in", map(spoil, waves))
    assert check_corpus(source).to_text().count(f"is {spoil.__name__}") == len(waves)
    assert len(prepare(source, tmp_path / "data").clips) == len(waves)


def distance(wave, dry):
    """Between their spectrograms, compressed as loudness is, whatever their levels."""
    spectra = (scipy.signal.stft(w[: len(dry)], nperseg=512)[2] for w in (wave, dry))
    first, second = (np.abs(spectrum).ravel() ** 0.3 for spectrum in spectra)
    return 1 - (first @ second) ** 2 / (first @ first) / (second @ second)


@pytest.mark.parametrize("spoil", [spoiling.at_home, spoiling.echoing, spoiling.noisy])
def test_training_gets_less_of_a_room_than_the_recording_has(waves, tmp_path, spoil):
    dry = waves[0] / 2
    source = corpus_of(tmp_path / "in", [wet := spoil(dry, RATE, spoiling.Random(0))])
    (clip,) = (data := prepare(source, tmp_path / "data")).clips
    first = round(clip.trimmed_seconds * RATE)
    prepared, dry, wet = data.wave(clip, RATE), dry[first:][: clip.samples], wet[first:]
    assert distance(prepared, dry) < 0.9 * distance(wet, dry)


def test_a_clean_recording_is_only_trimmed_and_levelled(waves, tmp_path):
    data = prepare(corpus_of(tmp_path / "in", waves), tmp_path / "data")
    for clip, wave in zip(data.clips, waves, strict=True):
        kept = wave[round(clip.trimmed_seconds * RATE) :][: clip.samples]
        assert np.corrcoef(data.wave(clip, RATE), kept)[0, 1] > 0.99999


@pytest.mark.parametrize("rate", [8000, 44100, 96000])
def test_digital_silence_stays_silent_when_echo_is_taken_out(rate):
    wave = np.pad(NOISE[: rate // 2 + 1], rate // 2).astype(np.float32)
    result = dereverberate(wave, rate, fall_db=0)
    assert result.shape == wave.shape and np.isfinite(result).all()
    assert not result[: rate // 4].any() and result.any()
