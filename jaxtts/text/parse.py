"""Parses the markup of a text to speak, whether SSML or plain."""

import dataclasses
import re

from jaxtts.text.cleanup import without_markup
from jaxtts.text.espeak import readable
from jaxtts.text.marked import POSSESSIVE, MarkedText, SourceText, Style, Substitution, placeholder
from jaxtts.text.normalize import Normalized
from jaxtts.text.ssml import SsmlParser
from jaxtts.text.tokenizer import TextWarnings

_PHONEMES = re.compile(rf"\[\[([^\[\]\n]{{1,500}})\]\]({POSSESSIVE.pattern})?")
_SSML_TAG = re.compile(r"<(?:speak|break|prosody|phoneme|say-as)\b[^<>]{0,200}>")
_TYPICAL_HZ = 180.0  # For a pitch in Hz, where there is no voice.


def parse_markup(
    source: SourceText,
    ssml: bool,
    style: Style,
    language: str,
    warnings: TextWarnings,
    mean_hz: float | None,
) -> MarkedText:
    """The only markup of a plain text is `[[phonemes]]`, and HTML, which is left out."""
    if ssml:
        return SsmlParser(source, style, language, mean_hz).parse()
    if tag := _SSML_TAG.search(source.text):
        warnings.ignored_tag = warnings.ignored_tag or tag[0]
    substitutions: dict[int, Substitution] = {}

    def blank(match: re.Match[str]) -> str:
        substitutions[match.start()] = Substitution(
            match[0], match.span(), "", match[1], match.start(1), is_possessive=bool(match[2])
        )
        return placeholder("", len(match[0]))

    left_out: list[str] = []
    text = without_markup(_PHONEMES.sub(blank, source.text), left_out, only_html=True)
    warnings.left_out.update(left_out)
    return MarkedText(text, [(0, style)], [], substitutions)


def normalize_source(source: SourceText, language: str, ssml: bool, warnings: TextWarnings) -> str:
    """The words that would be said for a text. Phonemes are shown in double brackets."""
    left_out: list[str] = []
    words = []
    text = parse_markup(source, ssml, Style(), language, warnings, _TYPICAL_HZ)
    for marked in text.marked_words(language, left_out):
        warnings.check_digits([marked.word], language)
        word = readable(marked.word, language, warnings.left_out)
        if marked.substitution and (phonemes := marked.substitution.phonemes):
            word = dataclasses.replace(word, plain=(f"[[{phonemes}]]",))
        words.append(word)
    warnings.left_out.update(left_out)
    return str(Normalized(tuple(word for word in words if word.plain), ()))
