"""`jaxtts say`: takes a text, a book or a pipe, and reads it to where it should go."""

import dataclasses
import re
from pathlib import Path

from jaxtts.books.book import Book, Chapter
from jaxtts.corpus.clips import storable
from jaxtts.errors import InputError
from jaxtts.io import pipe
from jaxtts.io.textfile import decode, encoding_for
from jaxtts.synthesis.options import SynthesisOptions
from jaxtts.synthesis.output import Destination, read_aloud
from jaxtts.synthesis.voice import Voice
from jaxtts.text.live import Lull
from jaxtts.text.marked import SourceText

_BOOK_PARAGRAPH_PAUSE = 0.8  # Seconds, at the usual speed.


def speak_text(
    voice: Voice, source: SourceText, options: SynthesisOptions, destination: Destination
) -> None:
    if not _is_audiobook(destination):
        read_aloud(voice, voice.phrases(source, options), options, destination)
        return
    from jaxtts.books.narration import narrate  # It loads FFmpeg.

    title = storable(destination.path.stem if destination.path else "")
    text = re.sub("[\ud800-\udfff]", "\ufffd", source.text)  # A command line's stray bytes.
    book = Book(source.name, title, [Chapter(title, text)])
    narrate(voice, book, options, destination)


def speak_book(
    voice: Voice, path: Path, options: SynthesisOptions, destination: Destination, encoding: str
) -> None:
    from jaxtts.books.epub import read_epub
    from jaxtts.books.narration import book_phrases, narrate

    if options.ssml:
        raise InputError(f"{path} is a book, and not SSML. Leave out --ssml.")
    if options.paragraph_pause is None:
        pause = max(_BOOK_PARAGRAPH_PAUSE / options.speed, options.sentence_pause or 0)
        options = dataclasses.replace(options, paragraph_pause=pause)
    book = read_epub(path, encoding_for(encoding, voice.language))
    if _is_audiobook(destination):
        narrate(voice, book, options, destination)
    else:
        read_aloud(voice, book_phrases(voice, book, options), options, destination)


def speak_pipe(
    voice: Voice, options: SynthesisOptions, destination: Destination, encoding: str
) -> None:
    """Input that is there at once is a file like any other. Or else it is spoken as it comes."""
    page, source = encoding_for(encoding, voice.language), pipe.Pipe()
    source.read_start()
    if source.has_ended:
        text = decode(bytes(source.start), pipe.NAME, page)
        speak_text(voice, SourceText(text, pipe.NAME), options, destination)
    else:
        pieces = (Lull.LULL if piece is None else piece for piece in source.text(encoding))
        read_aloud(voice, voice.live_phrases(pieces, options, pipe.NAME), options, destination)


def _is_audiobook(destination: Destination) -> bool:
    return bool(destination.path and destination.path.suffix.lower() == ".m4b")
