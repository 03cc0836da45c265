"""The command that finds when each word and phone is said."""

import math

from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path
from jaxtts.cli.flags import CorpusFlags, with_corpus_flags
from jaxtts.config import check_positive
from jaxtts.errors import counted


@with_corpus_flags("speakers", "textgrids", "splits")
def align(
    corpus: str,
    *,
    out: str,
    model: str | None = None,
    phones: str | None = None,
    minutes: float | None = None,
    flags: CorpusFlags,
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
    """
    from jaxtts.pipeline import align as stage
    from jaxtts.pipeline.models import open_aligner

    if minutes is not None:
        check_positive("--minutes", minutes)
    text_flags, source = flags.text(), flags.source([corpus])
    deadline = runner.BEGAN + 60 * (minutes or math.inf)
    aligner = open_aligner(model, phones, source.tokenizer)
    source = stage.for_aligner(source, text_flags, aligner)
    count = stage.align(source, as_path(out), aligner, deadline)
    print(f"{out}: {counted(count, 'TextGrid')}")
