"""Completes a request for a voice from its earlier work, or refuses it before any slow work."""

import contextlib
import dataclasses
import shlex
from collections.abc import Sequence
from pathlib import Path

from jaxtts.alignment.align import check_shipped_aligner, is_shipped_aligner
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.config import check_positive, flatten
from jaxtts.corpus.clips import Clip
from jaxtts.data.front_end import TextFlags, stored_tokenizer, with_front_end
from jaxtts.data.prepare import find_prepared, shares_recordings
from jaxtts.data.source import Source
from jaxtts.errors import InputError, suggest
from jaxtts.io.outputs import check_folder, claim_folder
from jaxtts.kinds import KINDS, imported, kinds_with
from jaxtts.pipeline.models import open_aligner, open_vocoder
from jaxtts.pipeline.request import Request
from jaxtts.pipeline.stages import check_stages
from jaxtts.recipes.catalog import find_recipe
from jaxtts.recipes.recipe import Stage
from jaxtts.synthesis.vocoders.base import VocoderChoice
from jaxtts.synthesis.voice_models import VoiceModels, is_packed
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.training.run import Run


def check_request(
    request: Request, flags: TextFlags | None
) -> tuple[Request, Sequence[Stage], Bundle | None, VocoderChoice | None]:
    """The complete request, its stages, and the aligner and vocoder if they are chosen."""
    request.work.move_out_of(request.out)
    if request.init and is_packed(request.init):
        raise InputError(f"{request.init} is packed. Unzip it into a folder, and give --init that.")
    start = VoiceModels.load(request.init) if request.init else None
    kind = _recipe_name(request, start)
    stages, acoustic = find_recipe(kind).stages, imported(KINDS[kind].acoustic)
    mel_stage = next(stage for stage in stages if stage.part == acoustic.mel_part)
    vocoder = open_vocoder(request.vocoder) if request.vocoder else _earlier_vocoder(request, start)
    request = _with_mels_of(vocoder, request, mel_stage)
    _check_flags(request, stages)
    check_stages(stages, request)

    settings = request.settings(mel_stage)
    spec = start.audio if start and not request.work.last_run(mel_stage.name) else settings.audio
    provided = acoustic.provides({mel_stage.part: Card(mel_stage.recipe, flatten(settings.model))})
    if vocoder and vocoder.bundle:
        spec.check_same(vocoder.bundle.audio, f"The voice and {vocoder.bundle.source}")
    if vocoder and vocoder.lacks_pitch(provided):
        spec.check_same(Bundle.load(shipped.PITCH).audio, "The voice and the vocoder")

    aligner = open_aligner(request.aligner, request.phones, request.source.tokenizer)
    source = _with_front_end(request, flags, start) if flags else request.source
    if aligner and is_shipped_aligner(aligner):
        check_shipped_aligner(source.tokenizer)
    _check_has_text(source)  # This also refuses a missing corpus, before any folder is made.
    _claim_folders(dataclasses.replace(request, source=source), stages)
    if spec.sample_rate > source.sample_rate:
        source = dataclasses.replace(source, sample_rate=spec.sample_rate, read=source.items)
    return dataclasses.replace(request, source=source), stages, aligner, vocoder


def keep_vocoder(vocoder: VocoderChoice | None, request: Request) -> None:
    """So that a command that resumes the voice need not name its trained vocoder again."""
    folder, bundle = request.run_folder("vocoder"), vocoder.bundle if vocoder else None
    if folder.exists() and not (bundle and bundle.identity == Bundle.load(folder).identity):
        request.work.retire(["vocoder"])
    if bundle and not folder.exists():
        bundle.save(folder)


def _check_has_text(source: Source) -> None:
    clips = [item for item in source.items if isinstance(item, Clip)]
    if clips and not any(clip.text or clip.textgrid for clip in clips):
        corpus = shlex.quote(str(source.folders[0]))
        raise InputError(
            f"{corpus} has recordings, but no text. Have them transcribed with `jaxtts split "
            f"{corpus} --out CORPUS`, or add a metadata.csv of `id|text` lines."
        )


def _voice_recipes() -> dict[str, Sequence[Stage]]:
    return {name: find_recipe(name).stages for name in kinds_with("acoustic", "recipe")}


def _recipe_name(request: Request, start: VoiceModels | None) -> str:
    """The recipe that was begun in the folder, or that `init` has, or that is asked for."""
    asked, recipes = request.recipe, _voice_recipes()
    if asked is not None and asked not in recipes:
        raise InputError(f"There is no voice recipe {asked!r}. {suggest(asked, recipes)}")
    begun = {request.init: start.acoustic.card.kind} if request.init and start else {}
    for name, stages in recipes.items():
        if any(request.work.last_run(stage.name) for stage in stages):
            begun[request.out] = name
    for folder, name in begun.items():
        if name not in recipes:
            raise InputError(
                f"{folder} has an acoustic model of your own. "
                f"Train on with its script, and --init {folder / 'acoustic'}."
            )
        asked = asked or name
        if name != asked:
            raise InputError(f"{folder} is a {name} voice, not a {asked} one. Name another folder.")
    return asked or next(iter(recipes))


def _earlier_vocoder(request: Request, start: VoiceModels | None) -> VocoderChoice | None:
    """The one that this voice was begun with, or the trained one of the voice that it builds on."""
    if request.run_folder("vocoder").exists():
        return VocoderChoice.trained(Bundle.load(request.run_folder("vocoder")))
    with contextlib.suppress(InputError):
        return VoiceModels.load(request.out).vocoder
    return start.vocoder if start and start.vocoder.bundle else None


def _with_mels_of(vocoder: VocoderChoice | None, request: Request, stage: Stage) -> Request:
    """A new voice learns a trained vocoder's mels. Those of any other are checked, not changed."""
    is_settled = request.init or (request.work.last_run(stage.name) and not request.preset)
    if is_settled or not (vocoder and vocoder.bundle):
        return request
    mels = flatten({stage.name: {"audio": dataclasses.asdict(vocoder.bundle.audio)}})
    return dataclasses.replace(request, changes={**mels, **request.changes})


def _check_flags(request: Request, stages: Sequence[Stage]) -> None:
    if request.minutes is not None:
        check_positive("--minutes", request.minutes)
    if request.more_minutes is not None:
        check_positive("--more_minutes", request.more_minutes)
        if request.minutes:
            raise InputError("Give only one of --minutes and --more_minutes.")
    known = {
        f"{stage.name}.{name}"
        for stage in stages
        for name in flatten(find_recipe(stage.recipe).presets["small"])
        if name != "minutes"
    }
    for name in request.changes.keys() - known:
        for recipe, others in _voice_recipes().items():
            if others != stages and name.partition(".")[0] in {stage.name for stage in others}:
                raise InputError(f"--{name} is for another recipe. Add --recipe {recipe}.")
        raise InputError(f"There is no setting --{name}. {suggest(name, known, '--')}")


def _with_front_end(request: Request, flags: TextFlags, start: VoiceModels | None) -> Source:
    """What the flags leave open is as when the voice was begun, or as in the one it starts from."""
    earlier = stored_tokenizer(request.run_folder("data"))
    with contextlib.suppress(InputError):  # The data may be half made.
        earlier = earlier or _tokenizer_of(VoiceModels.load(request.out))
    inherited = _tokenizer_of(start) if start else None
    model = inherited if earlier in (None, inherited) else earlier
    return with_front_end(request.source, flags, earlier, model)


def _tokenizer_of(voice: VoiceModels) -> Tokenizer | None:
    """No data is prepared with GPT's original front end."""
    tokenizer = voice.acoustic.tokenizer
    return None if tokenizer.kind == "english" else tokenizer


def _claim_folders(request: Request, stages: Sequence[Stage]) -> None:
    """Refuses to train over a model that came from elsewhere, or from other recordings."""
    out, work, is_voice = request.out, request.work, (request.out / "voice.json").exists()
    inputs = [*request.source.folders, *filter(None, [request.init])]
    check_folder(out, "voice", inputs)
    check_folder(work.folder, "work", inputs)
    cure = "Choose a new --out" + (f", and add --init {out} to build on it" if is_voice else "")
    if is_voice and not _comes_from(out, work.runs(stages[-1].name)):
        raise InputError(f"{out} cannot resume: {work.folder} does not hold its training. {cure}.")
    data = find_prepared(work.folder / "data") if work.last_run(stages[0].name) else None
    if data and not shares_recordings(request.source, data):
        raise InputError(f"{work.folder} holds a voice of other recordings. {cure}.")
    claim_folder(out, "voice")
    claim_folder(work.folder, "work")


def _comes_from(voice: Path, runs: Sequence[Run]) -> bool:
    with contextlib.suppress(InputError):  # A damaged model is worth nothing, and is made again.
        data = Bundle.load(voice / "acoustic").origin.get("data")
        return any(run.data == data for run in runs)
    return bool(runs)
