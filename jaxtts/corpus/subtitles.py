"""Takes the words out of subtitles: SRT, WebVTT, SBV and ASS, whatever their file is called."""

import html
import itertools
import re

SUFFIXES = ("srt", "vtt", "sbv", "ass", "ssa")

_TIME = r"(?:\d{1,3}:){1,2}\d{1,2}(?:[.,:]\d{1,3})?"
_TO = r"(?:[ \t]*+(?:-{1,3}|[–—]) ?>[ \t]*+|,)"
_TIMING = re.compile(rf"^[ \t]*+{_TIME}{_TO}{_TIME}(?:[ \t]++\w++:\S++)*+[ \t]*+$", re.MULTILINE)
_ASS_CUE = re.compile(r"^Dialogue:(?:[^,\n]*+,){9}(.*)", re.MULTILINE)
_NO_CUE = re.compile(r"NOTE(\s|$)|STYLE$|REGION$|WEBVTT")
_VOICE = re.compile(r"<v(?:\.[\w.-]++)?[ \t]++([^<>\n]{1,60})>")
_STYLE = re.compile(r"</?(?:[biucv]|font|lang|ruby)(?:[ .][^<>\n]{0,200})?>|\{\\[^{}\n]{0,200}\}")
_UNSAID = re.compile(rf"<{_TIME}>|<rt>[^<>]{{0,200}}</rt>")
_NEW_TURN = re.compile(r"^(?:[-–—](?!\d)|>>+)[ \t]*+")


def are_subtitles(text: str) -> bool:
    return bool(_TIMING.search(text) or _ASS_CUE.search(text))


def cue_lines(text: str) -> list[str]:
    """The lines that the cues show. A voice's name comes before its line, as in `[Ann]: Hello`."""
    cues = [re.split(r"\\[Nn]", cue) for cue in _ASS_CUE.findall(text)] or _cues(text)
    cues = [own for cue in cues if (own := list(filter(None, map(_plain, cue))))]
    # Automatic captions roll: each cue begins with the last line of the one before.
    repeats = [False] + [last[-1] == cue[0] for last, cue in itertools.pairwise(cues)]
    are_rolling = 2 * sum(repeats) >= len(cues) > 2 and any(cue[1:] for cue in cues)
    rows = zip(cues, repeats, strict=False)
    return [line for cue, is_repeat in rows for line in cue[is_repeat and are_rolling :]]


def _cues(text: str) -> list[list[str]]:
    """Between two timings lie a cue's lines, then any comments, and then the next cue's name."""
    cues, bodies = [], _TIMING.split(text)[1:]
    for number, body in enumerate(bodies, start=1):
        lines = [line.strip() for line in body.split("\n")[1:]]
        if number < len(bodies):
            *lines, _ = lines
            is_named = len(lines) > 1 and not lines[-2] and text.lstrip().startswith("WEBVTT")
            if lines and (is_named or lines[-1].isdecimal()):
                lines.pop()
        first, *others = [list(own) for _, own in itertools.groupby(lines, bool)] or [[]]
        cues.append(first + [line for own in others if not _NO_CUE.match(own[0]) for line in own])
    return cues


def _plain(line: str) -> str:
    line = html.unescape(_UNSAID.sub("", _STYLE.sub("", _VOICE.sub(r"[\1]: ", line))))
    return _NEW_TURN.sub("", " ".join(line.split()))
