"""Finds the clips that stand out from the rest of their corpus."""

import collections
from collections.abc import Iterator, Sequence

import numpy as np

from jaxtts.check.findings import ClipStats, Findings, Problem
from jaxtts.corpus.clips import Clip, storable
from jaxtts.io.textfile import TextFileError

_PACE_RATIO = 1.6  # A clip is odd only beyond this, and beyond so many of its speaker's deviations.
_PACE_DEVIATIONS = 4.0
_PACE_SLACK_SECONDS = 0.7  # A breath or a drawl halves the pace of a word or two.
_FEWEST_TO_COMPARE = 5
_SLOWEST = 3.0  # Phones a second. Slow reading has about 8.
_RARE_COUNT, _RARE_SHARE = 3, 1 / 5000


def find_outliers(findings: Findings) -> Iterator[Problem]:
    yield from _duplicates(findings.clips)
    yield from _mixed_rates(findings)
    yield from _odd_paces([stats for stats in findings.clips if stats.phones])
    yield from _rare_symbols(findings)


def audio_problem(kind: str, clip: Clip, predicate: str) -> Problem:
    file, cause = storable(str(clip.audio)), storable(f"{clip.audio} {predicate}")
    return Problem(kind, clip.id, file, None, cause)


def text_problem(kind: str, clip: Clip, predicate: str) -> Problem:
    file, line = (clip.textgrid, None) if clip.textgrid else (clip.text_file, clip.line)
    error = TextFileError(file or clip.audio, line, f"{clip.id} {predicate}")
    return Problem(kind, clip.id, storable(error.file), line, storable(str(error)))


def _duplicates(clips: Sequence[ClipStats]) -> Iterator[Problem]:
    firsts: dict[str, Clip] = {}
    for stats in clips:
        if (first := firsts.setdefault(stats.sound, stats.clip)) is not stats.clip:
            cause = f"is a duplicate of {first.audio}"
            yield audio_problem("duplicate", stats.clip, f"{cause}. Keep one.")


def _mixed_rates(findings: Findings) -> Iterator[Problem]:
    rates = findings.rates
    mode = max(rates, key=lambda rate: (rates[rate], rate), default=0)
    for stats in findings.clips:
        if stats.sample_rate != mode:
            cause = f"has a sample rate of {stats.sample_rate} Hz, but the commonest is {mode} Hz"
            cure = "Check that it sounds like the others."
            yield audio_problem("rate", stats.clip, f"{cause}. {cure}")


def _odd_paces(clips: Sequence[ClipStats]) -> Iterator[Problem]:
    """Each clip is compared with its speaker's, or with all if the speaker has too few."""
    groups = collections.defaultdict(list)
    for stats in clips:
        groups[stats.clip.speaker].append(stats)
    overall = _median_pace(clips)
    for group in groups.values():
        median, ratio = _median_pace(group) or overall or (None, 0.0)
        for stats in group:
            is_odd = stats.pace < _SLOWEST and stats.speech_seconds > 2
            if median and abs(np.log(stats.pace / median)) > np.log(ratio):
                gap = abs(stats.speech_seconds - len(stats.phones) / median)
                is_odd = is_odd or gap > _PACE_SLACK_SECONDS
            if is_odd:
                against = f", where {median:.1f} is usual" if median else ""
                cause = f"has a speaking rate of {stats.pace:.1f} sounds a second{against}"
                cure = "Check that its text is what is said."
                yield audio_problem("pace", stats.clip, f"{cause}. {cure}")


def _median_pace(clips: Sequence[ClipStats]) -> tuple[float, float] | None:
    """The median pace, and the ratio to it beyond which one is odd."""
    if len(clips) < _FEWEST_TO_COMPARE:
        return None
    logs = np.log([stats.pace for stats in clips])
    deviation = 1.4826 * np.median(np.abs(logs - np.median(logs)))  # As of a normal distribution.
    ratio = np.clip(np.exp(_PACE_DEVIATIONS * deviation), _PACE_RATIO, 2.5)
    return float(np.exp(np.median(logs))), float(ratio)


def _rare_symbols(findings: Findings) -> Iterator[Problem]:
    """Each is reported where it first occurs. A tiny corpus has too few of any to tell."""
    counts = findings.symbols
    limit = min(_RARE_COUNT, _RARE_SHARE * counts.total())
    rare = {symbol for symbol, count in counts.items() if count <= limit}
    for stats in findings.clips:
        for symbol in sorted(rare.intersection(stats.phones)):
            rare.remove(symbol)
            times = ("once", "twice", "three times")[counts[symbol] - 1]
            cause = f"has the rare symbol {symbol!r}, which occurs only {times}"
            yield text_problem("rare", stats.clip, f"{cause}. The voice may not learn it.")
