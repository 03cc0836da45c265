"""`jaxtts split`: from a long recording and its text to a corpus of sentences."""

import bisect
import itertools
import logging
import re
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path

from jaxtts.alignment.hmm.messages import format_time
from jaxtts.audio.files import audio_blocks
from jaxtts.audio.mel import mel_blocks
from jaxtts.corpus.transcripts import read_long_transcript, report_tags
from jaxtts.errors import InputError, counted
from jaxtts.progress import track
from jaxtts.segmentation.chapters import Chapter, Span
from jaxtts.segmentation.cuts import Loudness, choose_cuts
from jaxtts.segmentation.features import SPEC, MelFile
from jaxtts.segmentation.locate import SentenceStates
from jaxtts.segmentation.windows import follow_text
from jaxtts.text.cleanup import FILLER, without_markup
from jaxtts.text.language_choice import read_book
from jaxtts.text.normalize import normalize
from jaxtts.text.phrases import split_phrases
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import SENTENCE_ENDS
from jaxtts.text.words import WrittenWord

_log = logging.getLogger(__name__)

_FEWEST_SECONDS = 30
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
        text, language, encoding, force_language, lambda raw: read_long_transcript(text, raw).text
    )
    transcript = read_long_transcript(text, book)
    report_tags([transcript])
    sentences, ends_sentence, states = _read_sentences(transcript.text, text, language)
    blocks = audio_blocks(audio, SPEC.sample_rate)
    chapter = Chapter(audio, out, [text])
    with tempfile.TemporaryFile() as file:
        mel = MelFile(file, mel_blocks(blocks, SPEC))
        if len(mel) < _FEWEST_SECONDS * SPEC.frame_rate:
            raise InputError(
                f"{audio} is shorter than {_FEWEST_SECONDS} s. Put it in a corpus as it is."
            )
        plain = [" ".join(part for word in words for part in word.plain) for words in sentences]
        spans, other_sounds = follow_text(mel, states, plain, language)
        loudness = Loudness(mel, spans, other_sounds) if spans else None
    if not loudness or max(loudness.share_in(spans), len(spans) / len(sentences)) < _LEAST_SHARE:
        raise InputError(
            f"Little of {text} was heard in {audio}. Check that they belong together, and that "
            f"--language {language} is right."
        )
    cuts, clean = choose_cuts(spans, ends_sentence, loudness), without_markup(transcript.text, [])

    def written(numbers: range) -> str:
        first, last = sentences[numbers[0]][0], sentences[numbers[-1]][-1]
        return " ".join(clean[first.span[0] : last.span[1]].replace(FILLER, "").split())

    sentences_with_gaps = transcript.sentences_with_gaps(
        [(words[0].span[0], words[-1].span[1]) for words in sentences]
    )
    clips, no_text = [], []
    for start, end, numbers in cuts:
        if numbers and sentences_with_gaps.isdisjoint(numbers):
            clips.append((start, end, written(numbers)))
        else:
            no_text.append((start, end))
    read = [-1, *(span.sentence for span in spans), len(sentences)]
    unread = [written(range(a + 1, b)) for a, b in itertools.pairwise(read) if b > a + 1]
    chapter.write(clips, {"speech_without_text": no_text, "text_without_speech": unread})
    _report(no_text, unread, chapter.record)
    minutes = sum(end - start for start, end, _ in clips) / 60
    return f"{counted(len(clips), 'clip')}, {minutes:.1f} minutes"


def _read_sentences(
    content: str, path: Path, language: str
) -> tuple[list[Sequence[WrittenWord]], list[bool], SentenceStates]:
    """The phrases that can be spoken, and whether each ends a sentence."""
    normalized, tokenizer = normalize(content, language), Tokenizer("espeak", language)
    notes, sentences, ends_sentence, utterances = TextWarnings(set(normalized.left_out)), [], [], []
    phrases = [
        (p, line[-1]) for line in _lines(content, normalized.words) for p in split_phrases(line)
    ]
    for words, last in track(phrases, len(phrases), "Reading the text"):
        if (utterance := tokenizer.tokenize(words, notes)).phones:
            sentences.append(words)
            ends_sentence.append(words[-1] is last or words[-1].pause in SENTENCE_ENDS)
            utterances.append(utterance)
    if not sentences:
        raise InputError(f"{path} has nothing to say. Give the text that the recording reads.")
    notes.report()
    return sentences, ends_sentence, SentenceStates(utterances)


def _lines(content: str, words: Sequence[WrittenWord]) -> list[Sequence[WrittenWord]]:
    """Where most lines end with a stop, each is a sentence. Otherwise they count as one."""
    breaks = [match.start() for match in re.finditer("\n", content)]
    grouped = itertools.groupby(words, lambda word: bisect.bisect(breaks, word.span[0]))
    lines: list[Sequence[WrittenWord]] = [list(line) for _, line in grouped]
    stops = sum(line[-1].pause in SENTENCE_ENDS for line in lines)
    if stops < _LINES_WITH_STOP * len(lines):
        return [words]
    joined = lines[:1]
    for line in lines[1:]:  # Among many short lines, such as dialogue, a long one may be wrapped.
        if line[0].text[:1].islower() and joined[-1][-1].pause not in SENTENCE_ENDS:
            joined[-1] = [*joined[-1], *line]
        else:
            joined.append(line)
    return joined


def _report(no_text: Sequence[Span], unread: Sequence[str], record: Path) -> None:
    lines = [
        f"Left out the sound from {format_time(start)} to {format_time(end)}, which the text lacks."
        for start, end in no_text
    ]
    lines += [f"Left out text that was not heard: {textwrap.shorten(text, 100)}" for text in unread]
    warn_of_left_out(lines, record)


def warn_of_left_out(lines: Sequence[str], record: Path) -> None:
    for line in lines[:_MOST_WARNINGS]:
        _log.warning("%s", line)
    if len(lines) > _MOST_WARNINGS:
        _log.warning("%s lists these and %d more.", record, len(lines) - _MOST_WARNINGS)
