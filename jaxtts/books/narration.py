"""Speaks a book piece by piece. Each finished piece is kept, so a stopped command goes on."""

import contextlib
import gc
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from jaxtts.audio.encoding import Encoder
from jaxtts.books.book import Book
from jaxtts.books.m4b import PACKET_SAMPLES, write_m4b
from jaxtts.errors import InputError
from jaxtts.io.lock import locked
from jaxtts.io.outputs import claim_folder
from jaxtts.io.records import Amount, read_record, write_record
from jaxtts.io.storage import digest, remove, replacing
from jaxtts.progress import progress
from jaxtts.synthesis.concatenate import PHRASE_PAUSE
from jaxtts.synthesis.frontend import NothingToSay, Phrase
from jaxtts.synthesis.options import SynthesisOptions
from jaxtts.synthesis.output import Destination
from jaxtts.synthesis.timing_files import write_timings
from jaxtts.synthesis.timings import Timings
from jaxtts.synthesis.voice import Voice
from jaxtts.text.marked import SourceText
from jaxtts.text.tokenizer import TextWarnings

_log = logging.getLogger(__name__)

_PIECE_PHRASES = 60  # About five minutes of speech, and a few seconds of work.
_CHAPTER_PAUSE = 1.5  # Seconds.


class Piece(NamedTuple):
    chapter: int
    phrases: Sequence[Phrase]
    ends_chapter: bool
    record: Path  # Its name is a hash of all that decides the sound.

    @property
    def audio(self) -> Path:
        return self.record.with_suffix(".aac")


class Spoken(msgspec.Struct):
    seconds: Amount
    timings: Timings


def chapter_phrases(voice: Voice, book: Book, options: SynthesisOptions) -> list[list[Phrase]]:
    """All at once, so that any fault or warning comes before the long wait."""
    notes, offset, by_chapter = TextWarnings(), 0, list[list[Phrase]]()
    for title, text in book.chapters:
        name = f"{book.source}, chapter {title!r}" if len(book.chapters) > 1 else book.source
        by_chapter.append([])
        with contextlib.suppress(NothingToSay):
            phrases = voice.phrases(SourceText(text, name), options, notes)
            by_chapter[-1] += (phrase._replace(offset=offset) for phrase in phrases)
        offset += len(text)
    if not any(by_chapter):
        raise NothingToSay.of(book.source, book.chapters[0].text, voice.language)
    notes.report()
    return by_chapter


def book_phrases(voice: Voice, book: Book, options: SynthesisOptions) -> Iterator[Phrase]:
    """For a recording that has no chapters."""
    for number, phrases in enumerate(filter(None, chapter_phrases(voice, book, options))):
        yield phrases[0]._replace(pause_before=_CHAPTER_PAUSE) if number else phrases[0]
        yield from phrases[1:]


def narrate(voice: Voice, book: Book, options: SynthesisOptions, destination: Destination) -> None:
    out = destination.path
    assert out
    work = out.with_name(f"{out.name}.work")
    with destination.claimed(voice, options):
        pieces = list(_pieces(voice, book, options, work))
        claim_folder(work, "book", destination.inputs)
        with locked(work):
            _speak_what_is_left(voice, pieces, options)
            pieces = [piece._replace(phrases=()) for piece in pieces]  # They take much memory.
            lengths = (read_piece(piece.record).seconds for piece in pieces)
            *starts, seconds = itertools.accumulate(lengths, initial=0.0)
            write_m4b(
                out, book, [p.audio for p in pieces], _chapters(book, pieces, starts, seconds)
            )
            if destination.timings:
                timings = Timings()
                for piece, start in zip(pieces, starts, strict=True):
                    timings.extend(read_piece(piece.record).timings.delayed(start))
                write_timings(destination.timings, timings, seconds, destination.cues)
        remove(work)


def _chapters(
    book: Book, pieces: Sequence[Piece], starts: Sequence[float], seconds: float
) -> list[tuple[str, float, float]]:
    """One with nothing to say has no piece, and is left out."""
    firsts: dict[int, float] = {}
    for piece, start in zip(pieces, starts, strict=True):
        firsts.setdefault(piece.chapter, start)
    spans = zip(firsts, itertools.pairwise([*firsts.values(), seconds]), strict=True)
    return [(book.chapters[number].title, *span) for number, span in spans]


def read_piece(record: Path) -> Spoken:
    return read_record(record, "narration", "Run the command again.", Spoken)


def _pieces(voice: Voice, book: Book, options: SynthesisOptions, work: Path) -> Iterator[Piece]:
    sound = voice.identity, repr(options)
    for chapter, phrases in enumerate(chapter_phrases(voice, book, options)):
        for first in range(0, len(phrases), _PIECE_PHRASES):
            own = phrases[first : first + _PIECE_PHRASES]
            is_last = own[-1] is phrases[-1]
            yield Piece(chapter, own, is_last, work / f"{digest(sound, repr(own), is_last)}.json")


def _is_spoken(piece: Piece) -> bool:
    with contextlib.suppress(InputError):  # A piece that is damaged is spoken again.
        return piece.audio.exists() and bool(read_piece(piece.record))
    return False


def _speak_what_is_left(voice: Voice, pieces: Sequence[Piece], options: SynthesisOptions) -> None:
    left = [piece for piece in pieces if not _is_spoken(piece)]
    total = sum(len(piece.phrases) for piece in pieces)
    done = total - sum(len(piece.phrases) for piece in left)
    if done:
        _log.info("Going on from sentence %d of %d.", done, total)
    with progress("Speaking", estimates=True) as show:
        for piece in left:
            for _ in _speak(voice, piece, options):
                show(done := min(done + 1, total), total, "")
            # PyAV leaves megabytes in a cycle. With a book in memory, Python seldom looks for one.
            gc.collect()


def _speak(voice: Voice, piece: Piece, options: SynthesisOptions) -> Iterator[None]:
    """Yields after each phrase."""
    rate, timings = options.sample_rate or voice.sample_rate, Timings()
    with (
        replacing(piece.audio) as partial,
        contextlib.closing(Encoder(str(partial), "aac", rate)) as encoder,
    ):
        for number, chunk in enumerate(voice.chunks(piece.phrases, options)):
            encoder.write(chunk.wave)
            timings.extend(chunk.timings)
            if number < len(piece.phrases):
                yield
        has_own_pause = number == len(piece.phrases)
        if piece.ends_chapter or not has_own_pause:
            pause = _CHAPTER_PAUSE if piece.ends_chapter else PHRASE_PAUSE / options.speed
            encoder.write(np.zeros(round(pause * rate), np.float32))
    seconds = encoder.packets * PACKET_SAMPLES / encoder.rate
    fields = {"seconds": seconds, "timings": msgspec.to_builtins(timings)}
    write_record(piece.record, "narration", fields, files=[piece.audio.name])
