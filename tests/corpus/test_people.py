"""Speakers are people: not columns of something else, letter cases, or sessions."""

import json
import unicodedata

import pytest

from jaxtts.cli.main import main
from jaxtts.corpus.hints import Hints
from jaxtts.corpus.layouts import read_corpora
from jaxtts.corpus.speaker_names import find_speaker
from jaxtts.errors import InputError
from tests.corpus.making import make, read
from tests.support import shared, write_corpus

TEXTS = ["One is here.", "Two is there.", "Three is gone.", "Four is back."]
VOICES = {"kathleen": "kathleen/wavs", "slt": "arctic/slt/wav", "bdl": "arctic/bdl/wav"}
NOBODY = ["default"] * 4


def speakers(*folders, choice="auto"):
    return [clip.speaker for clip in read_corpora(folders, None, Hints(speakers=choice))]


def with_column(folder, heading, values, form):
    rows = list(zip("abcd", values.split(","), TEXTS, strict=True))
    if form == "json":
        lines = [json.dumps(dict(zip(["file", heading, "text"], row, strict=True))) for row in rows]
    else:
        lines = [f"{form}".replace("*", heading)] * bool(form) + ["|".join(row) for row in rows]
    audio = {f"{name}.wav": "" for name in "abcd"}
    return make(folder, audio | {"metadata.csv": "\n".join(lines)})


def in_folders(root, folders):
    """Each folder has a clip of the same name, and a sentence of its own."""
    for number, folder in enumerate(folders.split(",")):
        make(root, {f"{folder}/1.wav": "", f"{folder}/1.txt": f"It is {number}."})
    return root


def recorded(root, voices, clips=8):
    """Real speech in folders, each with other sentences."""
    for number, (folder, voice) in enumerate(voices.items()):
        files = sorted(shared(f"speech/{VOICES[voice]}").iterdir())[100 * number :][:clips]
        for name, file in enumerate(files):
            make(root, {f"{folder}/{name}.flac": file.read_bytes()})
    return root


@pytest.mark.parametrize("form", ["id|*|text", "Datei|*|Satz", "json"])
@pytest.mark.parametrize(
    "heading", ["spk", "Reader", "voice", "Sprecher", "spk_id", "name", "диктор", "話者"]
)
def test_a_speakers_heading_names_the_speaker(tmp_path, heading, form):
    corpus = with_column(tmp_path, heading, "xi,xi,zu,zu", form)
    assert speakers(corpus) == ["xi", "xi", "zu", "zu"]
    assert read(corpus) == (dict(zip("abcd", TEXTS, strict=True)), {})


@pytest.mark.parametrize("form", ["id|*|text", "json", ""])
def test_under_any_heading_peoples_names_are_speakers(tmp_path, form):
    corpus = with_column(tmp_path, "kdo", "Anna, anna ,bob,BOB", form)
    assert speakers(corpus) == ["Anna", "Anna", "BOB", "BOB"]


@pytest.mark.parametrize("form", ["id|*|text", "json", ""])
@pytest.mark.parametrize(
    "values",
    [
        "happy,happy,sad,sad",
        "train,train,test,train",
        "F,F,M,M",
        "female,male,female,male",
        "en-US,en-US,de,de",
        "ch1,ch1,Chapter 2,Chapter 2",
        "1.5,1.5,2.25,2.25",
    ],
)
def test_a_column_of_something_else_is_no_speaker(tmp_path, values, form):
    assert speakers(with_column(tmp_path, "kdo", values, form)) == NOBODY


@pytest.mark.parametrize("heading", ["emotion", "Kapitel", "chapter_id", "duration_ms"])
def test_nor_is_a_column_whose_heading_says_so(tmp_path, heading):
    assert speakers(with_column(tmp_path, heading, "xi,xi,zu,zu", "id|*|text")) == NOBODY


def test_an_unsure_column_stops_until_a_flag_settles_it(tmp_path):
    corpus = with_column(tmp_path, "kdo", "xi,xi,zu,zu", "id|*|text")
    with pytest.raises(InputError, match="xi and zu in .*metadata.csv.*--speakers one.*--columns"):
        speakers(corpus)
    assert speakers(corpus, choice="one") == NOBODY
    assert speakers(corpus, choice="apart") == ["xi", "xi", "zu", "zu"]


def test_without_a_header_the_speaker_is_found_among_other_columns(tmp_path):
    rows = map(
        "|".join, zip("0123", ["en", "de"] * 2, ["xi", "xi", "zu", "zu"], TEXTS, strict=True)
    )
    make(tmp_path, {"metadata.csv": "\n".join(rows)} | {f"{n}.wav": "" for n in range(4)})
    assert speakers(tmp_path) == ["xi", "xi", "zu", "zu"]


@pytest.mark.parametrize(
    ("folders", "wanted"),
    [
        ("day1,day2", "default,default"),
        ("2024-03-01,Session 2,chapter_iv,monday,take3", "default,default,default,default,default"),
        ("ann/day1,ann/day2", "ann,ann"),
        ("ann/day1,ann/day2,bob/day1", "ann,ann,bob"),
        ("day1/ann,day1/bob,day2/Ann", "Ann,bob,Ann"),
        ("ann_day1,ann_day2,bob_day1", "ann,ann,bob_day1"),
        ("mine/ann,mine/bob", "ann,bob"),
        ("p225,p226", "p225,p226"),
        ("speaker1,speaker2", "speaker1,speaker2"),
        ("ka-GE/xi,ka-GE/zu", "ka-GE,ka-GE"),
        ("19,26", "19,26"),
        ("Anna,anna ,bob", "Anna,Anna,bob"),
        ("wav/0000000001_0300000050_General,wav/3000000001_3000000300_Chat", "default,default"),
        (
            "output/user_1/nl-NL/a,output/user_1/nl-NL/b,output/user_x/nl-NL/a",
            "user_1,user_1,user_x",
        ),
    ],
)
def test_folders_are_people_or_sessions_by_their_names(tmp_path, folders, wanted):
    assert speakers(in_folders(tmp_path, folders)) == wanted.split(",")


def test_corpora_share_a_named_person_but_not_a_number(tmp_path):
    decomposed = unicodedata.normalize("NFD", "zoé")
    first = with_column(tmp_path / "x", "spk", "Zoé,Zoé,0,ann", "id|*|text")
    second = with_column(tmp_path / "y", "spk", f"{decomposed},0,0,0", "id|*|text")
    assert speakers(first, second) == ["Zoé", "Zoé", "x/0", "x/ann", "Zoé", "y/0", "y/0", "y/0"]
    names = "Zoé", "x/0", "x/ann", "y/0"
    found = [find_speaker(name, names) for name in (f" {decomposed}", "ANN", "X/0", "0")]
    assert found == ["Zoé", "x/ann", "x/0", None]


def test_corpora_on_the_command_line_are_people_unless_named_as_sessions(tmp_path):
    in_folders(tmp_path, "ann/day1,ann/day2,bob/day1,xi,zu")
    assert speakers(tmp_path / "xi", tmp_path / "zu") == ["xi", "zu"]
    assert speakers(*tmp_path.glob("ann/*")) == ["default", "default"]
    assert speakers(*tmp_path.glob("*/day*")) == ["ann", "ann", "bob/day1"]


@pytest.mark.parametrize(
    ("voices", "wanted"),
    [
        ({"attic": "kathleen", "shed": "kathleen"}, {"default"}),
        ({"take1": "kathleen", "take2": "bdl"}, {"take1", "take2"}),
        ({"xi": "kathleen", "xu": "kathleen", "zu": "slt"}, {"xi", "zu"}),
    ],
)
def test_the_sound_settles_what_names_do_not(tmp_path, voices, wanted):
    assert set(speakers(recorded(tmp_path, voices))) == wanted


def test_the_command_says_what_it_decided_and_the_flag_overrules_it(tmp_path, capsys):
    for day in ("day1", "day2"):
        write_corpus(tmp_path / "c" / day, {"a": "Hello."})
    for flags, wanted in {"auto": ["default"], "apart": ["day1", "day2"]}.items():
        main(["check", f"{tmp_path}/c", "--json", f"--speakers={flags}", "--language=en"])
        out, err = capsys.readouterr()
        assert json.loads(out)["speakers"] == wanted and len(json.loads(out)["clips"]) == 2
        assert ("One speaker in day1, day2." in err) == (flags == "auto")


def test_no_id_leads_out_of_a_folder_or_is_shared(tmp_path):
    names = ["../x.wav", f"{tmp_path}/far/x.wav", "..\\far\\y.wav", "C:\\old\\z.wav", "../...wav"]
    files = dict.fromkeys(["x.wav", "far/x.wav", "far/y.wav", "c/wavs/z.wav", "...wav"], "")
    make(tmp_path, files | {"c/metadata.csv": "".join(f"{name}|Hi.\n" for name in names)})
    clips, skips = read(tmp_path / "c")
    assert clips.keys() == {"x", "far/x", "far/y", "z"} and "only dots" in skips[".."]
    assert "has a drive" in read(make(tmp_path / "d", {"C:/a.wav": ""}))[1]["C:/a"]


@pytest.mark.parametrize("listing", ["metadata.csv", "list.txt", "ann/metadata.csv"])
def test_our_own_folders_are_no_part_of_a_corpus(tmp_path, listing):
    before = read(make(tmp_path, {listing: "a|Hi there.", "ann/a.wav": ""}))
    for kind in ("work", "voice", "speech", "data", "demo"):
        made = {".jaxtts": kind, "a.wav": "", "metadata.csv": "a|No.", "deep/b.wav": ""}
        make(tmp_path / f"v.{kind}", made)
    assert read(tmp_path) == before and len(before[0]) == 1
    make(tmp_path / "bob", {".jaxtts": "corpus", "b.wav": ""})
    assert read(tmp_path) != before
