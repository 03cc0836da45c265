"""`jaxtts split`: from a long recording and its text to a corpus of sentences."""

import bisect
import itertools
import logging
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from jaxtts.alignment.hmm.refusals import clock
from jaxtts.audio.files import audio_blocks
from jaxtts.audio.mel import mel_blocks
from jaxtts.corpus.transcripts import long_transcript, report_tags
from jaxtts.errors import InputError, counted
from jaxtts.progress import track
from jaxtts.segmentation.chapters import Chapter
from jaxtts.segmentation.cuts import Cut, Loudness, choose_cuts
from jaxtts.segmentation.frame_file import frame_file_of
from jaxtts.segmentation.locate import SentenceStates
from jaxtts.segmentation.windows import SPEC, follow
from jaxtts.text.language_choice import read_book
from jaxtts.text.markup import FILLER, without_markup
from jaxtts.text.normalize import normalize
from jaxtts.text.pieces import pieces
from jaxtts.text.tokenizer import Notes, Tokenizer
from jaxtts.text.tokens import PUNCTUATION
from jaxtts.text.words import WrittenWord

_log = logging.getLogger(__name__)

_FEWEST_SECONDS = 30
_SENTENCE_ENDS = {PUNCTUATION[mark] for mark in ".?!"}
_LEAST_SHARE = 0.4  # Of the speech or of the text. A wrong text matches a little by chance.
_LINES_WITH_STOP = 0.8
_MOST_WARNINGS = 20


def split(
    audio: Path,
    text: Path,
    out: Path,
    language: str | None,
    encoding: str,
    force_language: bool = False,
) -> str:
    """Adds the recording's clips to the corpus `out`, and returns a line about them."""
    language, book = read_book(
        text, language, encoding, force_language, lambda own: long_transcript(text, own).text
    )
    content = (transcript := long_transcript(text, book)).text
    report_tags([transcript])
    sentences, is_whole, script = _read(content, text, language)
    blocks = audio_blocks(audio, SPEC.sample_rate)
    chapter = Chapter(audio, out, [text])
    with frame_file_of(mel_blocks(blocks, SPEC), SPEC.n_mels) as mel:
        if len(mel) < _FEWEST_SECONDS * SPEC.frame_rate:
            raise InputError(
                f"{audio} is shorter than {_FEWEST_SECONDS} s. Put it in a corpus as it is."
            )
        plain = [" ".join(part for word in words for part in word.plain) for words in sentences]
        found, other_sounds = follow(mel, script, plain, language)
        loudness = Loudness(mel, found, other_sounds) if found else None
    if not loudness or max(loudness.share_in(found), len(found) / len(sentences)) < _LEAST_SHARE:
        raise InputError(
            f"Little of {text} was heard in {audio}. Check that they belong together, and that "
            f"--language {language} is right."
        )
    cuts, clean = choose_cuts(found, is_whole, loudness), without_markup(content, [])

    def written(own: Sequence[int]) -> str:
        first, last = sentences[own[0]][0], sentences[own[-1]][-1]
        return " ".join(clean[first.span[0] : last.span[1]].replace(FILLER, "").split())

    gapped = transcript.gapped([(words[0].span[0], words[-1].span[1]) for words in sentences])
    cuts = [
        cut._replace(sentences=range(0)) if gapped & set(cut.sentences) else cut for cut in cuts
    ]
    clips = [(cut.start, cut.end, written(cut.sentences)) for cut in cuts if cut.sentences]
    untold = [cut for cut in cuts if not cut.sentences]
    unread = list(map(written, _runs(set(range(len(sentences))) - {own.sentence for own in found})))
    record = chapter.write(clips, [(cut.start, cut.end) for cut in untold], unread)
    _report(untold, unread, record)
    minutes = sum(end - start for start, end, _ in clips) / 60
    return f"{counted(len(clips), 'clip')}, {minutes:.1f} minutes"


def _read(
    content: str, path: Path, language: str
) -> tuple[list[Sequence[WrittenWord]], list[bool], SentenceStates]:
    """The pieces that can be spoken, and whether each ends a sentence."""
    normalized, tokenizer = normalize(content, language), Tokenizer("espeak", language)
    notes, sentences, is_whole, utterances = Notes(set(normalized.left_out)), [], [], []
    cut = [(own, line[-1]) for line in _lines(content, normalized.words) for own in pieces(line)]
    for words, last in track(cut, len(cut), "Reading the text"):
        if (utterance := tokenizer.tokenize(words, notes)).phones:
            sentences.append(words)
            is_whole.append(words[-1] is last or words[-1].pause in _SENTENCE_ENDS)
            utterances.append(utterance)
    if not sentences:
        raise InputError(f"{path} has nothing to say. Give the text that the recording reads.")
    notes.report()
    return sentences, is_whole, SentenceStates(utterances)


def _lines(content: str, words: Sequence[WrittenWord]) -> list[Sequence[WrittenWord]]:
    """Where most lines end with a stop, each is a sentence. Otherwise they count as one."""
    breaks = [found.start() for found in re.finditer("\n", content)]
    grouped = itertools.groupby(words, lambda word: bisect.bisect(breaks, word.span[0]))
    lines: list[Sequence[WrittenWord]] = [list(line) for _, line in grouped]
    stops = sum(line[-1].pause in _SENTENCE_ENDS for line in lines)
    if stops < _LINES_WITH_STOP * len(lines):
        return [words]
    joined = lines[:1]
    for line in lines[1:]:  # Among many short lines, such as dialogue, a long one may be wrapped.
        if line[0].text[:1].islower() and joined[-1][-1].pause not in _SENTENCE_ENDS:
            joined[-1] = [*joined[-1], *line]
        else:
            joined.append(line)
    return joined


def _runs(numbers: set[int]) -> list[list[int]]:
    groups = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    return [[number for _, number in group] for _, group in groups]


def _report(untold: Sequence[Cut], unread: Sequence[str], record: Path) -> None:
    lines = [
        f"Left out the sound from {clock(cut.start)} to {clock(cut.end)}, which the text lacks."
        for cut in untold
    ]
    lines += [f"Left out text that was not heard: {textwrap.shorten(own, 100)}" for own in unread]
    for line in lines[:_MOST_WARNINGS]:
        _log.warning("%s", line)
    if len(lines) > _MOST_WARNINGS:
        _log.warning("%s lists these and %d more.", record, len(lines) - _MOST_WARNINGS)
