"""`jaxtts assemble`: a voice from models that were trained apart."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.io.outputs import claim_folder
from jaxtts.io.paths import as_path
from jaxtts.io.textfile import AUTO
from jaxtts.pipeline.models import have_same_weights, open_bundle, open_vocoder
from jaxtts.synthesis.frontend import with_lexicon
from jaxtts.synthesis.voice_models import PARTS, VoiceModels
from jaxtts.training.run import Run


def assemble(
    models: Mapping[str, Path],
    vocoder: str | None,
    out: Path,
    lexicon: Path | None = None,
    encoding: str = AUTO,
) -> None:
    """Makes a voice from bundles, runs or kept checkpoints, which are named by their part."""
    bundles = {part: open_bundle(path) for part, path in models.items()}
    if lexicon:
        bundles["acoustic"] = _with_lexicon(bundles["acoustic"], lexicon, encoding)
    voice = VoiceModels(bundles).with_vocoder(open_vocoder(vocoder) if vocoder else None)
    generator = [as_path(voice.vocoder.bundle.source)] if voice.vocoder.bundle else []
    claim_folder(out, "voice", [*models.values(), *generator])
    new = {**voice.bundles, "vocoder": voice.vocoder.bundle}
    for part in (part for part in PARTS if (out / part).exists()):
        if not _may_replace(Bundle.load(out / part), new.get(part)):
            raise InputError(
                f"{out} has another {part} model, which would be lost. Choose a new --out."
            )
    voice.save(out)


def _with_lexicon(model: Bundle, lexicon: Path, encoding: str) -> Bundle:
    card = dataclasses.replace(model.card, tokenizer=with_lexicon(model, lexicon, encoding))
    kept = tuple(_with_lexicon(old, lexicon, encoding) for old in model.kept)
    return dataclasses.replace(model, card=card, kept=kept)


def _may_replace(old: Bundle, new: Bundle | None) -> bool:
    """Only with itself, or with what its own run has made of it since. A shipped one is safe."""
    if any(have_same_weights(old, Bundle.load(path)) for path in (shipped.PITCH, shipped.VOCODER)):
        return True
    if new is None:
        return False
    source = as_path(new.source)
    run = None if source.is_file() else Run.find(source) or Run.find(source.parent)
    if run and old.card == new.card and old.origin.get("data") == run.data:
        step = old.origin.get("step")
        if any(start["step"] == step for start in run.starts[1:]):
            return True
    return have_same_weights(old, new)
