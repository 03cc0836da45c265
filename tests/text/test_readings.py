"""Whole sentences, as `normalize` reads them. `cases/` has a file for each language."""

import csv
import re
from pathlib import Path

import pytest

from jaxtts.pipeline.preview import Preview
from jaxtts.text.marked import SourceText
from tests.support import shared

CASES = sorted(Path(__file__).with_name("cases").glob("*.txt"))


def words(language, text):
    return Preview(language).words(SourceText(text.replace("\\n", "\n")))


def phonemes(language, text):
    return re.sub("[ˈˌ]", "", Preview(language).phonemes(SourceText(text)))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_each_languages_cases(path):
    wrong = []
    for line in path.read_text("utf-8").splitlines():
        if not line.startswith("# "):
            text, sign, right = re.fullmatch("(.*) ([=~]) (.*)", line).groups()
            said = (words if sign == "=" else phonemes)(path.stem, text)
            if said != right if sign == "=" else right not in said:
                wrong.append(f"{text} -> {said}")
    assert not wrong, "\n".join(wrong)


def test_the_shared_cases():
    lines = shared("text/readings.tsv").read_text("utf-8").splitlines()
    cases, wrong = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)), []
    for case in cases:
        given, rights = (case["language"], case["written"]), case["right"].split(" OR ")
        if case["check"] == "words":
            is_right = (said := " ".join(re.findall(r"\w+", words(*given)))) in rights
        else:
            said = phonemes(*given)
            is_right = any(right in said for right in rights)
        wrong += [] if is_right else [f"{case['written']} -> {said}"]
    assert len(cases) >= 120 and not wrong, "\n".join(wrong)
