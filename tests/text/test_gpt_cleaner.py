import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtts.text import gpt_cleaner
from jaxtts.text.phrases import split_to_fit
from jaxtts.text.splicing import splice_sentences
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import SILENCE
from tests.support import shared


def read(text):
    return "".join(gpt_cleaner.text_to_symbols(text, set()))


def test_the_cleaner_keeps_the_sound_readings_and_mends_the_others():
    cases = json.loads(shared("reference/models/english_cleaners.json").read_text())["cases"]
    assert sum(case["upstream_fault"] for case in cases) > 10
    for case in cases:
        actual = read(case["text"])
        if case["upstream_fault"]:  # The sound cases pause after "thousand", and so do we.
            assert actual.replace("thousand,", "thousand") == case["suggested"]
        else:
            assert actual == case["kept"]


def test_text_after_braces_and_a_newline_is_kept():
    assert read("Say {HH AY1} now\nand {B AY1} later.") == "say @HH@AY1 now and @B@AY1 later."


def test_what_has_no_symbol_is_reported():
    notes = TextWarnings()
    assert "".join(Tokenizer("english")("Hi 😀 {XX AY1} a*b", notes).tokens) == "hi @AY1 ab"
    assert notes.left_out == {"😀", "XX", "*"}


@given(st.text("ab $£%.,:/-°{}1205\n'é", max_size=30))
def test_any_text_gives_known_symbols(text):
    assert set(gpt_cleaner.text_to_symbols(text, set())) <= set(gpt_cleaner.SYMBOLS[1:])


def test_sentences_end_after_abbreviations_are_read():
    symbols = gpt_cleaner.text_to_symbols("Dr. Ng left (at 2.5)! Why? {AY1} know ", set())
    actual = ["".join(sentence) for sentence in gpt_cleaner.sentences(symbols)]
    assert actual == ["doctor ng left (at two point five)!", "why?", "@AY1 know"]


@pytest.mark.parametrize("most", [1, 3, 7, 20, 45])
@pytest.mark.parametrize("kind", ["characters", "english"])
def test_fitting_loses_no_token(kind, most):
    tokens = Tokenizer(kind)("When the long day was over, we all walked home by the river.").tokens
    parts = [[tokens[place] for place in part] for part in split_to_fit(tokens, most)]
    assert max(map(len, parts)) <= most
    spoken = [token for token in itertools.chain(*parts) if token != SILENCE]
    assert spoken == [token for token in tokens if token != SILENCE]
    if most == 45:
        assert len(parts) == 2 and {",", "<,>"} & set(parts[0][-2:])


def test_spliced_sentences_are_new_but_every_pair_of_neighbours_is_old():
    texts = "the cat sat on a mat.", "a rat ate the oats, then ran.", "no tea at ten"
    old = [Tokenizer("characters")(text).tokens for text in texts]
    new = list(itertools.islice(splice_sentences(old, 40, seed=0), 50))
    assert new == list(itertools.islice(splice_sentences(old, 40, seed=0), 50))
    assert len(set(map(tuple, new)) - set(old)) > 35 and max(map(len, new)) <= 40
    pairs = [{pair for row in side for pair in itertools.pairwise(row)} for side in (new, old)]
    assert pairs[0] == pairs[1]
