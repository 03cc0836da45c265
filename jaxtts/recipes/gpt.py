"""GPT over mel codes: `jaxtts train gpt DATA --out RUN`. DATA may also be a `path|text` list."""

import dataclasses
import functools
import itertools
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array

from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.config import at_least, flatten, fraction
from jaxtts.data.code_files import CodeList, open_clips
from jaxtts.data.codes import MadeSpeech
from jaxtts.data.collation import Line, fits, line_examples
from jaxtts.data.corrections import with_corrections
from jaxtts.data.examples import Batch
from jaxtts.data.lines import Lines, lines_of
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import choose_tokenizer
from jaxtts.errors import InputError
from jaxtts.io.codepages import AUTO, encoding_for
from jaxtts.io.paths import absolute, as_path
from jaxtts.io.storage import digest
from jaxtts.layers import Mode, length_mask
from jaxtts.models.gpt import MOVES, Gpt, GptConfig, Logits, Prompt
from jaxtts.recipes import plots
from jaxtts.recipes.gpt_data import describe_codes, encode_data, make_speech
from jaxtts.recipes.optimizers import adamw, muon
from jaxtts.recipes.recipe import Recipe, Stage, TrainingData, VoiceContext, initialized
from jaxtts.recipes.speakers import SpeakerSettings, SpeakerTable, speaker_table_of
from jaxtts.text.detection import Survey
from jaxtts.text.language_choice import check_inherited
from jaxtts.text.numbers import is_english
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.training.task import Networks, Phase, Task, Term

_log = logging.getLogger(__name__)

_LONG_LINE = 0.99  # As a quantile of the training lines.
_MAKING_SHARE = 0.15  # Of a voice's time left, for the teacher to speak in.
_MOST_MADE_LINES = 200_000


@dataclasses.dataclass(frozen=True)
class GptSettings(SpeakerSettings):
    model: GptConfig = GptConfig()
    english_cleaner: bool = False  # Read English as the original did: letters and {ARPAbet}.
    language: str = "en-us"  # These six are for a list. Prepared data has its own.
    force_language: bool = False
    encoding: str = AUTO
    lexicon: str | None = None
    dictionary: str | None = None
    characters: bool = False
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
    heard = batch["padded_qmel"][:, :-1]
    return model(prompt, heard, batch["places"][:, : heard.shape[1]], mode)


def loss(networks: Networks, batch: Batch, mode: Mode, *, text_weight: float) -> dict[str, Term]:
    """Each part predicts its own next id, up to its stop."""
    logits = teacher_forced(networks["gpt"], batch, mode)

    def surprise(logits: Array, wanted: Array, lengths: Array, weight: float = 1.0) -> Term:
        values = optax.softmax_cross_entropy_with_integer_labels(logits, wanted)
        return Term.mean(values, length_mask(lengths - 1, wanted.shape[1]), weight)

    text, lengths = batch["padded_text"][:, 1:], batch["output_lengths"]
    terms = {
        "codes": surprise(logits.codes, batch["padded_qmel"][:, 1:], lengths),
        "text": surprise(logits.text[:, :-1], text, batch["input_lengths"], text_weight),
    }
    if logits.moves is not None:
        moves = jnp.minimum(batch["moves"][:, : logits.moves.shape[1]], MOVES - 1)
        terms["moves"] = surprise(logits.moves, moves, lengths)
    return terms


def predict(networks: Networks, batch: Batch, mode: Mode) -> dict[str, Any]:
    model = networks["gpt"]
    scores = nnx.log_softmax(teacher_forced(model, batch, mode).codes)
    true = jnp.take_along_axis(scores, batch["padded_qmel"][:, 1:, None], axis=-1)[..., 0]
    doubt = -(jnp.exp(scores) * scores).sum(axis=-1)
    return {
        "surprise": -true,
        "entropy": doubt,
        "stop": jnp.exp(scores[..., model.config.code_stop]),
    }


def present(clip_id: str, arrays: Batch) -> Mapping[str, Any]:
    """A model that has memorised its lines is surprised far more than its entropy allows."""
    own = {
        name: arrays[name][: arrays["codes_length"] + 1] for name in ("surprise", "entropy", "stop")
    }
    figure, axes = plots.panels(clip_id, 2)
    plots.curves(axes[0], {name: own[name] for name in ("surprise", "entropy")}, "Nats")
    plots.curves(axes[1], {"stop": own["stop"]}, "Chance")
    return {"codes": figure}


def tokenizer_for(settings: GptSettings, data: PreparedData) -> Tokenizer:
    if isinstance(data, CodeList):
        return _list_tokenizer(settings, data)
    own = data.tokenizer
    if (
        settings.language not in (GptSettings.language, own.language)
        or (settings.characters and own.kind != "characters")
        or settings.lexicon
        or settings.dictionary
    ):
        raise InputError(
            f"{data.folder} was prepared with {own.kind} symbols in {own.language}. Give "
            "--language, --lexicon, --dictionary and --characters to `jaxtts prepare`."
        )
    is_plain_english = own.kind == "espeak" and is_english(own.language) and not own.corrections
    return Tokenizer("english") if settings.english_cleaner and is_plain_english else own


def _list_tokenizer(settings: GptSettings, data: CodeList) -> Tokenizer:
    language, texts = settings.language, [clip.text for clip in data.clips]
    if not (settings.force_language or settings.characters or settings.dictionary):
        check_inherited(Survey(texts), language, f"{data.folder} would be read as")
    is_plain = not (settings.lexicon or settings.dictionary or settings.characters)
    if settings.english_cleaner and is_english(language) and is_plain:
        return Tokenizer("english")
    encoding = encoding_for(settings.encoding, language)
    dictionary = as_path(settings.dictionary) if settings.dictionary else None
    tokenizer = choose_tokenizer(language, dictionary, settings.characters, encoding)
    lexicon = as_path(settings.lexicon) if settings.lexicon else None
    if not lexicon or dictionary and absolute(lexicon) == absolute(dictionary):
        return tokenizer
    return with_corrections(tokenizer, lexicon, encoding, texts)


def _open(path: Path, settings: GptSettings) -> PreparedData:
    return open_clips(path, encoding_for(settings.encoding, settings.language))


def upgraded(config: Mapping[str, Any]) -> dict[str, Any]:
    """A stored run that has no `dictionary` among its settings used its `lexicon` as one."""
    return {"dictionary": config.get("lexicon"), **config}


def _inherited_settings(bundle: Bundle) -> dict[str, Any]:
    """A new run reads text as the earlier model did. Its codes bring the audio settings."""
    kind, language = bundle.tokenizer.kind, bundle.tokenizer.language
    text = {"english_cleaner": kind == "english", "characters": kind == "characters"}
    return flatten({"model": bundle.card.model}) | text | {"language": language}


def lines_for(settings: GptSettings, material: TrainingData) -> tuple[Tokenizer, Lines]:
    data, clips = material.data, [*material.training, *material.validation]
    tokenizer, learns = tokenizer_for(settings, data), bool(material.training)
    found = lines_of(
        data, clips, tokenizer, material.symbols, settings.model, learns_symbols=learns
    )
    return tokenizer, found


def _with_speakers(made: MadeSpeech, cast: SpeakerTable, data: PreparedData) -> MadeSpeech:
    """With each line's speaker, if GPT has several."""
    if not cast.names:
        return made
    heard = sorted({clip.speaker for clip in cast.training})
    readers = made.speakers or heard
    if len(heard) > 1 and not made.speakers:
        raise InputError(
            f"The made speech of {data.folder} blends its speakers. Make it again with a teacher "
            "that keeps them apart, or give --made_share=0 or --blend=true."
        )
    if len(heard) == 1 == len(readers):
        readers = heard  # Here they may go by `speaker_name`.
    turns = zip(made.lines, itertools.cycle(readers))
    lines = [line._replace(speaker=name) for line, name in turns if name in heard]
    return dataclasses.replace(made, lines=lines)


def _mixed(real: Sequence[Line], made: MadeSpeech, lines: Lines, share: float) -> list[Line]:
    """Whichever kind of line is short of its share is repeated."""
    ids = np.array([lines.symbols.id_of(name) or 0 for name in made.symbols.names], np.int32)
    own = [line._replace(symbols=ids[line.symbols]) for line in made.lines]
    own = [line for line in own if fits(line, lines.config)]
    _log.info("Learning from %d recorded lines and %d made ones.", len(real), len(own))
    repeats = len(own) * (1 - share) / (len(real) * share) or 1
    return [*real] * max(round(repeats), 1) + own * max(round(1 / repeats), 1)


def task(settings: GptSettings, material: TrainingData) -> Task:
    data, (tokenizer, lines) = material.data, lines_for(settings, material)
    config, coded = lines.config, lines.coded
    if settings.model.guided and not config.guided:
        _log.warning("This text has no times, so the model is not guided and needs more speech.")
    kept = material.usable(lambda c: c.id in lines.clips, "no codes, symbols or times")
    kept = dataclasses.replace(material, training=kept[0], validation=kept[1]).usable(
        lambda clip: fits(lines.clips[clip.id], config),
        f"over {config.most_symbols} symbols or {config.most_codes} codes "
        "(see --model.text_positions and --model.code_positions)",
    )
    cast = speaker_table_of(settings, material, kept)
    training, validation = (
        [lines.clips[clip.id]._replace(speaker=clip.speaker) for clip in split]
        for split in (cast.training, cast.validation)
    )

    network = initialized(lambda r: Gpt(config, speakers=len(cast.names), rngs=r), settings.seed)
    identity = lines.identity
    if training:
        if settings.alike_codes and coded:
            network.start_from_codebook(coded.codebook, settings.seed)
        can_use_made = settings.made_share and coded and tokenizer == data.tokenizer
        if can_use_made and (made := MadeSpeech.find(data, config.dvae)):
            training = _mixed(
                training, _with_speakers(made, cast, data), lines, settings.made_share
            )
            identity = digest(identity, made.identity)
        symbols, codes = np.array([(len(line.symbols), len(line.codes)) for line in training]).T
        network.pace[...] = jnp.float32(codes.sum() / symbols.sum())
        network.breath[...] = jnp.float32(np.quantile(symbols, _LONG_LINE, method="higher"))
    optimizer = (muon if settings.muon else adamw)(settings.weight_decay, settings.clip_norm)
    phase = Phase(functools.partial(loss, text_weight=settings.text_weight), {"gpt": optimizer})
    return Task(
        networks={"gpt": network},
        phases=[phase],
        training=line_examples(training, config, cast.names),
        validation=line_examples(validation, config, cast.names),
        card=Card(
            "gpt",
            dataclasses.asdict(config),
            coded.audio if coded else None,
            tokenizer,
            lines.symbols,
            cast.names,
        ),
        data=identity,
        watch="codes",
        predict=predict,
        present=present,
        _measured=("pace", "breath"),
        _absent=cast.absent,
    )


def _has_teacher(voice: VoiceContext) -> bool:
    settings = voice.settings(_GPT)
    return settings.made_share and tokenizer_for(settings, voice.data) == voice.data.tokenizer


def _encode_clips(voice: VoiceContext) -> dict[str, Any] | None:
    """The teacher then learns to make the VAE's mels."""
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
    open=_open,
    stages=[_DVAE, _TEACHER, _GPT],
    inherited_settings=_inherited_settings,
    upgrade=upgraded,
)
