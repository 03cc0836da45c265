"""Checkpoints as the original projects write them, made by the reference material's own script."""

import copy
import dataclasses
import functools
import importlib.util
import json

import torch

from jaxtts.bundle.bundle import Bundle
from jaxtts.legacy import hifigan, melgan, toucan
from jaxtts.legacy.convert import export
from jaxtts.models import HifiGanConfig
from tests.support import ROOT, shared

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


@functools.lru_cache(4)
def _drawn(name):
    return maker().build_checkpoint(manifest(name))


def content(name, spelling="legacy", prefix=""):
    held = copy.deepcopy(_drawn(name))
    parts = manifest(name)["state_dicts"]
    return held | {part: maker().respell(held[part], spelling, prefix) for part in parts}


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


def tiny_generator(path, **audio):
    """The stored HiFi-GAN as the original's file, with these changes to its audio settings."""
    bundle = Bundle.load(ROOT / "tests" / "fixtures" / "v2" / "hifigan")
    card = dataclasses.replace(bundle.card, audio=dataclasses.replace(bundle.audio, **audio))
    return export(dataclasses.replace(bundle, card=card), path)[0]


def in_their_order(arrays, part, their_names):
    ours = {entry.theirs: entry.ours for entry in LAYOUTS[part]}
    return [arrays[ours[name]] for name in their_names]
