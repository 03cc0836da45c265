"""Shares the cores among clients. Each takes turns, a sentence at a time, until it leaves."""

import asyncio
import concurrent.futures
import contextlib
import logging
import os
import traceback
from collections.abc import AsyncIterator, Iterator
from typing import TypeVar

T = TypeVar("T")

_log = logging.getLogger(__name__)

MOST_CLIENTS = 32
PATIENCE_SECONDS = 120.0  # For a client that sends nothing, or takes nothing.
FAILED = "The server failed at this. Its log says where."


class Busy(Exception):
    def __init__(self) -> None:
        super().__init__(f"{MOST_CLIENTS} clients are being served. Try again in a moment.")


class Workers:
    def __init__(self) -> None:
        self._threads = concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
        self.clients = 0

    @contextlib.contextmanager
    def admitted(self) -> Iterator[None]:
        if self.clients >= MOST_CLIENTS:
            raise Busy
        self.clients += 1
        try:
            yield
        finally:
            self.clients -= 1

    async def in_turns(self, work: Iterator[T]) -> AsyncIterator[T]:
        """Nothing is made before it is asked for, so a slow client costs no memory."""
        loop = asyncio.get_running_loop()
        while (item := await loop.run_in_executor(self._threads, next, work, None)) is not None:
            yield item


def log_failure(error: Exception) -> None:
    """Without its message, which may quote the client's text."""
    places = "".join(traceback.format_tb(error.__traceback__))
    _log.error("A request failed with %s, at:\n%s", type(error).__name__, places)
