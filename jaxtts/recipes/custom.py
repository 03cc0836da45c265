"""The parts from which a user's own script makes its task. `jaxtts.experiment` offers them."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jaxtts.audio.griffin_lim import griffin_lim
from jaxtts.audio.recording import Recording
from jaxtts.audio.spec import HIFIGAN, AudioSpec
from jaxtts.config import Config, at_least, fraction
from jaxtts.data.examples import Examples
from jaxtts.data.table import Batch
from jaxtts.errors import InputError, some
from jaxtts.layers import Mode
from jaxtts.recipes import plots, tacotron
from jaxtts.recipes.duration import VietTTSSettings
from jaxtts.recipes.recipe import Recipe, TrainingData, initialized, mel_and_mask, token_mask
from jaxtts.recipes.speakers import load_aligned
from jaxtts.synthesis.acoustic.custom import AcousticModel, build_model, config_class, custom_kind
from jaxtts.training.task import Networks, Phase, Task, TrainConfig


class Data:
    """The prepared data that the command was given. Its clips go by their ids."""

    def __init__(self, _dataset: TrainingData) -> None:
        self._dataset = _dataset
        self._clips = {clip.id: clip for clip in _dataset.data.clips}

    @property
    def ids(self) -> list[str]:
        """Those of every split."""
        return list(self._clips)

    def split(self, clip: str) -> str:
        """`train`, `validation` or `test`."""
        return self._clips[clip].split

    def text(self, clip: str) -> str:
        return self._clips[clip].text

    def speaker(self, clip: str) -> str:
        return self._clips[clip].speaker

    def wave(self, clip: str, sample_rate: int) -> np.ndarray:
        """Levelled and trimmed, as a batch has it."""
        return self._dataset.data.wave(self._clips[clip], sample_rate)


def custom_recipe(
    name: str, task: Callable[[Any, Data], Task], settings: type[TrainConfig]
) -> Recipe:
    """Settings that extend Tacotron's get its presets, under the defaults that they declare."""
    presets, gta = {"small": settings()}, None
    if issubclass(settings, tacotron.TacotronSettings):
        subclasses = settings.__mro__[: settings.__mro__.index(tacotron.TacotronSettings)]
        declared = {field for subclass in subclasses for field in vars(subclass)}
        presets = {
            size: settings(**{name: x for name, x in vars(preset).items() if name not in declared})
            for size, preset in tacotron.PRESETS.items()
        }
        gta = tacotron.gta

    def make(settings: TrainConfig, dataset: TrainingData) -> Task:
        made = task(settings, Data(dataset))
        return dataclasses.replace(made, data=made.data or dataset.data.identity)

    return Recipe(name, presets, make, needs_text=False, gta=gta, is_custom=True)


def with_mel(batch: Batch, audio: AudioSpec) -> Batch:
    """The batch with `mel`, `frame_mask` and `token_mask`. Call it in a loss, on the device."""
    mel, frame_mask = mel_and_mask(batch, audio)
    return batch | {"mel": mel, "frame_mask": frame_mask, "token_mask": token_mask(batch)}


def with_feature(task: Task, name: str, values: Mapping[str, Any]) -> Task:
    """The task with `batch[name]`, from a number or an array for each clip's id.

    Arrays that differ in their first axis are padded, and the batch also gets `NAME_length`.
    """
    if lacking := [c for c in [*task.training.ids, *task.validation.ids] if c not in values]:
        raise InputError(f"{name} has no value for {some(lacking)}. Give one for every clip.")
    if name in task.validation.batch([0], task.validation.sizes([0])):
        raise InputError(f"The batch has {name} already. Give the feature another name.")
    arrays = _feature_arrays(name, values)
    varies = len({array.shape for array in arrays.values()}) > 1

    def extend(examples: Examples) -> Examples:
        rows = [arrays[clip] for clip in examples.ids]
        if table := examples._table:
            add = table.with_rows if varies else table.with_values
            return Examples._of(examples.ids, add(**{name: rows}))

        def add_to(read: Callable[..., Mapping[str, Any]]) -> Callable[..., Batch]:
            return lambda index, *random: {**read(index, *random), name: rows[index]}

        lengths = {**examples.lengths, name: list(map(len, rows))} if varies else examples.lengths
        vary = add_to(examples.vary) if examples.vary else None
        return dataclasses.replace(examples, load=add_to(examples.load), lengths=lengths, vary=vary)

    training, validation = extend(task.training), extend(task.validation)
    return dataclasses.replace(task, training=training, validation=validation)


def _feature_arrays(name: str, values: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """All as float32, unless all are whole numbers or truth values."""
    arrays = {clip: np.asarray(value) for clip, value in values.items()}
    first_clip, first = next(iter(arrays.items()))
    for clip, array in arrays.items():
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise InputError(f"{name} of {clip} is not all finite numbers. Give it a sound value.")
        if (array.ndim, array.shape[1:]) != (first.ndim, first.shape[1:]):
            raise InputError(
                f"{name} has shape {array.shape} for {clip}, but {first.shape} for {first_clip}. "
                "Let only the first axis vary."
            )
    kinds = {array.dtype.kind for array in arrays.values()}
    kind = np.float32 if "f" in kinds else bool if kinds == {"b"} else np.int32
    return {clip: array.astype(kind, copy=False) for clip, array in arrays.items()}


def tacotron_task(settings: tacotron.TacotronSettings, data: Data) -> Task:
    """What `jaxtts train tacotron` runs: one phase, and one network called `tacotron`."""
    data._dataset.data.check_has_text()
    return tacotron.task(settings, data._dataset)


@dataclasses.dataclass(frozen=True)
class AcousticSettings(VietTTSSettings):
    """Extend this with `model`, a `Config` of the model's sizes. The defaults suit a CPU."""

    model: Config = Config()
    audio: AudioSpec = HIFIGAN

    steps: int | None = 2000
    batch_size: int = 8
    buckets: int = 2
    learning_rate: float = 3e-3
    weight_decay: float = at_least(0, 0.05)
    warmup_steps: int = at_least(0, 50)
    anneal: float = fraction(0.5)
    validate_every: int = 500
    save_every: int = 250


def acoustic_task(model: type[AcousticModel], settings: AcousticSettings, data: Data) -> Task:
    """Trains `model` on aligned data: one phase, and one network called `acoustic`."""
    kind, spec = custom_kind(model), settings.audio
    if not isinstance(settings.model, wanted := config_class(model)):
        raise InputError(
            f"{model.__name__} takes a {wanted.__name__}, but the settings' model is none. "
            f"Add `model: {wanted.__name__} = {wanted.__name__}()` to {type(settings).__name__}."
        )
    dataset, alignments = load_aligned(settings, data._dataset)
    if dataset.speakers:
        raise InputError(
            f"{dataset.data.folder} has several speakers, and {model.__name__} speaks as one. "
            "Prepare one speaker's recordings alone, or give --blend=true to take them for one."
        )
    card = dataset.card(kind, settings.model, spec)
    training, validation = tacotron.timed_examples(dataset, alignments, spec, zero_silence=False)

    def loss(networks: Networks, batch: Batch, mode: Mode) -> Mapping[str, Any]:
        return networks["acoustic"].loss(with_mel(batch, spec), mode)

    def predict(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
        """It gets only what `say` has, so a model that needs more fails now, and not later."""
        batch = with_mel(batch, spec)
        text = {name: batch[name] for name in ("tokens", "token_mask", "durations", "frame_mask")}
        return {"predicted": networks["acoustic"].mel(text, mode), "true": batch["mel"]}

    return Task(
        networks={
            "acoustic": initialized(lambda rngs: build_model(model, card, rngs), settings.seed)
        },
        phases=[Phase(loss, {"acoustic": settings.optimizer()})],
        training=training,
        validation=validation,
        card=card,
        data=alignments.identity,
        predict=predict,
        present=functools.partial(_present, spec=spec),
    )


def _present(clip_id: str, arrays: Batch, *, spec: AudioSpec) -> Mapping[str, Any]:
    frames = spec.frame_count(arrays["wave_length"])
    mel, true = arrays["predicted"][:frames], arrays["true"][:frames]
    figure, _ = plots.compare_mels(clip_id, mel, true, 2, "Predicted mel, at the true durations")
    return {"mel": figure, "speech": Recording(griffin_lim(mel, spec), spec.sample_rate)}
