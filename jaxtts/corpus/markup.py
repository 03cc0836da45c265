"""Finds what a transcript holds besides its words: time stamps, speaker labels and `[tags]`."""

import collections
import re
from collections.abc import Collection, Iterator

from jaxtts.corpus.vocabulary import (
    GIVEN_NAMES,
    HEADWORDS,
    LOST_SPEECH,
    ROLES,
    SMALL_WORDS,
    SOUND_SOURCES,
    SOUNDS,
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

_NOTE = "[♩-♬🎵🎶]"
_BRACKETS = re.compile(
    r"\(\([^()\n]{0,80}\)\)|\[\[[^\[\]\n]{1,80}\]\]|\[[^\[\]]{1,80}\]|\([^()]{1,80}\)"
    r"|<[^<>=\n]{1,80}>|\{[^{}\n]{1,80}\}|\*{1,3}[^*\n]{1,80}\*{1,3}|\+\+[^+\n]{1,40}\+\+"
    r"|（[^（）\n]{1,40}）|【[^【】\n]{1,40}】|(?<!\S)(?:xxx|%HESITATION)(?!\w)"
    rf"|{_NOTE}++"
)
# The last word of a tag such as "(music fades)", unlike that of "(static electricity)".
_SOUND_ENDING = re.compile("ing$|ly$|^(plays|continues|stops|fades|ends)$")
_MOST_WORDS = 4
_FEWEST_REPEATS = 3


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


def find_tags(text: str, known: Collection[str] = ()) -> Iterator[re.Match[str]]:
    """Tags such as `[noise]`, but no ordinary words in brackets. `known` are tags for certain."""
    return (match for match in _BRACKETS.finditer(text) if match[0] in known or _is_tag(match))


def is_lost_speech(tag: str) -> bool:
    """Whether something is said there that the transcriber could not write down."""
    return bool(LOST_SPEECH.search(" ".join(_words(tag))) or re.fullmatch(r"\W[(?\s]+\W+", tag))


def recurring_tags(texts: Collection[str]) -> set[str]:
    """A word that comes again and again, and only ever in brackets, is a tag in any language."""
    counts = collections.Counter(tag for text in texts for tag in _BRACKETS.findall(text))
    often = [tag for tag, count in counts.items() if count >= _FEWEST_REPEATS]
    often = [tag for tag in often if len(_words(tag)) == 1 and tag.lower() == tag and tag[0] != "*"]
    if not often:
        return set()
    outside = {word for text in texts for word in _words(_BRACKETS.sub(" ", text))} | SMALL_WORDS
    return {tag for tag in often if outside.isdisjoint(_words(tag))}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def _is_tag(match: re.Match[str]) -> bool:
    tag, words = match[0], _words(match[0])
    if not words:
        return bool(re.search(_NOTE, tag)) or (is_lost_speech(tag) and tag != "(?)")
    is_sound = any(map(SOUNDS.fullmatch, words)) or is_lost_speech(tag)
    if tag[0] in "(（*":  # Authors use these too: "(with a laugh)" is read aloud.
        is_short = len(words) <= _MOST_WORDS and words[0] not in SMALL_WORDS
        ends_in_sound = bool(SOUNDS.fullmatch(words[-1]) or _SOUND_ENDING.search(words[-1]))
        is_certain = ends_in_sound or is_lost_speech(tag)
        return is_sound and is_short and (is_certain or _stands_apart(match))
    if tag[0] == "<":  # One other word is HTML, or a name that a text gives in these brackets.
        return is_sound or "_" in tag or (len(words) > 1 and tag[1].isalpha() and tag[-2].isalpha())
    is_event = len(words) == 2 and words[1].endswith("ing") and tag.islower()  # [kettle boiling]
    is_sound = is_sound or is_event or not SOUND_SOURCES.isdisjoint(words)
    if is_sound or "_" in tag or (tag[0] in "+{" and len(words) == 1 and tag.isupper()):
        return words[0] not in SMALL_WORDS or _stands_apart(match)
    is_short = len(words) <= _MOST_WORDS and not re.search(r"[.!?]\W$", tag)
    return is_short and not set(words) <= SMALL_WORDS and _stands_apart(match)


def _stands_apart(match: re.Match[str]) -> bool:
    """Whether it is no part of a sentence, unlike the name in "He saw [Oswald] leave."."""
    before = match.string[max(match.start() - 20, 0) : match.start()].rstrip(" \t\"'”’")
    after = match.string[match.end() : match.end() + 20].lstrip(" \t\"'“‘")
    is_after_end = not before or before[-1] in ".!?…\n])"
    if not after or after[0] == "\n":
        return is_after_end or match[0].islower()
    is_capitals = match[0].isupper() and len(match[0]) > 6 and not (before + after).isupper()
    return is_capitals or (is_after_end and (after[0].isupper() or after[0] in "[("))
