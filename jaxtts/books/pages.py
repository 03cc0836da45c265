"""What a reader would say of a book's XHTML: its text, and its table of contents."""

import html.parser
import re
from typing import NamedTuple

PARAGRAPH_END = "\u2029\n\n"  # The first sign ends one even before a small letter.

_HEADINGS = {f"h{level}" for level in range(1, 7)}
_BLOCKS = _HEADINGS | {"p", "div", "li", "dd", "dt", "tr", "hr", "pre", "blockquote", "section"}
_BLOCKS |= {"address", "article", "aside", "caption", "figcaption"}
_UNSAID_TAGS = {"head", "script", "style", "svg", "rt", "rp", "annotation", "audio", "video"}
_UNSAID_TYPES = {"noteref", "backlink", "pagebreak", "page-list", "landmarks", "toc", "footnote"}
_VOID = {"br", "hr", "img"}

_Attributes = list[tuple[str, str | None]]


class Entry(NamedTuple):
    """A line of the table of contents."""

    title: str
    link: str
    depth: int


class Page(html.parser.HTMLParser):
    """`anchors` has, for each element's id, the number of the paragraph in which it starts."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.paragraphs: list[str] = []
        self.anchors: dict[str, int] = {}
        self.heading: str | None = None  # The first.
        self._pieces: list[str] = []
        self._unsaid: list[str] = []  # The open element that is left out, and those of its name.
        _parse(self, markup)
        self._end_paragraph()

    def handle_starttag(self, tag: str, attrs: _Attributes) -> None:
        named = dict(attrs)
        if tag in _BLOCKS:
            self._end_paragraph()
        if anchor := named.get("id") or named.get("name"):
            self.anchors.setdefault(anchor, len(self.paragraphs))
        is_unsaid = tag in _UNSAID_TAGS or "hidden" in named or _types(attrs) & _UNSAID_TYPES
        if tag not in _VOID and (tag == self._unsaid[0] if self._unsaid else is_unsaid):
            self._unsaid.append(tag)
        if tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if self._unsaid[:1] == [tag]:
            self._unsaid.pop()
        elif tag in ("td", "th"):
            self.handle_data(", ")
        elif tag in _BLOCKS and self._end_paragraph() and tag in _HEADINGS:
            self.heading = self.heading or self.paragraphs[-1]

    def handle_data(self, data: str) -> None:
        if not self._unsaid:
            self._pieces.append(data)

    def _end_paragraph(self) -> bool:
        text, self._pieces = " ".join("".join(self._pieces).split()).removesuffix(","), []
        if text:
            self.paragraphs.append(re.sub(r"\[(?=\[)", "[ ", text))  # A book holds no [[phonemes]].
        return bool(text)


class Contents(html.parser.HTMLParser):
    """Reads EPUB 3's `<nav>`, or EPUB 2's NCX."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self._is_inside, self._depth, self._link, self._title = False, 0, "", ""
        _parse(self, markup)

    def handle_starttag(self, tag: str, attrs: _Attributes) -> None:
        tag, named = tag.rpartition(":")[2], dict(attrs)
        self._is_inside |= tag == "navmap" or tag == "nav" and "toc" in _types(attrs)
        self._depth += tag in ("li", "navpoint")
        if tag in ("a", "navlabel"):
            self._link, self._title = named.get("href") or "", ""
        elif tag == "br":
            self._title += " "
        elif tag == "content":
            self._add(named.get("src") or "")

    def handle_endtag(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        self._is_inside &= tag not in ("nav", "navmap")
        self._depth -= tag in ("li", "navpoint")
        if tag == "a":
            self._add(self._link)

    def handle_data(self, data: str) -> None:
        self._title += data

    def _add(self, link: str) -> None:
        if self._is_inside and link:
            self.entries.append(Entry(" ".join(self._title.split()), link, self._depth))


def _parse(parser: html.parser.HTMLParser, markup: str) -> None:
    """A browser skips any `<![…>` that is not CDATA. Python's parser fails on most of them."""
    parser.feed(re.sub(r"<!\[(?!CDATA\[)", "<!", markup))
    parser.close()


def _types(attributes: _Attributes) -> set[str]:
    values = (value or "" for name, value in attributes if name in ("epub:type", "role"))
    return {word.removeprefix("doc-") for value in values for word in value.split()}
