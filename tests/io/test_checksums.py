"""Zeros in the middle of a stored array give one line, and never other audio."""

import shutil

import numpy as np
import pytest

import jaxtts
from jaxtts.audio.contour import Contour
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle, Training
from jaxtts.data.annotations import measure_contours
from jaxtts.data.codes import Codes, SyntheticSpeech
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.data.vocoder_examples import GtaFolder
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.training.checkpoints import Checkpoints
from tests.support import ROOT, buzz

V1, V2, V3 = (ROOT / "tests" / "fixtures" / name for name in ("v1", "v2", "v3"))


def damage(path, share=0.8):
    """Zeros over the first 16 bytes from this share of the way in that are not zeros already."""
    content = bytearray(path.read_bytes())
    start = len(content) - len(content[int(len(content) * share) :].lstrip(b"\0"))
    assert content[start]
    content[start : start + 16] = bytes(len(content[start : start + 16]))
    path.write_bytes(content)


def test_damaged_weights_do_not_speak(refused, tmp_path):
    weights = shutil.copytree(shipped.VOICE, tmp_path / "voice") / "acoustic/weights.safetensors"
    damage(weights)
    error = refused("say", "Hi.", "--voice", tmp_path / "voice", "--out", tmp_path / "a.wav")
    assert f"{weights} is damaged" in error and not (tmp_path / "a.wav").exists()


@pytest.mark.parametrize("folder", [shipped.ALIGNER, shipped.PITCH, V3 / "checked"])
def test_the_shipped_models_and_a_stored_one_have_checksums(tmp_path, folder):
    Bundle.load(copy := shutil.copytree(folder, tmp_path / "bundle"))
    damage(copy / "weights.safetensors")
    with pytest.raises(jaxtts.InputError, match="does not match its checksum"):
        Bundle.load(copy)


def test_checksums_leave_a_bundles_identity_as_it_was():
    assert Bundle.load(V3 / "checked").identity == Bundle.load(V1 / "gaussian").identity


def test_damaged_moments_are_refused(tmp_path):
    Training.find(V2 / "hifigan").save(tmp_path)
    damage(tmp_path / "training.safetensors", 0.97)
    with pytest.raises(jaxtts.InputError, match="training.safetensors is damaged"):
        Training.find(tmp_path)


def test_a_checkpoint_with_zeros_in_it_gives_way_to_the_one_before(tmp_path, caplog):
    checkpoints, noise = Checkpoints(tmp_path), np.random.RandomState(0).normal(size=9999)
    for step in (1, 2):
        checkpoints.save(step, {"noise": np.float32(noise + step)})
    files = [path for path in checkpoints.path(2).rglob("*") if path.is_file()]
    damage(max(files, key=lambda path: path.stat().st_size), 0.5)
    step, arrays = checkpoints.newest()
    assert step == 1 and (arrays["noise"] == np.float32(noise + 1)).all()
    assert "2 is damaged" in caplog.text


@pytest.mark.parametrize("has_list", [True, False])
def test_a_damaged_shard_is_refused_until_prepare_repairs_it(refused, tmp_path, has_list):
    source = Source([V1 / "listed" / "corpus"], Tokenizer("characters"), sample_rate=8000)
    folder = shutil.copytree(V1 / "listed" / "data", tmp_path / "data")
    (shard,) = folder.glob("shards/*.npy")
    damage(shard)
    if not has_list:
        shard.with_suffix(".json").unlink()
    assert f"{shard} is missing or damaged" in refused("align", folder, "--out", tmp_path / "out")
    prepare(source, folder)
    PreparedData(folder).check_shards()


def test_a_shard_is_checked_once(monkeypatch):
    data = PreparedData(V1 / "listed" / "data")
    first = data.wave(data.clips[0], 8000)
    monkeypatch.delattr("jaxtts.data.shards.shard_number")
    assert (data.wave(data.clips[0], 8000) == first).all()


@pytest.mark.parametrize("name", ["codes/codes", "codes/codebook", "made/ends", "made/symbols"])
def test_damaged_codes_and_made_speech_are_refused(tmp_path, name):
    folder = shutil.copytree(V1 / "data", tmp_path / "data")
    shutil.copytree(V3 / "annotations", folder / "annotations", dirs_exist_ok=True)
    codes = Codes.load(data := PreparedData(folder))
    codes.save(data)
    SyntheticSpeech.find(data, codes.dvae).save(data)
    damage(folder / "annotations" / f"{name}.npy")
    with pytest.raises(jaxtts.InputError, match=f"{name}.npy is damaged"):
        SyntheticSpeech.find(data, Codes.load(data).dvae)


def test_damaged_pitch_is_found_again(tmp_path):
    data = PreparedData(shutil.copytree(V1 / "data", tmp_path / "data"))
    level = Contour(np.arange(50) / 100, np.full(50, 150.0))
    measure_contours(data, "level", lambda clips: [level, level])
    damage(data.folder / "annotations" / "pitch-level" / "hz.npy")
    assert (measure_contours(data, "level", lambda clips: [level, level])["b"].hz == 150).all()


@pytest.mark.parametrize("name", ["a.npy", "a.wav"])
def test_damaged_predicted_mels_are_refused(refused, tmp_path, name):
    gta = GtaFolder(tmp_path / "gta", jaxtts.AudioSpec())
    gta.begin()
    gta.write("a", np.load(V2 / "gta" / "a.npy").T, buzz(0.07))
    gta.finish(["a", "b"])
    gta.check()
    damage(gta.folder / name)
    with pytest.raises(jaxtts.InputError, match=f"{name} is damaged"):
        gta.check()
    if name == "a.npy":
        assert "a.npy is damaged" in refused("vocode", gta.folder / name, "-o", tmp_path / "out")
