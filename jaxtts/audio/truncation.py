"""Tells an audio file that was cut short, which libsndfile mostly reads without a word."""

import struct
from pathlib import Path
from typing import BinaryIO

_PIPED = 0x7F000000  # Programs that write to a pipe declare at least this many bytes.
_LONGEST_OGG_PAGE = 65307


def is_cut_short(path: Path, lacks_frames: bool) -> bool:
    """`lacks_frames` says that decoding gave less than libsndfile had promised."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        kind = stream.read(12)[:4]
        if kind in (b"RIFF", b"RIFX", b"FORM"):
            return _lacks_data(stream, size, "<4sI" if kind == b"RIFF" else ">4sI")
        if kind == b"OggS":
            stream.seek(max(0, size - _LONGEST_OGG_PAGE))
            return _ends_inside_a_page(stream.read())
        return lacks_frames and (kind == b"fLaC" or _counts_its_frames(stream))


def _lacks_data(stream: BinaryIO, size: int, layout: str) -> bool:
    while len(header := stream.read(8)) == 8:
        name, length = struct.unpack(layout, header)
        if name in (b"data", b"SSND"):
            return size - stream.tell() < length < _PIPED
        stream.seek(length + length % 2, 1)
    return False


def _ends_inside_a_page(tail: bytes) -> bool:
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27:
        return page.startswith(b"OggS")
    body = 27 + page[26]  # After the header, and the table of the segments' lengths.
    return len(page) < body + sum(page[27:body])


def _counts_its_frames(stream: BinaryIO) -> bool:
    """Without such a count in its first frame, an MP3's promised length is only an estimate."""
    stream.seek(0)
    tag = stream.read(10)
    length = sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
    stream.seek(10 + length if tag.startswith(b"ID3") else 0)
    first = stream.read(64)
    return b"Xing" in first or b"Info" in first
