"""`jaxtts assemble`: a voice from models that were trained apart."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.outputs import claim_folder
from jaxtts.pipeline.models import have_same_weights, open_bundle, open_vocoder
from jaxtts.places import as_path
from jaxtts.synthesis.folder import PARTS, Parts
from jaxtts.training.run import Run


def assemble(models: Mapping[str, Path], vocoder: str | None, out: Path) -> None:
    """Makes a voice from bundles, runs or kept checkpoints, which are named by their part."""
    bundles: dict[str, Any] = {part: open_bundle(path) for part, path in models.items()}
    parts = Parts(**bundles).with_vocoder(open_vocoder(vocoder) if vocoder else None)
    generator = [as_path(parts.vocoder.source)] if isinstance(parts.vocoder, Bundle) else []
    claim_folder(out, "voice", [*models.values(), *generator])
    for part in (part for part in PARTS if (out / part).exists()):
        if not _may_replace(Bundle.load(out / part), getattr(parts, part)):
            raise InputError(
                f"{out} has another {part} model, which would be lost. Choose a new --out."
            )
    parts.save(out)


def _may_replace(old: Bundle, new: object) -> bool:
    """Only with itself, or with what its own run has made of it since. The shipped one is safe."""
    if have_same_weights(old, Bundle.load(shipped.PITCH)):
        return True
    if not isinstance(new, Bundle):
        return False
    source = as_path(new.source)
    run = None if source.is_file() else Run.find(source) or Run.find(source.parent)
    if run and old.card == new.card and old.origin.get("data") == run.data:
        step = old.origin.get("step")
        if any(start["step"] == step for start in run.starts[1:]):
            return True
    return have_same_weights(old, new)
