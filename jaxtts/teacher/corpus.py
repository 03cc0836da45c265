"""Has the teacher read sentences: aloud into an ordinary corpus, or only for their prosody."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from jaxtts.audio.writing import write_audio
from jaxtts.data.token_prosody import TokenProsody, read_prosody, write_prosody
from jaxtts.errors import InputError
from jaxtts.io.lock import locked
from jaxtts.io.outputs import claim_folder
from jaxtts.io.storage import digest, write_text
from jaxtts.progress import track
from jaxtts.teacher.kokoro import SAMPLE_RATE

Teacher = Callable[[str, str], np.ndarray]  # From a text and a speaker to a wave.
Planner = Callable[[str, str], TokenProsody]

LENGTHS = range(15, 181)  # In characters. Longer sentences would pad every batch.
_PROSODY_LENGTHS = range(15, 141)
_PART_SIZE = 100  # Sentences in a file.


def write_corpus(
    teacher: Teacher,
    sentences: Sequence[str],
    speakers: Sequence[str],
    count: int,
    skip: int,
    out: Path,
) -> float:
    """Each speaker reads `count` sentences, after the first `skip` of an order of their own.

    Clips that are there already are kept, so it resumes. Returns the minutes of speech.
    """
    usable = _usable(sentences, LENGTHS)
    if len(usable) < skip + count:
        raise InputError(
            f"The text has {len(usable)} different lines of {LENGTHS[0]} to {LENGTHS[-1]} "
            f"characters, and {skip + count} are needed. Lower --count or --skip."
        )
    claim_folder(out, "teacher")
    turns = zip(*(_readings(usable, speaker, skip, count) for speaker in speakers), strict=True)
    readings, seconds = [reading for turn in turns for reading in turn], 0.0
    with locked(out):
        for speaker, text in track(readings, len(readings), "Reading aloud"):
            clip = out / speaker / f"{speaker}-{digest(text)[:10]}.flac"
            if not clip.exists():
                wave = teacher(text, speaker)
                write_text(clip.with_suffix(".txt"), f"{text}\n")
                write_audio(clip, wave / max(np.abs(wave).max(), 1), SAMPLE_RATE)
            seconds += soundfile.info(clip).duration
    return seconds / 60


def collect_prosody(
    planner: Planner, sentences: Sequence[str], speaker: str, count: int, skip: int, out: Path
) -> list[TokenProsody]:
    """Of `count` sentences, after `skip`. It starts over when they run out. It resumes."""
    usable = _usable(sentences, _PROSODY_LENGTHS)
    order = [text for _, text in _readings(usable, speaker, 0, len(usable))][::-1]
    texts = [order[(skip + at) % len(order)] for at in range(min(count, len(order)))]
    parts, rows = [texts[at:][:_PART_SIZE] for at in range(0, len(texts), _PART_SIZE)], []
    for part in track(parts, len(parts), f"Prosody of {speaker}"):
        path = out / f"{speaker}-{digest(part)[:10]}.json"
        if not path.exists():
            write_prosody(path, [planner(text, speaker) for text in part])
        rows += read_prosody(path)
    return rows


def _usable(sentences: Sequence[str], lengths: range) -> list[str]:
    return list(dict.fromkeys(text for text in sentences if len(text) in lengths))


def _readings(
    sentences: Sequence[str], speaker: str, skip: int, count: int
) -> Iterator[tuple[str, str]]:
    order = np.random.RandomState(zlib.crc32(speaker.encode())).permutation(len(sentences))
    return ((speaker, sentences[at]) for at in order[skip : skip + count])
