"""What the original projects read from an export, what they save, and which torch may open it."""

import dataclasses

import numpy as np
import pytest
import soundfile
import torch
import yaml

from jaxtts.bundle.bundle import Bundle
from jaxtts.data.code_files import read_codes
from jaxtts.errors import InputError
from jaxtts.evaluation.recognizer import Recognizer
from jaxtts.legacy.convert import convert
from tests.legacy.originals import checkpoint, content
from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures" / "v2"
MEL = np.random.RandomState(0).normal(-6, 1.5, (80, 12)).astype(np.float32)


def shapes(state):
    return [(key, tensor.shape) for key, tensor in state.items()]


def test_melgan_has_all_that_its_inference_script_reads(cli, tmp_path):
    assert cli("export", FIXTURES / "melgan", "--out", tmp_path / "m.pt").code == 0
    held = torch.load(tmp_path / "m.pt", weights_only=True)
    (settings,) = yaml.safe_load_all(held["hp_str"])
    assert (settings["audio"]["n_mel_channels"], settings["audio"]["sampling_rate"]) == (80, 22050)
    assert f"{held['epoch']:04d}" == f"{Bundle.load(FIXTURES / 'melgan').origin['step']:04d}"
    assert shapes(held["model_g"]) == shapes(content("melgan")["model_g"])


def test_toucan_can_train_on_from_an_export(cli, tmp_path):
    original = checkpoint("toucan_aligner", tmp_path)
    wanted = torch.load(original, weights_only=True)
    convert(original, whole=False)[0].save(tmp_path / "alone")
    for source, is_new in (original, False), (tmp_path / "alone", True):
        out = tmp_path / f"{is_new}.pt"
        assert ("gets a new one" in cli("export", source, "--out", out).err) == is_new
        held = torch.load(out, weights_only=True)
        assert held["step_counter"] == (0 if is_new else wanted["step_counter"])
        assert shapes(held["tts_model"]) == shapes(wanted["tts_model"])
        for key, tensor in held["tts_model"].items():
            assert torch.equal(tensor, wanted["tts_model"][key]) != is_new
    for network, name in ("asr_model", "optimizer"), ("tts_model", "tts_optimizer"):
        weights = [x for key, x in held[network].items() if "weight" in key or "bias" in key]
        optimizer, first = torch.optim.RAdam(weights), weights[0].clone()
        optimizer.load_state_dict(held[name])
        weights[0].grad = torch.ones_like(first)
        optimizer.step()
        np.testing.assert_allclose(first - weights[0], 1e-4, atol=1e-6)


def test_a_hifigan_of_100_mels_is_refused(refused, tmp_path):
    bundle = Bundle.load(FIXTURES / "hifigan")
    card = dataclasses.replace(bundle.card, audio=dataclasses.replace(bundle.audio, n_mels=100))
    wider = np.pad(bundle.weights["input/direction"], ((0, 0), (0, 20), (0, 0)))
    Bundle(card, {**bundle.weights, "input/direction": wider}, {}).save(tmp_path / "b")
    assert "always 80" in refused("export", tmp_path / "b", "--out", tmp_path / "out" / "g")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("version", ["1.13.1", "2.6.0", "2.9.1+cpu", "2.10.0a0+git12ab"])
def test_a_torch_with_a_known_hole_opens_nothing(refused, tmp_path, monkeypatch, version):
    torch.save(torch.from_numpy(MEL), path := tmp_path / "a.pt")
    monkeypatch.setattr(torch, "__version__", version)
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("It was opened."))
    for command in "convert", "vocode":
        assert "torch>=2.10" in refused(command, path, "--out", tmp_path / command)
    for call in lambda: read_codes(path), lambda: Recognizer(str(tmp_path), "en-us"):
        with pytest.raises(InputError, match="torch>=2.10"):
            call()


@pytest.mark.parametrize("version", ["2.10.0", "2.10.0+cpu", "2.11.0.dev20260101+cu128", "10.0"])
def test_a_mended_torch_opens_files(tmp_path, monkeypatch, version):
    torch.save(torch.tensor([1, 2]), tmp_path / "a.pt")
    monkeypatch.setattr(torch, "__version__", version)
    assert read_codes(tmp_path / "a.pt").tolist() == [1, 2]


def test_a_mel_sounds_the_same_however_it_was_saved(cli, refused, tmp_path):
    (folder := tmp_path / "mels").mkdir()
    np.save(folder / "a.npy", MEL)
    np.save(folder / "b.npy", MEL)
    (folder / "b.npy").rename(folder / "b.mel")
    tensor = torch.from_numpy(MEL)
    torch.save(tensor[None], folder / "c.mel", _use_new_zipfile_serialization=False)  # MelGAN's.
    torch.save(tensor.double().requires_grad_(), folder / "d.PT")
    for name in "c.wav", "._c.mel":
        (folder / name).write_text("Not to be read.")
    words = "--out", tmp_path / "out", "--vocoder", FIXTURES / "melgan"
    assert cli("vocode", folder, *words).code == 0
    first, *others = (soundfile.read(tmp_path / "out" / f"{name}.wav")[0] for name in "abcd")
    assert len(first) == 12 * 256 and np.ptp(first) and all((x == first).all() for x in others)
    for held, cause in (tensor.T, "Transpose it"), ({"mel": tensor}, "holds no mel"):
        torch.save(held, tmp_path / "e.mel")
        assert cause in refused("vocode", tmp_path / "e.mel", *words)
