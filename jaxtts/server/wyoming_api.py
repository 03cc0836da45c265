"""Wyoming, by which Home Assistant asks for speech: of a whole text, or of a stream."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, Literal

import msgspec
from wyoming import info, tts
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event

from jaxtts.audio.recording import to_pcm
from jaxtts.errors import InputError
from jaxtts.server.catalog import Catalog, Speaker
from jaxtts.server.workers import FAILED, PATIENCE_SECONDS, Busy, Workers, log_failure
from jaxtts.synthesis.concatenate import Concatenator
from jaxtts.synthesis.frontend import NothingToSay
from jaxtts.synthesis.options import SynthesisOptions
from jaxtts.text.live import LiveText
from jaxtts.text.marked import SourceText
from jaxtts.text.tokenizer import TextWarnings
from jaxtts.version import VERSION

MOST_CHARACTERS = 20_000
MOST_EVENT_BYTES = 256 << 10
_MOST_CONNECTIONS = 128
_CHUNK_SAMPLES = 1 << 14


class _WantedVoice(msgspec.Struct):
    name: str | None = None
    speaker: str | None = None
    language: str | None = None


class _Wanted(msgspec.Struct):
    """The data of any of the events that ask for speech."""

    text: str = ""
    voice: _WantedVoice | None = None
    text_format: Literal["text", "ssml"] | None = None


class _LimitedReader:
    """The package would read as many bytes as an event claims to have."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader, self.readline = reader, reader.readline

    async def readexactly(self, count: int) -> bytes:
        if count > MOST_EVENT_BYTES:
            raise InputError(f"An event may have {MOST_EVENT_BYTES:,} bytes.")
        return await self._reader.readexactly(count)


class _Utterance:
    """One text's audio, as events. Each list of them is one turn's work."""

    def __init__(self, speaker: Speaker, is_ssml: bool) -> None:
        self._voice, self._options = (
            speaker.voice,
            SynthesisOptions(speaker=speaker.name, ssml=is_ssml),
        )
        self._format = speaker.voice.sample_rate, 2, 1
        self._concatenator = Concatenator(speaker.voice.sample_rate, 1)
        self._live, self._text = LiveText(speaker.voice.language), ""

    def start(self) -> Event:
        return AudioStart(*self._format).event()

    def add(self, piece: str, is_whole: bool = False) -> Iterator[list[Event]]:
        """SSML waits for its end, since it cannot be read in parts."""
        self._text += piece
        if len(self._text) > MOST_CHARACTERS:
            raise InputError(f"A text may have {MOST_CHARACTERS:,} characters.")
        if is_whole:
            yield from self._speak([piece])
        elif not self._options.ssml:
            yield from self._speak(sentence.text for sentence in self._live.add(piece))

    def finish(self) -> Iterator[list[Event]]:
        return self._speak(
            [self._text] if self._options.ssml else (s.text for s in self._live.rest())
        )

    def _speak(self, texts: Iterable[str]) -> Iterator[list[Event]]:
        for text in texts:
            with contextlib.suppress(NothingToSay):  # An assistant may answer with an emoji.
                phrases = self._voice.phrases(SourceText(text), self._options, TextWarnings())
                for wave, *_ in self._voice.chunks(phrases, self._options, self._concatenator):
                    pcm, size = to_pcm(wave).astype("<i2").tobytes(), 2 * _CHUNK_SAMPLES
                    parts = (pcm[first : first + size] for first in range(0, len(pcm), size))
                    yield [AudioChunk(*self._format, part).event() for part in parts]


class WyomingApi:
    def __init__(self, catalog: Catalog, workers: Workers) -> None:
        self._catalog, self._workers, self._connections = catalog, workers, 0

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """After an error it hangs up."""

        async def send(event: Event) -> None:
            await asyncio.wait_for(async_write_event(event, writer), PATIENCE_SECONDS)

        self._connections += 1
        with contextlib.suppress(ConnectionError, TimeoutError, asyncio.CancelledError):
            try:
                if self._connections > _MOST_CONNECTIONS:
                    raise Busy
                async with contextlib.aclosing(self._answers(_events(reader))) as answers:
                    async for answer in answers:
                        await send(answer)
            except (ConnectionError, TimeoutError):
                writer.transport.abort()
            except (InputError, Busy, msgspec.ValidationError) as error:
                await send(
                    Error(str(error), "busy" if isinstance(error, Busy) else "input").event()
                )
            except Exception as error:
                log_failure(error)
                await send(Error(FAILED, "server").event())
        self._connections -= 1
        writer.close()

    async def _answers(self, events: AsyncIterator[Event]) -> Any:
        async for event in events:
            if info.Describe.is_type(event.type):
                yield self._info().event()
            elif tts.Synthesize.is_type(event.type) or tts.SynthesizeStart.is_type(event.type):
                is_whole = tts.Synthesize.is_type(event.type)
                wanted = msgspec.convert(event.data, _Wanted)
                utterance = _Utterance(self._speaker(wanted), wanted.text_format == "ssml")
                with self._workers.admitted():
                    yield utterance.start()
                    async for work in _work(utterance, wanted.text if is_whole else events):
                        async for answers in self._workers.in_turns(work):
                            for answer in answers:
                                yield answer
                yield AudioStop().event()
                if not is_whole:
                    yield tts.SynthesizeStopped().event()

    def _speaker(self, wanted: _Wanted) -> Speaker:
        voice = wanted.voice or _WantedVoice()
        return self._catalog.find(voice.speaker or voice.name, voice.name, voice.language or "")

    def _info(self) -> info.Info:
        """Home Assistant lists voices and not their speakers, so each speaker is a voice."""
        ours = info.Attribution("jaxtts", "")
        voices = [
            info.TtsVoice(speaker.id, ours, True, speaker.id, VERSION, [speaker.language])
            for speaker in self._catalog.speakers
        ]
        return info.Info(
            tts=[info.TtsProgram("jaxtts", ours, True, "jaxtts", VERSION, voices, True)]
        )


async def _work(
    utterance: _Utterance, text: str | AsyncIterator[Event]
) -> AsyncIterator[Iterator[list[Event]]]:
    """A stream also has a `synthesize` that repeats all its text, for older servers."""
    if isinstance(text, str):
        yield utterance.add(text, is_whole=True)
        return
    async for event in text:
        if tts.SynthesizeChunk.is_type(event.type):
            yield utterance.add(msgspec.convert(event.data, _Wanted).text)
        elif tts.SynthesizeStop.is_type(event.type):
            yield utterance.finish()
            return


async def _events(reader: asyncio.StreamReader) -> AsyncIterator[Event]:
    limited: Any = _LimitedReader(reader)
    try:
        while event := await asyncio.wait_for(async_read_event(limited), PATIENCE_SECONDS):
            yield event
    except (AttributeError, KeyError, TypeError, RecursionError, asyncio.IncompleteReadError):
        raise InputError("That is no Wyoming event.") from None
