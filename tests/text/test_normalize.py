import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtts.text.normalize import normalize
from jaxtts.text.pieces import pieces


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("42", "forty two"),
        ("4.16", "four point one six"),
        ("1,234 boxes", "one thousand two hundred thirty four boxes"),
        ("$49.95", "forty nine dollars ninety five cents"),
        ("$1,234.50", "one thousand two hundred thirty four dollars fifty cents"),
        ("£1 or $0.01", "one pound or one cent"),
        ("$5 million.", "five million dollars."),
        ("3rd", "third"),
        ("in 1984, the 1990s", "in nineteen eighty four, the nineteen nineties"),
        ("-4 at 10:05", "minus four at ten oh five"),
        ("15% & 007", "fifteen percent and zero zero seven"),
        ("1" * 40, " ".join(["one"] * 40)),
        ("Dr. Li met J. Doe.", "doctor li met j doe."),
        ("Well.. so—no - yes", "well. so, no, yes"),
        ("“Don’t,”\u00a0she said", "don't, she said"),
        ("Yes,no.Maybe", "yes, no. maybe"),
    ],
)
def test_english(text, spoken):
    assert str(normalize(text, "en-us")) == spoken


@pytest.mark.parametrize(
    ("text", "spoken"),
    [("1.200 Äpfel", "eintausendzweihundert äpfel"), ("3,5", "drei komma fünf")],
)
def test_numbers_in_another_language(text, spoken):
    assert str(normalize(text, "de")) == spoken


def test_what_has_no_reading_is_listed_once():
    normalized = normalize("Hi 😀 there 😀 ™", "en-us")
    assert str(normalized).startswith("hi there") and normalized.left_out == ("😀", "™")


@given(st.text() | st.text("0123456789.,:$£%-'stndrh "))
def test_any_text_is_read_and_no_digit_survives(text):
    assert not any(character.isdecimal() for character in str(normalize(text, "en-us")))


def test_long_text_is_cut_at_sentences_then_clauses_then_words_and_none_is_lost():
    words = normalize("Dr. Li came. " + "first " * 20 + ", " + "second " * 40, "en-us").words
    cut = list(pieces(words))
    assert [len(piece) for piece in cut] == [3, 20, 26, 14]
    assert tuple(word for piece in cut for word in piece) == words


def test_spans_give_each_sentence_as_it_was_written():
    sentences = ["“Dr. Li’s ﬁne—isn’t he?”", "(It cost\n$5 million…)", "« Oui ! »", "Go 😀."]
    text = "  ".join(sentences)
    cut = pieces(normalize(text, "en-us").words)
    assert [text[piece[0].span[0] : piece[-1].span[1]] for piece in cut] == sentences
