"""Decodes by content with FFmpeg, which alone would miss that a file is joined or cut short."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import av

# Tags may be in any code page. PyAV 19 allows that by default, and has dropped the option.
_ANY_TAGS: Any = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_SCAN_BYTES = 1 << 18
_SKIP = av.packet.packet_sidedata_type_from_literal("skip_samples")
_PIPED_BITS = 8 * 0x7E000000  # A program that writes to a pipe declares more than this.
_CODEC_DELAYS = {"mp3float": 1105, "mp2": 481, "aac": 1024}  # Samples, if a file gives none.
_SIGNATURES = {"ogg": rb"OggS\x00\x02", "mp3": rb"ID3[\x02-\x04]\0\0", "wav": rb"RIFF....WAVE"}
_SIGNATURES |= {"mov": rb"\0\0\0.ftyp(M4|mp4|iso)", "matroska": rb"\x1aE\xdf\xa3.{1,8}B\x86\x81"}


class Part:
    """A file, or one of several that were joined. FFmpeg reads it as a file with no name."""

    def __init__(self, file: BinaryIO, start: int, end: int, kind: str = "") -> None:
        self._file, self._start, self._end, self._kind = file, start, end, kind
        self._options = {"protocol_whitelist": "none"}  # So a playlist can open nothing.

    def open(self, size: int | None = None) -> Any:
        """FFmpeg is told this `size` in place of the true one. 0 means unknown."""
        self._size = self._end - self._start if size is None else size
        self.seek(0)
        return av.open(self, "r", container_options=self._options, **_ANY_TAGS)

    def read(self, count: int) -> bytes:
        return self._file.read(min(count, self._end - self._file.tell()))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET:  # FFmpeg only asks for the size.
            return self._size + offset
        self._file.seek(min(self._start + offset, self._end))
        return offset

    def tell(self) -> int:
        return self._file.tell() - self._start

    def probe(self, longest: float) -> tuple[int, float]:
        """The rate and about how many seconds, with no decoding. EOFError means cut short."""
        seconds, last_time, last_byte = 0.0, 0.0, 0
        # Given the true size, FFmpeg would guess a duration from it, or trim the declared one.
        with self.open({"mp3": 1, "wv": None, "wav": 1 << 33}.get(self._kind, 0)) as container:
            if not (stream := container.streams.best("audio")) or not stream.codec_context:
                raise ValueError("no audio")
            rate, is_alone = stream.rate, len(container.streams) == 1
            declared = (container.duration or 0) / av.time_base  # That of the longest stream.
            if has_duration := stream.duration and self._kind != "asf":
                declared = float(stream.duration * stream.time_base)
            if declared * (stream.bit_rate or 0) >= _PIPED_BITS:
                declared = 0
            for packet in filter(lambda packet: packet.size, container.demux()):
                # The last duration in a short Ogg can be negative, and wrap round.
                ticks = packet.duration if packet.duration and packet.duration < 2**31 else 0
                tick = float(packet.time_base)
                last_byte = last_byte if packet.pos is None else packet.pos + packet.size
                if packet.stream is stream or not has_duration:
                    last_time = max(last_time, ((packet.pts or 0) + ticks) * tick)
                seconds += ticks * tick if packet.stream is stream else 0
                if seconds > longest:
                    return rate, seconds
        self.seek(last_byte)
        tail, slack = self.read(_SCAN_BYTES), 0.1
        if self._kind == "matroska" and len(tail) < 16:
            slack = 2  # It ends cleanly, and a browser declares a duration by the clock.
        elif self._kind == "matroska" and is_alone and not declared:
            raise EOFError
        elif self._kind == "ogg" and re.search(rb"(?s)OggS\0([\x00\x01]|.{400})", tail):
            raise EOFError  # Ogg declares no duration, but here a page is unfinished.
        elif self._kind == "wav" and not re.match(rb"(?s)\0*([ -~]{3}|.{0,999}$)", tail):
            self._options["ignore_length"] = "1"  # Sound, not a tag: the header is out of date.
        if declared - max(last_time, seconds) > slack:
            raise EOFError
        return rate, seconds

    def frames(self) -> Iterator[av.AudioFrame]:
        """Without the codec's delay."""
        with self.open() as container:
            stream, samples = container.streams.best("audio"), 0
            delay = _CODEC_DELAYS.get(stream.name)
            if "wmav" in stream.name and "Lavf" in container.metadata.get("encoder", ""):
                # FFmpeg's encoder delays by one frame, and its decoder expects two.
                delay = 512 if stream.rate <= 16000 else 1024 if stream.rate <= 22050 else 2048
            for number, packet in enumerate(container.demux(stream)):
                if delay and number == 0 and not packet.has_sidedata("skip_samples"):
                    skip = av.packet.PacketSideData(_SKIP, 10)  # type: ignore[call-arg]
                    skip.update(delay.to_bytes(10, "little"))
                    packet.set_sidedata(skip)
                try:
                    for frame in packet.decode():
                        samples += frame.samples
                        yield frame
                except av.InvalidDataError:  # MP3 may have a tag inside, and PCM half a sample.
                    if not stream.name.startswith(("mp3", "pcm")):
                        raise
            if self._kind == "flac" and samples < (stream.duration or 0):
                raise ValueError("FFmpeg skipped damaged frames")


def split_joined(file: BinaryIO) -> list[Part]:
    """Starts a new part wherever the signature of the file's format occurs again."""
    size, starts = file.seek(0, io.SEEK_END), [0]
    with Part(file, 0, size).open() as container:
        kind = container.format.name.partition(",")[0]
    for offset in range(0, size, _SCAN_BYTES) if kind in _SIGNATURES else ():
        file.seek(offset)
        for match in re.finditer(b"(?s)%s.{,500}" % _SIGNATURES[kind], file.read(_SCAN_BYTES + 16)):
            if (start := offset + match.start()) > starts[-1] + 512:  # Ogg has one for each stream.
                try:
                    Part(file, starts[-1], start).open().close()
                    Part(file, start, size).open().close()
                    starts.append(start)
                except av.FFmpegError:
                    if kind != "mp3":  # An MP3 may have two tags, or end in one.
                        raise
    return [Part(file, *span, kind) for span in itertools.pairwise([*starts, size])]
