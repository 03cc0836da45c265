"""Turns a checkpoint into a bundle, and a bundle into a file that the original code loads."""

import json
from pathlib import Path

from jaxtts.bundle.arrays import Arrays
from jaxtts.bundle.bundle import Bundle, Training
from jaxtts.bundle.networks import load_network
from jaxtts.errors import InputError, some
from jaxtts.io.outputs import make_writable
from jaxtts.io.storage import replacing
from jaxtts.legacy import hifigan, melgan, toucan
from jaxtts.legacy.checkpoint import Checkpoint
from jaxtts.legacy.torch_file import write_torch_file
from jaxtts.version import VERSION

_VOCODERS = {"hifigan": hifigan, "melgan": melgan}


def convert(
    path: Path, config: Path | None = None, *, whole: bool = True
) -> tuple[Bundle, Training]:
    """Tells the model by its tensors. Without `whole`, what only training needs is not read."""
    file = Checkpoint(path)
    family = next((family for family in (toucan, melgan, hifigan) if family.recognises(file)), None)
    if family is None:
        contents = f"tensors such as {some(file.arrays, 3)}" if file.arrays else "no state dict"
        raise InputError(
            f"{path} is another model's checkpoint: it holds {contents}. "
            "Give one of IMS-Toucan's aligner, MelGAN or HiFi-GAN."
        )
    card, weights, training = family.read(file, config, whole)
    if whole:
        file.report_unused()
    origin = {"converted_from": path.name, "step": training.step, "jaxtts": VERSION}
    return Bundle(card, weights, origin, str(path)), training


def export(bundle: Bundle, out: Path, tts: Arrays | None = None) -> list[Path]:
    """Returns the files that it wrote. It replaces none: one may be somebody's only copy.

    `tts` is the TinyTTS that an aligner was trained with.
    """
    kind = bundle.card.kind
    bundle.check_kind("aligner", *_VOCODERS)
    load_network(bundle, kind)  # Checks the weights against the settings.
    if kind == "aligner":
        content = toucan.to_checkpoint(bundle, tts or {})
    else:
        content = _VOCODERS[kind].to_checkpoint(bundle)
    config, beside = None, out.with_name("config.json")
    if kind == "hifigan":
        config = json.dumps(hifigan.config_json(bundle), indent=1).encode()
        if beside == out or (beside.exists() and beside.read_bytes() != config):
            raise InputError(f"{beside} is needed for this model's settings. Choose another --out.")
    make_writable(out.parent)
    if out.exists():
        raise InputError(f"{out} exists already. Move it, or choose another --out.")
    write_torch_file(out, content)
    if config is None:
        return [out]
    with replacing(beside) as partial:
        partial.write_bytes(config)
    return [out, beside]
