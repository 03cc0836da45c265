"""Says where a recording and its text differ, in the time of the untrimmed recording."""

import textwrap
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from jaxtts.alignment.hmm.mismatches import Gap, Unread
from jaxtts.alignment.hmm.trellis import SPEC
from jaxtts.data.prepared import PreparedClip
from jaxtts.errors import some
from jaxtts.text.tokens import Utterance, is_phone

TOO_MUCH_TEXT = "its text is too long for it. Check the text."


def refusal_message(clip: PreparedClip, gaps: Sequence[Gap], unread: Sequence[Unread]) -> str:
    """Why the clip's words cannot be timed, or nothing if they can."""
    gaps = [gap for gap in gaps if not gap.is_silent]
    if not unread:
        return "" if all(gap.is_sure for gap in gaps) else gap_refusal(clip, gaps)
    frame, phones = unread[0]
    first, last = phone_words(clip.utterance)[[phones[0], phones[-1]]]
    words = " ".join(clip.utterance.words[first : last + 1])
    quoted = textwrap.shorten(words, 80, placeholder=" ...")
    also = f", and {describe_gaps(clip, gaps)}" if gaps else ""
    return f'the words "{quoted}" are not heard at {_time(clip, frame)}{also}. Correct the text.'


def gap_refusal(clip: PreparedClip, gaps: Sequence[Gap]) -> str:
    return f"{describe_gaps(clip, gaps)}. Cut it out, or add its words."


def describe_gaps(clip: PreparedClip, gaps: Sequence[Gap]) -> str:
    places = (f"from {_time(clip, gap.start)} to {_time(clip, gap.end)}" for gap in gaps)
    return f"the sound {some(places)} is not in the text"


def phone_words(utterance: Utterance) -> Int[np.ndarray, "phones"]:
    """The index of each phone's word."""
    return np.compress(list(map(is_phone, utterance.tokens)), utterance.owners)


def format_time(seconds: float) -> str:
    """As in 1:05.3."""
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"


def _time(clip: PreparedClip, frame: int) -> str:
    return format_time(clip.trimmed_seconds + frame / SPEC.frame_rate)
