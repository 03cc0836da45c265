"""Non-Attentive Tacotron: `jaxtts train tacotron DATA --out RUN`."""

import collections
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxtts.audio.griffin_lim import griffin_lim
from jaxtts.audio.recording import Recording
from jaxtts.audio.spec import HIFIGAN, VIETTTS, AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.textgrid import UNKNOWN_SPEECH
from jaxtts.data.annotations import Alignments, frame_durations, timed_tokens
from jaxtts.data.examples import Examples
from jaxtts.data.playback import WholeClips
from jaxtts.data.prepared import PreparedClip
from jaxtts.data.table import Batch, Table
from jaxtts.layers import Mode
from jaxtts.models.tacotron import Mels, Tacotron, TacotronConfig
from jaxtts.recipes import plots
from jaxtts.recipes.corpus_statistics import sample_frames
from jaxtts.recipes.duration import VietTTSSettings
from jaxtts.recipes.recipe import (
    Gta,
    Recipe,
    Stage,
    TrainingData,
    fit_vocabulary,
    initialized,
    mel_and_mask,
    token_mask,
)
from jaxtts.recipes.speakers import load_aligned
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
    generated = networks["tacotron"].generate(*text, mask, mode, batch["speaker_index"])
    forced = {"predicted": mels.after_postnet, "true": mel, "weights": mels.weights}
    return forced | {"generated": generated.after_postnet}


def present(clip_id: str, arrays: Batch, *, settings: TacotronSettings) -> Mapping[str, Any]:
    """The teacher-forced mel beside the true one, and the audio of free-running decoding."""
    spec = settings.audio
    frames = spec.frame_count(arrays["wave_length"])
    true, weights = arrays["true"][:frames], arrays["weights"][:, : arrays["tokens_length"]]
    figure, axes = plots.compare_mels(clip_id, arrays["predicted"][:frames], true, 3)
    weights = weights.repeat(settings.model.frames_per_step, axis=0)[:frames]
    plots.heatmap(axes[2], "Upsampling weights, by token", weights)
    speech = Recording(griffin_lim(arrays["generated"][:frames], spec), spec.sample_rate)
    return {"mel": figure, "speech": speech}


def silences(alignment: Alignment, sample_rate: int) -> np.ndarray:
    """The first and last sample of each pause, and of speech that has no phones."""
    is_silent = [is_pause(token) or token == UNKNOWN_SPEECH for token in alignment.utterance.tokens]
    seconds = np.stack([alignment.starts, alignment.ends], axis=1)[is_silent]
    return np.rint(seconds * sample_rate).astype(np.int32)


def timed_examples(
    dataset: TrainingData, alignments: Alignments, spec: AudioSpec, *, zero_silence: bool
) -> list[Examples]:
    """To train and validate on: `wave`, `tokens`, their `durations` in frames, `speaker_index`."""
    data, rate = dataset.data, spec.sample_rate

    def table(clips: Sequence[PreparedClip]) -> Table:
        rows = collections.defaultdict(list)
        for clip in clips:
            tokens, ends = timed_tokens(alignments.clips[clip.id], dataset.symbols)
            frames = spec.frame_count(data.samples(clip, rate))
            rows["tokens"].append(tokens)
            rows["durations"].append(frame_durations(ends, frames, spec))
            if zero_silence:
                rows["_silences"].append(silences(alignments.clips[clip.id], rate))
        speakers = list(map(dataset.speaker_index, clips))
        return WholeClips(data, clips, rate).with_rows(**rows).with_values(speaker_index=speakers)

    return dataset.examples(table)


def task(settings: TacotronSettings, dataset: TrainingData) -> Task:
    dataset, alignments = load_aligned(settings, dataset)
    spec, config = settings.audio, fit_vocabulary(dataset.symbols, settings.model)
    training, validation = timed_examples(
        dataset, alignments, spec, zero_silence=settings.zero_silence
    )
    build = functools.partial(Tacotron, config, spec.n_mels, speakers=len(dataset.speakers))
    network = initialized(build, settings.seed)
    if settings.scale_mels and training:
        network.scale.fit(sample_frames(training, spec))
    return Task(
        networks={"tacotron": network},
        phases=[Phase(functools.partial(loss, spec=spec), {"tacotron": settings.optimizer()})],
        training=training,
        validation=validation,
        card=dataset.card("tacotron", config, spec),
        data=alignments.identity,
        predict=functools.partial(predict, spec=spec),
        present=functools.partial(present, settings=settings),
        _symbol_table="encoder/embedding/embedding",
        _absent=dataset.absent_speakers,
    )


def gta(bundle: Bundle) -> Gta:
    """The audio has its pauses zeroed, if they were in training."""
    spec = bundle.audio

    def predict_mel(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
        return {"mel": teacher_forced(networks, batch, mode, spec)[0].after_postnet}

    def mel_and_wave(arrays: Batch) -> tuple[np.ndarray, np.ndarray]:
        wave = arrays["wave"][: arrays["wave_length"]]
        return arrays["mel"][: spec.frame_count(len(wave))], wave

    return Gta(predict_mel, mel_and_wave)


_STAGES = [
    Stage("duration", "duration", part="duration", share=0.15, stops_early=True),
    Stage("tacotron", "tacotron"),
]
RECIPE = Recipe("tacotron", PRESETS, task, gta=gta, stages=_STAGES)
