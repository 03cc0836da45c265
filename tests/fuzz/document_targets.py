"""Books, the zip files that hold them, and the studio's prompts."""

import io
import zipfile

from jaxtts.books.epub import read_epub
from jaxtts.io.spreadsheet import Pipes, csv_row
from jaxtts.studio.prompt_files import find_prompts
from jaxtts.studio.prompts import in_order_of_coverage
from jaxtts.text.tokenizer import Tokenizer
from tests.fuzz.target import Target

_BOOK = {
    "META-INF/container.xml": b'<container><rootfile full-path="a.opf"/></container>',
    "a.opf": b"""<?xml version="1.0" encoding="utf-8"?><package><metadata><title>T</title>
        <meta name="cover" content="n"/></metadata><item id="p" href="p.xhtml"/>
        <item id="n" href="n.xhtml" properties="nav"/><itemref idref="p"/></package>""",
    "n.xhtml": b'<nav epub:type="toc"><ol><li><a href="p.xhtml#b">Two</a></li></ol></nav>',
    "p.xhtml": b"""<meta charset="utf-8"><h1>A &amp; b</h1><![CDATA[c]]><table><td>1</td></table>
        <p id="b">C<sup><a epub:type="noteref" href="#n">1</a></sup><br/><img alt="d"></p>""",
}


def _zipped(contents, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in zip(_BOOK, contents, strict=False):
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def zip_files(raw, folder):
    (folder / "a.epub").write_bytes(raw)
    read_epub(folder / "a.epub")


def books(raw, folder):
    """The files of a sound zip, since a checksum would stop nearly any change to them."""
    zip_files(_zipped(raw.split(b"\f")), folder)


def prompts(raw, folder):
    tokenizer = Tokenizer("characters", "en-us")
    (folder / "a.txt").write_bytes(raw)
    found = find_prompts(folder / "a.txt", "auto", tokenizer)
    assert sorted(in_order_of_coverage(found, tokenizer)) == sorted(set(found))
    for prompt in found:
        assert len(csv_row(["a", prompt], Pipes).splitlines()) == 1


TARGETS = {
    "zip": Target(zip_files, [_zipped(_BOOK.values(), zipfile.ZIP_DEFLATED)]),
    "epub": Target(books, [b"\f".join(_BOOK.values())]),
    "prompts": Target(
        prompts,
        [
            b"a1\tIs it 5 km?\na2|Yes!\n",
            b"# Title\n\nIt was a *long* hy-\nphenated day. We <b>went</b>\nhome | early.\n",
        ],
    ),
}
