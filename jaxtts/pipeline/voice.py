"""`jaxtts voice`: from recordings to a voice. `make_voice` shows every step."""

import dataclasses
import logging
import time
from collections.abc import Sequence

from jaxtts.alignment.align import align_data, choose_aligner
from jaxtts.alignment.phone_table import infer_phone_table
from jaxtts.alignment.suspects import SUSPECT_LIST, find_suspects, warn_of_suspects
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.layouts import corpus_name
from jaxtts.data.annotations import FROM_TEXTGRIDS, Alignments, Suspects
from jaxtts.data.front_end import TextFlags
from jaxtts.data.prepare import describe_data, prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError
from jaxtts.io.lock import locked
from jaxtts.io.storage import write_text
from jaxtts.pipeline.clock import Clock
from jaxtts.pipeline.report import write_pages
from jaxtts.pipeline.request import Request
from jaxtts.pipeline.sharing import add_credits
from jaxtts.pipeline.stages import VoiceTrainer
from jaxtts.pipeline.voice_checks import check_request, keep_vocoder
from jaxtts.recipes.recipe import Stage
from jaxtts.synthesis.voice_models import VoiceModels

_log = logging.getLogger(__name__)

DEFAULT_MINUTES = 30.0

_ALIGNING_SHARE = 0.1  # The most of the time left that aligning may take.


def make_voice(request: Request, began: float, flags: TextFlags | None = None) -> None:
    """Does whatever is left to do. The minutes count from `began`, on the monotonic clock.

    Without `flags`, the text is read as the request's source says.
    """
    request, stages, aligner, vocoder = check_request(request, flags)
    work = request.work.folder
    with locked(work):
        data = _prepare(request)
        aligner = aligner and infer_phone_table(aligner, data)
        keep_vocoder(vocoder, request)
        clock = Clock(work / "clock.json", request.minutes, DEFAULT_MINUTES, began)
        if request.more_minutes:
            clock.allow_more(request.more_minutes, began)
        with clock.running():
            _align(request, stages, data, aligner, clock, began)
            trainer = VoiceTrainer(stages, request, data, clock)
            took_a_step = trainer.train_all()
            bundles = {stage.part: trainer.bundle(stage) for stage in stages if stage.part}
            VoiceModels(bundles).with_vocoder(vocoder).save(request.out)
            corpora = {corpus_name(folder): folder for folder in request.source.folders}
            add_credits(request.out, corpora, trainer.first_voice, request.source.hints.encoding)
            runs = [work / stage.name for stage in stages if stage.part]
            write_pages(request, data, runs, clock.used)
    if not took_a_step:
        hint = f"Give more --minutes to train it further, or delete it and {work} to start over."
        _log.info("%s is finished. %s", request.out, hint)
    elif clock.used > 63 * clock.minutes:
        _log.warning("This took %.1f minutes: compiling left no time to train.", clock.used / 60)


def _prepare(request: Request) -> PreparedData:
    data = prepare(request.source, request.run_folder("data"))
    _log.info("Prepared %s.", describe_data(data))
    if data.tokenizer.kind == "lexicon" and not data.tokenizer.lexicon:
        raise InputError("The TextGrids have no word tier to learn words from. Add a --dictionary.")
    return data


def _align(
    request: Request,
    stages: Sequence[Stage],
    data: PreparedData,
    aligner: Bundle | None,
    clock: Clock,
    began: float,
) -> None:
    """Leaves the times and the suspects in the data. Runs that learned from others are retired."""
    run = request.run(stages[0])
    seconds = 60 * clock.minutes if run else clock.left  # The clock may be about to start again.
    deadline = time.monotonic() + max(_ALIGNING_SHARE * seconds, 20.0)
    alignments = Alignments.find(data)
    if not alignments or aligner and alignments.model != aligner.identity:
        if alignments and alignments.model == FROM_TEXTGRIDS:
            raise InputError("The TextGrids already give the times. Leave out --aligner.")
        _log.info("Aligning the text with the recordings.")
        aligner = aligner or choose_aligner(data, deadline)
        (alignments := align_data(data, aligner)).save(data.folder)
    if run and run.data not in (alignments.identity, alignments.data):
        _retire_runs(request, stages, clock, began)

    suspects, leaves_out = Suspects.find(data), not request.keep_suspects
    if suspects is None:
        ids = [] if request.trusted else find_suspects(data, aligner, alignments, deadline)
        suspects = Suspects(ids, leaves_out)
    if suspects.ids and suspects.are_left_out != leaves_out and request.run(stages[0]):
        raise InputError(
            f"{request.out} was begun {'with' if leaves_out else 'without'} --keep_suspects. "
            "Resume it so, or choose a new --out."
        )
    dataclasses.replace(suspects, are_left_out=leaves_out).save(data)
    write_text(request.out / SUSPECT_LIST, "".join(f"{name}\n" for name in suspects.ids))
    fate = "left out; --keep_suspects keeps them." if leaves_out else "kept."
    warn_of_suspects(suspects.ids, request.out / SUSPECT_LIST, f"Suspects are {fate}")


def _retire_runs(request: Request, stages: Sequence[Stage], clock: Clock, began: float) -> None:
    """A correction to a voice that trained for days should not cost as many again, unasked."""
    asked = request.minutes or request.more_minutes
    minutes = asked or min(clock.minutes, max(clock.left / 60, DEFAULT_MINUTES))
    clock.restart(minutes, began)
    _log.info(
        "The corpus or its alignment has changed. Going on for %g minutes from the weights "
        "learned so far, which are kept in %s.",
        minutes,
        request.work.retire([stage.name for stage in stages]),
    )
