"""Writes the words' times as JSON, subtitles or a TextGrid."""

import dataclasses
import html
import json
import re
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.io.storage import write_text
from jaxtts.synthesis.cues import Cue, readable_cues
from jaxtts.synthesis.timings import Timings

SUFFIXES = ".json", ".srt", ".vtt", ".TextGrid"
READABLE, BY_WORD = "readable", "word"  # The kinds of cue.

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


def check_cues(cues: str) -> None:
    if cues not in (READABLE, BY_WORD):
        raise InputError(f"There are no cues called {cues!r}. Choose {READABLE} or {BY_WORD}.")


def write_timings(path: Path, timings: Timings, seconds: float, cues: str = READABLE) -> None:
    check_cues(cues)
    suffix = timings_suffix(path)
    words = [dataclasses.replace(word, word=_as_text(word.word)) for word in timings.words]
    if suffix == ".TextGrid":
        from jaxtts.corpus.textgrid import write_textgrid

        tiers = {"words": [(w.start, w.end, w.word) for w in words], "phones": timings.phones}
        kept = {
            name: [(a, min(b, seconds), label) for a, b, label in spans if a < min(b, seconds)]
            for name, spans in tiers.items()
        }
        write_textgrid(path, kept, seconds)
    elif suffix == ".json":
        rows = [(mark.time, {"mark": mark.name, "time": mark.time}) for mark in timings.marks]
        rows += [(word.start, dataclasses.asdict(word)) for word in words]
        lines = (json.dumps(row, ensure_ascii=False) for _, row in sorted(rows, key=lambda r: r[0]))
        write_text(path, "[\n" + ",\n".join(lines) + "\n]\n")
    else:
        by_word = [Cue(word.start, word.end, [word.word]) for word in words]
        shown = by_word if cues == BY_WORD else readable_cues(timings.sentences, seconds)
        blocks = (_block(number, cue, suffix) for number, cue in enumerate(shown, start=1))
        write_text(path, ("WEBVTT\n\n" if suffix == ".vtt" else "") + "".join(blocks))


def _as_text(typed: str) -> str:
    return _NO_TEXT.sub("\ufffd", typed)


def _block(number: int, cue: Cue, suffix: str) -> str:
    text, mark = "\n".join(" ".join(_as_text(line).split()) for line in cue.lines), ","
    text = _MARKUP[suffix].sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), text)
    if suffix == ".vtt":
        text, mark = html.escape(text, quote=False), "."
    return f"{number}\n{_timestamp(cue.start, mark)} --> {_timestamp(cue.end, mark)}\n{text}\n\n"


def _timestamp(seconds: float, mark: str) -> str:
    whole, thousandths = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{mark}{thousandths:03d}"
