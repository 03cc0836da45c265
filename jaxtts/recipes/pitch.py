"""The pitch extractor: `jaxtts train pitch DATA --out RUN`. It needs no text."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from jaxtts.audio.contour import CLOSE_CENTS, Contour
from jaxtts.audio.praat import LabelConfig, praat_contour
from jaxtts.audio.spec import DIFFSINGER, HIFIGAN, AudioSpec
from jaxtts.bundle.bundle import Card
from jaxtts.config import at_least, fraction
from jaxtts.data.annotations import Contours, measure_contours, read_contours
from jaxtts.data.pitch_examples import Distortion, PitchWindows
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.table import Batch
from jaxtts.errors import InputError
from jaxtts.io.paths import as_path
from jaxtts.io.storage import digest
from jaxtts.layers import Mode
from jaxtts.models.pitch import Pitch, PitchConfig, PitchExtractor
from jaxtts.recipes import plots
from jaxtts.recipes.optimizers import clipped
from jaxtts.recipes.recipe import Recipe, TrainingData, initialized, window_mel_and_mask
from jaxtts.training.task import Networks, Phase, Task, Term, TrainConfig

_TARGET_BLUR = 25 / 1200  # In octaves: the spread of the target over the bins.


@dataclasses.dataclass(frozen=True)
class PitchSettings(TrainConfig):
    """The defaults are DiffSinger's."""

    model: PitchConfig = PitchConfig()
    audio: AudioSpec = DIFFSINGER
    labels: LabelConfig = LabelConfig()
    distortion: Distortion = Distortion()
    window_frames: int = 8000  # Longer clips are cut into several examples.
    f0_loss: Literal["l1", "l2"] = "l1"  # Without bins.
    f0_weight: float = at_least(0, 1.0)
    voicing_weight: float = at_least(0, 1.0)

    steps: int | None = 60_000
    batch_size: int = 32  # DiffSinger's 20,000 frames, at a little over 3 s a clip.
    learning_rate: float = 0.125 / math.sqrt(2000)
    warmup_steps: int = at_least(0, 1999)
    inverse_sqrt: bool = True  # After warming up, the rate falls with the root of the step.
    beta1: float = fraction(0.9)
    beta2: float = fraction(0.999)
    weight_decay: float = at_least(0, 0.01)
    clip_norm: float = 1.0
    log_every: int = 100
    validate_every: int = 2000
    save_every: int = 2000

    def rate(self, step: int, planned: float) -> float:
        falling = min((self.warmup_steps + 1) / (step + 1), 1) ** 0.5 if self.inverse_sqrt else 1
        return super().rate(step, planned) * falling

    def optimizer(self) -> optax.GradientTransformation:
        adamw = optax.adamw(1.0, self.beta1, self.beta2, weight_decay=self.weight_decay)
        return clipped(adamw, self.clip_norm)


PRESETS = {
    "paper": PitchSettings(),
    "small": PitchSettings(
        model=PitchConfig(
            width=192,
            kernel_size=3,
            prenet_layers=2,
            encoder_blocks=0,
            predictor_layers=2,
            dropout=0.0,
            positions=False,
            relative_level=True,
            bins=192,
        ),
        audio=HIFIGAN,
        labels=LabelConfig(low_hz=55.0, high_hz=1100.0, voicing_threshold=0.45, narrow=True),
        distortion=Distortion(shift=0.7, resynthesis=0.35, colour=0.7, noise=0.6, balance=True),
        window_frames=48,
        steps=5000,
        buckets=1,
        learning_rate=3e-3,
        warmup_steps=100,
        inverse_sqrt=False,
        anneal=0.6,
        beta2=0.98,
        weight_decay=0.05,
        validate_every=1000,
        save_every=500,
    ),
}


def pitch_terms(
    pitch: Pitch,
    target: Float[Array, "batch frames"],
    voiced: Bool[Array, "batch frames"],
    mask: Bool[Array, "batch frames"],
    settings: PitchSettings,
) -> dict[str, Term]:
    """The F0 error over voiced frames, and the voicing's cross-entropy over all real ones.

    `target` is normalised, or with bins in log2 Hz.
    """
    config = settings.model
    if config.bins:
        distances = (target[..., None] - config.bin_octaves) / _TARGET_BLUR
        errors = optax.softmax_cross_entropy(pitch.bin_logits, jax.nn.softmax(-(distances**2) / 2))
    else:
        errors = (jnp.abs if settings.f0_loss == "l1" else jnp.square)(pitch.value - target)
    if not config.voicing:
        return {"f0": Term.mean(errors, mask, settings.f0_weight)}
    voicing = optax.sigmoid_binary_cross_entropy(pitch.unvoiced_logit, ~voiced)
    return {
        "f0": Term.mean(errors, mask & voiced, settings.f0_weight),
        "voicing": Term.mean(voicing, mask, settings.voicing_weight),
    }


def loss(
    networks: Networks, batch: Batch, mode: Mode, *, settings: PitchSettings
) -> dict[str, Term]:
    mel, mask = window_mel_and_mask(batch, settings.audio)
    pitch, scale, hz = networks["pitch"](mel, mask, mode), networks["pitch"].scale, batch["hz"]
    target, voiced = scale.target(hz, mask), mask & (hz > 0)
    if settings.model.bins:
        target = jnp.log2(jnp.maximum(scale.undo(target), 1.0))
    predicted_hz = jnp.clip(scale.undo(jax.lax.stop_gradient(pitch.value)), 1.0, 1e5)
    cents = 1200 * jnp.abs(jnp.log2(predicted_hz / jnp.maximum(hz, 1.0)))
    return pitch_terms(pitch, target, voiced, mask, settings) | {
        "error_cents": Term.mean(cents, voiced, 0),
        f"within_{CLOSE_CENTS}_cents": Term.mean(cents <= CLOSE_CENTS, voiced, 0),
        "voicing_error": Term.mean((networks["pitch"].hz(pitch, mask) > 0) != voiced, mask, 0),
    }


def predict(networks: Networks, batch: Batch, mode: Mode, *, spec: AudioSpec) -> dict[str, Any]:
    model, (mel, mask) = networks["pitch"], window_mel_and_mask(batch, spec)
    return {"mel": mel, "predicted": model.hz(model(mel, mask, mode), mask)}


def present(clip_id: str, arrays: Batch) -> Mapping[str, Any]:
    frames = arrays["hz_length"]
    figure, axes = plots.panels(clip_id, 2)
    plots.heatmap(axes[0], "Mel", arrays["mel"][:frames])
    plots.pitch(axes[1], arrays["predicted"][:frames], arrays["hz"][:frames])
    return {"pitch": figure}


def _labels(settings: PitchSettings, data: PreparedData, clips: Sequence[PreparedClip]) -> Contours:
    config, step = settings.labels, 1 / settings.audio.frame_rate
    if config.folder is not None:
        return read_contours(as_path(config.folder), clips)

    def measure(clip: PreparedClip) -> Contour:
        return praat_contour(data.wave(clip, data.sample_rate), data.sample_rate, step, config)

    method = digest("praat", dataclasses.asdict(config), step)
    return measure_contours(data, method, functools.partial(map, measure))


def task(settings: PitchSettings, dataset: TrainingData) -> Task:
    data, spec, config = dataset.data, settings.audio, settings.model
    if spec.peak is not None:
        raise InputError("The pitch extractor reads audio in pieces. Leave --audio.peak unset.")
    contours = _labels(settings, data, dataset.clips)
    hz = np.concatenate([np.zeros(0), *(contours[clip.id].hz for clip in dataset.training)])
    hz = hz[hz > 0]
    if config.bins and ((hz < config.low_hz) | (hz > config.high_hz)).any():
        raise InputError(
            f"The labels run from {hz.min():.0f} to {hz.max():.0f} Hz, beyond the model's bins. "
            "Widen --model.low_hz and --model.high_hz."
        )
    network = initialized(functools.partial(PitchExtractor, config, spec.n_mels), settings.seed)
    network.scale.fit(hz)
    span = config.low_hz * 1.1, config.high_hz / 1.05
    windows = functools.partial(PitchWindows, data, contours, spec, span)
    validation_frames = max(settings.window_frames, 1024)
    return Task(
        networks={"pitch": network},
        phases=[Phase(functools.partial(loss, settings=settings), {"pitch": settings.optimizer()})],
        training=windows(dataset.training, settings.window_frames, settings.distortion).examples(),
        validation=windows(dataset.validation, validation_frames, Distortion()).examples(),
        card=Card("pitch", dataclasses.asdict(config), spec),
        data=digest(data.identity, hz.tobytes() if settings.labels.folder else None),
        predict=functools.partial(predict, spec=spec),
        present=present,
    )


RECIPE = Recipe("pitch", PRESETS, task, needs_text=False)
