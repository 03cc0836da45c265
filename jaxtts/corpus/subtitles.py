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
_UNSPOKEN = re.compile(rf"<{_TIME}>|<rt>[^<>]{{0,200}}</rt>")
_NEW_TURN = re.compile(r"^(?:[-–—](?!\d)|>>+)[ \t]*+")


def are_subtitles(text: str) -> bool:
    return bool(_TIMING.search(text) or _ASS_CUE.search(text))


def cue_lines(text: str) -> list[str]:
    """The lines that the cues show. A voice's name comes before its line, as in `[Ann]: Hello`."""
    cues = [re.split(r"\\[Nn]", cue) for cue in _ASS_CUE.findall(text)] or _cues(text)
    cues = [lines for cue in cues if (lines := list(filter(None, map(_strip_styles, cue))))]
    # Automatic captions roll: each cue begins with the last line of the one before.
    repeats = [False] + [last[-1] == cue[0] for last, cue in itertools.pairwise(cues)]
    are_rolling = 2 * sum(repeats) >= len(cues) > 2 and any(cue[1:] for cue in cues)
    if are_rolling:
        cues = [cue[1:] if repeat else cue for cue, repeat in zip(cues, repeats, strict=True)]
    return [line for cue in cues for line in cue]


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
        first, *others = [list(block) for _, block in itertools.groupby(lines, bool)] or [[]]
        others = [block for block in others if not _NO_CUE.match(block[0])]
        cues.append(first + [line for block in others for line in block])
    return cues


def _strip_styles(line: str) -> str:
    line = html.unescape(_UNSPOKEN.sub("", _STYLE.sub("", _VOICE.sub(r"[\1]: ", line))))
    return _NEW_TURN.sub("", " ".join(line.split()))
