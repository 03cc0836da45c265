"""The command that finds when each word and phone is said."""

import math

from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.config import check_positive
from jaxtts.errors import counted


def align(
    corpus: str,
    *,
    out: str,
    model: str | None = None,
    phones: str | None = None,
    minutes: float | None = None,
    language: str = "en-us",
    lexicon: str | None = None,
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
        language: An espeak-ng language, such as en-us, de or vi.
        lexicon: A pronouncing dictionary to use in place of espeak-ng.
        characters: Use plain letters in place of phonemes.
        encoding: That of transcripts which are not Unicode, such as cp1251 or shift-jis.
        columns: What a list's columns hold, such as id,speaker,text. A - ignores one.
    """
    from jaxtts.corpus.hints import Hints
    from jaxtts.data.source import Source, choose_tokenizer
    from jaxtts.pipeline import align as stage
    from jaxtts.pipeline.models import open_aligner

    if minutes is not None:
        check_positive("--minutes", minutes)
    tokenizer = choose_tokenizer(language, path_or_none(lexicon), characters)
    source = Source([as_path(corpus)], tokenizer, hints=Hints.of(encoding, columns))
    deadline = runner.BEGAN + 60 * (minutes or math.inf)
    aligner = open_aligner(model, phones, tokenizer)
    count = stage.align(source, as_path(out), aligner, deadline)
    print(f"{out}: {counted(count, 'TextGrid')}")
