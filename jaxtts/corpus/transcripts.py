"""Leaves of a transcript only the words that are said: no times, labels or tags."""

import bisect
import dataclasses
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.labels import cast_of, labels_in, without_stamps
from jaxtts.corpus.names import folded
from jaxtts.corpus.phonetic import IPA, notation_of
from jaxtts.corpus.subtitles import are_subtitles, cue_lines
from jaxtts.corpus.tags import habits_of, stands_for_speech, tags_in
from jaxtts.errors import some
from jaxtts.io.textfile import TextFileError, read_text

_log = logging.getLogger(__name__)

_GAP = "\ufffc"  # Holds the place of lost speech while the text around it changes.
_TIMED = re.compile(r"^[ \t]*\d[\d.]*[ \t]+\d[\d.]*[ \t]+\S", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Transcript:
    text: str
    speakers: tuple[str, ...] = ()  # Those whom its labels name.
    tags: tuple[str, ...] = ()
    gaps: tuple[int, ...] = ()  # The places in `text` where something else is said.

    @classmethod
    def of(
        cls, written: str, cast: Collection[str] = (), habits: Collection[str] = ()
    ) -> "Transcript":
        """A text that holds nothing but its words stays just as it is."""
        labels = list(labels_in(text := written, cast))
        if (unstamped := without_stamps(_without([found for found, _ in labels], text))) != text:
            labels += (later := list(labels_in(unstamped, cast)))  # These came after a stamp.
            text = _without([found for found, _ in later], unstamped)
        tags = list(tags_in(text, habits))
        if not tags and text == written:
            return cls(written)
        text = _tidy(_without(tags, text.replace(_GAP, " "), marks_gaps=True))
        gaps = [found.start() - n for n, found in enumerate(re.finditer(_GAP, text))]
        speakers = {folded(name): name for _, name in labels}.values()
        found = tuple(tag[0] for tag in tags)
        return cls(text.replace(_GAP, ""), tuple(speakers), found, tuple(gaps))

    def gapped(self, spans: Sequence[tuple[int, int]]) -> set[int]:
        """Which of these sentences, in order, hold a gap. One between two may belong to either."""
        starts, ends = [start for start, _ in spans], [end for _, end in spans]
        before = (bisect.bisect_left(starts, gap) - 1 for gap in self.gaps)
        return {*before, *(bisect.bisect_right(ends, gap) for gap in self.gaps)}


def read_transcript(path: Path, encoding: str) -> str:
    return _lines(path, read_text(path, encoding))


def _lines(path: Path, text: str) -> str:
    """The lines of a text file, or those that its subtitles show."""
    if are_subtitles(text):
        return "\n".join(cue_lines(text))
    if len(_TIMED.findall(text[:1000])) > 2:
        cause = "it holds timed labels, not a transcript. Write the sentences in it."
        raise TextFileError(path, None, cause)
    return text


def long_transcript(path: Path, text: str) -> Transcript:
    """For a recording that is to be cut into sentences."""
    written = _lines(path, text)
    if notation := notation_of(written):
        raise TextFileError(path, None, f"it is in {notation}. Give the text in ordinary spelling.")
    return Transcript.of(written, cast_of([written]), habits_of([written]))


def as_spoken(items: Sequence[Clip | Skip], hints: Hints) -> Iterator[Clip | Skip]:
    """The clips with only their words, and a skip for each whose text cannot give them."""
    texts = {item.text for item in items if _is_read(item) and isinstance(item, Clip) and item.text}
    _check_spelling([item for item in items if isinstance(item, Clip) and _is_read(item)], hints)
    cast, habits = cast_of(texts), habits_of(texts)
    transcripts = {text: Transcript.of(text, cast, habits) for text in sorted(texts)}
    report_tags(transcripts.values())
    # Labels on a few clips would only set those apart from their speaker's others.
    are_labelled = all(own.speakers for own in transcripts.values())
    for item in items:
        if isinstance(item, Skip) or not item.text:
            yield item
        elif item.textgrid:
            yield _with_text(item, item.text)
        elif fault := _fault(transcript := transcripts[item.text], hints):
            error = TextFileError(item.text_file or item.audio, item.line, fault)
            yield Skip.of(item.id, error, item.audio)
        elif are_labelled and not item.is_named:
            yield dataclasses.replace(
                _with_text(item, transcript.text), group=transcript.speakers[0]
            )
        else:
            yield _with_text(item, transcript.text)


def _is_read(item: Clip | Skip) -> bool:
    return isinstance(item, Clip) and bool(item.text) and not item.textgrid


def _with_text(clip: Clip, text: str) -> Clip:
    if clip.line is None or text != clip.text:
        text = " ".join(text.split())
    return dataclasses.replace(clip, text=text)


def _notation(text: str, hints: Hints) -> str | None:
    notation = notation_of(text)
    return None if notation == IPA and hints.takes_ipa else notation


def _spelling_fault(notation: str) -> str:
    other = ", or add --characters to take each letter for a sound" * (notation == IPA)
    return f"the text is in {notation}. Write it in ordinary spelling{other}."


def _check_spelling(clips: Sequence[Clip], hints: Hints) -> None:
    """If most texts are phonetic then so are the rest, which are only too short to show it."""
    sample = clips[:: len(clips) // 200 + 1]
    found = [(clip, own) for clip in sample if (own := _notation(clip.text or "", hints))]
    if 2 * len(found) > len(sample):
        clip, notation = found[0]
        raise TextFileError(clip.text_file or clip.audio, clip.line, _spelling_fault(notation))


def _fault(transcript: Transcript, hints: Hints) -> str | None:
    if transcript.gaps:
        tag = next(filter(stands_for_speech, transcript.tags))
        return f"{' '.join(tag.split())} stands for speech that the text lacks. Write what is said."
    if not transcript.text.strip():
        return "it has no words, but only tags, labels or times. Write what is said."
    if len(transcript.speakers) > 1 and not hints.is_for_aligning:
        return f"{some(transcript.speakers, 3)} all speak in it. Cut it where the speaker changes."
    notation = _notation(transcript.text, hints)
    return notation and _spelling_fault(notation)


def _without(matches: Sequence[re.Match[str]], text: str, marks_gaps: bool = False) -> str:
    pieces, end = [], 0
    for found in matches:
        is_gap = marks_gaps and stands_for_speech(found[0])
        pieces += [text[end : found.start()], f" {_GAP} " if is_gap else " "]
        end = found.end()
    return "".join([*pieces, text[end:]])


def _tidy(text: str) -> str:
    """Closes the holes, so that "Yes, [noise], no" keeps one comma, and no line is left blank."""
    text = re.sub(r"[ \t]{2,}", "  ", re.sub(r"\n[ \t]++(?=\n)", "", text))
    text = re.sub(r"(?<=[,;:.!?])  [,.]|  (?=[,;:.!?])|^ +[,.:] ", "", text)
    return re.sub(r"[ \t]+", " ", text).strip()


def report_tags(transcripts: Collection[Transcript]) -> None:
    tags = dict.fromkeys(" ".join(tag.split()) for own in transcripts for tag in own.tags)
    names = dict.fromkeys(f"{name}:" for own in transcripts for name in own.speakers)
    if tags or names:
        _log.info("Taken for tags and labels, and not read as words: %s", some([*tags, *names]))
