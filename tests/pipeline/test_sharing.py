"""A voice in one file, its credits, and `info`."""

import json
import shutil
import zipfile

import numpy as np
import pytest

import jaxtts
from jaxtts.bundle import shipped
from jaxtts.pipeline.sharing import add_credits
from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def test_a_packed_voice_gives_the_same_samples_and_carries_its_licence(cli, bundled, tmp_path):
    assert cli("export", "default", "--out", packed := tmp_path / "a.zip").out == f"{packed}\n"
    own = bundled.say("Hello there.", speaker="kathleen").wave
    assert np.array_equal(
        jaxtts.load_voice(packed).say("Hello there.", speaker="kathleen").wave, own
    )
    assert cli("say", "Hi.", "--voice", packed, "--out", tmp_path / "a.wav").code == 0
    with zipfile.ZipFile(packed) as archive:
        assert b"Carnegie Mellon" in archive.read("NOTICE")
        assert archive.read("LICENSE") == (ROOT / "LICENSE").read_bytes()
    assert cli("export", packed, "--out", tmp_path / "again.zip").code == 0
    assert (tmp_path / "again.zip").read_bytes() == packed.read_bytes()
    assert cli("info", packed).out == cli("info").out


@pytest.mark.parametrize("name", ["v1/voice", "v2/voice", "v3/speakers"])
def test_stored_voices_pack_without_the_files_beside_them(cli, tmp_path, name):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "voice")
    (folder / "acoustic" / "diary.txt").write_text("private")
    cli("export", folder, "--out", tmp_path / "a.zip")
    assert not any("diary" in name for name in zipfile.ZipFile(tmp_path / "a.zip").namelist())
    by_hand = shutil.make_archive(tmp_path / "b", "zip", tmp_path, "voice")
    waves = [jaxtts.load_voice(v).say("Ab.").wave for v in (folder, tmp_path / "a.zip", by_hand)]
    assert np.array_equal(waves[0], waves[1]) and np.array_equal(waves[0], waves[2])


def test_a_bad_zip_gets_one_line(cli, refused, tmp_path, monkeypatch):
    def error(content=None, added=None):
        (path := tmp_path / "bad.zip").write_bytes(good if content is None else content)
        if added:
            with zipfile.ZipFile(path, "a") as archive:
                archive.writestr(*added)
        return refused("say", "Ab.", "--voice", path, "--out", tmp_path / "a.wav")

    cli("export", FIXTURES / "v2" / "voice", "--out", tmp_path / "a.zip")
    assert "would be lost" in refused("export", "default", "--out", tmp_path / "a.zip")
    good = (tmp_path / "a.zip").read_bytes()
    weights = zipfile.ZipFile(tmp_path / "a.zip").getinfo("acoustic/weights.safetensors")
    at = weights.header_offset + weights.compress_size // 2
    assert "bad.zip is damaged" in error(good[: len(good) // 2])
    assert "damaged" in error(good[:at] + bytes(8) + good[at + 8 :])
    assert "holds no voice" in error(b"", ("a.txt", "a"))
    for name in "../a", "/tmp/a", "b\\..\\..\\a", "C:a":
        assert "outside its own folder" in error(added=(name, "a"))
    assert "another way" in error(added=("a", "a", zipfile.ZIP_BZIP2))
    monkeypatch.setattr("jaxtts.synthesis.voice_models.MOST_PACKED_MB", 1)
    assert "unpacks to 3 MB, and the limit is 1 MB" in error(added=("a", bytes(3 * 10**6)))


def test_credits_follow_a_voice_through_training_and_export(cli, tmp_path):
    first = shutil.copytree(FIXTURES / "v2" / "voice", tmp_path / "first")
    second = shutil.copytree(first, tmp_path / "second")
    (corpus := tmp_path / "ann").mkdir()
    (corpus / "Licence.txt").write_text("© Ann, CC BY 4.0", "utf-16")
    add_credits(first, {"ann": corpus}, shipped.VOICE, "auto")
    add_credits(second, {"bob": tmp_path / "list.csv"}, first, "auto")
    edited = (second / "CREDITS.txt").read_text("utf-8").replace("no licence", "Bob's\x1b[2J leave")
    (second / "CREDITS.txt").write_text(edited, "utf-8")
    add_credits(second, {"bob": tmp_path / "list.csv"}, first, "auto")

    cli("export", second, "--out", tmp_path / "a.zip")
    assert zipfile.ZipFile(tmp_path / "a.zip").read("CREDITS.txt").decode() == edited
    shown = cli("info", tmp_path / "a.zip").out
    assert "© Ann, CC BY 4.0" in shown and "recordings of bob" in shown and "\x1b" not in shown


def test_info(cli, bundled):
    facts = json.loads(cli("info", "default", "--json").out)
    size = sum(path.stat().st_size for path in shipped.VOICE.glob("*/weights.safetensors"))
    assert (facts["speakers"], facts["language"]) == (list(bundled.speakers), "en-us")
    assert facts["bytes"] == pytest.approx(size, rel=0.01) and facts["origin"]["acoustic"]["step"]
    assert "Speakers: ann, bob\n" in cli("info", FIXTURES / "v3" / "speakers").out
