"""Non-Attentive Tacotron: `jaxtts train tacotron DATA --out RUN`."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxtts.audio.files import Recording
from jaxtts.audio.griffin_lim import griffin_lim
from jaxtts.audio.spec import HIFIGAN, VIETTTS, AudioSpec
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.corpus.timed_words import UNKNOWN_SPEECH
from jaxtts.data.alignments import Alignments, frame_durations, timed_tokens
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.prepared import PreparedClip
from jaxtts.layers import Mode
from jaxtts.models import Tacotron, TacotronConfig
from jaxtts.models.tacotron import Mels
from jaxtts.recipes import plots
from jaxtts.recipes.duration import VietTTSSettings
from jaxtts.recipes.recipe import (
    Gta,
    Recipe,
    Stage,
    TrainingData,
    initialized,
    mel_and_mask,
    sample_frames,
    token_mask,
    with_room_for,
)
from jaxtts.recipes.speakers import SpeakerTable, speaker_table_of
from jaxtts.text.tokens import Alignment, is_pause
from jaxtts.training.task import Networks, Phase, Task, Term


@dataclasses.dataclass(frozen=True)
class TacotronSettings(VietTTSSettings):
    model: TacotronConfig = TacotronConfig()
    audio: AudioSpec = VIETTTS
    zero_silence: bool = True  # Learn pauses as digital silence, not as the room's noise.
    scale_mels: bool = False  # Give each band a mean of 0 and a spread of 1 inside the model.


PRESETS = {
    "paper": TacotronSettings(),
    "small": TacotronSettings(
        model=TacotronConfig(
            encoder_width=128,
            encoder_dropout=0.2,
            upsampling="span",
            frames_per_step=3,
            prenet_width=16,  # A wider one lets the decoder lean on the last frame, and mumble.
            decoder_width=192,
            postnet_width=96,
            postnet_dropout=0.0,
        ),
        audio=HIFIGAN,
        zero_silence=False,
        scale_mels=True,
        steps=8000,
        batch_size=16,
        learning_rate=2e-3,
        weight_decay=0.05,
        warmup_steps=100,
        anneal=0.5,
        validate_every=500,
        save_every=100,
    ),
}


def mel_terms(
    mels: Mels, target: Float[Array, "batch frames mels"], mask: Bool[Array, "batch frames"]
) -> dict[str, Term]:
    """Squared and absolute errors, before and after the postnet, in equal parts."""
    terms = {}
    for name, mel in {"decoder": mels.before_postnet, "postnet": mels.after_postnet}.items():
        terms[f"{name}_squared"] = Term.mean(jnp.square(mel - target).mean(-1), mask, 0.25)
        terms[f"{name}_absolute"] = Term.mean(jnp.abs(mel - target).mean(-1), mask, 0.25)
    return terms


def teacher_forced(
    networks: Networks, batch: Batch, mode: Mode, spec: AudioSpec
) -> tuple[Mels, Float[Array, "batch frames mels"], Bool[Array, "batch frames"]]:
    mel, mask = mel_and_mask(batch, spec)
    text = batch["tokens"], token_mask(batch), batch["durations"]
    return networks["tacotron"](*text, mel, mask, mode, batch["speaker_index"]), mel, mask


def loss(networks: Networks, batch: Batch, mode: Mode, *, spec: AudioSpec) -> dict[str, Term]:
    return mel_terms(*teacher_forced(networks, batch, mode, spec))


def predict(networks: Networks, batch: Batch, mode: Mode, *, spec: AudioSpec) -> dict[str, Any]:
    mels, mel, mask = teacher_forced(networks, batch, mode, spec)
    text = batch["tokens"], token_mask(batch), batch["durations"]
    spoken = networks["tacotron"].generate(*text, mask, mode, batch["speaker_index"]).after_postnet
    return {"predicted": mels.after_postnet, "true": mel, "weights": mels.weights, "spoken": spoken}


def present(clip_id: str, arrays: Batch, *, settings: TacotronSettings) -> Mapping[str, Any]:
    """The teacher-forced mel beside the true one, and the sound of the decoder left to itself."""
    spec = settings.audio
    frames = spec.frame_count(arrays["wave_length"])
    true, weights = arrays["true"][:frames], arrays["weights"][:, : arrays["tokens_length"]]
    figure, axes = plots.panels(clip_id, 3)
    plots.heatmap(axes[0], "Predicted mel", arrays["predicted"][:frames], like=true)
    plots.heatmap(axes[1], "True mel", true)
    weights = weights.repeat(settings.model.frames_per_step, axis=0)[:frames]
    plots.heatmap(axes[2], "Upsampling weights, by token", weights)
    speech = Recording(griffin_lim(arrays["spoken"][:frames], spec), spec.sample_rate)
    return {"mel": figure, "speech": speech}


def without_pauses(wave: np.ndarray, alignment: Alignment, sample_rate: int) -> np.ndarray:
    """The wave with zeros under pauses and under speech that has no phones."""
    wave = wave.copy()
    tokens = alignment.utterance.tokens
    for token, start, end in zip(tokens, alignment.starts, alignment.ends, strict=True):
        if is_pause(token) or token == UNKNOWN_SPEECH:
            wave[round(start * sample_rate) : round(end * sample_rate)] = 0
    return wave


def aligned_cast(
    settings: VietTTSSettings, material: TrainingData, alignments: Alignments
) -> SpeakerTable:
    splits = material.usable(lambda clip: clip.id in alignments.clips, "no alignment")
    return speaker_table_of(settings, material, splits)


def timed_examples(
    material: TrainingData,
    cast: SpeakerTable,
    alignments: Alignments,
    spec: AudioSpec,
    *,
    zero_silence: bool,
) -> tuple[Examples, Examples]:
    """To train and validate on: `wave`, `tokens`, their `durations` in frames, `speaker_index`."""
    data, symbols = material.data, material.symbols

    def examples(clips: Sequence[PreparedClip]) -> Examples:
        timed = [timed_tokens(alignments.clips[clip.id], symbols) for clip in clips]
        counts = [len(tokens) for tokens, _ in timed]

        def load(index: int) -> Batch:
            (tokens, ends), wave = timed[index], data.wave(clips[index], spec.sample_rate)
            if zero_silence:
                wave = without_pauses(wave, alignments.clips[clips[index].id], spec.sample_rate)
            durations = frame_durations(ends, spec.frame_count(len(wave)), spec)
            text = {"tokens": tokens, "durations": durations}
            return {"wave": wave, **text, "speaker_index": cast.row(clips[index])}

        samples = [data.samples(clip, spec.sample_rate) for clip in clips]
        lengths = {"wave": samples, "tokens": counts, "durations": counts}
        return Examples([clip.id for clip in clips], load, lengths)

    return examples(cast.training), examples(cast.validation)


def task(settings: TacotronSettings, material: TrainingData) -> Task:
    data, symbols, spec = material.data, material.symbols, settings.audio
    alignments, config = Alignments.load(data), with_room_for(symbols, settings.model)
    cast = aligned_cast(settings, material, alignments)
    training, validation = timed_examples(
        material, cast, alignments, spec, zero_silence=settings.zero_silence
    )
    network = initialized(
        lambda rngs: Tacotron(config, spec.n_mels, speakers=len(cast.names), rngs=rngs),
        settings.seed,
    )
    if settings.scale_mels and training:
        network.scale.fit(sample_frames(training, spec))
    return Task(
        networks={"tacotron": network},
        phases=[Phase(functools.partial(loss, spec=spec), {"tacotron": settings.optimizer()})],
        training=training,
        validation=validation,
        card=Card(
            "tacotron", dataclasses.asdict(config), spec, data.tokenizer, symbols, cast.names
        ),
        data=alignments.identity,
        predict=functools.partial(predict, spec=spec),
        present=functools.partial(present, settings=settings),
        _symbol_table="encoder/embedding/embedding",
        _absent=cast.absent,
    )


def gta(bundle: Bundle) -> Gta:
    """The audio has its pauses zeroed, if they were in training."""
    spec = bundle.audio

    def forced(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
        return {"mel": teacher_forced(networks, batch, mode, spec)[0].after_postnet}

    def mel_and_wave(arrays: Batch) -> tuple[np.ndarray, np.ndarray]:
        wave = arrays["wave"][: arrays["wave_length"]]
        return arrays["mel"][: spec.frame_count(len(wave))], wave

    return Gta(forced, mel_and_wave)


_STAGES = [
    Stage("duration", "duration", part="duration", share=0.15, stops_early=True),
    Stage("tacotron", "tacotron"),
]
RECIPE = Recipe("tacotron", PRESETS, task, gta=gta, stages=_STAGES)
