"""Respellings and phrases in a lexicon, and the commands that show and keep them."""

import sys

import numpy as np
import pytest

import jaxtts
from jaxtts.pipeline.preview import Preview
from jaxtts.text.languages import ja
from jaxtts.text.marked import SourceText
from jaxtts.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("line", "text", "said"),
    [
        ("Nguyen win", "Nguyen's", "wˈɪnz"),
        ("quinoa = KEEN-wah", "quinoa", "kˈiːnwɑː"),
        ("Siobhan, shiv-AWN", "SIOBHAN", "ʃɪvˈɔːn"),
        ("AWS: A W S", "aws", "ˈeɪ dˈʌbəljˌuː ˈɛs"),
        ("La Jolla\tluh HOY-uh", "la jolla", "lˈʌ hˈɔɪə"),
        ("no one = nobody", "No, one", "nˈoʊ wˌʌn"),
        ("no one = nobody", "no one", "nˈoʊbɑːdi"),
        ("New\u00a0York,noo YORK", "New York", "nˈuː jˈɔːɹk"),
        ("eat IY1 T;;", "eat", "ˈiːt"),
        ("beat /bit/", "beat", "bˈit"),
        ("cat k æ t", "cat", "kˈæt"),
        ("close kloʊs", "Close the door", "klˈoʊs ðə dˈɔːɹ"),
    ],
)
def test_a_lexicons_line(tmp_path, line, text, said):
    (path := tmp_path / "words.txt").write_text(line, "utf-8")
    assert Preview(lexicon=path).phonemes(SourceText(text)) == said


def test_training_and_speaking_read_a_phrase_alike():
    voice = jaxtts.load_voice(lexicon={"New York": "gotham"})
    assert [word.word for word in voice.say("In New York today.").words][1] == "New York"
    tokenizer = Tokenizer(corrections={"new york": (("j", "uː"),)})
    assert tokenizer("In New York today.").words == ("In", "New York", "today")


def test_a_voice_keeps_its_lexicon(cli, tmp_path, bundled):
    (path := tmp_path / "words.txt").write_text("Nguyen Van = win van")
    assert (
        cli("assemble", "--acoustic", "default", "--lexicon", path, "--out", tmp_path / "v").code
        == 0
    )
    text = "Ask Nguyen Van."
    kept, given = jaxtts.load_voice(tmp_path / "v"), jaxtts.load_voice(lexicon=path)
    np.testing.assert_array_equal(kept.say(text).wave, given.say(text).wave)
    assert len(kept.say(text).wave) != len(bundled.say(text).wave)
    assert cli("normalize", text, "--phonemes", "--voice", tmp_path / "v").out == "ˈæsk wˈɪn vˈæn\n"


def test_a_file_is_one_text_and_lines_are_apart(cli, tmp_path):
    (path := tmp_path / "text.md").write_text("It costs\n$5\n\nGo")
    assert cli("normalize", "--file", path).out == "it costs five dollars. go\n"
    assert cli("normalize", "--lines", path, "--phonemes").out.split("\n")[2:] == ["", "ɡˈoʊ", ""]


def test_han_that_cannot_be_read_is_refused(refused, monkeypatch):
    assert "kana" in refused("normalize", "龘を", "--language", "ja")
    assert "漢" in refused("normalize", "漢字", "--language", "ko")
    ja._dictionary.cache_clear()
    monkeypatch.setitem(sys.modules, "janome.tokenizer", None)
    assert "[japanese]" in refused("normalize", "山", "--language", "ja")
