"""Chooses the language in which a corpus or a book is read, or says which flag to add."""

import logging
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.io.textfile import check_length, decode, encoding_for, read_bytes
from jaxtts.text import espeak
from jaxtts.text.detection import DetectedLanguages

_log = logging.getLogger(__name__)

ENGLISH = "en-us"
UNKNOWN = "und"  # ISO 639's code for it. It has no rules for numbers.

_MAIN_SHARE, _MINOR_SHARE = 0.2, 0.1  # Of the sentences. With less, a language counts as absent.
_ACCENT_HINTS = {  # Text cannot tell them apart.
    "es": " For Latin America, add --language es-419.",
    "pt": " For Brazil, add --language pt-br.",
}


def detect_language(survey: DetectedLanguages, presumed: str = ENGLISH) -> str:
    """The language of texts for which none was given. It is `presumed` if they may be in that."""
    fits, needs_espeak = survey.fits(presumed), survey.needs_espeak
    main = presumed if fits else survey.best
    others = survey.other_languages(main)
    if survey.share(main) >= _MAIN_SHARE and max(others.values(), default=0) >= _MAIN_SHARE:
        raise InputError(
            f"The text is in several languages: {named([main, *list(others)[:2]], 'and')}. A "
            f"voice reads one. Add its code, as in --language {main}, to use only that one."
        )
    if fits:
        _log.info("Reading the text as %s.", _label(survey, presumed))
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
    _log.info("The text is in %s.%s", _label(survey, language), _ACCENT_HINTS.get(main, ""))
    return language


def check_language(survey: DetectedLanguages, language: str, origin: str = "--language is") -> None:
    """Refuses a language that the texts are plainly not in. `origin` says where it came from.

    For a language that espeak lacks, any other may stand in.
    """
    best = survey.best
    is_wrong = survey.share(language) < _MINOR_SHARE and survey.contradicts(language)
    if is_wrong and (not survey.needs_espeak or espeak.language_name(best)):
        raise InputError(
            f"{origin} {_label(survey, language)}, but the text is in {_label(survey, best)}. Use "
            f"--language {best}, or add --force_language to read it as {language} all the same."
        )


def check_inherited(survey: DetectedLanguages, language: str, origin: str) -> None:
    """As `check_language`, but English may be only a default, so it cannot be a stand-in."""
    check_language(survey, language, origin)
    if language == ENGLISH and not survey.fits(language) and survey.share(language) < _MINOR_SHARE:
        raise InputError(
            f"{origin} English, but the text may be in {named(survey.candidates)}. Name its "
            "language with --language, or add --force_language to read it as English."
        )


def excluded_languages(survey: DetectedLanguages, language: str) -> list[str]:
    """The other languages, whose clips are left out. None if `language` is only a stand-in."""
    return list(survey.other_languages(language)) if survey.share(language) >= _MINOR_SHARE else []


def read_book(
    path: Path,
    language: str | None,
    encoding: str,
    is_forced: bool = False,
    spoken: Callable[[str], str] = str,
) -> tuple[str, str]:
    """A long text's language, as espeak calls it, and the text. `spoken` gives its words."""
    language = espeak.language_code(language) if language else None
    raw = read_bytes(path)
    text = decode(raw, str(path), encoding_for(encoding, language))
    check_length(text, path)
    survey = DetectedLanguages(re.split(r"(?<=[.?!])\s+|(?<=[。।])|\n\n", spoken(text)))
    if not language:
        language = detect_language(survey)
        return language, decode(raw, str(path), encoding_for(encoding, language))
    if not is_forced:
        check_language(survey, language)
    return language, text


def _label(survey: DetectedLanguages, code: str) -> str:
    return named([code]) if survey.needs_espeak else repr(code)


def named(codes: Iterable[str], conjunction: str = "or") -> str:
    names = {code: espeak.language_name(code) for code in codes}
    labels = (f"{name} ({code})" if name else code for code, name in names.items())
    return f" {conjunction} ".join(labels)
