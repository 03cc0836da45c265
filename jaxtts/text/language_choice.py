"""Settles the language in which a corpus or a book is read, or says what to type."""

import logging
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.io.codepages import encoding_for
from jaxtts.io.textfile import check_length, decode, read_bytes
from jaxtts.text import espeak
from jaxtts.text.detection import Survey

_log = logging.getLogger(__name__)

ENGLISH = "en-us"
UNKNOWN = "und"  # ISO 639's code for it. It has no rules for numbers.

_MUCH = 0.2  # A share of the sentences that makes a language one of the corpus's own.
_ACCENTS = {  # Text does not tell them apart.
    "es": " For Latin America, add --language es-419.",
    "pt": " For Brazil, add --language pt-br.",
}


def told_language(survey: Survey, presumed: str = ENGLISH) -> str:
    """The language of texts for which none was given. It is `presumed` if they may be in that."""
    fits, needs_espeak = survey.fits(presumed), survey.needs_espeak
    main = presumed if fits else survey.best
    others = survey.others(main)
    if survey.share(main) >= _MUCH and max(others.values(), default=0) >= _MUCH:
        raise InputError(
            f"The text is in several languages: {named([main, *list(others)[:2]], 'and')}. A "
            f"voice reads one. Add its code, as in --language {main}, to use only that one."
        )
    if fits:
        _log.info("Reading the text as %s.", _named(survey, presumed))
        return presumed
    if not needs_espeak and not survey.is_sure:
        _log.info("The language of the text is unclear. For its numbers, add --language.")
        return UNKNOWN
    if not survey.is_sure:
        example = next(filter(espeak.language_name, survey.candidates), "de")
        raise InputError(
            f"The language of the text is unclear. It may be {named(survey.candidates)}. Add its "
            f"code, as in --language {example}, or --characters if espeak-ng lacks it."
        )
    if needs_espeak and not espeak.language_name(main):
        raise InputError(
            f"The text seems to be in the language {main!r}, which espeak-ng lacks. Add "
            "--characters to read it by its letters, or name a similar language with --language."
        )
    language = espeak.language_code(main) if needs_espeak else main
    _log.info("The text is in %s.%s", _named(survey, language), _ACCENTS.get(main, ""))
    return language


def check_language(survey: Survey, language: str, origin: str = "--language is") -> None:
    """Refuses a language that the texts are plainly not in. `origin` says where it came from.

    For a language that espeak lacks, any other may stand in.
    """
    found = survey.best
    is_absent = survey.share(language) < _MUCH / 2
    if not (is_absent and survey.contradicts(language)):
        return
    if not survey.needs_espeak or espeak.language_name(found):
        raise InputError(
            f"{origin} {_named(survey, language)}, but the text is in {_named(survey, found)}. Use "
            f"--language {found}, or add --force_language to read it as {language} all the same."
        )


def check_inherited(survey: Survey, language: str, origin: str) -> None:
    """English may have been nobody's choice, so it stands in for no other language."""
    check_language(survey, language, origin)
    if language == ENGLISH and not survey.fits(language) and survey.share(language) < _MUCH / 2:
        raise InputError(
            f"{origin} English, but the text may be in {named(survey.candidates)}. Name its "
            "language with --language, or add --force_language to read it as English."
        )


def languages_beside(survey: Survey, language: str) -> list[str]:
    """Those of the clips to leave out. If it only stands in for the corpus's own, there is none."""
    return list(survey.others(language)) if survey.share(language) >= _MUCH / 2 else []


def read_book(
    path: Path,
    language: str | None,
    encoding: str,
    is_forced: bool = False,
    said: Callable[[str], str] = str,
) -> tuple[str, str]:
    """A long text's language, as espeak calls it, and the text. `said` gives its words."""
    language, raw = language and espeak.language_code(language), read_bytes(path)
    text = decode(raw, str(path), encoding_for(encoding, language))
    check_length(text, path)
    survey = Survey(re.split(r"(?<=[.?!])\s+|(?<=[。।])|\n\n", said(text)))
    if not language:
        language = told_language(survey)
        return language, decode(raw, str(path), encoding_for(encoding, language))
    if not is_forced:
        check_language(survey, language)
    return language, text


def _named(survey: Survey, code: str) -> str:
    return named([code]) if survey.needs_espeak else repr(code)


def named(codes: Iterable[str], conjunction: str = "or") -> str:
    names = {code: espeak.language_name(code) for code in codes}
    return f" {conjunction} ".join(
        f"{name} ({code})" if name else code for code, name in names.items()
    )
