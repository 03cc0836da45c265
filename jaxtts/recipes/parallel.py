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
from jaxtts.audio.harmonic import harmonic_vocoder
from jaxtts.audio.recording import Recording
from jaxtts.audio.spec import HIFIGAN, AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.config import at_least, fraction
from jaxtts.data.mel_examples import ProsodyData
from jaxtts.data.table import Batch
from jaxtts.layers import Mode
from jaxtts.models.parallel import ParallelConfig, ParallelModel, Prosody
from jaxtts.recipes import plots
from jaxtts.recipes.corpus_statistics import (
    fit_speakers,
    fit_statistics,
    median_octaves,
    pitch_contours,
)
from jaxtts.recipes.optimizers import muon
from jaxtts.recipes.recipe import (
    Gta,
    Recipe,
    Stage,
    TrainingData,
    fit_vocabulary,
    initialized,
    token_mask,
    window_mel_and_mask,
)
from jaxtts.recipes.sizes import choose_preset
from jaxtts.recipes.speakers import SpeakerSettings, load_aligned
from jaxtts.synthesis.postfilter import Postfilter
from jaxtts.training.task import Networks, Phase, Task, Term

_MEASURED_BY_SPEAKER = "speakers/mel", "speakers/room", "speakers/octaves"


@dataclasses.dataclass(frozen=True)
class ParallelSettings(SpeakerSettings):
    model: ParallelConfig = ParallelConfig()
    audio: AudioSpec = HIFIGAN
    pitch: str | None = None  # The extractor that labels the data. Without it, the shipped one.
    window_frames: int = 160  # Of each clip, in a step.
    context_dropout: float = fraction(0.0)  # The share of tokens that their neighbours do not see.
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
        context_dropout=0.25,
        steps=5000,
        batch_size=24,
        learning_rate=5e-3,
    ),
    "large": ParallelSettings(
        model=ParallelConfig(
            width=384, encoder_blocks=6, decoder_blocks=8, prosody_width=192, prosody_blocks=4
        ),
        window_frames=256,
        context_dropout=0.15,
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

# Gentler than from scratch, so that a few minutes of speech do not wipe out what hours taught.
ADAPTING = {"learning_rate": 1.5e-3, "weight_decay": 0.05, "keep_speakers": False}


class Outputs(NamedTuple):
    """The predictions for a batch, decoded from its true prosody. Mels are natural logarithms."""

    prosody: Prosody
    frames: Frames
    mel: Array
    true_mel: Array
    frame_mask: Array


def teacher_forced(model: ParallelModel, batch: Batch, mode: Mode) -> Outputs:
    true_mel, frame_mask = window_mel_and_mask(batch, model.spec)
    true_mel, mask = true_mel * model.spec.log_unit, token_mask(batch)
    x, prosody = model.encode(batch["tokens"], mask, mode, batch["speaker"])
    true = Prosody(batch["durations"], batch["token_octaves"], batch["token_energy"])
    frames = model.decode(x, true, mask, batch["first"], frame_mask, mode, batch["speaker"])
    return Outputs(prosody, frames, model.mel(frames, batch["octaves"]), true_mel, frame_mask)


def f0_terms(frames: Frames, batch: Batch, mask: Array, pitch_weight: float) -> dict[str, Term]:
    """The pitch error over voiced frames, and the voicing's cross-entropy over all real ones."""
    voiced = batch["hz"] > 0
    voicing = optax.sigmoid_binary_cross_entropy(frames.voiced_logit, voiced)
    return {
        "pitch": Term.mean(jnp.abs(frames.octaves - batch["octaves"]), mask & voiced, pitch_weight),
        "voicing": Term.mean(voicing, mask, 0.1),
    }


def loss(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Term]:
    """Each term is logged by its name and summed with its weight. Add a loss here."""
    model, mask = networks["parallel"], token_mask(batch)
    prosody, frames, mel, true_mel, frame_mask = teacher_forced(model, batch, mode)
    # The model keeps running statistics of its over-smoothing, which the postfilter undoes.
    mean = model.usual(batch["speaker"]).mel[..., None, :]
    model.spread.observe(true_mel - mean, mel - mean, frame_mask, mode)
    log_ratio = jnp.log1p(prosody.durations) - jnp.log1p(batch["durations"])
    return {
        "mel": Term.mean(jnp.abs(mel - true_mel).mean(axis=-1), frame_mask),
        **f0_terms(frames, batch, frame_mask, pitch_weight=0.8),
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
    """With each token's true prosody, and before the postfilter that `say` applies."""
    names = "predicted", "true", "predicted_hz", "hz"
    mel, true_mel, hz, true_hz = (arrays[name][: arrays["hz_length"]] for name in names)
    figure, axes = plots.compare_mels(clip_id, mel, true_mel, 3)
    plots.pitch(axes[2], hz, true_hz)
    return {"mel": figure, "speech": Recording(harmonic_vocoder(mel, hz, spec), spec.sample_rate)}


def task(settings: ParallelSettings, dataset: TrainingData) -> Task:
    dataset, alignments = load_aligned(settings, dataset)
    data, symbols, speakers, spec = dataset.data, dataset.symbols, dataset.speakers, settings.audio
    contours = pitch_contours(data, settings.pitch)
    octaves = median_octaves(contours, dataset.training or dataset.validation)
    source = ProsodyData(data, alignments, contours, symbols, spec, octaves, speakers)
    config = fit_vocabulary(symbols, settings.model)
    build = functools.partial(ParallelModel, config, spec, speakers=len(speakers))
    build = functools.partial(build, context_dropout=settings.context_dropout)
    network = initialized(build, settings.seed)
    if dataset.training:
        fit_statistics(network, data, dataset.training, octaves)
        if speakers:
            fit_speakers(network, dataset, contours)
    return Task(
        networks={"parallel": network},
        phases=[Phase(loss, {"parallel": muon(settings.weight_decay, settings.clip_norm)})],
        training=source.examples(dataset.training, settings.window_frames),
        validation=source.examples(dataset.validation),
        card=dataset.card("parallel", config, spec),
        data=alignments.identity,
        watch="mel",
        predict=predict,
        present=functools.partial(present, spec=spec),
        _measured=("scale/", "room", "usual_octaves", "spread/", *_MEASURED_BY_SPEAKER),
        _symbol_table="embed/embedding",
        _absent=dataset.absent_speakers,
    )


def gta(bundle: Bundle) -> Gta:
    """At the true pitch, and through the postfilter, as a vocoder gets it from `say`."""
    spec = bundle.audio

    def predict_mel(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
        outputs = teacher_forced(networks["parallel"], batch, mode)
        return {"mel": outputs.mel, "envelope": outputs.frames.envelope}

    def mel_and_wave(arrays: Batch) -> tuple[np.ndarray, np.ndarray]:
        names = "mel", "envelope", "octaves"
        mel, envelope, octaves = (arrays[name][: arrays["hz_length"]] for name in names)
        postfilter = Postfilter.of(bundle, int(arrays["speaker"]))
        mel = postfilter.restore(mel, envelope, octaves, int(arrays["index"])) / spec.log_unit
        return mel, arrays["wave"][spec.pad_length :][: len(mel) * spec.hop_length]

    return Gta(predict_mel, mel_and_wave)


RECIPE = Recipe(
    "parallel",
    PRESETS,
    task,
    gta=gta,
    stages=[Stage("parallel", "parallel", adapting=ADAPTING)],
    choose_preset=choose_preset,
)
