"""Runs a trained model over chosen clips: figures and plots for each, or teacher-forced mels."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxtts.bundle.arrays import first_misfit, under
from jaxtts.bundle.weights import weights_of
from jaxtts.config import check_positive
from jaxtts.data.gta import GtaFolder
from jaxtts.data.prepared import SPLITS, PreparedClip, PreparedData
from jaxtts.errors import InputError, suggest
from jaxtts.outputs import claim_folder
from jaxtts.progress import track
from jaxtts.recipes.catalog import stored_settings
from jaxtts.recipes.recipe import Material, Recipe
from jaxtts.storage import replacing
from jaxtts.text.symbols import Symbols
from jaxtts.training import devices
from jaxtts.training.logs import save_media
from jaxtts.training.sources import Saved, open_model
from jaxtts.training.task import Task
from jaxtts.training.validation import Result, Validator, means

_BATCH_SIZE = 8


def choose_clips(
    data: PreparedData, split: str, ids: str | None, limit: int | None
) -> list[PreparedClip]:
    """The clips with these comma-separated `ids`, or else a split or `all`; the first `limit`."""
    if limit is not None:
        check_positive("--limit", limit)
    if split not in (*SPLITS, "all"):
        raise InputError(f"There is no split {split!r}. {suggest(split, [*SPLITS, 'all'])}")
    clips = data.clips if split == "all" else data.split(split)
    if ids is not None:
        known = {clip.id: clip for clip in data.clips}
        names = dict.fromkeys(name.strip() for name in ids.split(","))
        for name in names:
            if name not in known:
                raise InputError(f"{data.folder} has no clip {name!r}. See its data.json for ids.")
        clips = [known[name] for name in names]
    if not clips:
        raise InputError(f"{data.folder} has no {split} clips. Choose another --split.")
    return clips[:limit]


def evaluate_clips(
    recipe: Recipe, model: Path, data: PreparedData, clips: Sequence[PreparedClip], out: Path
) -> dict[str, float]:
    """Writes each clip's plots, and its figures in `clips.jsonl`. Returns the overall figures."""
    saved, settings = _open_run(recipe, model)
    task = recipe.task(settings, _material(saved, data, clips))
    claim_folder(out, "evaluation", [model, data.folder])
    terms, lines = [], []
    for result in _results(task, saved, "Evaluating"):
        terms.append(result.terms)
        lines.append(json.dumps({"id": result.id} | means([result.terms]), ensure_ascii=False))
        for name, item in (task.present(result.id, result.arrays) if task.present else {}).items():
            save_media(item, out / f"{result.id}-{name}")
    with replacing(out / "clips.jsonl") as partial:
        partial.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return means(terms)


def export_gta(
    recipe: Recipe, model: Path, data: PreparedData, clips: Sequence[PreparedClip], out: Path
) -> int:
    """Writes each clip's teacher-forced mel and the audio that matches it. Returns their number."""
    assert recipe.gta
    saved, settings = _open_run(recipe, model)
    task = recipe.task(settings, _material(saved, data, clips))
    predict, pair = recipe.gta(saved.bundle)
    claim_folder(out, "gta", [model, data.folder])
    folder = GtaFolder(out, settings.audio)
    folder.begin()
    for result in _results(dataclasses.replace(task, phases=[], predict=predict), saved, "Mels"):
        folder.write(result.id, *pair(result.arrays))
    return len(task.validation)


def _material(saved: Saved, data: PreparedData, clips: Sequence[PreparedClip]) -> Material:
    card = saved.bundle.card
    material = Material(data, card.symbols or Symbols.of([]), [], clips, card.speakers)
    _, clips = material.usable(
        lambda clip: saved.bundle.speaking_for(clip.speaker) is saved.bundle,
        "a speaker whom an earlier run trained, and this one did not",
    )
    return dataclasses.replace(material, validation=clips)


def _open_run(recipe: Recipe, model: Path) -> tuple[Saved, Any]:
    saved = open_model(model.parent if (model.parent / "run.json").exists() else model)
    if saved.run is None:
        raise InputError(f"{model} lacks the settings it was trained with. Give its run folder.")
    return saved, stored_settings(recipe, saved.run)


def _results(task: Task, saved: Saved, label: str) -> Iterator[Result]:
    weights = {name: under(f"weights/{name}/", saved.arrays) for name in task.networks}
    for name, network in task.networks.items():
        if misfit := first_misfit(weights[name], weights_of(network)):
            source = saved.bundle.source
            raise InputError(f"{source} does not fit this data: {misfit}. Give the run's own data.")
    results = Validator(task, task.validation, _BATCH_SIZE)(devices.replicate(weights), saved.step)
    return track(results, len(task.validation), label)
