"""Runs a trained model over chosen clips: figures and plots for each, or teacher-forced mels."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxtts.bundle.arrays import first_mismatch, strip_prefix
from jaxtts.bundle.networks import get_weights
from jaxtts.config import check_positive
from jaxtts.data.prepared import SPLITS, PreparedClip, PreparedData
from jaxtts.data.vocoder_examples import GtaFolder
from jaxtts.errors import InputError, suggest
from jaxtts.io.outputs import check_folder
from jaxtts.io.paths import absolute, as_path
from jaxtts.io.results import Results
from jaxtts.io.storage import digest
from jaxtts.progress import track
from jaxtts.recipes.catalog import stored_settings
from jaxtts.recipes.recipe import Recipe, TrainingData
from jaxtts.text.symbols import Symbols
from jaxtts.training import devices
from jaxtts.training.logs import media_suffix, save_media
from jaxtts.training.sources import SavedModel, open_model
from jaxtts.training.task import Task
from jaxtts.training.validation import Result, Validator, mean_terms

_BATCH_SIZE = 8


def open_data(recipe: Recipe, model: Path, data: Path) -> PreparedData:
    """A list is read as the run read it. Prepared data needs no settings."""
    settings = _open_run(recipe, model)[1] if data.is_file() else recipe.presets["small"]
    return recipe.open(data, settings)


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
    task = recipe.task(settings, _dataset(saved, data, clips))
    terms, rows = [], {}
    with _results_folder(out, "evaluation", "clips.jsonl", saved, data) as results:
        for result in _run_model(task, saved, "Evaluating"):
            terms.append(result.terms)
            figures = {"id": result.id} | mean_terms([result.terms])
            rows[result.id] = [json.dumps(figures, ensure_ascii=False)]
            media = task.present(result.id, result.arrays) if task.present else {}
            for name, item in media.items():
                with results.writing(f"{result.id}-{name}{media_suffix(item)}") as path:
                    save_media(item, path.with_suffix(""))
        results.write_rows("clips.jsonl", rows, _row_id)
    return mean_terms(terms)


def export_gta(
    recipe: Recipe, model: Path, data: PreparedData, clips: Sequence[PreparedClip], out: Path
) -> int:
    """Writes each clip's teacher-forced mel and the audio that matches it. Returns their number."""
    assert recipe.gta
    saved, settings = _open_run(recipe, model)
    task = recipe.task(settings, _dataset(saved, data, clips))
    predict, mel_and_wave = recipe.gta(saved.bundle)
    folder = GtaFolder(out, settings.audio)
    with _results_folder(out, "gta", "gta.json", saved, data) as results:
        folder.begin()
        results.note("gta.json")
    task = dataclasses.replace(task, phases=[], predict=predict)
    for result in _run_model(task, saved, "Mels"):
        folder.write(result.id, *mel_and_wave(result.arrays))
    folder.finish(clip.id for clip in data.clips)
    return len(task.validation)


def _results_folder(
    out: Path, kind: str, name: str, saved: SavedModel, data: PreparedData
) -> Results:
    """The folder takes the results of one run on one set of data. `name` is its main file."""
    run = as_path(saved.bundle.source)
    check_folder(out, kind, [run, data.folder])
    paths = digest((str(absolute(run)), str(absolute(data.folder))))
    return Results(out, kind, {name: (paths, digest(saved.bundle.identity, data.identity))})


def _row_id(row: str) -> str:
    with contextlib.suppress(ValueError, KeyError, TypeError):  # It may have been edited.
        return str(json.loads(row)["id"])
    return row


def _dataset(saved: SavedModel, data: PreparedData, clips: Sequence[PreparedClip]) -> TrainingData:
    card = saved.bundle.card
    symbols = card.symbols or Symbols.of([])
    return TrainingData(data, symbols, [], clips, card.speakers, resumes=True).filter(
        lambda clip: saved.bundle.for_speaker(clip.speaker) is saved.bundle,
        "a speaker whom an earlier run trained, and this one did not",
    )


def _open_run(recipe: Recipe, model: Path) -> tuple[SavedModel, Any]:
    saved = open_model(model.parent if (model.parent / "run.json").exists() else model)
    if saved.run is None:
        raise InputError(f"{model} lacks the settings it was trained with. Give its run folder.")
    return saved, stored_settings(recipe, saved.run)


def _run_model(task: Task, saved: SavedModel, label: str) -> Iterator[Result]:
    weights = {name: strip_prefix(f"weights/{name}/", saved.arrays) for name in task.networks}
    for name, network in task.networks.items():
        if misfit := first_mismatch(weights[name], get_weights(network)):
            source = saved.bundle.source
            raise InputError(f"{source} does not fit this data: {misfit}. Give the run's own data.")
    results = Validator(task, task.validation, _BATCH_SIZE)(devices.replicate(weights), saved.step)
    return track(results, len(task.validation), label)
