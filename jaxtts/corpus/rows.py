"""What every kind of list is read into."""

import dataclasses
from collections.abc import Callable

HasAudio = Callable[[str], bool]  # Whether a field names a recording that is there.


@dataclasses.dataclass(frozen=True, slots=True)
class Row:
    line: int
    name: str  # The audio file, as the row spells it.
    text: str = ""
    speaker: str | None = None
    fault: str | None = None  # Why the row cannot be used.
    group: str | None = None  # As in `Clip`.
