"""Reads the part of the W3C's Speech Synthesis Markup Language that a voice can obey."""

import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple
from xml.parsers import expat

from jaxtts.errors import InputError, suggest
from jaxtts.text.cleanup import FILLER
from jaxtts.text.languages.generic import language_for
from jaxtts.text.marked import (
    LONGEST_PAUSE,
    POSSESSIVE,
    Bookmark,
    Break,
    MarkedText,
    SourceText,
    Style,
    Substitution,
    placeholder,
)
from jaxtts.text.normalize import written_words
from jaxtts.text.say_as import say_as

# Each tag's attributes. A tag in `_SUBSTITUTING` or `_NAMING` needs its first one.
_TAGS = {
    "speak": ["version"],
    "p": [],
    "s": [],
    "break": ["time", "strength"],
    "prosody": ["rate", "pitch", "range", "volume"],
    "emphasis": ["level"],
    "phoneme": ["ph", "alphabet"],
    "say-as": ["interpret-as", "format", "detail"],
    "sub": ["alias"],
    "voice": ["name"],
    "mark": ["name"],
}
_SUBSTITUTING = "phoneme", "say-as", "sub"
_NAMING = "voice", "mark"
_EMPTY = "break", "mark"
_ALPHABETS = "ipa", "arpabet", "cmu-arpabet"
_STRENGTHS = {"none": 0, "x-weak": 0.1, "weak": 0.2, "medium": 0.4, "strong": 0.7, "x-strong": 1.2}
_NAMED = {  # Each is measured from the default, as are `medium` and `default` themselves.
    "rate": {"x-slow": "60%", "slow": "80%", "fast": "125%", "x-fast": "160%"},
    "pitch": {"x-low": "-4st", "low": "-2st", "high": "+2st", "x-high": "+4st"},
    "range": {"x-low": "30%", "low": "60%", "high": "140%", "x-high": "180%"},
    "volume": {"silent": "0%", "x-soft": "-12dB", "soft": "-6dB", "loud": "+3dB", "x-loud": "+6dB"},
}
_EMPHASES = {"strong": 1.6, "moderate": 1.0, "none": 0.0, "reduced": -0.8}  # Times the next line's.
_EMPHASIS = Style(speed=0.85, pitch=2.5, pitch_range=1.2, volume=1.3)
_MAX_DEPTH = 100  # Tags inside each other.
_MOST_SILENT_HOURS = 12  # In all of a text's breaks.
_AMOUNT = re.compile(r"([-+]?)(\d{1,6}(?:\.\d*)?|\.\d+) ?([a-z%]*)")
_CHANGE = re.compile(r"[-+].*|[\d. ]+(db|st)")
_PROLOG = re.compile(r"\A\ufeff?\s*(?:<\?xml[^<>]*>\s*)?(?:<!DOCTYPE[^<>\[]*>)?")
_UNFINISHED = re.compile(r'(?:<(?:[^<>"]|"[^"<]*")*+(?:"[^"<]*)?|&[#\w]*)\Z')
_PH_ATTRIBUTE = re.compile(r"""\sph\s*=\s*["']""")
_STRAY_END = "this closes no open tag. Take it out."
_ROOT = b"<text>", b"</text>"  # So that `<speak>` may be left out.


# A speaker's usual pitch, if it is known. It raises an `InputError` if there is no such speaker.
MeanHz = Callable[[str | None], float | None]


class _Element(NamedTuple):
    tag: str
    at: int
    attributes: Mapping[str, str]
    style: Style
    speaker: str | None


class SsmlParser:
    """`style` is the default for `<prosody>`."""

    def __init__(self, source: SourceText, style: Style, language: str, mean_hz: MeanHz) -> None:
        self._source, self._language, self._mean_hz = source, language, mean_hz
        text = _PROLOG.sub(lambda prolog: " " * len(prolog[0]), source.text)
        self._bytes = text.encode(errors="surrogatepass")
        self._parser = expat.ParserCreate("utf-8")
        self._position = 0, 0  # In bytes, and in characters.
        self._text = [FILLER] * len(text)
        self._marked = MarkedText("", [(0, style)], [], {})
        self._open: list[_Element] = []
        self._text_from = 0  # Text before this belongs to a substitution.
        self._silence = 0.0  # Of the breaks since the last word.
        self._total_silence = 0.0
        self._last_word = -1  # A place in it.
        self._settled_marks = 0  # The count of those that a word or a break has followed.

    def parse(self) -> MarkedText:
        parser = self._parser
        parser.Parse(_ROOT[0])
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        try:
            parser.Parse(self._bytes)
            parser.EndElementHandler = None
            parser.Parse(_ROOT[1], True)
        except expat.ExpatError as error:
            raise self._syntax_error(error.code) from None
        self._marked.text = "".join(self._text)
        self._settle_marks(on_last_word=True)
        return self._marked

    def _offset(self) -> int:
        """The character that the parser has reached. The parser itself counts bytes."""
        now = min(max(self._parser.CurrentByteIndex - len(_ROOT[0]), 0), len(self._bytes))
        before, characters = self._position
        self._position = now, characters + len(self._bytes[before:now].decode(errors="ignore"))
        return self._position[1]

    def _syntax_error(self, code: int) -> InputError:
        at, cause = self._offset(), expat.ErrorString(code)
        if cause != expat.errors.XML_ERROR_TAG_MISMATCH:
            # The parser stops where it can go no further, and the mistake is where that part began.
            if unfinished := _UNFINISHED.search(self._source.text, max(at - 500, 0), at):
                at = unfinished.start()
            cure = "Check its quotes and brackets, and write & as &amp; and < as &lt;."
            return self._source.fault(at, f"the SSML is broken: {cause}. {cure}")
        if not self._open:
            return self._source.fault(max(at - 2, 0), _STRAY_END)
        tag, at = self._open[-1][:2]
        cure = f"Write <{tag}/>." if tag in _EMPTY else f"Add </{tag}>."
        return self._source.fault(at, f"<{tag}> is not closed in its turn. {cure}")

    def _characters(self, data: str) -> None:
        at = self._offset()
        first = max(at, self._text_from)
        self._text[first : at + len(data)] = data[first - at :]
        if any(map(str.isalnum, data)):
            if self._open and (tag := self._open[-1].tag) in _EMPTY:
                raise self._source.fault(at, f"<{tag}> can hold no text. Write <{tag}/>.")
            self._note_word(at + len(data.rstrip()) - 1)

    def _note_word(self, at: int) -> None:
        self._settle_marks(on_last_word=False)
        self._silence, self._last_word = 0.0, at

    def _settle_marks(self, on_last_word: bool) -> None:
        marks, first = self._marked.bookmarks, self._settled_marks
        if on_last_word:
            marks[first:] = [Bookmark(self._last_word, mark.name, True) for mark in marks[first:]]
        self._settled_marks = len(marks)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        at, style = self._offset(), self._marked.styles[-1][1]
        speaker = self._marked.speakers[-1][1]
        self._open.append(_Element(tag, at, attributes, style, speaker))
        try:
            self._check(tag, attributes)
            if tag == "prosody":
                default, mean_hz = self._marked.styles[0][1], self._mean_hz(speaker)
                inner = _prosody_style(style, default, attributes, mean_hz)
                self._marked.styles.append((at, inner))
            elif tag == "voice":
                self._mean_hz(attributes["name"])
                self._marked.speakers.append((at, attributes["name"]))
            elif tag == "mark":
                self._marked.bookmarks.append(Bookmark(at, attributes["name"]))
            elif tag == "emphasis":
                self._marked.styles.append((at, _emphasized(style, attributes)))
            elif tag == "break":
                self._add_break(at, attributes)
        except InputError as error:
            raise self._source.fault(at, str(error)) from None
        self._separate_words(tag, at)

    def _end(self, tag: str) -> None:
        text, end = self._source.text, self._offset()
        if not self._open:
            raise self._source.fault(end, _STRAY_END)
        element = self._open.pop()
        is_empty = text.endswith("/>", 0, end) and not text.startswith(f"</{tag}", end)
        if tag in ("prosody", "emphasis"):
            self._marked.styles.append((end, element.style))
        elif tag == "voice":
            self._marked.speakers.append((end, element.speaker))
        elif tag in _SUBSTITUTING:
            self._substitute(element, end if is_empty else text.index(">", end) + 1)
        if not is_empty and tag != "break":
            self._separate_words(tag, end)

    def _check(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag not in _TAGS:
            raise InputError(f"there is no tag <{tag}>. {suggest(tag, _TAGS)}")
        if len(self._open) > _MAX_DEPTH:
            raise InputError(f"tags may be {_MAX_DEPTH} deep at most. Close some before this one.")
        if len(self._open) > 1 and (outer := self._open[-2].tag) in (*_SUBSTITUTING, *_EMPTY):
            raise InputError(f"<{outer}> can hold no other tag. Put <{tag}> outside it.")
        for name in attributes:
            if name not in _TAGS[tag] and not name.startswith(("xml", "xsi:")):
                cure = suggest(name, _TAGS[tag]) if _TAGS[tag] else "Take it out."
                raise InputError(f"<{tag}> has no attribute {name}. {cure}")
        if tag in (*_SUBSTITUTING, *_NAMING) and not attributes.get(_TAGS[tag][0], "").strip():
            raise InputError(f'<{tag}> needs {_TAGS[tag][0]}="…". Add it.')
        if (alphabet := attributes.get("alphabet", "ipa").lower()) not in _ALPHABETS:
            raise InputError(f"there is no alphabet {alphabet!r}. {suggest(alphabet, _ALPHABETS)}")

    def _separate_words(self, tag: str, at: int) -> None:
        """Called at both ends of an element."""
        if tag in ("speak", "p", "s", "break", "voice"):
            self._text[at] = "\u2029" if tag == "p" else " "
        if tag in ("p", "s"):
            self._marked.breaks.append(Break(at, None))

    def _add_break(self, at: int, attributes: Mapping[str, str]) -> None:
        if (strength := attributes.get("strength", "medium")) not in _STRENGTHS:
            raise InputError(f"there is no strength {strength!r}. {suggest(strength, _STRENGTHS)}")
        seconds = float(_STRENGTHS[strength])
        if (time := attributes.get("time")) is not None:
            match = _AMOUNT.fullmatch(time.strip().lower())
            if not match or match[1] == "-" or match[3] not in ("s", "ms"):
                raise InputError(f"the time {time[:40]!r} is no length. Write it as 500ms or 2s.")
            seconds = float(match[2]) / (1000 if match[3] == "ms" else 1)
        self._silence += seconds
        if self._silence > LONGEST_PAUSE:
            raise InputError(f"this pause is too long. The limit is {LONGEST_PAUSE:.0f} seconds.")
        self._total_silence += seconds
        if self._total_silence > 3600 * _MOST_SILENT_HOURS:
            raise InputError(
                f"the breaks up to here pass the limit of {_MOST_SILENT_HOURS} hours in all. "
                "Shorten them, or speak the text in parts."
            )
        self._marked.breaks.append(Break(at, seconds))
        self._settle_marks(on_last_word=True)

    def _substitute(self, element: _Element, end: int) -> None:
        tag, start, attributes, *_ = element
        inside = [at for at in range(start, end) if self._text[at].strip() not in ("", FILLER)]
        span = (inside[0], inside[-1] + 1) if inside else (start, end)
        written = " ".join("".join(self._text[slice(*span)]).replace(FILLER, "").split())
        words, phonemes = attributes.get("alias", ""), attributes.get("ph", "")
        try:
            if tag == "say-as":
                words = say_as(written, attributes, language_for(self._language))
            if not phonemes and not next(written_words(words, self._language, []), None):
                raise InputError(f"<{tag}> has nothing to say. Give it words.")
        except InputError as error:
            raise self._source.fault(start, str(error)) from None
        shown = written or words or phonemes
        ph = _PH_ATTRIBUTE.search(self._source.text, start, end)
        if suffix := POSSESSIVE.match(self._source.text, end):
            shown, span = shown + suffix[0], (span[0], suffix.end())
            self._text_from = suffix.end()
        self._marked.substitutions[start] = Substitution(
            shown, span, words, phonemes, ph.end() if ph else 0, is_possessive=bool(suffix)
        )
        self._note_word(end - 1)
        self._text[start:end] = placeholder(written, end - start)


def _prosody_style(
    current: Style, default: Style, attributes: Mapping[str, str], mean_hz: float | None
) -> Style:
    values = []
    for name, outer, initial in zip(_TAGS["prosody"], current, default, strict=True):
        value = attributes.get(name, "+0%").strip()
        # As in SSML 1.1, only a change builds on the tags around it.
        base = outer if _CHANGE.fullmatch(value.lower()) else initial
        if name == "pitch":
            factor = _factor(name, value, mean_hz * 2 ** (base / 12) if mean_hz else None)
            values.append(base + (12 * math.log2(factor) if factor > 0 else -math.inf))
        else:
            values.append(base * _factor(name, value, None))
    style = Style(*(round(value, 9) for value in values))  # Or -12st would be just out of range.
    if fault := style.fault():
        raise InputError(f"here the {fault}")
    return style


def _emphasized(style: Style, attributes: Mapping[str, str]) -> Style:
    """Slower, higher and louder, as far as the limits allow."""
    if (level := attributes.get("level", "moderate")) not in _EMPHASES:
        raise InputError(f"there is no level {level!r}. {suggest(level, _EMPHASES)}")
    pairs, amount = zip(style, _EMPHASIS, strict=True), _EMPHASES[level]
    changed = Style(*(outer * factor**amount for outer, factor in pairs))
    return changed._replace(pitch=style.pitch + amount * _EMPHASIS.pitch).limited()


def _factor(name: str, value: str, hz: float | None) -> float:
    """What an attribute of `<prosody>` multiplies its quantity by. A sign marks a change."""
    if value in ("default", "medium"):
        return 1.0
    match = _AMOUNT.fullmatch(_NAMED[name].get(value, value).lower())
    sign, number, unit = (match[1], float(match[1] + match[2]), match[3]) if match else ("", 0, "?")
    if unit == "%":
        return number / 100 + bool(sign)
    if unit == "" and not sign and name in ("rate", "range"):
        return number
    if (name, unit) in (("volume", "db"), ("pitch", "st")):
        return (10**0.05 if unit == "db" else 2 ** (1 / 12)) ** min(number, 1000)
    if (name, unit) == ("pitch", "hz") and hz:
        return number / hz + bool(sign)
    choices = ", ".join(f"{word} ({amount})" for word, amount in _NAMED[name].items())
    raise InputError(f"the {name} cannot be {value[:40]!r}. Write it as in: {choices}.")
