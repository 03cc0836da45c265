import re

import pytest
from praatio import textgrid as praat

from jaxtts.corpus.textgrid import read_textgrid, words_of, write_textgrid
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
        (lambda text: "\ufeff" + shortened(text).replace("\n", "\r"), "utf-16-be"),
        (lambda text: text.replace("0.", "0,"), "utf-8"),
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
        (lambda text: "ooBinaryFile\x08TextGrid\0\0", "Save as text file"),
        (lambda text: text.replace('"phones"', '"notes"'), r"tiers are \['words', 'notes'\]"),
        (lambda text: text.replace('"words"', '"b - phones"'), "several tiers of phones"),
        (lambda text: text.replace("xmin = 0.2 ", "xmin = 0.15 "), "line 50: .*'OW1' .* overlaps"),
        (lambda text: text.replace("xmax = 0.2 ", "xmax = 0.05 "), "line 46: .*'G' .* is reversed"),
        (lambda text: text.replace("size = 7", "size = 5"), "line 62: .*more intervals"),
        (lambda text: text.rstrip()[:-1], "cut short"),
        (lambda text: "", "it is empty"),
        (lambda text: text[:60] + "[" * 100_000 + "1" * 100_000 + 'x "', "cut short"),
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


MARY = 14, (0.315, 0.385, "m"), (1.335, 1.518, "l"), 4, "barrel", 1.870
# The phones' count, the first and the last, the words' count, the last, and the end. Or the tiers.
SAMPLES = {
    "acoustic_corpus": (203, (1.05, 1.06, "DH"), (25.14, 25.25, "S"), 58, "thanks", 26.723),
    "cold_corpus": (215, (1.24, 1.67, "AH1"), (24.59, 24.72, "S"), 64, "thanks", 25.718),
    "cold_corpus3": (208, (0.88, 0.93, "AO2"), (22.55, 22.7, "S"), 63, "thanks", 24.648),
    "mfa_michael": (18, (0.0, 0.11, "m"), (1.2, 1.359, "ɚ"), 3, "aligner", 1.359),
    "bobby_phones_elan": (13, (0.065, 0.084, "B"), (0.98, 1.117, "ER0"), 0, None, 1.195),
    "mary.*": MARY,
    "61-70968-0000": ["61"],
    "michaelandsickmichael.*": ["michael", "sickmichael"],
    r"multilingual_ipa(_\d)?": ["speaker_one"],
    "multilingual_ipa_us.*": ["speaker_two"],
    "short_segments|vietnamese": ["talker"],
    "beijing_f3_50_a(-texttier)?": ["syll"],
    "beijing_f3_50_a-utf.*": ["日本語"],
    "all_tiers_have_the_same_name": ["Mary"] * 3,
    "bobby_words.*": ['"word"', "phrase"],
    "textgrid_to_merge.*": ["bob", "mary", "sarah"],
}


def test_each_sample_has_its_own_values_or_its_own_cause():
    paths = list(shared("speech/textgrids").rglob("*.TextGrid"))
    assert len(paths) == 35
    for path in paths:
        (wanted,) = (value for name, value in SAMPLES.items() if re.fullmatch(name, path.stem))
        if isinstance(wanted, list):
            with pytest.raises(InputError, match=f"no phone tier.*{re.escape(str(wanted))}"):
                read_textgrid(path)
            continue
        grid = read_textgrid(path)
        phones = [(round(start, 3), round(end, 3), label) for start, end, label in grid.phones]
        words = len(grid.words), grid.words[-1][2] if grid.words else None
        assert (len(phones), phones[0], phones[-1], *words, round(grid.seconds, 3)) == wanted, path
