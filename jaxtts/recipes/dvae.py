"""The discrete VAE: `jaxtts train dvae DATA --out RUN`."""

import dataclasses
import functools
import logging
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from jaxtts.audio.griffin_lim import griffin_lim
from jaxtts.audio.harmonic import harmonic_vocoder
from jaxtts.audio.recording import Recording
from jaxtts.audio.spec import HIFIGAN, MELGAN, AudioSpec
from jaxtts.bundle.bundle import Card
from jaxtts.bundle.networks import get_weights, with_weights
from jaxtts.config import at_least, fraction
from jaxtts.data.annotations import Alignments, frame_labeller
from jaxtts.data.examples import Examples
from jaxtts.data.mel_examples import audio_windows
from jaxtts.data.prepared import PreparedClip
from jaxtts.data.table import Batch
from jaxtts.layers import Mode, length_mask
from jaxtts.models.dvae import Decoded, Dvae, DvaeConfig
from jaxtts.models.phone_recognizer import PHONES, PhoneRecognizer
from jaxtts.recipes import plots
from jaxtts.recipes.corpus_statistics import fit_statistics, median_octaves, pitch_contours
from jaxtts.recipes.optimizers import adamw, muon
from jaxtts.recipes.parallel import f0_terms
from jaxtts.recipes.recipe import Recipe, TrainingData, initialized, window_mel_and_mask
from jaxtts.training.task import Networks, Phase, Task, Term, TrainConfig

_log = logging.getLogger(__name__)

_PHONE_WEIGHT = 0.125  # Relative to that of the features.
_DISTANCES = {"absolute": jnp.abs, "squared": jnp.square, "smooth": optax.huber_loss}


@dataclasses.dataclass(frozen=True)
class DvaeSettings(TrainConfig):
    model: DvaeConfig = DvaeConfig()
    audio: AudioSpec = HIFIGAN
    pitch: str | None = None  # The extractor that labels the data. Without it, the shipped one.
    window_frames: int = 160  # Of each clip, in a step.
    distance: Literal["absolute", "squared", "smooth"] = "absolute"
    speed_spread: float = fraction(0.05)  # Each window is played up to this much faster or slower.
    commitment_weight: float = at_least(0, 0.2)
    pitch_weight: float = at_least(0, 0.35)
    # The judge is a phone recogniser that gives a perceptual loss. It needs aligned data.
    judge_weight: float = at_least(0, 2.0)  # 0 leaves it out.
    judge_width: int = 96
    muon: bool = True  # Or else AdamW.
    weight_decay: float = at_least(0, 0.1)
    clip_norm: float = 1.0

    steps: int | None = 8000
    batch_size: int = 24
    buckets: int = 1
    learning_rate: float = 4e-3
    warmup_steps: int = at_least(0, 60)
    anneal: float = fraction(0.7)
    validate_every: int = 1000
    save_every: int = 500


PRESETS = {
    "small": DvaeSettings(),
    "paper": DvaeSettings(
        model=DvaeConfig(
            design="conv",
            codebook_size=512,
            code_width=512,
            width=512,
            encoder_blocks=3,
            decoder_blocks=3,
        ),
        audio=MELGAN,
        window_frames=256,
        distance="squared",
        speed_spread=0.0,
        commitment_weight=1.0,
        judge_weight=0.0,
        muon=False,
        weight_decay=0.01,
        steps=100_000,
        batch_size=64,
        learning_rate=3e-4,
        warmup_steps=1000,
        anneal=0.3,
        validate_every=2000,
        save_every=1000,
    ),
}


class Reconstruction(NamedTuple):
    """A batch that went through the codebook. Mels are natural logarithms."""

    codes: Array
    commitment: Array  # For each code.
    decoded: Decoded
    true_mel: Array
    mask: Array


def reconstruct(model: Dvae, batch: Batch, mode: Mode, octaves: Array | None) -> Reconstruction:
    true_mel, mask = window_mel_and_mask(batch, model.spec)
    true_mel *= model.spec.log_unit
    codes, vectors = model.encode(true_mel, mask, mode)
    nearest = model.codebook.look_up(codes)
    # The decoder reads the nearest vectors, and its gradient goes straight on to the encoder's.
    decoded = model.decode(vectors + jax.lax.stop_gradient(nearest - vectors), mask, mode, octaves)
    commitment = jnp.square(vectors - nearest).mean(axis=-1)
    return Reconstruction(codes, commitment, decoded, true_mel, mask)


def loss(
    networks: Networks, batch: Batch, mode: Mode, *, settings: DvaeSettings
) -> dict[str, Term]:
    model = networks["dvae"]
    _, commitment, (mel, frames), true_mel, mask = reconstruct(model, batch, mode, batch["octaves"])
    code_mask, mean = mask[:, :: model.config.stride], model.scale.mean[...]
    model.spread.observe(true_mel - mean, mel - mean, mask, mode)
    terms = {
        "mel": Term.mean(_DISTANCES[settings.distance](mel - true_mel).mean(axis=-1), mask),
        "commitment": Term.mean(commitment, code_mask, settings.commitment_weight),
        "usage": Term(model.codebook.usage(), 1, 0.0),
        "perplexity": Term(model.codebook.perplexity(), 1, 0.0),
    }
    if "judge" in networks:
        terms |= perceptual_terms(networks, batch, mel, true_mel, mode, settings.judge_weight)
    if frames is not None:
        terms |= f0_terms(frames, batch, mask, settings.pitch_weight)
    return terms


def perceptual_terms(
    networks: Networks, batch: Batch, mel: Array, true_mel: Array, mode: Mode, weight: float
) -> dict[str, Term]:
    """The recogniser learns from true mels alone, or it would learn to excuse the VAE."""
    recognizer, scale = networks["judge"], networks["dvae"].scale
    mel, true_mel, mask = scale(mel), scale(true_mel), length_mask(batch["hz_length"], mel.shape[1])
    labels, step_mask = batch["label"][:, ::2], mask[:, ::2]

    def cross_entropy(logits: Array, weight: float) -> Term:
        values = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
        return Term.mean(values, step_mask & (labels > 0), weight)

    frozen = with_weights(recognizer, jax.lax.stop_gradient(get_weights(recognizer)))
    decoded, true = (frozen(x, mask, Mode(mode.keys)) for x in (mel, true_mel))
    distance = jnp.square(decoded.features - true.features).mean(axis=-1)
    return {
        "judge": cross_entropy(recognizer(true_mel, mask, mode).logits, 1.0),
        "phones": cross_entropy(decoded.logits, _PHONE_WEIGHT * weight),
        "features": Term.mean(distance, step_mask, weight),
    }


def predict(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
    model = networks["dvae"]
    codes, _, (mel, frames), true_mel, _ = reconstruct(model, batch, mode, None)
    mels = {"predicted": mel / model.spec.log_unit, "true": true_mel / model.spec.log_unit}
    codes = codes.repeat(model.config.stride, axis=1)
    return mels | {"codes": codes} | ({"predicted_hz": frames.hz} if frames else {})


def present(clip_id: str, arrays: Batch, *, spec: AudioSpec) -> Mapping[str, Any]:
    frames, has_pitch = arrays["hz_length"], "predicted_hz" in arrays
    mel, true_mel = arrays["predicted"][:frames], arrays["true"][:frames]
    figure, axes = plots.compare_mels(clip_id, mel, true_mel, 4 if has_pitch else 3, "Decoded mel")
    plots.curves(axes[2], {"codes": arrays["codes"][:frames]}, "Code")
    if has_pitch:
        plots.pitch(axes[3], arrays["predicted_hz"][:frames], arrays["hz"][:frames])
        wave = harmonic_vocoder(mel, arrays["predicted_hz"][:frames], spec)
    else:
        wave = griffin_lim(mel, spec, 0)
    return {"mel": figure, "speech": Recording(wave, spec.sample_rate)}


def task(settings: DvaeSettings, dataset: TrainingData) -> Task:
    data, spec, config = dataset.data, settings.audio, settings.model
    dataset = dataset.filter(
        lambda clip: data.samples(clip, spec.sample_rate) >= spec.n_fft, "too little audio"
    )
    training, validation = dataset.training, dataset.validation
    contours = pitch_contours(data, settings.pitch) if config.design == "comb" else {}
    octaves = median_octaves(contours, training or validation) if contours else 0.0
    network = initialized(functools.partial(Dvae, config, spec), settings.seed)
    if training:
        fit_statistics(network, data, training, octaves)
    optimizer = (muon if settings.muon else adamw)(settings.weight_decay, settings.clip_norm)
    networks: dict[str, Any] = {"dvae": network}
    alignments = Alignments.find(data) if settings.judge_weight else None
    labels = frame_labeller(alignments, spec, PHONES) if alignments else None
    if alignments:
        build = functools.partial(PhoneRecognizer, spec.n_mels, settings.judge_width)
        networks["judge"] = initialized(build, settings.seed)
    elif settings.judge_weight:
        _log.warning(
            "The data is not aligned, so the codes will be less clear. See `jaxtts align`."
        )

    def windows(clips: Sequence[PreparedClip], size: int | None, spread: float = 0.0) -> Examples:
        table = audio_windows(data, clips, spec, size, contours, octaves, labels, spread)
        return Examples._of([clip.id for clip in clips], table)

    phase = Phase(functools.partial(loss, settings=settings), dict.fromkeys(networks, optimizer))
    return Task(
        networks=networks,
        phases=[phase],
        training=windows(training, settings.window_frames, settings.speed_spread),
        validation=windows(validation, None),
        card=Card("dvae", dataclasses.asdict(config), spec),
        data=(alignments or data).identity,
        watch="mel",
        predict=predict,
        present=functools.partial(present, spec=spec),
        _measured=("scale/", "room", "usual_octaves", "spread/"),
        _keeps_init=True,  # A GPT that is kept for some speakers writes the earlier VAE's codes.
    )


RECIPE = Recipe("dvae", PRESETS, task, needs_text=False)
