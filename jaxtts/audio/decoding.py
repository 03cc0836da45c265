"""Decodes whatever FFmpeg reads, by its content and to its end."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import av

# Tags may be in any code page. PyAV 19 bears with that unasked, and has dropped the option.
_ANY_TAGS: Any = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_SCAN_BYTES = 1 << 18
_SKIP = av.packet.packet_sidedata_type_from_literal("skip_samples")
_PIPED_BYTES = 0x7E000000  # A program that writes to a pipe promises more than this.
_USUAL_DELAYS = {"mp3float": 1105, "mp2": 481, "aac": 1024}  # Samples, if a file gives none.
# How a file starts. FFmpeg stops or stumbles where one was joined to the end of another.
_STARTS = {"ogg": rb"OggS\x00\x02", "mp3": rb"ID3[\x02-\x04]\0\0", "wav": rb"RIFF....WAVE"}
_STARTS |= {"mov": rb"\0\0\0.ftyp(M4|mp4|iso)", "matroska": rb"\x1aE\xdf\xa3.{1,8}B\x86\x81"}


class Part:
    """A file, or one of several that were joined. FFmpeg reads it as a file with no name."""

    def __init__(self, file: BinaryIO, start: int, end: int, kind: str = "") -> None:
        self._file, self._start, self._end, self._kind = file, start, end, kind
        self._options = {"protocol_whitelist": "none"}  # So a playlist can open nothing.

    def open(self, size: int | None = None) -> Any:
        """FFmpeg is told this size in place of the true one, or with 0, none."""
        self._told_size = self._end - self._start if size is None else size
        self.seek(0)
        return av.open(self, "r", container_options=self._options, **_ANY_TAGS)

    def read(self, count: int) -> bytes:
        return self._file.read(min(count, self._end - self._file.tell()))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_SET:
            self._file.seek(min(self._start + offset, self._end))
        return offset if whence == io.SEEK_SET else self._told_size + offset

    def tell(self) -> int:
        return self._file.tell() - self._start

    def survey(self, longest: float) -> tuple[int, float]:
        """The rate and about how many seconds, with no decoding. EOFError means cut short."""
        seconds, reached, end = 0.0, 0.0, 0
        # Given the true size, FFmpeg would guess a length from it, or trim a promised one to it.
        with self.open({"mp3": 1, "wv": None, "wav": 1 << 33}.get(self._kind, 0)) as container:
            if not (stream := container.streams.best("audio")) or not stream.codec_context:
                raise ValueError("no audio")
            promise = (container.duration or 0) / av.time_base  # That of the longest stream.
            if is_own := stream.duration and self._kind != "asf":
                promise = float(stream.duration * stream.time_base)
            promise *= promise * (stream.bit_rate or 0) < 8 * _PIPED_BYTES
            rate, is_alone = stream.rate, len(container.streams) == 1
            for packet in filter(lambda packet: packet.size, container.demux()):
                tick, ticks = float(packet.time_base), packet.duration or 0
                ticks *= ticks < 2**31  # The last of a short Ogg can be negative, and wrap round.
                end = end if packet.pos is None else packet.pos + packet.size
                if packet.stream is stream or not is_own:
                    reached = max(reached, ((packet.pts or 0) + ticks) * tick)
                if (seconds := seconds + ticks * tick * (packet.stream is stream)) > longest:
                    return rate, seconds
        self.seek(end)
        rest, is_webm = self.read(_SCAN_BYTES), self._kind == "matroska"  # After the last packet.
        if (  # Browsers promise no length, or one by the clock. Ogg promises none.
            promise - max(reached, seconds) > (2 if is_webm and len(rest) < 16 else 0.1)
            or (is_webm and is_alone and not promise and len(rest) >= 16)
            or (self._kind == "ogg" and re.search(rb"(?s)OggS\0([\x00\x01]|.{400})", rest))
        ):
            raise EOFError
        if self._kind == "wav" and not re.match(rb"(?s)\0*([ -~]{3}|.{0,999}$)", rest):
            self._options["ignore_length"] = "1"  # Sound, not a tag: the header is out of date.
        return rate, seconds

    def frames(self) -> Iterator[av.AudioFrame]:
        with self.open() as container:
            stream, samples = container.streams.best("audio"), 0
            delay = _USUAL_DELAYS.get(stream.name)
            if "wmav" in stream.name and "Lavf" in container.metadata.get("encoder", ""):
                delay = 512 << (stream.rate > 16000) + (stream.rate > 22050)  # One frame, not two.
            for number, packet in enumerate(container.demux(stream)):
                if delay and not number and not packet.has_sidedata("skip_samples"):
                    skip = av.packet.PacketSideData(_SKIP, 10)  # type: ignore[call-arg]
                    skip.update(delay.to_bytes(10, "little"))
                    packet.set_sidedata(skip)
                # MP3 may have a tag among its frames, and PCM may end in half a sample.
                with suppress(*[av.InvalidDataError] if stream.name[:3] in ("mp3", "pcm") else []):
                    yield from (frames := packet.decode())
                    samples += sum(frame.samples for frame in frames)
            if self._kind == "flac" and samples < (stream.duration or 0):
                raise ValueError("FFmpeg passed over damaged frames")


def parts_of(file: BinaryIO) -> list[Part]:
    size, starts = file.seek(0, io.SEEK_END), [0]
    with Part(file, 0, size).open() as container:
        kind = container.format.name.partition(",")[0]
    for offset in map(file.seek, range(0, size, _SCAN_BYTES) if kind in _STARTS else ()):
        for match in re.finditer(b"(?s)%s.{,500}" % _STARTS[kind], file.read(_SCAN_BYTES + 16)):
            # Ogg starts once for each of its streams, and an MP3 may have two tags, or end in one.
            with suppress(*[av.FFmpegError] if kind == "mp3" else []):
                if (start := offset + match.start()) > starts[-1] + 512:
                    for span in (starts[-1], start), (start, size):
                        Part(file, *span).open().close()
                    starts.append(start)
    return [Part(file, *span, kind) for span in itertools.pairwise([*starts, size])]
