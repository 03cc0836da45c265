"""The command that says what a corpus holds, and what is wrong with it."""

import contextlib
import json as json_format

from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.cli.texts import text_flags
from jaxtts.errors import InputError


def check(
    *corpus: str,
    json: bool = False,
    report: str | None = None,
    language: str | None = None,
    force_language: bool = False,
    lexicon: str | None = None,
    dictionary: str | None = None,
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
        language: An espeak-ng language, such as en-us, de or vi. Without it, the text tells.
        force_language: Read all the text in that language, whatever it seems to be in.
        lexicon: A file with a word and its phonemes on each line, for words that are misread.
        dictionary: A whole pronouncing dictionary, whose own phones take the place of espeak-ng.
        characters: Use plain letters in place of phonemes.
        encoding: That of text files which are not Unicode, such as cp1251 or shift-jis.
        columns: What a list's columns hold, such as id,speaker,text. A - ignores one.
        speakers: one or apart, where it is unclear whether folders hold one person or several.
        textgrids: A folder of TextGrids to take phones and times from.
    """
    from jaxtts.check.corpus import check_corpus
    from jaxtts.check.report import claiming_page, write_check_page
    from jaxtts.corpus.hints import Hints
    from jaxtts.data.source import Source

    flags = text_flags(language, force_language, characters, lexicon, dictionary)
    folders, hints = list(map(as_path, corpus)), Hints.of(encoding, columns, speakers)
    source = Source(folders, textgrids=path_or_none(textgrids), hints=hints)
    page = path_or_none(report)
    with claiming_page(page) if page else contextlib.nullcontext():
        findings = check_corpus(source, flags)
        if page:
            write_check_page(page, source, findings)
    if json:
        print(json_format.dumps(findings.to_json(), indent=1))
    elif findings.clips or len(findings.problems) > 1:
        print(findings.to_text() + (f"\nReport: {page}" if page else ""))
    if findings.refusal:
        raise InputError(findings.refusal)
