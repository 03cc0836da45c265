"""The `wyoming` package's client, used as Home Assistant uses it, against a real server."""

import asyncio
import socket

import numpy as np
import pytest
from wyoming import tts
from wyoming.client import AsyncClient
from wyoming.event import Event
from wyoming.info import Describe, Info

from jaxtts.audio.recording import to_pcm

TEXT = "Dr. Li turned the light on. Anything else?"


def converse(server, *steps):
    """A step is an event to send, or the type of one to read up to. Returns all that was read."""

    async def run():
        heard = []
        async with AsyncClient.from_uri(server.wyoming) as client:
            for step in steps:
                if not isinstance(step, str):
                    await client.write_event(step if isinstance(step, Event) else step.event())
                    continue
                while (event := await client.read_event()).type != step:
                    heard.append(event)
                heard.append(event)
        return heard

    return asyncio.run(asyncio.wait_for(run(), 60))


def assert_speech(events, own):
    assert (events[0].type, events[0].data["rate"]) == ("audio-start", own.sample_rate)
    pcm = b"".join(event.payload for event in events if event.type == "audio-chunk")
    np.testing.assert_allclose(np.frombuffer(pcm, "<i2"), to_pcm(own.wave), atol=2)


def test_it_describes_itself_and_ignores_what_it_does_not_know(server, bundled):
    (event,) = converse(server, Event("run-satellite"), Describe(), "info")
    (program,) = Info.from_event(event).tts
    assert program.installed and program.supports_synthesize_streaming
    assert [voice.name for voice in program.voices] == [*bundled.speakers, "voice"]
    assert program.voices[0].languages == ["en_US"]


def test_a_whole_text(server, bundled):
    asked = tts.Synthesize(TEXT, tts.SynthesizeVoice("bf_emma"))
    assert_speech(converse(server, asked, "audio-stop"), bundled.say(TEXT, speaker="bf_emma"))
    text = 'One <break time="1s"/> two.'
    heard = converse(server, tts.Synthesize(text, text_format="ssml"), "audio-stop")
    assert_speech(heard, bundled.say(text, ssml=True))
    heard = converse(server, tts.Synthesize("🙂"), "audio-stop")
    assert [event.type for event in heard] == ["audio-start", "audio-stop"]


def test_a_stream_is_heard_before_it_ends_and_only_once(server, bundled):
    start = tts.SynthesizeStart(tts.SynthesizeVoice("default", speaker="kathleen"))
    first, second, third = map(tts.SynthesizeChunk, (TEXT[:3], TEXT[3:31], TEXT[31:]))
    end = tts.Synthesize(TEXT), tts.SynthesizeStop(), "synthesize-stopped"
    heard = converse(server, start, first, second, "audio-chunk", third, *end)
    assert_speech(heard, bundled.say(TEXT, speaker="kathleen"))
    assert heard[-2].type == "audio-stop"


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([tts.Synthesize("Hi", tts.SynthesizeVoice("nobody"))], "no voice 'nobody'"),
        ([tts.Synthesize("a " * 10_001)], "20,000 characters"),
        ([tts.SynthesizeStart(), *[tts.SynthesizeChunk(" " * 9000)] * 3], "20,000 characters"),
        ([Event("synthesize", {"text": 5})], "Expected `str`"),
    ],
)
def test_a_mistake_gets_an_error(server, steps, words):
    assert words in converse(server, *steps, "error")[-1].data["text"]


@pytest.mark.parametrize(
    "line", [b'{"type": "a", "payload_length": 9999999999}', b"[]", b"{}", b"POST / HTTP/1.1"]
)
def test_it_hangs_up_on_what_is_no_event(server, line):
    with socket.create_connection(("127.0.0.1", server.wyoming.rpartition(":")[2]), 30) as link:
        link.sendall(line + b"\n")
        assert b"audio" not in link.makefile("rb").read()
    assert converse(server, Describe(), "info") and server.log.read_text() == ""
