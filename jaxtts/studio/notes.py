"""What the studio remembers about a corpus, in a hidden folder that training never reads."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from jaxtts.io.records import Amount, Count, Name, read_record, write_record

FOLDER = ".studio"


class TakeNote(msgspec.Struct):
    upload: str = ""  # The page's name for it, so that a take which is sent twice is saved once.
    prompt: str | None = None  # What was shown. The text may have been corrected since.
    seconds: Amount | None = None  # Of speech.
    advice: list[str] = []
    is_approved: bool = False


class Binned(msgspec.Struct):
    """A take that is not in the list: deleted, replaced, or about to be added."""

    text: str
    line: str
    place: Count  # Among the rows.
    home: Name | None  # Its file in the corpus.
    file: Annotated[str, msgspec.Meta(pattern=r"^\w+\Z")]  # Its name in the bin.


class Notes(msgspec.Struct):
    language: str | None = None
    kind: Literal["espeak", "characters"] = "espeak"
    prompts: list[str] | None = None  # The user's own, in order.
    takes: dict[str, TakeNote] = {}
    bin: dict[str, Binned] = {}
    training: tuple[Amount, Amount] | None = None  # When the last began, and was to end.

    @classmethod
    def load(cls, corpus: Path) -> "Notes":
        if not (path := corpus / FOLDER / "studio.json").exists():
            return cls()
        return read_record(path, "studio", "Delete it. The takes are not in it.", cls)

    def save(self, corpus: Path) -> None:
        write_record(corpus / FOLDER / "studio.json", "studio", msgspec.to_builtins(self))
