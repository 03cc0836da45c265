import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtts.errors import InputError
from jaxtts.pipeline.practice import practice_sentences
from jaxtts.text import espeak
from jaxtts.text.lexicon import read_lexicon
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import PAD, SILENCE, WORD_END, Alignment, Utterance, Word


def sounds(utterance):
    return {
        word: "".join(
            token
            for token, owner in zip(utterance.tokens, utterance.owners, strict=True)
            if owner == index and not token.startswith("<")
        )
        for index, word in enumerate(utterance.words)
    }


def test_stress_word_ends_and_punctuation_reach_the_model():
    wanted = "<sil> h <stress> aɪ <end> <,> s <stress> uː <end> <?> <sil>"
    assert Tokenizer()("Hi, Sue?").tokens == tuple(wanted.split())


@pytest.mark.parametrize("kind", ["espeak", "characters"])
def test_six_tones_are_six_sequences_composed_or_decomposed(kind):
    tokenizer, words = Tokenizer(kind, "vi"), ["ma", "má", "mà", "mả", "mã", "mạ"]
    composed = [tokenizer(word).tokens for word in words]
    assert len(set(composed)) == 6
    assert [tokenizer(unicodedata.normalize("NFD", word)).tokens for word in words] == composed


def test_words_that_espeak_joins_keep_their_own_phones():
    actual = sounds(Tokenizer()("In the end of a day"))
    assert actual == {"In": "ɪn", "the": "ðɪ", "end": "ɛnd", "of": "əv", "a": "ə", "day": "deɪ"}


def test_a_written_word_may_be_several_spoken_ones():
    utterance = Tokenizer()("Pay $5 now")
    assert sounds(utterance)["$5"] == "faɪvdɑːlɚz" and utterance.tokens.count(WORD_END) == 4


def test_capitals_alone_do_not_make_espeak_spell():
    assert Tokenizer()("IT IS US").tokens == Tokenizer()("it is us").tokens


def test_a_foreign_word_leaves_no_language_flag():
    assert "(" not in "".join(Tokenizer(language="de")("Das Baby ist cool").tokens)


@pytest.mark.parametrize(
    ("given", "code"), [("en", "en-us"), ("en_GB", "en-gb"), ("de-DE", "de"), ("zh", "cmn")]
)
def test_languages_are_found_as_people_write_them(given, code):
    assert espeak.language_code(given) == code


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="no language 'englsh'"):
        espeak.language_code("englsh")


@given(st.text(max_size=60), st.sampled_from(["espeak", "characters", "lexicon"]))
def test_any_text_gives_tokens_between_silences(text, kind):
    tokens = Tokenizer(kind, "en-us", {"ab": ("A", "B")})(text).tokens
    assert tokens[0] == tokens[-1] == SILENCE and PAD not in tokens


def test_the_last_word_has_its_word_end_with_or_without_a_pause():
    for text in ("go", "go."):
        assert Tokenizer("characters")(text).tokens[:4] == (SILENCE, "g", "o", WORD_END)


def test_a_lexicon_in_any_of_its_forms(tmp_path):
    rows = [
        "READ\tR EH1 D",
        "read(2)  R IY1 D",
        "",
        "the 0.3 DH IY0",
        "the\t0.9\t0.1\t1.2\t1.0\tDH AH0",
    ]
    (tmp_path / "dict").write_text("\r\n".join([";;; note", *rows]), encoding="utf-16")
    assert read_lexicon(tmp_path / "dict") == {"read": ("R", "EH1", "D"), "the": ("DH", "AH0")}
    (tmp_path / "dict").write_text("a AH0\nb\nc\n")
    with pytest.raises(InputError, match="line 2, 3: a word has no phones"):
        read_lexicon(tmp_path / "dict")


def test_words_and_digits_that_a_lexicon_lacks_are_guessed_and_reported():
    entries = {"cat": "K AE T", "ship": "SH IH P", "shin": "SH IH N", "hat": "HH AE T"}
    entries |= {"pin": "P IH N", "tip": "T IH P", "cap": "K AE P", "ten": "T EH N", "sat": "S AE T"}
    tokenizer = Tokenizer("lexicon", "en", {w: tuple(p.split()) for w, p in entries.items()})
    notes = TextWarnings()
    assert sounds(tokenizer("10 Tan ж", notes)) == {"10": "TEHN", "Tan": "TAEN"}
    assert notes.guessed == {"tan", "ж"} and notes.left_out == {"ж"}
    assert Tokenizer.from_json(tokenizer.to_json()) == tokenizer


def test_irregular_spelling_is_guessed_by_way_of_espeak():
    words = {word.lower() for line in practice_sentences() for word in Tokenizer()(line).words}
    lexicon = {word: tuple(f"[{phone}]" for phone in Tokenizer()(word).phones) for word in words}
    assert "enough" not in lexicon
    assert Tokenizer("lexicon", "en", lexicon)("enough").phones == ["[ɪ]", "[n]", "[ʌ]", "[f]"]


@pytest.mark.parametrize(
    ("unseen", "nearest"),
    [
        *[("iː", "i"), ("aɪɚ", "aɪ"), ("ɬ", "l"), ("AH2", "AH0"), ("ắ", "ă"), ("ʘ", None)],
        *[("<?>", "<.>"), ("<,>", SILENCE), ("<stress2>", "<stress>"), ("<tone2>", None)],
    ],
)
def test_an_unseen_symbol_gets_its_nearest(unseen, nearest):
    symbols = Symbols.of(["i", "a", "ă", "aɪ", "l", "AH0", "<.>", "<stress>"])
    assert symbols.nearest(unseen) == nearest


def test_padding_shares_no_id_and_old_symbols_keep_theirs():
    old = Symbols.of(["m", "z"])
    assert old.names[0] == PAD and old.id_of(SILENCE) != 0
    assert Symbols.of(["a", "z"], old.names).names == (*old.names, "a")


def test_time_between_words_goes_to_punctuation_or_to_a_new_silence():
    words = [Word("a", (("a",),), "<,>"), Word("b", (("b",),)), Word("c", (("c",),), "<.>")]
    alignment = Alignment.of(Utterance.of(words), [(1, 2), (3, 4), (5, 6)], 7)
    assert list(zip(alignment.utterance.tokens, alignment.ends, strict=True)) == [
        *[(SILENCE, 1), ("a", 2), (WORD_END, 2), ("<,>", 3), ("b", 4), (WORD_END, 4)],
        *[(SILENCE, 5), ("c", 6), (WORD_END, 6), ("<.>", 6), (SILENCE, 7)],
    ]
    assert alignment.word_spans() == [(1, 2, "a"), (3, 4, "b"), (5, 6, "c")]


def test_the_letter_a_is_not_the_article():
    actual = Tokenizer()("A cat had vitamin A pills at 9 a.m. today")
    assert "".join(actual.phones).startswith("ɐk")
    assert sounds(actual)["A"] == "eɪ" and sounds(actual)["a.m"] == "eɪɛm"


def test_each_written_word_of_a_long_reading_has_its_own_sounds():
    actual = sounds(Tokenizer()("(Jan. 3, $2.5 million)"))
    assert list(actual) == ["Jan", "3", "$2.5", "million"] and all(actual.values())


def test_espeak_is_not_left_to_name_the_letters_of_another_script():
    notes = TextWarnings()
    assert Tokenizer()("Hi Привет, 你好 Nguyễn", notes).tokens == Tokenizer()("Hi, Nguyen").tokens
    assert notes.left_out == {"Привет", "你好"}
    assert Tokenizer(language="ru")("Привет").phones and Tokenizer("characters")("Привет").phones


def test_a_short_form_is_not_looked_up_as_the_word_that_it_resembles():
    tokenizer = Tokenizer("lexicon", "en", {"no": ("N",), "number": ("M",), "one": ("W",)})
    assert tokenizer("No. 1, no").phones == ["M", "W", "N"]
