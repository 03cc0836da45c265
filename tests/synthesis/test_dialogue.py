"""SSML's `<voice>` and `<mark>`."""

import json

import numpy as np
import pytest

import jaxtts
from tests.support import ROOT


def test_each_line_is_said_as_its_speaker_says_it_alone(bundled):
    text = (
        'Who is it? <voice name="am_michael">A friend. <voice name="BF_EMMA">And me.</voice> Two.'
    )
    chunks = list(bundled.stream(f"{text}</voice> Come in.", ssml=True, speaker="kathleen"))
    lines = ["Who is it?", "A friend.", "And me.", "Two.", "Come in."]
    speakers = ["kathleen", "am_michael", "bf_emma", "am_michael", "kathleen"]
    for chunk, line, speaker in zip(chunks, lines, speakers, strict=True):
        alone = bundled.say(line, speaker=speaker).wave
        np.testing.assert_array_equal(chunk[-len(alone) :], alone)


def test_a_speaker_may_change_inside_a_sentence(bundled):
    text = 'He said<voice name="bm_george">no</voice>, and left.'
    chunks = list(bundled.stream(text, ssml=True))
    alone = bundled.say("no,", speaker="bm_george").wave
    assert len(chunks) == 3 and np.array_equal(chunks[1][-len(alone) :], alone)


def test_a_pitch_in_hertz_is_measured_from_the_speaker_in_force(bundled):
    line = '<prosody pitch="150Hz">All are far.</prosody>'
    tagged = bundled.say(f'<voice name="am_michael">{line}</voice>', ssml=True)
    assert np.array_equal(tagged.wave, bundled.say(line, ssml=True, speaker="am_michael").wave)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('Hi.\n <voice name="bob">Ho.</voice>', "line 2, column 2: There is no speaker 'bob'"),
        ("<voice>Ho.</voice>", '<voice> needs name="…"'),
        ('<voice gender="male">Ho.</voice>', "no attribute gender"),
        ("Hi <mark/>", '<mark> needs name="…"'),
        ('<mark name="a">Hi</mark>', "Write <mark/>"),
    ],
)
def test_a_mistake_is_refused_before_any_sound(bundled, text, words):
    with pytest.raises(jaxtts.InputError, match=words):
        bundled.stream(text, ssml=True)


def test_a_voice_with_one_speaker_says_so():
    voice = jaxtts.load_voice(ROOT / "tests/fixtures/v2/voice")
    with pytest.raises(jaxtts.InputError, match="one speaker, and no 'ann'. Take the tag out"):
        voice.say('<voice name="ann">Ab.</voice>', ssml=True)


MARKED = """<mark name="top"/><break time="1s"/>One <mark name="two"/>two.<mark name="rest"/>
<break time="2s"/><mark name="three"/> <sub alias="three">3</sub>. <mark name="four"/>Four.
<mark name="end"/>"""


def test_marks_tell_when_they_are_reached_and_change_no_sound(bundled, tmp_path):
    speech, heard = bundled.say(MARKED, ssml=True), []
    _, two, three, four = speech.words
    times = {"top": 0, "two": two.start, "rest": two.end, "three": three.start}
    times |= {"four": four.start, "end": four.end}
    assert speech.marks == [jaxtts.Mark(*item) for item in times.items()]
    plain = 'One two.\n<break time="2s"/> <sub alias="three">3</sub>. Four.'
    assert np.array_equal(speech.wave, bundled.say(f'<break time="1s"/>{plain}', ssml=True).wave)

    seconds = 0
    for chunk in bundled.stream(MARKED, ssml=True, on_mark=heard.append):
        seconds += len(chunk) / speech.sample_rate
        assert heard == [mark for mark in speech.marks if mark.time <= seconds]
    speech.save_timings(tmp_path / "a.json")
    rows = json.loads((tmp_path / "a.json").read_bytes())
    order = ["top", "One", "two", "two", "rest", "three", "3", "four", "Four", "end"]
    assert [row.get("mark") or row["word"] for row in rows] == order
