"""The three files of an exported voice: the model, Piper's settings, and sherpa-onnx's tokens."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path

import onnx

from jaxtts.errors import InputError
from jaxtts.piper.graph import voice_graph
from jaxtts.piper.phonemes import PiperPhonemes
from jaxtts.synthesis.options import speaker_row
from jaxtts.synthesis.vocoders.base import VocoderChoice
from jaxtts.synthesis.vocoders.source_filter import SourceFilterVocoder
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.text import cldr, espeak
from jaxtts.version import VERSION

_log = logging.getLogger(__name__)

_AS_ZIP = "Share it as a .zip file"


def piper_files(
    models: VoiceModels, name: str, out: Path, speaker: str | None, credits: str
) -> dict[Path, bytes]:
    """Their contents. `name` is what to call the voice in a message."""
    speakers = models.acoustic.card.speakers
    if speaker is not None:
        row = speaker_row(speakers, speaker)
        speakers = speakers[row : row + 1]
        models = models.for_speaker(speakers[0])
    _check_acoustic(models, name, speaker)
    model, vocoder = models.acoustic, _vocoder(models, name)
    phonemes = PiperPhonemes(model.symbols, model.tokenizer.language)
    rows = [model.card.speakers.index(speaker) for speaker in speakers] or [0]
    graph = voice_graph(model, vocoder, phonemes, rows)
    settings = _settings(models, out.stem, speakers, phonemes.ids, credits)
    onnx.helper.set_model_props(graph, _metadata(settings))
    graph.producer_name, graph.producer_version = "jaxtts", VERSION
    tokens = "".join(f"{character} {number}\n" for character, number in phonemes.ids.items())
    if model.tokenizer.corrections:
        _log.warning("Piper reads text in its own way, so the voice's lexicon is not exported.")
    return {
        out: graph.SerializeToString(),
        out.with_name(f"{out.name}.json"): json.dumps(settings, indent=1).encode(),
        out.with_suffix(".tokens.txt"): tokens.encode(),
    }


def _check_acoustic(models: VoiceModels, name: str, speaker: str | None) -> None:
    model = models.acoustic
    if model.card.kind != "parallel":
        cause = f"{name} is a {model.card.kind} voice, and only a parallel one can be a Piper voice"
        raise InputError(f"{cause}. {_AS_ZIP}, or train it with --recipe parallel.")
    if model.tokenizer.kind != "espeak":
        cause = f"{name} does not read espeak-ng's phonemes, which are what Piper sends"
        raise InputError(f"{cause}. {_AS_ZIP}, or train it without --characters or --dictionary.")
    if speaker is None and any(old.kept_for for old in model.kept):
        cause = f"{name} keeps earlier models for some speakers, and a Piper voice is one model"
        raise InputError(f"{cause}. Export one speaker at a time, with --speaker.")
    models.acoustic_class(models.bundles)  # It refuses weights that do not fit.


def _vocoder(models: VoiceModels, name: str) -> SourceFilterVocoder:
    choice, shipped = models.vocoder, VocoderChoice.named("source-filter")
    assert shipped.bundle
    fits = shipped.bundle.audio == models.audio
    if not choice.bundle and fits:
        _log.info("The export has the source-filter vocoder, in place of %s.", choice.kind)
        choice = shipped
    vocoder = choice.load(models.audio) if choice.kind == shipped.kind else None
    if not (isinstance(vocoder, SourceFilterVocoder) and vocoder.restores_detail):
        cure = "Add --vocoder source-filter" if fits else f"{_AS_ZIP}, or give --vocoder such a one"
        raise InputError(
            f"A Piper voice needs a source-filter vocoder that has learned from predicted mels, "
            f"and {name} has another. {cure}."
        )
    return vocoder


def _settings(
    models: VoiceModels, name: str, speakers: tuple[str, ...], ids: Mapping[str, int], credits: str
) -> dict:
    """Home Assistant's Piper also reads `dataset`, `language` and the `quality`."""
    language, spec = models.acoustic.tokenizer.language, models.audio
    return {
        "dataset": name,
        "audio": {"sample_rate": spec.sample_rate, "quality": "medium"},
        "hop_length": spec.hop_length,
        "espeak": {"voice": espeak.voice_file(language)},
        "language": {
            "code": str(cldr.locale(language) or language),
            "name_english": espeak.language_name(language),
        },
        "inference": {"noise_scale": 0.667, "length_scale": 1.0, "noise_w": 0.8},
        "phoneme_type": "espeak",
        "phoneme_map": {},
        "phoneme_id_map": {character: [number] for character, number in ids.items()},
        "num_symbols": len(ids),
        "num_speakers": max(len(speakers), 1),
        "speaker_id_map": {name: sid for sid, name in enumerate(speakers) if len(speakers) > 1},
        "credits": credits,
    }


def _metadata(settings: dict) -> dict[str, str]:
    """sherpa-onnx takes its settings from the model, and knows Piper's inputs by these names."""
    return {
        "model_type": "vits",
        "comment": "piper",
        "version": "1",
        "has_espeak": "1",
        "voice": settings["espeak"]["voice"],
        "language": settings["language"]["name_english"],
        "n_speakers": str(settings["num_speakers"]),
        "sample_rate": str(settings["audio"]["sample_rate"]),
        "license": settings["credits"],
    }
