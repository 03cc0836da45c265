"""Only what is said is read as words."""

import numpy as np
import pytest
import soundfile

from jaxtts.corpus.hints import Hints
from jaxtts.corpus.layouts import read_corpora
from jaxtts.corpus.sidecars import read_single_clip
from jaxtts.corpus.transcripts import phonetic_notation, read_long_transcript, strip_markup
from jaxtts.errors import InputError
from jaxtts.io.textfile import read_text
from tests.corpus.making import make, read
from tests.support import shared

SAID = "Well, I left at 10:30. It was late."
SRT = "1\n00:00:01,000 --> 00:00:02,500\n{}\n\n2\n00:00:03,000 --> 00:00:04,000\n{}\n\n"


def listed(folder, *texts, hints=None):
    rows = "".join(f"{number}|{text}\n" for number, text in enumerate(texts))
    audio = {f"{number}.wav": "" for number in range(len(texts))}
    return read(make(folder, audio | {"metadata.csv": rows}), hints=hints)


@pytest.mark.parametrize(
    "written",
    [
        "[noise] Well, I left at 10:30. It was late.",
        "Well, (laughs) I (sighs deeply) left at 10:30. It was *cough* late.",
        "Well, [NOISE], I left at 10:30. It was late <breath>.",
        "♪ Well, I left at 10:30. ♪♪ It was late. [Gelächter]",
        "Well, I {NS} left at 10:30. (clears throat) It was late. (Applause.)",
        "Well, I left [door slams] at 10:30. [distant foghorn] It <background noise> was late.",
        "Well, I left[cough] at 10:30. It ++BREATH++ was [VOCALIZED_X] late. [♪]",
        "Well, I left [kettle boiling] at 10:30. It [phone] was late.",
        "1 00:00:01,000 --> 00:00:02,000 Well, I left at 10:30. 2 00:02.1 --> 00:04.0 It was late.",
        "SPEAKER_00 Well, I left at 10:30. It was late.",
        "**john**:Well, I left at 10:30. It was late.",
        "JOHN: Well, I left at 10:30. It was late.",
        "Speaker 1: Well, I left at 10:30. Speaker 1: It was late.",
        "[SPEAKER_00]: Well, I left at 10:30. It was late.",
        ">> Anna: Well, I left at 10:30. It was late.",
        "Interviewer (00:01): Well, I left at 10:30. It was late.",
        "[00:00:01] DR. LI: Well, I left at 10:30. (00:04) It was late.",
        "[00:00.000 --> 00:02.000] Well, I left at 10:30. [2.0s -> 4.0s] It was late. #00:00:04-1#",
        "00:00:01 Well, I left at 10:30. 00:00:03 It was late.",
    ],
)
def test_tags_labels_and_times_are_not_words(tmp_path, written):
    assert listed(tmp_path, written, "Other words.") == ({"0": SAID, "1": "Other words."}, {})


@pytest.mark.parametrize(
    "text",
    [
        "It was dated (which also was printed at Maintz) in the year (1836).",
        "(this is the case since the time of the Persians):",
        "He [Oswald] said that [the] rifle was [sic] his,  and spoke to [Ruby]",
        "[He] was in the [only] room [...] with [the President].",
        "She said so (with a laugh), and I *really* liked arts (and music) of (musical towns).",
        "Warning: it is hot. He once said: no. CHAPTER ONE: A start.",
        "10:30 is late, says John (3:16), at 11:45.",
        "Is 2 < 3 and 5 > 4 (?), or 2 * 3 * 4? Press <enter>.",
        "10:30",
        "John 3:16",
        "Oh, ah, B D, er, no.",
        "Mən Azərbaycan dilində danışıram.",
        "Það er þess virði að æfa.",
        "Η θάλασσα είναι βαθιά.",
    ],
)
def test_ordinary_text_stays_as_it_is(tmp_path, text):
    assert listed(tmp_path, text) == ({"0": text}, {})


def test_no_real_sentence_is_changed():
    lines = shared("text/sentences.txt").read_text("utf-8").splitlines()
    assert [text for text in lines if strip_markup(text).text != text] == []
    assert not any(map(phonetic_notation, lines))


def test_a_word_that_only_ever_comes_in_brackets_is_a_tag_in_any_language(tmp_path):
    texts = [f"Se {word} (naurua) on (hyvin) hyvin." for word in ("a", "b", "c")]
    assert listed(tmp_path, *texts)[0]["0"] == "Se a on (hyvin) hyvin."


@pytest.mark.parametrize(
    "tag", ["<unk>", "[inaudible 00:12]", "(unintelligible)", "[crosstalk]", "[???]", "(())", "xxx"]
)
def test_a_clip_with_speech_that_its_text_lacks_is_skipped(tmp_path, tag):
    clips, skips = listed(tmp_path, SAID, f"I saw {tag} there.")
    assert clips == {"0": SAID} and f"line 2: {tag} stands for speech" in skips["1"]


def test_a_clip_of_only_tags_or_of_two_people_is_not_trained_on(tmp_path):
    texts = SAID, "[music]", "ANN: Yes? BOB: No."
    _, skips = listed(tmp_path, *texts)
    assert "only tags" in skips["1"] and "ANN, BOB all speak" in skips["2"]
    assert listed(tmp_path, *texts, hints=Hints(is_for_aligning=True))[0]["2"] == "Yes? No."


def test_labels_on_every_clip_name_the_speakers(tmp_path):
    listed(tmp_path, "ANN: Yes.", "BOB: No.", "Ann: Oh.")
    assert [clip.speaker for clip in read_corpora([tmp_path], None)] == ["ANN", "BOB", "ANN"]


@pytest.mark.parametrize(
    ("text", "notation"),
    [
        ("ðə kˈæt sˈæt ɒn ɪt", "IPA"),
        ("/ðə kæt ɪz ʌp/", "IPA"),
        ("el ˈpero ˈkome", "IPA"),
        ("D@ k{t Iz 0n D@ m{t", "IPA"),
        ("DH AH0 K AE1 T", "ARPAbet"),
        ("dh ah  k ae t", "ARPAbet"),
        ("Turn left on {HH AW1 S T AH0 N} Street.", "ARPAbet"),
    ],
)
def test_phonetic_symbols_are_refused(tmp_path, text, notation):
    with pytest.raises(InputError, match=f"line 1: the text is in {notation}. Write it"):
        listed(tmp_path, text, text, "no")
    clips, skips = listed(tmp_path, SAID, SAID, text)
    assert len(clips) == 2 and notation in skips["2"]
    with pytest.raises(InputError, match=f"a.txt: it is in {notation}"):
        read_long_transcript(tmp_path / "a.txt", text)


def test_ipa_serves_as_characters(tmp_path):
    assert listed(tmp_path, "ðə kˈæt", hints=Hints(takes_ipa=True)) == ({"0": "ðə kˈæt"}, {})


FILES = {
    "a.srt": SRT.format("<i>Well, I left\nat 10:30.</i>", "{\\an8}- [sighs] It was late."),
    "a.txt": SRT.format("Well, I left at 10:30.", "It was late.").replace("\n", "\r\n"),
    "a.SRT": SRT.format("Well, I left at 10:30.", "It was late.").replace("\n\n", "\n"),
    "a.en-US.vtt": "WEBVTT - Title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nintro\n"
    "00:01.000 --> 00:02.500 align:start line:0%\n<v Xiomara>Well,&nbsp;I left at 10:30.</v>\n\n"
    "NOTE by\nsomebody\n\nend\n00:03.000 --> 00:04.000\nIt <00:03.200><c.red>was</c> late.",
    "a.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n \nWell, I left\n\n00:02.000 --> 00:02.010\n"
    "Well, I left\n \n\n00:02.010 --> 00:03.000\nWell, I left\nat 10:30.\n\n"
    "00:03.000 --> 00:04.000\nat 10:30.\nIt was late.\n",
    "a.sbv": "0:00:01.000,0:00:02.000\nWell, I left at 10:30.\n\n"
    "0:00:03.000,0:00:04.000\nIt was late.",
    "a.ass": "[Events]\nDialogue: 0,0:00:01.00,0:00:04.00,Main,,0,0,0,,{\\i1}Well, I left at 10:30."
    "\\NIt was late.\n",
    "a.lab": "0:01\nWell, I left\n0:02\nat 10:30.\n12:04\nIt was late.\n",
    "a.TXT": "Xiomara Ruiz  0:01\nWell, I left at 10:30.\n\nXiomara Ruiz  0:03\nIt was late.\n",
    "a.normalized.txt": "00:00:01\nSpeaker 1\nWell, I left at 10:30. It was late.\n",
    "a.LAB": "0 46797 Well, I left at 10:30. It was late.\n",
    "a.wav.txt": "[ti:Late]\n[00:01.00]Well, I left at 10:30.\n[00:03.00]It was late.\n",
}


@pytest.mark.parametrize("name", FILES)
def test_subtitles_and_timed_transcripts_give_their_words(tmp_path, name):
    make(tmp_path, {"a.wav": "", name: FILES[name]})
    assert read(tmp_path) == ({"a": SAID}, {})
    assert read_single_clip(tmp_path / "a.wav", Hints()).text == SAID
    assert " ".join(read_long_transcript(tmp_path, read_text(tmp_path / name)).text.split()) == SAID


def test_a_cue_keeps_a_number_and_a_line_that_is_said_twice(tmp_path):
    make(tmp_path, {"a.srt": SRT.format("1984", "No.") + SRT.format("No.", "42")})
    assert read_long_transcript(tmp_path, read_text(tmp_path / "a.srt")).text.split() == [
        "1984",
        "No.",
        "No.",
        "42",
    ]


def test_subtitles_yield_to_a_transcript_or_a_list(tmp_path):
    make(tmp_path, {"a.wav": "", "a.srt": SRT.format("x", "y"), "list.txt": "a|In a list."})
    assert read(tmp_path) == ({"a": "In a list."}, {})
    assert read(make(tmp_path, {"a.txt": "Beside."}))[0] == {"a": "Beside."}
    with pytest.raises(InputError, match="a.srt holds subtitles.* Give its recording"):
        read(tmp_path / "a.srt")


def test_the_sentences_at_a_gap_are_known():
    transcript = strip_markup("One. Two [inaudible] too. Three. Four. <unk> Five. Six.")
    sentences = ["One.", "Two  too.", "Three.", "Four.", "Five.", "Six."]
    spans = [(start := transcript.text.index(text), start + len(text)) for text in sentences]
    assert transcript.sentences_with_gaps(spans) == {1, 3, 4}


def test_split_reads_subtitles_and_leaves_out_a_sentence_with_a_gap(cli, tmp_path):
    clips = read_corpora([shared("speech/arctic/bdl")], None)[325:339]
    soundfile.write(
        tmp_path / "a.wav", np.concatenate([soundfile.read(c.audio)[0] for c in clips]), 16000
    )
    cues = [f"{'JOHN: ' * (n % 2)}<i>{clip.text}</i> [noise]" for n, clip in enumerate(clips)]
    cues[6] = " ".join("[inaudible]" if n == 2 else w for n, w in enumerate(clips[6].text.split()))
    subtitles = "".join(map(SRT.format, cues[::2], cues[1::2]))
    make(tmp_path, {"a.txt": subtitles})
    assert cli("split", tmp_path / "a.wav", tmp_path / "a.txt", "--out", tmp_path / "c").code == 0
    said = " ".join(clip.text for clip in clips if clip is not clips[6])
    assert " ".join(read(tmp_path / "c")[0].values()) == said
