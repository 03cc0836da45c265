"""`jaxtts voice`: prepare, align, train, assemble and report, within a time budget."""

import contextlib
import dataclasses
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxtts.analysis.align import align_data
from jaxtts.analysis.phone_table import settled
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.config import check_positive, flatten
from jaxtts.data.alignments import FROM_TEXTGRIDS, Alignments
from jaxtts.data.prepare import describe, prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import choose_tokenizer
from jaxtts.data.suspects import Suspects
from jaxtts.errors import InputError, suggest
from jaxtts.lock import locked
from jaxtts.outputs import claim_folder
from jaxtts.pipeline.clock import Clock
from jaxtts.pipeline.models import aligner_for, open_aligner, open_bundle, open_vocoder
from jaxtts.pipeline.report import write_report
from jaxtts.pipeline.stages import VOICE_RECIPES, Request, Stage, check_stage, run_stages
from jaxtts.pipeline.suspects import suspects_of, write_list
from jaxtts.places import as_path
from jaxtts.recipes.catalog import RECIPES
from jaxtts.storage import remove
from jaxtts.synthesis.folder import Parts, knows_pitch
from jaxtts.synthesis.vocoder import HARMONIC, Choice
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.training.run import Run

_log = logging.getLogger(__name__)

DEFAULT_MINUTES = 30.0

_ALIGNING_SHARE = 0.1  # The most of the time left that aligning may take.


def make_voice(request: Request, began: float) -> None:
    """Does whatever is left to do. The minutes count from `began`, on the monotonic clock."""
    recipe = _recipe_of(request)
    stages, out = VOICE_RECIPES[recipe], request.out
    maker = next(stage for stage in stages if stage.makes_mels)
    vocoder = open_vocoder(request.vocoder) if request.vocoder else _earlier_vocoder(request)
    request = request.with_mels_of(vocoder, maker.name)
    _check(request, stages)
    spec = _mels(request, maker, vocoder)
    aligner = open_aligner(request.aligner, request.phones, request.source.tokenizer)
    _ = request.source.items  # Refuses a missing or empty corpus before any folder is made.
    claim_folder(out, "voice", filter(None, [*request.source.folders, request.init]))
    with locked(out):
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
            earlier = Run.find(request.run_folder(stages[0].name))
            deadline = time.monotonic() + max(_ALIGNING_SHARE * clock.left, 20.0)
            alignments, aligner = _align(data, aligner, deadline)
            _check_same_data(out, earlier, alignments)
            _sift(request, data, aligner, deadline, earlier is not None)
            trained = run_stages(stages, request, data, clock)
            runs = {stage.part: request.run_folder(stage.name) for stage in stages if stage.part}
            bundles: dict[str, Any] = {n: Bundle.load(run / "bundle") for n, run in runs.items()}
            Parts(**bundles).with_vocoder(vocoder).save(out)
            write_report(out, data, list(runs.values()), clock.used)
    if not trained:
        _log.info("%s is finished. Give more --minutes to train it further.", out)
    elif clock.used > 63 * clock.minutes:
        _log.warning("This took %.1f minutes: compiling left no time to train.", clock.used / 60)


def tokenizer_of(
    init: Path | None, language: str | None, lexicon: Path | None, characters: bool
) -> Tokenizer:
    """What the flags leave open is as in the voice that this one starts from."""
    old = Parts.load(init).acoustic.tokenizer if init else Tokenizer()
    if not (language or lexicon or characters) and old.kind != "english":  # That one is GPT's own.
        return old
    return choose_tokenizer(language or old.language, lexicon, characters)


def assemble(models: Mapping[str, Path], vocoder: str | None, out: Path) -> None:
    """Makes a voice from bundles, runs or kept checkpoints, which are named by their part."""
    bundles: dict[str, Any] = {part: open_bundle(path) for part, path in models.items()}
    parts = Parts(**bundles).with_vocoder(open_vocoder(vocoder) if vocoder else None)
    generator = [as_path(parts.vocoder.source)] if isinstance(parts.vocoder, Bundle) else []
    claim_folder(out, "voice", [*models.values(), *generator])
    parts.save(out)


def _recipe_of(request: Request) -> str:
    """The recipe that was begun in the folder, or that `init` has, or that is asked for."""
    asked = request.recipe
    if asked is not None and asked not in VOICE_RECIPES:
        raise InputError(f"There is no voice recipe {asked!r}. {suggest(asked, VOICE_RECIPES)}")
    found = {request.init: Parts.load(request.init).acoustic.card.kind} if request.init else {}
    for name, stages in VOICE_RECIPES.items():
        if any(Run.find(request.run_folder(stage.name)) for stage in stages):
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


def _remember(vocoder: Choice | None, folder: Path) -> None:
    """So that a command that resumes the voice need not name its generator again."""
    if isinstance(vocoder, Bundle):
        vocoder.save(folder)
    else:
        remove(folder)


def _mels(request: Request, stage: Stage, vocoder: Choice | None) -> AudioSpec:
    """The mels that the voice is to make. Refuses a vocoder that cannot read them."""
    earlier, settings = Run.find(request.run_folder(stage.name)), request.settings(stage)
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
    if (request.out / "voice.json").exists() and not (request.out / "work").exists():
        raise InputError(
            f"{request.out} is a voice without its work folder, so it cannot resume. "
            f"Choose a new --out, and add --init {request.out} to build on it."
        )


def _check_data(data: PreparedData) -> None:
    _log.info("Prepared %s.", describe(data))
    if data.tokenizer.kind == "lexicon" and not data.tokenizer.lexicon:
        raise InputError("The TextGrids have no word tier to learn words from. Add a --lexicon.")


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
        ids = suspects_of(data, aligner, deadline)
    Suspects(ids, leaves_out).save(data)
    fate = "Suspects are " + ("left out; --keep_suspects keeps them." if leaves_out else "kept.")
    write_list(ids, request.out, fate)


def _check_same_data(out: Path, earlier: Run | None, alignments: Alignments) -> None:
    if earlier and earlier.data not in (alignments.identity, alignments.data):
        finished = (out / "voice.json").exists()
        raise InputError(
            f"{out} was trained on other recordings, texts or text settings. Choose a "
            f"new --out{f', and add --init {out} to build on this voice' * finished}."
        )
