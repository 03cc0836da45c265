"""Opens the models that commands are given, and converts and exports them."""

import dataclasses
import logging
import shutil
import tempfile
from pathlib import Path

import numpy as np

from jaxtts.bundle import shipped
from jaxtts.bundle.arrays import converted
from jaxtts.bundle.bundle import Bundle, Training
from jaxtts.config import flatten
from jaxtts.errors import InputError, suggest
from jaxtts.io.outputs import claim_folder
from jaxtts.io.paths import as_path
from jaxtts.io.storage import remove, replacing
from jaxtts.kinds import named_vocoders
from jaxtts.synthesis.vocoders.base import VocoderChoice
from jaxtts.text.tokenizer import Tokenizer

_log = logging.getLogger(__name__)


def open_bundle(path: Path) -> Bundle:
    """The model in a bundle, a run, one of a run's checkpoints, or a PyTorch file."""
    if (path / "bundle.json").exists():
        return Bundle.load(path)
    from jaxtts.training.sources import open_model  # Slow to import, and seldom needed to speak.

    return open_model(path, whole=False).bundle


def open_vocoder(name: str) -> VocoderChoice:
    """What `--vocoder` names."""
    if name in (names := named_vocoders()):
        return VocoderChoice.named(name)
    if not (path := as_path(name)).exists():
        raise InputError(
            f"There is no vocoder {name!r}, and no such file or folder. {suggest(name, names)}"
        )
    return VocoderChoice.trained(open_bundle(path))


def open_aligner(name: str | None, phones: str | None, tokenizer: Tokenizer) -> Bundle | None:
    """What `--model` or `--aligner` names."""
    from jaxtts.alignment.align import check_aligner, check_shipped_aligner
    from jaxtts.alignment.phone_table import with_phones

    if name is None:
        if phones:
            raise InputError(
                "--phones is for an aligner of IMS-Toucan's. Give one, or leave it out."
            )
        return None
    if name == "default":
        check_shipped_aligner(tokenizer)
    bundle = open_bundle(shipped.ALIGNER if name == "default" else as_path(name))
    check_aligner(bundle)
    return with_phones(bundle, phones)


def convert_checkpoint(path: Path, out: Path, phones: str | None, config: Path | None) -> str:
    """Writes the bundle, and returns a line on what it holds."""
    from jaxtts.alignment.phone_table import lacks_phone_table, with_phones
    from jaxtts.legacy.convert import convert

    bundle, training = convert(path, config)
    bundle = with_phones(bundle, phones)
    if (out / "bundle.json").exists() and not have_same_weights(Bundle.load(out), bundle):
        raise InputError(f"{out} holds another model. Choose another --out.")
    claim_folder(out, "bundle", filter(None, [path, config]))
    _save_into(out, bundle, training if training.step is not None or training.helpers else None)
    if lacks_phone_table(bundle):
        _log.warning(
            "%s does not say which of two phone tables it has. Each use will choose by the CTC "
            "loss on its corpus. To settle it now, convert with --phones and its release.",
            path,
        )
    step = f" at step {training.step}" if training.step is not None else ""
    extras = [*training.helpers, *(f"{name}'s moments" for name in training.moments)]
    kept = f"with {', '.join(extras)}" if extras else "alone"
    return f"{bundle.card.kind} for {bundle.audio.sample_rate} Hz{step}, {kept}"


def pack_model(path: Path, out: Path) -> None:
    bundle, training = packed(path)
    if (out / "bundle.json").exists():
        raise InputError(f"{out} holds a model, which would be lost. Choose another --out.")
    claim_folder(out, "bundle", [path])
    _save_into(out, bundle, training)


def packed(path: Path) -> tuple[Bundle, Training | None]:
    """A model in float16, with a run's other networks and without its moments."""
    from jaxtts.training.sources import open_model

    saved = open_model(path)
    helpers = {n: converted(saved.helper(n), np.float32, np.float16) for n in saved.helper_names}
    settings = flatten(saved.run.config) if saved.run else saved.training.settings
    sizes = {name: x for name, x in settings.items() if name.partition(".")[0] in helpers}
    return halved(saved.bundle), Training(None, sizes, helpers) if helpers else None


def halved(bundle: Bundle) -> Bundle:
    return dataclasses.replace(bundle, weights=converted(bundle.weights, np.float32, np.float16))


def export_model(path: Path, out: Path) -> list[Path]:
    """Returns the files that it wrote."""
    from jaxtts.legacy.convert import export
    from jaxtts.training.sources import open_model

    saved = open_model(path, whole=False)
    if saved.bundle.card.kind == "aligner" and not saved.run:  # Only its file has room for more.
        saved = open_model(path)
    return export(saved.bundle, out, saved.helper("tts"))


def have_same_weights(first: Bundle, second: Bundle) -> bool:
    return first.weights.keys() == second.weights.keys() and all(
        np.array_equal(array, second.weights[name]) for name, array in first.weights.items()
    )


def _save_into(folder: Path, bundle: Bundle, training: Training | None) -> None:
    """Leaves the folder itself alone: it may be the working one, or hold the user's own notes."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle.save(new := Path(scratch, "bundle"), training)
        for name in ("bundle.json", "training.json", "training.safetensors"):
            remove(folder / name)
        for file in sorted(new.iterdir(), reverse=True):  # The record comes last.
            with replacing(folder / file.name) as partial:
                shutil.move(file, partial)
