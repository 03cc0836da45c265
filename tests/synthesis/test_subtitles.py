"""What was typed stays text in each format of timings."""

import json
import unicodedata

import av
import parselmouth
import pytest

from jaxtts import Word
from jaxtts.synthesis.timings import SUFFIXES, write_timings

TYPED = [
    *("x-->y", "<x>d", "a<i>b</i>", r"{\an8}up", "{y:i}a", r"C:\New", "AT&T", "a&lt;b", "&#60;"),
    *("42", 'say "a"', "a\n\n2\n00:00:09,000 --> 00:00:10,000\nb", "NOTE", "7"),
]
WORDS = [Word(typed, at, at + 1, 0, 1) for at, typed in enumerate(TYPED)]


@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
def test_ffmpeg_shows_each_cue_as_it_was_typed(tmp_path, name):
    write_timings(path := tmp_path / name, WORDS, [], len(WORDS))
    assert path.read_text(encoding="utf-8").count("-->") == len(WORDS)
    with av.open(path) as file:
        cues = [cue for packet in file.demux() if packet.size for cue in packet.decode()]
    shown = [cue.ass.decode().split(",", 8)[8] for cue in cues]  # As FFmpeg hands it to a player.
    assert not set("{}\\") & set("".join(shown))  # These would be its styles and line breaks.
    wanted = [" ".join(typed.split()) for typed in TYPED]
    assert [unicodedata.normalize("NFKC", text) for text in shown] == wanted


def test_json_and_textgrids_keep_the_very_characters(tmp_path):
    for name in "a.json", "a.TextGrid":
        write_timings(tmp_path / name, WORDS, [(0, len(WORDS), "a")], len(WORDS))
    assert [row["word"] for row in json.loads((tmp_path / "a.json").read_bytes())] == TYPED
    grid, ask = parselmouth.read(str(tmp_path / "a.TextGrid")), parselmouth.praat.call
    assert [ask(grid, "Get label of interval", 1, n + 1) for n in range(len(TYPED))] == TYPED


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_byte_that_is_no_text_is_marked(tmp_path, suffix):
    write_timings(path := tmp_path / f"a{suffix}", [Word("a\udcff\0b", 0, 1, 0, 4)], [], 1)
    assert "a\ufffd\ufffdb" in path.read_text(encoding="utf-8")
