import pytest

from jaxtts.corpus.layouts import Clip, Skip, read_corpora
from jaxtts.errors import InputError
from tests.support import shared

TEXTS = {"001": 'He said, "no".', "take.1": "NA"}


def make(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder


def read(*folders):
    items = read_corpora(folders, None)
    clips = {item.id: item.text for item in items if isinstance(item, Clip)}
    return clips, {item.id: item.reason for item in items if isinstance(item, Skip)}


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
        ("a|ann|Good morning.\nb|ann|Good night.", "cannot tell which column is the text"),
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
    ("name", "count"), [("kathleen", 1032), ("arctic/bdl", 400), ("kerstin", 200), ("ljspeech", 46)]
)
def test_real_corpora(name, count):
    clips, skips = read(shared(f"speech/{name}"))
    assert len(clips) == count and all(clips.values()) and not skips
