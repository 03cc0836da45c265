"""The models that each kind of voice trains, in order, and how they share the minutes."""

import dataclasses
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxtts.bundle.bundle import Bundle
from jaxtts.config import differences, flatten
from jaxtts.corpus.clips import ONLY_SPEAKER
from jaxtts.corpus.layouts import corpus_name
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.errors import InputError
from jaxtts.pipeline.clock import Clock
from jaxtts.pipeline.codes import describe_codes, encode_data, make_speech
from jaxtts.pipeline.sizes import machine_worth, preset_for
from jaxtts.pipeline.workspace import Workspace
from jaxtts.recipes.catalog import RECIPES, configure, train_recipe
from jaxtts.recipes.gpt import tokenizer_for
from jaxtts.synthesis.vocoder import Choice
from jaxtts.training.run import Run

_log = logging.getLogger(__name__)


class Stage(NamedTuple):
    name: str  # Of its run folder and its flags.
    recipe: str
    part: str | None  # What it is in the voice.
    share: float = 1.0  # The most of the time left that it may take.
    makes_mels: bool = False


_DURATION = Stage("duration", "duration", "duration", 0.15)
_DVAE = Stage("dvae", "dvae", "dvae", 0.16, makes_mels=True)
_TEACHER = Stage("teacher", "parallel", None, 0.1)
_GPT = Stage("gpt", "gpt", "acoustic")

VOICE_RECIPES = {  # The first is the default.
    "parallel": [Stage("parallel", "parallel", "acoustic", makes_mels=True)],
    "tacotron": [_DURATION, Stage("tacotron", "tacotron", "acoustic", makes_mels=True)],
    "gpt": [_DVAE, _TEACHER, _GPT],
}

_MAKING_SHARE = 0.15  # For the teacher to speak in.
_MOST_MADE_LINES = 200_000
_LEAST_EXTRA_SECONDS = 30.0  # Going on raises the learning rate, and it needs time to fall again.
_SECONDS_A_BUCKET = 120.0  # Each bucket is compiled, so a short run is better off with few.


@dataclasses.dataclass(frozen=True)
class Request:
    source: Source
    out: Path
    minutes: float | None = None
    recipe: str | None = None
    preset: str | None = None
    seed: int | None = None
    init: Path | None = None
    aligner: str | None = None  # A path, or `default`.
    phones: str | None = None
    vocoder: str | None = None
    changes: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # As `STAGE.SETTING`.
    keep_suspects: bool = False
    trusted: bool = False  # The texts are known to be right, so none is suspected.

    def changes_for(self, stage: str) -> dict[str, Any]:
        own = {k.partition(".")[2]: v for k, v in self.changes.items() if k.startswith(f"{stage}.")}
        return own if self.seed is None else {"seed": self.seed} | own

    def preset_for(self, stage: Stage) -> str | None:
        return None if stage is _TEACHER else self.preset

    def settings(self, stage: Stage) -> Any:
        earlier, changes = self.work.last_run(stage.name), self.changes_for(stage.name)
        return configure(RECIPES[stage.recipe], self.preset_for(stage), changes, earlier)

    @property
    def work(self) -> Workspace:
        return Workspace.beside(self.out)

    def run_folder(self, stage: str) -> Path:
        return self.work.folder / stage

    def with_mels_of(self, vocoder: Choice | None, stage: str) -> "Request":
        if (
            not isinstance(vocoder, Bundle)
            or self.init
            or self.work.last_run(stage)
            and not self.preset
        ):
            return self  # Mels that are settled already are checked, not changed.
        mels = flatten({stage: {"audio": dataclasses.asdict(vocoder.audio)}})
        return dataclasses.replace(self, changes={**mels, **self.changes})


def check_stage(stage: Stage, request: Request) -> None:
    """Refuses wrong settings, and new ones for a model that GPT has begun to learn from."""
    settings, earlier = request.settings(stage), Run.find(request.run_folder(stage.name))
    if earlier and stage in (_DVAE, _TEACHER) and _has_begun(_GPT, request):
        changed = differences(earlier.config, settings)
        for name in changed.keys() & request.changes_for(stage.name).keys() - {"seed"}:
            raise InputError(
                f"GPT has begun to learn from {earlier.folder}, so that stays as it is, but "
                f"{changed[name]}. Leave out --{stage.name}.{name}, or choose a new --out."
            )


def run_stages(stages: Sequence[Stage], request: Request, data: PreparedData, clock: Clock) -> bool:
    """Returns whether any model took a step."""
    if _GPT not in stages:
        return sum(_train(stage, request, data, clock) for stage in stages) > 0
    if not _has_begun(_GPT, request):  # After that, other codes would undo what it has learned.
        _make_codes(request, data, clock)
    return _train(_GPT, request, data, clock)


def _has_begun(stage: Stage, request: Request) -> bool:
    return Run.find(request.run_folder(stage.name)) is not None


def _make_codes(request: Request, data: PreparedData, clock: Clock) -> None:
    _train(_DVAE, request, data, clock)
    dvae, settings = Bundle.load(request.run_folder(_DVAE.name) / "bundle"), request.settings(_GPT)
    _log.info("Made %s.", describe_codes(encode_data(dvae, data)))
    if not settings.made_share or tokenizer_for(settings, data) != data.tokenizer:
        return
    own = flatten({_TEACHER.name: {"audio": dataclasses.asdict(dvae.audio)}})
    _train(_TEACHER, dataclasses.replace(request, changes=own | {**request.changes}), data, clock)
    teacher = Bundle.load(request.run_folder(_TEACHER.name) / "bundle")
    deadline = time.monotonic() + _MAKING_SHARE * clock.left
    most = min(_MOST_MADE_LINES, _most_lines_seen(request, settings))
    make_speech(teacher, dvae, data, most, deadline, settings.seed)


def _most_lines_seen(request: Request, settings: Any) -> int:
    steps = settings.steps if "steps" in request.changes_for(_GPT.name) else None
    return (steps or _MOST_MADE_LINES) * settings.batch_size


def _speaker_settings(stage: Stage, request: Request, data: PreparedData) -> dict[str, Any]:
    """A voice's models need the same speakers, so what one was given holds for all."""
    stages = next(own for own in VOICE_RECIPES.values() if stage in own)
    retired = request.work.retired_run(stages[-1].name)
    before = retired.config if retired else {}
    found = {
        "blend": before.get("blend", False),
        "speaker_name": before.get("speaker_name", ONLY_SPEAKER),
    }
    if data.speakers == [found["speaker_name"]] == [ONLY_SPEAKER]:
        found["speaker_name"] = corpus_name(request.source.folders[0])
    given = [request.changes_for(other.name) for other in stages]
    runs = (Run.find(request.run_folder(other.name)) for other in stages if other is not _DVAE)
    # A run that lacks the setting is older than it, and has begun to blend.
    begun = [{"blend": len(data.speakers) > 1} | run.config for run in runs if run]
    for settings in [*begun, *given]:
        found |= {name: settings[name] for name in found if name in settings}
    return found


def _train(stage: Stage, request: Request, data: PreparedData, clock: Clock) -> bool:
    """Trains one model for its share of the time left. Returns whether it took any step."""
    began, recipe, out = time.monotonic(), RECIPES[stage.recipe], request.run_folder(stage.name)
    earlier, changes = Run.find(out), request.changes_for(stage.name)
    changes |= {} if stage is _DVAE else _speaker_settings(stage, request, data)
    preset, init = request.preset_for(stage), None
    if retired := request.work.retired_run(stage.name):
        init = retired.folder
    elif request.init and stage.part:
        init = request.init / stage.part
    if stage.recipe == "parallel" and not (preset or earlier or init):
        speech_minutes = sum(map(data.seconds, data.clips)) / 60
        preset = preset_for(stage.share * clock.minutes * machine_worth(), speech_minutes)
    settings = configure(recipe, preset, changes, earlier or retired)
    seconds = max(stage.share * clock.left_to_train, 1.0)
    plan: dict[str, Any] = {"minutes": ((earlier.seconds if earlier else 0) + seconds) / 60}
    # The duration model is soon as good as it gets. The others take all the time that there is.
    plan["steps"] = settings.steps if stage is _DURATION else None
    plan["buckets"] = max(min(settings.buckets, round(seconds / _SECONDS_A_BUCKET)), 1)
    if earlier:
        plan |= {name: earlier.config[name] for name in ("steps", "buckets")}
        not_worth_it = earlier.finished_at is not None and seconds < _LEAST_EXTRA_SECONDS
        if (clock.has_finished(stage.name) or not_worth_it) and "steps" not in changes:
            plan["minutes"] = earlier.config["minutes"]
    elif retired and not preset:
        plan = flatten(retired.config) | plan
    step = train_recipe(
        recipe, data.folder, out, preset=preset, changes=plan | changes, init=init, began=began
    )
    clock.finish(stage.name)
    return earlier is None or step != earlier.finished_at
