"""Finds what a transcript holds besides its words: time stamps and speakers' labels."""

import collections
import re
from collections.abc import Collection, Iterator

from jaxtts.corpus.vocabulary import (
    GIVEN_NAMES,
    HEADWORDS,
    ROLES,
)

_CLOCK = r"\d{1,3}:[0-5]\d(?::[0-5]\d)?(?:[.,:-]\d{1,3})?"
_TO = r"[ \t]*+(?:-{1,3}>?|[–—→,])[ \t]*+"
_SPAN = rf"{_CLOCK}(?:{_TO}{_CLOCK})?"
_SECONDS = r"\d{1,5}\.\d{1,6}s?"
_NOT_OF_DAY = r"(?=0{1,2}:\d\d|\d++:\d\d[:.]\d)"  # Unlike "10:30", or the verse "3:16".
_DASH = r"(?:[ \t]++[-–|](?= )|:)?(?!\S)"  # It may part a stamp from its text.
_STAMP_FORMS = [
    rf"[\[<{{#][ \t]*+{_SPAN}[ \t]*+[\]>}}#]",  # [1:05]
    rf"\((?={_NOT_OF_DAY}|0\d:){_SPAN}\)",  # (01:05)
    rf"[\[(]{_SECONDS}{_TO}{_SECONDS}[\])]|\[{_SECONDS}\]|<\|{_SECONDS}\|>",  # Whisper's.
    rf"(?<!\S)(?:\d{{1,5}}\s)?{_CLOCK} ?--> ?{_CLOCK}",  # A cue that has lost its line breaks.
    rf"^[ \t]*+{_NOT_OF_DAY}{_SPAN}{_DASH}",
    rf"^[ \t]*+{_SPAN}[ \t]*+(?=\n)",
    r"(?<!\S)00:[0-5]\d:[0-5]\d(?:[.,]\d{1,3})?(?!\S)",
    rf"^{_SECONDS}(?:[ \t]++|{_TO}){_SECONDS}(?!\S)",  # Audacity's.
    r"\A0 \d{4,} ",  # TIMIT's.
    r"^\{\d++\}\{\d++\}",  # MicroDVD's.
    r"^\[(?:ar|ti|al|au|by|re|ve|length|offset):[^\]\n]{0,200}\]",  # The head of an LRC file.
]
_STAMP = re.compile("|".join(_STAMP_FORMS), re.MULTILINE)
_LINE_STAMP = re.compile(rf"^[ \t]*+\(?{_SPAN}\)?{_DASH}", re.MULTILINE)
_FEWEST_LINE_STAMPS = 3

_NAME = r"(?:(?i:mrs?|ms|dr|prof)\. )?[^\W\d_][\w'’-]{0,24}+(?: [\w'’#-]{1,24}+){0,2}"
_ASIDE = r" ?[\[(][^\[\]()\n]{1,30}[\])]"
_LABEL_FORMS = [
    r"\[(?P<boxed>[^\[\]\n]{1,60})\]:",  # [Ann]:
    rf"\**+(?P<name>{_NAME})(?:{_ASIDE})?\**+ ?(?::\**+(?![^\s\w]|\d)|：)",  # **Ann** (0:05):
    rf"[\[(<](?P<role>{_NAME})[\])>]",  # (Narrator)
    rf"(?<![^\n])(?P<timed>{_NAME})[ \t]++\(?{_CLOCK}\)?:?(?=\n)",  # Ann  0:05
    r"(?P<code>SPEAKER_\d++|(?i:speaker) \d++(?=[ \t]*+\n| - ))(?: -)?",
]
_OPENING = r"(?:^|(?<=[.!?…\])]) )[ \t]*+(?:>>++ ?|- )?"  # Of a line or a sentence.
_LABEL = re.compile(f"{_OPENING}(?:{'|'.join(_LABEL_FORMS)})", re.MULTILINE)
# In a script without capitals, only the quote after it shows that "He said:" is no name.
_QUOTING = re.compile('[:：] ?["“„«「]')


def strip_stamps(text: str) -> str:
    if len(_LINE_STAMP.findall(text)) >= _FEWEST_LINE_STAMPS:
        text = _LINE_STAMP.sub(" ", text)
    return _STAMP.sub(" ", text)


def find_labels(text: str, known: Collection[str]) -> Iterator[tuple[re.Match[str], str]]:
    """Each label, with the name in it. "Warning:" and "He said:" are none, unless `known`."""
    for match in _LABEL.finditer(text):
        name = next(filter(None, match.groups()))
        if match["role"]:
            is_label = bool(ROLES.fullmatch(name.casefold())) and not name.islower()
            is_label = is_label or bool(re.fullmatch(r"(?i)(speaker|spk)\W?_?\w{1,2}", name))
        else:
            rest = text[match.end() : match.end() + 40]
            is_label = bool(match["boxed"]) or name in known or _is_speaker(name, rest)
        if is_label:
            yield match, name


def recurring_speakers(texts: Collection[str]) -> set[str]:
    """The names that take turns at the start of most lines, or that start every one."""
    lines = [line for text in texts for line in text.split("\n") if line.strip()]
    lines = [_STAMP.sub("", line[:200]).lstrip() + "\n" for line in lines]
    starts = filter(None, (_LABEL.match(line) for line in lines if not _QUOTING.search(line)))
    names = collections.Counter(match["name"] or match["timed"] or "" for match in starts)
    speakers = {name for name in names if name and _may_be_name(name)}
    turns = sum(names[name] for name in speakers)
    return speakers if 3 * turns >= len(lines) and turns > len(speakers) else set()


def _may_be_name(name: str) -> bool:
    words = name.split()
    is_heading = any(word.casefold() in HEADWORDS for word in words)
    return not is_heading and (len(words) == 1 or not any(word[0].islower() for word in words))


def _is_speaker(name: str, rest: str) -> bool:
    if ROLES.fullmatch(name.casefold()):
        return True
    is_capitals = name.isupper() and not (rest.isupper() and len(name.split()) > 1)
    return _may_be_name(name) and (is_capitals or name.split()[0].casefold() in GIVEN_NAMES)
