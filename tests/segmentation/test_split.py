import json
import re
import textwrap

import numpy as np
import pytest
import soundfile

from jaxtts.audio.level import speech_span
from jaxtts.corpus.layouts import read_corpora
from jaxtts.errors import InputError
from jaxtts.segmentation.chapters import Chapter
from jaxtts.segmentation.split import _read_sentences
from tests.support import buzz, shared

RATE = 16000


@pytest.fixture(scope="module")
def clips():
    return read_corpora([shared("speech/arctic/bdl")], None)[200:]


def record(clips, path, silence=0):
    """Returns where each clip's speech is."""
    waves = [np.zeros(silence * RATE), *(soundfile.read(clip.audio)[0] for clip in clips)]
    soundfile.write(path, np.concatenate(waves)[:, None].repeat(2, axis=1), RATE)
    starts = np.cumsum(list(map(len, waves)))[:-1, None] / RATE
    return starts + [speech_span(wave, RATE) for wave in waves[1:]]


def test_a_chapter_is_found_in_its_book_and_cut_in_its_pauses(cli, clips, tmp_path):
    """It starts with silence, has a sentence that the book lacks, and skips one of the book's."""
    read = [*clips[125:135], *clips[136:148]]
    spans = record(read, tmp_path / "Part 1.flac", silence=20)
    book = " ".join(clip.text for clip in clips[:160] if clip is not read[5])
    longest = max(re.findall("[a-z]+", read[1].text), key=len)
    typeset = textwrap.fill(book).replace(longest, f"{longest[:3]}-\n{longest[3:]}")
    (tmp_path / "book.txt").write_text(typeset, "utf-16", newline="\r\n")

    done = cli("split", tmp_path / "Part 1.flac", tmp_path / "book.txt", "--out", tmp_path / "c")

    assert done.code == 0 and f"not heard: {clips[135].text}" in done.err
    made = read_corpora([tmp_path / "c"], None)
    assert [clip.text for clip in made] == [clip.text for clip in read if clip is not read[5]]
    cuts = json.loads((tmp_path / "c" / "cuts" / "Part_1.json").read_text())
    assert np.allclose(cuts["speech_without_text"], [spans[5]], atol=0.3)
    margins = (np.array(list(cuts["clips"].values())) - np.delete(spans, 5, axis=0)) * [-1, 1]
    assert margins.max() < 0.4 and margins.min() > -0.2 and np.mean(margins >= 0) > 0.92
    start, end = (round(time * RATE) for time in cuts["clips"][made[-1].id])
    whole = soundfile.read(tmp_path / "Part 1.flac")[0][:, 0]
    assert np.array_equal(soundfile.read(made[-1].audio)[0], whole[start:end])


def test_the_wrong_text_is_refused(refused, clips, tmp_path):
    record(clips[:14], tmp_path / "a.wav")
    (tmp_path / "a.txt").write_text("\n".join(clip.text for clip in clips[20:34]))
    message = refused("split", tmp_path / "a.wav", tmp_path / "a.txt", "--out", tmp_path / "c")
    assert "belong together" in message and not (tmp_path / "c" / "metadata.csv").exists()


@pytest.mark.parametrize(
    ("wave", "text", "message"),
    [
        (buzz(2, RATE), "Hello.", "shorter than 30 s"),
        (np.zeros(40 * RATE), "Hello.", "Little of"),
        (buzz(2, RATE), "… 🙂", "nothing to say"),
        (None, "Hello.", "No such file"),
    ],
)
def test_what_cannot_be_split_is_refused(refused, tmp_path, wave, text, message):
    if wave is not None:
        soundfile.write(tmp_path / "a.wav", wave, RATE)
    (tmp_path / "a.txt").write_text(text)
    assert message in refused(
        "split", tmp_path / "a.wav", tmp_path / "a.txt", "--out", tmp_path / "c"
    )


def test_chapters_share_a_corpus_and_replace_only_their_own_clips(tmp_path):
    def write(name, *texts, pitch=150):
        soundfile.write(tmp_path / name, buzz(4, RATE, pitch), RATE)
        clips = [(n, n + 1, text) for n, text in enumerate(texts)]
        Chapter(tmp_path / name, tmp_path / "c", []).write(clips, {})
        return {clip.id: clip.text for clip in read_corpora([tmp_path / "c"], None)}

    write("a.wav", "One.", "Two.", "Three.")
    write("a_0001.wav", "Other | one.")
    assert write("a.wav", "New.") == {"a_0001": "New.", "a_0001_0001": "Other one."}
    with pytest.raises(InputError, match="another recording with this name"):
        write("a.wav", "New.", pitch=200)


def test_a_wrapped_line_among_short_ones_is_one_sentence(tmp_path):
    text = "Yes.\nNo.\n" * 4 + "She walked down and\nwaited there.\nA line with no stop\nThe end."
    sentences, _, _ = _read_sentences(text, tmp_path, "en-us")
    assert [" ".join(word.text for word in words) for words in sentences[8:]] == [
        "She walked down and waited there",
        "A line with no stop",
        "The end",
    ]
