"""Recognises a checkpoint by its contents, and turns it into a bundle."""

import logging
from pathlib import Path

from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.training import Training
from jaxtts.errors import InputError, some
from jaxtts.legacy import hifigan, melgan, toucan
from jaxtts.legacy.checkpoint import Checkpoint
from jaxtts.version import VERSION

_log = logging.getLogger(__name__)


def convert(
    path: Path, config: Path | None = None, *, whole: bool = True
) -> tuple[Bundle, Training]:
    """Without `whole`, what only training needs is not read."""
    file = Checkpoint(path)
    family = next((family for family in (toucan, melgan, hifigan) if family.recognises(file)), None)
    if family is None:
        held = f"tensors such as {some(file.arrays, 3)}" if file.arrays else "no state dict"
        raise InputError(
            f"{path} is another model's checkpoint: it holds {held}. "
            "Give one of IMS-Toucan's aligner, MelGAN or HiFi-GAN."
        )
    card, weights, training = family.read(file, config, whole)
    if whole:
        file.report_unused()
    origin = {"converted_from": path.name, "step": training.step, "jaxtts": VERSION}
    return Bundle(card, weights, origin, str(path)), training
