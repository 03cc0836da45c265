"""Praat's TextGrid files, long or short."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from praatio import textgrid as praat

from jaxtts.errors import InputError
from jaxtts.storage import replacing
from jaxtts.textfile import read_text

Interval = tuple[float, float, str]

_SILENCE_LABELS = {"", "sil", "sp", "SIL", "pau", "<eps>", "<sil>", "<p:>"}
_TIER_NAMES = {"phones": r"phon(e|eme)?s?|segments?|mau", "words": r"words?|ort(-mau)?"}
_SLACK_SECONDS = 1e-4  # Programs round the two sides of a boundary differently.
# Both forms are the same run of strings and numbers. The long one only adds labels between them.
_VALUE = re.compile(
    r'"(?P<text>(?:[^"]|"")*)"|\[[^\]\n]*\]|![^\n]*'
    r"|(?<![^\s=])(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)"
)


@dataclasses.dataclass(frozen=True)
class TextGrid:
    """The phones and words that are not silence. Without a word tier, there are no words."""

    phones: list[Interval]
    words: list[Interval]
    seconds: float


def read_textgrid(path: Path) -> TextGrid:
    seconds, tiers = _parse(path)
    phones, words = (_tier(tiers, kind, path) for kind in _TIER_NAMES)
    if phones is None:
        raise InputError(
            f"{path} has no phone tier; its interval tiers are {[name for name, _ in tiers]}. "
            "Name the one with the phones 'phones'."
        )
    if not phones:
        raise InputError(f"{path}: the phone tier holds only silence. Align the clip again.")
    return TextGrid(phones, words or [], seconds)


def write_textgrid(path: Path, tiers: Mapping[str, Sequence[Interval]], seconds: float) -> None:
    """Writes the long form, with empty labels between the intervals."""
    grid = praat.Textgrid(0, seconds)
    for name, intervals in tiers.items():
        grid.addTier(praat.IntervalTier(name, list(intervals), 0, seconds))
    with replacing(path) as partial:
        grid.save(str(partial), "long_textgrid", includeBlankSpaces=True)


def _tier(tiers: list[tuple[str, list[Interval]]], kind: str, path: Path) -> list[Interval] | None:
    pattern = rf"(.*[\W_])?({_TIER_NAMES[kind]})"  # It may start with a speaker's name.
    found = [tier for tier in tiers if re.fullmatch(pattern, tier[0].strip().lower())]
    if len(found) > 1:
        names = [name for name, _ in found]
        raise InputError(f"{path} has several tiers of {kind}: {names}. Keep one speaker's.")
    if not found:
        return None
    kept: list[Interval] = []
    now = 0.0
    for start, end, label in found[0][1]:
        if end < start or start < now - _SLACK_SECONDS:
            raise InputError(
                f"{path}: the interval {label!r} from {start:g} to {end:g} s is reversed or "
                "overlaps the one before it. Correct its times."
            )
        start = now if start < now + _SLACK_SECONDS else start
        now = max(start, end)
        if label.strip() not in _SILENCE_LABELS:
            kept.append((start, now, "_".join(label.split())))
    return kept


def _parse(path: Path) -> tuple[float, list[tuple[str, list[Interval]]]]:
    """The end time and the interval tiers. praatio's reader accepts files that are cut short."""
    content = read_text(path)
    if not re.match(r'\s*File type\s*=\s*"ooTextFile[^\n]*\s[^\n]*"TextGrid"', content):
        raise InputError(f"{path} is not a TextGrid. In Praat, use 'Save as text file'.")
    values: Iterator[re.Match[str]] = (m for m in _VALUE.finditer(content) if m.lastgroup)

    def take(kind: str) -> str:
        value = next(values, None)
        if value is None:
            raise InputError(f"{path} is cut short. Save it again.")
        if value.lastgroup != kind:
            line = content.count("\n", 0, value.start()) + 1
            raise InputError(f"{path}, line {line}: expected a {kind} here. Save it again.")
        return value[kind].replace('""', '"')

    def number() -> float:
        return min(float(take("number")), 1e12)

    _, _, _, seconds = take("text"), take("text"), number(), number()
    tiers = []
    for _ in range(int(number())):
        kind, name, _, _, count = take("text"), take("text"), number(), number(), int(number())
        if kind == "IntervalTier":
            tiers.append((name, [(number(), number(), take("text")) for _ in range(count)]))
            continue
        for _ in range(count):  # Points.
            number(), take("text")
    return seconds, tiers
