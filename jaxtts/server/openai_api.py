"""OpenAI's speech endpoint, the listings that Open WebUI asks for, and the page that uses them."""

import asyncio
import base64
import contextlib
import json
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
from aiohttp import web

from jaxtts.audio.encoding import FORMATS, Encoder
from jaxtts.errors import InputError
from jaxtts.server.catalog import Catalog, Speaker
from jaxtts.server.guard import Guard, Refusal
from jaxtts.server.site import add_page, application
from jaxtts.server.workers import PATIENCE_SECONDS, Workers, log_failure
from jaxtts.synthesis.options import SynthesisOptions
from jaxtts.text.marked import SourceText
from jaxtts.text.tokenizer import TextWarnings

MOST_CHARACTERS = 4096
SAMPLE_RATE = 24_000  # `pcm` has no header, so clients count on this.
_MOST_BYTES = 128 << 10  # JSON may spend twelve on a character.
_FIRST_SAMPLES = SAMPLE_RATE  # These are sent before the rest of their sentence is encoded.


class _NamedVoice(msgspec.Struct):
    id: str


class SpeechRequest(msgspec.Struct):
    """Other fields, such as `instructions`, are ignored."""

    input: Annotated[str, msgspec.Meta(min_length=1, max_length=MOST_CHARACTERS)]
    model: str | None = None
    voice: str | _NamedVoice | None = None
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] | None = None
    speed: Annotated[float, msgspec.Meta(ge=0.25, le=4)] | None = None
    stream_format: Literal["audio", "sse"] | None = None


class _Outbox:
    """A file that cannot seek, so FFmpeg writes each format as a stream."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self.write = self._parts.append

    def take(self) -> bytes:
        content = b"".join(self._parts)
        self._parts.clear()
        return content


class OpenAiApi:
    def __init__(self, catalog: Catalog, workers: Workers, guard: Guard) -> None:
        self._catalog, self._workers, self._guard = catalog, workers, guard
        self.app = application(guard, _MOST_BYTES)
        self.app.router.add_post("/v1/audio/speech", self.speech)
        add_page(self.app, "speak.html", ["speak.js"])
        listings = {"/v1/audio/voices": self.voices}
        listings |= dict.fromkeys(["/v1/models", "/v1/audio/models"], self.models)
        for path, handler in listings.items():
            self.app.router.add_get(path, handler)

    async def voices(self, request: web.Request) -> web.StreamResponse:
        rows = [{"id": s.id, "name": s.id, "language": s.language} for s in self._catalog.speakers]
        return web.json_response({"voices": rows, "needs_key": self._guard.needs_key})

    async def models(self, request: web.Request) -> web.StreamResponse:
        """OpenAI calls the list `data`, and Open WebUI `models`."""
        fixed = {"object": "model", "created": 0, "owned_by": "jaxtts"}
        rows = [{"id": name, **fixed} for name in self._catalog.models]
        return web.json_response({"object": "list", "data": rows, "models": rows})

    async def speech(self, request: web.Request) -> web.StreamResponse:
        self._guard.check_key(request)
        asked = await _read(request)
        try:
            name = asked.voice.id if isinstance(asked.voice, _NamedVoice) else asked.voice
            speaker = self._catalog.find(name, asked.model)
        except InputError as error:
            raise Refusal(400, str(error), "voice") from None
        kind = asked.response_format or "mp3"
        media_type, parts = FORMATS[kind].media_type, _audio(speaker, asked, kind)
        if asked.stream_format == "sse":
            media_type, parts = "text/event-stream", _events(parts, len(asked.input))

        response = web.StreamResponse(headers={"Content-Type": media_type})
        with self._workers.admitted():
            try:
                async for part in self._workers.in_turns(parts):
                    await response.prepare(request)  # Until now, a fault could still be told.
                    await asyncio.wait_for(response.write(part), PATIENCE_SECONDS)
            except Exception as error:
                if not response.prepared:
                    raise
                if not isinstance(error, ConnectionError | TimeoutError):
                    log_failure(error)
                if request.transport:  # So that the client does not take a part for the whole.
                    request.transport.abort()
        return response


async def _read(request: web.Request) -> SpeechRequest:
    try:
        body = await asyncio.wait_for(request.read(), PATIENCE_SECONDS)
        return msgspec.json.decode(body, type=SpeechRequest)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        param = place.removesuffix("`") or "input"
        raise Refusal(400, f"`{param}` is wrong. {cause[:200]}.", param) from None
    except (ValueError, RecursionError, TimeoutError, web.RequestPayloadError):
        raise Refusal(400, "The request is not JSON in UTF-8.") from None


def _audio(speaker: Speaker, asked: SpeechRequest, kind: str) -> Iterator[bytes]:
    """A part for each sentence. One may be empty, which still ends the client's turn."""
    options = SynthesisOptions(
        speed=asked.speed or 1, speaker=speaker.name, sample_rate=SAMPLE_RATE
    )
    unreported = TextWarnings()
    phrases = speaker.voice.phrases(SourceText(asked.input, "The input"), options, unreported)
    with contextlib.closing(Encoder(outbox := _Outbox(), kind, SAMPLE_RATE)) as encoder:
        for number, (wave, *_) in enumerate(speaker.voice.chunks(phrases, options)):
            for part in [wave] if number else [wave[:_FIRST_SAMPLES], wave[_FIRST_SAMPLES:]]:
                encoder.write(part)
                yield outbox.take()
    yield outbox.take()


def _events(parts: Iterator[bytes], characters: int) -> Iterator[bytes]:
    def event(kind: str, **fields: object) -> bytes:
        return f"data: {json.dumps({'type': f'speech.audio.{kind}', **fields})}\n\n".encode()

    for part in filter(None, parts):
        yield event("delta", audio=base64.b64encode(part).decode())
    usage = {"input_tokens": characters, "output_tokens": 0, "total_tokens": characters}
    yield event("done", usage=usage)
