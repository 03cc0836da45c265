"""The parallel acoustic model: `jaxtts train parallel DATA --out RUN`."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from jaxtts.audio.comb import Frames
from jaxtts.audio.files import Recording
from jaxtts.audio.harmonic import harmonic_vocoder
from jaxtts.audio.mel import log_mel_of_padded
from jaxtts.audio.spec import HIFIGAN, AudioSpec
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.config import at_least, fraction
from jaxtts.data.alignments import Alignments
from jaxtts.data.examples import Batch
from jaxtts.data.prosody import ProsodyData
from jaxtts.layers import Mode, length_mask
from jaxtts.models.parallel import ParallelConfig, ParallelModel, Prosody
from jaxtts.recipes import plots
from jaxtts.recipes.measures import contours_of, fit_speakers, fit_statistics, usual_octaves
from jaxtts.recipes.optimizers import muon
from jaxtts.recipes.recipe import (
    Gta,
    Recipe,
    Stage,
    TrainingData,
    initialized,
    token_mask,
    with_room_for,
)
from jaxtts.recipes.sizes import choose_preset
from jaxtts.recipes.speakers import SpeakerSettings, speaker_table_of
from jaxtts.synthesis.postfilter import Postfilter
from jaxtts.training.task import Networks, Phase, Task, Term

_MEASURED_BY_SPEAKER = "speakers/mel", "speakers/room", "speakers/octaves"


@dataclasses.dataclass(frozen=True)
class ParallelSettings(SpeakerSettings):
    model: ParallelConfig = ParallelConfig()
    audio: AudioSpec = HIFIGAN
    pitch: str | None = None  # The extractor that labels the data. Without it, the shipped one.
    window_frames: int = 160  # Of each clip, in a step.
    weight_decay: float = at_least(0, 0.25)
    clip_norm: float = 1.0

    steps: int | None = 2500
    batch_size: int = 16
    buckets: int = 1
    learning_rate: float = 6e-3
    warmup_steps: int = at_least(0, 60)
    anneal: float = fraction(0.7)
    validate_every: int = 500
    save_every: int = 250


PRESETS = {
    "small": ParallelSettings(),
    "medium": ParallelSettings(
        model=ParallelConfig(
            width=224, encoder_blocks=4, decoder_blocks=6, encoder_dropout=0.4, decoder_dropout=0.2
        ),
        steps=5000,
        batch_size=24,
        learning_rate=5e-3,
    ),
    "large": ParallelSettings(
        model=ParallelConfig(
            width=384, encoder_blocks=6, decoder_blocks=8, prosody_width=192, prosody_blocks=4
        ),
        window_frames=256,
        steps=50_000,
        batch_size=32,
        buckets=4,
        learning_rate=2e-3,
        weight_decay=0.1,
        warmup_steps=500,
        validate_every=2000,
        save_every=1000,
    ),
}


class _Forced(NamedTuple):
    """What the model makes of a batch, given its true prosody. Mels are natural logarithms."""

    prosody: Prosody
    frames: Frames
    mel: Array
    true_mel: Array
    frame_mask: Array


def teacher_forced(model: ParallelModel, batch: Batch, mode: Mode) -> _Forced:
    size, spec = batch["hz"].shape[1], model.spec
    mask, frame_mask = token_mask(batch), length_mask(batch["hz_length"], size)
    x, prosody = model.encode(batch["tokens"], mask, mode, batch["speaker"])
    true = Prosody(batch["durations"], batch["token_octaves"], batch["token_energy"])
    frames = model.decode(x, true, mask, batch["first"], frame_mask, mode, batch["speaker"])
    true_mel = log_mel_of_padded(batch["wave"], size, spec) * spec.log_unit
    return _Forced(prosody, frames, model.mel(frames, batch["octaves"]), true_mel, frame_mask)


def loss(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Term]:
    model = networks["parallel"]
    prosody, frames, mel, true_mel, frame_mask = teacher_forced(model, batch, mode)
    mask, voiced = token_mask(batch), batch["hz"] > 0
    mean = model.usual(batch["speaker"]).mel[..., None, :]
    model.spread.observe(true_mel - mean, mel - mean, frame_mask, mode)
    log_ratio = jnp.log1p(prosody.durations) - jnp.log1p(batch["durations"])
    voicing = optax.sigmoid_binary_cross_entropy(frames.voiced_logit, voiced)
    return {
        "mel": Term.mean(jnp.abs(mel - true_mel).mean(axis=-1), frame_mask),
        "pitch": Term.mean(jnp.abs(frames.octaves - batch["octaves"]), frame_mask & voiced, 0.8),
        "voicing": Term.mean(voicing, frame_mask, 0.1),
        "duration": Term.mean(jnp.square(log_ratio), mask, 0.2),
        "token_pitch": Term.mean(jnp.abs(prosody.octaves - batch["token_octaves"]), mask, 0.2),
        "token_energy": Term.mean(jnp.square(prosody.energy - batch["token_energy"]), mask, 0.1),
    }


def predict(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
    model = networks["parallel"]
    _, frames, _, true_mel, _ = teacher_forced(model, batch, mode)
    return {
        "predicted": model.mel(frames, frames.octaves) / model.spec.log_unit,
        "true": true_mel / model.spec.log_unit,
        "predicted_hz": frames.hz,
    }


def present(clip_id: str, arrays: Batch, *, spec: AudioSpec) -> Mapping[str, Any]:
    """With each token's true prosody, and before `say` restores the detail."""
    names = "predicted", "true", "predicted_hz", "hz"
    mel, true_mel, hz, true_hz = (arrays[name][: arrays["hz_length"]] for name in names)
    figure, axes = plots.panels(clip_id, 3)
    plots.heatmap(axes[0], "Predicted mel", mel, like=true_mel)
    plots.heatmap(axes[1], "True mel", true_mel)
    plots.pitch(axes[2], hz, true_hz)
    return {"mel": figure, "speech": Recording(harmonic_vocoder(mel, hz, spec), spec.sample_rate)}


def task(settings: ParallelSettings, material: TrainingData) -> Task:
    data, symbols, spec = material.data, material.symbols, settings.audio
    alignments, config = Alignments.load(data), with_room_for(symbols, settings.model)
    splits = material.usable(lambda clip: clip.id in alignments.clips, "no alignment")
    speakers, training, validation = cast = speaker_table_of(settings, material, splits)
    contours = contours_of(data, settings.pitch)
    usual = usual_octaves(contours, training or validation)
    source = ProsodyData(data, alignments, contours, symbols, spec, usual, speakers)
    network = initialized(
        lambda rngs: ParallelModel(config, spec, speakers=len(speakers), rngs=rngs), settings.seed
    )
    if training:
        fit_statistics(network, data, training, usual)
    if training and speakers:
        fit_speakers(network, speakers, data, training, contours)
    return Task(
        networks={"parallel": network},
        phases=[Phase(loss, {"parallel": muon(settings.weight_decay, settings.clip_norm)})],
        training=source.examples(training, settings.window_frames),
        validation=source.examples(validation),
        card=Card("parallel", dataclasses.asdict(config), spec, data.tokenizer, symbols, speakers),
        data=alignments.identity,
        watch="mel",
        predict=predict,
        present=functools.partial(present, spec=spec),
        _measured=("scale/", "room", "usual_octaves", "spread/", *_MEASURED_BY_SPEAKER),
        _symbol_table="embed/embedding",
        _absent=cast.absent,
    )


def gta(bundle: Bundle) -> Gta:
    """At the true pitch, and with its detail restored, as a vocoder gets it from `say`."""
    spec = bundle.audio

    def forced(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
        found = teacher_forced(networks["parallel"], batch, mode)
        return {"mel": found.mel, "envelope": found.frames.envelope}

    def mel_and_wave(arrays: Batch) -> tuple[np.ndarray, np.ndarray]:
        parts = [arrays[name][: arrays["hz_length"]] for name in ("mel", "envelope", "octaves")]
        detail = Postfilter.of(bundle, int(arrays["speaker"]))
        mel = detail.restore(parts[0], parts[1], parts[2], int(arrays["index"])) / spec.log_unit
        return mel, arrays["wave"][spec.pad_length :][: len(mel) * spec.hop_length]

    return Gta(forced, mel_and_wave)


RECIPE = Recipe(
    "parallel",
    PRESETS,
    task,
    gta=gta,
    stages=[Stage("parallel", "parallel")],
    choose_preset=choose_preset,
)
