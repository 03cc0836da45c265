"""What a user may have to tell us about a corpus's files."""

import dataclasses
import re

from jaxtts.codepages import AUTO, encoding_for
from jaxtts.corpus.headings import Roles, role_of
from jaxtts.errors import InputError


@dataclasses.dataclass(frozen=True)
class Hints:
    encoding: str = AUTO  # As `encoding_for` gives it.
    columns: Roles = ()

    @classmethod
    def of(cls, encoding: str, columns: str | None) -> "Hints":
        """From the flags of these names."""
        encoding = encoding_for(encoding)
        if columns is None:
            return cls(encoding)
        names = [name.strip() for name in re.split("[,|;]", columns)]
        roles = tuple(map(role_of, names))
        used = list(filter(None, roles))
        is_known = all(role or name == "-" for name, role in zip(names, roles, strict=True))
        if not is_known or len(set(used)) < len(used) or not {"id", "text"} <= set(used):
            raise InputError(
                f"--columns is {columns!r}. Name the columns in order, as in id,speaker,text: id "
                "and text once each, speaker and normalized if they are there, and - for any other."
            )
        return cls(encoding, roles)
