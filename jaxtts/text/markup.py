"""Takes markup and a typesetter's hyphens out of a text, and moves no other character."""

import html
import re

FILLER = "\u00ad"  # A soft hyphen, which parts no words and is never read.

_BLOCKS = {"p", "div", "li", "tr", "title", "blockquote", *(f"h{level}" for level in range(1, 7))}
_OTHER_HTML = """a abbr article aside b body br button caption center cite code dd del dl dt em
figcaption figure font footer form head header hr html i img input ins kbd link main mark meta nav
ol pre q s script section small span strong style sub sup table tbody td th thead u ul"""
_HTML = _BLOCKS | set(_OTHER_HTML.split())
_MARKUP = re.compile(
    r"(?P<hidden><!--[^<>]{0,2000}-->|<(?P<code>script|style)\b[^<>]{0,500}>[^<]*+</(?P=code)>)"
    r"|</?(?P<tag>[A-Za-z][A-Za-z\d:-]{0,30})(?:\s[^<>=]{1,50}=[^<>]{1,2000}|\s)?/?>"
    r"|<[!?](?i:doctype|xml)[^<>]{0,500}>"
    r"|(?<=\])(?P<link>\((?:https?:|[./#]|[\w-]{1,50}[./]\w)[^\s()]{0,2000}\))"
    r"|(?<=\S)\[\^?\d{1,3}\]"  # A footnote's mark.
    r"|\x1b\[[\d;]{0,30}[A-Za-z]"
    r"|(?P<entity>&#?\w{1,10};)"
)
_WORD = re.compile(r"(?<![\w\u0300-\u036f])(?:[^\W\d_]|[\u0300-\u036f])++")
_BROKEN = re.compile(rf"({_WORD.pattern})([-‐{FILLER}][ \t]*+(?:\r\n?|\n)[ \t]*+)({_WORD.pattern})")


def without_markup(text: str, left_out: list[str], only_html: bool = False) -> str:
    """A text of the same length. What was taken out is added to `left_out`.

    A transcript's "<cough>" is not said, but "press <enter>" in a text to speak is: `only_html`.
    """

    def blank(found: re.Match[str]) -> str:
        stays = ""
        if found["entity"]:
            stays = html.unescape(found[0])
        elif tag := (found["tag"] or found["code"] or "").lower():
            if only_html and tag not in _HTML:
                return found[0]
            left_out.append(f"<{tag}>")
            stays = "\u2029" if tag in _BLOCKS else " " if tag in ("br", "td", "th") else ""
        else:
            left_out.append(found[0][:40])
        return stays.ljust(len(found[0]), FILLER)

    return _MARKUP.sub(blank, _mended(text))


def _mended(text: str) -> str:
    """Joins "exam-" to the "ple" on the next line, and "well-" to "known" with its hyphen."""
    if not _BROKEN.search(text):
        return text
    words = {found[0].lower() for found in _WORD.finditer(_BROKEN.sub(" ", text))}

    def join(found: re.Match[str]) -> str:
        head, gap, tail = found.groups()
        is_compound = (
            not tail[0].islower()
            or "-" in text[found.start() - 1 : found.start()] + text[found.end() : found.end() + 1]
            or {head.lower(), tail} <= words
        )
        keeps_hyphen = is_compound and (head + tail).lower() not in words
        return head + (gap[0] * keeps_hyphen).ljust(len(gap), FILLER) + tail

    return _BROKEN.sub(join, text)
