"""The smallest acoustic model: it learns one spectrum for each token, and holds each as long."""

import dataclasses

import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from jaxtts import AudioSpec, Examples, Phase, Task, Term, TrainConfig
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.spec import HIFIGAN
from jaxtts.bundle.bundle import Card
from jaxtts.bundle.networks import load_network
from jaxtts.config import Config
from jaxtts.data.annotations import Alignments, frame_durations, timed_tokens
from jaxtts.recipes.recipe import Recipe, Stage
from jaxtts.synthesis.acoustic.base import Acoustic, AcousticOutput

FRAMES_A_TOKEN = 5


@dataclasses.dataclass(frozen=True)
class TableConfig(Config):
    vocab_size: int = 256


class Table(nnx.Module):
    def __init__(self, config: TableConfig, n_mels, *, rngs):
        self.spectra = nnx.Embed(config.vocab_size, n_mels, rngs=rngs)


@dataclasses.dataclass(frozen=True)
class TableSettings(TrainConfig):
    model: TableConfig = TableConfig()
    audio: AudioSpec = HIFIGAN
    learning_rate: float = 0.3


def loss(networks, batch, mode):
    errors = jnp.abs(networks["table"].spectra(batch["tokens"]) - batch["mel"]).mean(axis=-1)
    return {"mel": Term.mean(errors, jnp.ones(errors.shape, bool))}


def task(settings, training_data):
    data, symbols, spec = training_data.data, training_data.symbols, settings.audio
    alignments = Alignments.load(data)

    def examples(clips):
        rows = []
        mels = compute_mels((data.wave(clip, spec.sample_rate) for clip in clips), spec)
        for clip, mel in zip(clips, mels, strict=True):
            tokens, ends = timed_tokens(alignments.clips[clip.id], symbols)
            tokens = tokens.repeat(frame_durations(ends, len(mel), spec).astype(int))
            rows.append({"tokens": tokens[:100], "mel": mel[:100]})
        return Examples([clip.id for clip in clips], rows.__getitem__, {})

    return Task(
        networks={"table": Table(settings.model, spec.n_mels, rngs=nnx.Rngs(settings.seed))},
        phases=[Phase(loss, {"table": optax.adam(1.0)})],
        training=examples(training_data.training),
        validation=examples(training_data.validation),
        card=Card("table", dataclasses.asdict(settings.model), spec, data.tokenizer, symbols),
        data=alignments.identity,
    )


RECIPE = Recipe("table", {"small": TableSettings()}, task, stages=[Stage("table", "table")])


class TableAcoustic(Acoustic):
    def __init__(self, bundles, code=None):
        self._names = bundles["acoustic"].symbols.names
        self._spectra = np.asarray(
            load_network(bundles["acoustic"], "table").spectra.embedding[...]
        )

    def __call__(self, tokens, controls):
        mel = self._spectra[list(map(self._names.index, tokens))].repeat(FRAMES_A_TOKEN, axis=0)
        return AcousticOutput(mel, ends=FRAMES_A_TOKEN * np.arange(1.0, len(tokens) + 1))

    @staticmethod
    def provides(cards):
        return {"ends"}
