"""Timings, streams, files and threads."""

import base64
import concurrent.futures
import dataclasses
import io
import json
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile
import soxr
from IPython.core.formatters import DisplayFormatter

import jaxtts
from benchmarks.boundaries import boundary_errors
from jaxtts.alignment.hmm.sentence import SentenceAligner
from jaxtts.audio.files import read_audio
from jaxtts.audio.loudness import limit_peaks
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.text.tokens import Alignment, Utterance
from tests.support import ROOT, buzz, script_of

TEXT = "“It’s $5,” said Dr. Li <3.\r\n\r\nOh!  Well—no."


@pytest.fixture(scope="module")
def speech(bundled):
    return bundled.say(TEXT)


def test_words_are_the_characters_that_were_typed(speech):
    typed = ["It’s", "$5", "said", "Dr", "Li", "<3", "Oh", "Well", "no"]
    assert [word.word for word in speech.words] == typed
    assert [TEXT[word.char_start : word.char_end] for word in speech.words] == typed
    times = [
        0,
        *(t for word in speech.words for t in (word.start, word.end)),
        len(speech.wave) / 22050,
    ]
    assert times == sorted(times) and all(word.end > word.start for word in speech.words)


def test_the_aligner_hears_the_words_where_the_voice_says_they_are(bundled):
    """It is how GPT's words are timed."""
    text = "The old ship sailed at dawn, and was never seen again."
    (phrase,), speech = script_of(bundled, text), bundled.say(text)
    ends = SentenceAligner()(speech.wave, 22050, phrase.tokens)
    aligned = Alignment(Utterance(phrase.tokens, phrase.owners, text.split()), ends).word_spans()
    errors = boundary_errors(aligned, [(word.start, word.end, "") for word in speech.words])
    assert len(errors) == 22 and np.mean(errors) < 0.03 and (np.diff(ends) >= 0).all()
    assert SentenceAligner()(speech.wave[:100], 22050, phrase.tokens) is None


def test_a_gpt_that_reads_letters_has_no_times_and_says_so(refused, tmp_path):
    folder = ROOT / "tests" / "fixtures" / "v3" / "voice"
    words = "say", "Ab.", "--voice", folder, "--out", tmp_path / "a.wav"
    assert refused(*words, "--timings", tmp_path / "a.srt").endswith("Leave out --timings.")
    assert refused(*words, "--ssml").endswith("Leave out --ssml.")


def test_a_word_that_fills_several_pieces_is_one_word(bundled):
    (word,) = bundled.say("7" * 70, speed=4).words
    assert word.end - word.start > 5


def test_timings_are_written_by_extension(cli, speech, tmp_path):
    def written(name):
        assert cli("say", TEXT, "--out", tmp_path / "a.wav", "--timings", tmp_path / name).code == 0
        return tmp_path / name

    assert json.loads(written("a.json").read_bytes()) == list(map(dataclasses.asdict, speech.words))
    grid = read_textgrid(written("a.textgrid"))
    assert grid.words == [(word.start, word.end, word.word) for word in speech.words]
    assert grid.seconds == pytest.approx(soundfile.info(tmp_path / "a.wav").duration)
    (tmp_path / "lines").write_text("One.\nTwo too.")
    for cues, count in ("readable", 1), ("word", 2):
        flags = "--out", tmp_path / cues, "--timings", "srt", "--cues", cues
        cli("say", "--lines", tmp_path / "lines", *flags)
        assert (tmp_path / cues / "0002.srt").read_text().count("-->") == count


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.srt", "1\n00:00:00,100 --> 01:01:02,000\nR&D\n\n"),
        ("a.vtt", "WEBVTT\n\n1\n00:00:00.100 --> 01:01:02.000\nR&amp;D\n\n"),
    ],
)
def test_subtitles(tmp_path, name, content):
    speech = jaxtts.Speech(np.zeros(3662), 1, [jaxtts.Word("R&D", 0.1, 3661.9996, 0, 3)])
    speech.save_timings(tmp_path / name)
    assert (tmp_path / name).read_text() == content


@pytest.mark.parametrize(
    "options", [{}, {"seed": 3, "speed": 1.3, "sample_rate": 8001, "sentence_pause": 1.0}]
)
def test_a_stream_is_what_say_gives(bundled, options):
    words, whole = [], bundled.say(TEXT, **options)
    chunks = list(bundled.stream(TEXT, on_word=words.append, **options))
    np.testing.assert_array_equal(np.concatenate(chunks), whole.wave)
    assert len(chunks) == 3 and chunks[0].dtype == np.float32 and words == whole.words
    assert all(chunk[0] == chunk[-1] == 0 for chunk in chunks)


def test_a_stream_makes_only_what_is_taken_but_refuses_at_once(bundled, monkeypatch):
    tokenizer, read = type(bundled._models.acoustic.tokenizer), []
    words = tokenizer.words
    monkeypatch.setattr(tokenizer, "words", lambda *given: read.append(1) or words(*given))
    assert next(bundled.stream("Hello. " * 500)).any() and len(read) == 1
    with pytest.raises(jaxtts.InputError, match="column 3503"):
        bundled.stream("Hello. " * 500 + "[[ʕ]]")


def test_standard_output_gets_the_samples_and_nothing_else(speech, tmp_path):
    command = [sys.executable, "-m", "jaxtts", "say", "--file", "-", "--out", "-"]
    done = subprocess.run(command, input=TEXT.encode(), capture_output=True, cwd=tmp_path)
    speech.save(tmp_path / "a.wav")
    wanted = soundfile.read(tmp_path / "a.wav", dtype="int16")[0]
    np.testing.assert_allclose(np.frombuffer(done.stdout, "<i2"), wanted, atol=2)
    assert b"22050 Hz, mono" in done.stderr and not (tmp_path / "-").exists()


@pytest.mark.parametrize(
    ("name", "rate", "error"),
    [("a.WAV", 12345, 0.03), ("a.flac", 96000, 0.03), ("a.ogg", 48000, 0.2), ("a.mp3", 44100, 0.2)],
)
def test_each_format_holds_the_same_speech(cli, speech, tmp_path, name, rate, error):
    assert cli("say", TEXT, "--out", tmp_path / name, "--sample-rate", rate).code == 0
    info = soundfile.info(tmp_path / name)
    assert (info.format, info.samplerate) == (name[2:].upper(), rate)
    assert info.duration == pytest.approx(len(speech.wave) / 22050, abs=0.001)
    wave = read_audio(tmp_path / name, 22050).wave
    kept = soxr.resample(soxr.resample(speech.wave, 22050, rate), rate, 22050)  # The rate's band.
    assert wave.std() == pytest.approx(kept.std(), rel=0.06)
    assert (wave[:20000] - kept[:20000]).std() < error * wave.std()


@pytest.mark.parametrize(
    ("name", "asked", "codec", "rate"),
    [
        ("a.opus", 22050, "opus", 48000),
        ("a.m4a", 22050, "aac", 22050),
        ("a.M4A", 9000, "aac", 11025),
    ],
)
def test_opus_and_aac_hold_the_same_speech(cli, speech, tmp_path, name, asked, codec, rate):
    assert cli("say", TEXT, "--out", tmp_path / name, "--sample-rate", asked).code == 0
    with av.open(tmp_path / name) as file:
        assert (file.streams.audio[0].name, file.streams.audio[0].rate) == (codec, rate)
    wave = read_audio(tmp_path / name, 22050).wave
    assert len(wave) == pytest.approx(len(speech.wave), abs=2205)
    assert np.corrcoef(wave[:60000], speech.wave[:60000])[0, 1] > 0.85


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "opus", "m4a"])
def test_a_file_object_gets_what_a_file_would(speech, tmp_path, kind):
    speech.save(path := tmp_path / f"a.{kind}")
    speech.save(memory := io.BytesIO(), kind)
    with (named := tmp_path / f"b.{kind}").open("wb") as file:
        speech.save(file)
    assert memory.getvalue() == named.read_bytes() == path.read_bytes()


def test_a_notebook_shows_a_player_of_the_whole_speech(speech):
    shown, _ = DisplayFormatter().format(speech)
    content = base64.b64decode(shown["text/html"].split("base64,")[1].split('"')[0])
    speech.save(wav := io.BytesIO())
    assert shown["text/html"].startswith("<audio controls") and content == wav.getvalue()
    np.testing.assert_allclose(soundfile.read(io.BytesIO(content))[0], speech.wave, atol=1e-4)


def test_a_rate_that_mp3_lacks_is_refused_and_minutes_fit_in_ogg(refused, tmp_path):
    assert "44100, 48000" in refused("say", "Hi", "--out", tmp_path / "a.mp3", "--sample-rate=9000")
    jaxtts.Speech(np.zeros(3_000_000, "f4"), 22050).save(tmp_path / "a.ogg")
    assert soundfile.info(tmp_path / "a.ogg").frames == 3_000_000


def test_sentences_are_equally_loud_and_never_clip(bundled):
    def level(wave):
        blocks = wave[: len(wave) // 441 * 441].reshape(-1, 441).var(axis=1)
        return 10 * np.log10(blocks[blocks > blocks.max() / 300].mean())

    levels = list(map(level, bundled.stream("Six fish sit. All are far. We moved on.", pitch=5)))
    assert levels == pytest.approx([-23] * 3, abs=0.3)
    loud = bundled.say('<prosody volume="+12dB">All are far.</prosody>', ssml=True).wave
    assert 0.85 < np.abs(loud).max() <= 0.891 and np.mean(np.abs(loud) > 0.88) < 1e-3


def test_the_limiter_bends_the_level_and_not_the_wave():
    wave = buzz()
    wave[10_000:11_000] *= 8
    gain = limit_peaks(wave, 22050) / wave
    assert np.abs(np.diff(gain)).max() < 0.005 and gain.min() < 0.5
    np.testing.assert_allclose(gain[:9000], 1, atol=1e-6)


@pytest.mark.parametrize("kind", ["bundled", "tacotron"])
def test_eight_threads_each_get_what_they_would_alone(request, kind):
    folder = request.getfixturevalue("voice") if kind == "tacotron" else None
    shared = jaxtts.load_voice(folder)  # Nothing is compiled yet.

    def speak(n):
        return shared.say(f"Thread {n}. Go on.", seed=n, speed=1 + n / 10, pitch=n - 4)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        together = list(pool.map(speak, range(8)))
    for number, speech in enumerate(together):
        np.testing.assert_array_equal(speech.wave, (alone := speak(number)).wave)
        assert speech.words == alone.words
