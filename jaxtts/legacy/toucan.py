"""The `aligner.pt` of IMS-Toucan v2.0 to v2.5."""

import dataclasses
import json
import logging
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from flax import nnx

from jaxtts.audio.spec import TOUCAN
from jaxtts.bundle.arrays import Arrays
from jaxtts.bundle.bundle import Bundle, Card, StoredCard, Training
from jaxtts.bundle.networks import get_weights
from jaxtts.config import differences
from jaxtts.errors import InputError
from jaxtts.legacy.checkpoint import Checkpoint, Entry, Layout, shapes_of, state_dict
from jaxtts.models import Aligner, AlignerConfig, TinyTTS, TinyTTSConfig
from jaxtts.text.toucan import UNKNOWN

_log = logging.getLogger(__name__)

_CONFIG = AlignerConfig(phones=UNKNOWN)  # The original has no other sizes.
_CARD = "jaxtts_card"  # An export keeps its symbols under this key, which the original ignores.
_N_MELS = TOUCAN.n_mels
_NO_SCALING = {"scale/mean": np.zeros(_N_MELS, "f4"), "scale/spread": np.ones(_N_MELS, "f4")}


def _linear(theirs: str, ours: str) -> list[Entry]:
    return [Entry(f"{theirs}.weight", f"{ours}/kernel"), Entry(f"{theirs}.bias", f"{ours}/bias")]


def _lstm(theirs: str, ours: str) -> list[Entry]:
    parts = {"weight_ih": "input_kernel", "weight_hh": "hidden_kernel"}
    parts |= {"bias_ih": "bias", "bias_hh": "hidden_bias"}
    return [
        Entry(f"{theirs}.{key}_l0{suffix}", f"{ours}/{side}/{name}")
        for suffix, side in (("", "forward"), ("_reverse", "backward"))
        for key, name in parts.items()
    ]


def _block(n: int) -> list[Entry]:
    theirs = f"convs.{2 * n}"
    return [
        Entry(f"{theirs}.conv.weight", f"convs/{n}/kernel"),
        Entry(f"{theirs}.bnorm.weight", f"norms/{n}/scale"),
        Entry(f"{theirs}.bnorm.bias", f"norms/{n}/bias"),
        Entry(f"{theirs}.bnorm.running_mean", f"norms/{n}/mean", is_parameter=False),
        Entry(f"{theirs}.bnorm.running_var", f"norms/{n}/variance", is_parameter=False),
    ]


ALIGNER = [
    *(entry for n in range(_CONFIG.conv_layers) for entry in _block(n)),
    *_lstm("rnn", "lstm"),
    *_linear("proj", "output"),
]
TINY_TTS = [
    *_linear("in_proj", "input"),
    *_lstm("rnn1", "lower"),
    *_lstm("rnn2", "upper"),
    *_linear("out_proj", "output"),
]


def recognises(file: Checkpoint) -> bool:
    return file.find("asr_model", ALIGNER) is not None


def read(file: Checkpoint, config: Path | None, whole: bool) -> tuple[Card, Arrays, Training]:
    if config:
        cause = "is an aligner, whose settings are fixed"
        raise InputError(f"{file.path} {cause}. Leave out --config.")
    shapes = shapes_of(lambda rngs: Aligner(_CONFIG, _N_MELS, rngs=rngs))
    prefix = file.find("asr_model", ALIGNER) or ""
    weights = file.weights(prefix, ALIGNER, shapes, "Toucan's aligner") | _NO_SCALING
    weights |= {f"norms/{n}/updates": np.zeros((), "f4") for n in range(_CONFIG.conv_layers)}
    if not whole:
        return _card(file), weights, Training()

    helpers, moments = {}, file.moments("optimizer", "aligner", ALIGNER, shapes)
    rate = file.optimizer_settings("optimizer").get("learning_rate")
    flags: dict[str, Any] = {"learning_rate": rate} if rate else {}
    if (tts_prefix := file.find("tts_model", TINY_TTS)) is not None:
        shapes = shapes_of(_tiny_tts)
        helpers["tts"] = file.weights(tts_prefix, TINY_TTS, shapes, "Toucan's TinyTTS")
        moments |= file.moments("tts_optimizer", "tts", TINY_TTS, shapes)
        flags |= {f"tts.{name}": value for name, value in vars(TinyTTSConfig()).items()}
    else:
        flags["reconstruction"] = 0
    return _card(file), weights, Training(file.count("step_counter"), flags, helpers, moments)


def _tiny_tts(rngs: nnx.Rngs) -> TinyTTS:
    return TinyTTS(TinyTTSConfig(), _CONFIG.vocab_size + 1, _N_MELS, 0, rngs=rngs)


def _card(file: Checkpoint) -> Card:
    if _CARD not in file.fields:
        return Card("aligner", dataclasses.asdict(_CONFIG), TOUCAN)
    try:
        return Card.from_json(msgspec.json.decode(file.fields[_CARD], type=StoredCard))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{file.path}: its {_CARD} is damaged. Export it again.") from None


def to_checkpoint(bundle: Bundle, tts: Arrays) -> dict[str, Any]:
    """`tts` is the TinyTTS that the aligner was trained with. It may be empty."""
    sizes = {k: v for k, v in vars(_CONFIG).items() if k not in ("dropout", "phones")}
    mismatches = [*differences(sizes, bundle.card.model).values()]
    mismatches += differences(TOUCAN, bundle.audio).values()
    if not mismatches and any((bundle.weights[name] != x).any() for name, x in _NO_SCALING.items()):
        mismatches = ["it scales its mels"]
    if mismatches:
        raise InputError(
            f"{bundle.source} does not fit Toucan's code: {'; '.join(mismatches)}. "
            "Train it with --preset paper."
        )
    if not bundle.card.model.get("phones"):
        _log.warning(
            "%s numbers its symbols its own way, so Toucan's text front end does not fit it. "
            "Train with --model.phones for one that it does.",
            bundle.source,
        )
    state: Arrays = {}
    for key, array in state_dict(bundle.weights, ALIGNER).items():
        state[key] = array
        if key.endswith("running_var"):
            state[key.replace("running_var", "num_batches_tracked")] = np.zeros((), np.int64)
    step, shapes = bundle.origin.get("step") or 0, shapes_of(_tiny_tts)
    if any(name not in tts or tts[name].shape != shape for name, shape in shapes.items()):
        _log.info("%s has no TinyTTS of Toucan's size, so the file gets a new one.", bundle.source)
        # At step 0 its loss has no weight yet, so it does not undo what the aligner has learned.
        step, tts = 0, {k: np.asarray(x) for k, x in get_weights(_tiny_tts(nnx.Rngs(0))).items()}
    return {
        "asr_model": state,
        "optimizer": _new_radam(ALIGNER),
        "tts_model": state_dict(tts, TINY_TTS),
        "tts_optimizer": _new_radam(TINY_TTS),
        "step_counter": step,
        _CARD: json.dumps(bundle.card.to_json()),
    }


def _new_radam(layout: Layout) -> dict[str, Any]:
    """The state of Toucan's optimiser before its first step."""
    numbers = list(range(sum(entry.is_parameter for entry in layout)))
    group = {"lr": 1e-4, "betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0, "params": numbers}
    return {"state": {}, "param_groups": [group]}
