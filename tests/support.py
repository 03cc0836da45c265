"""What several test files use."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import soundfile

from jaxtts.synthesis.options import Controls, SynthesisOptions
from jaxtts.text.marked import SourceText
from jaxtts.training.checkpoints import Checkpoints

ROOT = Path(__file__).parent.parent

_COMMON = {"batch_size": 4, "buckets": 1, "warmup_steps": 0, "anneal": 0, "log_every": 1}
_VOCODER = (
    _COMMON
    | {"model.width": 8, "model.rates": "16,16", "segment_frames": 6, "segment_cut": 100}
    | {"discriminator.width": 8, "discriminator.scales": 1, "validation_frames": 20}
    | {"join_step": 4, "learning_rate": 2e-3}
)
# Every part of each model, at a size that compiles and runs quickly.
TINY = {
    "duration": _COMMON | {"model.encoder_width": 8},
    "tacotron": _COMMON
    | {f"model.{part}_width": 8 for part in ("encoder", "prenet", "decoder", "postnet")}
    | {"model.postnet_dropout": 0.2, "zero_silence": True},
    "parallel": _COMMON
    | {"model.width": 8, "model.prosody_width": 8, "window_frames": 400}
    | {f"model.{part}_blocks": 1 for part in ("encoder", "decoder", "prosody")},
    "dvae": _COMMON
    | {"model.width": 8, "model.code_width": 4, "model.codebook_size": 16, "window_frames": 400}
    | {"model.encoder_blocks": 1, "model.decoder_blocks": 1, "judge_width": 8},
    "gpt": _COMMON
    | {"model.width": 8, "model.heads": 2, "model.hidden": 8, "model.blocks": 1}
    | {"model.dropout": 0.1, "model.speaker_prefix": True},
    "pitch": _COMMON
    | {"model.width": 16, "model.dropout": 0.1, "model.encoder_blocks": 1}
    | {"model.prenet_layers": 1, "model.predictor_layers": 1, "learning_rate": 3e-3},
    "melgan": _VOCODER | {"discriminator.first_width": 4, "rep_discriminator": 2, "dither": True},
    "hifigan": _VOCODER
    | {"model.upsample_kernels": "32,32", "model.block_kernels": 3, "model.block_dilations": 2}
    | {"discriminator.periods": 3, "discriminator.spectra": False, "muon": False}
    | {"mel_weight": 45, "discriminator_rate": 1},
    "source-filter": _COMMON
    | {"model.width": 8, "model.blocks": 1, "model.points": 8, "segment_frames": 8}
    | {"discriminator.width": 8, "discriminator.layers": 2, "validation_frames": 20},
    "aligner": _COMMON
    | {"model.conv_layers": 2, "model.conv_width": 8, "model.lstm_width": 8, "tts.width": 8}
    | {"reconstruction_steps": 4},
}


def flags(settings, prefix=""):
    return [f"--{prefix}{name}={value}" for name, value in settings.items()]


def shared(relative):
    """A path in the reference material, which lies beside the checkout when it is there at all."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        _lacks(f"the reference material ../shared/{relative}")
    return path


def program(name):
    return shutil.which(name) or _lacks(f"the program {name}")


def _lacks(thing):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {thing}")


def vectors(name):
    return np.load(shared(f"reference/{name}.npz"))


def metrics(run, key):
    rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return {row["step"]: row[key] for row in rows if key in row}


def assert_same_checkpoint(found, wanted, step):
    """Bit for bit: the weights, the moments and the guard."""
    found, wanted = (Checkpoints(run).restore(step) for run in (found, wanted))
    assert {k: x.tobytes() for k, x in found.items()} == {k: x.tobytes() for k, x in wanted.items()}


def synthesizer_of(voice):
    return voice.synthesizer_for(SynthesisOptions())[0]


def mel_of(voice, sentence, speaker=0):
    tokens = voice._models.acoustic.tokenizer(sentence).tokens
    return (
        synthesizer_of(voice)
        .acoustic(tokens, Controls.uniform(len(tokens))._replace(speaker=speaker))
        .mel
    )


def script_of(voice, text, **options):
    return list(voice.phrases(SourceText(text), SynthesisOptions(**options)))


def python(*arguments, check=True, **environment):
    """Runs Python in a process of its own."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )
    assert not check or done.returncode == 0, done.stderr
    return done


@contextlib.contextmanager
def compiling_quickly():
    """As the quick tests always do, for a slow test whose time goes to compiling."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    try:
        yield
    finally:
        jax.config.update("jax_disable_most_optimizations", before)


def buzz(seconds=1.0, rate=22050, pitch=150.0, silence=0.0):
    """A sound that passes for speech, with `silence` seconds of faint noise on each side."""
    time = np.arange(round(seconds * rate)) / rate
    wave = sum(np.sin(2 * np.pi * pitch * n * time) / n for n in range(1, 12)) * 0.2
    wave = np.pad(wave * (0.7 + 0.3 * np.sin(20 * time)), round(silence * rate))
    return (wave + np.random.RandomState(0).normal(0, 1e-4, len(wave))).astype(np.float32)


def write_corpus(folder, texts, **sound):
    """A corpus in the layout of LJ Speech, from texts by id."""
    (folder / "wavs").mkdir(parents=True, exist_ok=True)
    for name in texts:
        soundfile.write(folder / "wavs" / f"{name}.wav", buzz(**sound), sound.get("rate", 22050))
    rows = "".join(f"{name}|{text}\n" for name, text in texts.items())
    (folder / "metadata.csv").write_text(rows, encoding="utf-8")
    return folder
