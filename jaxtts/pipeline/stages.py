"""Trains a voice's models, one stage after another, within the minutes."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.config import differences, flatten
from jaxtts.corpus.clips import ONLY_SPEAKER
from jaxtts.corpus.layouts import corpus_name
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError
from jaxtts.pipeline.clock import Clock
from jaxtts.pipeline.request import Request
from jaxtts.recipes.catalog import configure, find_recipe, train_recipe
from jaxtts.recipes.recipe import Stage
from jaxtts.recipes.speakers import SpeakerSettings
from jaxtts.training.run import Run

_LEAST_EXTRA_SECONDS = 30.0  # Going on raises the learning rate, and it needs time to fall again.
_SECONDS_A_BUCKET = 120.0  # Each bucket is compiled, so a short run is better off with few.


def check_stages(stages: Sequence[Stage], request: Request) -> None:
    """Refuses wrong settings, and new ones for a model that the last has begun to learn from."""
    for stage in stages:
        settings, run = request.settings(stage), request.run(stage)
        if run and stage.feeds_last and request.run(stages[-1]):
            changed = differences(run.config, settings)
            for name in changed.keys() & request.changes_for(stage).keys() - {"seed"}:
                raise InputError(
                    f"{stages[-1].name} has begun to learn from {run.folder}, so that stays as it "
                    f"is, but {changed[name]}. Leave out --{stage.name}.{name}, "
                    "or choose a new --out."
                )


class VoiceTrainer:
    """A stage's `prepare` sees this as its `VoiceContext`."""

    def __init__(
        self, stages: Sequence[Stage], request: Request, data: PreparedData, clock: Clock
    ) -> None:
        self._stages, self.data, self._request, self._clock = stages, data, request, clock
        self.settings, self.changes_for = request.settings, request.changes_for
        self.first_voice = request.init  # The one that it starts from.

    def bundle(self, stage: Stage) -> Bundle:
        return Bundle.load(self._request.run_folder(stage.name) / "bundle")

    def seconds_left(self) -> float:
        return self._clock.left

    def train_all(self) -> bool:
        """Returns whether any model took a step."""
        last_has_begun, took_a_step = self._request.run(self._stages[-1]), False
        for stage in self._stages:
            if last_has_begun and stage.feeds_last:
                continue  # A change would undo what the last has learned.
            defaults = stage.prepare(self) if stage.prepare and not last_has_begun else {}
            if defaults is not None:
                took_a_step |= self._train(stage, defaults)
        return took_a_step

    def _train(self, stage: Stage, defaults: Mapping[str, Any]) -> bool:
        began, request, recipe = time.monotonic(), self._request, find_recipe(stage.recipe)
        run, retired = request.run(stage), request.work.retired_run(stage.name)
        init = retired.folder if retired else self._first_model(stage, run)
        if stage.adapting and not run and init == shipped.VOICE / str(stage.part):
            defaults = {**stage.adapting, **defaults}
        if init == shipped.VOICE / str(stage.part):
            self.first_voice = shipped.VOICE
        changes = {**defaults, **request.changes_for(stage)}
        changes |= self._speaker_settings() if _has_speakers(stage) else {}
        preset = request.preset_for(stage)
        if recipe.choose_preset and not (preset or run or init):
            preset = recipe.choose_preset(stage.share * self._clock.minutes, self.data)
        plan = self._plan(stage, configure(recipe, preset, changes, run or retired), changes)
        if retired and not (run or preset):
            inherited = flatten(retired.config)
            inherited.pop("keep_speakers", None)  # That was said of the voice that it began from.
            plan = inherited | plan
        out, changes = request.run_folder(stage.name), plan | changes
        step = train_recipe(
            recipe, self.data.folder, out, preset=preset, changes=changes, init=init, began=began
        )
        self._clock.finish(stage.name)
        return run is None or step != run.finished_at

    def _first_model(self, stage: Stage, run: Run | None) -> Path | None:
        """The model whose weights the stage starts from, if any."""
        request = self._request
        if stage.part and request.init:
            return request.init / stage.part
        if not (stage.part and stage.adapting and request.suits_the_base(stage)):
            return None
        if run and run.config.get("keep_speakers", True):
            return None  # It was begun from scratch.
        return shipped.VOICE / stage.part if self.data.tokenizer.kind == "espeak" else None

    def _plan(self, stage: Stage, settings: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The `minutes`, `steps` and `buckets` that fit the stage's share of the time left."""
        seconds = max(stage.share * self._clock.left_to_train, 1.0)
        if not (run := self._request.run(stage)):
            buckets = max(min(settings.buckets, round(seconds / _SECONDS_A_BUCKET)), 1)
            steps = settings.steps if stage.stops_early else None
            return {"minutes": seconds / 60, "steps": steps, "buckets": buckets}
        plan = {name: run.config[name] for name in ("minutes", "steps", "buckets")}
        not_worth_it = run.finished_at is not None and seconds < _LEAST_EXTRA_SECONDS
        if "steps" in changes or not (self._clock.has_finished(stage.name) or not_worth_it):
            plan["minutes"] = (run.seconds + seconds) / 60
        return plan

    def _speaker_settings(self) -> dict[str, Any]:
        """A voice's models need the same speakers, so what one was given holds for all."""
        request, speakers = self._request, self.data.speakers
        retired = request.work.retired_run(self._stages[-1].name)
        shared: dict[str, Any] = {"blend": False, "speaker_name": ONLY_SPEAKER}
        shared |= {n: retired.config[n] for n in shared if retired and n in retired.config}
        if speakers == [shared["speaker_name"]] == [ONLY_SPEAKER]:
            shared["speaker_name"] = corpus_name(request.source.folders[0])
        stages = list(filter(_has_speakers, self._stages))
        runs: list[Run] = list(filter(None, map(request.run, stages)))
        # A run that lacks the setting is older than it, and has begun to blend.
        begun = [{"blend": len(speakers) > 1} | run.config for run in runs]
        for settings in [*begun, *map(request.changes_for, stages)]:
            shared |= {name: settings[name] for name in shared if name in settings}
        return shared


def _has_speakers(stage: Stage) -> bool:
    return isinstance(find_recipe(stage.recipe).presets["small"], SpeakerSettings)
