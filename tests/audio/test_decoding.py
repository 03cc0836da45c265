"""What phones, browsers and shops make is read whole and in time, and opens nothing else."""

import io
import socket
from pathlib import Path

import av
import numpy as np
import pytest
import scipy.signal
import soundfile

from jaxtts.audio import decoding
from jaxtts.audio.files import AudioReader, read_audio
from jaxtts.audio.resampling import resample
from jaxtts.audio.writing import write_audio
from jaxtts.corpus.files import Files, is_audio
from jaxtts.errors import InputError
from tests.support import buzz, shared

RATE = 24000
_TIME = np.arange(3 * RATE) / RATE
SWEEP = (scipy.signal.chirp(_TIME, 200, 3, 3000) * 0.3).astype(np.float32)


def encoded(form, codec, rate=RATE, layout="mono", video=0, wave=SWEEP, **options):
    """`video` is the seconds of a picture stream beside the sound."""
    content, wave = io.BytesIO(), resample(wave, RATE, rate)
    with av.open(content, "w", form, container_options=options) as container:
        sound = container.add_stream(codec, rate, layout=layout)
        sound.bit_rate = 64000
        if video:
            film = container.add_stream("mpeg4", 2, width=16, height=16)
            for picture in [av.VideoFrame(16, 16, "yuv420p") for _ in range(2 * video)] + [None]:
                container.mux(film.encode(picture))
        frame = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
        frame.rate, frame.pts = rate, 0
        container.mux([*sound.encode(frame), *sound.encode(None)])
    return content.getvalue()


def read(content):
    return AudioReader(Path("a"), RATE, content=content).recording().wave


def lag(wave):
    return scipy.signal.correlate(wave, SWEEP).argmax() - len(SWEEP) + 1


FORMS = {
    "mp3": ("mp3", "libmp3lame", {}),
    "bare mp3": ("mp3", "libmp3lame", {"write_xing": "0"}),
    "m4a": ("ipod", "aac", {}),
    "fragmented mp4": ("mp4", "aac", {"movflags": "frag_keyframe+empty_moov"}),
    "aac": ("adts", "aac", {}),
    "wma": ("asf", "wmav2", {"rate": 44100}),
    "opus": ("ogg", "libopus", {"rate": 48000}),
    "webm": ("webm", "libopus", {"rate": 48000}),
    "live webm": ("webm", "libopus", {"rate": 48000, "live": "1"}),
    "mov with longer video": ("mov", "aac", {"video": 6}),
    "mkv with longer video": ("matroska", "flac", {"video": 6}),
    "wmv with longer video": ("asf", "wmav2", {"rate": 44100, "video": 6}),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_file_is_read_whole_and_in_time_and_refused_if_cut(name, capfd):
    form, codec, options = FORMS[name]
    wave = read(content := encoded(form, codec, **options))
    assert len(wave) / RATE == pytest.approx(3, abs=0.05) and abs(lag(wave)) <= 1
    if name != "bare mp3":  # Nothing in it says how long it was.
        with pytest.raises(InputError, match="a: .*cut short"):
            read(content[: len(content) * 2 // 3])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["mp3", "bare mp3", "opus", "aac", "webm", "m4a"])
def test_joined_files_are_read_to_the_end_at_the_highest_rate(tmp_path, name):
    form, codec, options = FORMS[name]
    second = encoded(form, codec, **options | {"rate": 48000, "layout": "stereo"})
    (path := tmp_path / "a").write_bytes(encoded(form, codec, **options) + second)
    wave = read_audio(path, RATE).wave
    assert len(wave) / RATE == pytest.approx(6, abs=0.1)
    assert abs(lag(wave[3 * RATE :])) < 0.08 * RATE and wave[-RATE:].std() > 0.1
    assert name == "aac" or read_audio(path).sample_rate == 48000


def test_a_browsers_recording_is_read():
    recording = read_audio(min(shared("speech/nathalie").rglob("*.webm")))
    assert (recording.sample_rate, recording.seconds) == (48000, pytest.approx(4.26))


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE", "ULAW"])
def test_lossless_samples_are_those_of_libsndfile(tmp_path, subtype):
    soundfile.write(path := tmp_path / "a.wav", np.stack([SWEEP, SWEEP / 3], 1), RATE, subtype)
    wanted = soundfile.read(path, dtype="float32")[0].mean(axis=1)
    np.testing.assert_array_equal(read_audio(path).wave, wanted)


def test_damage_inside_a_lossless_file_is_refused():
    content = encoded("flac", "flac")
    middle = len(content) // 2
    with pytest.raises(InputError, match="damaged|cut short"):
        read(content[:middle] + bytes(50) + content[middle + 50 :])


def test_a_playlist_opens_no_file_and_no_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "other.mp3", buzz(), 22050)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/other.mp3"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n".format
        for text in (
            "ffconcat version 1.0\nfile other.mp3\n",
            *map(playlist, ["other.mp3", address]),
        ):
            (path := tmp_path / "a.m3u8").write_text(text)
            with pytest.raises(InputError, match="not audio"):
                read_audio(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_file_past_the_limit_is_refused_without_decoding(monkeypatch):
    content = encoded("webm", "libopus", 48000, live="1")
    monkeypatch.delattr(decoding.Part, "frames")
    with pytest.raises(InputError, match="over the limit"):
        AudioReader(Path("a"), longest=2, content=content).recording()


def test_the_limit_holds_while_decoding(monkeypatch):
    monkeypatch.setattr(decoding.Part, "probe", lambda *_: (RATE, 0.0))
    with pytest.raises(InputError, match="over the limit"):
        AudioReader(Path("a"), longest=2, content=encoded("flac", "flac")).recording()


def test_a_video_is_a_recording_unless_its_sound_lies_beside_it(tmp_path):
    paths = [tmp_path / name for name in ("a.MP4", "a.wav", "b.mov", "c.m4b", "d.txt")]
    assert list(Files(tmp_path, filter(is_audio, paths)).keys) == paths[1:4]


@pytest.mark.parametrize("other", ["inverted", "noise", "silent", "same"])
def test_channels_are_chosen_by_their_speech(tmp_path, other):
    speech, clicks = buzz(1.0, silence=0.7) / 10, np.zeros(52920, np.float32)
    clicks[9000], clicks[3000:6000] = 0.95, 0.9 * np.sin(np.arange(3000) / 60)
    noise = np.random.RandomState(0).normal(0, 0.05, len(speech))
    second = {"inverted": clicks - speech, "noise": noise, "silent": 0 * clicks, "same": speech}
    channels = np.stack([second[other], speech + clicks], 1).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", channels, 22050, "FLOAT")
    recording = read_audio(tmp_path / "a.wav")
    assert recording.channels_cancel == (other in ("inverted", "noise"))
    gain = {"silent": 0.5}.get(other, 1)
    np.testing.assert_allclose(abs(recording.wave[10000:]), gain * abs(speech[10000:]), atol=1e-6)


def test_an_mp3_with_two_tags_before_it_and_one_after_is_one_recording():
    tag = b"ID3\3\0\0\0\0\x10\0" + bytes(2048)
    content = encoded("mp3", "libmp3lame")
    np.testing.assert_array_equal(read(tag + content + tag)[: len(SWEEP)], read(content))
