"""Reduces transcripts to the words that are spoken, and refuses those in phonetic symbols."""

import bisect
import dataclasses
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from jaxtts.corpus import markup
from jaxtts.corpus.clips import Clip, Item, Skip
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.speaker_names import normalize_name
from jaxtts.corpus.subtitles import are_subtitles, cue_lines
from jaxtts.corpus.tables import sample_evenly
from jaxtts.errors import some
from jaxtts.io.textfile import TextFileError, read_text
from jaxtts.text import sound_tags

_log = logging.getLogger(__name__)

_GAP = "\ufffc"  # Holds the place of lost speech while the text around it changes.
_TIMED = re.compile(r"^[ \t]*\d[\d.]*[ \t]+\d[\d.]*[ \t]+\S", re.MULTILINE)

# Languages that espeak-ng reads spell with some of IPA's letters, but with none of the first set.
_ONLY_IPA = re.compile(r"[ˈˌːɪʊʃʒɹɾɑɐɜʌɚɝɒʁʀʎʏɕʑʂʐɡᵻɫʰʲɯɤɨʧʤ͡]|[a-z][θβχ]|[θβχ][a-z]")
_ALSO_IPA = re.compile("[əɛɔŋðæøœɣɲʔ]")
_LEAST_IPA_SHARE = 0.2  # Of the words. A text about sounds may quote a few.
_VOWEL = "A[AEHOWXY]|E[HRY]|I[HXY]|O[WY]|U[HW]"
_ARPABET = re.compile(rf"({_VOWEL})[012]?|([BDFGKLMNPRSTVWYZ]|[CDHJSTZ]H|NG)|SIL|SP|PAU", re.I)
_STRESSED = re.compile(rf"(?<![^\W_])(?:{_VOWEL})[012](?![^\W_])")
_SAMPA = re.compile(r"[a-z][A-Z]|[A-Za-z][@{]|@[a-z:]|[A-Za-z]:[a-z]")


@dataclasses.dataclass(frozen=True)
class Transcript:
    text: str
    speakers: tuple[str, ...] = ()  # Those whom its labels name.
    tags: tuple[str, ...] = ()
    gaps: tuple[int, ...] = ()  # The places in `text` where speech was not transcribed.

    def sentences_with_gaps(self, spans: Sequence[tuple[int, int]]) -> set[int]:
        """Which of these sentences, in order, hold a gap. One between two may belong to either."""
        starts, ends = [start for start, _ in spans], [end for _, end in spans]
        before = (bisect.bisect_left(starts, gap) - 1 for gap in self.gaps)
        return {*before, *(bisect.bisect_right(ends, gap) for gap in self.gaps)}


def strip_markup(
    written: str, known_speakers: Collection[str] = (), known_tags: Collection[str] = ()
) -> Transcript:
    """A text that holds nothing but its words stays just as it is."""
    labels = list(markup.find_labels(written, known_speakers))
    text = markup.strip_stamps(_cut([match for match, _ in labels], written))
    if text != written:  # More labels may have followed a stamp.
        later = list(markup.find_labels(text, known_speakers))
        labels, text = labels + later, _cut([match for match, _ in later], text)
    tags = list(sound_tags.find_tags(text, known_tags))
    if not tags and text == written:
        return Transcript(written)
    text = _tidy(_cut(tags, text.replace(_GAP, " "), marks_gaps=True))
    gaps = tuple(match.start() - n for n, match in enumerate(re.finditer(_GAP, text)))
    speakers = tuple({normalize_name(name): name for _, name in labels}.values())
    return Transcript(text.replace(_GAP, ""), speakers, tuple(tag[0] for tag in tags), gaps)


def read_transcript(path: Path, encoding: str) -> str:
    return _plain_text(path, read_text(path, encoding))


def _plain_text(path: Path, text: str) -> str:
    """The lines of a text file, or those that its subtitles show."""
    if are_subtitles(text):
        return "\n".join(cue_lines(text))
    if len(_TIMED.findall(text[:1000])) > 2:
        cause = "it holds timed labels, not a transcript. Write the sentences in it."
        raise TextFileError(path, None, cause)
    return text


def read_long_transcript(path: Path, text: str) -> Transcript:
    """For a recording that is to be cut into sentences."""
    written = _plain_text(path, text)
    if notation := phonetic_notation(written):
        raise TextFileError(path, None, f"it is in {notation}. Give the text in ordinary spelling.")
    return _strip_all([written])[written]


def clean_transcripts(items: Sequence[Item], hints: Hints) -> Iterator[Item]:
    """The clips with only their words, and a skip for each whose text cannot give them."""
    clips = [item for item in items if isinstance(item, Clip) and item.text and not item.textgrid]
    _check_spelling(clips, hints)
    transcripts = _strip_all({clip.text or "" for clip in clips})
    report_tags(transcripts.values())
    # Labels on a few clips would only set those apart from their speaker's others.
    are_labelled = all(transcript.speakers for transcript in transcripts.values())
    for item in items:
        if isinstance(item, Skip) or not item.text:
            yield item
        elif item.textgrid:
            yield _with_text(item, item.text)
        elif fault := _fault(transcripts[item.text], hints):
            yield Skip.at_line(item.id, item.text_file or item.audio, item.line, fault)
        else:
            transcript = transcripts[item.text]
            if are_labelled and not item.is_named:
                item = dataclasses.replace(item, group=transcript.speakers[0])
            yield _with_text(item, transcript.text)


def phonetic_notation(text: str) -> str | None:
    """ "IPA", which includes its ASCII forms, "ARPAbet", or None for ordinary spelling."""
    words = text.split()
    if _ONLY_IPA.search(text):
        marked = sum(bool(_ONLY_IPA.search(word) or _ALSO_IPA.search(word)) for word in words)
        if marked >= _LEAST_IPA_SHARE * len(words):
            return "IPA"
    symbols = re.findall(r"[^\W_]+", text[:2000])
    phones = list(filter(None, map(_ARPABET.fullmatch, symbols)))
    has_both = any(phone[1] for phone in phones) and any(phone[2] for phone in phones)
    is_whole = has_both and len(phones) >= max(0.9 * len(symbols), 3)
    if is_whole or (has_both and "{" in text and _STRESSED.search(text)):
        return "ARPAbet"
    if len(words) > 3 and 2 * sum(bool(_SAMPA.search(word)) for word in words) > len(words):
        return "IPA"
    return None


def _strip_all(texts: Collection[str]) -> dict[str, Transcript]:
    """Some labels and tags show only by recurring, so the texts are read together."""
    speakers, tags = markup.recurring_speakers(texts), sound_tags.recurring_tags(texts)
    return {text: strip_markup(text, speakers, tags) for text in sorted(texts)}


def _with_text(clip: Clip, text: str) -> Clip:
    if clip.line is None or text != clip.text:
        text = " ".join(text.split())
    return dataclasses.replace(clip, text=text)


def _spelling_fault(text: str, hints: Hints) -> str | None:
    notation = phonetic_notation(text)
    if not notation or (notation == "IPA" and hints.takes_ipa):
        return None
    other = ", or add --characters to take each letter for a sound" if notation == "IPA" else ""
    return f"the text is in {notation}. Write it in ordinary spelling{other}."


def _check_spelling(clips: Sequence[Clip], hints: Hints) -> None:
    """If most texts are phonetic then so are the rest, which are only too short to show it."""
    sample = sample_evenly(clips)
    faults = [(c, fault) for c in sample if (fault := _spelling_fault(c.text or "", hints))]
    if 2 * len(faults) > len(sample):
        clip, fault = faults[0]
        raise TextFileError(clip.text_file or clip.audio, clip.line, fault)


def _fault(transcript: Transcript, hints: Hints) -> str | None:
    if transcript.gaps:
        tag = next(filter(sound_tags.is_lost_speech, transcript.tags))
        return f"{' '.join(tag.split())} stands for speech that the text lacks. Write what is said."
    if not transcript.text.strip():
        return "it has no words, but only tags, labels or times. Write what is said."
    if len(transcript.speakers) > 1 and not hints.is_for_aligning:
        return f"{some(transcript.speakers, 3)} all speak in it. Cut it where the speaker changes."
    return _spelling_fault(transcript.text, hints)


def _cut(matches: Sequence[re.Match[str]], text: str, marks_gaps: bool = False) -> str:
    pieces, end = [], 0
    for match in matches:
        is_gap = marks_gaps and sound_tags.is_lost_speech(match[0])
        pieces += [text[end : match.start()], f" {_GAP} " if is_gap else " "]
        end = match.end()
    return "".join([*pieces, text[end:]])


def _tidy(text: str) -> str:
    """Closes the holes, so that "Yes, [noise], no" keeps one comma, and no line is left blank."""
    text = re.sub(r"[ \t]{2,}", "  ", re.sub(r"\n[ \t]++(?=\n)", "", text))
    text = re.sub(r"(?<=[,;:.!?])  [,.]|  (?=[,;:.!?])|^ +[,.:] ", "", text)
    return re.sub(r"[ \t]+", " ", text).strip()


def report_tags(transcripts: Collection[Transcript]) -> None:
    tags = dict.fromkeys(" ".join(tag.split()) for entry in transcripts for tag in entry.tags)
    names = dict.fromkeys(f"{name}:" for entry in transcripts for name in entry.speakers)
    if tags or names:
        _log.info("Taken for tags and labels, and not read as words: %s", some([*tags, *names]))
