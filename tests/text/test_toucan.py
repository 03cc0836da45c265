import json

import pytest

from jaxtts.alignment.ctc import ctc_targets
from jaxtts.errors import InputError
from jaxtts.text import toucan
from jaxtts.text.tokenizer import Tokenizer
from tests.support import shared


@pytest.fixture(params=toucan.RELEASES)
def release(request):
    name = "v2.0-v2.1" if request.param < "v2.2" else "v2.2-v2.5"
    table = json.loads(shared(f"reference/legacy/toucan_phones_{name}.json").read_text("utf-8"))
    return request.param, table, table["rules"][request.param]


def test_the_tables_and_worked_examples_are_toucans(release):
    name, table, rules = release
    assert {x: n for n, x in enumerate(toucan.release_symbols(name).names)} == table["phone_to_id"]
    for example in rules["examples"]:
        spelling = toucan.release_rules(name).spell([example["phonemizer_output"]])
        assert spelling[:2] == (example["phones"], example["ids"]) and not spelling.unknown


def test_each_rule_about_a_sound_is_toucans(release):
    name, table, rules = release

    def ids(text):
        spelling = toucan.release_rules(name).spell([f"p{text}k"])
        return None if spelling.unknown else spelling.ids

    for old, new in rules["replacements"]:
        if not set(old) & set("。，【】、‥؟،؛《》？！：；－·\n"):  # Ours are plain by now.
            assert ids(old) == ids(new) is not None, old
    for silent in rules["deleted"] + rules["modifiers"]:
        assert ids(silent) == ids(""), silent
    for letter, number in rules["id_overrides"].items():
        assert ids(letter)[2] == number
    assert all(ids(letter) is None for letter in table["rejected_phones"])


def test_our_front_end_gives_toucans_ids(release):
    name, _, rules = release
    for example in rules["examples"][:2]:  # The others have quotation marks and Toucan's "Dr.".
        spelling = toucan.spell(Tokenizer()(example["text"]), name)
        assert (spelling.ids, spelling.unknown) == (example["ids"], [])


@pytest.mark.parametrize(
    ("release", "text", "repeats"),
    [
        ("v2.1", "an na", 1),
        ("v2.5", "an na", 0),
        ("v2.5", "anna", 1),
        ("v2.5", "paːa", 0),
        ("v2.5", "paˈa", 0),
    ],
)
def test_word_ends_and_modifiers_separate_a_pair_from_v2_2(release, text, repeats):
    runs = toucan.release_rules(release).spell([text]).runs
    assert sum(a == b for a, b in zip(runs, runs[1:], strict=False)) == repeats


def test_each_letter_knows_its_phone():
    utterance = Tokenizer()("Hi, Joe.")
    assert utterance.phones == ["h", "aɪ", "dʒ", "oʊ"]
    phones = ctc_targets(utterance, toucan.release_symbols("v2.5"), "v2.5").phones
    assert phones.tolist() == [-1, 0, 1, 1, -1, 2, 2, 3, 3, -1, -1, -1]


@pytest.mark.parametrize(
    ("language", "release"), [("cmn", "v2.2"), ("vi", "v2.4"), ("fr-fr", "v2.5")]
)
def test_phones_come_from_the_user_where_toucan_has_release_rules_its_own(language, release):
    with pytest.raises(InputError, match="rules of its own .* --dictionary"):
        toucan.check_reading(Tokenizer("espeak", language), release)
    toucan.check_reading(Tokenizer("lexicon", language), release)
    toucan.check_reading(Tokenizer("espeak", "fr-fr"), "v2.4")
