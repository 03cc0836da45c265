import re

import pytest
from praatio import textgrid as praat

from jaxtts.corpus.textgrid import read_textgrid, write_textgrid
from jaxtts.corpus.timed_words import words_of
from jaxtts.errors import InputError
from tests.support import shared

PHONES = [(0.1, 0.2, "G"), (0.2, 0.4, "OW1"), (0.6, 0.7, '"a'), (0.7, 0.9, "n")]
WORDS = [(0.1, 0.4, "go"), (0.6, 0.9, "on")]


@pytest.fixture
def path(tmp_path):
    write_textgrid(tmp_path / "a.TextGrid", {"words": WORDS, "phones": PHONES}, 1.0)
    return tmp_path / "a.TextGrid"


def shortened(text):
    lines = text.splitlines()
    values = [line.partition("= ")[2] or "<exists>" * ("<exists>" in line) for line in lines[3:]]
    return "\n".join(lines[:3] + [value for value in values if value])


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (str, "utf-16"),
        (shortened, "utf-8-sig"),
        (lambda text: text.replace("\n", "\r\n"), "utf-8"),
        (lambda text: text.replace('= "" ', '= "sp" '), "utf-8"),
        (
            lambda text: text.replace('"phones"', '"Ann - Phones"').replace("0.1 ", "1e-01 "),
            "utf-8",
        ),
    ],
)
def test_every_form_reads_the_same(path, change, encoding):
    path.write_bytes(change(path.read_text()).encode(encoding))
    grid = read_textgrid(path)
    assert (grid.phones, grid.words, grid.seconds) == (PHONES, WORDS, 1.0)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[: len(text) * 3 // 4], "cut short"),
        (lambda text: "ooBinaryFile\x08TextGrid", "Save as text file"),
        (lambda text: text.replace('"phones"', '"notes"'), r"tiers are \['words', 'notes'\]"),
        (lambda text: text.replace('"words"', '"b - phones"'), "several tiers of phones"),
        (lambda text: text.replace("xmin = 0.2 ", "xmin = 0.15 "), "'OW1' .* overlaps"),
        (lambda text: text.replace("xmax = 0.2 ", "xmax = x "), r"line \d+: expected a number"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(path, change, words):
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=f"a.TextGrid.*{words}"):
        read_textgrid(path)


def test_a_transcript_adds_punctuation_to_the_tiers(path):
    words = words_of(read_textgrid(path), "Go, on?", "en-us")
    assert [(word.spoken, word.pause) for word in words] == [
        ((("G", "OW1"),), "<,>"),
        ((('"a', "n"),), "<?>"),
    ]


def test_real_files_are_read_as_praatio_reads_them_or_refused_for_their_tiers():
    read = 0
    for path in shared("speech").rglob("*.TextGrid"):
        try:
            phones = read_textgrid(path).phones
        except InputError as error:
            assert re.search("no phone tier|several tiers", str(error))
            continue
        tiers = praat.openTextgrid(str(path), False, "silence").tiers
        theirs = next(tier for tier in tiers if "phon" in tier.name.lower()).entries
        assert [p[2] for p in phones] == [e.label for e in theirs if e.label not in ("sp", "sil")]
        read += 1
    assert read > 46
