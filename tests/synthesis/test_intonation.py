"""The bundled voice's tunes, as Praat hears them."""

import numpy as np
import parselmouth
import pytest


def semitones(speech, start=0.0, end=np.inf):
    pitch = parselmouth.Sound(speech.wave.astype(float), speech.sample_rate).to_pitch(0.01)
    hz, times = pitch.selected_array["frequency"], pitch.xs()
    return 12 * np.log2(hz[(hz > 0) & (start <= times) & (times < end)])


def test_a_question_is_as_its_statement_until_the_last_word_and_gives_no_warning(bundled, caplog):
    asked, stated = (bundled.say(f"Are we going to the mountains{mark}") for mark in "?.")
    for words in zip(asked.words[:-1], stated.words, strict=False):
        both = zip((asked, stated), words, strict=True)
        assert np.ptp([np.median(semitones(s, word.start, word.end)) for s, word in both]) < 1
    assert not caplog.text


def test_most_questions_end_higher_than_their_statements(bundled):
    questions = """Are we going to the mountains|Have you seen my keys|Are they coming on Friday
    |Will it rain this evening|May I borrow your bike|Did they enjoy the concert|Have we met before
    |Can you hear the music|Is the soup hot enough|Are you feeling better"""
    rises = []
    for words in questions.split("|"):
        asked, stated = (semitones(bundled.say(words.strip() + mark)) for mark in "?.")
        rises.append(np.median(asked[-8:]) > max(np.median(asked), np.median(stated[-8:]) + 3))
    assert np.mean(rises) >= 0.8


@pytest.mark.parametrize("words", ["Did you feed the cat", "Would you like some rice"])
def test_a_question_rises_where_the_statement_fades_into_breath(bundled, words):
    asked, stated = (semitones(bundled.say(words + mark)) for mark in "?.")
    assert np.median(asked[-8:]) > max(np.median(asked), np.median(stated[-8:]) + 3)


def test_a_wh_question_ends_as_a_statement_does(bundled):
    asked, stated = (bundled.say(f"Where are we going{mark}").wave for mark in "?.")
    np.testing.assert_array_equal(asked, stated)


def test_an_exclamation_is_higher_and_wider(bundled):
    cried, stated = (semitones(bundled.say(f"We won the whole game{mark}")) for mark in "!.")
    assert np.median(cried) > np.median(stated) + 1
    assert np.quantile(cried, 0.95) - np.median(cried) > np.quantile(stated, 0.95) - np.median(
        stated
    )


@pytest.mark.parametrize(("level", "sign"), [("", 1), (' level="reduced"', -1)])
def test_emphasis_changes_one_words_length_and_pitch(bundled, level, sign):
    plain = bundled.say("I wanted the green one today.")
    marked = bundled.say(f"I wanted the <emphasis{level}>green</emphasis> one today.", ssml=True)
    spans = [[(word.start, word.end) for word in speech.words] for speech in (marked, plain)]
    stretch = np.log(np.divide(*np.diff(spans)[..., 0]))
    assert sign * stretch[3] > 0.1 and np.abs(np.delete(stretch, 3)).max() < 0.05
    higher = np.median(semitones(marked, *spans[0][3])) - np.median(semitones(plain, *spans[1][3]))
    assert sign * higher > 1.5


def test_emphasis_stays_within_the_limits_of_the_controls(bundled):
    text = '<emphasis level="strong">Stop</emphasis>'
    assert np.isfinite(bundled.say(text, ssml=True, pitch=12, speed=0.25).wave).all()
