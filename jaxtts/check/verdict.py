"""A few plain sentences on a corpus: how good it is, what limits it most, and what to do next.

docs/results.md has what each fault costs a voice, which gives their order.
"""

import collections
import statistics
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jaxtts.check.findings import Findings
from jaxtts.errors import counted
from jaxtts.text.numbers import is_english

_LEAST_SHARE = 0.2  # Of the clips. A fault in fewer does not shape the voice.
_TELEPHONE_RATE = 11025
# The minutes of speech below which there is too little, and those to aim for.
_ENGLISH_MINUTES, _OTHER_MINUTES = (4, 5), (10, 15)

_CURES = {
    "reverberant": "Record in a softer room, such as a bedroom, and closer to the microphone.",
    "noisy": "Record again with fans off and windows shut, and closer to the microphone.",
    "suspect": "Listen to them in review.html, correct their texts, and train again.",
    "room": "A softer, quieter room would help, and so would a closer microphone.",
    "muffled": "Record with a better microphone, and not through a phone call or a headset.",
    "clipped": "Turn the microphone down or move back a little, and record those again.",
    "skipped": "`jaxtts check` lists each of them, with its cure.",
}


class Verdict(NamedTuple):
    fault: str | None  # A key of `_CURES`, or "small" or "untranscribed".
    text: str


class Extent(NamedTuple):
    """What is known of a whole corpus, where only a sample of it was examined."""

    minutes: Mapping[str, float]  # By speaker.
    usable: int
    skipped: int
    suspects: int = 0

    @classmethod
    def of(cls, findings: Findings) -> "Extent":
        minutes = collections.defaultdict[str, float](float)
        for stats in findings.clips:
            minutes[stats.clip.speaker] += stats.seconds_kept / 60
        return cls(minutes, len(findings.clips), len(findings.by_kind().get("skipped", ())))


def wanted_minutes(language: str) -> int:
    return (_ENGLISH_MINUTES if is_english(language) else _OTHER_MINUTES)[1]


def judge_corpus(findings: Findings, extent: Extent | None = None) -> Verdict:
    """The findings must have some clips."""
    if not findings.symbols:
        cure = "`jaxtts split` can transcribe them."
        return Verdict("untranscribed", f"These recordings have no text, so give no voice. {cure}")
    extent = extent or Extent.of(findings)
    faults = [*_faults(findings, extent), *_shortage(extent, findings.language)]
    if not faults:
        minutes = sum(extent.minutes.values())
        return Verdict(
            None,
            f"These recordings are good: {minutes:.1f} minutes of clear speech, with no fault "
            "that should hold a voice back.",
        )
    (fault, cause, cure), *others = faults
    grade = "poor" if fault in ("reverberant", "noisy") else "usable, but could be better"
    rest = f" After that: {others[0][1]}." if others else ""
    return Verdict(fault, f"These recordings are {grade}. The main limit is {cause}. {cure}{rest}")


def _faults(findings: Findings, extent: Extent) -> Iterator[tuple[str, str, str]]:
    clips, problems = findings.clips, findings.by_kind()
    counts = {kind: len(problems.get(kind, ())) for kind in ("reverberant", "noisy", "clipped")}
    counts["muffled"] = sum(stats.original_rate <= _TELEPHONE_RATE for stats in clips)
    shares = {kind: count / len(clips) for kind, count in counts.items()}
    shares["suspect"] = extent.suspects / extent.usable
    shares["skipped"] = extent.skipped / (extent.usable + extent.skipped)
    # Noise passes for echo in a few clips, and echo for noise, so only the commoner is named.
    lesser, greater = sorted(["noisy", "reverberant"], key=shares.__getitem__)
    shares[greater] += shares.pop(lesser)
    measured = [stats.clarity for stats in clips if stats.clarity and stats.clarity.has_room_sound]
    if shares[greater] < _LEAST_SHARE:
        shares["room"] = len(measured) / len(clips)
    else:
        measured = [clarity for clarity in measured if clarity.fault == greater]
    snr = statistics.median([clarity.snr_db for clarity in measured] or [0])
    fall = statistics.median([clarity.fall_db for clarity in measured] or [0])
    fading = f"in {{}}, a sound fades by only {fall:.0f} dB in 0.1 s, not 25"
    causes = {
        "reverberant": f"echo: {fading}",
        "noisy": f"noise: in {{}}, the speech is only {snr:.0f} dB above it, not 30",
        "suspect": "wrong text: {} seem not to say their transcript",
        "room": f"the room: {fading}",
        "muffled": "muffled sound: {} have nothing above 5.5 kHz",
        "clipped": "clipping: {} are so loud that they distort",
        "skipped": "lost material: {} cannot be used",
    }
    for kind, cause in causes.items():
        if shares.get(kind, 0) >= _LEAST_SHARE:
            yield kind, cause.format(f"{shares[kind]:.0%} of the clips"), _CURES[kind]


def _shortage(extent: Extent, language: str) -> Iterator[tuple[str, str, str]]:
    least, wanted = _ENGLISH_MINUTES if is_english(language) else _OTHER_MINUTES
    if (minutes := statistics.median(extent.minutes.values())) < least:
        whose = " for a typical speaker" if len(extent.minutes) > 1 else ""
        more = counted(round(wanted - minutes), "more minute")
        yield "small", f"too little speech: {minutes:.1f} minutes{whose}", f"{more} would help."
