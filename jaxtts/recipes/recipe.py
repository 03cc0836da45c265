"""What a recipe is, and the parts that recipes share."""

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from flax import nnx

from jaxtts.audio.mel import log_mel, mels_of
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import InputError, counted, some
from jaxtts.layers import Mode, length_mask
from jaxtts.text.symbols import Symbols
from jaxtts.training.task import Networks, Task, TrainConfig

T = TypeVar("T")

_log = logging.getLogger(__name__)

_CLIPS_FOR_STATISTICS = 64


@dataclasses.dataclass(frozen=True)
class Material:
    """What a task is made from. A task that is only evaluated has no training clips."""

    data: PreparedData
    symbols: Symbols
    training: Sequence[PreparedClip]
    validation: Sequence[PreparedClip]
    speakers: tuple[str, ...] = ()  # Those that the model has already.
    resumes: bool = False  # Then a model that has no speakers cannot gain any.

    def usable(
        self, keep: Callable[[PreparedClip], bool], fault: str
    ) -> tuple[list[PreparedClip], list[PreparedClip]]:
        """The training and validation clips to `keep`. The others are named, with their `fault`."""
        if dropped := sorted({c.id for c in [*self.training, *self.validation] if not keep(c)}):
            clips = counted(len(dropped), "clip")
            _log.warning("Skipped %s with %s: %s", clips, fault, some(dropped, 100))
        training = list(filter(keep, self.training))
        validation = list(filter(keep, self.validation)) or training[:1]
        if not validation or (self.training and not training):
            raise InputError(f"Every clip of {self.data.folder} has {fault}. Check the data.")
        return training, validation


class Gta(NamedTuple):
    """How an acoustic model gives a clip's mel at the true timing, to fine-tune a vocoder on."""

    predict: Callable[[Networks, Batch, Mode], Mapping[str, jax.Array]]  # As a task's.
    mel_and_wave: Callable[[Batch], tuple[np.ndarray, np.ndarray]]  # From one clip's rows.


@dataclasses.dataclass(frozen=True)
class Recipe:
    name: str
    presets: Mapping[str, TrainConfig]
    task: Callable[[Any, Material], Task]
    needs_text: bool = True
    gta: Callable[[Bundle], Gta] | None = None
    # It is given the run's settings.
    open: Callable[[Path, Any], PreparedData] = lambda folder, _: PreparedData(folder)
    is_custom: bool = False  # A user's script. Only its task can tell which kind of model it makes.


def with_room_for(symbols: Symbols, model: Any) -> Any:
    """The model's config, with a larger vocabulary if the data needs one."""
    return dataclasses.replace(model, vocab_size=max(model.vocab_size, len(symbols)))


def initialized(build: Callable[[nnx.Rngs], T], seed: int) -> T:
    """Builds networks in one compiled call, which is quicker than a call for each array."""
    return nnx.jit(lambda key: build(nnx.Rngs(key)))(jax.random.key(seed))


def sample_frames(examples: Examples, spec: AudioSpec) -> np.ndarray:
    """Mel frames from all over the examples, for their mean and spread."""
    indices = range(0, len(examples), -(-len(examples) // _CLIPS_FOR_STATISTICS))
    return np.concatenate(list(mels_of((examples.load(i)["wave"] for i in indices), spec)))


def mel_and_mask(batch: Batch, spec: AudioSpec) -> tuple[jax.Array, jax.Array]:
    mel = log_mel(batch["wave"], batch["wave_length"], spec)
    return mel, length_mask(spec.frame_count(batch["wave_length"]), mel.shape[1])


def token_mask(batch: Batch) -> jax.Array:
    return length_mask(batch["tokens_length"], batch["tokens"].shape[1])
