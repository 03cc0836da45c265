"""Takes HTML, Markdown and terminal colours out of a text, and moves no other character."""

import html
import re

FILLER = "\u00ad"  # A soft hyphen, which parts no words and is never read.

_BLOCKS = {"p", "div", "li", "tr", "title", "blockquote", *(f"h{level}" for level in range(1, 7))}
_MARKUP = re.compile(
    r"(?P<hidden><!--[^<>]{0,2000}-->|<(?P<code>script|style)\b[^<>]{0,500}>[^<]*+</(?P=code)>)"
    r"|</?(?P<tag>[A-Za-z][A-Za-z\d:-]{0,30})(?:\s[^<>=]{1,50}=[^<>]{1,2000}|\s)?/?>"
    r"|<[!?](?i:doctype|xml)[^<>]{0,500}>"
    r"|(?<=\])(?P<link>\((?:https?:|[./#]|[\w-]{1,50}[./]\w)[^\s()]{0,2000}\))"
    r"|\x1b\[[\d;]{0,30}[A-Za-z]"
    r"|(?P<entity>&#?\w{1,10};)"
)


def without_markup(text: str, left_out: list[str]) -> str:
    """A text of the same length. What was taken out is added to `left_out`."""

    def blank(found: re.Match[str]) -> str:
        stays = ""
        if found["entity"]:
            stays = html.unescape(found[0])
        elif tag := (found["tag"] or found["code"] or "").lower():
            left_out.append(f"<{tag}>")
            stays = "\u2029" if tag in _BLOCKS else " " if tag in ("br", "td", "th") else ""
        else:
            left_out.append(found[0][:40])
        return stays.ljust(len(found[0]), FILLER)

    return _MARKUP.sub(blank, text)
