import numpy as np
import pytest

from jaxtts import InputError
from jaxtts.corpus.layouts import read_corpora
from jaxtts.evaluation.recognizer import ENGLISH_RECOGNIZER, Recognizer
from jaxtts.teacher.corpus import write_corpus
from jaxtts.teacher.kokoro import SAMPLE_RATE, Kokoro, phonemes, read_style
from tests.support import buzz, shared

SENTENCES = [f"This is sentence number {number}." for number in range(8)] + ["Too short."]


def test_phonemes_are_spelled_as_kokoro_learned_them():
    assert phonemes("Oh, the boy's chair!", "en-us") == "ˈO, ðə bˈYz ʧˈɛɹ!"
    assert phonemes("Go far.", "en-gb") == "ɡˌQ fˈɑː."


def test_the_corpus_resumes_and_a_later_round_has_fresh_sentences(tmp_path):
    asked = []

    def teacher(text, speaker):
        asked.append((speaker, text))
        if len(asked) == 4:
            raise KeyboardInterrupt
        return buzz(0.6, SAMPLE_RATE, 110 if speaker == "bob" else 220)

    with pytest.raises(KeyboardInterrupt):
        write_corpus(teacher, SENTENCES, ["ann", "bob"], 3, 0, tmp_path / "a")
    minutes = write_corpus(teacher, SENTENCES, ["ann", "bob"], 3, 0, tmp_path / "a")
    assert minutes == pytest.approx(0.06) and len(asked) == 7
    clips = read_corpora([tmp_path / "a"], None)
    assert {(clip.speaker, clip.text) for clip in clips} == set(asked)

    write_corpus(teacher, SENTENCES, ["ann"], 5, 3, tmp_path / "b")
    assert {text for speaker, text in asked if speaker == "ann"} == set(SENTENCES[:8])
    with pytest.raises(InputError, match="8 different lines"):
        write_corpus(teacher, SENTENCES, ["ann"], 6, 3, tmp_path / "c")


def test_a_missing_or_cut_style_is_named(tmp_path):
    np.zeros(300, "f4").tofile(tmp_path / "af_cut.bin")
    for speaker, words in ("af_cut", "af_cut.bin is no style"), ("af_no", "af_no.bin is missing"):
        with pytest.raises(InputError, match=words):
            read_style(str(tmp_path), speaker)


@pytest.mark.slow
@pytest.mark.long
def test_a_recognizer_understands_the_teacher():
    kokoro = Kokoro(styles=str(shared("checkpoints/kokoro_voices")))
    text, hear = "The young farmer bought a cheap white horse", Recognizer(ENGLISH_RECOGNIZER, "en")
    for speaker in "af_heart", "bm_george":
        assert hear(kokoro(text, speaker), SAMPLE_RATE) == text.upper()
