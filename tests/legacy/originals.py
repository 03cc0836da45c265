"""Checkpoints as the original projects write them, made by the reference material's own script."""

import functools
import importlib.util
import json

import torch

from jaxtts.legacy import hifigan, melgan, toucan
from jaxtts.models import HifiGanConfig
from tests.support import shared

LAYOUTS = {
    "asr_model": toucan.ALIGNER,
    "tts_model": toucan.TINY_TTS,
    "model_g": melgan.GENERATOR,
    "model_d": melgan.DISCRIMINATOR,
    "generator": hifigan.generator_layout(HifiGanConfig()),  # V1's and V2's.
    **hifigan.DISCRIMINATORS,
}
SPELLINGS = [("legacy", "", True), ("parametrized", "module.", False), ("folded", "module.", True)]


@functools.cache
def maker():
    path = shared("reference/legacy/make_checkpoint.py")
    spec = importlib.util.spec_from_file_location("make_checkpoint", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def manifest(name):
    return json.loads(shared(f"reference/legacy/{name}.manifest.json").read_text())


def content(name, spelling="legacy", prefix=""):
    return maker().build_checkpoint(manifest(name), spelling, prefix)


def save(name, held, folder, as_zip=True):
    """Returns the file's path."""
    names = {"toucan_aligner": "aligner.pt", "hifigan_discriminators": "do_00005000"}
    path = folder / names.get(name, "melgan.pt" if name == "melgan" else "g_00005000")
    folder.mkdir(exist_ok=True)
    torch.save(held, path, _use_new_zipfile_serialization=as_zip)
    if config := manifest(name).get("config"):
        (folder / "config.json").write_text(json.dumps(config))
    return path


def checkpoint(name, folder, spelling="legacy", prefix="", as_zip=True):
    return save(name, content(name, spelling, prefix), folder, as_zip)


def in_their_order(arrays, part, their_names):
    ours = {entry.theirs: entry.ours for entry in LAYOUTS[part]}
    return [arrays[ours[name]] for name in their_names]
