"""Splits text into written words, each with the plain words to say and the pause after it."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from jaxtts.text.cleanup import fold_unicode, without_markup
from jaxtts.text.languages.generic import language_for
from jaxtts.text.languages.rule import SPOKEN_SIGNS, apply_rules
from jaxtts.text.tokens import PUNCTUATION
from jaxtts.text.words import Span, WrittenWord, paragraphs

_SIGNS = "%&@#§¶‰"  # Unicode calls these punctuation, but they stand for words.
_MARKUP = "*_\\•†‡"  # These are no part of a word, but a reader may miss them.
_LONGEST_RUN = 64  # Letters. espeak drops the end of a much longer word.


@dataclass(frozen=True)
class Normalized:
    words: tuple[WrittenWord, ...]
    left_out: tuple[str, ...]  # What has no reading, such as emoji and markup.

    def __str__(self) -> str:
        return " ".join(" ".join(w.plain).lower() + (w.pause or "").strip("<>") for w in self.words)


def normalize(text: str, language: str) -> Normalized:
    left_out: list[str] = []
    words = tuple(written_words(without_markup(text, left_out), language, left_out))
    return Normalized(words, tuple(dict.fromkeys(left_out)))


def written_words(text: str, language: str, left_out: list[str]) -> Iterator[WrittenWord]:
    """The words of a text without markup, with only one paragraph's in memory."""
    words: list[WrittenWord] = []
    for paragraph in paragraphs(text):
        if following := _paragraph(text, paragraph, language, left_out):
            if words:
                pause = words[-1].pause or PUNCTUATION["."]  # A heading ends as a sentence does.
                words[-1] = replace(words[-1], pause=pause, ends_paragraph=True)
            yield from words
            words = following
    yield from words


def _paragraph(text: str, paragraph: Span, code: str, left_out: list[str]) -> list[WrittenWord]:
    language = language_for(code)
    spans = language.word_spans(text, paragraph)
    chunks = {span: word for span in spans if (word := fold_unicode(text[slice(*span)]))}
    if not chunks:
        return []
    readings = apply_rules(list(chunks.values()), language.rules)
    words: list[WrittenWord] = []
    opening = None  # Where a quote or bracket that stands alone began.
    for ((start, end), word), reading in zip(chunks.items(), readings, strict=True):
        plain, tail = _letters(reading, left_out), reading[_core(reading)[1] :]
        bare = word[slice(*_core(word))]
        first, opening = start if opening is None else opening, None
        low, high = _core(text[start:end])
        core = (start + low, start + high) if high > low else (start, end)
        if plain:
            words.append(WrittenWord(bare or word, plain, _pause(tail), (first, end), core))
        elif not words or unicodedata.category(word[0]) in ("Ps", "Pi") and not _pause(tail):
            opening = first
        else:  # A lone dash or a stray full stop belongs to the word before.
            last = words[-1]
            pause = last.pause or _pause(tail.replace("-", "—"))
            if bare[:1].isdecimal():  # German says "12 000" as one word.
                last = replace(last, text=f"{last.text} {bare}", core=(last.core[0], core[1]))
            words[-1] = replace(last, pause=pause, span=(last.span[0], end))
    return words


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in _SIGNS


def _is_outside(character: str) -> bool:
    """Punctuation, or what may hide it, as the emoji does in "Hello!🙂"."""
    kind = unicodedata.category(character)
    return _is_punctuation(character) or kind in ("So", "Sk", "Cc", "Cf", "Zs") and character != "°"


def _core(raw: str) -> Span:
    """Where the word is, inside its punctuation. A number keeps its minus sign or point."""
    start, end = 0, len(raw)
    while end > 0 and _is_outside(raw[end - 1]):
        end -= 1
    while start < end and _is_outside(raw[start]):
        if re.match(r"-[$£€]?\.?\d|\.\d", raw[start : start + 4]):
            break
        start += 1
    return start, end


def _pause(tail: str) -> str | None:
    if not tail:
        return None
    tail = re.sub(r"[—–]|--", ",", tail)
    tail = re.sub(r"(?<!\.)\.(?=[,;:])", "", tail)  # The stop of an unknown abbreviation.
    return next((token for mark, token in PUNCTUATION.items() if mark in tail), None)


def _letters(reading: str, left_out: list[str]) -> tuple[str, ...]:
    """The runs of letters and digits, and signs that no rule read. Any other goes to `left_out`."""
    if reading.isalpha() and len(reading) <= _LONGEST_RUN:
        return (reading,)
    kept = []
    for character in reading:
        if unicodedata.category(character)[0] in "LM" or character in "'0123456789〇":
            kept.append(character)
            continue
        if character in SPOKEN_SIGNS and (character not in "<>" or reading.strip() == character):
            kept += [" ", character, " "]
            continue
        kept.append(" ")
        if character in _MARKUP or not (character.isspace() or _is_punctuation(character)):
            left_out.append(character)
    runs = (run.strip("'") for run in re.findall(rf"\S{{1,{_LONGEST_RUN}}}", "".join(kept)))
    return tuple(run for run in runs if run in SPOKEN_SIGNS or any(map(str.isalnum, run)))
