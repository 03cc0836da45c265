"""Reads an EPUB 2 or EPUB 3 file: its chapters in order, its title, its author and its cover."""

import itertools
import posixpath
import urllib.parse
import zipfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from jaxtts.books.book import Book, Chapter
from jaxtts.books.pages import PARAGRAPH_END, Contents, Entry, Page
from jaxtts.errors import InputError
from jaxtts.io.archives import open_archive
from jaxtts.io.textfile import TEXT_MB, check_length, decode, read_stream

MOST_MB = 1000  # Unpacked, with its pictures and sounds.
_MOST_MARKUP_MB = 50
_CURE = "Get another copy of the book, or save it as plain text."
_FONT_OBFUSCATIONS = "http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC"
_TITLE_PAGE_CHARACTERS = 500


def read_epub(path: Path, encoding: str | None = None) -> Book:
    with open_archive(path, MOST_MB, _CURE) as archive:
        epub = _Epub(path, archive, encoding)
        title = next(iter(epub.metadata("title")), path.stem)
        chapters = _chapters(epub.pages(), epub.contents(), title)
        check_length("".join(chapter.text for chapter in chapters), path)
        return Book(str(path), title, chapters, ", ".join(epub.metadata("creator")), epub.cover())


class _Epub:
    def __init__(self, path: Path, archive: zipfile.ZipFile, encoding: str | None) -> None:
        self._path, self._archive, self._encoding = path, archive, encoding
        self._sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        if "META-INF/encryption.xml" in self._sizes:
            methods = self._xml("META-INF/encryption.xml").iterfind(".//{*}EncryptionMethod")
            if any(method.get("Algorithm") not in _FONT_OBFUSCATIONS for method in methods):
                raise InputError(f"{path} is encrypted (DRM). Get a copy that is not.")
        roots = self._xml("META-INF/container.xml").iterfind(".//{*}rootfile")
        self._name = next((root.get("full-path", "") for root in roots), "a package file")
        self._package = self._xml(self._name)
        self._items = {item.get("id"): item for item in self._package.iterfind(".//{*}item")}

    def metadata(self, name: str) -> list[str]:
        elements = self._package.iterfind(f"{{*}}metadata//{{*}}{name}")
        return list(filter(None, (" ".join((e.text or "").split()) for e in elements)))

    def pages(self) -> dict[str, Page]:
        """By file, in the order of reading. The cover and the table of contents are not read."""
        guides = self._package.iterfind(".//{*}reference[@type='toc']")
        links = (_target(self._name, guide.get("href", "")) for guide in guides)
        unread = {name for name, anchor in links if not anchor} | set(self._with_property("nav"))
        names = []
        for step in self._package.iterfind(".//{*}itemref"):
            if (item := self._items.get(step.get("idref"))) is None:
                raise self._damaged(f"{self._name} lists no file for {step.get('idref')!r}")
            if step.get("linear") != "no" and not item.get("media-type", "").startswith("image/"):
                names.append(self._file_of(item))
        if sum(self._sizes.get(name, 0) for name in set(names)) > _MOST_MARKUP_MB * 10**6:
            raise InputError(f"{self._path} has over {_MOST_MARKUP_MB} MB of pages. Divide it.")
        return {name: Page(self._text(name)) for name in dict.fromkeys(names) if name not in unread}

    def contents(self) -> list[tuple[Entry, str, str]]:
        """Each entry, with the file and the anchor that it leads to."""
        ncx = [i for i in self._items.values() if i.get("media-type", "").endswith("dtbncx+xml")]
        for name in [*self._with_property("nav"), *map(self._file_of, ncx)]:
            if name in self._sizes and (entries := Contents(self._text(name)).entries):
                return [(entry, *_target(name, entry.link)) for entry in entries]
        return []

    def cover(self) -> bytes | None:
        ids = (meta.get("content") for meta in self._package.iterfind(".//{*}meta[@name='cover']"))
        older = [self._file_of(self._items[name]) for name in ids if name in self._items]
        names = [*self._with_property("cover-image"), *older]
        return next(
            (self._read(n) for n in names if 0 < self._sizes.get(n, 0) < TEXT_MB * 1e6), None
        )

    def _with_property(self, name: str) -> list[str]:
        items = self._items.values()
        return [self._file_of(item) for item in items if name in item.get("properties", "").split()]

    def _file_of(self, item: ElementTree.Element) -> str:
        return _target(self._name, item.get("href", ""))[0]

    def _read(self, name: str) -> bytes:
        if name not in self._sizes:
            raise self._damaged(f"it lacks {name[:80]}")
        with self._archive.open(name) as file:
            return read_stream(file, f"{self._path}/{name}")

    def _text(self, name: str) -> str:
        return decode(self._read(name), f"{self._path}/{name}", self._encoding)

    def _xml(self, name: str) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(self._text(name).lstrip())
        except ElementTree.ParseError as error:
            raise self._damaged(f"{name} is broken XML ({error})") from None

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self._path} is not a whole EPUB book: {cause}. {_CURE}")


def _target(file: str, link: str) -> tuple[str, str]:
    """The file and the anchor of a link in this file."""
    name, _, anchor = map(urllib.parse.unquote, link.partition("#"))
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), name or file)), anchor


def _chapters(
    pages: dict[str, Page], contents: Sequence[tuple[Entry, str, str]], title: str
) -> list[Chapter]:
    """A chapter starts at each main entry of the contents, and at any entry that opens a file.

    So a book's parts do not hide their chapters, and a chapter's sections do not become chapters.
    """
    paragraphs = [paragraph for page in pages.values() for paragraph in page.paragraphs]
    counts = itertools.accumulate((len(page.paragraphs) for page in pages.values()), initial=0)
    firsts = dict(zip(pages, counts, strict=False))
    depths = sorted(entry.depth for entry, *_ in contents)
    main_depth = depths[min(1, len(depths) - 1)] if depths else 0  # A lone entry may hold the rest.
    titles: dict[int, str] = {}
    for entry, name, anchor in contents:
        if name in pages:
            inside = pages[name].anchors.get(anchor, 0)
            if entry.depth <= main_depth or inside == 0:
                titles[firsts[name] + inside] = entry.title  # It replaces one that has no text.
    if not titles:
        titles = {firsts[name]: page.heading for name, page in pages.items() if page.heading}

    starts = sorted({0, *titles})
    texts = [paragraphs[first:end] for first, end in itertools.pairwise([*starts, None])]
    names = [titles.get(start) or title for start in starts]
    if len(texts) > 1 and names[0] == title and len("".join(texts[0])) < _TITLE_PAGE_CHARACTERS:
        names, texts = names[1:], [texts[0] + texts[1], *texts[2:]]
    return [
        Chapter(name, PARAGRAPH_END.join(text)) for name, text in zip(names, texts, strict=True)
    ]
