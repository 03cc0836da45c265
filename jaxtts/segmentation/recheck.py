"""Looks again at each sentence that was found in a long recording, for sound that its text lacks.

The search that follows the text lets a phone last for ever, so a sentence may have swallowed the
music beside it or inside it.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.mismatches import Gap, search_passage, words_of
from jaxtts.alignment.hmm.mixtures import Mixtures
from jaxtts.segmentation.bootstrap import Neutral
from jaxtts.segmentation.frame_file import FrameFile
from jaxtts.segmentation.locate import SentenceSpan, SentenceStates

_NEAR, _FAR = 200, 6500  # Frames that are searched on each side, unless a sentence is nearer.
_PASSES = 2  # What one sentence gives up may go on into its neighbour.


class Reading(NamedTuple):
    sentences: list[SentenceSpan]  # In order.
    other_sounds: list[slice]  # Frames beside the sentences.


def purified(
    found: Sequence[SentenceSpan],
    mel: FrameFile,
    script: SentenceStates,
    neutral: Neutral,
    model: hmm.Gaussians,
) -> Reading:
    """A sentence loses other sound at its ends. It is left out if it has some inside, or may."""
    mixtures = Mixtures.of(model)

    @functools.cache
    def search(sentence: int, first: int, last: int) -> tuple[list[Gap], bool]:
        """The gaps at the sentence's ends, in the recording's frames, and whether it is whole."""
        own = mel.read(first, last - first)
        words = words_of(chain := script.chain(sentence, neutral(own)))
        gaps, unread = search_passage(own, chain.features, words, script.silence, mixtures)
        outer = [gap for gap in gaps if gap.word in (0, len(words))]
        is_whole = not unread and all(gap.is_silent or gap in outer for gap in gaps)
        return [g._replace(start=first + g.start, end=first + g.end) for g in outer], is_whole

    for _ in range(_PASSES):
        reading = Reading([], [])
        ends, starts = [0, *(own.end for own in found)], [*(own.start for own in found), len(mel)]
        for (sentence, start, end), low, high in zip(found, ends, starts[1:], strict=False):
            gaps, is_whole = search(sentence, max(start - _NEAR, low), min(end + _NEAR, high))
            if gaps and is_whole:  # Half of it may lie beyond other speech that it was taken for.
                _, is_whole = search(sentence, max(start - _FAR, low), min(end + _FAR, high))
            start = max([start, *(gap.end for gap in gaps if not gap.word)])
            end = min([end, *(gap.start for gap in gaps if gap.word)])
            reading.other_sounds.extend(slice(*gap[:2]) for gap in gaps if not gap.is_silent)
            if is_whole and start < end and all(gap.is_sure for gap in gaps):
                reading.sentences.append(SentenceSpan(sentence, start, end))
        found = reading.sentences
    return reading
