"""Finds the clips that are so much noisier or more reverberant than the rest that they harm."""

import collections
import statistics
from collections.abc import Sequence

from jaxtts.audio.quality import Clarity
from jaxtts.corpus.clips import Clip, Skip

_FEWEST_TO_COMPARE = 5


def far_worse(clips: Sequence[tuple[Clip, Clarity]]) -> dict[str, Skip]:
    """By id. Each clip is compared with its speaker's, or with all if the speaker has too few."""
    groups = collections.defaultdict(list)
    for clip, clarity in clips:
        groups[clip.speaker].append(clarity)
    usuals = {name: _usual(own) for name, own in groups.items() if len(own) >= _FEWEST_TO_COMPARE}
    overall = _usual([clarity for _, clarity in clips]) if clips else None
    skips = {}
    for clip, clarity in clips:
        if (usual := usuals.get(clip.speaker, overall)) and clarity.is_far_worse_than(usual):
            cause = f"{clarity.describe(usual)}. Record it again."
            skips[clip.id] = Skip.about(clip.id, clip.audio, cause)
    return skips


def _usual(clips: Sequence[Clarity]) -> Clarity:
    snr = statistics.median_high(clip.snr_db for clip in clips)
    return Clarity(snr, statistics.median_high(clip.fall_db for clip in clips))
