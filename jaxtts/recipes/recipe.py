"""What a recipe is, and the parts that recipes share."""

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import numpy as np
from flax import nnx

from jaxtts.audio.mel import log_mel, log_mel_of_padded
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.config import flatten
from jaxtts.data.examples import Examples
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.table import Batch, Table
from jaxtts.errors import InputError, counted, some
from jaxtts.layers import Mode, length_mask
from jaxtts.text.symbols import Symbols
from jaxtts.training.task import Networks, Task, TrainConfig

T = TypeVar("T")

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TrainingData:
    """What a task is made from. A task that is only evaluated has no training clips."""

    data: PreparedData
    symbols: Symbols
    training: Sequence[PreparedClip]
    validation: Sequence[PreparedClip]
    speakers: tuple[str, ...] = ()  # The model's, in row order. A single-speaker model has none.
    resumes: bool = False  # Then a model that has no speakers cannot gain any.

    @property
    def clips(self) -> list[PreparedClip]:
        return [*self.training, *self.validation]

    @property
    def absent_speakers(self) -> tuple[str, ...]:
        """The model's speakers who have no training clip."""
        present = {clip.speaker for clip in self.training}
        return tuple(name for name in self.speakers if name not in present)

    def speaker_index(self, clip: PreparedClip) -> np.int32:
        return np.int32(self.speakers.index(clip.speaker) if self.speakers else 0)

    def filter(self, keep: Callable[[PreparedClip], bool], fault: str) -> "TrainingData":
        """Only the clips to `keep`. A warning names the others, with their `fault`."""
        if dropped := sorted({clip.id for clip in self.clips if not keep(clip)}):
            clips = counted(len(dropped), "clip")
            _log.warning("Skipped %s with %s: %s", clips, fault, some(dropped, 100))
        training = list(filter(keep, self.training))
        validation = list(filter(keep, self.validation)) or training[:1]
        if not validation or (self.training and not training):
            raise InputError(f"Every clip of {self.data.folder} has {fault}. Check the data.")
        return dataclasses.replace(self, training=training, validation=validation)

    def examples(self, table: Callable[[Sequence[PreparedClip]], Table]) -> list[Examples]:
        """To train and to validate on, from tables that have a row for each clip."""
        splits = self.training, self.validation
        return [Examples._of([clip.id for clip in clips], table(clips)) for clips in splits]

    def card(self, kind: str, config: Any, spec: AudioSpec | None) -> Card:
        """For a model that reads the data's tokens."""
        sizes = dataclasses.asdict(config)
        return Card(kind, sizes, spec, self.data.tokenizer, self.symbols, self.speakers)


class Gta(NamedTuple):
    """How an acoustic model makes ground-truth-aligned mels, to fine-tune a vocoder on."""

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
    # Its settings when it starts from the bundled voice's part. Without them, it does not.
    adapting: Mapping[str, Any] | None = None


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
    # Opens the data, given its path and the run's settings.
    open: Callable[[Path, Any], PreparedData] = lambda folder, _: PreparedData(folder)
    is_custom: bool = False  # A user's script. Only its task can tell which kind of model it makes.
    stages: Sequence[Stage] = ()  # For an acoustic model: all that a voice needs, in order.
    # For `voice`, from the minutes and the data.
    choose_preset: Callable[[float, PreparedData], str] | None = None
    # The settings that a run takes from the model that it starts from.
    inherited_settings: Callable[[Bundle], dict[str, Any]] = _model_and_audio
    upgrade: Callable[[Mapping[str, Any]], dict[str, Any]] = dict  # An earlier release's settings.


def fit_vocabulary(symbols: Symbols, model: Any) -> Any:
    """The model's config, with a larger vocabulary if the data needs one."""
    return dataclasses.replace(model, vocab_size=max(model.vocab_size, len(symbols)))


def initialized(build: Callable[..., T], seed: int) -> T:
    """`build(rngs=...)` in one compiled call, which is quicker than a call for each array."""
    return nnx.jit(lambda key: build(rngs=nnx.Rngs(key)))(jax.random.key(seed))


def mel_and_mask(batch: Batch, spec: AudioSpec) -> tuple[jax.Array, jax.Array]:
    mel = log_mel(batch["wave"], batch["wave_length"], spec)
    return mel, length_mask(spec.frame_count(batch["wave_length"]), mel.shape[1])


def window_mel_and_mask(batch: Batch, spec: AudioSpec) -> tuple[jax.Array, jax.Array]:
    """For a batch of windows, whose waves are padded already and whose `hz` counts the frames."""
    frames = batch["hz"].shape[1]
    return log_mel_of_padded(batch["wave"], frames, spec), length_mask(batch["hz_length"], frames)


def token_mask(batch: Batch) -> jax.Array:
    return length_mask(batch["tokens_length"], batch["tokens"].shape[1])
