"""A book, whatever file it came from."""

from collections.abc import Sequence
from typing import NamedTuple


class Chapter(NamedTuple):
    title: str
    text: str


class Book(NamedTuple):
    source: str  # What to call it in a message.
    title: str
    chapters: Sequence[Chapter]
    author: str = ""
    cover: bytes | None = None  # A picture's file.
