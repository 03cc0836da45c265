"""Finds the clips that stand out from the rest of their corpus."""

import collections
from collections.abc import Iterator, Sequence

import numpy as np

from jaxtts.check.findings import Findings, Measured, Problem
from jaxtts.corpus.clips import Clip, storable
from jaxtts.io.textfile import TextFileError

_PACE_RATIO = 1.6  # A clip is odd only beyond this, and beyond so many of its speaker's deviations.
_PACE_DEVIATIONS = 4.0
_PACE_SLACK_SECONDS = 0.7  # A breath or a drawl halves the pace of a word or two.
_FEWEST_TO_COMPARE = 5
_SLOWEST = 3.0  # Phones a second. Slow reading has about 8.
_RARE_COUNT, _RARE_SHARE = 3, 1 / 5000


def oddities(findings: Findings) -> Iterator[Problem]:
    yield from _duplicates(findings.clips)
    yield from _mixed_rates(findings)
    yield from _odd_paces([found for found in findings.clips if found.phones])
    yield from _rare_symbols(findings)


def of_audio(kind: str, clip: Clip, predicate: str) -> Problem:
    file, cause = storable(str(clip.audio)), storable(f"{clip.audio} {predicate}")
    return Problem(kind, clip.id, file, None, cause)


def of_text(kind: str, clip: Clip, predicate: str) -> Problem:
    file, line = (clip.textgrid, None) if clip.textgrid else (clip.text_file, clip.line)
    error = TextFileError(file or clip.audio, line, f"{clip.id} {predicate}")
    return Problem(kind, clip.id, storable(error.file), line, storable(str(error)))


def _duplicates(clips: Sequence[Measured]) -> Iterator[Problem]:
    firsts: dict[str, Clip] = {}
    for found in clips:
        if (first := firsts.setdefault(found.sound, found.clip)) is not found.clip:
            yield of_audio("duplicate", found.clip, f"is a duplicate of {first.audio}. Keep one.")


def _mixed_rates(findings: Findings) -> Iterator[Problem]:
    rates = findings.rates
    usual = max(rates, key=lambda rate: (rates[rate], rate), default=0)
    for found in findings.clips:
        if found.sample_rate != usual:
            cause = f"has a sample rate of {found.sample_rate} Hz, but the commonest is {usual} Hz"
            yield of_audio("rate", found.clip, f"{cause}. Check that it sounds like the others.")


def _odd_paces(clips: Sequence[Measured]) -> Iterator[Problem]:
    """Each clip is compared with its speaker's, or with all if the speaker has too few."""
    groups = collections.defaultdict(list)
    for found in clips:
        groups[found.clip.speaker].append(found)
    overall = _usual_pace(clips)
    for group in groups.values():
        usual, ratio = _usual_pace(group) or overall or (None, 0.0)
        for found in group:
            is_odd = found.pace < _SLOWEST and found.speech_seconds > 2
            if usual and abs(np.log(found.pace / usual)) > np.log(ratio):
                gap = abs(found.speech_seconds - len(found.phones) / usual)
                is_odd = is_odd or gap > _PACE_SLACK_SECONDS
            if is_odd:
                against = f", where {usual:.1f} is usual" if usual else ""
                cause = f"has a speaking rate of {found.pace:.1f} sounds a second{against}"
                yield of_audio("pace", found.clip, f"{cause}. Check that its text is what is said.")


def _usual_pace(clips: Sequence[Measured]) -> tuple[float, float] | None:
    """The median pace, and the ratio to it beyond which one is odd."""
    if len(clips) < _FEWEST_TO_COMPARE:
        return None
    logs = np.log([found.pace for found in clips])
    deviation = 1.4826 * np.median(np.abs(logs - np.median(logs)))  # As of a normal distribution.
    ratio = np.clip(np.exp(_PACE_DEVIATIONS * deviation), _PACE_RATIO, 2.5)
    return float(np.exp(np.median(logs))), float(ratio)


def _rare_symbols(findings: Findings) -> Iterator[Problem]:
    """Each is reported where it first occurs. A tiny corpus has too few of any to tell."""
    counts = findings.symbols
    limit = min(_RARE_COUNT, _RARE_SHARE * counts.total())
    rare = {symbol for symbol, count in counts.items() if count <= limit}
    for found in findings.clips:
        for symbol in sorted(rare.intersection(found.phones)):
            rare.remove(symbol)
            times = ("once", "twice", "three times")[counts[symbol] - 1]
            cause = f"has the rare symbol {symbol!r}, which occurs only {times}"
            yield of_text("rare", found.clip, f"{cause}. The voice may not learn it.")
