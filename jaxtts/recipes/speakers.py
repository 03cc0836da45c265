"""Which speakers a model has: those of its data, and those of the model that it starts from."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxtts.corpus.clips import ONLY_SPEAKER
from jaxtts.corpus.names import folded
from jaxtts.data.prepared import PreparedClip
from jaxtts.errors import some
from jaxtts.recipes.recipe import TrainingData
from jaxtts.training.task import TrainConfig

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class SpeakerSettings(TrainConfig):
    blend: bool = False  # Takes all the data's speakers for one.
    speaker_name: str = ONLY_SPEAKER  # For data that names no speaker, beside those of `--init`.


class SpeakerTable(NamedTuple):
    """A model's speakers, and the clips that it learns them from."""

    names: tuple[str, ...]  # In the order of their rows. A model of one speaker has none.
    training: Sequence[PreparedClip]
    validation: Sequence[PreparedClip]

    @property
    def absent(self) -> tuple[str, ...]:
        """Those who have no clip to learn from."""
        heard = {clip.speaker for clip in self.training}
        return tuple(name for name in self.names if name not in heard)

    def row(self, clip: PreparedClip) -> np.int32:
        return np.int32(self.names.index(clip.speaker) if self.names else 0)


def speaker_table_of(
    settings: SpeakerSettings,
    material: TrainingData,
    splits: Sequence[Sequence[PreparedClip]],
) -> SpeakerTable:
    """`splits` are the material's training and validation clips that the model can use."""
    known = material.speakers
    spellings = {folded(name): name for name in known} | {name: name for name in known}

    def named(clip: PreparedClip) -> PreparedClip:
        name = settings.speaker_name if clip.speaker == ONLY_SPEAKER else clip.speaker
        return dataclasses.replace(
            clip, speaker=spellings.get(name) or spellings.get(folded(name), name)
        )

    heard = sorted({named(clip).speaker for clip in splits[0]})
    if settings.blend or (not known and (len(heard) < 2 or material.resumes)):
        return SpeakerTable((), *splits)
    # The first is the default, which a new speaker who comes alone is meant to be.
    is_newcomer = len(heard) == 1 and heard[0] not in known
    names = tuple(dict.fromkeys([*heard, *known] if is_newcomer else [*known, *heard]))
    if heard:
        _log.info("Speakers: %s.", some(names, 20))
    training, validation = (list(map(named, clips)) for clips in splits)
    material = dataclasses.replace(material, training=training, validation=validation)
    return SpeakerTable(
        names, *material.usable(lambda clip: clip.speaker in names, "an unknown speaker")
    )
