import pytest

import jaxtts
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.synthesis.frontend import Frontend
from jaxtts.synthesis.options import SynthesisOptions
from jaxtts.text import espeak
from jaxtts.text.marked import SourceText
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import SIGNS

MODEL = Bundle.load(shipped.VOICE / "acoustic")


def sounds(text, lexicon=None, model=MODEL, notes=None, **options):
    script = Frontend(model, lexicon).phrases(
        SourceText(text), SynthesisOptions(**options), notes or TextWarnings()
    )
    names = SIGNS | {"<end>": "|"}
    return " ".join(names.get(token, token) for piece in script for token in piece.tokens[1:-1])


@pytest.mark.parametrize(
    ("written", "word"),
    [
        *[(form, "hello") for form in ("həlˈoʊ", "həˈloʊ", "/hə.'ləʊ/", "h ə l ˈoʊ")],
        *[(form, "cherry") for form in ("ˈt͡ʃɛri", "ˈʧeɹi", "CH EH1 R IY0")],
        *[(form, "girl") for form in ("gɝl", "gɜ:l", "G ER1 L")],
        ("fɛr", "fair"),
        ("ˈæpəl", "apple"),
        ("ɡˈʊd fud", None),
    ],
)
def test_phonemes_as_dictionaries_write_them_are_read_as_the_voice_learned_them(written, word):
    wanted = sounds(word) if word else "ɡ ˈ ʊ d | f uː d |"
    assert sounds(f"[[{written}]]") == wanted
    assert sounds(f'<phoneme ph="{written}">x</phoneme>', ssml=True) == wanted
    assert sounds("Zyx", {"zyx": written}) == wanted


@pytest.mark.parametrize("word", ["hurried", "orange", "button", "thoroughly", "measure", "area"])
def test_what_espeak_writes_is_read_back(word):
    assert sounds(f"[[{espeak.transcribe(word, 'en-us')}]]") == sounds(word)


def test_a_lexicon_covers_forms_of_its_words_and_leaves_their_neighbours(tmp_path):
    (tmp_path / "words").write_text(
        "Nguyễn\twɪn\nSQL\t0.5\tS IY1 K W AH0 L\nx ˈæks\n<unk> spn", "utf-8"
    )
    actual = sounds("The X, NGUYỄN’s sql-free x's.", tmp_path / "words")
    assert actual == (
        "ð ɪ | ˈ æ k s | <,> w ˈ ɪ n z | s ˈ iː k w ə l | f ɹ ˈ iː | ˈ æ k s ɪ z | <.>"
    )


def test_a_voice_with_a_lexicon_of_its_own_takes_its_own_phones():
    tokenizer, notes = Tokenizer("lexicon", "en", {"a": ("AH0",)}), TextWarnings()
    model = Bundle(Card("parallel", {}, None, tokenizer, Symbols.of(["AH0", "K", "S"])), {}, {})
    assert sounds("a [[K AH0]] zz's", {"zz": "AH0 K"}, model, notes) == "AH0 | K AH0 | AH0 K S |"
    assert not notes.guessed
    with pytest.raises(jaxtts.InputError, match="column 5: this voice has no phoneme 'ZH'"):
        sounds("[[K ZH]]", model=model)


def test_a_phoneme_that_the_voice_lacks_is_refused_with_its_place(refused, tmp_path):
    def message(*words):
        return refused("say", *words, "--out", tmp_path / "x.wav")

    lacks = "this voice has no phoneme 'x'. The nearest is k."
    assert message("Fine.\nA [[lɒx]]").endswith(f"The text, line 2, column 7: {lacks}")
    assert message("--ssml", '<phoneme ph="lɒx"/>').endswith(f"line 1, column 16: {lacks}")
    (tmp_path / "words").write_text("\nloch l ɒ x\n", "utf-8")
    assert message("Hi", "--lexicon", tmp_path / "words").endswith(f"words, line 2: {lacks}")
    (tmp_path / "lines").write_text("One.\n\n[[ʕ]]\n", "utf-8")
    assert "lines, line 3, column 3" in message("--lines", tmp_path / "lines")
    assert "no phoneme here" in message("[[ˈ]]")
    assert not (tmp_path / "x.wav").exists()
