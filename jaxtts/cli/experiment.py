"""The `train` and `evaluate` commands of a recipe, for `jaxtts train` and for `experiments/`."""

import json
from collections.abc import Callable
from pathlib import Path

from jaxtts.bundle import shipped
from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path, path_or_none
from jaxtts.errors import InputError, counted
from jaxtts.pipeline.models import pack_model
from jaxtts.recipes.catalog import train_recipe
from jaxtts.recipes.inspection import choose_clips, evaluate_clips, export_gta, open_data
from jaxtts.recipes.recipe import Recipe


def train_command(recipe: Recipe) -> Callable[..., None]:
    def train(
        data: str,
        *,
        out: str,
        preset: str | None = None,
        init: str | None = None,
        continue_from: str | None = None,
        **settings: str,
    ) -> None:
        """Trains the model on prepared data. Run it again to resume.

        Args:
            data: The folder that `jaxtts prepare` made. For gpt, also a `path|text` list.
            out: The run folder to make. The model ends up in its `bundle` folder.
            preset: small (the default) or paper; for parallel, small, medium or large; for hifigan,
                also v1, v2 or v3.
            init: A bundle, run, checkpoint or PyTorch file whose weights to start from, or default
                for the shipped model.
            continue_from: The same, but it also takes the step and the moments.
            settings: Such as --steps, --minutes or --batch_size. See docs/training.md.
        """
        step = train_recipe(
            recipe,
            as_path(data),
            as_path(out),
            preset=preset,
            changes=settings,
            init=_shipped_model(recipe) if init == "default" else path_or_none(init),
            continue_from=path_or_none(continue_from),
            began=runner.BEGAN,
        )
        print(f"{as_path(out) / 'bundle'}: {recipe.name}, finished at step {step}")

    return train


def _shipped_model(recipe: Recipe) -> Path:
    if recipe.name not in shipped.BY_KIND:
        raise InputError(f"jaxtts ships no {recipe.name} model. Give --init a path.")
    return shipped.BY_KIND[recipe.name]


def evaluate_command(recipe: Recipe) -> Callable[..., None]:
    def evaluate(
        run: str,
        data: str,
        *,
        out: str,
        split: str = "validation",
        ids: str | None = None,
        limit: int | None = None,
    ) -> None:
        """Writes figures and plots for each clip, and prints the overall figures.

        Args:
            run: A run, RUN/checkpoints/STEP or RUN/checkpoints/best.
            data: The prepared data.
            out: The folder for the plots and for clips.jsonl.
            split: train, validation, test or all.
            ids: Clip ids with commas between them, in place of a split.
            limit: Only this many clips.
        """
        prepared = open_data(recipe, as_path(run), as_path(data))
        clips = choose_clips(prepared, split, ids, limit)
        print(json.dumps(evaluate_clips(recipe, as_path(run), prepared, clips, as_path(out))))

    return evaluate


def pack(run: str, *, out: str) -> None:
    """Writes a run's model at half the size, with the networks that --init needs to go on.

    Args:
        run: A run, RUN/checkpoints/STEP or RUN/checkpoints/best.
        out: The bundle folder to make.
    """
    pack_model(as_path(run), as_path(out))
    print(out)


def gta_command(recipe: Recipe) -> Callable[..., None]:
    def gta(
        run: str,
        data: str,
        *,
        out: str,
        split: str = "all",
        ids: str | None = None,
        limit: int | None = None,
    ) -> None:
        """Writes each clip's teacher-forced mel and its audio, to fine-tune a vocoder on.

        Args:
            run: A run, RUN/checkpoints/STEP or RUN/checkpoints/best.
            data: The prepared data.
            out: The folder for ID.npy, which is [mels, frames], and ID.wav.
            split: train, validation, test or all.
            ids: Clip ids with commas between them, in place of a split.
            limit: Only this many clips.
        """
        prepared = open_data(recipe, as_path(run), as_path(data))
        clips = choose_clips(prepared, split, ids, limit)
        count = export_gta(recipe, as_path(run), prepared, clips, as_path(out))
        print(f"{out}: {counted(count, 'mel')}")

    return gta
