"""The flags that several commands share: those for a corpus, and those that give a text."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.errors import InputError
from jaxtts.io import pipe
from jaxtts.io.textfile import check_length, decode, encoding_for, read_bytes, read_stream

if TYPE_CHECKING:
    from jaxtts.data.front_end import TextFlags
    from jaxtts.data.source import Source

_HELP = {
    "language": "An espeak-ng language, such as en-us, de or vi. Without it, the text tells.",
    "force_language": "Read all the text in that language, whatever it seems to be in.",
    "lexicon": "A file with a word and how to say it on each line, for words that are misread.",
    "dictionary": "A whole pronouncing dictionary, whose own phones take the place of espeak-ng.",
    "characters": "Use plain letters in place of phonemes.",
    "encoding": "That of text files which are not Unicode, such as cp1251 or shift-jis.",
    "columns": "What a list's columns hold, such as id,speaker,text. A - ignores one.",
    "speakers": "one or apart, where it is unclear whether folders hold one person or several.",
    "textgrids": "A folder of TextGrids to take phones and times from.",
    "splits": "A folder with train.txt, validation.txt or test.txt.",
}


@dataclasses.dataclass(frozen=True)
class CorpusFlags:
    language: str | None = None
    force_language: bool = False
    lexicon: str | None = None
    dictionary: str | None = None
    characters: bool = False
    encoding: str = "auto"
    columns: str | None = None
    speakers: str = "auto"
    textgrids: str | None = None
    splits: str | None = None

    def text(self) -> "TextFlags":
        from jaxtts.data.front_end import TextFlags

        files = path_or_none(self.lexicon), path_or_none(self.dictionary)
        return TextFlags(self.language, self.force_language, self.characters, *files)

    def source(self, corpora: Sequence[str], **more: Any) -> "Source":
        from jaxtts.corpus.hints import Hints
        from jaxtts.data.source import Source

        textgrids, splits = path_or_none(self.textgrids), path_or_none(self.splits)
        hints = Hints.of(self.encoding, self.columns, self.speakers)
        paths = list(map(as_path, corpora))
        return Source(paths, textgrids=textgrids, splits=splits, hints=hints, **more)


def with_corpus_flags(*omitted: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turns a command's `flags: CorpusFlags` into a flag for each field, with its help."""
    fields = inspect.signature(CorpusFlags).parameters
    added = {n: p.replace(kind=p.KEYWORD_ONLY) for n, p in fields.items() if n not in omitted}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_flags(*arguments: str, **given: Any) -> None:
            flags = CorpusFlags(**{name: given.pop(name) for name in added if name in given})
            command(*arguments, flags=flags, **given)

        parameters = list(inspect.signature(command).parameters.values())
        place = [parameter.name for parameter in parameters].index("flags")
        parameters[place : place + 1] = added.values()
        vars(with_flags)["__signature__"] = inspect.Signature(parameters)
        with_flags.__doc__ = inspect.getdoc(command) or ""
        with_flags.__doc__ += "".join(f"\n    {name}: {_HELP[name]}" for name in added)
        return with_flags

    return decorate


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


def check_one(choices: dict[str, str | None]) -> tuple[str, str]:
    """The one flag that was given, and its value."""
    given = [(flag, value) for flag, value in choices.items() if value is not None]
    if len(given) != 1:
        raise InputError(f"Give exactly one of {', '.join(choices)}.")
    return given[0]


def one_text(choices: dict[str, str | None]) -> GivenText:
    flag, value = check_one(choices)
    if flag == "TEXT":
        return GivenText("The text", value)
    if value == "-":
        return GivenText(pipe.NAME, read_stream(sys.stdin.buffer, pipe.NAME))
    return GivenText(value, read_bytes(as_path(value)))
