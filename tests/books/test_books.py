"""Books that pandoc made, and audiobooks as ffprobe sees them."""

import json
import shutil
import subprocess
import zipfile

import av
import matplotlib.image
import numpy as np
import pytest

from jaxtts.audio.files import read_audio
from jaxtts.books import epub, narration
from tests.support import program

MARKDOWN = """---
title: The Night Ferry
author: [Ann Ødegård, B. Lee]
lang: en
---

# Zero hour

The boat was late.^[A note that is not read.] Nobody cared.

## A section

It rained.

# A “storm” &

Waves rose. *Then* they fell.

# Harbour

We were home.
"""
TITLES = ["Zero hour", "A “storm” &", "Harbour"]


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    folder = tmp_path_factory.mktemp("books")
    (folder / "a.md").write_text(MARKDOWN, "utf-8")
    matplotlib.image.imsave(folder / "cover.png", np.tile([0.8, 0.1, 0.1], (60, 40, 1)))
    for kind in "epub2", "epub3":
        flags = "--to", kind, "--toc", "--epub-cover-image=cover.png", "-o", f"{kind}.epub"
        subprocess.run([program("pandoc"), "a.md", *flags], cwd=folder, check=True)
    return folder


def probe(path):
    shown = "-show_chapters", "-show_format", "-show_streams"
    command = [program("ffprobe"), "-v", "error", "-of", "json", *shown, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("kind", ["epub2", "epub3"])
def test_an_audiobook_has_its_chapters_title_author_and_cover(cli, bundled, books, tmp_path, kind):
    out, timings = tmp_path / "a.m4b", tmp_path / "a.json"
    assert (
        cli("say", "--file", books / f"{kind}.epub", "--out", out, "--timings", timings).code == 0
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.json", "a.m4b"]
    found, words = probe(out), json.loads(timings.read_bytes())
    assert [chapter["tags"]["title"] for chapter in found["chapters"]] == TITLES
    tags = found["format"]["tags"]
    assert (tags["title"], tags["artist"]) == ("The Night Ferry", "Ann Ødegård, B. Lee")
    (cover,) = (stream for stream in found["streams"] if stream["disposition"]["attached_pic"])
    assert (cover["width"], cover["height"]) == (40, 60)
    with av.open(out) as file:
        colour = next(file.decode(video=0)).to_ndarray(format="rgb24").mean(axis=(0, 1))
    assert colour / 255 == pytest.approx([0.8, 0.1, 0.1], abs=0.03)

    said = " ".join(word["word"] for word in words)
    assert said.startswith("The Night Ferry Ann Ødegård B Lee Zero hour The boat was late")
    assert "A section It rained" in said and said.endswith("Then they fell Harbour We were home")
    # The last chapter is heard exactly where the file says that it starts.
    start, own = float(found["chapters"][-1]["start_time"]), bundled.say("Harbour.")
    assert 0.1 < words[-4]["start"] - start < 0.3
    first = round((words[-4]["start"] - own.words[0].start) * 22050)
    heard = read_audio(out, 22050).wave[first - 5 :][: len(own.wave) + 10]
    assert np.correlate(heard, own.wave).max() > 0.9 * np.square(own.wave).sum()
    assert float(found["chapters"][-1]["end_time"]) == pytest.approx(
        float(found["format"]["duration"]), abs=0.05
    )


def test_a_stopped_book_goes_on_and_ends_the_same(cli, books, tmp_path, monkeypatch):
    monkeypatch.setattr(narration, "_PIECE_PHRASES", 3)
    speak, spoken, words = narration._speak, [], ("say", "--file", books / "epub3.epub", "--out")

    def counted(voice, piece, options):
        spoken.append(piece)
        for _ in speak(voice, piece, options):
            if len(spoken) == stop_at:
                raise KeyboardInterrupt
            yield

    monkeypatch.setattr(narration, "_speak", counted)
    stop_at = None
    cli(*words, tmp_path / "whole.m4b")
    total, stop_at = len(spoken), 4
    spoken.clear()
    assert cli(*words, tmp_path / "a.m4b").code == 130 and not (tmp_path / "a.m4b").exists()
    work = shutil.copytree(tmp_path / "a.m4b.work", tmp_path / "fast.m4b.work")
    spoken[0].audio.write_bytes(b"damaged")
    spoken.clear()
    stop_at = None
    assert "Going on from" in cli(*words, tmp_path / "a.m4b").err and len(spoken) == total - 2
    assert (tmp_path / "a.m4b").read_bytes() == (tmp_path / "whole.m4b").read_bytes()
    assert "Going on" not in cli(*words, tmp_path / "fast.m4b", "--speed", 4).err
    assert not work.exists()


def test_a_book_fits_other_formats_and_a_text_fits_an_audiobook(cli, books, tmp_path):
    assert cli("say", "--file", books / "epub2.epub", "--out", tmp_path / "a.opus").code == 0
    assert float(probe(tmp_path / "a.opus")["format"]["duration"]) > 15
    assert cli("say", "One\udcffline.", "--out", tmp_path / "Note.m4b").code == 0
    assert [c["tags"]["title"] for c in probe(tmp_path / "Note.m4b")["chapters"]] == ["Note"]


def made(path, pages, contents="", extra=None):
    """An EPUB 3 book, whose files are listed in the other order than they are read."""
    items = "".join(f'<item id="{n}" href="my%20text/{n}.xhtml"/>' for n in reversed(pages))
    package = f"""<package xmlns="http://www.idpf.org/2007/opf"><metadata/>
        <manifest>{items}<item id="nav" href="nav/nav.xhtml" properties="nav"/></manifest>
        <spine>{"".join(f'<itemref idref="{name}"/>' for name in pages)}</spine></package>"""
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="b/a.opf"/></container>',
        "b/a.opf": package,
        "b/nav/nav.xhtml": f'<nav epub:type="toc"><ol>{contents}</ol></nav>',
        **{f"b/my text/{name}.xhtml": page for name, page in pages.items()},
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (files | (extra or {})).items():
            archive.writestr(name, content)
    return path


def entry(link, title, inner=""):
    return f'<li><a href="../my%20text/{link}">{title}</a><ol>{inner}</ol></li>'


@pytest.mark.parametrize(
    ("contents", "chapters"),
    [
        (
            entry("a.xhtml", "One")
            + entry("a.xhtml#two", "<b>T</b>wo")
            + entry("c.xhtml", "Three"),
            {"One": "A 1", "Two": "B 2 3", "Three": "C 4"},
        ),
        (
            entry("a.xhtml", "Part", entry("a.xhtml#two", "Section") + entry("b.xhtml", "Chapter"))
            + entry("c.xhtml", "End"),
            {"Part": "A 1 B 2", "Chapter": "3", "End": "C 4"},
        ),
        (
            entry("a.xhtml", "All", entry("a.xhtml", "One") + entry("a.xhtml#two", "Two")),
            {"One": "A 1", "Two": "B 2 3 C 4"},
        ),
        ("", {"A": "A 1 B 2 3", "C": "C 4"}),
    ],
)
def test_chapters_need_not_be_files(tmp_path, contents, chapters):
    pages = {"a": '<h1>A</h1><p>1</p><h2 id="two">B</h2>2', "b": "<p>3", "c": "<h1>C</h1>4"}
    book = epub.read_epub(made(tmp_path / "a.epub", pages, contents))
    assert [(title, " ".join(text.split())) for title, text in book.chapters] == [*chapters.items()]


def test_only_what_a_reader_would_say_is_read(tmp_path):
    page = """<head><title/><style>p {}</style></head><p><span>O</span>nce&nbsp;u<!-- x -->pon
        <span epub:type="pagebreak"><span>7</span>8</span>a<br/>caf&eacute; <![odd]>[[x]]</p>"""
    (chapter,) = epub.read_epub(made(tmp_path / "a.epub", {"a": page.encode("utf-16")})).chapters
    assert chapter == ("a", "Once upon a café [ [x]]")


LOCK = '<encryption><EncryptedData><EncryptionMethod Algorithm="{}"/></EncryptedData></encryption>'


def test_obfuscated_fonts_are_no_encryption(tmp_path):
    extra = {"META-INF/encryption.xml": LOCK.format("http://www.idpf.org/2008/embedding")}
    assert epub.read_epub(made(tmp_path / "a.epub", {"a": "Hi"}, extra=extra)).chapters


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ({"META-INF/encryption.xml": LOCK.format("aes128-cbc")}, "is encrypted (DRM)"),
        ({"../../a.txt": "a"}, "outside its own folder"),
        ({"b/big.jpg": bytes(40 * 10**6)}, "unpacks to 40 MB, and the limit is 30 MB"),
        ({"b/my text/a.xhtml": b"a" * 21 * 10**6}, "over the limit of 20 MB"),
        ({"b/a.opf": "<package>"}, "b/a.opf is broken XML"),
        ({"META-INF/container.xml": "<container/>"}, "it lacks a package file"),
        ({"b/my text/a.xhtml": "<img/>"}, "nothing that this voice can say"),
    ],
    ids=range(7),
)
def test_a_bad_book_gets_one_line(refused, tmp_path, monkeypatch, extra, words):
    monkeypatch.setattr(epub, "MOST_MB", 30)
    book = made(tmp_path / "a.epub", {"a": "Hi."}, extra=extra)
    error = refused("say", "--file", book, "--out", tmp_path / "a.m4b")
    assert words in error and "a.epub" in error and list(tmp_path.iterdir()) == [book]
