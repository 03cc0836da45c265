"""The flags that say how to read a corpus: --encoding, --columns and --speakers."""

import dataclasses
import re

from jaxtts.corpus.columns import Roles, role_of
from jaxtts.errors import InputError
from jaxtts.io.textfile import AUTO, encoding_for


@dataclasses.dataclass(frozen=True)
class Hints:
    encoding: str = AUTO  # As `encoding_for` gives it.
    columns: Roles = ()
    speakers: str = "auto"
    # These two follow from the command, and `Source` sets them.
    takes_ipa: bool = False
    is_for_aligning: bool = False

    @classmethod
    def of(cls, encoding: str, columns: str | None, speakers: str = "auto") -> "Hints":
        encoding = encoding_for(encoding)
        if speakers not in ("auto", "one", "apart"):
            raise InputError(f"--speakers is {speakers!r}. Choose from: auto, one, apart.")
        if columns is None:
            return cls(encoding, speakers=speakers)
        names = [name.strip() for name in re.split("[,|;]", columns)]
        roles = tuple(map(role_of, names))
        used = list(filter(None, roles))
        is_known = all(role or name == "-" for name, role in zip(names, roles, strict=True))
        if not is_known or len(set(used)) < len(used) or not {"id", "text"} <= set(used):
            raise InputError(
                f"--columns is {columns!r}. Name the columns in order, as in id,speaker,text: id "
                "and text once each, speaker and normalized if they are there, and - for any other."
            )
        return cls(encoding, roles, speakers)
