"""What was typed stays text in each format of timings."""

import json
import unicodedata

import av
import parselmouth
import pytest

from jaxtts import Word
from jaxtts.synthesis.timing_files import SUFFIXES, write_timings
from jaxtts.synthesis.timings import Timings

TYPED = [
    *("x-->y", "<x>d", "a<i>b</i>", r"{\an8}up", "{y:i}a", r"C:\New", "AT&T", "a&lt;b", "&#60;"),
    *("42", 'say "a"', "a\n\n2\n00:00:09,000 --> 00:00:10,000\nb", "NOTE", "7"),
]
WORDS = [Word(typed, at, at + 1, 0, 1) for at, typed in enumerate(TYPED)]


@pytest.mark.parametrize("cues", ["word", "readable"])
@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
def test_ffmpeg_shows_each_cue_as_it_was_typed(tmp_path, name, cues):
    timings = Timings(WORDS, sentences=[[word] for word in WORDS])
    write_timings(path := tmp_path / name, timings, len(WORDS), cues)
    assert path.read_text(encoding="utf-8").count("-->") == len(WORDS)
    with av.open(path) as file:
        cues = [cue for packet in file.demux() if packet.size for cue in packet.decode()]
    shown = [cue.ass.decode().split(",", 8)[8] for cue in cues]  # As FFmpeg hands it to a player.
    assert not set("{}\\") & set("".join(shown))  # These would be its styles and line breaks.
    wanted = [" ".join(typed.split()) for typed in TYPED]
    assert [unicodedata.normalize("NFKC", text) for text in shown] == wanted


def test_json_and_textgrids_keep_the_very_characters(tmp_path):
    for name in "a.json", "a.TextGrid":
        write_timings(tmp_path / name, Timings(WORDS, [(0, len(WORDS), "a")]), len(WORDS))
    assert [row["word"] for row in json.loads((tmp_path / "a.json").read_bytes())] == TYPED
    grid, ask = parselmouth.read(str(tmp_path / "a.TextGrid")), parselmouth.praat.call
    assert [ask(grid, "Get label of interval", 1, n + 1) for n in range(len(TYPED))] == TYPED


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_byte_that_is_no_text_is_marked(tmp_path, suffix):
    words = [Word("a\udcff\0b", 0, 1, 0, 4)]
    write_timings(path := tmp_path / f"a{suffix}", Timings(words, sentences=[words]), 1)
    assert "a\ufffd\ufffdb" in path.read_text(encoding="utf-8")


def cues_of(speech, tmp_path):
    speech.save_timings(path := tmp_path / "a.srt")
    with av.open(path) as file:
        packets = [packet for packet in file.demux() if packet.size]
        return [(p.pts / 1000, p.duration / 1000, bytes(p).decode().splitlines()) for p in packets]


PROSE = """# The Harbour

“Oh!” No. It was the last boat of the evening, and the people who had waited on the quay since
noon (some with dogs, some with $5 tickets) began to pick up their bags. Well—did Dr. Li come?"""


@pytest.mark.parametrize("speed", [0.4, 1, 2.5])
def test_cues_are_readable_and_hold_every_word_with_its_punctuation(bundled, tmp_path, speed):
    cues = cues_of(bundled.say(PROSE, speed=speed), tmp_path)
    shown = "".join("".join(lines) for *_, lines in cues)
    assert "".join(shown.split()) == "".join(PROSE[1:].split())
    assert all(len(lines) <= 2 and max(map(len, lines)) <= 42 for *_, lines in cues)
    assert all(0.83 <= seconds <= 7 for _, seconds, _ in cues[:-1])
    assert all(a[0] + a[1] <= b[0] + 1e-6 for a, b in zip(cues, cues[1:], strict=False))


def test_cues_break_at_sentences_clauses_and_long_pauses(bundled, tmp_path):
    lines = [lines for *_, lines in cues_of(bundled.say(PROSE), tmp_path)]
    assert lines[0] == ["The Harbour"] and lines[-1] == ["Well—did Dr. Li come?"]
    assert ["It was the last boat of the evening,"] in [cue[:1] for cue in lines]
    text = 'Wait <break time="3s"/> for <sub alias="the web">WWW</sub>, <emphasis>now</emphasis>!'
    cues = cues_of(bundled.say(text, ssml=True), tmp_path)
    assert [lines for *_, lines in cues] == [["Wait"], ["for WWW, now!"]]
