"""Each layout, in the shape that its real data set has."""

import json

import pytest

from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora
from tests.corpus.making import make, read

ONE, TWO, THREE = "Good morning, Ann.", '"Go home, he said.', "It is late."
AUDIO = dict.fromkeys(["wavs/a.wav", "wavs/b.wav", "wavs/c.wav"], "")


def clips_of(*corpora):
    items = read_corpora(corpora, None)
    clips = [(item.id, item.speaker, item.text) for item in items if isinstance(item, Clip)]
    return clips, [item.id for item in items if not isinstance(item, Clip)]


def rows(form, *, only=slice(None), escape=str):
    cells = [("a", "ann", 0, ONE), ("b", "ann", 0, TWO), ("c", "bob", 1, THREE)][only]
    return "".join(form.format(id=i, who=w, n=n, text=escape(t)) + "\n" for i, w, n, t in cells)


COQUI = "audio_file|text|speaker_name\n", "wavs/{id}.wav|{text}|{who}"
NEMO = '{{"audio_filepath": "/old/wavs/{id}.wav", "duration": 1.5, "text": {text}, "speaker": {n}}}'
FACE = '{{"file_name": "wavs/{id}.wav", "transcription": {text}}}'
NESTED = '{{\n "id": {n},\n "audio": {{"path": "{id}.wav"}},\n "sentence": {text}\n}},'
NAMED, NUMBERED, NOBODY = ["ann", "ann", "bob"], ["0", "0", "1"], ["default"] * 3
LISTS = {
    "piper": ({"metadata.csv": rows("{id}|{who}|{text}")}, NAMED),
    "coqui": ({"metadata.csv": COQUI[0] + rows(COQUI[1])}, NAMED),
    "coqui, split": (
        {
            "metadata_train.csv": COQUI[0] + rows(COQUI[1], only=slice(2)),
            "metadata_eval.csv": COQUI[0] + rows(COQUI[1], only=slice(2, 3)),
        },
        NAMED,
    ),
    "tacotron": ({"filelists/ljs_train_filelist.txt": rows("DUMMY/{id}.wav|{text}")}, NOBODY),
    "vits": (
        {
            "train.txt": rows("wavs/{id}.wav|{n}|{text}"),
            "train.txt.cleaned": rows("wavs/{id}.wav|{n}|fəʊn"),
        },
        NUMBERED,
    ),
    "styletts": ({"Data/train_list.txt": rows("{id}.wav|{text}|{n}")}, NUMBERED),
    "sovits": ({"a.list": rows("C:\\old\\wavs\\{id}.wav|{who}|EN|{text}")}, NAMED),
    "kaldi": ({"text": rows("{id} {text}")}, NOBODY),
    "nemo": ({"train_manifest.json": rows(NEMO, escape=json.dumps)}, NUMBERED),
    "hugging face": ({"metadata.jsonl": rows(FACE, escape=json.dumps)}, NOBODY),
    "json array": ({"all.json": f"[\n{rows(NESTED, escape=json.dumps)[:-2]}\n]"}, NOBODY),
    "apart": (
        {"transcripts/a.txt": ONE, "transcripts/B.txt": TWO, "transcripts/c.lab": THREE},
        NOBODY,
    ),
}


@pytest.mark.parametrize("name", LISTS)
def test_lists_of_other_toolkits(tmp_path, name):
    files, speakers = LISTS[name]
    wanted = list(zip("abc", speakers, [ONE, TWO, THREE], strict=True))
    assert clips_of(make(tmp_path, AUDIO | files)) == (wanted, [])


@pytest.mark.parametrize("start", ["wavs", "../wavs", "{root}/wavs", "/gone/data/22k", "DUMMY"])
def test_lists_given_as_the_corpus_choose_their_clips(tmp_path, start):
    start = start.format(root=tmp_path)
    lists = {"filelists/train.txt": f"{start}/a.wav|{ONE}", "filelists/val": f"{start}/b.wav|{TWO}"}
    make(tmp_path, AUDIO | lists)
    assert read(*(tmp_path / name for name in lists)) == ({"a": ONE, "b": TWO}, {})


def test_a_list_may_lie_far_from_its_audio(tmp_path):
    far = make(tmp_path / "far", {"ann/a.wav": "", "bob/a.wav": ""})
    here = make(tmp_path / "here", {"x.txt": f"{far}/ann/a.wav|{ONE}\n../far/bob/a.wav|{TWO}"})
    wanted = [("ann/a", "ann", ONE), ("bob/a", "bob", TWO)], []
    assert clips_of(here) == clips_of(here / "x.txt") == wanted


def test_stale_folders_that_match_none_here_are_ignored(tmp_path):
    make(tmp_path, {"recordings/a.wav": "", "list.txt": f"/content/data/a.wav|{ONE}"})
    assert read(tmp_path) == ({"recordings/a": ONE}, {})


def test_hugging_faces_splits_are_not_speakers(tmp_path):
    line = json.dumps({"file_name": "a.wav", "text": ONE})
    for split in ("train", "test"):
        make(tmp_path / "data" / split, {"a.wav": "", "metadata.jsonl": line})
    wanted = [("data/test/a", "default", ONE), ("data/train/a", "default", ONE)]
    assert clips_of(tmp_path) == (wanted, [])


@pytest.mark.parametrize("start", ["", "LibriSpeech", "LibriSpeech/dev-clean"])
def test_librispeech(tmp_path, start):
    chapter = "LibriSpeech/dev-clean/84/121/84-121"
    files = {f"{chapter}-0000.flac": "", f"{chapter}.trans.txt": "84-121-0000 IT'S LATE\n"}
    files |= {"LibriSpeech/SPEAKERS.TXT": ";ID |SEX| SUBSET\n84 | F | dev-clean | 8.02 | Ann\n"}
    wanted = [("84/84-121-0000", "84", "it's late")]
    assert clips_of(make(tmp_path, files) / start) == (wanted, [])


@pytest.mark.parametrize("has_own_files", [True, False])
def test_libritts(tmp_path, has_own_files):
    folder, name = tmp_path / "LibriTTS/dev-clean/84/121", "84_121_000007_000001"
    row = f"{name}\tMr. Li is late.\tmister Li is late."
    files = {f"{name}.wav": "", "84_121.trans.tsv": row, "84_121.book.tsv": f"{row}\ttrue\t1\t2"}
    own = {f"{name}.original.txt": "Mr. Li is late.", f"{name}.normalized.txt": row.split("\t")[2]}
    make(folder, files | (own if has_own_files else {}))
    assert clips_of(tmp_path) == ([(f"84/{name}", "84", "mister Li is late.")], [])


@pytest.mark.parametrize(
    ("folder", "endings"),
    [("wav48", [".wav"]), ("wav48_silence_trimmed", ["_mic1.flac", "_mic2.flac"])],
)
def test_vctk(tmp_path, caplog, folder, endings):
    files = {"txt/p225/p225_001.txt": ONE + "\n", "txt/s5/s5_001.txt": TWO}
    files |= {f"{folder}/p225/p225_001{ending}": "" for ending in endings}
    files |= {f"{folder}/{name}/{name}_001{endings[0]}": "" for name in ("s5", "p315")}
    files |= {"speaker-info.txt": "ID  AGE\np225  23\n", f"{folder}/log.txt": "x", "update.txt": ""}
    clips, skips = clips_of(make(tmp_path / "VCTK-Corpus", files).parent)
    assert clips == [("p225/p225_001", "p225", ONE), ("s5/s5_001", "s5", TWO)]
    assert len(skips) == 1 and "p315_001" in skips[0]
    assert ("mic2 repeats mic1 in 1 clip," in caplog.text) == (len(endings) == 2)
    assert read_corpora([tmp_path], None)[-2].audio.name.endswith(endings[0])


def test_common_voice_uses_only_what_was_validated(tmp_path):
    header = "client_id\tpath\tsentence_id\tsentence\tsentence_domain\tup_votes\tage\tlocale\n"
    form = "{who}\t{id}.mp3\tf00d\t{text}\t\t2\t\ten"
    files = {
        "validated.tsv": header + rows(form, only=slice(2)),
        "train.tsv": header + rows(form, only=slice(1)),
        **dict.fromkeys(["other.tsv", "invalidated.tsv"], header + rows(form, only=slice(2, 3))),
        "clip_durations.tsv": "clip\tduration[ms]\n" + rows("{id}.mp3\t4000"),
        "validated_sentences.tsv": f"sentence_id\tsentence\nf00d\t{ONE}\n",
    }
    make(tmp_path / "en", files | {f"clips/{name}.mp3": "" for name in "abc"})
    assert clips_of(tmp_path / "en") == ([("a", "ann", ONE), ("b", "ann", TWO)], ["c"])
    assert clips_of(tmp_path) == ([("en/a", "ann", ONE), ("en/b", "ann", TWO)], ["en/c"])
    assert clips_of(tmp_path / "en/other.tsv") == ([("c", "bob", THREE)], [])
