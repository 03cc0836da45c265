"""GPT over mel codes: `jaxtts train gpt DATA --out RUN`. DATA may also be a `path|text` list.

`gpt_text.py` chooses how it reads text, and `gpt_data.py` makes its codes and synthetic speech.
"""

import dataclasses
import functools
import logging
import time
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array

from jaxtts.bundle.bundle import Card
from jaxtts.config import at_least, flatten, fraction
from jaxtts.data.codes import SyntheticSpeech
from jaxtts.data.gpt_examples import Lines, build_lines, fits, line_examples
from jaxtts.data.table import Batch
from jaxtts.io.storage import digest
from jaxtts.layers import Mode, length_mask
from jaxtts.models.gpt import MOVES, Gpt, GptConfig, Logits, Prompt
from jaxtts.recipes import plots
from jaxtts.recipes.gpt_data import describe_codes, encode_data, make_speech, mix_in_made_speech
from jaxtts.recipes.gpt_text import TextSettings, inherited_settings, open_data, tokenizer_for
from jaxtts.recipes.optimizers import adamw, muon
from jaxtts.recipes.recipe import Recipe, Stage, TrainingData, VoiceContext, initialized
from jaxtts.recipes.speakers import assign_speakers
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.training.task import Networks, Phase, Task, Term

_log = logging.getLogger(__name__)

_LONG_LINE = 0.99  # As a quantile of the training lines.
_MAKING_SHARE = 0.15  # Of a voice's time left, for the teacher to speak in.
_MOST_MADE_LINES = 200_000


@dataclasses.dataclass(frozen=True)
class GptSettings(TextSettings):
    model: GptConfig = GptConfig()
    made_share: float = fraction(0.9)  # Of the lines, if the data has made speech.
    alike_codes: bool = True  # Codes that are near in the VAE start with similar weights.
    text_weight: float = at_least(0, 0.01)
    muon: bool = True  # Or else AdamW.
    weight_decay: float = at_least(0, 0.1)
    clip_norm: float = 1.0

    steps: int | None = 10_000
    batch_size: int = 24
    buckets: int = 10
    learning_rate: float = 4e-3
    warmup_steps: int = at_least(0, 100)
    anneal: float = fraction(0.7)
    validate_every: int = 1000
    save_every: int = 500


PRESETS = {
    "small": GptSettings(),
    "paper": GptSettings(
        model=GptConfig(
            text_positions=200,
            code_positions=225,
            width=512,
            heads=8,
            hidden=2048,
            blocks=8,
            reads_padding=True,
            guided=False,
        ),
        english_cleaner=True,
        made_share=0.0,
        alike_codes=False,
        text_weight=1.0,
        muon=False,
        weight_decay=0.01,
        steps=100_000,
        batch_size=64,
        accumulate=2,  # In one part, it would not fit the 16 GB of a single v5e chip.
        buckets=4,
        learning_rate=1e-4,
        warmup_steps=1000,
        anneal=0.3,
        validate_every=2000,
        save_every=1000,
    ),
}


def teacher_forced(model: Gpt, batch: Batch, mode: Mode) -> Logits:
    reference = batch["reference"], batch["reference_length"]
    text = batch["padded_text"], batch["input_lengths"]
    prompt = Prompt(*text, *reference, batch.get("speaker_index"))
    codes = batch["padded_qmel"][:, :-1]
    return model(prompt, codes, batch["places"][:, : codes.shape[1]], mode)


def loss(networks: Networks, batch: Batch, mode: Mode, *, text_weight: float) -> dict[str, Term]:
    """Each part predicts its own next id, up to its stop."""
    logits = teacher_forced(networks["gpt"], batch, mode)

    def cross_entropy(logits: Array, targets: Array, lengths: Array, weight: float = 1.0) -> Term:
        values = optax.softmax_cross_entropy_with_integer_labels(logits, targets)
        return Term.mean(values, length_mask(lengths - 1, targets.shape[1]), weight)

    text, lengths = batch["padded_text"][:, 1:], batch["output_lengths"]
    terms = {
        "codes": cross_entropy(logits.codes, batch["padded_qmel"][:, 1:], lengths),
        "text": cross_entropy(logits.text[:, :-1], text, batch["input_lengths"], text_weight),
    }
    if logits.moves is not None:
        moves = jnp.minimum(batch["moves"][:, : logits.moves.shape[1]], MOVES - 1)
        terms["moves"] = cross_entropy(logits.moves, moves, lengths)
    return terms


def predict(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
    model = networks["gpt"]
    log_probs = nnx.log_softmax(teacher_forced(model, batch, mode).codes)
    true = jnp.take_along_axis(log_probs, batch["padded_qmel"][:, 1:, None], axis=-1)[..., 0]
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=-1)
    stop = jnp.exp(log_probs[..., model.config.code_stop])
    return {"loss": -true, "entropy": entropy, "stop": stop}


def present(clip_id: str, arrays: Batch) -> Mapping[str, Any]:
    """A model that has memorised its training lines has a loss far above its entropy."""
    steps = arrays["codes_length"] + 1
    figure, axes = plots.panels(clip_id, 2)
    plots.curves(axes[0], {name: arrays[name][:steps] for name in ("loss", "entropy")}, "Nats")
    plots.curves(axes[1], {"stop": arrays["stop"][:steps]}, "Probability")
    return {"codes": figure}


def upgrade_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """A stored run that has no `dictionary` among its settings used its `lexicon` as one."""
    return {"dictionary": config.get("lexicon"), **config}


def lines_for(settings: GptSettings, dataset: TrainingData) -> tuple[Tokenizer, Lines]:
    data, learns = dataset.data, bool(dataset.training)
    tokenizer = tokenizer_for(settings, data)
    return tokenizer, build_lines(
        data, dataset.clips, tokenizer, dataset.symbols, settings.model, learns_symbols=learns
    )


def task(settings: GptSettings, dataset: TrainingData) -> Task:
    tokenizer, lines = lines_for(settings, dataset)
    data, config, coded, identity = dataset.data, lines.config, lines.coded, lines.identity
    if settings.model.guided and not config.guided:
        _log.warning("This text has no times, so the model is not guided and needs more speech.")
    dataset = dataset.filter(lambda clip: clip.id in lines.clips, "no codes, symbols or times")
    dataset = dataset.filter(
        lambda clip: fits(lines.clips[clip.id], config),
        f"over {config.most_symbols} symbols or {config.most_codes} codes "
        "(see --model.text_positions and --model.code_positions)",
    )
    dataset = assign_speakers(settings, dataset)
    speakers, spec = dataset.speakers, coded.audio if coded else None
    training, validation = (
        [lines.clips[clip.id]._replace(speaker=clip.speaker) for clip in split]
        for split in (dataset.training, dataset.validation)
    )

    network = initialized(functools.partial(Gpt, config, speakers=len(speakers)), settings.seed)
    if training:
        if settings.alike_codes and coded:
            network.start_from_codebook(coded.codebook, settings.seed)
        can_use_made = settings.made_share and coded and tokenizer == data.tokenizer
        if can_use_made and (made := SyntheticSpeech.find(data, config.dvae)):
            training = mix_in_made_speech(training, made, dataset, lines, settings.made_share)
            identity = digest(identity, made.identity)
        symbols, codes = np.array([(len(line.symbols), len(line.codes)) for line in training]).T
        network.pace[...] = jnp.float32(codes.sum() / symbols.sum())
        network.breath[...] = jnp.float32(np.quantile(symbols, _LONG_LINE, method="higher"))
    optimizer = (muon if settings.muon else adamw)(settings.weight_decay, settings.clip_norm)
    phase = Phase(functools.partial(loss, text_weight=settings.text_weight), {"gpt": optimizer})
    return Task(
        networks={"gpt": network},
        phases=[phase],
        training=line_examples(training, config, speakers),
        validation=line_examples(validation, config, speakers),
        card=Card("gpt", dataclasses.asdict(config), spec, tokenizer, lines.symbols, speakers),
        data=identity,
        watch="codes",
        predict=predict,
        present=present,
        _measured=("pace", "breath"),
        _absent=dataset.absent_speakers,
    )


def _has_teacher(voice: VoiceContext) -> bool:
    settings = voice.settings(_GPT)
    return settings.made_share and tokenizer_for(settings, voice.data) == voice.data.tokenizer


def _encode_clips(voice: VoiceContext) -> dict[str, Any] | None:
    """Returns the VAE's audio settings for the teacher, or None if no teacher is needed."""
    dvae = voice.bundle(_DVAE)
    _log.info("Made %s.", describe_codes(encode_data(dvae, voice.data)))
    return flatten({"audio": dataclasses.asdict(dvae.audio)}) if _has_teacher(voice) else None


def _add_teachers_speech(voice: VoiceContext) -> dict[str, Any]:
    if _has_teacher(voice):
        settings, lines = voice.settings(_GPT), _MOST_MADE_LINES
        if "steps" in voice.changes_for(_GPT) and settings.steps:
            lines = min(lines, settings.steps * settings.batch_size)
        deadline = time.monotonic() + _MAKING_SHARE * voice.seconds_left()
        teacher, dvae = voice.bundle(_TEACHER), voice.bundle(_DVAE)
        make_speech(teacher, dvae, voice.data, lines, deadline, settings.seed)
    return {}


_DVAE = Stage("dvae", "dvae", part="dvae", share=0.16, feeds_last=True)
_TEACHER = Stage("teacher", "parallel", None, share=0.1, feeds_last=True, prepare=_encode_clips)
_GPT = Stage("gpt", "gpt", prepare=_add_teachers_speech)

RECIPE = Recipe(
    "gpt",
    PRESETS,
    task,
    open=open_data,
    stages=[_DVAE, _TEACHER, _GPT],
    inherited_settings=inherited_settings,
    upgrade=upgrade_settings,
)
