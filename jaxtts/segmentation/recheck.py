"""Looks again at each sentence that was found in a long recording, for sound that its text lacks.

The search that follows the text lets a phone last for ever, so a sentence may have swallowed the
music beside it or inside it.
"""

import functools
from collections.abc import Sequence

from jaxtts.alignment.hmm.gmm import Gmm
from jaxtts.alignment.hmm.mismatches import Gap, search_passage
from jaxtts.segmentation.features import MelFile, Normalizer
from jaxtts.segmentation.locate import SentenceSpan, SentenceStates

_NEAR, _FAR = 200, 6500  # Frames that are searched on each side, unless a sentence is nearer.
_PASSES = 2  # What one sentence gives up may go on into its neighbour.


def trim_other_sounds(
    spans: Sequence[SentenceSpan], mel: MelFile, states: SentenceStates, norm: Normalizer, gmm: Gmm
) -> tuple[list[SentenceSpan], list[Gap]]:
    """The trimmed sentences, less any that may have such sound inside, and the sounds."""

    @functools.cache
    def search(sentence: int, first: int, last: int) -> tuple[list[Gap], bool]:
        """The gaps at the sentence's ends, in the recording's frames, and whether it is whole."""
        passage = mel.read(first, last - first)
        trellis = states.trellis(sentence, norm(passage))
        words = trellis.words()
        gaps, unread = search_passage(passage, trellis.features, words, gmm)
        outer = [gap for gap in gaps if gap.word in (0, len(words))]
        is_whole = not unread and all(gap.is_silent or gap in outer for gap in gaps)
        return [gap.shifted(first) for gap in outer], is_whole

    for _ in range(_PASSES):
        kept, sounds = [], []
        ends, starts = [0, *(s.end for s in spans)], [*(s.start for s in spans), len(mel)]
        for (sentence, start, end), low, high in zip(spans, ends, starts[1:], strict=False):
            gaps, is_whole = search(sentence, max(start - _NEAR, low), min(end + _NEAR, high))
            if gaps and is_whole:  # Half of it may lie beyond other speech that it was taken for.
                _, is_whole = search(sentence, max(start - _FAR, low), min(end + _FAR, high))
            start = max([start, *(gap.end for gap in gaps if not gap.word)])
            end = min([end, *(gap.start for gap in gaps if gap.word)])
            sounds += [gap for gap in gaps if not gap.is_silent]
            if is_whole and start < end and all(gap.is_sure for gap in gaps):
                kept.append(SentenceSpan(sentence, start, end))
        spans = kept
    return kept, sounds
