"""Opens the models that commands are given, and converts and exports them."""

import logging
import shutil
import tempfile
from pathlib import Path

import numpy as np

from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.training import Training
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError, suggest
from jaxtts.outputs import claim_folder
from jaxtts.places import as_path
from jaxtts.storage import remove, replacing
from jaxtts.synthesis.vocoder import VOCODERS, Choice, check_vocoder
from jaxtts.text.numbers import is_english
from jaxtts.text.tokenizer import Tokenizer

_log = logging.getLogger(__name__)

_ENOUGH_TO_LEARN_SECONDS = 240  # For English. With less, the shipped aligner is the better.


def open_bundle(path: Path) -> Bundle:
    """The model in a bundle, a run, one of a run's checkpoints, or a PyTorch file."""
    if (path / "bundle.json").exists():
        return Bundle.load(path)
    from jaxtts.training.sources import open_model  # Slow to import, and seldom needed to speak.

    return open_model(path, whole=False).bundle


def open_vocoder(name: str) -> Choice:
    """What `--vocoder` names."""
    if name in VOCODERS:
        return name
    path = as_path(name)
    if not path.exists():
        raise InputError(
            f"There is no vocoder {name!r}, and no such file or folder. {suggest(name, VOCODERS)}"
        )
    bundle = open_bundle(path)
    check_vocoder(bundle)
    return bundle


def open_aligner(name: str | None, phones: str | None, tokenizer: Tokenizer) -> Bundle | None:
    """What `--model` or `--aligner` names."""
    from jaxtts.analysis.align import check_aligner
    from jaxtts.analysis.phone_table import with_phones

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


def aligner_for(data: PreparedData, deadline: float) -> Bundle:
    """For data that was given none: one learned from it, or the shipped one if that is better."""
    from jaxtts.analysis.align import faults_of
    from jaxtts.analysis.gaussian import at_usual_pace, learn_gaussians, short_clips

    seconds = sum(map(data.seconds, clips := short_clips(data)))
    if seconds >= _ENOUGH_TO_LEARN_SECONDS or not _suits_shipped_aligner(data.tokenizer):
        if clips and not at_usual_pace(data, clips):  # Even an English aligner can tell why.
            for name, fault in faults_of(data, clips[:1], Bundle.load(shipped.ALIGNER)).items():
                raise InputError(f"{name}: {fault}")
        return learn_gaussians(data, deadline)
    _log.info(
        "Using the shipped English aligner (default): to learn one needs %.0f minutes of speech, "
        "in clips of a sentence or two.",
        _ENOUGH_TO_LEARN_SECONDS / 60,
    )
    return Bundle.load(shipped.ALIGNER)


def check_shipped_aligner(tokenizer: Tokenizer) -> None:
    if not _suits_shipped_aligner(tokenizer):
        found = {"lexicon": "a lexicon's phones", "characters": "characters"}.get(tokenizer.kind)
        raise InputError(
            "The default aligner reads espeak-ng's phonemes for English, but this corpus is in "
            f"{found or tokenizer.language}. Name no aligner, and one is learned from it."
        )


def _suits_shipped_aligner(tokenizer: Tokenizer) -> bool:
    return tokenizer.kind == "espeak" and is_english(tokenizer.language)


def convert_checkpoint(path: Path, out: Path, phones: str | None, config: Path | None) -> str:
    """Writes the bundle, and returns a line on what it holds."""
    from jaxtts.analysis.phone_table import is_unsettled, with_phones
    from jaxtts.legacy.convert import convert

    bundle, training = convert(path, config)
    bundle = with_phones(bundle, phones)
    if (out / "bundle.json").exists() and not have_same_weights(Bundle.load(out), bundle):
        raise InputError(f"{out} holds another model. Choose another --out.")
    claim_folder(out, "bundle", filter(None, [path, config]))
    _save_into(out, bundle, training if training.step is not None or training.helpers else None)
    if is_unsettled(bundle):
        _log.warning(
            "%s does not say which of two phone tables it has. Each use will choose by the CTC "
            "loss on its corpus. To settle it now, convert with --phones and its release.",
            path,
        )
    step = f" at step {training.step}" if training.step is not None else ""
    extras = [*training.helpers, *(f"{name}'s moments" for name in training.moments)]
    kept = f"with {', '.join(extras)}" if extras else "alone"
    return f"{bundle.card.kind} for {bundle.audio.sample_rate} Hz{step}, {kept}"


def export_model(path: Path, out: Path) -> list[Path]:
    """Returns the files that it wrote."""
    from jaxtts.legacy.export import export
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
