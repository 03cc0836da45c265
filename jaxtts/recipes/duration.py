"""The duration model: `jaxtts train duration DATA --out RUN`."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax

from jaxtts.config import at_least, fraction
from jaxtts.data.annotations import timed_tokens
from jaxtts.data.prepared import PreparedClip
from jaxtts.data.table import Batch, Table
from jaxtts.layers import Mode
from jaxtts.models import DurationConfig, DurationModel
from jaxtts.recipes import plots
from jaxtts.recipes.optimizers import clipped
from jaxtts.recipes.recipe import Recipe, TrainingData, fit_vocabulary, initialized, token_mask
from jaxtts.recipes.speakers import SpeakerSettings, load_aligned
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import WORD_END, is_mark
from jaxtts.training.task import Networks, Phase, Task, Term


@dataclasses.dataclass(frozen=True)
class VietTTSSettings(SpeakerSettings):
    """How vietTTS trains both of its models on one device."""

    steps: int | None = 200_000
    batch_size: int = 64
    learning_rate: float = 1e-4
    weight_decay: float = at_least(0, 1e-4)
    clip_norm: float = 1.0
    save_every: int = 1000

    def optimizer(self) -> optax.GradientTransformation:
        return clipped(optax.adamw(1.0, weight_decay=self.weight_decay), self.clip_norm)


@dataclasses.dataclass(frozen=True)
class DurationSettings(VietTTSSettings):
    model: DurationConfig = DurationConfig()
    token_dropout: float = fraction(0.1)  # The share of tokens that training hides as word ends.


PRESETS = {
    "paper": DurationSettings(),
    "small": DurationSettings(
        model=DurationConfig(encoder_width=64, encoder_dropout=0.2),
        steps=2000,
        batch_size=32,
        buckets=1,
        learning_rate=3e-3,
        weight_decay=0.1,
        warmup_steps=100,
        anneal=0.6,
        validate_every=500,
        save_every=500,
    ),
}


def loss(
    networks: Networks, batch: Batch, mode: Mode, *, symbols: Symbols, token_dropout: float
) -> dict[str, Term]:
    """The absolute error in seconds, over the tokens that can take time."""
    tokens, mask = batch["tokens"], token_mask(batch)
    if mode.training:
        hidden = mode.chance(token_dropout, tokens.shape)
        tokens = jnp.where(hidden, symbols.names.index(WORD_END), tokens)
    predicted = networks["duration"](tokens, mask, mode, batch["speaker_index"])
    timed = ~jnp.array([is_mark(name) for name in symbols.names])[tokens]
    return {"error_seconds": Term.mean(jnp.abs(predicted - batch["seconds"]), mask & timed)}


def predict(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
    text = batch["tokens"], token_mask(batch)
    return {"predicted": networks["duration"](*text, mode, batch["speaker_index"])}


def present(clip_id: str, arrays: Batch, *, symbols: Symbols) -> Mapping[str, Any]:
    names = [symbols.names[token] for token in arrays["tokens"][: arrays["tokens_length"]]]
    timed = [place for place, name in enumerate(names) if not is_mark(name)]
    figure, (axes,) = plots.panels(clip_id, 1)
    lines = {"predicted": arrays["predicted"][timed], "true": arrays["seconds"][timed]}
    plots.curves(axes, lines, "seconds")
    plots.label_time(axes, range(len(timed)), [names[place] for place in timed])
    return {"durations": figure}


def task(settings: DurationSettings, dataset: TrainingData) -> Task:
    dataset, alignments = load_aligned(settings, dataset)
    symbols, config = dataset.symbols, fit_vocabulary(dataset.symbols, settings.model)

    def table(clips: Sequence[PreparedClip]) -> Table:
        timed = [timed_tokens(alignments.clips[clip.id], symbols) for clip in clips]
        seconds = [np.diff(ends, prepend=0).astype(np.float32) for _, ends in timed]
        texts = Table().with_rows(tokens=[tokens for tokens, _ in timed], seconds=seconds)
        return texts.with_values(speaker_index=list(map(dataset.speaker_index, clips)))

    training, validation = dataset.examples(table)
    build = functools.partial(DurationModel, config, speakers=len(dataset.speakers))
    objective = functools.partial(loss, symbols=symbols, token_dropout=settings.token_dropout)
    return Task(
        networks={"duration": initialized(build, settings.seed)},
        phases=[Phase(objective, {"duration": settings.optimizer()})],
        training=training,
        validation=validation,
        card=dataset.card("duration", config, None),
        data=alignments.identity,
        predict=predict,
        present=functools.partial(present, symbols=symbols),
        _symbol_table="encoder/embedding/embedding",
        _absent=dataset.absent_speakers,
    )


RECIPE = Recipe("duration", PRESETS, task)
