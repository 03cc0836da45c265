"""Configures a recipe, and trains it on prepared data. `kinds.py` lists the recipes."""

import dataclasses
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from jaxtts.alignment.phone_table import infer_phone_table, lacks_phone_table, with_phones
from jaxtts.alignment.suspects import find_suspects
from jaxtts.config import flatten, from_dict, override, parse
from jaxtts.data.annotations import Alignments, Suspects, left_out
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError, counted, some, suggest
from jaxtts.io.records import reporting_damage
from jaxtts.kinds import KINDS, imported, kinds_with
from jaxtts.recipes.recipe import Recipe, TrainingData
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import TextWarnings
from jaxtts.training import devices, hosts
from jaxtts.training.loop import run_task
from jaxtts.training.run import Run
from jaxtts.training.sources import SavedModel, open_model
from jaxtts.training.start import open_initial_model
from jaxtts.training.task import TrainConfig

_log = logging.getLogger(__name__)

_STAND_IN_VALIDATION_CLIPS = 4
_HOST_FLAGS = {"coordinator": str | None, "processes": int | None, "process": int | None}


def find_recipe(name: str) -> Recipe:
    if name not in (names := kinds_with("recipe")):
        raise InputError(f"There is no experiment {name!r}. {suggest(name, sorted(names))}")
    return imported(KINDS[name].recipe)


def all_recipes() -> dict[str, Recipe]:
    return {name: find_recipe(name) for name in sorted(kinds_with("recipe"))}


def stored_settings(recipe: Recipe, run: Run) -> Any:
    if run.card["kind"] != recipe.name and not recipe.is_custom:
        raise InputError(
            f"{run.folder} is a run of {run.card['kind']}, not of {recipe.name}. "
            "Name another folder."
        )
    if unknown := flatten(run.config).keys() - flatten(recipe.presets["small"]).keys():
        raise InputError(
            f"{run.folder} has settings that {recipe.name} lacks: {some(sorted(unknown), 4)}. "
            "Use the script that trained it, or start a new run from it with --init."
        )
    with reporting_damage(run.folder / "run.json", "Put the setting right.", "config"):
        return from_dict(type(recipe.presets["small"]), recipe.upgrade(run.config))


def configure(
    recipe: Recipe, preset: str | None, changes: Mapping[str, Any], earlier: Run | None = None
) -> TrainConfig:
    """A preset with changes. With none named, an `earlier` run's settings, or else `small`."""
    if preset is not None and preset not in recipe.presets:
        raise InputError(f"There is no preset {preset!r}. {suggest(preset, recipe.presets)}")
    base = recipe.presets[preset or "small"]
    if earlier:
        stored = stored_settings(recipe, earlier)  # It refuses another experiment's run.
        base = base if preset else dataclasses.replace(stored, profile=False)
    if changes.keys() & {"steps", "minutes"}:  # The one that is given replaces both.
        changes = {"steps": None, "minutes": None, **changes}
    settings = override(base, changes)
    if (preset or not earlier) and not recipe.is_custom:  # A user's own settings stand.
        settings = _fitted_to_devices(settings, changes)
    devices.check_batch_size(settings.batch_size, settings.accumulate)
    return settings


def _fitted_to_devices(settings: TrainConfig, given: Mapping[str, Any]) -> TrainConfig:
    """A preset is written for one device. Several share its batch, and so need fewer parts."""
    rows, parts, count = settings.batch_size, settings.accumulate, jax.device_count()
    if "batch_size" not in given:
        rows = devices.whole_rows(rows)
    if "accumulate" not in given:
        parts = math.gcd(-(-parts // count), max(rows // count, 1))
    return dataclasses.replace(settings, batch_size=rows, accumulate=parts)


def train_recipe(
    recipe: Recipe,
    data: Path,
    out: Path,
    *,
    preset: str | None,
    changes: Mapping[str, Any],
    init: Path | None = None,
    continue_from: Path | None = None,
    began: float,
) -> int:
    """Trains or resumes, and returns the last step. Minutes count from `began`."""
    changes = dict(changes)  # These three differ from process to process, so they are no settings.
    hosts.join(*(parse(f"--{n}", changes.pop(n, None), kind) for n, kind in _HOST_FLAGS.items()))
    saved, earlier = open_initial_model(out, init, continue_from), Run.find(out)
    if saved:
        saved = _check_start(saved, recipe, data, changes.get("model.phones"))
    origin, source = saved, init or continue_from
    if not saved and preset and source and source.exists():
        origin = open_model(source)  # On a resume, the preset would undo a converted model's sizes.
    if origin and origin.bundle.is_converted:
        inherited = _inherited_settings(origin, recipe)
        if continue_from:
            inherited |= origin.training.settings
            preset = preset or "paper"
        if earlier and not saved:
            inherited = {k: v for k, v in flatten(earlier.config).items() if k in inherited}
        changes = inherited | changes
    elif saved and not earlier:
        if saved.run and continue_from:
            earlier = saved.run
        elif preset is None:
            known = flatten(recipe.presets["small"])  # If they differ, the loop says how.
            inherited = _inherited_settings(saved, recipe)
            changes = {k: v for k, v in inherited.items() if k in known} | changes
    settings = configure(recipe, preset, changes, earlier)
    card: Mapping[str, Any] = earlier.card if earlier else {}
    if saved:
        card = saved.bundle.card.to_json()
    with hosts.main_process_first():  # A recipe may add labels to the data.
        prepared = recipe.open(data, settings)
        if recipe.needs_text:
            prepared.check_has_text()
        suspects = [] if settings.keep_suspects else _suspects(recipe, prepared, Run.find(out))
        symbols, speakers = card.get("symbols") or (), card.get("speakers", ())
        dataset = make_training_data(prepared, symbols, speakers, suspects)
        dataset = dataclasses.replace(dataset, resumes=bool(card) and not saved)
        noted = None if settings.keep_suspects else suspects
        tasks = [dataclasses.replace(recipe.task(settings, dataset), _suspects=noted)]
    # The loop gets the only reference, so that it can let go of the first weights.
    return run_task(tasks.pop(), settings, out, saved, continue_from is not None, began)


def _suspects(recipe: Recipe, data: PreparedData, resumed: Run | None) -> list[str]:
    """The clips to leave out. A run keeps its own list, and writes none into the data."""
    if resumed and resumed.suspects is not None:
        return resumed.suspects
    reads_text = recipe.needs_text or recipe.is_custom
    has_phones = all(clip.utterance.phones for clip in data.clips)
    if reads_text and has_phones and not (resumed or Suspects.find(data)):  # As with TextGrids.
        return find_suspects(data, None, Alignments.find(data))
    return sorted(left_out(data))


def _check_start(saved: SavedModel, recipe: Recipe, data: Path, phones: str | None) -> SavedModel:
    """Refuses a model of another kind, and chooses a Toucan aligner's phone table."""
    if recipe.is_custom:
        return saved
    saved.bundle.check_kind(recipe.name)
    if not lacks_phone_table(saved.bundle):
        return saved
    bundle = infer_phone_table(
        with_phones(saved.bundle, phones), PreparedData(data), "--model.phones"
    )
    return dataclasses.replace(saved, bundle=bundle)


def _inherited_settings(saved: SavedModel, recipe: Recipe) -> dict[str, Any]:
    """The settings that a run must share with the networks whose weights it starts from."""
    shape = recipe.inherited_settings(saved.bundle)
    others = flatten(saved.run.config) if saved.run else saved.training.settings
    return shape | {k: v for k, v in others.items() if k.startswith(("discriminator.", "tts."))}


def make_training_data(
    data: PreparedData,
    known: Sequence[str] = (),
    speakers: Sequence[str] = (),
    suspects: Iterable[str] = (),
) -> TrainingData:
    """The data's splits, and its training symbols after those that are `known` already."""
    suspects = set(suspects)
    training, validation = (
        [clip for clip in data.split(name) if clip.id not in suspects]
        for name in ("train", "validation")
    )
    if suspects and not training:
        raise InputError(
            f"No training clip of {data.folder} seems to say its text. Check that each line names "
            "its own file and that the language is right, or add --keep_suspects."
        )
    if suspects:
        count = counted(len(suspects), "suspect")
        _log.info("Leaving out %s: %s.", count, some(sorted(suspects), 3))
    if not validation:
        _log.warning("No clip is in the validation split. Validating on training clips.")
        validation = training[:_STAND_IN_VALIDATION_CLIPS]
    symbols = Symbols.of((token for clip in training for token in clip.utterance.tokens), known)
    held_out = (token for clip in validation for token in clip.utterance.tokens)
    TextWarnings(stand_ins=symbols.stand_ins(held_out)).report()
    return TrainingData(data, symbols, training, validation, tuple(speakers))
