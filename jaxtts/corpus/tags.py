"""Tells a transcriber's tags, such as `[noise]`, from ordinary words in brackets."""

import collections
import re
from collections.abc import Collection, Iterable, Iterator

from jaxtts.corpus.vocabulary import LOST_SPEECH, SMALL_WORDS, SOUND_SOURCES, SOUNDS

_NOTE = "[♩-♬🎵🎶]"
_BRACKETS = re.compile(
    r"\(\([^()\n]{0,80}\)\)|\[\[[^\[\]\n]{1,80}\]\]|\[[^\[\]]{1,80}\]|\([^()]{1,80}\)"
    r"|<[^<>=\n]{1,80}>|\{[^{}\n]{1,80}\}|\*{1,3}[^*\n]{1,80}\*{1,3}|\+\+[^+\n]{1,40}\+\+"
    r"|（[^（）\n]{1,40}）|【[^【】\n]{1,40}】|(?<!\S)(?:xxx|%HESITATION)(?!\w)"
    rf"|{_NOTE}++"
)
_GOING_ON = re.compile(
    "ing$|ly$|^(plays|continues|stops|fades|ends)$"
)  # Not "(static electricity)".
_MOST_WORDS = 4
_FEWEST_REPEATS = 3


def tags_in(text: str, habits: Collection[str] = ()) -> Iterator[re.Match[str]]:
    """`habits` are those of the corpus that the text is from."""
    return (found for found in _BRACKETS.finditer(text) if found[0] in habits or _is_tag(found))


def stands_for_speech(tag: str) -> bool:
    """Whether something is said there that the transcriber could not write down."""
    return bool(LOST_SPEECH.search(" ".join(_words(tag))) or re.fullmatch(r"\W[(?\s]+\W+", tag))


def habits_of(texts: Collection[str]) -> set[str]:
    """A word that comes again and again, and only ever in brackets, is a tag in any language."""
    counts = collections.Counter(tag for text in texts for tag in _BRACKETS.findall(text))
    often = [tag for tag, count in counts.items() if count >= _FEWEST_REPEATS]
    often = [tag for tag in often if len(_words(tag)) == 1 and tag.lower() == tag and tag[0] != "*"]
    bare = {word for text in texts for word in _words(_BRACKETS.sub(" ", text))} if often else ()
    return {tag for tag in often if _are_new(_words(tag), bare)}


def _are_new(words: Iterable[str], known: Collection[str]) -> bool:
    return not any(word in known or word in SMALL_WORDS for word in words)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def _is_tag(found: re.Match[str]) -> bool:
    tag, words = found[0], _words(found[0])
    if not words:
        return bool(re.search(_NOTE, tag)) or (stands_for_speech(tag) and tag != "(?)")
    is_sound = any(map(SOUNDS.fullmatch, words)) or stands_for_speech(tag)
    if tag[0] in "(（*":  # Authors use these too: "(with a laugh)" is read aloud.
        is_short = len(words) <= _MOST_WORDS and words[0] not in SMALL_WORDS
        ends_so = bool(SOUNDS.fullmatch(words[-1]) or _GOING_ON.search(words[-1]))
        return is_sound and is_short and (ends_so or stands_for_speech(tag) or _stands_apart(found))
    if tag[0] == "<":  # One other word is HTML, or a name that a text gives in these brackets.
        return is_sound or "_" in tag or (len(words) > 1 and tag[1].isalpha() and tag[-2].isalpha())
    is_event = len(words) == 2 and words[1].endswith("ing") and tag.islower()  # [kettle boiling]
    is_sound = is_sound or is_event or not SOUND_SOURCES.isdisjoint(words)
    if is_sound or "_" in tag or tag[0] in "+{" and len(words) == 1 and tag.isupper():
        return words[0] not in SMALL_WORDS or _stands_apart(found)
    is_short = len(words) <= _MOST_WORDS and not re.search(r"[.!?]\W$", tag)
    return is_short and not set(words) <= SMALL_WORDS and _stands_apart(found)


def _stands_apart(found: re.Match[str]) -> bool:
    """Whether it is no part of a sentence, unlike the name in "He saw [Oswald] leave."."""
    before = found.string[max(found.start() - 20, 0) : found.start()].rstrip(" \t\"'”’")
    after = found.string[found.end() : found.end() + 20].lstrip(" \t\"'“‘")
    is_after_end = not before or before[-1] in ".!?…\n])"
    if not after or after[0] == "\n":
        return is_after_end or found[0].islower()
    is_shouted = found[0].isupper() and len(found[0]) > 6 and not (before + after).isupper()
    return is_shouted or (is_after_end and (after[0].isupper() or after[0] in "[("))
