"""OpenAI's own client, and plain HTTP, against a real server."""

import base64
import concurrent.futures
import contextlib
import http.client
import io
import json
import socket
import time

import av
import numpy as np
import openai
import psutil
import pytest
import soxr
from aiohttp.test_utils import make_mocked_request

from jaxtts.audio.recording import to_pcm
from jaxtts.server.guard import Guard, Refusal
from jaxtts.server.workers import MOST_CLIENTS
from tests.server.serving import serving

TEXT = "Good morning. The train leaves at 9."
LONG = "The old ship sailed at dawn, and was never seen again. " * 70


@pytest.fixture(scope="module")
def client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0)


def pcm(client, text=TEXT, voice="alloy", model="tts-1", **options):
    asked = {"input": text, "voice": voice, "model": model, "response_format": "pcm"}
    return np.frombuffer(client.audio.speech.create(**asked, **options).content, "<i2")


def connect(server, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
    return connection


def ask(server, method, path, body=None, **headers):
    with contextlib.closing(connect(server, method, path, body, **headers)) as connection:
        response = connection.getresponse()
        return response.status, response.read()


@pytest.mark.parametrize(
    ("kind", "container", "codec"),
    [
        *((openai.omit, "mp3", "mp3"), ("opus", "ogg", "opus"), ("aac", "aac", "aac")),
        *(("flac", "flac", "flac"), ("wav", "wav", "pcm_s16le")),
    ],
)
def test_each_format_holds_the_speech(client, bundled, kind, container, codec):
    response = client.audio.speech.create(input=TEXT, voice="nova", model="a", response_format=kind)
    assert response.response.headers["Content-Type"].startswith("audio/")
    with av.open(io.BytesIO(response.content)) as file:
        stream = file.streams.audio[0]
        assert (file.format.name, stream.codec.canonical_name) == (container, codec)
        wave = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(stream)])
        wave = soxr.resample(wave.astype("f4"), stream.rate, 24000)
    own = bundled.say(TEXT, sample_rate=24000).wave
    assert 0 <= len(wave) - len(own) < 2400
    assert np.correlate(wave, own).max() > 0.9 * np.linalg.norm(wave) * np.linalg.norm(own)


def test_speakers_voices_and_speed(client, bundled):
    own = bundled.say(TEXT, speaker="bm_george", speed=1.5, sample_rate=24000).wave
    for name in "bm_george", {"id": "default/BM_George"}:
        np.testing.assert_allclose(pcm(client, voice=name, speed=1.5), to_pcm(own), atol=2)
    other = pcm(client, "Ab.", "voice")
    assert np.array_equal(other, pcm(client, "Ab.", model="voice", instructions="Be calm."))
    assert not np.array_equal(other, pcm(client, "Ab."))


def test_events_hold_the_same_bytes(client):
    asked = {"input": TEXT, "voice": "alloy", "model": "a", "response_format": "pcm"}
    with client.audio.speech.with_streaming_response.create(**asked, stream_format="sse") as answer:
        *deltas, done = (json.loads(line[5:]) for line in answer.iter_lines() if line)
    assert len(deltas) > 1 and done["type"] == "speech.audio.done"
    assert b"".join(base64.b64decode(d["audio"]) for d in deltas) == pcm(client).tobytes()


def test_the_listings(client, server, bundled):
    assert [model.id for model in client.models.list()] == ["default", "voice"]
    voices = json.loads(ask(server, "GET", "/v1/audio/voices")[1])["voices"]
    assert [(v["id"], v["name"]) for v in voices] == [(n, n) for n in (*bundled.speakers, "voice")]
    assert json.loads(ask(server, "GET", "/v1/audio/models")[1])["models"][0]["id"] == "default"


@pytest.mark.parametrize(
    ("change", "param"),
    [
        *(({"input": text}, "input") for text in ("", "a" * 4097, "🙂", "[[ʕ]]", 5)),
        *(({"speed": speed}, "speed") for speed in (0, 4.1, "fast")),
        ({"voice": "nobody"}, "voice"),
        ({"response_format": "ogg"}, "response_format"),
    ],
)
def test_bad_input_gets_openais_error(client, change, param):
    with pytest.raises(openai.BadRequestError) as caught:
        client.audio.speech.create(**{"input": "Hi.", "voice": "alloy", "model": "a"} | change)
    assert (caught.value.type, caught.value.param) == ("invalid_request_error", param)


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status"),
    [
        *(("POST", "/v1/audio/speech", b, {}, 400) for b in (b"{", b"[]", b"\xff", b"[" * 9999)),
        ("POST", "/v1/audio/speech", b" " * 200_000, {}, 413),
        ("GET", "/v1/audio/speech", None, {}, 405),
        ("GET", "/v1/chat", None, {}, 404),
        ("POST", "/v1/audio/speech", {"input": "Hi"}, {"Origin": "https://example.com"}, 403),
        ("POST", "/v1/audio/speech", {"input": "Hi"}, {"Origin": "null"}, 403),
        ("GET", "/v1/audio/voices", None, {"Host": "example.com:80"}, 403),
        ("GET", "/", None, {"Host": "[127.0.0.1"}, 403),
    ],
    ids=range(11),
)
def test_every_refusal_has_that_shape(server, method, path, body, headers, status):
    found, content = ask(server, method, path, body, **headers)
    assert found == status
    assert json.loads(content)["error"].keys() == {"message", "type", "param", "code"}


def test_clients_at_once_each_get_what_they_would_alone(client, bundled):
    def speak(n):
        return pcm(client, f"Client {n}. Go on.", bundled.speakers[n % 6], speed=1 + n / 20)

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        together = list(pool.map(speak, range(16)))
    assert all(np.array_equal(wave, speak(n)) for n, wave in enumerate(together))


def test_overload_gets_429_and_clients_that_leave_cost_nothing_more(client, server):
    body = {"input": f"Hi. {LONG}", "response_format": "pcm", "speed": 0.25}
    connections = [connect(server, "POST", "/v1/audio/speech", body) for _ in range(MOST_CLIENTS)]
    responses = [connection.getresponse() for connection in connections]
    assert all(response.status == 200 for response in responses)
    with pytest.raises(openai.RateLimitError):
        pcm(client)
    assert ask(server, "GET", "/v1/models")[0] == 200
    for open_end in *responses, *connections:
        open_end.close()
    # All that was asked for would take minutes. So the server must fall quiet long before.
    process = psutil.Process(server.process.pid)
    assert any(process.cpu_percent(0.2) < 5 for _ in range(75))
    assert pcm(client).any()


def test_no_text_is_logged(client, server):
    pcm(client, "Secret 🙂 секрет <break/> secret.")
    assert ask(server, "POST", "/v1/audio/speech?secret", {"input": "[[secret ʕ]]"})[0] == 400
    with socket.create_connection(("127.0.0.1", server.url.rpartition(":")[2])) as connection:
        connection.sendall(b"secret secret\r\n\r\n")
        assert b"400" in connection.recv(100)
    time.sleep(0.1)
    assert server.log.read_text() == ""


def test_a_key_guards_speech_and_not_the_listings(tmp_path, refused):
    with serving(tmp_path, key="sésame") as server:
        port = server.url.rpartition(":")[2]
        assert f"port {port}" in refused("serve", "--port", port)
        with pytest.raises(openai.AuthenticationError):
            pcm(openai.OpenAI(base_url=f"{server.url}/v1", api_key="sesame"))
        headers = {"Authorization": "Bearer sésame".encode(), "Host": "tts.example"}
        assert ask(server, "POST", "/v1/audio/speech", {"input": "Hi."}, **headers)[0] == 200
        assert ask(server, "GET", "/v1/audio/voices", Host="tts.example")[0] == 200


def test_on_another_address_there_is_no_speech_without_a_key(refused, monkeypatch):
    monkeypatch.delenv("JAXTTS_API_KEY", raising=False)
    assert "JAXTTS_API_KEY" in refused("serve", "--host", "0.0.0.0")
    for header in "", "Bearer", "Bearer ", "Bearer None":  # As when only Wyoming was asked for.
        with pytest.raises(Refusal):
            request = make_mocked_request("POST", "/", {"Authorization": header})
            Guard("0.0.0.0", None).check_key(request)
