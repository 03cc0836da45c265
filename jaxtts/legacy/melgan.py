"""The checkpoints of seungwonpark/melgan, from v0.3-alpha on."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from jaxtts.audio.spec import MELGAN
from jaxtts.bundle.arrays import Arrays
from jaxtts.bundle.bundle import Bundle, Card, Training
from jaxtts.config import parse
from jaxtts.errors import InputError
from jaxtts.io.textfile import FOR_NUMBERS, read_text
from jaxtts.legacy.checkpoint import Checkpoint, Entry, shapes_of, state_dict, weight_normed
from jaxtts.legacy.settings import Settings, their_audio
from jaxtts.models import MelGan, MelGanConfig, MelGanDiscriminator, MelGanDiscriminatorConfig
from jaxtts.models.gan import check_rates

_AUDIO = {
    "sample_rate": "audio.sampling_rate",
    "n_fft": "audio.filter_length",
    "hop_length": "audio.hop_length",
    "window_length": "audio.win_length",
    "n_mels": "audio.n_mel_channels",
    "fmin": "audio.mel_fmin",
    "fmax": "audio.mel_fmax",
}
_TRAINING = {
    "batch_size": "train.batch_size",
    "rep_discriminator": "train.rep_discriminator",
    "feature_weight": "model.feat_match",
    "segment": "audio.segment_length",
}
_CONFIG, _DISCRIMINATOR_CONFIG = MelGanConfig(), MelGanDiscriminatorConfig()  # The only sizes.


def _generator_layout() -> list[Entry]:
    layers = [("1", "input")]
    for stage in range(4):
        stack, ours = 3 * stage + 4, f"stages/{stage}"
        layers.append((f"{stack - 1}", f"{ours}/upsample"))
        for unit in range(3):
            layers.append((f"{stack}.blocks.{unit}.2", f"{ours}/dilated/{unit}"))
            layers.append((f"{stack}.blocks.{unit}.4", f"{ours}/mixers/{unit}"))
        layers += [(f"{stack}.shortcuts.{unit}", f"{ours}/shortcuts/{unit}") for unit in range(3)]
    layers.append(("16", "output"))
    return [entry for key, ours in layers for entry in weight_normed(f"generator.{key}", ours)]


def _discriminator_layout() -> list[Entry]:
    layers = {"0.1": "convs/0", **{f"{n}.0": f"convs/{n}" for n in range(1, 6)}, "6": "output"}
    layout = []
    for scale in range(3):
        for key, ours in layers.items():
            theirs = f"discriminators.{scale}.discriminator.{key}"
            layout += weight_normed(theirs, f"scales/{scale}/{ours}")
    return layout


GENERATOR, DISCRIMINATOR = _generator_layout(), _discriminator_layout()


def recognises(file: Checkpoint) -> bool:
    has_old_input = any(f".{key}".endswith(".generator.0.bias") for key in file.arrays)
    if has_old_input and any(".layers." in key for key in file.arrays):
        raise InputError(
            f"{file.path} is from MelGAN v0.1 or v0.2, which was another network. "
            "Give a checkpoint of v0.3 or later."
        )
    return file.find("model_g", GENERATOR) is not None


def read(file: Checkpoint, config: Path | None, whole: bool) -> tuple[Card, Arrays, Training]:
    settings = _settings(file, config)
    spec = settings.audio_spec(_AUDIO, MELGAN)
    with settings.blamed(_AUDIO):
        check_rates(_CONFIG.rates, spec)
    card = Card("melgan", dataclasses.asdict(_CONFIG), spec)
    shapes = shapes_of(lambda rngs: MelGan(_CONFIG, spec.n_mels, rngs=rngs))
    prefix = file.find("model_g", GENERATOR) or ""
    weights = file.weights(prefix, GENERATOR, shapes, "MelGAN's generator")
    if not whole:
        return card, weights, Training()

    helpers, moments = {}, file.moments("optim_g", "generator", GENERATOR, shapes)
    flags: dict[str, Any] = settings.optional(_TRAINING) | file.optimizer_settings("optim_g")
    if "segment" in flags:
        with settings.blamed(_TRAINING):
            samples = parse("segment_length", flags.pop("segment"), int)
        frames = samples // spec.hop_length + 2
        flags |= {"segment_frames": frames, "segment_cut": frames * spec.hop_length - samples}
    if (where := file.find("model_d", DISCRIMINATOR)) is not None:
        shapes = shapes_of(lambda rngs: MelGanDiscriminator(_DISCRIMINATOR_CONFIG, rngs=rngs))
        title = "MelGAN's discriminator"
        helpers["discriminator"] = file.weights(where, DISCRIMINATOR, shapes, title)
        moments |= file.moments("optim_d", "discriminator", DISCRIMINATOR, shapes)
        flags |= {f"discriminator.{k}": v for k, v in vars(_DISCRIMINATOR_CONFIG).items()}
    return card, weights, Training(file.count("step"), flags, helpers, moments)


def _settings(file: Checkpoint, config: Path | None) -> Settings:
    if config:
        return Settings.from_yaml(read_text(config, FOR_NUMBERS), str(config))
    if not isinstance(text := file.fields.get("hp_str"), str):
        raise InputError(
            f"{file.path} has no hp_str, so its audio settings are unknown. "
            "Convert it with --config and the YAML file that it was trained with."
        )
    return Settings.from_yaml(text, f"The hp_str in {file.path}")


def to_checkpoint(bundle: Bundle) -> dict[str, Any]:
    config, spec = bundle.config(MelGanConfig), bundle.audio
    if config.rates != _CONFIG.rates or config.width > _CONFIG.width:
        raise InputError(
            f"{bundle.source} has rates {config.rates} and width {config.width}, and the original "
            f"code only {_CONFIG.rates} and {_CONFIG.width}. Train it with those, or narrower."
        )
    names = {ours: theirs.removeprefix("audio.") for ours, theirs in _AUDIO.items()}
    audio = their_audio(spec, names, MELGAN, bundle.source)
    shapes = shapes_of(lambda rngs: MelGan(_CONFIG, spec.n_mels, rngs=rngs))
    return {
        "model_g": state_dict(_widen(dict(bundle.weights), shapes), GENERATOR),
        "hp_str": yaml.safe_dump({"audio": audio}),
        # The original names its output after this. A run here counts steps, and no epochs.
        "epoch": bundle.origin.get("step") or 0,
    }


def _widen(weights: Arrays, shapes: dict[str, tuple[int, ...]]) -> Arrays:
    """The same function at the original's width. The channels that are added stay at zero."""
    wide = {}
    for name, array in weights.items():
        padding = [(0, a - b) for a, b in zip(shapes[name], array.shape, strict=True)]
        wide[name] = np.pad(array, padding)
        if name.endswith("/direction"):
            wide[name][..., array.shape[-1] :] = 1  # It must have a length. Its gain is zero.
    return wide
