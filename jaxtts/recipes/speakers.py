"""Which speakers a model has: those of its data, and those of the model that it starts from."""

import dataclasses
import logging

from jaxtts.corpus.clips import ONLY_SPEAKER
from jaxtts.corpus.speaker_names import normalize_name
from jaxtts.data.annotations import Alignments
from jaxtts.data.prepared import PreparedClip
from jaxtts.errors import some
from jaxtts.recipes.recipe import TrainingData
from jaxtts.training.task import TrainConfig

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class SpeakerSettings(TrainConfig):
    blend: bool = False  # Takes all the data's speakers for one.
    speaker_name: str = ONLY_SPEAKER  # For data that names no speaker, beside those of `--init`.
    keep_speakers: bool = True  # Those of `--init`, even if the data has no clips of them.


def assign_speakers(settings: SpeakerSettings, dataset: TrainingData) -> TrainingData:
    """Decides which speakers the model has, and gives each clip to one of them."""
    known = dataset.speakers if settings.keep_speakers or dataset.resumes else ()
    spellings = {normalize_name(name): name for name in known} | {name: name for name in known}

    def rename(clip: PreparedClip) -> PreparedClip:
        name = settings.speaker_name if clip.speaker == ONLY_SPEAKER else clip.speaker
        name = spellings.get(name) or spellings.get(normalize_name(name), name)
        return dataclasses.replace(clip, speaker=name)

    training, validation = [*map(rename, dataset.training)], [*map(rename, dataset.validation)]
    present = sorted({clip.speaker for clip in training})
    if settings.blend or (not known and (len(present) < 2 or dataset.resumes)):
        return dataclasses.replace(dataset, speakers=())
    # The first speaker is the default, so a new speaker who comes alone goes first.
    is_newcomer = len(present) == 1 and present[0] not in known
    names = tuple(dict.fromkeys([*present, *known] if is_newcomer else [*known, *present]))
    if present:
        _log.info("Speakers: %s.", some(names, 20))
    dataset = dataclasses.replace(dataset, training=training, validation=validation, speakers=names)
    return dataset.filter(lambda clip: clip.speaker in names, "an unknown speaker")


def load_aligned(
    settings: SpeakerSettings, dataset: TrainingData
) -> tuple[TrainingData, Alignments]:
    """The clips that are aligned, with their speakers assigned, and the alignments."""
    alignments = Alignments.load(dataset.data)
    dataset = dataset.filter(lambda clip: clip.id in alignments.clips, "no alignment")
    return assign_speakers(settings, dataset), alignments
