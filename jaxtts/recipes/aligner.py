"""IMS-Toucan's CTC aligner: `jaxtts train aligner DATA --out RUN`."""

import dataclasses
import functools
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax
import scipy.special
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxtts.alignment.ctc import (
    ctc_targets,
    fits_ctc,
    search_durations,
    share_repeats,
    spellable_clips,
)
from jaxtts.audio.spec import TOUCAN, AudioSpec
from jaxtts.bundle.bundle import Card
from jaxtts.config import at_least
from jaxtts.data.playback import WholeClips
from jaxtts.data.prepared import PreparedClip
from jaxtts.data.table import Batch, Table
from jaxtts.errors import InputError, some
from jaxtts.layers import Mode
from jaxtts.layers.precision import computing_in
from jaxtts.models import Aligner, AlignerConfig, TinyTTS, TinyTTSConfig
from jaxtts.recipes import plots
from jaxtts.recipes.corpus_statistics import sample_frames
from jaxtts.recipes.optimizers import clipped
from jaxtts.recipes.recipe import (
    Recipe,
    TrainingData,
    fit_vocabulary,
    initialized,
    mel_and_mask,
    token_mask,
)
from jaxtts.text import toucan
from jaxtts.text.symbols import Symbols
from jaxtts.training.task import Networks, Phase, Task, Term, TrainConfig


@dataclasses.dataclass(frozen=True)
class AlignerSettings(TrainConfig):
    model: AlignerConfig = AlignerConfig()
    tts: TinyTTSConfig = TinyTTSConfig()
    audio: AudioSpec = TOUCAN
    steps: int | None = 50_000
    batch_size: int = 32
    learning_rate: float = 1e-4
    clip_norm: float = 1.0
    save_every: int = 1000
    reconstruction: float = at_least(0, 5.0)  # Its weight rises to this. 0 leaves TinyTTS out.
    reconstruction_steps: int = 2000  # The steps in which the weight rises by 1.
    speaker_vectors: str | None = None  # An .npz file of vectors, by clip id or by speaker.
    scale_mels: bool = False


PRESETS = {
    "paper": AlignerSettings(),
    "small": AlignerSettings(
        model=AlignerConfig(conv_layers=3, conv_width=128, lstm_width=64, dropout=0.1),
        tts=TinyTTSConfig(width=48, speaker_width=16),
        scale_mels=True,
        steps=2000,
        batch_size=16,
        learning_rate=5e-3,
        warmup_steps=50,
        anneal=0.4,
        validate_every=500,
        save_every=100,
    ),
}


def ctc_term(
    logits: Float[Array, "batch frames symbols"],
    frame_mask: Bool[Array, "batch frames"],
    tokens: Int[Array, "batch tokens"],
    token_mask: Bool[Array, "batch tokens"],
) -> Term:
    """Each clip's loss for a token, averaged over clips. The last symbol is the blank."""
    blank = logits.shape[-1] - 1
    with computing_in("float32"):  # optax picks the log-probabilities out with a product.
        losses = optax.ctc_loss(logits, 1.0 - frame_mask, tokens, 1.0 - token_mask, blank_id=blank)
    return Term.mean(losses / jnp.maximum(token_mask.sum(1), 1), frame_mask[:, 0])


def reconstruction_term(
    rebuilt: Float[Array, "batch frames mels"],
    mel: Float[Array, "batch frames mels"],
    mask: Bool[Array, "batch frames"],
) -> Term:
    """Absolute plus squared error, averaged over each clip and then over clips."""
    errors = jnp.where(mask, (jnp.abs(rebuilt - mel) + jnp.square(rebuilt - mel)).mean(-1), 0.0)
    return Term.mean(errors.sum(1) / jnp.maximum(mask.sum(1), 1), mask[:, 0])


def mel_loss(
    networks: Networks, batch: Batch, mel: Array, mask: Array, mode: Mode, settings: AlignerSettings
) -> dict[str, Term]:
    logits = networks["aligner"](mel, mask, mode)
    terms = {"ctc": ctc_term(logits, mask, batch["tokens"], token_mask(batch))}
    if "tts" in networks:
        rebuilt = networks["tts"](logits, mask, batch["speaker"], mode)
        weight = jnp.minimum(settings.reconstruction, mode.step / settings.reconstruction_steps)
        term = reconstruction_term(rebuilt, networks["aligner"].scale(mel), mask)
        terms["reconstruction"] = term._replace(weight=weight)
    return terms


def loss(
    networks: Networks, batch: Batch, mode: Mode, *, settings: AlignerSettings
) -> dict[str, Term]:
    return mel_loss(networks, batch, *mel_and_mask(batch, settings.audio), mode, settings)


def predict(networks: Networks, batch: Batch, mode: Mode, *, spec: AudioSpec) -> dict[str, Any]:
    mel, mask = mel_and_mask(batch, spec)
    return {"mel": mel, "logits": networks["aligner"](mel, mask, mode)}


def present(clip_id: str, arrays: Batch, *, spec: AudioSpec, symbols: Symbols) -> Mapping[str, Any]:
    ids = arrays["tokens"][: arrays["tokens_length"]]
    frames = spec.frame_count(arrays["wave_length"])
    logits = arrays["logits"][:frames]
    durations = share_repeats(search_durations(logits[:, ids]), ids)
    figure, axes = plots.panels(clip_id, 3)
    plots.heatmap(axes[0], "Token probabilities", scipy.special.softmax(logits, axis=1)[:, ids])
    plots.heatmap(axes[1], "Token logits, and the best path", logits[:, ids])
    axes[1].plot(np.arange(len(ids)).repeat(durations), color="red")
    plots.heatmap(axes[2], "Mel, with the boundaries", arrays["mel"][:frames])
    ends = np.cumsum(durations) - 0.5
    axes[2].vlines(ends, 0, spec.n_mels - 1, color="white", linewidth=0.5)
    plots.label_time(axes[2], ends - durations / 2, [symbols.names[token] for token in ids])
    return {"alignment": figure}


def task(settings: AlignerSettings, dataset: TrainingData) -> Task:
    data, spec, release = dataset.data, settings.audio, settings.model.phones
    if release:
        dataset = _with_toucan_phones(dataset, release)
    symbols, clips, rate = dataset.symbols, dataset.clips, spec.sample_rate
    config, tts = fit_vocabulary(symbols, settings.model), settings.tts
    tokens = {clip.id: ctc_targets(clip.utterance, symbols, release).ids for clip in clips}
    speakers: Mapping[str, Any] = {c.id: np.int32(data.speakers.index(c.speaker)) for c in clips}
    if settings.speaker_vectors:
        speakers = _read_vectors(settings.speaker_vectors, clips)
        tts = dataclasses.replace(tts, speaker_width=len(speakers[clips[0].id]))

    def fits(clip: PreparedClip) -> bool:
        return fits_ctc(tokens[clip.id], spec.frame_count(data.samples(clip, rate)))

    def table(clips: Sequence[PreparedClip]) -> Table:
        waves = WholeClips(data, clips, rate).with_rows(tokens=[tokens[c.id] for c in clips])
        return waves.with_values(speaker=[speakers[clip.id] for clip in clips])

    def build(rngs: nnx.Rngs) -> list[Any]:
        learned = 0 if settings.speaker_vectors else len(data.speakers)
        networks: list[Any] = [Aligner(config, spec.n_mels, rngs=rngs)]
        if settings.reconstruction:
            networks.append(TinyTTS(tts, config.vocab_size + 1, spec.n_mels, learned, rngs=rngs))
        return networks

    training, validation = dataset.filter(fits, "a text too long for CTC").examples(table)
    networks = dict(zip(["aligner", "tts"], initialized(build, settings.seed), strict=False))
    if settings.scale_mels and training:
        networks["aligner"].scale.fit(sample_frames(training, spec))
    # Each network has its own RAdam, and its gradient is clipped alone.
    radam = clipped(optax.radam(1.0), settings.clip_norm)
    tokenizer = None if release else data.tokenizer  # Toucan's table serves any language.
    return Task(
        networks=networks,
        phases=[Phase(functools.partial(loss, settings=settings), dict.fromkeys(networks, radam))],
        training=training,
        validation=validation,
        card=Card("aligner", dataclasses.asdict(config), spec, tokenizer, symbols),
        data=data.identity,
        watch="ctc",  # The total's weighting changes as the run goes on.
        predict=functools.partial(predict, spec=spec),
        present=functools.partial(present, spec=spec, symbols=symbols),
    )


def _with_toucan_phones(dataset: TrainingData, release: str) -> TrainingData:
    if release == toucan.UNKNOWN:
        raise InputError("--model.phones is unknown. Name a release of IMS-Toucan, such as v2.5.")
    toucan.check_reading(dataset.data.tokenizer, release)
    kept = {clip.id for clip in spellable_clips(dataset.clips, release)}
    training = [clip for clip in dataset.training if clip.id in kept]
    validation = [clip for clip in dataset.validation if clip.id in kept]
    return TrainingData(dataset.data, toucan.release_symbols(release), training, validation)


def _read_vectors(path: str, clips: Sequence[PreparedClip]) -> dict[str, np.ndarray]:
    cure = "Save one vector for each clip id or speaker with numpy.savez."
    try:
        with np.load(path) as stored:
            known = {name: stored[name].astype(np.float32).ravel() for name in stored}
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise InputError(f"Cannot read {path} as an .npz file. {cure}") from None
    if missing := [c.id for c in clips if c.id not in known and c.speaker not in known]:
        raise InputError(f"{path} has no vector for {some(missing)}. {cure}")
    vectors = {clip.id: known[clip.id if clip.id in known else clip.speaker] for clip in clips}
    if len({len(v) for v in vectors.values()}) > 1 or not np.isfinite([*vectors.values()]).all():
        raise InputError(f"The vectors in {path} differ in length, or are not finite. {cure}")
    return vectors


RECIPE = Recipe("aligner", PRESETS, task)
