"""What a recipe is, and the parts that recipes share."""

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import numpy as np
from flax import nnx

from jaxtts.audio.mel import log_mel, mels_of
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.config import flatten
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
class TrainingData:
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


class VoiceContext(Protocol):
    """What a stage can ask about the voice that it is part of."""

    data: PreparedData

    def settings(self, stage: "Stage") -> Any: ...

    def changes_for(self, stage: "Stage") -> dict[str, Any]:
        """The settings that the user gave."""

    def bundle(self, stage: "Stage") -> Bundle: ...

    def seconds_left(self) -> float: ...


class Stage(NamedTuple):
    """One of the models that `jaxtts voice` trains."""

    name: str  # Of its run folder and its flags.
    recipe: str
    part: str | None = "acoustic"  # What it becomes in the voice.
    share: float = 1.0  # The most of the time left that it may take.
    stops_early: bool = False  # At its preset's steps. Otherwise it takes all of its share.
    feeds_last: bool = False  # The last stage learns from it, so it is fixed once that has begun.
    # Runs first, until the last stage has begun. It returns settings, or None to skip the stage.
    prepare: Callable[[VoiceContext], Mapping[str, Any] | None] | None = None


def _model_and_audio(bundle: Bundle) -> dict[str, Any]:
    card = bundle.card.to_json()
    return flatten({"model": card["model"], "audio": card["audio"] or {}})


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How one kind of model is trained. Only the first three fields have no default."""

    name: str
    presets: Mapping[str, TrainConfig]
    task: Callable[[Any, TrainingData], Task]
    needs_text: bool = True
    gta: Callable[[Bundle], Gta] | None = None
    # It is given the run's settings.
    open: Callable[[Path, Any], PreparedData] = lambda folder, _: PreparedData(folder)
    is_custom: bool = False  # A user's script. Only its task can tell which kind of model it makes.
    stages: Sequence[Stage] = ()  # For an acoustic model: all that a voice needs, in order.
    # For `voice`, from the minutes and the data.
    choose_preset: Callable[[float, PreparedData], str] | None = None
    # The settings that a run takes from the model that it starts from.
    inherited_settings: Callable[[Bundle], dict[str, Any]] = _model_and_audio
    upgrade: Callable[[Mapping[str, Any]], dict[str, Any]] = dict  # An earlier release's settings.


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
