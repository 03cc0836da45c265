"""A text to speak, as SSML or plain, and the words that would be said for it."""

import dataclasses
import re

from jaxtts.text.alphabets import readable
from jaxtts.text.marked import Marked, SourceText, Style, plain_marked
from jaxtts.text.normalize import Normalized
from jaxtts.text.ssml import ssml_marked
from jaxtts.text.tokenizer import Notes

_SSML_TAG = re.compile(r"<(?:speak|break|prosody|phoneme|say-as)\b[^<>]{0,200}>")
_ANY_HZ = 180.0


def marked_of(
    source: SourceText,
    ssml: bool,
    style: Style,
    language: str,
    notes: Notes,
    usual_hz: float | None,
) -> Marked:
    if ssml:
        return ssml_marked(source, style, language, usual_hz)
    if found := _SSML_TAG.search(source.text):
        notes.unobeyed_tag = notes.unobeyed_tag or found[0]
    left_out: list[str] = []
    marked = plain_marked(source, style, left_out)
    notes.left_out.update(left_out)
    return marked


def spoken_line(source: SourceText, language: str, ssml: bool, notes: Notes) -> str:
    """Phonemes are shown in double brackets."""
    left_out: list[str] = []
    words = []
    for cue in marked_of(source, ssml, Style(), language, notes, _ANY_HZ).cues(language, left_out):
        notes.check_digits([cue.word], language)
        word = readable(cue.word, language, notes.left_out)
        if cue.swap and cue.swap.phonemes:
            word = dataclasses.replace(word, plain=(f"[[{cue.swap.phonemes}]]",))
        words += [word] if word.plain else []
    notes.left_out.update(left_out)
    return str(Normalized(tuple(words), ()))
