"""`jaxtts voice`: prepare, align, train, assemble and report, within a time budget."""

import contextlib
import dataclasses
import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxtts.analysis.align import align_data
from jaxtts.analysis.gaussian import learn_gaussians
from jaxtts.analysis.phone_table import settled
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.config import check_positive, flatten
from jaxtts.data.alignments import FROM_TEXTGRIDS, Alignments
from jaxtts.data.prepare import Source, describe, prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError, suggest
from jaxtts.pipeline.clock import Clock
from jaxtts.pipeline.models import open_aligner, open_bundle, open_vocoder
from jaxtts.pipeline.report import write_report
from jaxtts.pipeline.sizes import machine_worth, preset_for
from jaxtts.recipes.catalog import RECIPES, configure, train_recipe
from jaxtts.storage import claim_folder, remove
from jaxtts.synthesis.folder import Parts
from jaxtts.synthesis.vocoder import HARMONIC, Choice
from jaxtts.training.run import Run

_log = logging.getLogger(__name__)

DEFAULT_MINUTES = 30.0

# Each recipe's stages, and the part of the voice that each makes. The first recipe is the default.
_RECIPES = {
    "parallel": {"parallel": "acoustic"},
    "tacotron": {"duration": "duration", "tacotron": "acoustic"},
}
_ALIGNING_SHARE = 0.1  # These are the most of the time left that a stage may take.
_DURATION_SHARE = 0.15
_CLOSING_SECONDS = 12.0  # For assembling, the samples and the report.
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
    aligner: Path | None = None
    phones: str | None = None
    vocoder: str | None = None
    changes: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # As `STAGE.SETTING`.

    def changes_for(self, stage: str) -> dict[str, Any]:
        own = {k.partition(".")[2]: v for k, v in self.changes.items() if k.startswith(f"{stage}.")}
        return own if self.seed is None else {"seed": self.seed} | own

    def run_folder(self, stage: str) -> Path:
        return self.out / "work" / stage

    def with_mels_of(self, vocoder: Choice | None, stage: str) -> "Request":
        if (
            not isinstance(vocoder, Bundle)
            or self.init
            or Run.find(self.run_folder(stage))
            and not self.preset
        ):
            return self  # Mels that are settled already are checked, not changed.
        mels = flatten({stage: {"audio": dataclasses.asdict(vocoder.audio)}})
        return dataclasses.replace(self, changes={**mels, **self.changes})


def make_voice(request: Request, began: float) -> None:
    """Does whatever is left to do. The minutes count from `began`, on the monotonic clock."""
    recipe = _recipe_of(request)
    stages, out = _RECIPES[recipe], request.out
    vocoder = open_vocoder(request.vocoder) if request.vocoder else _earlier_vocoder(request)
    request = request.with_mels_of(vocoder, recipe)
    _check(request, stages)
    spec = _mels(request, recipe, vocoder)
    aligner = open_aligner(request.aligner, request.phones)
    _ = request.source.items  # Refuses a missing or empty corpus before any folder is made.
    claim_folder(out, "voice", filter(None, [*request.source.folders, request.init]))
    # A corpus that is refused costs none of the minutes.
    source = request.source
    if spec.sample_rate > source.sample_rate:
        source = dataclasses.replace(source, sample_rate=spec.sample_rate)
    data = prepare(source, out / "work" / "data")
    _check_data(data)
    aligner = aligner and settled(aligner, data)
    _remember(vocoder, request.run_folder("vocoder"))
    clock = Clock(out / "work" / "clock.json", request.minutes, DEFAULT_MINUTES, began)
    with clock.running():
        runs = {part: request.run_folder(stage) for stage, part in stages.items()}
        _check_same_data(out, next(iter(runs.values())), _align(data, aligner, clock))
        trained = [_train(stage, part, request, data, clock) for stage, part in stages.items()]
        bundles = {part: Bundle.load(run / "bundle") for part, run in runs.items()}
        parts = Parts(bundles["acoustic"], bundles.get("duration"))
        parts.with_vocoder(vocoder).save(out)
        write_report(out, data, list(runs.values()), clock.used)
    if not any(trained):
        _log.info("%s is finished. Give more --minutes to train it further.", out)
    elif clock.used > 63 * clock.minutes:
        _log.warning("This took %.1f minutes: compiling left no time to train.", clock.used / 60)


def assemble(
    acoustic: Path, duration: Path | None, pitch: Path | None, vocoder: str | None, out: Path
) -> None:
    """Makes a voice from bundles, runs or kept checkpoints."""
    helpers = (open_bundle(path) if path else None for path in (duration, pitch))
    parts = Parts(open_bundle(acoustic), next(helpers), next(helpers))
    parts = parts.with_vocoder(open_vocoder(vocoder) if vocoder else None)
    generator = [Path(parts.vocoder.source)] if isinstance(parts.vocoder, Bundle) else []
    claim_folder(out, "voice", filter(None, [acoustic, duration, pitch, *generator]))
    parts.save(out)


def _recipe_of(request: Request) -> str:
    """The recipe that was begun in the folder, or that `init` has, or that is asked for."""
    asked = request.recipe
    if asked is not None and asked not in _RECIPES:
        raise InputError(f"There is no voice recipe {asked!r}. {suggest(asked, _RECIPES)}")
    found = {request.init: Parts.load(request.init).acoustic.card.kind} if request.init else {}
    for name, stages in _RECIPES.items():
        if any(Run.find(request.run_folder(stage)) for stage in stages):
            found[request.out] = name
    for folder, name in found.items():
        asked = asked or name
        if name != asked:
            raise InputError(f"{folder} is a {name} voice, not a {asked} one. Name another folder.")
    return asked or next(iter(_RECIPES))


def _earlier_vocoder(request: Request) -> Choice | None:
    """The one that this voice was begun with, or the generator of the voice that it builds on."""
    if request.run_folder("vocoder").exists():
        return Bundle.load(request.run_folder("vocoder"))
    with contextlib.suppress(InputError):
        return Parts.load(request.out).vocoder
    inherited = request.init and Parts.load(request.init).vocoder
    return inherited if isinstance(inherited, Bundle) else None


def _remember(vocoder: Choice | None, folder: Path) -> None:
    """So that a command that resumes the voice need not name its generator again."""
    if isinstance(vocoder, Bundle):
        vocoder.save(folder)
    else:
        remove(folder)


def _mels(request: Request, stage: str, vocoder: Choice | None) -> AudioSpec:
    """The mels that the acoustic model is to make. Refuses a vocoder that cannot read them."""
    earlier, changes = Run.find(request.run_folder(stage)), request.changes_for(stage)
    settings: Any = configure(RECIPES[stage], request.preset, changes, earlier)
    spec = settings.audio
    if request.init and not earlier:
        spec = Parts.load(request.init).acoustic.audio
    if isinstance(vocoder, Bundle):
        spec.check_same(vocoder.audio, f"The voice and {vocoder.source}")
    elif stage == "tacotron" and vocoder == HARMONIC:
        spec.check_same(Bundle.load(shipped.PITCH).audio, "Tacotron and the vocoder")
    return spec


def _check(request: Request, stages: Mapping[str, str]) -> None:
    if request.minutes is not None:
        check_positive("--minutes", request.minutes)
    known = {f"{s}.{name}" for s in stages for name in flatten(RECIPES[s].presets["small"])}
    known -= {f"{stage}.minutes" for stage in stages}
    for name in request.changes.keys() - known:
        for recipe, others in _RECIPES.items():
            if name.partition(".")[0] in others.keys() - stages.keys():
                raise InputError(f"--{name} is for another recipe. Add --recipe {recipe}.")
        raise InputError(f"There is no setting --{name}. {suggest(name, known, '--')}")
    for stage in stages:
        earlier = Run.find(request.run_folder(stage))
        configure(RECIPES[stage], request.preset, request.changes_for(stage), earlier)
    if (request.out / "voice.json").exists() and not (request.out / "work").exists():
        raise InputError(
            f"{request.out} is a voice without its work folder, so it cannot resume. "
            f"Choose a new --out, and add --init {request.out} to build on it."
        )


def _check_data(data: PreparedData) -> None:
    _log.info("Prepared %s.", describe(data))
    if data.tokenizer.kind == "lexicon" and not data.tokenizer.lexicon:
        raise InputError("The TextGrids have no word tier to learn words from. Add a --lexicon.")
    if len(data.speakers) > 1:
        _log.warning("The voice will be a blend of %d speakers.", len(data.speakers))


def _align(data: PreparedData, aligner: Bundle | None, clock: Clock) -> Alignments:
    found = Alignments.find(data)
    if found and (aligner is None or found.model == aligner.identity):
        return found
    if found and found.model == FROM_TEXTGRIDS:
        raise InputError("The TextGrids already give the times. Leave out --aligner.")
    _log.info("Aligning the text with the recordings.")
    deadline = time.monotonic() + max(_ALIGNING_SHARE * clock.left, 20.0)
    alignments = align_data(data, aligner or learn_gaussians(data, deadline))
    alignments.save(data.folder)
    return alignments


def _check_same_data(out: Path, first_run: Path, alignments: Alignments) -> None:
    earlier = Run.find(first_run)
    if earlier and earlier.data != alignments.identity:
        finished = (out / "voice.json").exists()
        raise InputError(
            f"{out} was trained on other recordings, texts or text settings. Choose a "
            f"new --out{f', and add --init {out} to build on this voice' * finished}."
        )


def _train(stage: str, part: str, request: Request, data: PreparedData, clock: Clock) -> bool:
    """Trains one model for its share of the time left. Returns whether it took any step."""
    began, recipe, out = time.monotonic(), RECIPES[stage], request.run_folder(stage)
    earlier, changes = Run.find(out), request.changes_for(stage)
    preset = request.preset
    if stage == "parallel" and not (preset or earlier or request.init):
        speech_minutes = sum(map(data.seconds, data.clips)) / 60
        preset = preset_for(clock.minutes * machine_worth(), speech_minutes)
    settings = configure(recipe, preset, changes, earlier)
    share = _DURATION_SHARE if stage == "duration" else 1.0
    seconds = max(share * (clock.left - _CLOSING_SECONDS), 1.0)
    plan: dict[str, Any] = {"minutes": ((earlier.seconds if earlier else 0) + seconds) / 60}
    # The duration model is soon as good as it gets. The others take all the time that there is.
    plan["steps"] = settings.steps if stage == "duration" else None
    plan["buckets"] = max(min(settings.buckets, round(seconds / _SECONDS_A_BUCKET)), 1)
    if earlier:
        plan |= {name: earlier.config[name] for name in ("steps", "buckets")}
        not_worth_it = earlier.finished_at is not None and seconds < _LEAST_EXTRA_SECONDS
        if (clock.has_finished(stage) or not_worth_it) and "steps" not in changes:
            plan["minutes"] = earlier.config["minutes"]
    step = train_recipe(
        recipe,
        data.folder,
        out,
        preset=preset,
        changes=plan | changes,
        init=request.init and request.init / part,
        began=began,
    )
    clock.finish(stage)
    return earlier is None or step != earlier.finished_at
