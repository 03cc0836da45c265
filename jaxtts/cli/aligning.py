"""The command that finds when each word and phone is said."""

import math

from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path
from jaxtts.cli.texts import text_flags
from jaxtts.config import check_positive
from jaxtts.errors import counted


def align(
    corpus: str,
    *,
    out: str,
    model: str | None = None,
    phones: str | None = None,
    minutes: float | None = None,
    language: str | None = None,
    force_language: bool = False,
    lexicon: str | None = None,
    dictionary: str | None = None,
    characters: bool = False,
    encoding: str = "auto",
    columns: str | None = None,
) -> None:
    """Finds when each word and phone is said, and writes TextGrids and a words.csv.

    Args:
        corpus: A folder or list of recordings, or one with a .txt or .lab beside it. Or prepared
            data, which keeps the times for `train`.
        out: The folder for the TextGrids.
        model: A trained aligner, which brings its own language, Toucan's aligner.pt, or default
            for the shipped English one. Without it, one is learned, unless an English corpus is
            too small for that.
        phones: For Toucan's aligner, the release that trained it: v2.0 to v2.5.
        minutes: Stop learning after this long.
        language: An espeak-ng language, such as en-us, de or vi. Without it, the text tells.
        force_language: Read all the text in that language, whatever it seems to be in.
        lexicon: A file with a word and its phonemes on each line, for words that are misread.
        dictionary: A whole pronouncing dictionary, whose own phones take the place of espeak-ng.
        characters: Use plain letters in place of phonemes.
        encoding: That of text files which are not Unicode, such as cp1251 or shift-jis.
        columns: What a list's columns hold, such as id,speaker,text. A - ignores one.
    """
    from jaxtts.corpus.hints import Hints
    from jaxtts.data.source import Source
    from jaxtts.pipeline import align as stage
    from jaxtts.pipeline.models import open_aligner

    if minutes is not None:
        check_positive("--minutes", minutes)
    flags = text_flags(language, force_language, characters, lexicon, dictionary)
    source = Source([as_path(corpus)], hints=Hints.of(encoding, columns))
    deadline = runner.BEGAN + 60 * (minutes or math.inf)
    aligner = open_aligner(model, phones, source.tokenizer)
    source = stage.for_aligner(source, flags, aligner)
    count = stage.align(source, as_path(out), aligner, deadline)
    print(f"{out}: {counted(count, 'TextGrid')}")
