"""`jaxtts split` with no text: from recordings alone to a corpus of one person's sentences.

1. A recording is cut at its pauses, into stretches.
2. Those that are not in its main voice are left out: music, and other people.
3. Whisper transcribes the rest, many stretches at a time.
4. The aligner finds which words lie in which stretch, and so where the sentences end.
5. A sentence whose words do not fit its sound is left out too.
"""

import collections
import functools
import itertools
import logging
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from jaxtts.alignment.hmm.messages import format_time
from jaxtts.alignment.hmm.reader import ReaderModel
from jaxtts.corpus.files import is_audio, walk
from jaxtts.corpus.speaker_similarity import Similarity, similarity, voiceprint_of
from jaxtts.corpus.tables import sample_evenly
from jaxtts.errors import InputError, counted
from jaxtts.io.storage import digest, remove
from jaxtts.progress import track
from jaxtts.segmentation.chapters import Chapter, Doubt, chapter_name
from jaxtts.segmentation.features import SECOND, SPEC
from jaxtts.segmentation.main_voice import is_main_voice
from jaxtts.segmentation.sentences import Sentence, Window
from jaxtts.segmentation.split import warn_of_left_out
from jaxtts.segmentation.stretches import (
    LongRecording,
    Stretch,
    find_stretches,
    windows,
    without_the_rest,
)
from jaxtts.segmentation.transcriber import Transcriber
from jaxtts.segmentation.whisper import DEFAULT_MODEL, check_installed
from jaxtts.text import espeak
from jaxtts.text.tokenizer import Tokenizer

_log = logging.getLogger(__name__)

FOREIGN = "it is another voice, or no speech"

_MOST_VOICES = 4  # That are tried, while the main one turns out to be music.
_SAMPLE_WINDOWS, _ADAPTING_WINDOWS = 3, 6
_LEAST_SPEECH = 0.3  # The share of a voice's sample that must fit its transcript.
_MOST_ANCHORS = 8


def split_untranscribed(
    paths: Sequence[Path], out: Path, model: str | None, language: str | None, is_one_voice: bool
) -> str:
    """Adds the recordings' clips to the corpus `out`, and returns a line about them."""
    recordings = _recordings(paths, out)
    check_installed()
    language, model = espeak.language_code(language) if language else None, model or DEFAULT_MODEL
    settings, transcriber = digest(model, language, is_one_voice), Transcriber(model, language)
    chapters = {audio: Chapter(audio, out, recordings) for audio in recordings}
    waiting = [a for a, c in chapters.items() if c.earlier().settings != settings or not c.files()]
    strangers = _strangers(recordings) if waiting and recordings[1:] and not is_one_voice else []
    # The largest comes first, since it tells the language best.
    for audio in sorted(waiting, key=lambda path: -path.stat().st_size):
        chapter, recording = chapters[audio], LongRecording.read(audio)
        stretches, store = find_stretches(recording.levels), out / f".{chapter.name}.json"
        own = []
        if audio not in strangers:
            own = _main_sentences(audio, recording, stretches, transcriber, store, is_one_voice)
        _write(audio, chapter, own, stretches, settings)
        remove(store)

    records = [chapter.earlier() for chapter in chapters.values()]
    if not (spans := [span for record in records for span in record.clips.values()]):
        place = "any recording" if recordings[1:] else recordings[0]
        raise InputError(
            f"No clear speech was found in {place}. Check that someone speaks, and give --language."
        )
    doubtful = sum(len(record.doubts) for record in records)
    _log.info("%d are doubtful. To hear and correct them, run `jaxtts record %s`.", doubtful, out)
    return f"{counted(len(spans), 'clip')}, {sum(b - a for a, b in spans) / 60:.1f} minutes"


def _recordings(paths: Sequence[Path], out: Path) -> list[Path]:
    by_name: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a recording, or a folder of them.")
        files = [file for file in walk(path) if is_audio(file)] if path.is_dir() else [path]
        if path.resolve() in out.resolve().parents:  # Its own clips are no recordings.
            files = [file for file in files if out.resolve() not in file.resolve().parents]
        if not files:
            raise InputError(f"{path} holds no recordings. Give a folder that does.")
        for file in files:
            if (first := by_name.setdefault(chapter_name(file).casefold(), file)) != file:
                raise InputError(f"{first} and {file} would give clips one name. Rename either.")
    return list(by_name.values())


def _strangers(recordings: Sequence[Path]) -> list[Path]:
    """Those whose main voice is plainly not the one that is heard most in all of them."""
    prints, frames = {}, collections.Counter[Path]()
    for audio in track(recordings, len(recordings), "Comparing the voices"):
        stretches = find_stretches((recording := LongRecording.read(audio)).levels)
        own = _main_voice(recording, stretches)
        prints[audio] = voiceprint_of(recording.joined([s]) for s in sample_evenly(own, 24))
        frames[audio] = sum(stretch.length for stretch in own)
    choices = [
        [a for a in recordings if similarity(prints[anchor], prints[a]) == Similarity.OTHER]
        for anchor, _ in frames.most_common(_MOST_ANCHORS)
        if prints[anchor]
    ]
    return min(choices, key=lambda others: sum(map(frames.__getitem__, others)), default=[])


def _main_sentences(
    audio: Path,
    recording: LongRecording,
    stretches: Sequence[Stretch],
    transcriber: Transcriber,
    store: Path,
    is_one_voice: bool,
) -> list[Sentence]:
    """Those of the voice that speaks most. If what is heard most is music, the next is tried."""
    rest = list(stretches)
    for _ in range(_MOST_VOICES):
        own = rest if is_one_voice else _main_voice(recording, rest)
        if not own:
            break
        rest, groups = sorted({*rest} - {*own}), list(windows([*without_the_rest(own, stretches)]))
        sample = sample_evenly(groups, _SAMPLE_WINDOWS)
        if not espeak.language_name(code := transcriber.language(recording, sample)):
            _log.warning("%s may be in %r, which espeak-ng lacks. Give --language.", audio, code)
            continue
        tokenizer = Tokenizer("espeak", espeak.language_code(code))
        transcribe = functools.partial(transcriber.window, recording, tokenizer, store)
        tried = list(_judged(list(map(transcribe, sample))))
        if _frames(s for s in tried if not s.fault) >= _LEAST_SPEECH * _frames(tried):
            transcriber.settle(tokenizer.language)
            label = f"Transcribing {audio.name}"
            return list(_judged(list(track(map(transcribe, groups), len(groups), label, True))))
    return []


def _main_voice(recording: LongRecording, stretches: Sequence[Stretch]) -> list[Stretch]:
    return list(itertools.compress(stretches, is_main_voice(recording, stretches)))


def _judged(transcribed: Sequence[Window]) -> Iterator[Sentence]:
    """Every other window is judged by a model that is adapted to those between them."""
    halves = (sample_evenly(transcribed[first::2], _ADAPTING_WINDOWS) for first in (1, 0))
    readers = [ReaderModel.adapted_to([window.passage() for window in half]) for half in halves]
    for window, reader in zip(transcribed, itertools.cycle(readers)):
        yield from window.sentences(reader)


def _frames(sentences: Iterable[Sentence]) -> int:
    return sum(stretch.length for sentence in sentences for stretch in sentence.stretches)


def _write(
    audio: Path, chapter: Chapter, own: list[Sentence], stretches: Sequence[Stretch], settings: str
) -> None:
    taken = {stretch.start for sentence in own for stretch in sentence.stretches}
    runs = itertools.groupby(stretches, lambda stretch: stretch.start in taken)
    foreign = [Sentence(list(run), "", FOREIGN) for is_taken, run in runs if not is_taken]
    clips, doubts, left_out, lines = [], [], [], []
    for sentence in sorted(own + foreign, key=lambda sentence: sentence.stretches[0].start):
        first, last = sentence.stretches[0].frames.start, sentence.stretches[-1].frames.stop
        start, end = SPEC.frames_to_seconds(np.array([first, last])).clip(0).round(3).tolist()
        if not sentence.fault:
            clips.append((start, end, sentence.text))
            if sentence.doubt:
                doubts.append(Doubt(sentence.text, list(sentence.unsure_words), sentence.doubt))
            continue
        left_out.append({"start": start, "end": end, "why": sentence.fault, "text": sentence.text})
        if sentence.text or last - first > 1.5 * SECOND:  # Or else it is a breath or a knock.
            place = f"{format_time(start)} to {format_time(end)} of {audio.name}"
            heard = f" Whisper wrote: {textwrap.shorten(sentence.text, 80)}" * bool(sentence.text)
            lines.append(f"Left out {place}: {sentence.fault}.{heard}")
    notes = {"settings": settings, "doubts": msgspec.to_builtins(doubts), "left_out": left_out}
    chapter.write(clips, notes)
    warn_of_left_out(lines, chapter.record)
    if _frames(foreign) > _frames(own) / 4:
        _log.warning("If all of %s is one person, add --speakers one to keep more of it.", audio)
