"""Writes the words' times as JSON, subtitles or a TextGrid."""

import dataclasses
import html
import json
import re
from collections.abc import Sequence
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.io.storage import write_text
from jaxtts.synthesis.concatenate import Interval, Word

SUFFIXES = ".json", ".srt", ".vtt", ".TextGrid"

# SubRip has no escapes: players obey <i>, {\an8}, \N and &amp;, and take --> for the next cue's.
# Many pass the second and third on from WebVTT too. Their full-width forms are only text.
_MARKUP = {".srt": re.compile(r"[<>{}\\]|&(?=#?\w+;)"), ".vtt": re.compile(r"[{}\\]")}
_TO_FULL_WIDTH = ord("＜") - ord("<")
# Control codes, and what Python makes of a command line's bytes that are not UTF-8.
_NO_TEXT = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")


def timings_suffix(path: Path) -> str:
    for suffix in SUFFIXES:
        if path.suffix.lower() == suffix.lower():
            return suffix
    raise InputError(f"Cannot write timings to {path}. End the name with: {', '.join(SUFFIXES)}.")


def write_timings(
    path: Path, words: Sequence[Word], phones: Sequence[Interval], seconds: float
) -> None:
    suffix = timings_suffix(path)
    words = [dataclasses.replace(word, word=_NO_TEXT.sub("\ufffd", word.word)) for word in words]
    if suffix == ".TextGrid":
        from jaxtts.corpus.textgrid import write_textgrid

        tiers = {"words": [(word.start, word.end, word.word) for word in words], "phones": phones}
        kept = {
            name: [(a, min(b, seconds), label) for a, b, label in spans if a < min(b, seconds)]
            for name, spans in tiers.items()
        }
        write_textgrid(path, kept, seconds)
    elif suffix == ".json":
        rows = (json.dumps(dataclasses.asdict(word), ensure_ascii=False) for word in words)
        write_text(path, "[\n" + ",\n".join(rows) + "\n]\n")
    else:
        cues = (_cue(number, word, suffix) for number, word in enumerate(words, start=1))
        write_text(path, ("WEBVTT\n\n" if suffix == ".vtt" else "") + "".join(cues))


def _cue(number: int, word: Word, suffix: str) -> str:
    text, mark = " ".join(word.word.split()), ","
    text = _MARKUP[suffix].sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), text)
    if suffix == ".vtt":
        text, mark = html.escape(text, quote=False), "."
    return f"{number}\n{_timestamp(word.start, mark)} --> {_timestamp(word.end, mark)}\n{text}\n\n"


def _timestamp(seconds: float, mark: str) -> str:
    whole, thousandths = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{mark}{thousandths:03d}"
