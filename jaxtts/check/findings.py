"""What `check` finds, as JSON and as text."""

import collections
import dataclasses
from typing import Any

import numpy as np

from jaxtts.audio.quality import Clarity
from jaxtts.corpus.clips import Clip, storable
from jaxtts.data.prepared import MARGIN_SECONDS
from jaxtts.errors import counted, some

# The kinds of problem, gravest first. All but the first two leave their clip in use.
KINDS = {
    "refused": "The corpus cannot be read",
    "skipped": "Not usable",
    "duplicate": "Duplicates",
    "noisy": "Noisy",
    "reverberant": "Reverberant",
    "quiet": "Nearly silent",
    "clipped": "Clipped",
    "channels": "Channels that cancel",
    "upsampled": "Upsampled",
    "rate": "Mixed sample rates",
    "long": "Very long",
    "pace": "Odd speaking rates",
    "unknown": "Unknown symbols",
    "rare": "Rare symbols",
}

_SHOWN = 5  # Of each kind of warning, in the text.
_ALL_SHOWN = {"skipped", "noisy", "reverberant"}


@dataclasses.dataclass(frozen=True, slots=True)
class Problem:
    kind: str
    id: str | None
    file: str
    line: int | None
    cause: str  # A whole message, which names the file too.


@dataclasses.dataclass(frozen=True, slots=True)
class ClipStats:
    """A usable clip."""

    clip: Clip
    text: str | None
    seconds: float  # Before trimming.
    seconds_kept: float
    sample_rate: int
    original_rate: int  # Lower, if it seems to have been upsampled.
    sound: str  # A hash of the cleaned wave.
    phones: list[str]
    clarity: Clarity | None = None

    @property
    def speech_seconds(self) -> float:
        return max(self.seconds_kept - 2 * MARGIN_SECONDS, self.seconds_kept / 2)

    @property
    def pace(self) -> float:
        """Phones a second."""
        return len(self.phones) / self.speech_seconds


@dataclasses.dataclass
class Findings:
    clips: list[ClipStats] = dataclasses.field(default_factory=list)
    problems: list[Problem] = dataclasses.field(default_factory=list)
    refusal: str | None = None  # The error that `prepare` would stop with.
    language: str = ""
    # By sample rate, the sum of the clips' spectra in dB.
    spectra: dict[int, np.ndarray] = dataclasses.field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return sum(stats.seconds for stats in self.clips)

    @property
    def speakers(self) -> list[str]:
        return sorted({stats.clip.speaker for stats in self.clips})

    @property
    def rates(self) -> collections.Counter[int]:
        return collections.Counter(stats.sample_rate for stats in self.clips)

    @property
    def symbols(self) -> collections.Counter[str]:
        return collections.Counter(phone for stats in self.clips for phone in stats.phones)

    def by_kind(self) -> dict[str, list[Problem]]:
        groups = {kind: [p for p in self.problems if p.kind == kind] for kind in KINDS}
        return {kind: problems for kind, problems in groups.items() if problems}

    def summary(self) -> dict[str, str]:
        if not self.clips:
            return {"Usable": "no clips"}
        lengths = [stats.seconds for stats in self.clips]
        median = np.median(lengths)
        rows = {
            "Usable": f"{counted(len(self.clips), 'clip')}, {self.seconds / 60:.1f} minutes",
            "Lengths": f"{min(lengths):.1f} to {max(lengths):.1f} s, median {median:.1f} s",
            "Speakers": some(name[:40] for name in self.speakers),
            "Sample rates": some(f"{rate} Hz ({n})" for rate, n in self.rates.most_common()),
            "Text": "none: this is audio alone",
        }
        if symbols := self.symbols:
            pace = np.median([stats.pace for stats in self.clips])
            rows["Text"] = f"{len(symbols)} symbols, {pace:.1f} a second"
        return rows

    def to_json(self) -> dict[str, Any]:
        return {
            "usable": len(self.clips),
            "seconds": round(self.seconds, 3),
            "speakers": self.speakers,
            "clips": [
                {
                    "id": stats.clip.id,
                    "text": stats.text,
                    "speaker": stats.clip.speaker,
                    "file": storable(str(stats.clip.audio)),
                    "seconds": round(stats.seconds, 3),
                    "sample_rate": stats.sample_rate,
                }
                for stats in self.clips
            ],
            "problems": [dataclasses.asdict(p) for group in self.by_kind().values() for p in group],
        }

    def to_text(self) -> str:
        """Names every clip that is unusable or unclear, and the first few with other warnings."""
        lines = [f"{name}: {value}" for name, value in self.summary().items()]
        for kind, problems in self.by_kind().items():
            shown = problems if kind in _ALL_SHOWN else problems[:_SHOWN]
            lines += ["", f"{KINDS[kind]} ({len(problems)}):", *(f"  {p.cause}" for p in shown)]
            if more := len(problems) - len(shown):
                lines.append(f"  And {more} more, which --json and --report list.")
        return "\n".join(
            map(_escape_controls, lines if self.problems else [*lines, "No problems."])
        )


def _escape_controls(line: str) -> str:
    """A transcript's control characters would act on the terminal."""
    return "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else repr(c)[1:-1] for c in line)
