"""Reads the part of the W3C's Speech Synthesis Markup Language that a voice can obey."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.parsers import expat

from jaxtts.errors import InputError, suggest
from jaxtts.text.marked import (
    LONGEST_PAUSE,
    POSSESSIVE,
    Break,
    Marked,
    SourceText,
    Style,
    Substitution,
    blank_for,
)
from jaxtts.text.markup import FILLER
from jaxtts.text.normalize import written_words
from jaxtts.text.say_as import said_as

# Each tag's attributes. It needs the first one, if it is among `_SWAPS`.
_TAGS = {
    "speak": ["version"],
    "p": [],
    "s": [],
    "break": ["time", "strength"],
    "prosody": ["rate", "pitch", "range", "volume"],
    "phoneme": ["ph", "alphabet"],
    "say-as": ["interpret-as", "format", "detail"],
    "sub": ["alias"],
}
_SWAPS = "phoneme", "say-as", "sub"
_ALPHABETS = "ipa", "arpabet", "cmu-arpabet"
_STRENGTHS = {"none": 0, "x-weak": 0.1, "weak": 0.2, "medium": 0.4, "strong": 0.7, "x-strong": 1.2}
_NAMED = {  # Each is measured from the default, as are `medium` and `default` themselves.
    "rate": {"x-slow": "60%", "slow": "80%", "fast": "125%", "x-fast": "160%"},
    "pitch": {"x-low": "-4st", "low": "-2st", "high": "+2st", "x-high": "+4st"},
    "range": {"x-low": "30%", "low": "60%", "high": "140%", "x-high": "180%"},
    "volume": {"silent": "0%", "x-soft": "-12dB", "soft": "-6dB", "loud": "+3dB", "x-loud": "+6dB"},
}
_DEEPEST = 100  # Tags inside each other.
_MOST_SILENT_HOURS = 12  # In all of a text's breaks.
_AMOUNT = re.compile(r"([-+]?)(\d{1,6}(?:\.\d*)?|\.\d+) ?([a-z%]*)")
_CHANGE = re.compile(r"[-+].*|[\d. ]+(db|st)")
_PROLOG = re.compile(r"\A\ufeff?\s*(?:<\?xml[^<>]*>\s*)?(?:<!DOCTYPE[^<>\[]*>)?")
_UNFINISHED = re.compile(r'(?:<(?:[^<>"]|"[^"<]*")*+(?:"[^"<]*)?|&[#\w]*)\Z')
_ROOT = b"<text>", b"</text>"  # So that `<speak>` may be left out.


class _Open(NamedTuple):
    tag: str
    at: int
    attributes: Mapping[str, str]
    style: Style


def ssml_marked(source: SourceText, style: Style, language: str, usual_hz: float | None) -> Marked:
    """`style` is the default for `<prosody>`. Pitch in Hz needs the voice's usual one."""
    return _Reader(source, style, language, usual_hz).read()


class _Reader:
    def __init__(
        self, source: SourceText, style: Style, language: str, usual_hz: float | None
    ) -> None:
        self._typed, self._language, self._usual_hz = source, language, usual_hz
        text = _PROLOG.sub(lambda prolog: " " * len(prolog[0]), source.text)
        self._bytes = text.encode(errors="surrogatepass")
        self._parser = expat.ParserCreate("utf-8")
        self._seen = 0, 0  # In bytes, and in characters.
        self._letters = [FILLER] * len(text)
        self._marked = Marked("", [(0, style)])
        self._open: list[_Open] = []
        self._taken = 0  # Text before this belongs to a swap.
        self._silence = 0.0  # Of the breaks since the last word.
        self._all_silence = 0.0

    def read(self) -> Marked:
        parser = self._parser
        parser.Parse(_ROOT[0])
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        try:
            parser.Parse(self._bytes)
            parser.EndElementHandler = None
            parser.Parse(_ROOT[1], True)
        except expat.ExpatError as error:
            raise self._broken(error.code) from None
        self._marked.text = "".join(self._letters)
        return self._marked

    def _place(self) -> int:
        """The character that the parser is at. It counts bytes."""
        now = min(max(self._parser.CurrentByteIndex - len(_ROOT[0]), 0), len(self._bytes))
        before, characters = self._seen
        self._seen = now, characters + len(self._bytes[before:now].decode(errors="ignore"))
        return self._seen[1]

    def _broken(self, code: int) -> InputError:
        at, cause = self._place(), expat.ErrorString(code)
        if cause != expat.errors.XML_ERROR_TAG_MISMATCH:
            # The parser stops where it can go no further, and the slip is where that part began.
            if begun := _UNFINISHED.search(self._typed.text, max(at - 500, 0), at):
                at = begun.start()
            cure = "Check its quotes and brackets, and write & as &amp; and < as &lt;."
            return self._typed.fault(at, f"the SSML is broken: {cause}. {cure}")
        if not self._open:
            return self._typed.fault(max(at - 2, 0), "this closes no open tag. Take it out.")
        tag, at = self._open[-1][:2]
        cure = f"Write <{tag}/>." if tag == "break" else f"Add </{tag}>."
        return self._typed.fault(at, f"<{tag}> is not closed in its turn. {cure}")

    def _characters(self, data: str) -> None:
        at = self._place()
        first = max(at, self._taken)
        self._letters[first : at + len(data)] = data[first - at :]
        if any(map(str.isalnum, data)):
            if self._open and self._open[-1].tag == "break":
                raise self._typed.fault(at, "<break> can hold no text. Write <break/>.")
            self._silence = 0.0

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        at, style = self._place(), self._marked.styles[-1][1]
        self._open.append(_Open(tag, at, attributes, style))
        try:
            self._check(tag, attributes)
            if tag == "prosody":
                inner = _styled(style, self._marked.styles[0][1], attributes, self._usual_hz)
                self._marked.styles.append((at, inner))
            elif tag == "break":
                self._add_break(at, attributes)
        except InputError as error:
            raise self._typed.fault(at, str(error)) from None
        self._part(tag, at)

    def _end(self, tag: str) -> None:
        end = self._place()
        if not self._open:
            raise self._typed.fault(end, "this closes no open tag. Take it out.")
        opened = self._open.pop()
        is_empty = self._typed.text.endswith("/>", 0, end) and not self._typed.text.startswith(
            f"</{tag}", end
        )
        if tag == "prosody":
            self._marked.styles.append((end, opened.style))
        elif tag in _SWAPS:
            self._swap(opened, end if is_empty else self._typed.text.index(">", end) + 1)
        elif not is_empty and tag != "break":
            self._part(tag, end)

    def _check(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag not in _TAGS:
            raise InputError(f"there is no tag <{tag}>. {suggest(tag, _TAGS)}")
        if len(self._open) > _DEEPEST:
            raise InputError(f"tags may be {_DEEPEST} deep at most. Close some before this one.")
        if len(self._open) > 1 and (outer := self._open[-2].tag) in (*_SWAPS, "break"):
            raise InputError(f"<{outer}> can hold no other tag. Put <{tag}> outside it.")
        for name in attributes:
            if name not in _TAGS[tag] and not name.startswith(("xml", "xsi:")):
                cure = suggest(name, _TAGS[tag]) if _TAGS[tag] else "Take it out."
                raise InputError(f"<{tag}> has no attribute {name}. {cure}")
        if tag in _SWAPS and not attributes.get(_TAGS[tag][0], "").strip():
            raise InputError(f'<{tag}> needs {_TAGS[tag][0]}="…". Add it.')
        if (alphabet := attributes.get("alphabet", "ipa").lower()) not in _ALPHABETS:
            raise InputError(f"there is no alphabet {alphabet!r}. {suggest(alphabet, _ALPHABETS)}")

    def _part(self, tag: str, at: int) -> None:
        """At either end of an element that parts the words around it."""
        if tag in ("speak", "p", "s", "break"):
            self._letters[at] = "\u2029" if tag == "p" else " "
        if tag in ("p", "s"):
            self._marked.breaks.append(Break(at, None))

    def _add_break(self, at: int, attributes: Mapping[str, str]) -> None:
        if (strength := attributes.get("strength", "medium")) not in _STRENGTHS:
            raise InputError(f"there is no strength {strength!r}. {suggest(strength, _STRENGTHS)}")
        seconds = float(_STRENGTHS[strength])
        if (time := attributes.get("time")) is not None:
            found = _AMOUNT.fullmatch(time.strip().lower())
            if not found or found[1] == "-" or found[3] not in ("s", "ms"):
                raise InputError(f"the time {time[:40]!r} is no length. Write it as 500ms or 2s.")
            seconds = float(found[2]) / (1000 if found[3] == "ms" else 1)
        self._silence += seconds
        if self._silence > LONGEST_PAUSE:
            raise InputError(f"this pause is too long. The limit is {LONGEST_PAUSE:.0f} seconds.")
        self._all_silence += seconds
        if self._all_silence > 3600 * _MOST_SILENT_HOURS:
            raise InputError(
                f"the breaks up to here pass the limit of {_MOST_SILENT_HOURS} hours in all. "
                "Shorten them, or speak the text in parts."
            )
        self._marked.breaks.append(Break(at, seconds))

    def _swap(self, opened: _Open, end: int) -> None:
        tag, start, attributes, _ = opened
        held = [at for at in range(start, end) if self._letters[at].strip() not in ("", FILLER)]
        span = (held[0], held[-1] + 1) if held else (start, end)
        written = " ".join("".join(self._letters[slice(*span)]).replace(FILLER, "").split())
        words, phonemes = attributes.get("alias", ""), attributes.get("ph", "")
        try:
            words = said_as(written, attributes, self._language) if tag == "say-as" else words
            if not phonemes and not next(written_words(words, self._language, []), None):
                raise InputError(f"<{tag}> has nothing to say. Give it words.")
        except InputError as error:
            raise self._typed.fault(start, str(error)) from None
        found = re.compile(r"""\sph\s*=\s*["']""").search(self._typed.text, start, end)
        swap = Substitution(
            written or words or phonemes, span, words, phonemes, found.end() if found else 0
        )
        if suffix := POSSESSIVE.match(self._typed.text, end):
            whole = swap.written + suffix[0], (span[0], suffix.end())
            swap = Substitution(*whole, words, phonemes, swap.at, is_possessive=True)
            self._taken = suffix.end()
        self._marked.swaps[start], self._silence = swap, 0.0
        self._letters[start:end] = blank_for(written, end - start)


def _styled(
    current: Style, default: Style, attributes: Mapping[str, str], usual_hz: float | None
) -> Style:
    values = []
    for name, around, usual in zip(_TAGS["prosody"], current, default, strict=True):
        value = attributes.get(name, "+0%").strip()
        # As in SSML 1.1, only a change builds on the tags around it.
        base = around if _CHANGE.fullmatch(value.lower()) else usual
        if name == "pitch":
            factor = _factor(name, value, usual_hz and usual_hz * 2 ** (base / 12))
            values.append(base + (12 * math.log2(factor) if factor > 0 else -math.inf))
        else:
            values.append(base * _factor(name, value, None))
    style = Style(*(round(value, 9) for value in values))  # Or -12st would be just out of range.
    if fault := style.fault():
        raise InputError(f"here the {fault}")
    return style


def _factor(name: str, value: str, hz: float | None) -> float:
    """What an attribute of `<prosody>` multiplies its quantity by. A sign marks a change."""
    if value in ("default", "medium"):
        return 1.0
    found = _AMOUNT.fullmatch(_NAMED[name].get(value, value).lower())
    sign, number, unit = (found[1], float(found[1] + found[2]), found[3]) if found else ("", 0, "?")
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
