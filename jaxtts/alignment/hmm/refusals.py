"""Says where a recording and its text differ, in the time of the untrimmed recording."""

import textwrap
from collections.abc import Sequence

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.mismatches import Gap, Unread
from jaxtts.data.prepared import PreparedClip
from jaxtts.errors import some
from jaxtts.text.tokens import is_phone

TOO_MUCH_TEXT = "its text is too long for it. Check the text."


def refusal_for(clip: PreparedClip, gaps: Sequence[Gap], unread: Sequence[Unread]) -> str:
    """Why the clip's words cannot be timed, or nothing if they can."""
    gaps = [gap for gap in gaps if not gap.is_silent]
    if unread:
        pairs = zip(clip.utterance.tokens, clip.utterance.owners, strict=True)
        owners, (frame, phones) = [owner for token, owner in pairs if is_phone(token)], unread[0]
        words = " ".join(clip.utterance.words[owners[phones[0]] : owners[phones[-1]] + 1])
        quoted = textwrap.shorten(words, 80, placeholder=" ...")
        also = f", and {untold(clip, gaps)}" if gaps else ""
        return (
            f'the words "{quoted}" are not heard at {_time(clip, frame)}{also}. Correct the text.'
        )
    return "" if all(gap.is_sure for gap in gaps) else cut_it_out(clip, gaps)


def cut_it_out(clip: PreparedClip, gaps: Sequence[Gap]) -> str:
    return f"{untold(clip, gaps)}. Cut it out, or add its words."


def untold(clip: PreparedClip, gaps: Sequence[Gap]) -> str:
    places = (f"from {_time(clip, gap.start)} to {_time(clip, gap.end)}" for gap in gaps)
    return f"the sound {some(places)} is not in the text"


def clock(seconds: float) -> str:
    """As in 1:05.3."""
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"


def _time(clip: PreparedClip, frame: int) -> str:
    return clock(clip.trimmed_seconds + frame / hmm.SPEC.frame_rate)
