import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from num2words import CONVERTER_CLASSES

from jaxtts.text.normalize import normalize
from jaxtts.text.phrases import split_phrases
from jaxtts.text.tokenizer import TextWarnings, Tokenizer


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("$1,234.50", "one thousand two hundred thirty four dollars fifty cents"),
        ("£1 or $0.01", "one pound or one cent"),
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


def test_what_has_no_reading_is_listed_once():
    normalized = normalize("Hi 😀 there 😀 ™", "en-us")
    assert str(normalized).startswith("hi there") and normalized.left_out == ("😀", "™")


_WORDS = "12 1999 th km pm Jan St No IV A ½ ² ٣ <b> .com"
_BITS = [*"0123456789.,:/$£%-'\"()^# \n", *_WORDS.split()]


@settings(max_examples=120)
@given(st.text() | st.lists(st.sampled_from(_BITS), max_size=20).map("".join))
def test_any_text_is_read_in_order_and_no_digit_survives(text):
    for language in ("en-us", "de"):
        normalized = normalize(text, language)
        assert not any(character.isdigit() for character in str(normalized))
        edges = [0, *(edge for word in normalized.words for edge in word.span), len(text)]
        assert edges == sorted(edges)


def test_no_digit_of_any_script_or_in_any_language_survives():
    digits = " ".join(filter(str.isdigit, map(chr, range(0x20000))))
    texts = [(digits, "en")] + [("-1, 0,05 7.5 1.000 " + "9" * 15, c) for c in CONVERTER_CLASSES]
    for text, language in texts:
        spoken = str(normalize(text, language))
        assert spoken and not any(character.isdigit() for character in spoken), language


@pytest.mark.parametrize("unit", ["a", "1", "1,", "A. ", "$5 km, ", "- ", "word\n", "<b>😀"])
def test_twice_the_text_takes_twice_the_calls(unit):
    def calls(count):
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            for piece in split_phrases(normalize("So " + unit * count, "en").words):
                Tokenizer("characters").tokenize(piece, TextWarnings())
        finally:
            sys.setprofile(None)
        return len(events)

    # A cache that fills, or a garbage collection's finalisers, can add calls to one count.
    long, short = (min(calls(count) for _ in range(3)) for count in (400, 200))
    assert long < 2.3 * short


def test_long_text_is_cut_at_sentences_then_clauses_then_words_and_none_is_lost():
    words = normalize("Dr. Li came. " + "first " * 20 + ", " + "second " * 40, "en-us").words
    cut = list(split_phrases(words))
    assert [len(piece) for piece in cut] == [3, 20, 26, 14]
    assert tuple(word for piece in cut for word in piece) == words


def test_spans_give_each_sentence_as_it_was_written():
    sentences = ["“Dr. Li’s ﬁne—isn’t he?”", "(It cost\n$5 million…)", "« Oui ! »", "Go 😀."]
    text = "  ".join(sentences)
    cut = split_phrases(normalize(text, "en-us").words)
    assert [text[piece[0].span[0] : piece[-1].span[1]] for piece in cut] == sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("He left the U.S. It rained.", ["He left the U.S.", "It rained."]),
        ("At 5 p.m. Monday. At 6 p.m. We ate.", ["At 5 p.m. Monday.", "At 6 p.m.", "We ate."]),
        ("Figs, etc. Jo ran 5 km. Al sat.", ["Figs, etc.", "Jo ran 5 km.", "Al sat."]),
        ("So do I. Jo has plan B. Al too.", ["So do I.", "Jo has plan B.", "Al too."]),
        ("I said no. 5 were left.", ["I said no.", "5 were left."]),
        ("It was May. 3 left.", ["It was May.", "3 left."]),
        ("Hi!😀 Bye.", ["Hi!😀", "Bye."]),
        ("A heading\r\n\r\nIt began.", ["A heading", "It began."]),
        ("The Long Road\nIt began.", ["The Long Road", "It began."]),
        ("# it began\nSo.\n- milk\n- eggs", ["# it began", "So.", "- milk", "- eggs"]),
        (
            "We went down to see\nMary in the\n\ntown.",
            ["We went down to see\nMary in the\n\ntown."],
        ),
    ],
)
def test_sentences_end_where_a_reader_would_end_them(text, sentences):
    cut = split_phrases(normalize(text, "en-us").words)
    assert [text[piece[0].span[0] : piece[-1].span[1]] for piece in cut] == sentences


@pytest.mark.parametrize(
    ("text", "spoken", "left_out"),
    [
        ('<h1>Hi</h1><p class="a">y<b>o</b>u &amp; me', "hi. you and me", "<h1> <p> <b>"),
        ("<script>x = 1</script>So <!--no-->on", "so on", "<script> <!--no-->"),
        ("**Go** [home](http://a.com)", "go home", "(http://a.com) *"),
        ("a\x00b \x1b[1mc\x07", "a b c", "\x1b[1m \x00 \x07"),
        ("\ufeffsoft\u00adly\u2003ﬁne", "softly fine", ""),
        ("He slept.[1][^2] See [3].", "he slept. see three.", "[1] [^2]"),
        ("An exam-\nple, an exam- \r\n  ple", "an example, an example", ""),
        ("A well-\nknown well is known", "a well known well is known", ""),
        ("So in-\nto it, into, in, to", "so into it, into, in, to", ""),
        ("A son-\nin-law, a son-in-\nlaw", "a son in law, a son in law", ""),
        ("An Anglo-\nSaxon", "an anglo saxon", ""),
    ],
)
def test_markup_and_control_characters_are_left_out_and_listed(text, spoken, left_out):
    normalized = normalize(text, "en-us")
    assert (str(normalized), " ".join(normalized.left_out)) == (spoken, left_out)


def test_decomposed_accents_and_curly_quotes_change_nothing():
    text = "Zoë's \"café\" isn't É. Li's"
    typed = unicodedata.normalize("NFD", "Zoë’s “café” isn’t É. Li’s")
    assert str(normalize(typed, "en")) == str(normalize(text, "en"))
