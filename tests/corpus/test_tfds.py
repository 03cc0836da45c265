"""TFDS's own builders, over archives in the original layouts. Nothing leaves this process."""

import contextlib
import io
import os
import shutil
import socket
import sys
import tarfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from jaxtts.corpus import tfds
from jaxtts.corpus.layouts import read_corpora
from jaxtts.corpus.textgrid import write_textgrid
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from tests.support import buzz, write_corpus

LJ_ROWS = "LJ001-0001|In 50.|In fifty.\nLJ001-0002|Mr. É.|Mister É.\n"


def sound(kind, rate, pitch=150):
    file = io.BytesIO()
    soundfile.write(file, buzz(1.5, rate, pitch), rate, "PCM_16", format=kind)
    return file.getvalue()


def ljspeech():
    files = {f"wavs/LJ001-000{n}.wav": sound("WAV", 22050, 100 * n) for n in (1, 2)}
    return {f"LJSpeech-1.1/{k}": v for k, v in (files | {"metadata.csv": LJ_ROWS}).items()}


def vctk():
    files = {"speaker-info.txt": "ID AGE GENDER ACCENTS\np225 23 F English\np315 18 M American\n"}
    for name in ("p225/p225_001", "p315/p315_001"):
        for mic in (1, 2):
            files[f"wav48_silence_trimmed/{name}_mic{mic}.flac"] = sound("FLAC", 48000, 100 * mic)
    return files | {"txt/p225/p225_001.txt": "Please call Stella.\n"}


def libritts(split, speaker):
    folder, key = f"LibriTTS/{split}/{speaker}/7", f"{speaker}_7_000001_000000"
    return {
        "LibriTTS/speakers.tsv": f"READER\tGENDER\tSUBSET\tNAME\n{speaker}\tF\t{split}\tAnn\n",
        f"{folder}/{speaker}_7.trans.tsv": f"{key}\tDr. No.\tDoctor No.\n",
        f"{folder}/{key}.wav": sound("WAV", 24000),
        f"{folder}/{key}.normalized.txt": "Doctor No.",
    } | ({f"{folder}/stray.wav": sound("WAV", 24000)} if split == "test-other" else {})


def librispeech(split, speaker):
    folder = f"LibriSpeech/{split}/{speaker}/7"
    return {
        "LibriSpeech/SPEAKERS.TXT": f"; A comment\n{speaker} | F | {split} | 1.0 | Ann\n",
        "LibriSpeech/CHAPTERS.TXT": f"7 | {speaker} | 1.0 | {split} | 1 | 1 | One | Book\n",
        f"{folder}/{speaker}-7.trans.txt": f"{speaker}-7-0000 IT\n",
        f"{folder}/{speaker}-7-0000.flac": sound("FLAC", 16000),
    }


def pack(path, files):
    files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return path
    with tarfile.open(path, f"w:{path.suffix[1:]}") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


@pytest.fixture(scope="module", autouse=True)
def offline():
    def refuse(*address):
        pytest.fail(f"A test reached for the network: {address}")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", refuse)
        patch.setattr(socket, "getaddrinfo", refuse)
        yield


@pytest.fixture(scope="module")
def archives(offline, tmp_path_factory):
    """By the addresses that the builders ask for."""
    folder, found = tmp_path_factory.mktemp("archives"), {}
    for name, files in [("ljspeech", ljspeech()), ("vctk", vctk())]:
        found[tfds._module(name)._DL_URL] = name, files
    for name, layout in [("libritts", libritts), ("librispeech", librispeech)]:
        for speaker, url in enumerate(tfds._module(name)._DL_URLS.values(), start=11):
            found[url] = name, layout(Path(url).name.removesuffix(".tar.gz"), speaker)
    return {
        url: pack(folder / name / Path(url).name, files) for url, (name, files) in found.items()
    }


@pytest.fixture(autouse=True)
def web(archives, tmp_path, monkeypatch):
    """Stands in for the sites, and has TFDS expect the checksums of our archives."""
    from tensorflow_datasets.core.download import DownloadManager, checksums, downloader

    web = SimpleNamespace(files=dict(archives), asked=[], root=tmp_path / "tfds")

    @contextlib.contextmanager
    def open_url(url, **_):
        web.asked.append(Path(url).name)
        if url not in web.files:
            raise ConnectionError("The network is unreachable.\nMore detail.")
        yield SimpleNamespace(url=url, headers={}), [web.files[url].read_bytes()]

    def start(self, start=DownloadManager.__init__, **settings):
        infos = {url: checksums.compute_url_info(path) for url, path in archives.items()}
        start(self, **settings | {"url_infos": infos})

    monkeypatch.setenv("TFDS_DATA_DIR", str(web.root))
    monkeypatch.setattr(downloader, "_open_url", open_url)
    monkeypatch.setattr(DownloadManager, "__init__", start)
    return web


def listed(*names):
    items = read_corpora(list(map(Path, names)), None)
    return [
        (item.id, getattr(item, "speaker", None), getattr(item, "text", None)) for item in items
    ]


def test_ljspeech_gives_the_data_that_its_folder_gives(web, archives, cli, tmp_path):
    assert "2 clips" in cli("prepare", "tfds:ljspeech", "--out", tmp_path / "data").out
    data = PreparedData(tmp_path / "data")
    assert [clip.text for clip in data.clips] == ["In fifty.", "Mister É."]
    folder = next(web.root.rglob("metadata.csv")).parent
    assert prepare(Source([folder]), tmp_path / "plain").identity == data.identity
    assert "up to date" in cli("prepare", "tfds:ljspeech", "--out", tmp_path / "data").err
    assert web.asked == ["LJSpeech-1.1.tar.bz2"]


@pytest.mark.parametrize(
    ("name", "form", "text"),
    [
        ("libritts", "{0}/{0}_7_000001_000000", "Doctor No."),
        ("librispeech", "{0}/{0}-7-0000", "it"),
    ],
)
def test_only_the_chosen_splits_are_fetched(web, name, form, text, tmp_path):
    data = prepare(Source([Path(f"tfds:{name}/train_clean100+dev_clean")]), tmp_path / "data")
    wanted = [(form.format(speaker), speaker, text) for speaker in ("11", "15")]
    assert [(clip.id, clip.speaker, clip.text) for clip in data.clips] == wanted
    assert sorted(web.asked) == ["dev-clean.tar.gz", "train-clean-100.tar.gz"]
    assert len({speaker for _, speaker, _ in listed(f"tfds:{name}") if speaker}) == 7
    assert listed(f"tfds:{name}@15") == wanted[1:] and len(web.asked) == 7


def test_audio_without_a_transcript_is_named():
    _, skip = read_corpora([Path("tfds:libritts/test_other")], None)
    assert skip.id == "14/stray" and "stray.wav has no transcript" in skip.reason


@pytest.mark.parametrize(("name", "pitch"), [("tfds:vctk", 100), ("tfds:vctk/mic2", 200)])
def test_vctk_by_microphone(name, pitch, tmp_path, caplog):
    data = prepare(Source([Path(name)]), tmp_path / "data")
    assert [(c.id, c.speaker, c.text) for c in data.clips] == [
        ("p225/p225_001", "p225", "Please call Stella.")
    ]
    assert np.abs(np.fft.rfft(data.wave(data.clips[0], 8000), 8000)).argmax() == pitch
    assert "Skipped p315/p315_001" in caplog.text


def test_mixed_with_a_folder(tmp_path):
    folder = write_corpus(tmp_path / "mine", {"a": "One."})
    assert [row[:2] for row in listed("tfds:ljspeech", folder, "tfds:librispeech/dev_clean")] == [
        ("librispeech-dev_clean/11/11-7-0000", "librispeech-dev_clean/11"),
        ("ljspeech/LJ001-0001", "ljspeech"),
        ("ljspeech/LJ001-0002", "ljspeech"),
        ("mine/a", "mine"),
    ]


def test_aligning_and_textgrids(cli, tmp_path):
    assert "2 TextGrids" in cli("align", "tfds:ljspeech", "--out", tmp_path / "out").out
    assert (tmp_path / "out" / "LJ001-0002.TextGrid").exists()
    write_textgrid(tmp_path / "grids/11/7/11-7-0000.TextGrid", {"phones": [(0.2, 1, "IH")]}, 1.5)
    source = Source([Path("tfds:librispeech/dev_clean+dev_other")], textgrids=tmp_path / "grids")
    data = prepare(source, tmp_path / "data")
    assert data.clips[0].utterance.phones == ["IH"] and "no TextGrid" in data.skipped[0]["reason"]


@pytest.mark.parametrize(
    ("name", "file_format"),
    [("ljspeech", "tfrecord"), ("vctk", "array_record"), ("librispeech/lazy_decode", "tfrecord")],
)
def test_a_built_set_needs_no_download(web, name, file_format, refused, tmp_path, monkeypatch):
    import tensorflow_datasets

    corpus = Path(f"tfds:{name}")
    wanted = prepare(Source([corpus]), tmp_path / "originals")
    monkeypatch.setattr(  # In place of pydub and ffmpeg.
        "tensorflow_datasets.core.features.audio_feature._pydub_load_audio",
        lambda file, *_: soundfile.read(io.BytesIO(file.read()), dtype="int16")[0],
    )
    builder = tensorflow_datasets.builder(name, data_dir=web.root, file_format=file_format)
    settings = tensorflow_datasets.download.DownloadConfig(try_download_gcs=False)
    builder.download_and_prepare(download_config=settings)
    shutil.rmtree(web.root / "downloads")
    web.files.clear()
    data = prepare(Source([corpus]), tmp_path / "data")
    assert (data.identity, len(data.skipped)) == (wanted.identity, len(wanted.skipped))
    assert not (web.root / "downloads").exists()

    records = next(web.root.rglob("*-00000-of-*"))
    for size in (records.stat().st_size // 2, 0):
        os.truncate(records, size)
        assert "is damaged. Delete it" in refused("prepare", corpus, "--out", tmp_path / "data")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("tfds:ljspech", "Did you mean tfds:ljspeech?"),
        ("tfds:", "Choose from: tfds:librispeech, tfds:libritts"),
        ("tfds:libritts/train-clean-100", "Did you mean train_clean100?"),
        ("tfds:vctk/mic1/mic2", "two configs"),
    ],
)
def test_a_wrong_name_is_refused_before_any_download(web, name, words, refused, tmp_path):
    assert words in refused("voice", name, "--out", tmp_path / "voice")
    assert not web.asked and not (tmp_path / "voice").exists()


def test_a_wrong_speaker_or_a_missing_package(refused, tmp_path, monkeypatch):
    words = "prepare", "tfds:vctk@p1", "--out", tmp_path / "data"
    assert "no speaker 'p1'. Choose from: p225, p315." in refused(*words)
    monkeypatch.setitem(sys.modules, "tensorflow_datasets.core.utils", None)
    assert "pip install 'tensorflow-datasets" in refused(*words)


def test_a_failed_download_and_its_cure(web, archives, cli, refused, tmp_path):
    words, url = ("prepare", "tfds:vctk", "--out", tmp_path / "data"), tfds._module("vctk")._DL_URL
    web.files[url] = pack(tmp_path / "other.zip", {"a": "b"})
    assert "wrong checksum" in refused(*words)
    web.files.clear()
    manual = web.root / "downloads" / "manual"
    error = refused(*words)
    assert "network is unreachable. Check" in error and f"{url} into {manual}." in error
    manual.mkdir()
    shutil.copy(archives[url], manual)
    assert "1 clip," in cli(*words).out
    next(web.root.rglob("speaker-info.txt")).write_text("ID\n")
    assert "extracted/vctk is damaged" in refused(*words)
