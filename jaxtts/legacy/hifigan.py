"""The checkpoints of jik876/hifi-gan: `g_STEP` and `do_STEP`, with `config.json` beside them."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

from jaxtts.audio.spec import HIFIGAN, AudioSpec
from jaxtts.bundle.arrays import Arrays
from jaxtts.bundle.bundle import Bundle, Card, Training
from jaxtts.config import check_positive, check_sizes, from_dict, parse
from jaxtts.errors import InputError
from jaxtts.io.textfile import FOR_NUMBERS, read_text
from jaxtts.legacy.checkpoint import (
    Checkpoint,
    Entry,
    Shapes,
    shapes_of,
    spectrally_normed,
    state_dict,
    weight_normed,
)
from jaxtts.legacy.settings import Settings, their_audio
from jaxtts.models import HifiGan, HifiGanConfig, HifiGanDiscriminator, HifiGanDiscriminatorConfig
from jaxtts.models.gan import check_rates

_log = logging.getLogger(__name__)

_AUDIO = {
    "sample_rate": "sampling_rate",
    "n_fft": "n_fft",
    "hop_length": "hop_size",
    "window_length": "win_size",
    "n_mels": "num_mels",
    "fmin": "fmin",
    "fmax": "fmax",
}
_MODEL = {
    "width": "upsample_initial_channel",
    "rates": "upsample_rates",
    "upsample_kernels": "upsample_kernel_sizes",
    "block_kernels": "resblock_kernel_sizes",
    "block_dilations": "resblock_dilation_sizes",
    "paired": "resblock",
}
_TRAINING = {
    "batch_size": "batch_size",
    "epoch_decay": "lr_decay",
    "mel_fmax": "fmax_for_loss",
    "segment": "segment_size",
}
_MELS = 80  # The original's generator takes these, whatever its config.json says.
_DISCRIMINATOR_CONFIG = HifiGanDiscriminatorConfig()  # The original has no other sizes.
_FIRST_LAYERS = [*weight_normed("conv_pre", "input"), *weight_normed("ups.0", "stages/0/upsample")]


def generator_layout(config: HifiGanConfig) -> list[Entry]:
    stages, blocks = range(len(config.rates)), len(config.block_kernels)
    kinds = {"convs1": "dilated", "convs2": "plain"} if config.paired else {"convs": "dilated"}
    layers = [("conv_pre", "input"), *((f"ups.{n}", f"stages/{n}/upsample") for n in stages)]
    for stage in stages:
        for block, dilations in enumerate(config.block_dilations):
            theirs, ours = f"resblocks.{stage * blocks + block}", f"stages/{stage}/blocks/{block}"
            for key, name in kinds.items():
                convs = range(len(dilations))
                layers += [(f"{theirs}.{key}.{n}", f"{ours}/{name}/{n}") for n in convs]
    layers.append(("conv_post", "output"))
    return [entry for names in layers for entry in weight_normed(*names)]


def _discriminator_layout(kind: str, count: int, convs: int) -> list[Entry]:
    layers = {f"convs.{n}": f"convs/{n}" for n in range(convs)} | {"conv_post": "output"}
    layout = []
    for index in range(count):
        for key, ours in layers.items():
            names = f"discriminators.{index}.{key}", f"{kind}/{index}/{ours}"
            if (kind, index) == ("scales", 0):
                layout += spectrally_normed(*names)
            else:  # A period's kernels have a second spatial axis.
                layout += weight_normed(*names, ones=kind == "periods")
    return layout


# In the order of their optimiser.
DISCRIMINATORS = {
    "msd": _discriminator_layout("scales", 3, 7),
    "mpd": _discriminator_layout("periods", 5, 5),
}


def recognises(file: Checkpoint) -> bool:
    return file.find("generator", _FIRST_LAYERS) is not None or _has_discriminators(file)


def _has_discriminators(file: Checkpoint) -> bool:
    return file.find("mpd", DISCRIMINATORS["mpd"]) is not None


def read(file: Checkpoint, config: Path | None, whole: bool) -> tuple[Card, Arrays, Training]:
    """`file` may be either of the pair."""
    given = training_file = file
    if file.find("generator", _FIRST_LAYERS) is None:
        partner = _partner(file.path, "do_", "g_")
        if partner is None:
            raise InputError(
                f"{file.path} holds only HiFi-GAN's discriminators. Put its generator beside it, "
                "and name the two do_STEP and g_STEP."
            )
        file = Checkpoint(partner)
    settings = _settings(file.path, config)
    spec, model = settings.audio_spec(_AUDIO, HIFIGAN), settings.required(_MODEL)
    with settings.blamed(_AUDIO | _MODEL):
        model["paired"] = parse("resblock", model["paired"], int) == 1
        sizes = check_sizes(from_dict(HifiGanConfig, model))
        check_rates(sizes.rates, spec)
    card, layout = Card("hifigan", dataclasses.asdict(sizes), spec), generator_layout(sizes)
    shapes = shapes_of(lambda rngs: HifiGan(sizes, spec.n_mels, rngs=rngs))
    title = f"the HiFi-GAN in {settings.source}"
    weights = file.weights(file.find("generator", _FIRST_LAYERS) or "", layout, shapes, title)
    if not whole:
        return card, weights, Training()
    partner = _partner(file.path, "g_", "do_") if training_file is file else None
    try:
        if partner:
            _log.info("Reading %s too.", partner)
            training_file = Checkpoint(partner)
        training = _training(training_file, settings, spec, layout, shapes)
    except InputError as error:
        if partner and str(partner) in str(error):
            raise InputError(f"{error} Or move it away, to take the generator alone.") from None
        raise
    for other in {file, training_file} - {given}:
        other.report_unused()
    return card, weights, training


def _training(
    file: Checkpoint, settings: Settings, spec: AudioSpec, layout: list[Entry], shapes: Shapes
) -> Training:
    helpers, moments = {}, file.moments("optim_g", "generator", layout, shapes)
    step, epochs = file.count("steps"), file.count("epoch")
    flags: dict[str, Any] = settings.optional(_TRAINING) | file.optimizer_settings("optim_g")
    with settings.blamed(_TRAINING):
        if "segment" in flags:
            samples = parse("segment_size", flags.pop("segment"), int)
            flags["segment_frames"] = -(-samples // spec.hop_length)
        decay = parse("lr_decay", flags.get("epoch_decay", 0.999), float)
        check_positive("lr_decay", decay, limit=2)
    if step and "learning_rate" in flags:
        # The rate goes on from where it was, and falls as fast, whatever the new data's size.
        flags["epoch_steps"] = max(step // max(epochs or 1, 1), 1)
        flags["learning_rate"] /= decay ** (step // flags["epoch_steps"])
    if _has_discriminators(file):
        shapes = shapes_of(lambda rngs: HifiGanDiscriminator(_DISCRIMINATOR_CONFIG, rngs=rngs))
        weights: Arrays = {}
        for name, part in DISCRIMINATORS.items():
            prefix = file.find(name, part) or f"{name}."
            weights |= file.weights(prefix, part, shapes, f"HiFi-GAN's {name}")
        helpers["discriminator"] = weights
        both = [entry for part in DISCRIMINATORS.values() for entry in part]
        moments |= file.moments("optim_d", "discriminator", both, shapes)
        flags |= {f"discriminator.{k}": v for k, v in vars(_DISCRIMINATOR_CONFIG).items()}
    return Training(step, flags, helpers, moments)


def _partner(path: Path, prefix: str, other: str) -> Path | None:
    partner = path.with_name(other + path.name.removeprefix(prefix))
    return partner if path.name.startswith(prefix) and partner.exists() else None


def _settings(path: Path, config: Path | None) -> Settings:
    config = config or path.with_name("config.json")
    if not config.exists():
        raise InputError(
            f"{config} is missing, so the sizes and audio settings of {path} are unknown. "
            "Put the model's own there, or convert it with --config."
        )
    return Settings.from_json(read_text(config, FOR_NUMBERS), str(config))


def to_checkpoint(bundle: Bundle) -> dict[str, Any]:
    config = bundle.config(HifiGanConfig)
    return {"generator": state_dict(bundle.weights, generator_layout(config))}


def config_json(bundle: Bundle) -> dict[str, Any]:
    """All that the original code reads. What training alone needs has its published value."""
    config = bundle.config(HifiGanConfig)
    if set(map(len, config.block_dilations)) != {3 if config.paired else 2}:
        raise InputError(
            f"{bundle.source} has dilations {config.block_dilations}, and the original code three "
            "in a paired block, or two in a plain one. Train it with those."
        )
    if bundle.audio.n_mels != _MELS:
        raise InputError(
            f"{bundle.source} takes {bundle.audio.n_mels} mel bands, and the original code always "
            f"{_MELS}. Train it with --audio.n_mels {_MELS}."
        )
    model = vars(config) | {"paired": "1" if config.paired else "2"}
    return {
        **{theirs: model[ours] for ours, theirs in _MODEL.items()},
        **their_audio(bundle.audio, _AUDIO, HIFIGAN, bundle.source),
        **{"segment_size": 32 * bundle.audio.hop_length, "fmax_for_loss": None, "batch_size": 16},
        **{"learning_rate": 2e-4, "adam_b1": 0.8, "adam_b2": 0.99, "lr_decay": 0.999},
        **{"seed": 1234, "num_gpus": 0, "num_workers": 4},
    }
