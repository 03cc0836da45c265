import numpy as np
import pytest

from jaxtts import InputError
from jaxtts.alignment.hmm.sentence import SentenceAligner
from jaxtts.corpus.layouts import read_corpora
from jaxtts.data.token_prosody import TokenProsody
from jaxtts.evaluation.recognizer import ENGLISH_RECOGNIZER, Recognizer
from jaxtts.teacher.corpus import collect_prosody, write_corpus
from jaxtts.teacher.kokoro import SAMPLE_RATE, Kokoro, read_style, spelled, tokens_of
from jaxtts.text.tokens import WORD_END
from tests.support import buzz, shared

SENTENCES = [f"This is sentence number {number}." for number in range(8)] + ["Too short."]


def test_phonemes_are_spelled_as_kokoro_learned_them():
    def signs(text, speaker, accent):
        return "".join(sign for sign, _ in spelled(tokens_of(text, speaker), accent))

    assert signs("Oh, the boy's chair!", "af_heart", "en-us") == "ˈO, ðə bˈYz ʧˈɛɹ!"
    assert signs("Go far.", "bf_emma", "en-gb") == "ɡˌQ fˈɑː."
    tokens = "<sil>", "ɚ", "<end>", "<,>", "aɪ", "<end>", "<sil>"
    assert spelled(tokens, "en-us") == [("ə", 1), ("ɹ", 1), (",", 3), (" ", 3), ("I", 4)]


def test_only_a_phone_that_is_voiced_all_through_has_a_pitch():
    tokens = "<sil>", "s", "<stress>", "a", "m", "<end>", "<sil>"
    hz = np.array([200, 0, 200, 100, 400, 210, 210, 60], float)
    prosody = TokenProsody.measured(tokens, np.array([1, 3, 4, 5, 7, 7, 8]) / 10, hz * 2, 10)
    assert prosody.hz == [0, 0, 0, 0, 420, 0, 0]
    hz[3] = 144
    assert TokenProsody.measured(tokens, np.array(prosody.ends), hz, 10).hz[3] == 240


def test_prosody_is_planned_once_and_a_later_round_has_fresh_sentences(tmp_path):
    def planner(text, speaker):
        return TokenProsody([text], [0.5], [100.0])

    first = collect_prosody(planner, SENTENCES, "ann", 5, 0, tmp_path)
    assert collect_prosody(None, SENTENCES, "ann", 5, 0, tmp_path) == first
    later = collect_prosody(planner, SENTENCES, "ann", 5, 5, tmp_path)
    assert {row.tokens[0] for row in first + later[:3]} == set(SENTENCES[:8])
    assert later[3:] == first[:2]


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


@pytest.mark.slow
@pytest.mark.long
def test_the_teachers_words_end_where_our_aligner_hears_them_end():
    kokoro = Kokoro(styles=str(shared("checkpoints/kokoro_voices")))
    text = "When the rain stopped, the young farmer took a cheap white horse back to the market."
    for speaker in "af_heart", "am_michael":
        planned = kokoro.prosody(text, speaker)
        heard = SentenceAligner()(kokoro(text, speaker), SAMPLE_RATE, planned.tokens)
        last_phones = np.flatnonzero(np.array(planned.tokens) == WORD_END) - 1
        assert np.median(np.abs(heard - planned.ends)[last_phones]) < 0.02
