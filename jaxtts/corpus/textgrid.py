"""Reads and writes Praat's TextGrid files, long or short, and turns their tiers into words."""

import bisect
import contextlib
import dataclasses
import difflib
import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from jaxtts.errors import some
from jaxtts.io.storage import replacing
from jaxtts.io.textfile import TextFileError, read_text
from jaxtts.text.lexicon import headword
from jaxtts.text.normalize import normalize
from jaxtts.text.tokens import Word

Interval = tuple[float, float, str]
_Tier = tuple[str, list[tuple[int, Interval]]]  # Its name, and each interval after its line.

UNKNOWN_SPEECH = "spn"  # What Montreal Forced Aligner writes for a word that it cannot spell.
_SILENCE_LABELS = {"", "sil", "sp", "SIL", "pau", "<eps>", "<sil>", "<p:>"}
_TIER_NAMES = {"phones": r"phon(e|eme)?s?|segments?|mau", "words": r"words?|ort(-mau)?"}
_SLACK_SECONDS = 1e-4  # Programs round the two sides of a boundary differently.
# Both forms are the same run of strings and numbers. The long one only adds labels between them.
_VALUE = re.compile(
    r'"(?P<text>(?:[^"]++|"")*+)"|(?P<open>")|\[[^\[\]\n]*+\]|![^\n]*'
    r"|(?<![^\s=])(?P<number>[-+]?(?:\d++(?:[.,]\d*+)?|\.\d++)(?:[eE][-+]?\d++)?)(?!\S)"
)


@dataclasses.dataclass(frozen=True)
class TextGrid:
    """The phones and words that are not silence. Without a word tier, there are no words."""

    phones: list[Interval]
    words: list[Interval]
    seconds: float


def read_textgrid(path: Path, encoding: str | None = None) -> TextGrid:
    seconds, tiers = _parse(path, encoding)
    phones, words = (_tier(tiers, kind, path) for kind in _TIER_NAMES)
    if phones is None:
        names = some(repr(name[:40]) for name, _ in tiers)
        cause = f"it has no phone tier; its interval tiers are [{names}]"
        cure = "Name the one with the phones 'phones'. If none has them, give a transcript instead."
        raise TextFileError(path, None, f"{cause}. {cure}")
    if not phones:
        raise TextFileError(path, None, "the phone tier holds only silence. Align the clip again.")
    return TextGrid(phones, words or [], seconds)


def write_textgrid(path: Path, tiers: Mapping[str, Sequence[Interval]], seconds: float) -> None:
    """Writes the long form, with empty labels between the intervals."""
    from praatio import textgrid as praat

    grid = praat.Textgrid(0, seconds)
    for name, intervals in tiers.items():
        grid.addTier(praat.IntervalTier(name, list(intervals), 0, seconds))
    with replacing(path) as partial:
        grid.save(str(partial), "long_textgrid", includeBlankSpaces=True)


def words_of(grid: TextGrid, transcript: str | None, language: str) -> list[Word]:
    """The phones, grouped by word. A transcript adds the punctuation that TextGrids lack."""
    starts = [start for start, _, _ in grid.words]

    def word_index(phone: Interval) -> int | None:
        middle = (phone[0] + phone[1]) / 2
        index = bisect.bisect_right(starts, middle) - 1
        return index if index >= 0 and middle <= grid.words[index][1] else None

    words = [
        Word("" if index is None else grid.words[index][2], (tuple(p[2] for p in phones),))
        for index, phones in itertools.groupby(grid.phones, word_index)
    ]
    return _add_pauses(words, transcript, language) if transcript else words


def _add_pauses(words: list[Word], transcript: str, language: str) -> list[Word]:
    spoken = [
        (headword(part), word.pause if place == len(word.plain) else None)
        for word in normalize(transcript, language).words
        for place, part in enumerate(word.plain, start=1)
    ]
    names = [headword(word.text) for word in words], [name for name, _ in spoken]
    for _, start, end, low, high in difflib.SequenceMatcher(None, *names, False).get_opcodes():
        # Where the two spell things differently, they still end together.
        for index, other in zip(range(start, end)[::-1], range(low, high)[::-1], strict=False):
            words[index] = dataclasses.replace(words[index], pause=spoken[other][1])
    return words


def _tier(tiers: list[_Tier], kind: str, path: Path) -> list[Interval] | None:
    pattern = rf"(.*[\W_])?({_TIER_NAMES[kind]})"  # It may start with a speaker's name.
    matches = [tier for tier in tiers if re.fullmatch(pattern, tier[0][-200:].strip().lower())]
    if len(matches) > 1:
        names = some(repr(name[:40]) for name, _ in matches)
        raise TextFileError(path, None, f"several tiers of {kind}: {names}. Keep one speaker's.")
    if not matches:
        return None
    kept: list[Interval] = []
    now = 0.0
    for line, (start, end, label) in matches[0][1]:
        if end < start or start < now - _SLACK_SECONDS:
            fault = "is reversed" if end < start else f"overlaps the one that ends at {now:g} s"
            if now == 0 and start <= end:
                fault = "starts before the recording"
            interval = f"the interval {label[:40]!r} from {start:g} to {end:g} s"
            raise TextFileError(path, line, f"{interval} {fault}. Correct its times.")
        start = now if start < now + _SLACK_SECONDS else start
        now = max(start, end)
        if label.strip() not in _SILENCE_LABELS:
            kept.append((start, now, "_".join(label.split())))
    return kept


def _parse(path: Path, encoding: str | None) -> tuple[float, list[_Tier]]:
    """The end time and the interval tiers. praatio's reader accepts files that are cut short."""
    content = _read_content(path, encoding)
    values = (match for match in _VALUE.finditer(content) if match.lastgroup)
    line, place = 1, 0

    def take(kind: str) -> str:
        nonlocal line, place
        value = next(values, None)
        start = value.start() if value else len(content.rstrip())
        line, place = line + content.count("\n", place, start), start
        if value is None or value.lastgroup == "open":
            raise TextFileError(path, line, "the file is cut short. Save it again.")
        if value.lastgroup != kind:
            raise TextFileError(path, line, f"expected a {kind} here. Save it again.")
        return value[kind].replace('""', '"')

    def number() -> float:
        return max(-1e12, min(float(take("number").replace(",", ".")), 1e12))

    def interval() -> tuple[int, Interval]:
        start = number()
        return line, (start, number(), take("text"))

    _, _, _, seconds = take("text"), take("text"), number(), number()
    tiers = []
    for _ in range(0 if "<absent>" in content[:300] else int(number())):
        kind, name, _, _, count = take("text"), take("text"), number(), number(), int(number())
        if kind == "IntervalTier":
            tiers.append((name, [interval() for _ in range(count)]))
            continue
        for _ in range(count):  # Points.
            number(), take("text")
    if extra := next(values, None):
        line += content.count("\n", place, extra.start())
        cause = "there are more intervals or tiers than the file declares. Correct its sizes."
        raise TextFileError(path, line, cause)
    return seconds, tiers


def _read_content(path: Path, encoding: str | None) -> str:
    with contextlib.suppress(OSError), path.open("rb") as file:  # `read_text` names such errors.
        if file.read(12) == b"ooBinaryFile":
            raise TextFileError(path, None, "it is binary. In Praat, use 'Save as text file'.")
    content = read_text(path, encoding)
    if not re.match(r'\s*+File type\s*+=\s*+"ooTextFile[^"]*+"[^"]*+"TextGrid"', content, re.I):
        cause = "it is not a TextGrid" if content.strip() else "it is empty"
        raise TextFileError(path, None, f"{cause}. In Praat, use 'Save as text file'.")
    return content
