import pytest

from jaxtts.errors import InputError
from jaxtts.pipeline.preview import Preview
from jaxtts.text.marked import SourceText, Style
from jaxtts.text.ssml import SsmlParser


def marked_words(text, *style):
    parser = SsmlParser(SourceText(text), Style(*style), "en-us", lambda speaker: 200.0)
    return list(parser.parse().marked_words("en-us", []))


def say_as(kind, text, more=""):
    return f'<say-as interpret-as="{kind}" {more}>{text}</say-as>'


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("No tags.", "no tags."),
        ('\ufeff<?xml version="1.0" encoding="UTF-16"?>\r\n<speak xml:lang="en">Hi</speak>', "hi"),
        ('<!DOCTYPE speak PUBLIC "a" "b.dtd"><speak xmlns="c">Hi <!-- no --></speak>', "hi"),
        ("R&amp;D <![CDATA[1 < 2]]> caf&#233; &lt;b&gt;", "r and d one less than two café b"),
        ("<s>One</s><s>two?</s><p>three</p>four", "one. two? three. four"),
        ("un<prosody rate='slow'>do</prosody>ne", "undone"),
        ("one<break/>two, <break strength='none'/>three. <break/>Four", "one, two three. four"),
        ('“<sub alias="5 metres">Dr.</sub>”, I said', "five metres, i said"),
        ('<sub alias="Sam">S</sub>’s <sub alias="x y"/>!', "sam's x y!"),
        ('<phoneme ph="ə">a b</phoneme>. So [[x]]', "[[ə]]. so x"),
        (say_as("characters", "a1.b"), "a one dot b"),
        (say_as("digits", "1984"), "one nine eight four"),
        (say_as("telephone", "+1 (55)"), "plus one five five"),
        (say_as("cardinal", "1984"), "one thousand nine hundred eighty four"),
        (say_as("cardinal", "-1,000.5"), "minus one thousand point five"),
        (say_as("ordinal", "XIV") + " " + say_as("ordinal", "2"), "fourteenth second"),
        (say_as("date", "01/02/2003", 'format="dmy"'), "february first two thousand three"),
        (say_as("date", "01/02/2003"), "january second two thousand three"),
        (say_as("date", "4/15"), "april fifteenth"),
        (say_as("currency", "$5"), "five dollars"),
    ],
)
def test_what_is_spoken(text, spoken):
    assert Preview(ssml=True).words(SourceText(text)) == spoken


def test_each_word_keeps_its_place_in_the_source():
    text = 'Zoë 😀\r\n“$5” <sub alias="a b">Dr. X</sub>, <prosody rate="2">AT&amp;T</prosody>!'
    actual = [(marked.written, text[slice(*marked.word.core)]) for marked in marked_words(text)]
    assert actual == [("Zoë", "Zoë"), ("$5", "$5"), ("Dr. X", "Dr. X"), ("AT&T", "AT&amp;T")]


@pytest.mark.parametrize(
    ("attribute", "style"),
    [
        ('rate="50%"', Style(speed=0.5)),
        ('rate="+50%"', Style(speed=1.5)),
        ('rate="0.8"', Style(speed=0.8)),
        ('rate="medium" pitch="-3st"', Style(pitch=-3)),
        ('pitch="-12st"', Style(pitch=-12)),
        ('pitch="400Hz"', Style(pitch=12)),
        ('pitch="-100Hz"', Style(pitch=-12)),
        ('pitch="+50%"', Style(pitch=7.02)),
        ('range="x-low" volume="-6dB"', Style(pitch_range=0.3, volume=0.501)),
        ('volume="silent"', Style(volume=0)),
    ],
)
def test_prosody_holds_inside_its_tag(attribute, style):
    actual = [marked.style for marked in marked_words(f"a <prosody {attribute}>b</prosody> c")]
    assert actual == [Style(), pytest.approx(style, abs=0.001), Style()]


@pytest.mark.parametrize(
    ("name", "outer", "inner", "value"),
    [
        ("rate", "50%", "100%", 1),
        ("rate", "50%", "default", 1),
        ("rate", "50%", "medium", 1),
        ("rate", "x-slow", "fast", 1.25),
        ("rate", "3", "3", 3),
        ("rate", "50%", "+50%", 0.75),
        ("pitch", "+3st", "default", 0),
        ("pitch", "high", "high", 2),
        ("pitch", "high", "x-low", -4),
        ("pitch", "high", "+3st", 5),
        ("pitch", "high", "-50%", -10),
        ("pitch", "high", "400Hz", 12),
        ("pitch", "100Hz", "+100Hz", 0),
        ("range", "x-low", "high", 1.4),
        ("range", "50%", "-50%", 0.25),
        ("volume", "-6dB", "-6dB", 0.251),
        ("volume", "-6dB", "default", 1),
        ("volume", "silent", "soft", 0.501),
        ("volume", "silent", "+6dB", 0),
    ],
)
def test_only_a_change_builds_on_the_tag_around_it(name, outer, inner, value):
    text = f'<prosody {name}="{outer}">a <prosody {name}="{inner}">b</prosody> c</prosody>'
    before, inside, after = (marked.style for marked in marked_words(text))
    place = ["rate", "pitch", "range", "volume"].index(name)
    assert inside[place] == pytest.approx(value, abs=0.001) and before == after


def test_the_flags_are_the_default_and_breaks_add_up():
    text = '<prosody rate="2" pitch="low">a <prosody pitch="default">b</prosody></prosody>'
    assert [marked.style[:2] for marked in marked_words(text, 1.5, 1)] == [(3, -1), (3, 1)]
    text = 'a <break time="1s"/> <break time="250ms"/>b <break strength="weak"/>c'
    assert [marked.pause_seconds for marked in marked_words(text)] == [1.25, 0.2, None]


@pytest.mark.parametrize(
    ("before", "fault", "cause"),
    [
        ("é\r\né ", "<whisper>a</whisper>", "no tag <whisper>. Choose from: break"),
        ("<speak>", "<prosody>a</speak>", "<prosody> is not closed in its turn. Add </prosody>"),
        ("", "<speak>a", "Add </speak>"),
        ("a", "</speak>", "closes no open tag"),
        ("a", "</text><text>", "closes no open tag"),
        ("Tom ", "& Sue", "write & as &amp;"),
        ("a ", "&nbsp;", "undefined entity"),
        ("a ", '<break time="1s/> b', "Check its quotes"),
        ("", '<!DOCTYPE a [<!ENTITY x "y">]>&x;', "is broken"),
        ("<break>", "b", "Write <break/>"),
        ("a ", '<break time="3"/>', "Write it as 500ms"),
        ("a ", '<break tme="3s"/>', "Did you mean time?"),
        ('<break time="200s"/>', '<break time="200s"/>a', "The limit is 300 seconds"),
        ("a ", '<prosody rate="0">b</prosody>', "the speed is 0, but must be from 0.25 to 4"),
        ('<prosody rate="3">', '<prosody rate="+200%">b</prosody></prosody>', "the speed is 9"),
        pytest.param("<p>" * 100, "<p>", "100 deep at most", id="deep"),
        pytest.param('a<break time="300s"/>' * 144 + "a", "<break/>", "12 hours", id="silent"),
        ("", '<prosody pitch="-100%">b</prosody>', "must be from -12 to 12"),
        ("", '<prosody pitch="loud">b</prosody>', "x-high (+4st)"),
        ("", "<sub>a</sub>", 'needs alias="…"'),
        ("", '<sub alias="?">a</sub>', "nothing to say"),
        ('<sub alias="b">', "<break/></sub>", "can hold no other tag"),
        ("", '<phoneme alphabet="x-sampa" ph="a"/>', "no alphabet 'x-sampa'"),
        ("", say_as("ordnal", "1"), "Did you mean ordinal?"),
        ("", say_as("cardinal", "many"), "'many' is not a number"),
        ("", say_as("date", "30/02", 'format="dm"'), "no date of the format dm"),
    ],
)
def test_a_fault_is_one_line_with_its_place(before, fault, cause):
    with pytest.raises(InputError) as error:
        marked_words(before + fault)
    lines = before.split("\r\n")
    assert str(error.value).startswith(
        f"The text, line {len(lines)}, column {len(lines[-1]) + 1}: "
    )
    assert cause in str(error.value) and "\n" not in str(error.value)


def test_without_the_flag_angle_brackets_are_text(cli):
    done = cli("normalize", 'Press <enter> <i>now</i> <break time="1s"/> if a < b & c')
    assert done.out.startswith("press enter now break time") and "less than b and c" in done.out
    assert "Add --ssml" in done.err
    assert cli("normalize", "--ssml", say_as("ordinal", "3")).out == "third\n"
