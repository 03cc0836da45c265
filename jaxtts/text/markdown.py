"""Blanks Markdown's marks, as pulldown-cmark finds them. No other character moves."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxtts.text.cleanup import FILLER
from jaxtts.text.marked import placeholder
from jaxtts.text.words import Span

_MAY_HAVE_MARKS = re.compile(r"[*_`\[|$#>~+\\]|--|==")
_LATEX_BRACKETS = re.compile(r"\\\(([^\n]{1,500}?)\\\)|\\\[([^\[\]]{1,1000}?)\\\]")
_SETTING = re.compile(r"[-+]{3}\s+(?:#[^\n]*\n\s*)?(?:\[|[\w\"-]+ ?[:=])")
_ADDRESS = re.compile(r"\]:\s*<?(?:\w+:|[./#]|[\w-]+[./]\w)")
_PROSE = re.compile(r"(?<!\S)[a-z]{2,}\s+\w")
_PARAGRAPH_END, _CELL_END = "\u2029", "，"  # This comma parts words without a space.
_WITH_UNSAID_WORDS = {"Link", "Image", "FootnoteDefinition", "CodeBlock"}
_STANDING_APART = {"Heading", "TableHead", "TableRow", "CodeBlock", "FootnoteDefinition", "Rule"}


class _Event(NamedTuple):
    """The start or end of an element, or else one that holds no others."""

    edge: str  # "Start", "End" or "".
    name: str
    detail: Any
    start: int
    end: int


def without_markdown(text: str, left_out: list[str]) -> tuple[str, list[Span]]:
    """The text to read, and where its formulas are. Each of those is now a placeholder."""
    if not _MAY_HAVE_MARKS.search(text):
        return text, []
    page, parents, done = _Page(text), [_Event("", "Document", None, 0, len(text))], 0
    for event in _events(text):
        reached = event.end if event.edge == "End" else event.start
        page.blank_marks(done, reached, parents[-1])
        done = max(done, reached)
        if event.edge == "Start":
            parents.append(event)
            continue
        element = parents.pop() if event.edge else event
        page.finish(element, parents[-1], left_out)
        done = max(done, event.end)
    page.blank_marks(done, len(text), parents[0])
    return "".join(page.characters), page.formulas


def formula_of(written: str) -> str:
    return written[2:-2] if written.startswith("\\") else written.strip("$")


def _events(text: str) -> Iterator[_Event]:
    import pyromark

    names = ["TABLES", "FOOTNOTES", "STRIKETHROUGH", "TASKLISTS", "MATH"]
    names += "YAML_STYLE_METADATA_BLOCKS", "PLUSES_DELIMITED_METADATA_BLOCKS"
    options = pyromark.Options(sum(getattr(pyromark.Options, f"ENABLE_{name}") for name in names))
    raw = _LATEX_BRACKETS.sub(lambda m: f"$${m[0][2:-2]}$$", text).encode(errors="replace")
    # The parser counts bytes.
    places = np.append(0, np.cumsum(np.frombuffer(raw, np.uint8) >> 6 != 2, dtype=np.int32))
    for event, span in pyromark.events_with_range(raw.decode(), options=options):
        name, detail = _named(event)
        edge, (name, detail) = (
            (name, _named(detail)) if name in ("Start", "End") else ("", (name, detail))
        )
        yield _Event(edge, name, detail, int(places[span["start"]]), int(places[span["end"]]))


def _named(value: Any) -> tuple[str, Any]:
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


class _Page:
    def __init__(self, text: str) -> None:
        self.text, self.characters, self.formulas = text, list(text), list[Span]()

    def blank_marks(self, start: int, end: int, parent: _Event) -> None:
        """What lies between an element's children."""
        marks = self.text[start:end]
        if not marks or marks.isspace():
            return
        if parent.name == "Item" and start == parent.start:
            self._put(start, re.sub("[*+]", "-", marks))
        elif parent.name in _WITH_UNSAID_WORDS or _ADDRESS.search(marks):
            self._blank(start, end)
        elif parent.name in ("TableHead", "TableRow"):
            is_inner = start > parent.start and end < parent.end
            self._put(start, marks.replace("|", _CELL_END if is_inner else " "))
        elif not self._is_arithmetic(start, end):
            self._put(start, re.sub(r"[^\w\s]|_", FILLER, marks) if "]:" not in marks else marks)

    def finish(self, element: _Event, parent: _Event, left_out: list[str]) -> None:
        _, name, detail, start, end = element
        written = self.text[start:end]
        if name == "MetadataBlock" and start == 0 and _SETTING.match(written):
            left_out.append("front matter")
            self._blank(start, end)
        elif name in ("FootnoteReference", "TaskListMarker", "Rule", "HardBreak"):
            self._blank(start, end)
        elif name == "Code":
            self._put(start, written.replace("`", FILLER))
        elif name == "Text" and parent.name == "CodeBlock" and parent.detail != "Indented":
            self._put(start, written.replace("\n", _PARAGRAPH_END))
        elif name in ("InlineMath", "DisplayMath") and self._is_a_formula(element):
            self._put(start, placeholder("q", end - start))
            self.formulas.append((start, end))
        if name in _STANDING_APART and detail != "Indented":
            for at in (start - 1, end - 1):
                if at >= 0 and self.text[at] == "\n":
                    self.characters[at] = _PARAGRAPH_END

    def _is_arithmetic(self, start: int, end: int) -> bool:
        """2*3*4, and >5 at the start of a line."""
        around = self.text[max(start - 1, 0) : end + 1] if end - start < 3 else ""
        return bool(re.search(r"\d\*+\d|>[\d=]", around))

    def _is_a_formula(self, element: _Event) -> bool:
        """$5-$10 is none."""
        is_prose = "\\" not in element.detail and _PROSE.search(element.detail)
        runs_on = self.text[element.end : element.end + 1].isalnum()
        return element.name == "DisplayMath" and not is_prose or not (is_prose or runs_on)

    def _blank(self, start: int, end: int) -> None:
        self._put(start, re.sub(r"[^\r\n]", FILLER, self.text[start:end]))

    def _put(self, start: int, new: str) -> None:
        self.characters[start : start + len(new)] = new
