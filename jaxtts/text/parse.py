"""Parses the markup of a text to speak, whether SSML or plain."""

import re

from jaxtts.text.cleanup import FILLER, without_markup
from jaxtts.text.languages.generic import language_for
from jaxtts.text.markdown import formula_of, without_markdown
from jaxtts.text.marked import POSSESSIVE, MarkedText, SourceText, Style, Substitution, placeholder
from jaxtts.text.ssml import MeanHz, SsmlParser
from jaxtts.text.tokenizer import TextWarnings

_PHONEMES = re.compile(rf"\[\[([^\[\]\n]{{1,500}})\]\]({POSSESSIVE.pattern})?")
_SSML_TAG = re.compile(r"<(?:speak|break|prosody|phoneme|say-as|voice)\b[^<>]{0,200}>")


def parse_markup(
    source: SourceText,
    ssml: bool,
    style: Style,
    language: str,
    warnings: TextWarnings,
    mean_hz: MeanHz,
) -> MarkedText:
    """A plain text may have `[[phonemes]]` and Markdown. HTML and sound tags are left out."""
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
    text, formulas = without_markdown(_PHONEMES.sub(blank, source.text), left_out)
    for start, end in formulas:
        written = source.text[start:end]
        words = language_for(language).maths(formula_of(written))
        substitutions[start] = Substitution(written, (start, end), words)
    text = without_markup(_without_sound_tags(text, left_out), left_out, only_html=True)
    warnings.left_out.update(left_out)
    return MarkedText(text, [(0, style)], [], substitutions)


def _without_sound_tags(text: str, left_out: list[str]) -> str:
    if "[" not in text and "<" not in text:
        return text
    from jaxtts.text.sound_tags import certain_tags

    pieces, done = [], 0
    for tag in certain_tags(text):
        left_out.append(tag[0])
        pieces += [text[done : tag.start()], FILLER * len(tag[0])]
        done = tag.end()
    return "".join([*pieces, text[done:]])
