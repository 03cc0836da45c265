"""The flags that give a text, or say how to read one."""

import sys
from typing import TYPE_CHECKING, NamedTuple

from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.errors import InputError
from jaxtts.io.codepages import encoding_for
from jaxtts.io.textfile import check_length, decode, read_bytes, read_stream

if TYPE_CHECKING:
    from jaxtts.data.front_end import TextFlags


class GivenText(NamedTuple):
    """A file stays as bytes until there is a voice, whose language tells its code page."""

    name: str
    content: str | bytes

    def read(self, encoding: str, language: str) -> str:
        encoding = encoding_for(encoding, language)
        if isinstance(self.content, str):
            return self.content
        text = decode(self.content, self.name, encoding)
        check_length(text, self.name)
        return text


def one_text(choices: dict[str, str | None]) -> GivenText:
    """The one source of text that was given."""
    given = [(flag, value) for flag, value in choices.items() if value is not None]
    if len(given) != 1:
        raise InputError(f"Give exactly one of {', '.join(choices)}.")
    flag, value = given[0]
    if flag == "TEXT":
        return GivenText("The text", value)
    if value == "-":
        return GivenText("Standard input", read_stream(sys.stdin.buffer, "Standard input"))
    return GivenText(value, read_bytes(as_path(value)))


def text_flags(
    language: str | None,
    force_language: bool,
    characters: bool,
    lexicon: str | None,
    dictionary: str | None,
) -> "TextFlags":
    from jaxtts.data.front_end import TextFlags

    files = path_or_none(lexicon), path_or_none(dictionary)
    return TextFlags(language, force_language, characters, *files)
