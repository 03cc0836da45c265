"""The command that says what a corpus holds, and what is wrong with it."""

import contextlib
import json as json_format

from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.errors import InputError


def check(
    *corpus: str,
    json: bool = False,
    report: str | None = None,
    language: str = "en-us",
    lexicon: str | None = None,
    characters: bool = False,
    encoding: str = "auto",
    columns: str | None = None,
    speakers: str = "auto",
    textgrids: str | None = None,
) -> None:
    """Says what a corpus holds, and what is wrong with it. It fails only if `prepare` would.

    Args:
        corpus: Folders of recordings, lists of them, or names such as tfds:ljspeech.
        json: Print every clip and problem as JSON.
        report: An HTML page to write, with plots and every problem.
        language: An espeak-ng language, such as en-us, de or vi.
        lexicon: A pronouncing dictionary to use in place of espeak-ng.
        characters: Use plain letters in place of phonemes.
        encoding: That of transcripts which are not Unicode, such as cp1251 or shift-jis.
        columns: What a list's columns hold, such as id,speaker,text. A - ignores one.
        speakers: one or apart, where it is unclear whether folders hold one person or several.
        textgrids: A folder of TextGrids to take phones and times from.
    """
    from jaxtts.corpus.hints import Hints
    from jaxtts.data.check import check_corpus
    from jaxtts.data.source import Source, choose_tokenizer
    from jaxtts.pipeline.check_page import claiming_page, write_check_page

    tokenizer = choose_tokenizer(language, path_or_none(lexicon), characters)
    folders, hints = list(map(as_path, corpus)), Hints.of(encoding, columns, speakers)
    source = Source(folders, tokenizer, path_or_none(textgrids), hints=hints)
    page = path_or_none(report)
    with claiming_page(page) if page else contextlib.nullcontext():
        findings = check_corpus(source)
        if page:
            write_check_page(page, source, findings)
    if json:
        print(json_format.dumps(findings.to_json(), indent=1))
    elif findings.clips or len(findings.problems) > 1:
        print(findings.to_text() + (f"\nReport: {page}" if page else ""))
    if findings.refusal:
        raise InputError(findings.refusal)
