"""Joins pieces of AAC into an `.m4b` file with chapters and a cover, and encodes none again."""

import contextlib
import io
import logging
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from jaxtts.books.book import Book
from jaxtts.io.storage import replacing

_log = logging.getLogger(__name__)

PACKET_SAMPLES = 1024
_COVER_PIXELS = 1400  # On its longer side, at most.


def write_m4b(
    path: Path, book: Book, pieces: Iterable[Path], chapters: Sequence[tuple[str, float, float]]
) -> None:
    """`chapters` has each one's title, start and end."""
    options = {"brand": "M4B ", "movflags": "+faststart"}
    with replacing(path) as partial, av.open(str(partial), "w", "mp4", None, options) as file:
        tags = {"title": book.title, "album": book.title, "genre": "Audiobook", "media_type": "2"}
        file.metadata.update(tags | {"artist": book.author, "album_artist": book.author})
        file.set_chapters([_chapter(number, *span) for number, span in enumerate(chapters)])
        stream, count = None, -1  # A piece's first packet only starts the decoder.
        for piece in pieces:
            with piece.open("rb") as content, av.open(content, "r", "aac") as source:
                if stream is None:
                    stream = file.add_stream_from_template(source.streams.audio[0])
                    _add_cover(file, book)
                for packet in filter(lambda packet: packet.size, source.demux()):
                    packet.stream, packet.time_base = stream, Fraction(1, stream.rate)
                    packet.pts = packet.dts = count * PACKET_SAMPLES
                    packet.duration, count = PACKET_SAMPLES, count + 1
                    file.mux(packet)


def _chapter(number: int, title: str, start: float, end: float) -> Any:
    times = {"start": round(1000 * start), "end": round(1000 * end), "time_base": Fraction(1, 1000)}
    return {"id": number, **times, "metadata": {"title": title}}


def _add_cover(file: Any, book: Book) -> None:
    """As a JPEG, which every player shows."""
    if not book.cover:
        return
    picture: Any = None
    # With no protocol, a file that poses as a picture cannot make FFmpeg open another.
    content, options = io.BytesIO(book.cover), {"protocol_whitelist": ""}
    with contextlib.suppress(av.FFmpegError, IndexError), av.open(content, "r", None, options) as f:
        picture = next(f.decode(video=0), None)
    if picture is None:
        _log.warning(
            "The cover of %s is no picture that can be read, so it is left out.", book.source
        )
        return
    scale = min(_COVER_PIXELS / max(picture.width, picture.height), 1)
    stream = file.add_stream("mjpeg", options={"qmin": "2", "qmax": "3"})
    stream.width, stream.height = (
        max(round(n * scale), 1) for n in (picture.width, picture.height)
    )
    stream.pix_fmt, stream.disposition = "yuvj420p", av.stream.Disposition.attached_pic
    file.mux([*stream.encode(picture), *stream.encode(None)])
