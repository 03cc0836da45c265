"""Every text format of a corpus, in every form that an editor or a spreadsheet saves."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtts.corpus.hints import Hints
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.data.splits import read_splits
from jaxtts.errors import InputError
from jaxtts.io import textfile
from jaxtts.io.textfile import decode, encoding_for, read_text, to_nfc
from jaxtts.text.lexicon import read_lexicon
from tests.corpus.making import make, read

FORMS = {
    "clean": str.encode,
    "mark": lambda text: text.encode("utf-8-sig"),
    "unicode text": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big end": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "no mark": lambda text: text.encode("utf-16-le"),
    "excel": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "blank rows": lambda text: f"\n{text}".replace("\n", "\n \n").encode(),
    "spaces": lambda text: text.replace("\n", " \t\n ").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
every_form = pytest.mark.parametrize("saved", FORMS.values(), ids=FORMS)

TEXTS = {"a": "Café, it’s late.", "né": "Two."}
TRANSCRIPTS = [
    {"metadata.csv": "a|Café, it’s late.\nné|Two.\n"},
    {"list.tsv": "Path\tText\nA.WAV\tCafé, it’s late.\nné.wav\tTwo.\n"},
    {"Metadata.CSV": 'Sheet 1\nID,Text\na,"Café, it’s late."\nné,Two.\n'},
    {"mine.csv": "a;Café, it’s late.\nné;Two.\n"},
    {"etc/txt.done.data": '( a "Café, it’s late." )\n( né "Two." )\n'},
    {"1-2.trans.txt": "a Café, it’s late.\nné Two.\n"},
    {"m.jsonl": '{"path": "a", "text": "Café, it’s late."}\n{"path": "né", "text": "Two."}\n'},
    {"a.txt": "Café,\nit’s late.\n", "né.lab": "Two.\n"},
]
GRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n0\n1\n<exists>\n1\n"IntervalTier"\n'


@every_form
def test_transcripts(tmp_path, saved):
    for number, files in enumerate(TRANSCRIPTS):
        files = {name: saved(text) for name, text in files.items()} | {"a.wav": "", "né.wav": ""}
        assert read(make(tmp_path / str(number), files)) == (TEXTS, {}), files


@every_form
def test_textgrids_splits_and_lexicons(tmp_path, saved):
    files = {"grid": GRID + '"phones"\n0\n1\n1\n0\n1\n"é"\n', "words": "café k a f é\na ei\n"}
    files |= {"val.txt": "NÉ.wav\n", "Test.csv": "id,text\n,\na,Hi\n"}
    make(tmp_path, {name: saved(text) for name, text in files.items()})
    assert read_textgrid(tmp_path / "grid").phones == [(0, 1, "é")]
    assert read_lexicon(tmp_path / "words") == {"café": ("k", "a", "f", "é"), "a": ("ei",)}
    assert read_splits(tmp_path, [*TEXTS, "c"]) == {"a": "test", "né": "validation", "c": "train"}


@pytest.mark.parametrize(
    ("language", "encoding", "text"),
    [
        ("ru", "cp1251", "Это мы."),
        ("pl", "cp1250", "Zażółć gęślą jaźń."),
        ("cs", "cp1250", "Příliš žluté."),
        ("hu", "cp1250", "Árvíztűrő gép."),
        ("tr", "cp1254", "Işık çok güzel."),
        ("ja", "shift-jis", "こんにちは。"),
        ("cmn", "gbk", "你好世界。"),
    ],
)
def test_the_language_or_the_flag_gives_the_code_page(tmp_path, language, encoding, text):
    make(tmp_path, {"a.wav": "", "b.wav": "", "list.txt": f"a|Hi.\nb|{text}".encode(encoding)})
    for flag in (encoding_for("auto", language), encoding):
        assert read(tmp_path, hints=Hints(flag))[0]["b"] == text
        for unicode in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
            assert decode(text.encode(unicode), "f", flag) == text


@pytest.mark.parametrize(
    "raw",
    [
        "Это мы.".encode("cp1251"),
        "It’s a café.".encode("mac-roman"),
        "こんにちは。".encode("shift-jis"),
        "你好世界。".encode("gbk"),
        b"Caf\xe9" + " and “naïve” in UTF-8".encode(),
    ],
)
def test_bytes_that_do_not_fit_the_language_are_refused(tmp_path, raw):
    make(tmp_path, {"a.wav": "", "b.wav": "", "list.txt": b"a|Hi.\nb|" + raw})
    with pytest.raises(InputError, match="list.txt, line 2: not UTF-8.*--encoding"):
        read(tmp_path, hints=Hints(encoding_for("auto", "en-us")))


@pytest.mark.parametrize(
    "text", ["Grüße, “Öl” für 5 €.", "Ça, l’été à Noël.", "a|¿Qué año?", "Não põe.", "Það er þú."]
)
def test_western_text_needs_no_flag(text):
    assert decode(text.encode("cp1252"), "f") == text


@pytest.mark.parametrize("raw", [b"One line of text.\0And another one.\n\n", bytes(range(256))])
def test_a_binary_file_is_not_taken_for_utf_16(raw):
    with pytest.raises(InputError, match="binary"):
        decode(raw, "f")


def test_the_columns_flag_settles_a_table_and_overrides_its_header(tmp_path):
    make(tmp_path, {"a.wav": "", "metadata.csv": "id|text|notes\na|wʌn|One."})
    assert read(tmp_path, hints=Hints.of("auto", "id,-,text")) == ({"a": "One."}, {})


@pytest.mark.parametrize(
    "flag", ["--encoding=klingon", "--encoding=hex", "--columns=id", "--columns=id,txet,text"]
)
def test_a_wrong_flag_is_refused(refused, flag):
    assert flag.partition("=")[0] in refused("prepare", "x", "--out=y", flag)


def test_a_huge_file_is_refused_and_a_book_on_one_line_is_not(tmp_path):
    (path := tmp_path / "book").write_text(book := "é word " * 200_000, encoding="utf-8")
    assert read_text(path) == book
    with path.open("ab") as file:
        file.truncate(textfile.TEXT_MB * 10**6 + 1)
    with pytest.raises(InputError, match="limit of 20 MB"):
        read_text(path)


@given(st.text("ae\u0301\u0323\u1100\u1161 \n", max_size=90))
def test_composing_is_nfc(text):
    assert to_nfc(text) == unicodedata.normalize("NFC", text)
