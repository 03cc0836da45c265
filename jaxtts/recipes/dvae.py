"""The discrete VAE: `jaxtts train dvae DATA --out RUN`."""

import dataclasses
import functools
import logging
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from jaxtts.audio.files import Recording
from jaxtts.audio.griffin_lim import griffin_lim
from jaxtts.audio.harmonic import harmonic_vocoder
from jaxtts.audio.mel import log_mel_of_padded
from jaxtts.audio.spec import HIFIGAN, MELGAN, AudioSpec
from jaxtts.bundle.bundle import Card
from jaxtts.bundle.weights import weights_of, with_weights
from jaxtts.config import at_least, fraction
from jaxtts.data.alignments import Alignments, frame_labeller
from jaxtts.data.examples import Batch
from jaxtts.data.windows import sound_windows
from jaxtts.layers import Mode, length_mask
from jaxtts.models.dvae import Decoded, Dvae, DvaeConfig
from jaxtts.models.phone_recognizer import PHONES, Heard, PhoneRecognizer
from jaxtts.recipes import plots
from jaxtts.recipes.measures import contours_of, fit_statistics, usual_octaves
from jaxtts.recipes.optimizers import adamw, muon
from jaxtts.recipes.recipe import Recipe, TrainingData, initialized
from jaxtts.training.task import Networks, Phase, Task, Term, TrainConfig

_log = logging.getLogger(__name__)

_PHONES_AGAINST_FEATURES = 0.125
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
    judge_weight: float = at_least(0, 2.0)  # The judge needs aligned data. 0 leaves it out.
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


class _Passed(NamedTuple):
    """A batch that went through the codebook. Mels are natural logarithms."""

    codes: Array
    commitment: Array  # For each code.
    decoded: Decoded
    true_mel: Array
    mask: Array


def passed_through(model: Dvae, batch: Batch, mode: Mode, octaves: Array | None) -> _Passed:
    size, spec = batch["hz"].shape[1], model.spec
    mask = length_mask(batch["hz_length"], size)
    true_mel = log_mel_of_padded(batch["wave"], size, spec) * spec.log_unit
    codes, vectors = model.encode(true_mel, mask, mode)
    nearest = model.codebook.look_up(codes)
    # The decoder reads the nearest vectors, and its gradient goes straight on to the encoder's.
    decoded = model.decode(vectors + jax.lax.stop_gradient(nearest - vectors), mask, mode, octaves)
    return _Passed(codes, jnp.square(vectors - nearest).mean(axis=-1), decoded, true_mel, mask)


def loss(
    networks: Networks, batch: Batch, mode: Mode, *, settings: DvaeSettings
) -> dict[str, Term]:
    model = networks["dvae"]
    passed = passed_through(model, batch, mode, batch["octaves"])
    (mel, frames), true_mel, mask = passed.decoded, passed.true_mel, passed.mask
    code_mask, mean = mask[:, :: model.config.stride], model.scale.mean[...]
    model.spread.observe(true_mel - mean, mel - mean, mask, mode)
    terms = {
        "mel": Term.mean(_DISTANCES[settings.distance](mel - true_mel).mean(axis=-1), mask),
        "commitment": Term.mean(passed.commitment, code_mask, settings.commitment_weight),
        "usage": Term(model.codebook.usage(), 1, 0.0),
        "perplexity": Term(model.codebook.perplexity(), 1, 0.0),
    }
    if "judge" in networks:
        mels = model.scale(mel), model.scale(true_mel)
        terms |= _judged(
            networks["judge"], *mels, mask, batch["label"], mode, settings.judge_weight
        )
    if frames is None:
        return terms
    voiced, off = batch["hz"] > 0, jnp.abs(frames.octaves - batch["octaves"])
    voicing = optax.sigmoid_binary_cross_entropy(frames.voiced_logit, voiced)
    return terms | {
        "pitch": Term.mean(off, mask & voiced, settings.pitch_weight),
        "voicing": Term.mean(voicing, mask, 0.1),
    }


def _judged(
    judge: PhoneRecognizer,
    mel: Array,
    true: Array,
    mask: Array,
    labels: Array,
    mode: Mode,
    weight: float,
) -> dict[str, Term]:
    """The judge learns from true mels alone, or it would learn to excuse the VAE."""
    labels, steps = labels[:, ::2], mask[:, ::2]

    def mistakes(heard: Heard, weight: float) -> Term:
        values = optax.softmax_cross_entropy_with_integer_labels(heard.logits, labels)
        return Term.mean(values, steps & (labels > 0), weight)

    fixed = with_weights(judge, jax.lax.stop_gradient(weights_of(judge)))
    found, wanted = (fixed(x, mask, Mode(mode.keys)) for x in (mel, true))
    distance = jnp.square(found.features - wanted.features).mean(axis=-1)
    return {
        "judge": mistakes(judge(true, mask, mode), 1.0),
        "phones": mistakes(found, _PHONES_AGAINST_FEATURES * weight),
        "features": Term.mean(distance, steps, weight),
    }


def predict(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
    model = networks["dvae"]
    codes, _, (mel, frames), true_mel, _ = passed_through(model, batch, mode, None)
    mels = {"predicted": mel / model.spec.log_unit, "true": true_mel / model.spec.log_unit}
    codes = codes.repeat(model.config.stride, axis=1)
    return mels | {"codes": codes} | ({"predicted_hz": frames.hz} if frames else {})


def present(clip_id: str, arrays: Batch, *, spec: AudioSpec) -> Mapping[str, Any]:
    names = arrays.keys() & {"predicted", "true", "codes", "predicted_hz", "hz"}
    own = {name: arrays[name][: arrays["hz_length"]] for name in names}
    figure, axes = plots.panels(clip_id, 3 + ("predicted_hz" in own))
    plots.heatmap(axes[0], "Decoded mel", own["predicted"], like=own["true"])
    plots.heatmap(axes[1], "True mel", own["true"])
    plots.curves(axes[2], {"codes": own["codes"]}, "Code")
    if "predicted_hz" in own:
        plots.pitch(axes[3], own["predicted_hz"], own["hz"])
        wave = harmonic_vocoder(own["predicted"], own["predicted_hz"], spec)
    else:
        wave = griffin_lim(own["predicted"], spec, 0)
    return {"mel": figure, "speech": Recording(wave, spec.sample_rate)}


def task(settings: DvaeSettings, material: TrainingData) -> Task:
    data, spec, config = material.data, settings.audio, settings.model
    training, validation = material.usable(
        lambda clip: data.samples(clip, spec.sample_rate) >= spec.n_fft, "too little audio"
    )
    contours = contours_of(data, settings.pitch) if config.design == "comb" else {}
    usual = usual_octaves(contours, training or validation) if contours else 0.0
    network = initialized(lambda rngs: Dvae(config, spec, rngs=rngs), settings.seed)
    if training:
        fit_statistics(network, data, training, usual)
    optimizer = (muon if settings.muon else adamw)(settings.weight_decay, settings.clip_norm)
    networks: dict[str, Any] = {"dvae": network}
    alignments = Alignments.find(data) if settings.judge_weight else None
    labels = frame_labeller(alignments, spec, PHONES) if alignments else None
    if alignments:
        build = functools.partial(PhoneRecognizer, spec.n_mels, settings.judge_width)
        networks["judge"] = initialized(lambda rngs: build(rngs=rngs), settings.seed)
    elif settings.judge_weight:
        _log.warning(
            "The data is not aligned, so the codes will be less clear. See `jaxtts align`."
        )
    windows = functools.partial(
        sound_windows, data, spec=spec, contours=contours, usual_octaves=usual, labels=labels
    )
    phase = Phase(functools.partial(loss, settings=settings), dict.fromkeys(networks, optimizer))
    return Task(
        networks=networks,
        phases=[phase],
        training=windows(
            training, window=settings.window_frames, speed_spread=settings.speed_spread
        ),
        validation=windows(validation, window=None),
        card=Card("dvae", dataclasses.asdict(config), spec),
        data=(alignments or data).identity,
        watch="mel",
        predict=predict,
        present=functools.partial(present, spec=spec),
        _measured=("scale/", "room", "usual_octaves", "spread/"),
        _keeps_init=True,  # A GPT that is kept for some speakers writes the earlier VAE's codes.
    )


RECIPE = Recipe("dvae", PRESETS, task, needs_text=False)
