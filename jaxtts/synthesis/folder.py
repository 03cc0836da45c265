"""A voice on disk: `voice.json`, and a bundle for each of its models."""

import dataclasses
from pathlib import Path

from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError, some
from jaxtts.storage import read_record, write_record
from jaxtts.text import espeak

_CURE = "Give a folder that `jaxtts voice` or `jaxtts assemble` finished."


@dataclasses.dataclass(frozen=True)
class Parts:
    """Models that have been checked to agree with each other."""

    acoustic: Bundle
    duration: Bundle
    espeak: str | None = None  # The version that the voice was made with, if it uses espeak-ng.

    def __post_init__(self) -> None:
        self.acoustic.check_kind("tacotron")
        self.duration.check_kind("duration")
        both = f"{self.acoustic.source} and {self.duration.source}"
        first, second = (
            f"{bundle.tokenizer.kind} symbols in {bundle.tokenizer.language}"
            for bundle in (self.acoustic, self.duration)
        )
        if first != second:
            raise InputError(f"{both} read {first} and {second}. Train them on the same data.")
        if odd := sorted(set(self.acoustic.symbols.names) ^ set(self.duration.symbols.names)):
            raise InputError(f"{both} do not both know {some(odd)}. Train them on the same data.")
        if self.acoustic.tokenizer.kind == "lexicon" and not self.acoustic.tokenizer.lexicon:
            raise InputError(
                f"{self.acoustic.source} has no lexicon, so it cannot read text. "
                "Prepare its data with --lexicon, or from TextGrids with a word tier."
            )

    def save(self, folder: Path) -> None:
        self.acoustic.save(folder / "acoustic")
        self.duration.save(folder / "duration")
        fields = {
            "recipe": self.acoustic.card.kind,
            "vocoder": "griffin-lim",
            "espeak": espeak.version() if self.acoustic.tokenizer.kind == "espeak" else None,
        }
        write_record(folder / "voice.json", "voice", fields)

    @classmethod
    def load(cls, folder: Path) -> "Parts":
        if not folder.is_dir():
            raise InputError(f"There is no voice folder {folder}. {_CURE}")
        stored = read_record(folder / "voice.json", "voice", _CURE, ["recipe", "espeak"])
        acoustic, duration = (Bundle.load(folder / part) for part in ("acoustic", "duration"))
        return cls(acoustic, duration, stored["espeak"])
