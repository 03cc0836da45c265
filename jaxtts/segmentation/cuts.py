"""Decides where a long recording is cut, once its sentences have been found."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.ndimage
import scipy.special

from jaxtts.alignment.hmm.mismatches import Gap
from jaxtts.segmentation.features import SECOND, SPEC, MelFile
from jaxtts.segmentation.locate import SentenceSpan

_MARGIN = 30  # The most frames of quiet on each side of a clip.
_NEARLY_AS_QUIET = 0.4  # 3.5 dB.
_SHORT_PAUSE = 80  # One cut parts two sentences that are closer than this.
_SLACK = 4  # How far the aligner may be off.
_RELEASE = 15  # A sound so soon after a sentence is its last consonant.
_LONGEST_PAUSE = 150  # Inside a clip.
_LONGEST_CLIP = 20 * SECOND
_LEAST_SPEECH = 40  # Fewer loud frames between two clips are a breath or a click.


class Cut(NamedTuple):
    """Seconds of the recording. With no `sentences`, it is speech that the text lacks."""

    start: float
    end: float
    sentences: range


class Loudness:
    """The level of each frame, and whether it is loud enough to be speech."""

    def __init__(self, mel: MelFile, spans: Sequence[SentenceSpan], sounds: Sequence[Gap]) -> None:
        blocks = (mel.read(first, 60 * SECOND) for first in range(0, len(mel), 60 * SECOND))
        levels = np.concatenate([scipy.special.logsumexp(block, axis=1) for block in blocks])
        self.levels = scipy.ndimage.uniform_filter1d(levels, 3)
        near = [levels[max(span.start - _RELEASE, 0) : span.end + _RELEASE] for span in spans]
        quiet, loud = np.percentile(np.concatenate(near), [3, 95])
        self.is_speech = self.levels > max((quiet + loud) / 2, loud - 2.5)
        self._is_other_sound = np.zeros(len(levels), bool)
        for gap in sounds:  # These count as speech, however quiet they are.
            self.is_speech[gap.start : gap.end] = self._is_other_sound[gap.start : gap.end] = True

    def share_in(self, spans: Sequence[SentenceSpan]) -> float:
        """The share of all the speech that lies in these spans."""
        inside = sum(self.is_speech[span.start : span.end].sum() for span in spans)
        return float(inside / (self.is_speech.sum() + 1))

    def has_pause(self, end: int, start: int) -> bool:
        return not self.is_speech[end - _SLACK : start + _SLACK].all()

    def middle_of_pause(self, end: int, start: int) -> int:
        """Of the longest quiet run between two sentences."""
        levels = self.levels[end - _SLACK : start + _SLACK]
        runs, _ = scipy.ndimage.label(levels <= levels.min() + _NEARLY_AS_QUIET)
        longest = np.flatnonzero(runs == np.bincount(runs)[1:].argmax() + 1)
        return end - _SLACK + int(longest[len(longest) // 2])

    def margin(self, edge: int, direction: int) -> int:
        """The furthest frame beside a sentence that is about as quiet as any."""
        frames = (edge + direction * np.arange(_MARGIN)).clip(0, len(self.levels) - 1)
        is_other = self.is_speech[frames] & np.maximum.accumulate(~self.is_speech[frames])
        if direction > 0:
            is_other[:_RELEASE] = False
        is_other[1:] |= self._is_other_sound[frames[1:]]
        levels = self.levels[frames[: is_other.argmax() if is_other.any() else None]]
        return int(frames[np.flatnonzero(levels <= levels.min() + _NEARLY_AS_QUIET)[-1]])

    def speech_in(self, start: int, end: int) -> np.ndarray:
        frames = start + np.flatnonzero(self.is_speech[start:end])
        return frames if len(frames) >= _LEAST_SPEECH else frames[:0]


def choose_cuts(
    spans: Sequence[SentenceSpan], ends_sentence: Sequence[bool], loudness: Loudness
) -> list[Cut]:
    """A span that does not end a sentence joins the next if it can."""
    groups, cuts, done = _groups(spans, ends_sentence, loudness), [], 0
    pauses = [(a[-1].end, b[0].start) for a, b in itertools.pairwise(groups)]
    shared = [loudness.middle_of_pause(a, b) if b - a < _SHORT_PAUSE else None for a, b in pauses]
    for group, before, after in zip(groups, [None, *shared], [*shared, None], strict=True):
        first = before or loudness.margin(group[0].start, -1)
        cuts += _speech_without_text(done, first, loudness)
        done = after or loudness.margin(group[-1].end, 1)
        cuts.append(_cut(first, done, range(group[0].sentence, group[-1].sentence + 1)))
    return cuts + _speech_without_text(done, len(loudness.levels), loudness)


def _groups(
    spans: Sequence[SentenceSpan], ends_sentence: Sequence[bool], loudness: Loudness
) -> list[list[SentenceSpan]]:
    """The spans of each clip."""
    groups = [[spans[0]]]
    for last, span in itertools.pairwise(spans):
        if (
            span.sentence != last.sentence + 1
            or (ends_sentence[last.sentence] and loudness.has_pause(last.end, span.start))
            or span.start - last.end > _LONGEST_PAUSE
            or span.end - groups[-1][0].start > _LONGEST_CLIP
            or len(loudness.speech_in(last.end, span.start))
        ):
            groups.append([])
        groups[-1].append(span)
    return groups


def _speech_without_text(start: int, end: int, loudness: Loudness) -> list[Cut]:
    frames = loudness.speech_in(start, end)
    return [_cut(frames[0], frames[-1], range(0))] if len(frames) else []


def _cut(first: int, last: int, sentences: range) -> Cut:
    start, end = SPEC.frames_to_seconds(np.array([first, last])).clip(0).round(3).tolist()
    return Cut(start, end, sentences)
