"""`jaxtts voice`: prepare, align, train, assemble and report, within a time budget."""

import contextlib
import dataclasses
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxtts.analysis.align import align_data
from jaxtts.analysis.phone_table import settled
from jaxtts.analysis.suspects import LIST, suspects_of, warn_of
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.config import check_positive, flatten
from jaxtts.data.alignments import FROM_TEXTGRIDS, Alignments
from jaxtts.data.front_end import TextFlags
from jaxtts.data.kinship import prepared_in, shares_recordings
from jaxtts.data.prepare import describe, prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.suspects import Suspects
from jaxtts.errors import InputError, suggest
from jaxtts.lock import locked
from jaxtts.outputs import check_folder, claim_folder
from jaxtts.pipeline.clock import Clock
from jaxtts.pipeline.front_end import for_voice
from jaxtts.pipeline.models import aligner_for, open_aligner, open_vocoder
from jaxtts.pipeline.report import write_pages
from jaxtts.pipeline.stages import VOICE_RECIPES, Request, Stage, check_stage, run_stages
from jaxtts.recipes.catalog import RECIPES
from jaxtts.storage import write_text
from jaxtts.synthesis.folder import Parts, knows_pitch
from jaxtts.synthesis.vocoder import HARMONIC, Choice
from jaxtts.training.run import Run

_log = logging.getLogger(__name__)

DEFAULT_MINUTES = 30.0

_ALIGNING_SHARE = 0.1  # The most of the time left that aligning may take.


def make_voice(request: Request, began: float, flags: TextFlags | None = None) -> None:
    """Does whatever is left to do. The minutes count from `began`, on the monotonic clock.

    Without `flags`, the text is read as the request's source says.
    """
    out, work = request.out, request.work
    work.move_out_of(out)
    recipe = _recipe_of(request)
    stages = VOICE_RECIPES[recipe]
    maker = next(stage for stage in stages if stage.makes_mels)
    vocoder = open_vocoder(request.vocoder) if request.vocoder else _earlier_vocoder(request)
    request = request.with_mels_of(vocoder, maker.name)
    _check(request, stages)
    spec = _mels(request, maker, vocoder)
    aligner = open_aligner(request.aligner, request.phones, request.source.tokenizer)
    request = for_voice(request, flags, aligner) if flags else request
    _ = request.source.items  # Refuses a missing or empty corpus before any folder is made.
    _claim(request, stages)
    with locked(work.folder):
        # A corpus that is refused costs none of the minutes.
        source = request.source
        if spec.sample_rate > source.sample_rate:
            source = dataclasses.replace(source, sample_rate=spec.sample_rate)
        data = prepare(source, work.folder / "data")
        _check_data(data)
        aligner = aligner and settled(aligner, data)
        _remember(vocoder, request)
        clock = Clock(work.folder / "clock.json", request.minutes, DEFAULT_MINUTES, began)
        with clock.running():
            earlier = Run.find(request.run_folder(stages[0].name))
            seconds = 60 * clock.minutes if earlier else clock.left  # The clock may start anew.
            deadline = time.monotonic() + max(_ALIGNING_SHARE * seconds, 20.0)
            alignments, aligner = _align(data, aligner, deadline)
            if earlier and earlier.data not in (alignments.identity, alignments.data):
                _retire_runs(request, stages, clock, began)
                earlier = None
            _sift(request, data, aligner, deadline, earlier is not None)
            trained = run_stages(stages, request, data, clock)
            runs = {stage.part: request.run_folder(stage.name) for stage in stages if stage.part}
            bundles: dict[str, Any] = {n: Bundle.load(run / "bundle") for n, run in runs.items()}
            Parts(**bundles).with_vocoder(vocoder).save(out)
            write_pages(out, work.folder, data, list(runs.values()), clock.used)
    if not trained:
        _log.info(
            "%s is finished. Give more --minutes to train it further, or delete %s to start over.",
            out,
            f"it and {work.folder}",
        )
    elif clock.used > 63 * clock.minutes:
        _log.warning("This took %.1f minutes: compiling left no time to train.", clock.used / 60)


def _recipe_of(request: Request) -> str:
    """The recipe that was begun in the folder, or that `init` has, or that is asked for."""
    asked = request.recipe
    if asked is not None and asked not in VOICE_RECIPES:
        raise InputError(f"There is no voice recipe {asked!r}. {suggest(asked, VOICE_RECIPES)}")
    found = {request.init: Parts.load(request.init).acoustic.card.kind} if request.init else {}
    for name, stages in VOICE_RECIPES.items():
        if any(request.work.last_run(stage.name) for stage in stages):
            found[request.out] = name
    for folder, name in found.items():
        if name not in VOICE_RECIPES:
            raise InputError(
                f"{folder} has an acoustic model of your own. "
                f"Train on with its script, and --init {folder / 'acoustic'}."
            )
        asked = asked or name
        if name != asked:
            raise InputError(f"{folder} is a {name} voice, not a {asked} one. Name another folder.")
    return asked or next(iter(VOICE_RECIPES))


def _earlier_vocoder(request: Request) -> Choice | None:
    """The one that this voice was begun with, or the generator of the voice that it builds on."""
    if request.run_folder("vocoder").exists():
        return Bundle.load(request.run_folder("vocoder"))
    with contextlib.suppress(InputError):
        return Parts.load(request.out).vocoder
    inherited = request.init and Parts.load(request.init).vocoder
    return inherited if isinstance(inherited, Bundle) else None


def _remember(vocoder: Choice | None, request: Request) -> None:
    """So that a command that resumes the voice need not name its generator again."""
    folder = request.run_folder("vocoder")
    old = Bundle.load(folder).identity if folder.exists() else None
    new = vocoder.identity if isinstance(vocoder, Bundle) else None
    if old and old != new:
        request.work.retire(["vocoder"])
    if isinstance(vocoder, Bundle) and old != new:
        vocoder.save(folder)


def _mels(request: Request, stage: Stage, vocoder: Choice | None) -> AudioSpec:
    """The mels that the voice is to make. Refuses a vocoder that cannot read them."""
    earlier, settings = request.work.last_run(stage.name), request.settings(stage)
    spec = settings.audio
    if request.init and not earlier:
        spec = Parts.load(request.init).audio
    if isinstance(vocoder, Bundle):
        spec.check_same(vocoder.audio, f"The voice and {vocoder.source}")
    elif vocoder == HARMONIC and not knows_pitch(stage.recipe, flatten(settings.model)):
        spec.check_same(Bundle.load(shipped.PITCH).audio, "The voice and the vocoder")
    return spec


def _check(request: Request, stages: Sequence[Stage]) -> None:
    if request.minutes is not None:
        check_positive("--minutes", request.minutes)
    known = {
        f"{stage.name}.{name}"
        for stage in stages
        for name in flatten(RECIPES[stage.recipe].presets["small"])
        if name != "minutes"
    }
    for name in request.changes.keys() - known:
        for recipe, others in VOICE_RECIPES.items():
            if others != stages and name.partition(".")[0] in {stage.name for stage in others}:
                raise InputError(f"--{name} is for another recipe. Add --recipe {recipe}.")
        raise InputError(f"There is no setting --{name}. {suggest(name, known, '--')}")
    for stage in stages:
        check_stage(stage, request)


def _claim(request: Request, stages: Sequence[Stage]) -> None:
    """Refuses to train over a model that came from elsewhere, or from other recordings."""
    out, work = request.out, request.work
    inputs = [*request.source.folders, *filter(None, [request.init])]
    check_folder(out, "voice", inputs)
    check_folder(work.folder, "work", inputs)
    cure = "Choose a new --out" + f", and add --init {out} to build on it" * _is_voice(out)
    if _is_voice(out) and not _comes_from(out, work.runs(stages[-1].name)):
        raise InputError(f"{out} cannot resume: {work.folder} does not hold its training. {cure}.")
    data = prepared_in(work.folder / "data") if work.last_run(stages[0].name) else None
    if data and not shares_recordings(request.source, data):
        raise InputError(f"{work.folder} holds a voice of other recordings. {cure}.")
    claim_folder(out, "voice")
    claim_folder(work.folder, "work")


def _is_voice(folder: Path) -> bool:
    return (folder / "voice.json").exists()


def _comes_from(voice: Path, runs: Sequence[Run]) -> bool:
    with contextlib.suppress(InputError):  # A damaged model is worth nothing, and is made again.
        data = Bundle.load(voice / "acoustic").origin.get("data")
        return any(run.data == data for run in runs)
    return bool(runs)


def _retire_runs(request: Request, stages: Sequence[Stage], clock: Clock, began: float) -> None:
    """A correction to a voice that trained for days should not cost as many again, unasked."""
    minutes = request.minutes or min(clock.minutes, max(clock.left / 60, DEFAULT_MINUTES))
    clock.restart(minutes, began)
    kept = request.work.retire([stage.name for stage in stages])
    _log.info(
        "The corpus or its alignment has changed. Going on for %g minutes from the weights "
        "learned so far, which are kept in %s.",
        minutes,
        kept,
    )


def _check_data(data: PreparedData) -> None:
    _log.info("Prepared %s.", describe(data))
    if data.tokenizer.kind == "lexicon" and not data.tokenizer.lexicon:
        raise InputError("The TextGrids have no word tier to learn words from. Add a --dictionary.")


def _align(
    data: PreparedData, aligner: Bundle | None, deadline: float
) -> tuple[Alignments, Bundle | None]:
    """Also returns the aligner, which it may have learned."""
    found = Alignments.find(data)
    if found and (aligner is None or found.model == aligner.identity):
        return found, aligner
    if found and found.model == FROM_TEXTGRIDS:
        raise InputError("The TextGrids already give the times. Leave out --aligner.")
    _log.info("Aligning the text with the recordings.")
    aligner = aligner or aligner_for(data, deadline)
    alignments = align_data(data, aligner)
    alignments.save(data.folder)
    return alignments, aligner


def _sift(
    request: Request, data: PreparedData, aligner: Bundle | None, deadline: float, has_begun: bool
) -> None:
    """Settles which clips are left out. Once training has begun, that cannot change."""
    found, leaves_out = Suspects.find(data), not request.keep_suspects
    if found and found.ids and has_begun and found.are_left_out != leaves_out:
        raise InputError(
            f"{request.out} was begun {'with' if leaves_out else 'without'} --keep_suspects. "
            "Resume it so, or choose a new --out."
        )
    if found:
        ids = found.ids
    elif request.trusted:
        ids = []
    else:
        ids = suspects_of(data, aligner, Alignments.load(data), deadline)
    Suspects(ids, leaves_out).save(data)
    fate = "Suspects are " + ("left out; --keep_suspects keeps them." if leaves_out else "kept.")
    write_text(request.out / LIST, "".join(f"{name}\n" for name in ids))
    warn_of(ids, request.out / LIST, fate)
