"""One round of training for the bundled voice. `train_round` shows every step.

Real speech is scarce, so Kokoro-82M reads most of what the voice learns. A round takes fresh
sentences and the last round's weights, so no more than one round's audio need exist.
"""

import dataclasses
import functools
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxtts.alignment.align import align_data, choose_aligner
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.hints import Hints
from jaxtts.data.annotations import Alignments
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.data.token_prosody import TokenProsody
from jaxtts.io.storage import replacing
from jaxtts.pipeline.models import halved, open_bundle, packed
from jaxtts.recipes import parallel, source_filter
from jaxtts.recipes.catalog import train_recipe
from jaxtts.recipes.prosody_lessons import with_lessons
from jaxtts.recipes.recipe import Recipe, TrainingData
from jaxtts.synthesis.vocoders.base import VocoderChoice
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.teacher.corpus import collect_prosody, write_corpus
from jaxtts.teacher.kokoro import Kokoro
from jaxtts.training.task import Task

# The teacher's speakers, with how much each reads. The first becomes the voice's default.
DISTILLED = {"af_heart": 4, "af_bella": 1, "am_michael": 1, "bf_emma": 1, "bm_george": 1}
OFFERED = (*DISTILLED, "kathleen")  # Other people's recordings only teach it real rooms and voices.

_ACOUSTIC_SHARE = 0.6  # Of the minutes.
_ACOUSTIC = {"batch_size": 24, "buckets": 3, "learning_rate": 4e-3, "weight_decay": 0.1}
_ACOUSTIC |= {"model.encoder_dropout": 0.3, "model.decoder_dropout": 0.1, "context_dropout": 0.12}
_LESSONS_FOR_A_CLIP = 4  # Sentences that the teacher only plans, for each that it reads aloud.
_MOST_REPEATS = 6
_LONGEST_SECONDS = 12.0  # A longer clip's text would pad every batch.


def train_round(
    teacher: Kokoro,
    sentences: Sequence[str],
    corpora: Sequence[Path],
    init: Path,
    number: int,
    count: int,
    minutes: float,
    out: Path,
) -> None:
    """Leaves the folders of its steps in `out`, and last `voice`. Every step resumes."""
    lessons = {}
    for speaker, share in DISTILLED.items():
        lines = share * count
        write_corpus(teacher, sentences, [speaker], lines, number * lines, out / "teacher")
        lines *= _LESSONS_FOR_A_CLIP
        lessons[speaker] = collect_prosody(
            teacher.prosody, sentences, speaker, lines, number * lines, out / "prosody"
        )
    folders = [*(out / "teacher" / speaker for speaker in DISTILLED), *corpora]
    source = Source(folders, hints=Hints.of("auto", None, "apart"))
    data = prepare(source, out / "data")
    if not Alignments.find(data):
        align_data(data, choose_aligner(data, math.inf)).save(data.folder)

    settings: dict[str, Any] = _ACOUSTIC | {"minutes": _ACOUSTIC_SHARE * minutes}
    recipe = dataclasses.replace(parallel.RECIPE, task=functools.partial(_task, lessons=lessons))
    train(recipe, data.folder, out / "parallel", init / "acoustic", settings)
    # The last round's model has not seen these sentences, so it errs on them as it will in use.
    settings = {"acoustic": str(init / "acoustic"), "minutes": (1 - _ACOUSTIC_SHARE) * minutes}
    train(source_filter.RECIPE, data.folder, out / "vocoder", init / "vocoder", settings)
    publish(out / "parallel", out / "vocoder", out / "voice")


def train(recipe: Recipe, data: Path, out: Path, init: Path, settings: dict[str, Any]) -> None:
    began = time.monotonic()
    train_recipe(recipe, data, out, preset=None, changes=settings, init=init, began=began)


def _task(
    settings: parallel.ParallelSettings,
    dataset: TrainingData,
    *,
    lessons: Mapping[str, Sequence[TokenProsody]],
) -> Task:
    """The teacher's clips are repeated, until they are about two thirds of the examples."""
    clips = [clip for clip in dataset.training if dataset.data.seconds(clip) <= _LONGEST_SECONDS]
    distilled = [clip for clip in clips if clip.speaker in DISTILLED]
    repeats = min(round(2 * len(clips) / len(distilled)) - 2, _MOST_REPEATS)
    training = clips + distilled * (repeats - 1)
    task = parallel.task(settings, dataclasses.replace(dataset, training=training))
    return with_lessons(task, lessons)


def publish(acoustic: Path, vocoder: Path, out: Path) -> None:
    """A voice in float16, with the offered speakers, and the discriminator for the next round."""
    generator, training = packed(vocoder)
    models = {"acoustic": halved(_with_speakers(open_bundle(acoustic), OFFERED))}
    with replacing(out) as partial:
        VoiceModels(models, VocoderChoice.trained(generator)).save(partial)
        generator.save(partial / "vocoder", training)


def _with_speakers(bundle: Bundle, wanted: Sequence[str]) -> Bundle:
    names = tuple(name for name in wanted if name in bundle.card.speakers)
    rows = list(map(bundle.card.speakers.index, names))
    weights = {n: x[rows] if n.startswith("speakers/") else x for n, x in bundle.weights.items()}
    kept = tuple(old for old in bundle.kept if set(old.kept_for) & set(names))
    card = dataclasses.replace(bundle.card, speakers=names)
    return dataclasses.replace(bundle, card=card, weights=weights, kept=kept)
