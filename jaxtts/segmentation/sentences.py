"""Divides what Whisper wrote for a window into clips, and has the aligner judge each of them."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxtts.alignment.hmm.misreadings import Misreading, find_misreading
from jaxtts.alignment.hmm.reader import Fit, Passage, ReaderModel
from jaxtts.segmentation.features import SECOND, SPEC
from jaxtts.segmentation.stretches import LongRecording, Stretch
from jaxtts.segmentation.whisper import Transcript
from jaxtts.text.normalize import normalize
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import SENTENCE_ENDS, Utterance
from jaxtts.text.words import WrittenWord

# These are all in frames.
_LONGEST_PAUSE, _LONGEST_CLIP, _SHORTEST_CLIP = 100, 16 * SECOND, 40
_BREATH = 25  # A shorter pause may be inside a word.
_SLACK = 12  # How far a word may reach over a cut, by the aligner.
_MOST_STRAY, _REACH = 12, 5
_AS_LOUD = 1.7  # Of the log-mel: 15 dB.
_LEAST_SUPPORT = -1.0  # For a word that Whisper too is unsure of.

NO_WORDS, MISFIT = "no words were heard", "the words do not fit the sound"


class Sentence(NamedTuple):
    """It is as near to one as the pauses allow."""

    stretches: Sequence[Stretch]
    text: str = ""
    fault: str | None = None  # Why it is left out.
    doubt: float = 0.0  # About how many of its words may be wrong.
    unsure_words: Sequence[str] = ()


class Window:
    def __init__(
        self,
        recording: LongRecording,
        stretches: Sequence[Stretch],
        transcript: Transcript,
        tokenizer: Tokenizer,
    ) -> None:
        self._recording, self._stretches = recording, stretches
        self._transcript, self._tokenizer = transcript, tokenizer
        written = normalize(transcript.text, tokenizer.language).words
        spoken = tokenizer.words(written, TextWarnings())
        self._written, self._spoken = [written[n] for n in spoken], list(spoken.values())

    def passage(self) -> Passage:
        return self._passage(self._stretches, range(len(self._spoken)))

    def sentences(self, reader: ReaderModel) -> Iterator[Sentence]:
        """Every stretch is in one."""
        if not (fit := reader.fit(self.passage())):
            yield Sentence(self._stretches, "", MISFIT if self._spoken else NO_WORDS)
            return
        # The time of a word that was never spoken is arbitrary, so it gets that of the one before.
        edges = fit.edges * fit.is_spoken[:, None]
        starts, ends = np.maximum.accumulate(edges).T
        lasts = np.append(np.diff(fit.owners) > 0, True)
        starts, ends = starts[np.roll(lasts, 1)], ends[lasts]  # Of the written words.
        joins = np.cumsum([0, *(stretch.length for stretch in self._stretches)])
        firsts = np.searchsorted((starts + ends) / 2, joins).tolist()  # Each stretch's first word.
        is_clear = [not np.any((starts < at - _SLACK) & (ends > at + _SLACK)) for at in joins]
        for first, last in itertools.pairwise(self._cuts(firsts, is_clear)):
            words = range(firsts[first], firsts[last])
            yield self._judged(self._stretches[first:last], words, reader)

    def _cuts(self, firsts: Sequence[int], is_clear: Sequence[bool]) -> list[int]:
        """The stretches that begin a clip, and last their count."""
        stretches, cuts = self._stretches, [0]

        def pause(cut: int) -> int:
            return stretches[cut].start - stretches[cut - 1].end

        def mark(cut: int) -> str | None:
            return self._spoken[firsts[cut] - 1].pause if firsts[cut] else None

        for cut in range(1, len(stretches)):
            is_wordless = len({*firsts[cut - 1 : cut + 2]}) < 3  # On either side.
            is_end = mark(cut) in SENTENCE_ENDS or (is_wordless and pause(cut) > _BREATH)
            ends_sentence = is_end and is_clear[cut]
            if ends_sentence or pause(cut) > _LONGEST_PAUSE or stretches[cut].follows_foreign:
                cuts.append(cut)
            while cuts[-1] < cut and stretches[cut].end - stretches[cuts[-1]].start > _LONGEST_CLIP:
                choices = range(cuts[-1] + 1, cut + 1)
                cuts.append(max(choices, key=lambda n: (is_clear[n], bool(mark(n)), pause(n))))
        return [*cuts, len(stretches)]

    def _judged(self, stretches: Sequence[Stretch], words: range, reader: ReaderModel) -> Sentence:
        if not words:
            return Sentence(stretches, "", NO_WORDS)
        written = self._written[words.start : words.stop]
        text = self._text(words)
        fit = reader.fit(self._passage(stretches, words))
        misreading = find_misreading(fit, self._tokenizer.language)
        is_tiny = stretches[-1].end - stretches[0].start < _SHORTEST_CLIP
        if not fit or is_tiny or (misreading and not _may_be_right(misreading, fit)):
            return Sentence(stretches, text, MISFIT)
        if self._stray_frames(stretches, fit) > _MOST_STRAY:
            return Sentence(stretches, text, MISFIT)
        doubts = np.array([1 - self._chance(word) for word in written])
        is_unheard = np.zeros(len(written), bool)
        is_unheard[fit.owners[fit.support < _LEAST_SUPPORT]] = True
        if np.any(is_unheard & (doubts > 0)):  # Two opinions agree that it was not said.
            return Sentence(stretches, text, MISFIT)
        if misreading:
            doubts[misreading.word] = 1
        unsure = [word.text for word, doubt in zip(written, doubts, strict=True) if doubt]
        return Sentence(stretches, text, None, round(float(doubts.sum()), 2), unsure)

    def _stray_frames(self, stretches: Sequence[Stretch], fit: Fit) -> int:
        """Those as loud as speech that are in no word, such as a note, or a word left out."""
        levels = np.concatenate([self._recording.levels[stretch.frames] for stretch in stretches])
        is_stray = levels > np.percentile(levels, 95) - _AS_LOUD
        for start, end in fit.edges[fit.is_spoken]:
            is_stray[max(start - _REACH, 0) : end + _REACH] = False
        return int(is_stray.sum())

    def _text(self, words: range) -> str:
        """With any sign that has no sound, up to the next word."""
        text, written = self._transcript.text, self._written
        end = written[words.stop].span[0] if words.stop < len(written) else len(text)
        return re.sub(r"\s+", " ", text[written[words.start].span[0] : end]).strip(" -–—")

    def _chance(self, word: WrittenWord) -> float:
        unsure = self._transcript.unsure
        return min(
            (chance for at, chance in unsure if word.span[0] <= at < word.span[1]), default=1
        )

    def _passage(self, stretches: Sequence[Stretch], words: range) -> Passage:
        utterance = Utterance.of(self._spoken[words.start : words.stop])
        return Passage.of(self._recording.joined(stretches), SPEC.sample_rate, utterance)


def _may_be_right(misreading: Misreading, fit: Fit) -> bool:
    """The aligner may miss one name. Whisper invents runs of words, and mostly at the end."""
    is_run = np.any(~fit.is_spoken[1:] & ~fit.is_spoken[:-1])
    return misreading.kind == "skipped" and not is_run
