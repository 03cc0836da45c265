import pytest

from jaxtts.corpus import layouts
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora
from jaxtts.errors import InputError
from tests.corpus.making import make, read
from tests.support import shared

TEXTS = {"001": 'He said, "no".', "take.1": "NA"}


@pytest.mark.parametrize(
    "table",
    [
        '001|He said, "no".\ntake.1|NA',
        '\ufeff 001 | He said, "no". \r\n\r\ntake.1|NA|\r\n',
        '001|He said, "No."|He said, "no".\ntake.1|NA|\n',
        '001.WAV\tHe said, "no".\nwavs\\take.1.wav\tNA\n',
        '/elsewhere/wavs/001.wav|He said, "no".\n./wavs/take.1|NA\n',
        'id,text\n001,"He said, ""no""."\ntake.1,NA\n,\n',
        'My recordings\nText;File name\n"He said, ""no"".";001\nNA;take.1\n',
        '"001"|"He said, ""no""."\n"take.1"|"NA"\n',
        '"001|He said, ""no""."\r\ntake.1|NA\r\n',
        '001|He said," ""no""."\r\ntake.1|NA,\r\n,\r\n',
        'sep=;\n1;"He said, ""no""."\ntake.1;NA\n',
        ',file,text\n0,001.wav,"He said, ""no""."\n1,take.1,NA\n',
        ',,\n,001,"He said, ""no""."\n,take.1,NA\n',
        'My recordings\n# By Ann\n001 He said, "no".\ntake.1  NA\n',
        'Recording|Text\n001|He said, "no".\nRecording|Text\ntake.1|NA\n',
        'File|Caption|Seconds\n001|He said, "no".|1.5\ntake.1|NA|2\n',
        'He said, "no".|001|1.5\nNA|take.1|2\n',
        '001\t"He said,\n""no""."\ntake.1\tNA\n',
        'Datei;Satz\n001;"He said, ""no""."\ntake.1;NA\n',
        '001|ann|He said, "no".\ntake.1|ann|NA\n',
        'id|speaker|text\n001|ann|He said, "no".\ntake.1|ann|NA\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, table):
    clutter = {".DS_Store": "", "wavs/._001.wav": "", ".ipynb_checkpoints/x.wav": ""}
    make(tmp_path, {"metadata.csv": table, "wavs/001.wav": "", "wavs/take.1.flac": "", **clutter})
    assert read(tmp_path) == (TEXTS, {})


def test_festvox_and_text_files_beside_the_audio(tmp_path):
    audio = {"wav/001.wav": "", "wav/take.1.wav": ""}
    listing = {"etc/txt.done.data": '( 001 "He said, \\"no\\"." )\n(take.1 "NA")\n'}
    beside = {"wav/001.txt": TEXTS["001"], "wav/take.1.lab": "NA\n"}
    assert read(make(tmp_path / "a", audio | listing)) == (TEXTS, {})
    assert read(make(tmp_path / "b", audio | beside)) == (TEXTS, {})
    assert read(make(tmp_path / "c", audio)) == (dict.fromkeys(TEXTS), {})


def test_every_fault_is_named_in_one_pass(tmp_path):
    table = 'ok|"Open\nlost|x\nempty|\ntwice|x\ntwice|y\nboth|x\nwide|x|y|z\n'
    names = ["ok.wav", "empty.wav", "twice.wav", "both.wav", "both.flac", "wide.wav", "extra.wav"]
    clips, skips = read(make(tmp_path, {"metadata.csv": table} | dict.fromkeys(names, "")))
    assert clips == {"ok": '"Open'}
    causes = {"lost": "line 2: there is no audio such as", "empty": "line 3: the text is empty"}
    causes |= {"twice": "line 4 and 5", "both": "both.flac and", "wide": "4 columns"}
    causes["extra"] = "has no line in"
    assert skips.keys() == causes.keys()
    assert all(cause in skips[name] for name, cause in causes.items())


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (
            "a|ann|Good morning.\nb|bob|Good night.",
            "line 1: cannot tell .* --columns id,speaker,text",
        ),
        ("a|One.|wʌn\nb|Two.|tuː", "cannot tell which column is the text"),
        ("a|ann|yes\nb|ann|yes", "cannot tell which column is the text"),
        ('a,"One\nb,Two"\n', "line 1: a quote is not closed"),
        pytest.param("a|One\nb|" + "x" * 100_000, "line 2: .* limit is 100,000", id="long"),
        ('a,One\nb,"Two\n', "line 2: a quote is not closed"),
        ("\n\n", "is empty"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, table, words):
    with pytest.raises(InputError, match=words):
        read(make(tmp_path, {"metadata.csv": table, "a.wav": "", "b.wav": ""}))


def test_equal_names_under_different_speakers_stay_apart(tmp_path):
    for name in ("ann", "bob"):
        make(tmp_path / name, {"metadata.csv": f"a|I am {name}", "wavs/a.wav": ""})
    wanted = {"ann/a": "I am ann", "bob/a": "I am bob"}, {}
    assert read(tmp_path) == read(tmp_path / "ann", tmp_path / "bob") == wanted
    assert [clip.speaker for clip in read_corpora([tmp_path], None)] == ["ann", "bob"]


def test_a_row_never_takes_another_speakers_recording(tmp_path):
    clips, skips = read(
        make(tmp_path, {"metadata.csv": "ann/a|Hi\nB|Ho", "bob/a.wav": "", "bob/b.wav": ""})
    )
    assert clips == {"bob/b": "Ho"} and skips.keys() == {"ann/a", "bob/a"}


@pytest.mark.parametrize(
    ("name", "count"),
    {
        "kathleen": 1032,
        "arctic/bdl": 400,
        "kerstin": 200,
        "ljspeech": 46,
        "librispeech": 100,
    }.items(),
)
def test_real_corpora(name, count):
    clips, skips = read(shared(f"speech/{name}"))
    assert len(clips) == count and all(clips.values()) and not skips


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_an_ending_settles_which_of_two_files_is_meant(tmp_path, name):
    make(tmp_path, {"metadata.csv": f"{name}|Hi", "wavs/a.wav": "", "wavs/a.flac": ""})
    clip, skip = read_corpora([tmp_path], None)
    assert (clip.id, clip.audio.name) == ("a", name) and "has no line in" in skip.reason


def test_transcripts_and_recordings_that_lack_each_other_are_named(tmp_path):
    audio = dict.fromkeys(["a.wav", "b.wav", "c.wav", "d.wav", "e.wav", "README.txt"], "")
    texts = {"a.TXT": "A", "b.txt": "", "z.txt": "Z", "d.lab": "0 5 sil\n5 9 d\n9 20 sil"}
    clips, skips = read(make(tmp_path, audio | texts | {"e.wav.txt": "E"}))
    assert clips == {"a": "A", "e": "E"}
    causes = {"b": "b.txt is empty", "c": "no transcript", "d": "timed labels", "z": "no recording"}
    assert skips.keys() == causes.keys() and all(causes[name] in skips[name] for name in skips)


def test_lists_that_disagree_are_named_and_one_can_be_chosen(tmp_path):
    files = {"a.wav": "", "b.wav": "", "all.txt": "a|One\nb|Two", "ipa.txt": "a|wʌn\nb|Two"}
    clips, skips = read(make(tmp_path, files))
    assert clips == {"b": "Two"} and "all.txt, line 1 has another text" in skips["a"]
    assert read(tmp_path / "all.txt") == ({"a": "One", "b": "Two"}, {})


@pytest.mark.parametrize(
    "table", ["a,1.5\nb,2", "a|ann\nb|ann", "file,speaker\na,ann\nb,bob", "a\nb", "a.wav|b.wav"]
)
def test_a_list_of_something_else_is_not_taken_for_transcripts(tmp_path, table):
    files = {"a.wav": "", "b.wav": "", "info.csv": table}
    assert read(make(tmp_path, files)) == ({"a": None, "b": None}, {})


def test_a_first_row_without_audio_is_no_title(tmp_path):
    files = {"metadata.csv": "intro|Welcome.\n1|One.\n2|Two.", "1.wav": "", "2.wav": ""}
    assert "line 1: there is no audio" in read(make(tmp_path, files))[1]["intro"]


def test_textgrids_come_before_a_list_of_any_name_unless_align_wrote_them(tmp_path):
    make(tmp_path, {"a.wav": "", "train.txt": "a|One.", "grids/a.TextGrid": ""})
    assert read(tmp_path) == ({"a": None}, {})
    assert read(make(tmp_path, {"grids/.jaxtts": "alignment"})) == ({"a": "One."}, {})


def test_json_faults_are_named_by_line(tmp_path):
    lines = [
        '{"audio_filepath": "a.wav", "text": 4.10}',
        '{"audio_filepath": "b.wav", "text": "cut',
        '{"audio_filepath": "c.wav", "text": "x", "offset": 2.5}',
        '{"audio_filepath": "d.wav", "text": null}',
        '{"audio_filepath": "e.wav", "text": "\\ud83d"}',
        "[" * 5 + '{"a":' * 5000,
    ]
    audio = {f"{name}.wav": "" for name in "acde"}
    items = read_corpora([make(tmp_path, audio | {"m.json": "\n".join(lines)})], None)
    assert [item.text for item in items if item.id == "a"] == ["4.10"]
    reasons = {item.line: item.reason for item in items if item.id != "a"}
    causes = {2: "not JSON", 3: "jaxtts split", 4: "is empty", 5: "not a character", 6: "not JSON"}
    assert reasons.keys() == causes.keys() and all(causes[n] in reasons[n] for n in causes)


def test_a_name_that_is_not_utf8_is_skipped_with_a_reason_that_can_be_stored(tmp_path):
    clips, skips = read(make(tmp_path, {"a.wav": "", "caf\udce9.wav": ""}))
    assert clips == {"a": None} and b"not UTF-8" in skips["caf\\udce9"].encode()


@pytest.mark.parametrize(
    ("name", "corpus", "words"),
    [("metadata.xlsx", "", "a spreadsheet"), ("book.mp3", "book.mp3", "jaxtts split")],
)
def test_what_is_no_list_is_refused_with_the_cure(tmp_path, name, corpus, words):
    with pytest.raises(InputError, match=f"{name}.*{words}"):
        read(make(tmp_path, {"a.wav": "", name: "PK\3\4"}) / corpus)


def test_folders_of_splits_are_not_speakers(tmp_path):
    for name in ("train", "test", "ann"):
        make(tmp_path / name, {"metadata.csv": "a|One.", "a.wav": ""})
    speakers = {clip.id: clip.speaker for clip in read_corpora([tmp_path], None)}
    assert speakers == {"ann/a": "ann", "test/a": "default", "train/a": "default"}


def test_a_new_layout_is_one_function_in_the_list(tmp_path, monkeypatch):
    def text_as_file_name(folder):
        if not (folder.path / "named-by-text").exists():
            return None
        return [Clip(key, "ann", path, f"{key} [noise]") for path, key in folder.audio.keys.items()]

    monkeypatch.setattr(layouts, "LAYOUTS", [text_as_file_name, *layouts.LAYOUTS])
    assert read(make(tmp_path, {"Hello.wav": ""})) == ({"Hello": None}, {})
    assert read(make(tmp_path, {"named-by-text": ""})) == ({"Hello": "Hello"}, {})
