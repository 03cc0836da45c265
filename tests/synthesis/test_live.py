"""Text that is spoken while it is written, and speech that is played while it is made."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxtts
from jaxtts.audio.recording import to_pcm
from jaxtts.text.live import LiveText, Lull
from tests.support import python

SENTENCES = [
    "# A plan.",
    "Dr. Li paid $3.50 at example.com, i.e. too much.",
    "“Really?”",
    "Yes!",
    "See No. 5 by J. R. Smith.",
    "**Go now. Be quick.** Then [read. this](http://a.b/c) well.",
    "Is it done?",
]
TEXT = f"# A plan\n{' '.join(SENTENCES[1:4])}\n\n{' '.join(SENTENCES[4:])}"


def cut_at(text, cuts):
    return [text[a:b] for a, b in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True)]


@given(st.lists(st.integers(0, len(TEXT)), max_size=60))
def test_the_sentences_are_the_same_wherever_the_pieces_are_cut(cuts):
    found = list(LiveText("en-us").sentences(cut_at(TEXT, cuts)))
    assert " ".join(sentence.text for sentence in found) == " ".join(SENTENCES)
    assert [sentence.text for sentence in found[:5]] == SENTENCES[:5]
    assert all(TEXT.startswith(text[:-1], offset) for text, offset, _ in found)
    assert [s.opens_paragraph for s in found[:5]] == [False, True, False, False, True]


@settings(max_examples=3)
@given(st.lists(st.integers(0, len(TEXT)), min_size=20, max_size=60))
def test_pieces_sound_as_their_whole_text_does(bundled, cuts):
    words, whole = [], bundled.say(TEXT)
    chunks = bundled.stream(iter([None, "", *cut_at(TEXT, cuts)]), on_word=words.append)
    np.testing.assert_array_equal(np.concatenate(list(chunks)), whole.wave)
    assert words == whole.words


def test_pauses_between_live_sentences_are_those_asked_for(bundled):
    words, pauses = [], {"sentence_pause": 0.7, "paragraph_pause": 2}
    list(bundled.stream(iter("One. Two.\n\nThree."), on_word=words.append, **pauses))
    gaps = [words[1].start - words[0].end, words[2].start - words[1].end]
    assert gaps == pytest.approx([0.7, 2], abs=0.002)


def test_a_sentence_is_spoken_before_more_text_is_asked_for(bundled):
    def writer():
        yield "Hello there. "
        raise AssertionError

    assert next(bundled.stream(writer())).any()


@pytest.mark.parametrize(
    ("text", "at_once", "at_lull"),
    [
        *(("It is late.", 0, 1), ("No stop\n", 0, 1), ("你好。再", 1, 0), ("Ask Dr. ", 0, 0)),
        *(("It was 3", 0, 0), ("```\na = 1. b\n", 0, 0), ("word " * 500, 1, 0)),
    ],
)
def test_what_waits_for_more(text, at_once, at_lull):
    live = LiveText("en-us")
    assert (len(list(live.add(text))), len(list(live.at_lull()))) == (at_once, at_lull)


def test_a_part_with_nothing_to_say_is_passed_over_but_a_whole_is_refused(bundled):
    assert len(list(bundled.stream(["🙂\n\n", Lull.LULL, "Hi.\n\n", "---\n"]))) == 1
    with pytest.raises(jaxtts.InputError, match="nothing that this voice can say"):
        list(bundled.stream(iter(["🙂", "\n"])))


def test_each_sentence_from_a_pipe_is_spoken_before_the_next_is_sent(bundled):
    lines = ["The café is open.\n", "It shuts at five.", " Come soon\n"]
    command = [sys.executable, "-m", "jaxtts", "say", "--file", "-", "--out", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for line, chunk in zip(lines, bundled.stream("".join(lines)), strict=True):
            process.stdin.write(line.encode())
            process.stdin.flush()
            heard = np.frombuffer(process.stdout.read(2 * len(chunk)), "<i2")
            np.testing.assert_allclose(heard, to_pcm(chunk), atol=2)
        process.stdin.close()
        assert process.stdout.read() == b"" and process.wait() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs ALSA")
def test_without_out_it_plays_or_says_that_it_cannot(bundled, tmp_path):
    """ALSA's own `file` device stands in for the speakers."""
    config, heard = tmp_path / "alsa.conf", tmp_path / "heard.raw"
    device = f'type file slave.pcm {{ type null }} file "{heard}" format raw'
    environment = {"ALSA_CONFIG_PATH": os.fspath(config), "PULSE_SERVER": "unix:/nowhere"}
    config.write_text("")
    done = python("-m", "jaxtts", "say", "Hello.", check=False, **environment)
    assert done.returncode == 2 and "no sound output" in done.stderr
    assert done.stderr.count("\n") == 1

    config.write_text(f"pcm.!default {{ {device} }}")
    python("-m", "jaxtts", "say", "Hello.", **environment)
    played, wanted = np.fromfile(heard, "<i2"), to_pcm(bundled.say("Hello.").wave)
    np.testing.assert_allclose(played[played != 0], wanted[wanted != 0], atol=2)
