"""Files as people really have them, and the way back."""

import argparse
import collections
import gzip
import json
import os
import pickle
import shutil
import sys
import zipfile

import numpy as np
import pytest
import torch

from jaxtts.bundle.bundle import Bundle
from jaxtts.legacy.convert import convert
from jaxtts.recipes.catalog import configure, find_recipe
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.vocoders.gan import GanVocoder
from tests.legacy.originals import content, save, tiny_generator
from tests.support import ROOT, python, shared

FIXTURES = ROOT / "tests" / "fixtures" / "v2"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    tiny_generator(folder / "g_00000001")
    return folder


@pytest.fixture
def small(exported, tmp_path):
    """A small HiFi-GAN's file, and its state dict."""
    path = shutil.copytree(exported, tmp_path / "model") / "g_00000001"
    return path, torch.load(path, weights_only=True)["generator"]


def same_weights(first, second):
    return first.keys() == second.keys() and all((first[k] == second[k]).all() for k in first)


def is_the_fixture(path, **options):
    return same_weights(
        convert(path, **options)[0].weights, Bundle.load(FIXTURES / "hifigan").weights
    )


def test_a_bad_partner_is_named_and_the_generator_converts_without_it(small, refused, tmp_path):
    path, _ = small
    partner = path.with_name("do_00000001")
    partner.write_bytes(path.read_bytes()[:2000])
    line = refused("convert", path, "--out", tmp_path / "bundle")
    assert str(partner) in line and line.endswith("move it away, to take the generator alone.")
    assert is_the_fixture(path, whole=False)


class Options(dict):
    pass


class Trap:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("as_zip", [True, False])
@pytest.mark.parametrize(
    "wrapped",
    [
        lambda state: state,
        lambda state: {"state_dict": {f"generator.module.{k}": x for k, x in state.items()}},
        lambda state: {"model": {"_orig_mod": state}, "epoch": 3},
        lambda state: {"generator": state, "ema": {k: 0 * x for k, x in state.items()}},
        lambda state: {"generator": {k: torch.nn.Parameter(x.double()) for k, x in state.items()}},
        lambda state: {
            "generator": dict(sorted(state.items())),
            "extras": [argparse.Namespace(a=1), np.float64(1), np.ones(2), Options(a=1, b=2)],
            "more": collections.defaultdict(list, a=[1]),
        },
    ],
)
def test_nesting_prefixes_and_python_objects_change_nothing(small, wrapped, as_zip):
    path, state = small
    torch.save(wrapped(state), path, _use_new_zipfile_serialization=as_zip)
    assert is_the_fixture(path)


@pytest.mark.parametrize("as_zip", [True, False])
def test_tensors_saved_on_a_gpu(small, monkeypatch, as_zip):
    path, state = small
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:3")
    torch.save({"generator": state}, path, _use_new_zipfile_serialization=as_zip)
    assert b"cuda:3" in path.read_bytes() and is_the_fixture(path)


def test_no_code_in_a_file_is_run(small, refused, tmp_path, caplog):
    (path, state), made = small, tmp_path / "made"
    torch.save({"generator": state, "a": Trap(shutil.copy, str(path), str(made))}, path)
    assert is_the_fixture(path) and "unrun: shutil.copy" in caplog.text
    torch.save({"generator": state, "a": Trap(os.mkdir, str(made))}, path)
    assert "mkdir, which was not done" in refused("convert", path, "--out", tmp_path / "b")
    assert not made.exists()


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("g_00000001", "weights")


def flipped(path, state):
    torch.save({"generator": state}, path)
    whole = path.read_bytes()
    path.write_bytes(whole.replace(state["conv_pre.bias"].numpy().tobytes()[:8], bytes(8)))


def cut(as_zip, share):
    def spoil(path, state):
        torch.save({"generator": state}, path, _use_new_zipfile_serialization=as_zip)
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])

    return spoil


def holding(text):
    return lambda path, _: path.write_bytes(text)


def with_keys(**changes):
    def spoil(path, state):
        state = state | {key.replace("__", "."): value for key, value in changes.items()}
        torch.save({"generator": {k: x for k, x in state.items() if x is not None}}, path)

    return spoil


def with_config(**changes):
    def spoil(path, _):
        config = json.loads((path.parent / "config.json").read_text()) | changes
        kept = {name: value for name, value in config.items() if value != "gone"}
        (path.parent / "config.json").write_text(json.dumps(kept))

    return spoil


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        *[(cut(as_zip, share), "cut short") for as_zip in (True, False) for share in (0.1, 0.999)],
        (flipped, "fails its checksum"),
        (holding(b""), "is empty"),
        (holding(b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n"), "Git LFS pointer"),
        (holding(b"\n<!DOCTYPE html><html>"), "web page"),
        (holding(gzip.compress(b"weights")), "an archive"),
        (holding(pickle.dumps({"a": 1})), "torch.save did not write"),
        (holding(b"hello"), "not a PyTorch checkpoint"),
        (lambda path, _: zipped(path), "zip archive"),
        (lambda path, _: path.unlink(), "does not exist"),
        (lambda path, _: torch.save(torch.nn.LSTM(2, 2).state_dict(), path), "another model's"),
        (lambda path, _: torch.save(torch.nn.Linear(2, 2), path), "no state dict"),
        (lambda path, state: torch.save(state, path, pickle_protocol=4), "cannot be read safely"),
        (lambda path, state: torch.save({"a": state, "b": state}, path), "several such networks"),
        (with_keys(conv_post__weight_g=None), "lacks generator.conv_post.weight_g"),
        (with_keys(conv_pre__bias=None), "lacks generator.conv_pre.bias"),
        (with_keys(conv_post__bias=torch.ones(2)), "conv_post.bias has shape [2], not [1]"),
        (with_keys(conv_post__bias=torch.tensor([np.nan])), "conv_post.bias is not finite"),
        (with_keys(speaker__weight=torch.ones(2)), "lacks: generator.speaker.weight"),
        (lambda path, _: (path.parent / "config.json").unlink(), "config.json is missing"),
        (lambda path, _: (path.parent / "config.json").write_text("{\n,"), "line 2: not a JSON"),
        (with_config(sampling_rate="gone"), "config.json lacks sampling_rate"),
        (with_config(sampling_rate="fast"), "config.json: sampling_rate is 'fast'"),
        (with_config(hop_size=128), "make 256 samples a frame, but the hop is 128"),
        (with_config(upsample_initial_channel=64), "conv_pre.bias has shape [4], not [64]"),
    ],
)
def test_a_bad_file_gets_one_line(small, refused, tmp_path, spoil, words):
    spoil(*small)
    line = refused("convert", small[0], "--out", tmp_path / "b")
    assert words in line and str(small[0].parent) in line and not (tmp_path / "b").exists()


def test_the_config_gives_the_audio_settings(small, tmp_path):
    path = small[0]
    with_config(sampling_rate=24000, win_size=800, fmax=None)(*small)
    config = tmp_path / "elsewhere.json"
    config.write_text((path.parent / "config.json").read_text(), "utf-16")
    (path.parent / "config.json").unlink()
    spec = convert(path, config)[0].audio
    assert (spec.sample_rate, spec.window_length, spec.fmax) == (24000, 800, 12000)


def test_melgans_settings_and_early_releases(refused, tmp_path):
    held = content("melgan")
    del held["model_d"]
    text = (
        held.pop("hp_str")
        .replace("22050", "16000")
        .replace("rep_discriminator: 1", "rep_discriminator: 3")
    )
    path = save("melgan", held, tmp_path)
    assert "no hp_str" in refused("convert", path, "--out", tmp_path / "b")
    (tmp_path / "a.yaml").write_text(text)
    bundle, training = convert(path, tmp_path / "a.yaml")
    assert (bundle.audio.sample_rate, training.step) == (16000, 20_000)
    wanted = {"rep_discriminator": 3, "segment_frames": 64, "segment_cut": 384, "beta1": 0.5}
    assert wanted.items() <= training.settings.items()
    (tmp_path / "a.yaml").write_text(text.replace("ator: 3", 'ator: "3"'))
    quoted = convert(path, tmp_path / "a.yaml")[1].settings
    assert configure(find_recipe("melgan"), "paper", quoted).rep_discriminator == 3
    (tmp_path / "a.yaml").write_text("audio:\n\thop_length: 256")
    words = "convert", path, "--out", tmp_path / "b", "--config", tmp_path / "a.yaml"
    assert "a.yaml, line 2: not YAML" in refused(*words)
    old = dict.fromkeys(["generator.0.bias", "generator.3.layers.0.1.bias"], torch.ones(1))
    torch.save({"model_g": old}, path)
    assert "v0.1 or v0.2" in refused("convert", path, "--out", tmp_path / "b")


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("toucan_aligner", "asr_model"),
        ("melgan", "model_g"),
        ("hifigan_v2", "generator"),
        ("hifigan_v3", "generator"),
    ],
)
def test_convert_export_and_convert_again_gives_identical_weights(cli, tmp_path, name, part):
    held = {key: value for key, value in content(name).items() if key != "model_d"}
    original, back = save(name, held, tmp_path), tmp_path / "back" / "model.pt"
    phones = ["--phones=v2.3"] * (part == "asr_model")
    assert cli("convert", original, "--out", tmp_path / "first", *phones).code == 0
    assert cli("export", tmp_path / "first", "--out", back).code == 0
    assert cli("convert", back, "--out", tmp_path / "second").code == 0
    assert Bundle.load(tmp_path / "first").identity == Bundle.load(tmp_path / "second").identity
    wanted, returned = (torch.load(path, weights_only=True)[part] for path in (original, back))
    assert list(returned) == list(wanted)
    for key, tensor in wanted.items():
        assert (returned[key].shape, returned[key].dtype) == (tensor.shape, tensor.dtype)
        assert key.endswith("num_batches_tracked") or torch.equal(returned[key], tensor)


def test_a_narrow_melgan_is_exported_at_the_originals_width(cli, tmp_path):
    assert cli("export", FIXTURES / "melgan", "--out", tmp_path / "wide.pt").code == 0
    narrow, wide = Bundle.load(FIXTURES / "melgan"), convert(tmp_path / "wide.pt")[0]
    assert (narrow.card.model["width"], wide.card.model["width"]) == (16, 512)
    mel = np.load(FIXTURES / "gta" / "a.npy").T  # The narrow one made `melgan.npy` of it.
    wave = np.concatenate(list(GanVocoder(wide.audio, wide)([AcousticOutput(mel)])))
    np.testing.assert_allclose(wave, np.load(FIXTURES / "melgan.npy"), atol=1e-5)


def test_export_refuses_what_the_original_cannot_load_and_replaces_nothing(
    small, refused, tmp_path
):
    def line(model, out=tmp_path / "new.pt"):
        return refused("export", FIXTURES / model, "--out", out)

    assert "conv_width is 4 against 512" in line("../v1/ctc")
    assert "of kind pitch" in line("pitch")
    assert "exists already" in line("hifigan", small[0])
    with_config(seed=1)(*small)
    assert "config.json is needed" in line("hifigan", small[0].with_name("other"))


def test_convert_replaces_only_its_own_files(small, cli, refused, tmp_path, monkeypatch):
    (tmp_path / "b").mkdir()
    monkeypatch.chdir(tmp_path / "b")
    assert cli("convert", small[0], "--out", ".").code == 0
    for name in ("notes.txt", "training.json"):
        (tmp_path / "b" / name).write_text("earlier")
    assert cli("convert", small[0], "--out", ".").code == 0
    assert sorted(path.name for path in (tmp_path / "b").iterdir()) == [
        ".jaxtts",
        "bundle.json",
        "notes.txt",
        "weights.safetensors",
    ]
    trained = shutil.copytree(FIXTURES / "melgan", tmp_path / "trained")
    assert "holds another model" in refused("convert", small[0], "--out", trained)
    assert "holds the input" in refused("convert", small[0], "--out", small[0].parent)


def test_only_the_file_needs_torch(small, refused, tmp_path, monkeypatch):
    script = "import sys; sys.modules['torch'] = None; from jaxtts.cli.main import main; main()"
    python("-c", script, "say", "Hi.", "-o", tmp_path / "a.wav", "--vocoder", FIXTURES / "hifigan")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install torch" in refused("convert", small[0], "--out", tmp_path / "b")


def test_a_really_trained_generator_converts(cli, tmp_path):
    done = cli("convert", shared("checkpoints/hifigan_lj_v2/generator_v2"), "-o", tmp_path / "b")
    assert (done.out, done.err) == (f"{tmp_path / 'b'}: hifigan for 22050 Hz, alone\n", "")
    assert not (tmp_path / "b" / "training.json").exists()
