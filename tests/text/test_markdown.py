import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxtts.pipeline.preview import Preview
from jaxtts.text.markdown import without_markdown
from jaxtts.text.marked import SourceText

MARKS = ["*", "**", "_", "`", "```\n", "\n", "\n\n", "\r\n", "# ", "> ", "- ", "|", "|-|-|\n", "$"]
MARKS += ["$$", "\\(", "\\)", "[", "](", ")", "[^a]", ": ", "---\n", "\\frac", "{", "}", "^", "é😀"]
SIGNS = ["1", "20", "1.000", "0", ",", ".", " ", " ", "€", "%", "°", "-", "/", ":", "h", "e", "º"]
SIGNS += ["M", "Mio.", "km", "XIV", "Mai", "de", "der ", "Dr.", "R$", "+", "mars", "a.C."]


def words(text, language="en-us"):
    return Preview(language).words(SourceText(text))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*MARKS, "cat", " ", "5"]), max_size=20).map("".join))
def test_no_character_moves(text):
    assert len(without_markdown(text, [])[0]) == len(text)
    words(text)


@pytest.mark.parametrize("language", ["de", "fr", "es", "it", "pt-br", "nl", "ru", "en-gb"])
@settings(max_examples=150, derandomize=True, deadline=None)
@given(text=st.lists(st.sampled_from(SIGNS), max_size=10).map("".join))
def test_any_amount_is_read_with_no_digit_left(language, text):
    assert not any(map(str.isdecimal, words(text, language)))


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("[Ann]: Hello", "ann: hello"),
        ("One.\n\n---\nTwo: three\n---\n\nFour.", "one. two: three. four."),
        ("| a1 | b |\n|-|-|\n| c | d | extra |", "a one, b. c, d extra"),
        ("    An indented\n    paragraph.", "an indented paragraph."),
        (">5 came", "more than five came"),
        ("Set $HOME/$USER", "set dollars home dollars user"),
    ],
)
def test_plain_text_that_looks_like_markdown_loses_no_word(text, spoken):
    assert words(text) == spoken


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_words_keep_their_places(bundled, end):
    text = "---\na: é\n---\n# Café **menu**\n\n|Tea|$x^2$|\n|-|-|\n|[Soup](a.b)|2|".replace(
        "\n", end
    )
    found = [text[word.char_start : word.char_end] for word in bundled.say(text).words]
    assert found == ["Café", "menu", "Tea", "$x^2$", "Soup", "2"]
