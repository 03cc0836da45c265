"""Reads standard input while another program, or a person, is still writing it."""

import codecs
import contextlib
import io
import os
import queue
import sys
import threading
import time
from collections.abc import Iterator

from jaxtts.errors import InputError
from jaxtts.io.textfile import AUTO, TEXT_MB, check_size

NAME = "Standard input"

_LULL_SECONDS = 0.25


class Pipe:
    """A thread does the reading, since Windows cannot wait on a pipe with a time limit."""

    def __init__(self) -> None:
        self._pieces: queue.Queue[bytes] = queue.Queue(64)
        threading.Thread(target=self._read, args=[sys.stdin.fileno()], daemon=True).start()
        self.start, self.has_ended = bytearray(), False  # What came at once, and if that was all.

    def _read(self, descriptor: int) -> None:
        with contextlib.suppress(OSError):
            while piece := os.read(descriptor, 1 << 16):
                self._pieces.put(piece)
        self._pieces.put(b"")

    def read_start(self) -> None:
        """Waits for the first bytes, and then a moment for the end."""
        piece, deadline = self._pieces.get(), time.monotonic() + _LULL_SECONDS
        with contextlib.suppress(queue.Empty):
            while piece:
                self.start += piece
                check_size(self.start, NAME, TEXT_MB)
                piece = self._pieces.get(timeout=max(deadline - time.monotonic(), 0))
            self.has_ended = True

    def text(self, encoding: str) -> Iterator[str | None]:
        """From its start on, in pieces. None stands for a moment in which nothing came."""
        letters = codecs.getincrementaldecoder("utf-8-sig" if encoding == AUTO else encoding)()
        decoder = io.IncrementalNewlineDecoder(letters, translate=True)
        piece = bytes(self.start)
        try:
            while piece:
                yield decoder.decode(piece)
                try:
                    piece = self._pieces.get(timeout=_LULL_SECONDS)
                except queue.Empty:
                    yield None
                    piece = self._pieces.get()
            yield decoder.decode(b"", final=True)
        except UnicodeError:
            cause = f"{NAME} is not {'UTF-8' if encoding == AUTO else encoding} text"
            raise InputError(f"{cause}. Name its encoding, as in --encoding cp1252.") from None
